"""The clients' hook, which tells the model its gauges and what the user has undone.

Start with `main.py`, which the agent waits for and which imports only `bridge` and `state`. The rest runs
only when there may be something to say, and may import `changes` and all below it.
"""
