"""Tells when a transcript grows so fast that looking now and then beats waking for each line."""

from pathlib import Path

from sessionwatch.core.agent import AgentState
from sessionwatch.system.files import Signature, signature

CHANGES_IN_A_STREAM = 6
ENDS_AFTER = 3.0


class Stream:
    def __init__(self) -> None:
        self._signature: Signature = None
        self._state = AgentState.UNKNOWN
        self._changes, self._changed_at = 0, 0.0

    def is_streaming(self, transcript: Path | None, state: AgentState, now: float) -> bool:
        # The lines around the start and the end of a turn are wanted at once.
        if state is not self._state or now - self._changed_at > ENDS_AFTER:
            self._changes, self._state = 0, state
        if (current := signature(transcript) if transcript else None) != self._signature:
            self._signature, self._changes, self._changed_at = current, self._changes + 1, now
        return self._changes >= CHANGES_IN_A_STREAM
