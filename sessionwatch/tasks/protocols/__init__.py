"""One module for each protocol, and the Markdown plans and lists that they share."""
