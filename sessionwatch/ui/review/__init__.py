"""The review screen: a diff for each task or turn, and keep, send back or drop.

`opening.py` has the ways in from the other screens, and `screen.py` is the place to start reading.
"""
