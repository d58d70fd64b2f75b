"""One module for each protocol or workflow."""
