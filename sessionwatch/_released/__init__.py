"""Adapters that keep names of the first release working on today's code. `_moved.py` serves them.

The product imports nothing from here.
"""
