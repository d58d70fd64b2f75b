"""A simulated agent and its sample project, for `sessionwatch demo`, the tests and the benchmark.

It may import anything but `cli`. Start with `stage.py`, then `behaviour.py`.
"""
