"""The commands. They parse, ask and print; the work is done in the packages below.

It may import anything. Start with the table in `root.py`. A command imports what it needs inside its
function, so that it never pays for its neighbours.
"""
