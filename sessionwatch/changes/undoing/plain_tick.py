"""A shortcut for the commonest undo: the task ticked its own box, and touched no other file of notes.

Loading the readers of lists takes longer than all the rest of an undo. In any doubt this gives up, and
`reopening.py` does the work.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sessionwatch.restore.process import FileStep
from sessionwatch.restore.store import RestorePoints

_MAY_BE_NOTES = re.compile(r"(?i)\.(?:md|markdown|mdx|txt|jsonl?|ya?ml)$|(?:^|/)[^./]*$")
_NEVER_NOTES = re.compile(
    r"(?i)readme|change(?:s|log)|news|package(?:-lock)?|requirements|(?:make|docker)file"
)
"""Without their endings. Many tasks touch these, and no save writes them."""


class Unticked(NamedTuple):
    """A list with one tick taken out, and the line that had it."""

    path: str
    content: bytes
    line: int


def plain_untick(points: RestorePoints, file: Path, label: str, steps: Sequence[FileStep]) -> Unticked | None:
    """The list `file` without the tick, if that is all that `steps` did to it and the task has no parent."""
    notes = [
        it for it in steps if _MAY_BE_NOTES.search(it.path) and not _NEVER_NOTES.fullmatch(Path(it.path).stem)
    ]
    if len(notes) != 1 or not file.is_file():
        return None
    path, old, new = notes[0]
    if not (old and new) or path != points.name_of(os.path.realpath(file)):
        return None
    before, after, now = points.content(old), points.content(new), file.read_bytes()
    tick = re.compile(rb"(?m)^([-*] \[)[xX](\] " + re.escape(label.encode(errors="replace")) + rb"\r?)$")
    if tick.subn(rb"\1 \2", after) != (before, 1) or len(found := [*tick.finditer(now)]) != 1:
        return None
    return Unticked(path, tick.sub(rb"\1 \2", now), now.count(b"\n", 0, found[0].start()) + 1)
