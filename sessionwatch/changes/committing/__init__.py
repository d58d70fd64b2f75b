"""Makes one commit for each task or turn, and touches no working file.

Start at `commit.py`. `plan.py` finds an order, `drafts.py` works out what each commit holds, and
`one_commit.py` runs the user's own `git commit` on it.
"""
