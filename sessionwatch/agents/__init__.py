"""The coding agents: finding them, reading what they do, and the ways to reach them.

Start with `driver.py`, which says what each client's package provides, and `registry.py`, which lists them.
All that is particular to one client is in its own folder. It may import `tasks`, `config`, `system`, `model`,
`bridge` and `state`.
"""
