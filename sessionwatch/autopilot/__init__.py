"""The cycle and autopilot.

Both are pure state machines: `cycle.py`, and `autopilot.py` with its `state.py`. `Automation` feeds them
snapshots and puts what they want in the outbox, and `Run` does all that a run needs from outside.
"""
