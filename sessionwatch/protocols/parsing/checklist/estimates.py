"""Estimates of work, in hours."""

import re

from sessionwatch.core.patterns import pattern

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
_NUMBER = r"[0-9]{1,4}(?:\.[0-9]{1,2})?"
_RANGE = rf"(?:[~～≈约約] ?)?(?:{_NUMBER}h? ?[-–~～至到] ?)?(?P<number>{_NUMBER}) ?"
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
