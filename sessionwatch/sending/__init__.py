"""Gets words to an agent, and proves that they arrived.

A `Send` (send.py) waits in the `Outbox` (outbox.py) until `timing.py` finds the way clear. The `Router`
hands it to the mod or to the guarded keys (guard.py), and `proof.py` finds it in the transcript.
"""
