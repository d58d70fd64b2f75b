"""Legends: they say what a file's marks mean, and hold no tasks."""

import re
from collections.abc import Sequence

from sessionwatch.core.tasks import TaskState
from sessionwatch.protocols.checklist.ids import split_id
from sessionwatch.protocols.checklist.marks import SYMBOL, leading_word
from sessionwatch.protocols.markdown.blocks import CODE, HEADING, ITEM, ROW, Block
from sessionwatch.protocols.markdown.inline import plain

_TITLE = re.compile(
    r"[\W\d]{0,8}(?:(?:status |状态|狀態)?(?:legend|图例|圖例)(?:说明|說明)?"
    r"|(?:任务|任務)?(?:状态|狀態|符号|符號|标记|標記)"
    r"(?:说明|說明|定义|定義|标记|標記)|status key"
    r"|(?P<maybe>任务状态|任務狀態|task status(?:es)?))\W{0,3}(?:[:：(（]|$)",
    re.IGNORECASE,
)
_MARK = re.compile(rf"\[[^\]]\]|{SYMBOL}")
_LONGEST_LINE = 300


def read_legends(blocks: Sequence[Block]) -> tuple[dict[str, TaskState], set[int]]:
    """What the marks mean, and the lines that only explain them."""
    meanings: dict[str, TaskState] = {}
    lines: set[int] = set()
    title: re.Match[str] | None = None
    explained: set[str] = set()
    under_heading, last_line = False, 0
    for block in blocks:
        if block.kind is CODE or len(block.text) > _LONGEST_LINE:
            continue
        is_entry = block.kind is ITEM or (block.kind is ROW and block.text[0] == "|")
        if title and explained and not under_heading and block.line > last_line + 1:
            title = None
        if is_entry and not title and (block.kind is ROW or block.text[:1] == "[" or block.text.isascii()):
            continue
        last_line = block.line
        if not is_entry:
            named = _TITLE.match(plain(block.text))
            if named or block.kind is HEADING:
                title, explained, under_heading = named, set(), block.kind is HEADING
        marks = _MARK.findall(block.text)
        if not marks or block.kind is HEADING or (len(marks) < 2 and not title):
            continue
        text = plain(block.text)
        found = _meanings(text)
        if title and len(marks) == 1:
            if marks[0] in explained or _has_id(text) or (title["maybe"] and not found):
                title = None
                continue
        elif len(found) < 2 or _has_id(text):
            continue
        meanings |= found
        explained.update(marks)
        lines.add(block.line)
    return meanings, lines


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
