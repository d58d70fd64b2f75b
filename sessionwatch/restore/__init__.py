"""Restore points: copies of a working tree, kept in a private git store in the state folder.

Nothing here knows of agents or tasks: the journal ties a point's id to its owner. It imports only `system`,
`model` and `state`. Start with `store.py`, which records and compares points, and `reversal.py`, which takes
changes back. `merging.py` and `lines.py` are the merge, and `writing.py` alone writes in a project.
"""
