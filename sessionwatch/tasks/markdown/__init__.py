"""The pieces of Markdown, YAML and JSON that progress files use. Of `tasks`, it imports only `files`.

Start with `blocks.py`, which sorts lines into headings, list items, table rows, code and text.
"""
