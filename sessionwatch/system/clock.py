"""A clock for deadlines that must hold across a laptop's sleep."""

import sys
import time

# `time.monotonic` stands still during sleep on both systems. On macOS, CLOCK_MONOTONIC does not.
if sys.platform == "linux":
    _CLOCK = time.CLOCK_BOOTTIME
else:
    _CLOCK = time.CLOCK_MONOTONIC


def elapsed() -> float:
    """Seconds since the machine started, sleep included. Setting the date does not move it."""
    return time.clock_gettime(_CLOCK)
