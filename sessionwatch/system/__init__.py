"""One thin module for each outside thing: files, locks, git, tmux, processes and the desktop.

It may import `model` and `state`. Each module stands alone; `tmux.py` shows the manner.
"""
