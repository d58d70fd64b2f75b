"""The unattended run: it hands the agent one task at a time, and sees that each ends green or on the shelf.

Start with `machine.advance`, one step of a pure state machine whose state is in `state.py`. It uses:

- `events`: what the transcript's news, a failed send or a crash means for the run
- `account`: what has become of each task in the run's one list
- `turns` and `parking`: whether a turn moved the work on, which tasks are set aside, and which is next
- `checking`: when the check runs, and what is shelved, brought back or committed
- `moves` and `brief`: what an idle agent is told next, and in which words

`run.Run` does all that is not pure, with `chores` and `client`, and `exchange` has what passes between it and
the machine. `terms` says beforehand what a run will do, and `ending` what it has left.
This package may import `sending/` and all below it. `control/automation.py` drives it.
"""
