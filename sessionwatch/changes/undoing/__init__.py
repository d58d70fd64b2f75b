"""Takes a task's or a turn's work out of the project, and brings it back: undo, redo and the shelf.

Start at `undo.py`. `proposal.py` works out what would happen, and `applying.py` does it.
"""
