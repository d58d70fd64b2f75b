"""The checkboxes, emoji and words that give a task its state."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

from sessionwatch.core.patterns import pattern
from sessionwatch.core.tasks import TaskState

OPEN, ACTIVE, DONE, BLOCKED, CANCELLED = TaskState
FINISHED = (DONE, CANCELLED)


class Evidence(IntEnum):
    """How a state was written. The higher wins."""

    NONE = 0
    UNCLEAR = 1
    """A `Status:` line that says something else than a state."""
    WORD = 2
    EMOJI = 3
    LEADING_EMOJI = 4
    CHECKBOX = 5


def _by_name(names: Mapping[TaskState, str]) -> dict[str, TaskState]:
    return {name: state for state, listed in names.items() for name in listed.split(",")}


_MARKS = _by_name(
    {
        DONE: "[x],[√],✅,✓,✔,☑",
        ACTIVE: "[~],[/],[>],🔄,🚧",
        OPEN: "[ ],[?],⏳,⬜,❌,☐,🔲",
        BLOCKED: "[!],⛔",
        CANCELLED: "[-]",
    }
)
WORDS = _by_name(
    {
        DONE: "done,complete,completed,finished,verified,implemented,"
        "已完成,完成,已验证,已驗證,已实现,已實現,已修复,已修復",
        ACTIVE: "in progress,doing,wip,ongoing,partial,partially done,in review,"
        "进行中,進行中,开发中,開發中,部分完成",
        OPEN: "todo,to do,pending,planned,not started,not done,incomplete,not implemented,"
        "待实现,待實現,未实现,未實現,待开发,待開發,"
        "待开始,待開始,未开始,未開始,待办,待辦,待完成,未完成,待处理,待處理,计划中,計劃中",
        BLOCKED: "blocked,阻塞,已阻塞,阻塞中,被阻塞,受阻",
        CANCELLED: "cancelled,canceled,skipped,dropped,已取消,取消,已跳过,已跳過",
    }
)
_LONGEST_FIRST = tuple(sorted(WORDS, key=len, reverse=True))

SYMBOL = "[\u2190-\u21ff\u2300-\u23ff\u25a0-\u27bf\u2b00-\u2bff\U0001f300-\U0001faff\ufffd]"
CHECKBOX = pattern(r"[\[［【](?: ?([^\]］】 ]) ?| |(?=[\]］】](?: |$)))[\]］】]\*? ?")
LEADING_SYMBOL = pattern(f"({SYMBOL}) ?")
_PERCENT = pattern(r"(?<![0-9.])([0-9]{1,3})(?:\.[0-9]{1,2})? ?%")


def checkbox_name(box: re.Match[str]) -> str:
    """`[X]`, `［ｘ］` and `[ x]` are all `[x]`."""
    inside = (box[1] or " ").lower()
    return f"[{'x' if inside in 'ｘ×' else inside}]"


def word_state(text: str) -> TaskState | None:
    """The state, if the text is a status word and nothing else."""
    return WORDS.get(_spelled(text))


def leading_word(text: str) -> tuple[TaskState, int] | None:
    """The status word that the text begins with, and its length."""
    start = _spelled(text[:20])
    if start.startswith(_LONGEST_FIRST):
        for word in _LONGEST_FIRST:
            following = start[len(word) : len(word) + 1]
            if start.startswith(word) and not (word.isascii() and following.isalpha()):
                return WORDS[word], len(word)
    return None


def _spelled(text: str) -> str:
    return text.lower().replace("_", " ").replace("-", " ")


@dataclass(frozen=True, eq=False)
class Marks:
    """What each mark means in one file."""

    states: Mapping[str, TaskState]

    def of_checkbox(self, box: re.Match[str]) -> TaskState | None:
        name = checkbox_name(box)
        return self.states.get(name) or self.states.get(name[1])

    def read_status(self, text: str) -> tuple[TaskState | None, Evidence]:
        """The value of a status cell or a `Status:` line."""
        if (box := CHECKBOX.match(text)) and (state := self.of_checkbox(box)):
            return state, Evidence.CHECKBOX
        text = text[:60]
        if state := next((self.states[mark] for mark in text if mark in self.states), None):
            return state, Evidence.EMOJI
        if symbol := LEADING_SYMBOL.match(text):
            text = text[symbol.end() :]
        word = leading_word(text)
        if word and word[0] is not DONE:
            return word[0], Evidence.WORD
        if percent := _PERCENT.search(text) if word else _PERCENT.match(text):
            return {0: OPEN, 100: DONE}.get(int(percent[1]), ACTIVE), Evidence.WORD
        return (DONE, Evidence.WORD) if word else (None, Evidence.NONE)


@lru_cache(maxsize=16)
def marks_with(overrides: tuple[tuple[str, TaskState], ...] = ()) -> Marks:
    """The same legend gives the same object, so that labels read with it stay cached."""
    return Marks(_MARKS | dict(overrides))
