"""One heading, list item or table cell, taken apart into state, id, title and estimate.

A file's legend changes what its marks mean, and holds no tasks itself. `read_legends` finds it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sessionwatch.model.tasks import TaskState
from sessionwatch.model.text import pattern
from sessionwatch.tasks.checklist.marks import (
    CHECKBOX,
    LEADING_SYMBOL,
    SYMBOL,
    Evidence,
    Marks,
    is_lettered,
    is_numbered,
    leading_word,
    names_estimate,
    read_estimate,
    split_estimate,
    split_id,
    word_state,
)
from sessionwatch.tasks.markdown.blocks import CODE, HEADING, ITEM, ROW, Block, per_line
from sessionwatch.tasks.markdown.inline import plain, split_field

STATUS_NAMES = ("status", "state", "状态", "狀態", "当前状态", "當前狀態", "完成状态", "完成情况")

_SEPARATORS = " ,，-–—|·:：→"
_BRACKETED_END = pattern(r"[(（\[【]([^(（\[【]{2,40})[)）\]】]$")
_SEPARATED_END = pattern(r"(?: [-–—|·→] |[:：—] ?)([^:：—]{2,16})$")
_WORD_THEN_REMARK = pattern(r"(?: [-–—→] |— ?)([^-–—→(（]{2,16}?) ?([(（][^(（]{1,80}[)）])$")
_LEADING_WORD = pattern(r"[\[【]([^\]】]{2,16})[\]】]:? ?|([A-Z][A-Z _-]{2,14}?)(?::| [-–—]) ")
_NAME_WITH_STATUS = pattern(r"\*\*[^*(（]{1,80}[(（]([^*)）]{2,40})[)）]\*\* ?[-–—:：]")
_GRAMMAR = frozenset(
    {"as", "is", "are", "be", "to", "not", "when", "of", "the", "a", "and", "or", "get", "if"}
)
_STATUS_NAME_AT_END = pattern(r"(?:status|状态|狀態)$", re.IGNORECASE)

# Legends.
_TITLE = pattern(
    r"[\W\d]{0,8}(?:(?:status |状态|狀態)?(?:legend|图例|圖例)(?:说明|說明)?"
    r"|(?:任务|任務)?(?:状态|狀態|符号|符號|标记|標記)"
    r"(?:说明|說明|定义|定義|标记|標記)|status key"
    r"|(?P<maybe>任务状态|任務狀態|task status(?:es)?))\W{0,3}(?:[:：(（]|$)",
    re.IGNORECASE,
)
_MARK = pattern(rf"\[[^\]]\]|{SYMBOL}")
_LONGEST_LINE = 300


class Label(NamedTuple):
    title: str
    id: str | None = None
    state: TaskState | None = None
    evidence: Evidence = Evidence.NONE
    hours: float | None = None
    numbered: bool = False
    is_field: bool = False
    """A `Status:` or `Estimate:` line, which describes the entry above it."""


@per_line
def read_label(written: str, marks: Marks) -> Label:
    text = plain(written)
    state, evidence = None, Evidence.NONE
    if (box := CHECKBOX.match(text)) and written[0] not in "`\\" and (state := marks.of_checkbox(box)):
        text, evidence = text[box.end() :], Evidence.CHECKBOX
    elif field := _field(text, marks):
        return field
    elif (word := _LEADING_WORD.match(text)) and (state := word_state(word[1] or word[2])):
        text, evidence = text[word.end() :], Evidence.WORD
    elif (name := _NAME_WITH_STATUS.match(written)) and (found := leading_word(name[1])):
        state, evidence = found[0], Evidence.WORD

    symbol = LEADING_SYMBOL.match(text)
    if symbol and symbol[1] in marks.states:
        if not state:
            state, evidence = marks.states[symbol[1]], Evidence.LEADING_EMOJI
        text, symbol = text[symbol.end() :], None
    bare = text[symbol.end() :] if symbol else text
    task_id, rest = split_id(bare)
    if task_id:
        text = rest
    if not state and task_id and (box := CHECKBOX.match(text)) and (state := marks.of_checkbox(box)):
        text, evidence = text[box.end() :], Evidence.CHECKBOX

    hours, text = split_estimate(text)
    written_state, written_evidence, shorter = _split_status(text, marks, is_lettered(task_id))
    # A word that the checkbox overrules still tells the reader something.
    if written_state and (not state or written_state is state or written_evidence > Evidence.WORD):
        text = shorter
        if not state:
            state, evidence = written_state, written_evidence
        if hours is None:
            hours, text = split_estimate(text)
    if not state and symbol and is_lettered(task_id):
        # An emoji that nobody explained is some state, and not a finished one.
        state = TaskState.OPEN
    return Label(text, task_id, state, evidence, hours, not task_id and is_numbered(bare))


def _field(text: str, marks: Marks) -> Label | None:
    if not (field := split_field(text)):
        return None
    name, value = field
    if name in STATUS_NAMES and value:
        state, evidence = marks.read_status(value)
        hours = split_estimate(value)[0]
        return Label(
            text, None, state or TaskState.OPEN, max(evidence, Evidence.UNCLEAR), hours, is_field=True
        )
    is_entry = split_id(text)[0] or text[0] in marks.states or is_numbered(text)
    if not is_entry and names_estimate(name) and (hours := read_estimate(name, value)) is not None:
        return Label(text, hours=hours, is_field=True)
    return None


def _split_status(text: str, marks: Marks, has_id: bool) -> tuple[TaskState | None, Evidence, str]:
    """A status after the id or at the end. One inside a sentence is only part of the title."""
    if not text.isascii() and not marks.states.keys().isdisjoint(text):
        for index in (0, *range(max(1, len(text) - 80), len(text))):
            if text[index] in marks.states and (shorter := _without_mark(text, index)) is not None:
                return marks.states[text[index]], Evidence.EMOJI, shorter
    tail = max(0, len(text) - 44)
    if ending := _BRACKETED_END.search(text, tail) or _SEPARATED_END.search(text, tail):
        word = leading_word(ending[1])
        if word and not ending[1][word[1] :].strip(" ,，:：0123456789%-/."):
            return marks.read_status(ending[1])[0], Evidence.WORD, _trimmed(text[: ending.start()])
    remarked = text.endswith((")", "）")) and _WORD_THEN_REMARK.search(text, max(0, len(text) - 110))
    if remarked and (state := word_state(remarked[1])):
        return state, Evidence.WORD, f"{_trimmed(text[: remarked.start()])} {remarked[2]}"
    words = text.rsplit(" ", 2)
    for count in (2, 1):
        last = " ".join(words[-count:])
        if len(words) > count and (state := word_state(last)):
            before = text[: -len(last) - 1]
            is_sentence = before.rpartition(" ")[2].lower() in _GRAMMAR
            if not last.isascii() or last.isupper() or (has_id and not is_sentence):
                return state, Evidence.WORD, _trimmed(before)
    return None, Evidence.NONE, text


def _without_mark(text: str, index: int) -> str | None:
    before, after = text[:index].rstrip(), text[index + 1 :].lstrip()
    word = leading_word(after)
    if word and not after[word[1] : word[1] + 1].isalpha() and (before or not after[word[1] :]):
        after = after[word[1] :].lstrip()
    elif before and after[:1].isalpha():
        return None
    if before.endswith(tuple("(（[【")) and after.startswith(tuple(")）]】")):
        before, after = before[:-1], after[1:]
    return f"{_trimmed(before)} {after}".strip(_SEPARATORS if not before else " ")


def _trimmed(title: str) -> str:
    title = title.rstrip(_SEPARATORS)
    name = _STATUS_NAME_AT_END.search(title, max(0, len(title) - 6))
    is_apart = name and title[: name.start()].rstrip().endswith(tuple(_SEPARATORS.strip()))
    return title[: name.start()].rstrip(_SEPARATORS) if name and is_apart else title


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
