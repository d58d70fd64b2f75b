"""Turns what happens in a working tree into Changes, each with one owner.

`recorder.py` decides when to take a restore point, `job.py` gives that a thread, and `stretches.py` takes it.
`attribution.py` shares out the difference from the last one, by asking `timeline.py` who could have written
each file. By day `turns.py` drives the recorder. In a run, `warnings.py` looks at each task's Change.
"""
