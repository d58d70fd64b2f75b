"""What lies within a line: emphasis, `Name: value` fields, a comment's attributes and timestamps.

It also knows the many ways of writing that a list is empty: `None`, `Nothing right now`, `暂无，继续推进`.
"""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

from sessionwatch.model.text import pattern
from sessionwatch.tasks.markdown.blocks import per_line

_CODE = pattern(r"`([^`]++)`")
_ESCAPE = pattern(r"\\([*_~\[\]|#])")
_LINK = pattern(r"!?\[(?! \])([^\[\]]++)\]\([^()\s]*+\)")
_ITALIC = pattern(r"(?<![\w*/])\*(?![\s.])([^*]++)(?<![\s/])\*(?![\w*])")
_BOLD = pattern(r"(?<!/)(\*\*\*?)([^*]++)\1")
_STRUCK = pattern(r"~~([^~]++)~~")
# `__init__.py` and `_private_name` are names, not emphasis.
_UNDERSCORED = pattern(r"(?<!\S)(__?)(?![a-z]++__)([^_]++)\1(?![^\s:：,，])")
_FIELD = pattern(r"([^:：]{1,24}?) ?[:：] ?")
_ATTRIBUTE = pattern(r"(?<!\S)([A-Za-z_]{2,12}):")

# Cleaned text has no control characters, so they can stand in for markup that is meant literally.
_HIDE = str.maketrans("*_~[]", "\x01\x02\x03\x04\x05")
_SHOW = str.maketrans("\x01\x02\x03\x04\x05", "*_~[]")

# The ways of saying "none".
_WHEN = (
    r"(?:right now|now|yet|so far|currently|at (?:the moment|present|this (?:time|point|stage))|today"
    r"|for (?:now|the moment|you|this \w+)|from you|here|else|more|further|really|at all"
    r"|to (?:do|report|decide)|known|identified|needed|required"
    r"|pending|outstanding|open|blocking|urgent|left|remaining|remains?)"
)
_THING = r"(?:blockers?|questions?|actions?|input|decisions?|issues?|needs?|tasks?|work|items?|steps?)"
_WHEN_ZH = "(?:目前|[当當]前|[暂暫][时時]?|[现現]在|[现現][阶階]段)"
_THING_ZH = (
    "(?:已知|其他|任何|需要|待|剩[余餘]|你|您|用户|的|阻[碍礙塞]|因素|[问問][题題]|事[项項情]?|[项項]|任[务務]|工作"
    "|[决決][定策]|[确確][认認]|[处處]理|操作|介入|[办辦]|完成|[紧緊]急|特[别別]|新|明[确確])"
)
# It must end there or at punctuation: `None of the tests pass` and `无法连接` say something.
_NOTHING = pattern(
    rf"(?:(?:currently|for now|right now|there (?:is|are)),? )?"
    rf"(?:none|nothing|nope|nil|n/?a|not(?= {_WHEN})|all (?:clear|good)|no(?: (?:\w+ ){{0,2}}{_THING})?)"
    rf"(?: (?:is |are )?{_WHEN}){{0,4}}(?:$| ?[^\w\s'’/-]| -|--)"
    rf"|{_WHEN_ZH}{{0,2}}(?:[无無]需?|[没沒]有|不需要|不用|未知){_THING_ZH}{{0,6}}了?(?:$|\W)"
)
_AFTERTHOUGHT = pattern(
    r"[?？]|\b(?:but|except|unless|however|apart from|other than|please|you (?:must|need|should))\b"
    r"|但|不[过過]|除了|[请請]"
)
_ALL_DONE = pattern(
    r"(?:all|everything|(?:the |this )?(?:project|plan|work|implementation))(?: \w+){0,4} ?"
    r"\b(?:done|completed?|finished)\b(?: ?$| ?[^\w\s])|(?:done|completed?|finished|0)(?: tasks?)?\W*$"
    r"|(?:no|nothing) (?:remaining|further|more|left|else)\b"
    r"|(?:全部|所有.{0,6}?|项目)[均都]?已?(?:全部)?完成(?:$|\W)|已完成\W*$"
)
_EDGE = pattern(r"[\W_]*")

_STAMP = pattern(
    r"([0-9]{4})[-/]([0-9]{1,2})[-/]([0-9]{1,2})"
    r"(?:[T ]([0-9]{1,2}):([0-9]{2})(?::([0-9]{2})(?:\.[0-9]{1,9})?)?)?"
    r" ?(?:(Z|UTC|GMT)|[A-Z]{3,4})?(?:([+-])([0-9]{2}):?([0-9]{2})?)?"
)


def plain(text: str) -> str:
    """The words as a Markdown viewer shows them, single-spaced."""
    has_literals = "`" in text or "\\" in text
    if has_literals:
        text = _ESCAPE.sub(_hidden, _CODE.sub(_hidden, text))
    if "](" in text:
        text = _LINK.sub(r"\1", text)
    if "*" in text:
        text = _BOLD.sub(r"\2", _ITALIC.sub(r"\1", text))
    if "~~" in text:
        text = _STRUCK.sub(r"\1", text)
    if "_" in text:
        text = _UNDERSCORED.sub(r"\2", text)
    return " ".join((text.translate(_SHOW) if has_literals else text).split())


def _hidden(match: re.Match[str]) -> str:
    return match[1].translate(_HIDE)


def split_field(text: str) -> tuple[str, str] | None:
    """`Working on: x` as ("working on", "x"). Takes plain text."""
    field = _FIELD.match(text)
    return (field[1].casefold(), text[field.end() :]) if field else None


@per_line
def attributes(comment: str) -> Mapping[str, str]:
    """`id:t_a dep:none` as a dictionary. A value runs up to the next name, so a bad one is seen whole."""
    parts = _ATTRIBUTE.split(comment)
    return {name.lower(): value.strip() for name, value in zip(parts[1::2], parts[2::2], strict=True)}


def says_nothing(text: str) -> bool:
    """Whether it only stands in for an empty list."""
    words = _words(text)
    return not words or (_NOTHING.match(words) is not None and not _AFTERTHOUGHT.search(words))


def says_no_work(text: str) -> bool:
    """That, or `All tasks are complete`."""
    words = _words(text)
    return says_nothing(words) or (_ALL_DONE.match(words) is not None and not _AFTERTHOUGHT.search(words))


def _words(text: str) -> str:
    edge = _EDGE.match(text)
    return text[edge.end() if edge else 0 :][:500].casefold()


class Stamp(NamedTuple):
    seconds: float
    has_zone: bool
    """With no offset, or a name such as `CST` that several zones share, it is read as local time."""


def read_stamp(text: str) -> Stamp | None:
    found = _STAMP.fullmatch(text)
    if not found:
        return None
    year, month, day, hour, minute, second = (int(number or 0) for number in found.groups()[:6])
    offset = timedelta(hours=int(found[9] or 0), minutes=int(found[10] or 0))
    try:
        zone = timezone(-offset if found[8] == "-" else offset) if found[7] or found[8] else None
        return Stamp(
            datetime(year, month, day, hour, minute, second, tzinfo=zone).timestamp(), zone is not None
        )
    except (ValueError, OverflowError, OSError):
        return None
