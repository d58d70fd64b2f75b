"""Recording who changed what, and showing, undoing, shelving and committing one owner's Changes.

It joins the journal's `Change` records to the trees in `restore`, and may import `monitor` and all below it.
Start with `selection.py`, the value that everything else takes, then `undo.py`. `recording.py` makes the
Changes. Nothing here asks the user: `cli` and `ui` show a proposal, and have it carried out.
"""
