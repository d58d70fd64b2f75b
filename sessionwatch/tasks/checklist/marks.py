"""The small signs on a task's line: the box, emoji or word for its state, its id, and its estimate."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

from sessionwatch.model.tasks import TaskState
from sessionwatch.model.text import pattern

OPEN, ACTIVE, DONE, BLOCKED, CANCELLED = TaskState
FINISHED = (DONE, CANCELLED)

SYMBOL = "[\u2190-\u21ff\u2300-\u23ff\u25a0-\u27bf\u2b00-\u2bff\U0001f300-\U0001faff\ufffd]"
CHECKBOX = pattern(r"[\[［【](?: ?([^\]］】 ]) ?| |(?=[\]］】](?: |$)))[\]］】]\*? ?")
LEADING_SYMBOL = pattern(f"({SYMBOL}) ?")
_PERCENT = pattern(r"(?<![0-9.])([0-9]{1,3})(?:\.[0-9]{1,2})? ?%")

# Ids, and the plain numbers that can stand in for them.
_DOTTED = r"(?:\.[0-9]{1,3}){1,5}"
# `P0` is a priority, `V1.0` a version and `UTF-8` a name.
_LETTERED = (
    rf"[TMH]-?[0-9]{{1,5}}(?:{_DOTTED}|(?:-[0-9]{{1,3}}){{1,3}})?[a-z]?"
    rf"|(?![PV])[A-Z][0-9]{{1,3}}{_DOTTED}"
    r"|(?!(?:UTF|SHA|ISO|AES|RSA|RFC|GPT|CVE|PEP)-)[A-Z]{2,8}-[0-9]{1,5}"
)
_QUANTITY = r" ?(?:%|(?:h|hours?|days?|min|ms|s|x|[kKMG]B)\b|小时|小時|天|秒|倍)"
_NUMERIC = rf"[0-9]{{1,3}}{_DOTTED}(?!\w|{_QUANTITY})|[0-9]{{1,3}}(?=\. )"
_ID = pattern(
    rf"(?:[\[【(（]({_LETTERED}|(?![PV])[A-Z][0-9]{{1,3}})[\]】)）]|({_LETTERED}|{_NUMERIC}))"
    r"(?![A-Za-z0-9_/]|[.-][A-Za-z0-9])(?: ?[:：、.]| [-–—·|](?= ))? ?"
)
_NUMBER = pattern(
    r"[0-9]{1,3}[)、）]|(?:phase|step|stage|task|milestone|sprint|阶段|階段|步骤|步驟|任务|任務|里程碑)"
    r" ?[TMH]?[0-9一二三四五六七八九十]|第 ?[0-9一二三四五六七八九十]{1,3} ?[阶階步]",
    re.IGNORECASE,
)

# Estimates, in hours.
_HOURS_IN = {
    unit: hours
    for hours, units in (
        (1 / 60, "m min mins minute minutes 分钟 分鐘"),
        (1, "h hr hrs hour hours 小时 小時 个小时"),
        (8, "d day days 天 人天 人日"),
        (40, "week weeks 周 週"),
    )
    for unit in units.split()
}
_UNIT = "(?P<unit>" + "|".join(sorted(_HOURS_IN, key=len, reverse=True)) + ")(?![A-Za-z])"
_DECIMAL = r"[0-9]{1,4}(?:\.[0-9]{1,2})?"
_RANGE = rf"(?:[~～≈约約] ?)?(?:{_DECIMAL}h? ?[-–~～至到] ?)?(?P<number>{_DECIMAL}) ?"
_MINUTES = r"(?: ?(?P<minutes>[0-9]{1,2}) ?(?:min|m|分钟)(?![A-Za-z]))?"
_AMOUNT = pattern(f"(?<![0-9.]){_RANGE}{_UNIT}{_MINUTES}", re.IGNORECASE | re.ASCII)
_BARE_NUMBER = pattern(_RANGE)
_HEADER_UNIT = pattern(f"(?<![A-Za-z]){_UNIT}", re.IGNORECASE | re.ASCII)
_NAME = pattern(
    r"(?:[预預][计計估](?:工[时時期]|耗[时時]|时间|時間)?|估[时時计計算]|工[时時]|⏱"
    r"|\b(?:estimated?(?: time| effort| hours)?|est\.?|effort|eta))(?![a-z]) ?[:：]? ?$",
    re.IGNORECASE,
)
_COLUMN = pattern(r"[预預][计計估]|估[时時算]|工[时時期]|\b(?:estimated?|est|effort|hours|days)\b", re.I)
_PART_OF_A_SENTENCE = pattern(
    r"(?:\b(?:for|after|every|to|in|of|within|at|than|last|by)|[每为到至后隔过<>=]) $"
)
_OPENERS, _CLOSERS, _SEPARATORS = tuple("(（[【"), tuple(")）]】"), " ,，;；-–—|·:："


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


def split_id(text: str) -> tuple[str | None, str]:
    """The id that the text begins with, and the rest."""
    found = _ID.match(text)
    return (found[1] or found[2], text[found.end() :]) if found else (None, text)


def is_lettered(task_id: str | None) -> bool:
    """`T1.2` can only be an id; `1.2` may be the number of a chapter."""
    return task_id is not None and task_id[0].isalpha()


def is_numbered(text: str) -> bool:
    """`Phase 2: …`, `第二阶段` and the like."""
    return _NUMBER.match(text) is not None


def parent_id(task_id: str | None) -> str:
    """`T1.2` for `T1.2.3`; empty when there are no dots."""
    return task_id.rpartition(".")[0] if task_id else ""


def split_estimate(text: str) -> tuple[float | None, str]:
    """An estimate that is named as one, in brackets or at the end, and the text without it."""
    for amount in _AMOUNT.finditer(text, max(0, len(text) - 200)):
        before, after = text[: amount.start()], text[amount.end() :]
        if name := _NAME.search(before, max(0, len(before) - 24)):
            before = before[: name.start()]
        elif not _stands_apart(amount, before, after):
            continue
        return _hours(amount), _joined(before, after)
    return None, text


def _stands_apart(amount: re.Match[str], before: str, after: str) -> bool:
    unit = amount["unit"]
    if unit in ("D", "M"):
        return False
    if before.endswith((*_OPENERS, ", ", "，")) and after.startswith(_CLOSERS):
        return True
    if before.endswith(_OPENERS) and after.startswith((",", "，")):
        return True
    # With nothing around it, `3d` may end a commit hash and `5m` may be metres.
    is_certain = unit not in ("d", "m") or not amount[0][0].isdigit()
    is_last = not after and before.endswith(tuple(_SEPARATORS))
    return is_certain and is_last and not _PART_OF_A_SENTENCE.search(before[-10:])


def _joined(before: str, after: str) -> str:
    before, after = before.rstrip(_SEPARATORS), after.lstrip(_SEPARATORS)
    opens, closes = before.endswith(_OPENERS), after.startswith(_CLOSERS)
    if opens and closes:
        return f"{before[:-1].rstrip()} {after[1:].lstrip()}".strip()
    return before + after if opens or closes else f"{before} {after}".strip()


def _hours(amount: re.Match[str]) -> float:
    return float(amount["number"]) * _HOURS_IN[amount["unit"].casefold()] + int(amount["minutes"] or 0) / 60


def names_estimate(name: str) -> bool:
    """Whether a column or a `Name: value` line holds estimates."""
    return _COLUMN.search(name) is not None


def read_estimate(name: str, value: str) -> float | None:
    """The value of such a column or line. A bare number takes its unit from the name."""
    if amount := _AMOUNT.search(value[:60]):
        return _hours(amount)
    if not (number := _BARE_NUMBER.fullmatch(value)):
        return None
    if unit := _HEADER_UNIT.search(name):
        return float(number["number"]) * _HOURS_IN[unit["unit"].casefold()]
    return float(number["number"]) if "工时" in name or "工時" in name else None
