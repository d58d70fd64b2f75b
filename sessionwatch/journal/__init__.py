"""What happened, on disk: every send, and all that was seen, as versioned JSON lines for each project.

It imports `model`, `system`, `config` and `state`, and knows nothing of how a report reads. Start with
`records.py`, which says what each kind of entry holds, and `changes.py` for who changed which files.
`writer.py` and `file.py` write them, `archive.py` keeps them, and `history.py` finds runs among them.
"""
