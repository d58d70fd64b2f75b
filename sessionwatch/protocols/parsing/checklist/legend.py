"""Legends: they say what a file's marks mean, and hold no tasks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from sessionwatch.core.patterns import pattern
from sessionwatch.core.tasks import TaskState
from sessionwatch.protocols.parsing.checklist.ids import split_id
from sessionwatch.protocols.parsing.checklist.marks import SYMBOL, leading_word
from sessionwatch.protocols.parsing.markdown.blocks import CODE, HEADING, ITEM, ROW, Block
from sessionwatch.protocols.parsing.markdown.inline import plain

_TITLE = pattern(
    r"[\W\d]{0,8}(?:(?:status |状态|狀態)?(?:legend|图例|圖例)(?:说明|說明)?"
    r"|(?:任务|任務)?(?:状态|狀態|符号|符號|标记|標記)"
    r"(?:说明|說明|定义|定義|标记|標記)|status key"
    r"|(?P<maybe>任务状态|任務狀態|task status(?:es)?))\W{0,3}(?:[:：(（]|$)",
    re.IGNORECASE,
)
_MARK = pattern(rf"\[[^\]]\]|{SYMBOL}")
_LONGEST_LINE = 300


def read_legends(blocks: Sequence[Block]) -> tuple[dict[str, TaskState], set[int], bool]:
    """What the marks mean, the lines that only explain them, and whether anything is titled as a legend."""
    meanings: dict[str, TaskState] = {}
    lines: set[int] = set()
    legend: _OpenLegend | None = None
    has_title = False
    for block in blocks:
        if block.kind is CODE or len(block.text) > _LONGEST_LINE:
            continue
        if block.kind is HEADING or not (block.kind is ITEM or block.text[0] == "|"):
            text = plain(block.text)
            title = _TITLE.match(text)
            if title and (block.kind is HEADING or not text[title.end() :].strip()):
                legend = _OpenLegend(is_certain=not title["maybe"], has_heading=block.kind is HEADING)
                has_title = True
                continue
            if block.kind is HEADING:
                legend = None
                continue
        elif not legend and (block.kind is ROW or block.text[:1] == "[" or block.text.isascii()):
            continue
        marks = _MARK.findall(block.text)
        if not marks or (len(marks) == 1 and not legend):
            continue
        text = plain(block.text)
        found = _meanings(text)
        if len(marks) == 1:
            explains = legend is not None and legend.accepts(marks[0], block.line, has_word=bool(found))
        else:
            explains = len(found) > 1 and (block.kind is not ITEM or marks[0].lower() in found)
        explains = explains and not _has_id(text)
        if explains:
            meanings |= found
            lines.add(block.line)
        # A legend on one line is complete, and a list that fits no legend has ended it.
        if explains == (len(marks) > 1):
            legend = None
    return meanings, lines, has_title


@dataclass(slots=True)
class _OpenLegend:
    """A legend with one mark to a line. Tasks may follow it with no heading between."""

    is_certain: bool
    """`任务状态` can also head the tasks themselves."""
    has_heading: bool
    explained: list[str] = field(default_factory=list)
    last_line: int = 0

    def accepts(self, mark: str, line: int, *, has_word: bool) -> bool:
        is_adjacent = not self.explained or line == self.last_line + 1
        if mark in self.explained or not (is_adjacent or (self.has_heading and has_word)):
            return False
        is_alike = not self.explained or len(mark) == len(self.explained[0])
        self.explained.append(mark)
        self.last_line = line
        return has_word or (self.is_certain and is_alike)


def _has_id(text: str) -> bool:
    return any(split_id(piece.strip())[0] for cell in text.split("|") for piece in _MARK.split(cell))


def _meanings(text: str) -> dict[str, TaskState]:
    """Each mark with the status word after it or, on a line with one mark, anywhere."""
    marks, pieces = _MARK.findall(text), _MARK.split(text)
    if len(marks) == 1:
        candidates = [(marks[0], cell) for piece in pieces for cell in piece.split("|")]
    else:
        candidates = list(zip(marks, pieces[1:], strict=True))
    found: dict[str, TaskState] = {}
    for mark, words in candidates:
        words = words.strip(" =:：-–—|")
        word = leading_word(words)
        if word and not words[word[1] : word[1] + 1].isalpha():
            found.setdefault(mark.lower(), word[0])
    return found
