"""What an autopilot run did, folded from the journal. It imports `journal`, `restore` and what lies below.

A task gets to the report in one direction. Autopilot writes its records (`journal/records.py`).
`task_fold.py` makes a `RunTask` (`tasks.py`) of them, and `report.py` makes the `Report`, with the help of
`incidents.py`. `lookup.py` finds one, and adds other runs' rounds and git's facts. `task_lines.py` and
`wording.py` put it in words, and `as_json.py` in JSON.

To add a warning, write a `records.Warned` with its text where the trouble is noticed, as
`changes/recording/recorder.py` does. The report, its JSON and the log show it with no change here.
"""
