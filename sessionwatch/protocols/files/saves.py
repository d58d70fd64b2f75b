"""When progress was last saved."""

import time
from collections.abc import Iterable
from pathlib import Path

from sessionwatch.protocols.files.project import modified
from sessionwatch.system.files import Signature, signature


class SaveTimes:
    """A file whose own date cannot be believed counts from when it was seen to change."""

    def __init__(self) -> None:
        self._seen: dict[Path, tuple[Signature, float]] = {}

    def latest(self, files: Iterable[Path]) -> float | None:
        earlier, self._seen = self._seen, {}
        for path in files:
            current = signature(path)
            last, at = earlier.get(path, (current, None))
            if at is None or last != current:
                at = modified(path) or (time.time() if current and last != current else 0.0)
            self._seen[path] = current, at
        return max((at for _, at in self._seen.values()), default=0.0) or None
