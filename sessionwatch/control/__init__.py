"""Who may act on an agent, and the loops that do.

It joins `monitor` to `sending`, `autopilot` and `changes`, and may import anything but `ui` and `cli`.
Start with `controller.py`, which is one step; `engine.py` and `headless.py` repeat it.
"""
