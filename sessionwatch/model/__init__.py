"""Frozen values and pure rules, with no files, processes or clock.

It imports nothing else of ours. Start with `snapshot.py`, which holds all the rest.
"""
