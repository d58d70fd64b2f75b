"""One process at a time acts on an agent; the others hand it their requests."""
