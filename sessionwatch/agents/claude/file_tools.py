"""What one call of Read, Write or Edit says about a file."""

import re
from typing import Any, NamedTuple

from sessionwatch.bridge.store import table, tables

FILE_TOOLS = ("Write", "Read", "Edit", "MultiEdit")
READ_LIMIT_LINES = 2000
_NUMBERED_LINE = re.compile(r" {0,8}([0-9]{1,7})(?:[→\t]|$)")


class Edit(NamedTuple):
    old: str
    new: str
    everywhere: bool = False


def effect_of(
    call: dict[str, Any], result: dict[str, Any], details: Any
) -> tuple[str | None, tuple[Edit, ...]]:
    """The file's whole text if the call shows it, and the edits that follow it."""
    given, details = call["input"], table(details)
    text, edits = None, _edits(given, details) if call["name"].endswith("Edit") else ()
    if call["name"] == "Read":
        text = _whole_read(given, result.get("content"), details.get("file"))
    elif call["name"] == "Write":
        text = details.get("content") if details.get("userModified") else given.get("content")
    elif edits and not edits[0].old:
        text, edits = edits[0].new, edits[1:]
    elif edits and isinstance(before := details.get("originalFile"), str) and edits[0].old in before:
        # The text before an edit also shows what was changed by hand or through the shell.
        text = before
    return text if isinstance(text, str) else None, edits


def _edits(given: dict[str, Any], details: dict[str, Any]) -> tuple[Edit, ...]:
    """The result has the last word: the client adjusts quotes, and the user can amend an edit."""
    changes = tables(given.get("edits"))
    if not changes:
        old = details.get("oldString", given.get("old_string"))
        new = details.get("newString", given.get("new_string"))
        deletes_text = new == "" and not str(old).endswith("\n")
        if deletes_text and isinstance(old, str) and _lines_removed(details) == old.count("\n") + 1:
            old += "\n"  # The client takes the line break along with a deleted line.
        changes = [given | {"old_string": old, "new_string": new}]
    return tuple(
        Edit(change["old_string"], change["new_string"], change.get("replace_all") in (True, "true"))
        for change in changes
        if isinstance(change.get("old_string"), str) and isinstance(change.get("new_string"), str)
    )


def _lines_removed(details: dict[str, Any]) -> int:
    hunks = ((hunk.get("oldLines"), hunk.get("newLines")) for hunk in tables(details.get("structuredPatch")))
    return sum(old - new for old, new in hunks if isinstance(old, int) and isinstance(new, int))


def _whole_read(given: dict[str, Any], shown: object, file: object) -> object:
    """The text that a Read returned, unless it was only a part of the file."""
    if isinstance(file, dict) and "totalLines" in file:
        is_whole = file.get("startLine") in (0, 1) and file.get("numLines") == file["totalLines"]
        if not is_whole or "content" in file:
            return file["content"] if is_whole else None
    if not isinstance(shown, str):
        shown = "\n".join(str(block.get("text", "")) for block in tables(shown))
    lines: list[str] = []
    for row in shown.split("\n"):
        if (number := _NUMBERED_LINE.match(row)) and int(number[1]) == len(lines) + 1:
            lines.append(row[number.end() :])
        elif number or lines:
            break
    limit = given.get("limit")
    if not 0 < len(lines) < (limit if isinstance(limit, int) else READ_LIMIT_LINES):
        return None
    return "\n".join(lines) + ("\n" if lines[-1] else "")
