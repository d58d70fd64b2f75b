"""What runs inside Claude Code's status line: it records the client's figures for the monitor to read.

It runs after every reply, so it imports only `state`, gc, json, os and time. Start with `statusline.py`.
"""
