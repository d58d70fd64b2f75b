"""The pieces of Markdown that progress files use, read line by line."""
