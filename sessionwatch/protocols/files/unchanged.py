"""Tells, with one stat for each file that exists, that a reading would come out as it did before."""

import os
from pathlib import Path

from sessionwatch.protocols.files.project import SETTLED_NS
from sessionwatch.system.files import Signature, signature


class SourceSignatures:
    def __init__(self, sources: frozenset[Path], began_ns: int) -> None:
        """`began_ns` is when the reading began: it may have missed a change made since, or just before."""
        self._signatures: list[tuple[str, Signature]] = []
        self._is_sure = True
        for path in sources:
            found = signature(name := str(path))
            # A folder's signature changes when a file appears in it.
            if found or path.parent not in sources or os.path.islink(name):
                self._signatures.append((name, found))
            if found and found[3] > began_ns - SETTLED_NS:
                self._is_sure = False

    def are_unchanged(self) -> bool:
        return self._is_sure and all(signature(name) == found for name, found in self._signatures)
