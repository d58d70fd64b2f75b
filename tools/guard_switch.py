"""What each guard's condition passes through in the scratch copy that `guards.py` makes.

It is told through the environment, so it also works in the programs that a test starts.
"""

import contextlib
import os

_logged = set()


def holds(guard, condition):
    """False for the guard that is switched off. Notes each other guard that is set off."""
    if not condition or guard == os.environ.get("GUARD_OFF"):
        return False
    if guard not in _logged and (log := os.environ.get("GUARD_LOG")):
        _logged.add(guard)
        with contextlib.suppress(OSError), open(log, "a") as file:
            file.write(f"{guard}\n")
    return True
