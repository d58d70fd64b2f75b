"""Finds the traces of an edit in a text, where a formatter or a person has been at work on it since."""

import re
from collections import Counter
from collections.abc import Sequence

from sessionwatch.restore.lines import merge_lines

_ITEM = re.compile(
    rb"(?m)^(?P<indent>[ \t]*)(?:[-*+]|\d+[.)]) \[(?P<mark>.)\] (?P<title>.*)"
    rb"(?:\n(?P=indent)[ \t]+(?![ \t]|(?:[-*+]|\d+[.)]) \[.\]).*)*"
)
"""A line with a box, and the indented lines under it up to the next box."""


def with_items_as_found(text: bytes, old: bytes, new: bytes) -> bytes:
    """`text` with each item whose box the edit from `old` to `new` marks, as it stands in `old`.

    Only an item whose mark differs is replaced. Someone opened that task again, and wrote why under it.
    """
    after = {it["title"]: it["mark"] for it in _ITEM.finditer(new)}
    marked = [it for it in _ITEM.finditer(old) if after.get(it["title"], it["mark"]) != it["mark"]]
    for item in marked:
        same = [it for it in _ITEM.finditer(text) if it["title"] == item["title"]]
        if len(same) == 1 and same[0]["mark"] != item["mark"]:
            text = text[: same[0].start()] + item[0] + text[same[0].end() :]
    return text


def takes_from(working: bytes, meant: bytes, made: bytes) -> bool:
    """Whether `made` differs from `meant` in some way in which `working` does, however it is formatted."""
    for pieces in (_words, _lines):
        ours, theirs, result = pieces(meant), pieces(working), pieces(made)
        if (result - ours) & (theirs - ours) or (ours - result) & (ours - theirs):
            return True
    return False


def shows_in(working: bytes, base: bytes, edit: tuple[bytes, bytes]) -> bool:
    """Whether `working` differs from `base` by any line or word that the (old, new) edit adds or removes."""
    for pieces in (_words, lambda content: Counter(content.splitlines())):
        theirs, ours, old, new = map(pieces, (working, base, *edit))
        if (new - old) & (theirs - ours) or (old - new) & (ours - theirs):
            return True
    return False


def changes_words(edits: Sequence[tuple[bytes, bytes]]) -> bool:
    """Whether the (old, new) edits together do more than move or reformat what is there."""
    old, new = (b"\n".join(side) for side in zip(*edits, strict=True))
    return _words(old) != _words(new)


def is_tidying(old: bytes, new: bytes, within: bytes) -> bool:
    """Whether the edit from `old` to `new` adds no word, and touches only lines that `within` has."""
    merged = merge_lines(within, [(old, new)])
    return bool(merged and not merged.missing and not _words(new) - _words(old))


def _words(content: bytes) -> Counter[bytes]:
    """A formatter moves white space, quotes and commas, and leaves these."""
    return Counter(re.findall(rb"[\w\x80-\xff]+|[-+*/%<>=!&|^~]", content))


def _lines(content: bytes) -> Counter[bytes]:
    """Those with no word in them, which `_words` cannot see."""
    return Counter(it for line in content.splitlines() if len(it := line.strip()) > 2 and not _words(it))
