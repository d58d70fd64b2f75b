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
        earlier, self._seen, now = self._seen, {}, time.time()
        signatures = {path: signature(path) for path in files}
        changed = {
            path for path, it in signatures.items() if it and path in earlier and earlier[path][0] != it
        }
        for path, current in signatures.items():
            if path in changed or path not in earlier:
                at = modified(path) or (now if path in changed else 0.0)
            else:
                # After the clock was set back, an earlier save must not stay ahead of this one.
                at = min(earlier[path][1], now) if changed else earlier[path][1]
            self._seen[path] = current, at
        return max((at for _, at in self._seen.values()), default=0.0) or None
