"""Gets words to an agent, and proves that they arrived.

Start at `send.py`. A `Send` waits in the `Outbox` until the way is clear. The `Router` hands it to the
client's own channel or to the guarded keys in `guard.py`, and the transcript proves it. `notes.py` stores the
user's words, and `cycle.py` is save, compact and resume. It may import `changes` and the packages below that.
"""
