"""Lines sorted into headings, list items, table rows, code and text."""

from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from sessionwatch.core.message import msg
from sessionwatch.core.patterns import pattern
from sessionwatch.protocols.files.findings import Finding
from sessionwatch.protocols.parsing.line_cache import LONGEST_LINE, per_line
from sessionwatch.protocols.parsing.markdown.fences import is_fence, pair_fences


class BlockKind(Enum):
    HEADING = auto()
    ITEM = auto()
    ROW = auto()
    CODE = auto()
    TEXT = auto()


HEADING, ITEM, ROW, CODE, TEXT = BlockKind


class Block(NamedTuple):
    kind: BlockKind
    line: int
    depth: int
    """A heading's level, or the indent of anything else."""
    text: str
    comment: str = ""
    """What the line's HTML comments say."""
    numbered: bool = False


_BULLET = pattern(
    r"[-*+•－](?:\s+|(?=[\[［【✅⏳🔄]))|([0-9]{1,4})(?:[.)](?:\s+|(?=[\[［✅⏳🔄]))|[、．）]\s*)"
)
_HEADING = pattern(r"(#{1,6})(?:\s+|(?<=##)(?!#)|(?=[^\x00-\x7f]))")
_RUN = 64
_MARGIN = " >\u00a0\u3000"
_BULLET_STARTS = frozenset("-*+•－0123456789")


def split_blocks(lines: Sequence[str], start: int = 0) -> tuple[list[Block], list[Finding]]:
    """A fence or comment that never closes is reported and read as text, so that it hides no task."""
    blocks: list[Block] = []
    unclosed: dict[str, Finding] = {}
    fences: dict[int, int] | None = None
    index = start
    while index < len(lines):
        if index % _RUN == 0 and (run := _plain_run(lines, index)) is not None:
            blocks += run
            index += _RUN
            continue
        raw = lines[index]
        index += 1
        text = raw.lstrip(_MARGIN)
        if not text:
            continue
        first = text[0]
        if first in "`~" and is_fence(text):
            fences = pair_fences(lines, index - 1) if fences is None else fences
            if (end := fences.get(index - 1)) is not None:
                blocks += (Block(CODE, at + 1, _indent(raw), lines[at]) for at in range(index, end))
                index = end + 1
                continue
            unclosed.setdefault(first, (index, msg("This code fence is never closed")))
        elif first == "<" and text.startswith("<!--") and "-->" not in text:
            if (end := _comment_end(lines, index)) is not None:
                index = end + 1
                continue
            unclosed.setdefault(first, (index, msg("This HTML comment is never closed")))
        elif first == "=" and not text.strip("= ") and _is_text_above(blocks, index):
            blocks[-1] = blocks[-1]._replace(kind=HEADING, depth=1)
            continue
        if block := _block(raw, index):
            blocks.append(block)
    return blocks, list(unclosed.values())


def _comment_end(lines: Sequence[str], start: int) -> int | None:
    """None if another comment begins first: the next `-->` is then that one's."""
    for at in range(start, len(lines)):
        before, end, _ = lines[at].partition("-->")
        if "<!--" in before:
            return None
        if end:
            return at
    return None


def _block(raw: str, line: int) -> Block | None:
    if not (found := _classify(raw.lstrip(_MARGIN))):
        return None
    kind, level, words, comment, numbered = found
    return Block(kind, line, level or _indent(raw), words, comment, numbered)


def _plain_run(lines: Sequence[str], start: int) -> tuple[Block, ...] | None:
    """After a tick, most of a long plan stands where it stood, and is taken a run of lines at a time."""
    run = tuple(lines[start : start + _RUN])
    return _read_run(run, start) if len(run) == _RUN and sum(map(len, run)) <= _RUN * LONGEST_LINE else None


@lru_cache(maxsize=128)
def _read_run(run: tuple[str, ...], start: int) -> tuple[Block, ...] | None:
    """None if the meaning of one of its lines depends on another line."""
    if any(raw.lstrip(_MARGIN).startswith(("```", "~~~", "<!--", "=")) for raw in run):
        return None
    return tuple(block for line, raw in enumerate(run, start + 1) if (block := _block(raw, line)))


def _indent(raw: str) -> int:
    margin = len(raw) - len(raw.lstrip(_MARGIN))
    return margin + raw.count("\u3000", 0, margin)


def _is_text_above(blocks: list[Block], line: int) -> bool:
    return bool(blocks) and blocks[-1].kind is TEXT and blocks[-1].line == line - 1


@per_line
def _classify(text: str) -> tuple[BlockKind, int, str, str, bool] | None:
    """A block's kind, heading level, text, comment and whether it is numbered."""
    comment = ""
    if "<!--" in text:
        text, comment = _lift_comments(text)
    text = text.strip()
    if not text.strip("-*_ ") and not comment:
        return None
    first = text[:1]
    if first in _BULLET_STARTS and (bullet := _BULLET.match(text)):
        return ITEM, 0, text[bullet.end() :], comment, bullet[1] is not None
    if first == "#" and (hashes := _HEADING.match(text)):
        title = text[hashes.end() :]
        closed = title.rstrip("#")
        return HEADING, len(hashes[1]), closed.rstrip() if closed[-1:] == " " else title, comment, False
    return (ROW if "|" in text else TEXT, 0, text, comment, False) if text else None


def _lift_comments(text: str) -> tuple[str, str]:
    kept, comments, position = [], [], 0
    while (start := text.find("<!--", position)) >= 0 and (end := text.find("-->", start + 4)) >= 0:
        if text[start - 1 : start] == "`":
            kept.append(text[position : end + 3])
        else:
            kept.append(text[position:start])
            comments.append(text[start + 4 : end])
        position = end + 3
    return "".join(kept) + text[position:], " ".join(comments).strip()
