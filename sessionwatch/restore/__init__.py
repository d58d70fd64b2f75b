"""Restore points: copies of a working tree, kept in a private git store in the state folder.

`store.py` records and compares them, and `reversal.py` takes changes back. Nothing here knows of
agents or tasks: the journal ties a point's id to a task.
"""
