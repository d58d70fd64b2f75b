"""Recording who changed what, and showing, undoing, shelving and committing one owner's Changes.

It joins the journal's `Change` records to the trees in `restore`, and may import `monitor` and all below it.
`recording` makes the Changes. `selection.py` picks those of a task or a turn, and is the place to start:
`patches.py`, `undoing`, `committing` and `revising.py` all take one. Nothing here asks the user: `cli` and
`ui` show a proposal, and have it carried out.
"""
