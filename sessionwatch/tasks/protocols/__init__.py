"""Sets of progress files, each with the words that make an agent save and resume them.

It may import every other package of `tasks`. Start with `base.py`, which says how to add a protocol.
"""
