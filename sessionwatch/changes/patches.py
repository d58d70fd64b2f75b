"""A `Selection` as a patch for `git apply`, and that patch as lines that are safe to draw."""

import codecs
import re
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from sessionwatch.changes.selection import Selection
from sessionwatch.model.text import clean_block
from sessionwatch.reports.net_change import pieces
from sessionwatch.restore.repository import explained
from sessionwatch.restore.store import RestorePoints
from sessionwatch.system.files import replace_file

Role = Literal["file", "header", "hunk", "added", "removed", "same", "binary", "note"]
_ROLES: dict[str, Role] = {"+": "added", "-": "removed", "\\": "header"}
# A reviewer must see that these are there: they can hide code, or turn it around.
_HIDDEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069]")


class PatchLine(NamedTuple):
    """One line of a patch, and what part it plays."""

    role: Role
    text: str


def patch_of(selection: Selection, without: Collection[str] = ()) -> bytes:
    """With one part for each file, where that can be. Raises Refusal if the restore points are gone."""
    return b"".join(
        points.patch(before, after, paths - {*without})
        for points, before, after, paths in pieces(selection.changes)
    )


def patch_file(selection: Selection) -> Path:
    """Writes the patch beside the restore points, for the agent to read. Raises Refusal if it cannot."""
    patch = patch_of(selection)
    file = RestorePoints(selection.root).folder / "patches" / f"change-{zlib.crc32(patch):08x}.patch"
    with explained():
        file.parent.mkdir(exist_ok=True)
        replace_file(file, patch)
    return file


def patch_lines(patch: bytes) -> Iterator[PatchLine]:
    """A control character appears as its escape, such as \\x1b. A binary file's data is left out."""
    text = patch.decode(errors="replace").replace("\r\n", "\n").removesuffix("\n")
    part = "header"
    for line in clean_block(_HIDDEN.sub(lambda it: ascii(it[0])[1:-1], text)).split("\n") if text else ():
        if line.startswith("diff --git "):
            part = "header"
            yield PatchLine("file", line)
        elif part == "binary":
            continue
        elif line.startswith("@@ "):
            part = "body"
            yield PatchLine("hunk", line)
        elif part == "body":
            yield PatchLine(_ROLES.get(line[:1], "same"), line)
        elif line == "GIT binary patch":
            part = "binary"
            yield PatchLine("binary", line)
        else:
            yield PatchLine("header", line)


def lines_for_review(selection: Selection, last: Collection[str] = ()) -> list[PatchLine]:
    """With the files in `last` at the end, since a tick in the list is not what one came to read."""
    files: list[list[PatchLine]] = []
    for line in patch_lines(patch_of(selection)):
        files += [[]] * (line.role == "file" or not files)
        files[-1].append(line)
    endings = tuple(f"/{name}" for name in last)
    files.sort(key=lambda lines: f"/{path_in(lines[0].text)}".endswith(endings))
    return [line for lines in files for line in lines]


def path_in(file_line: str) -> str:
    """From `diff --git a/NAME b/NAME`. Renames are not detected, so the two names are equal."""
    names = file_line.removeprefix("diff --git ")
    name = names[: len(names) // 2]
    if name.startswith('"'):
        quoted = codecs.decode(name[1:-1].encode(), "unicode_escape", "replace")
        name = quoted.encode("latin-1", "replace").decode(errors="replace")
    return " ".join(clean_block(name).split()).removeprefix("a/")
