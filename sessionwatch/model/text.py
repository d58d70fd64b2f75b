"""Text on its way to the user or the agent.

Outside text is cleaned of escape sequences, and of whatever terminals measure differently. Our own words are
`Message`s, which keep their values apart until a language is chosen, and clean them then.
"""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias, cast

MAX_TYPED = 600
"""Claude Code folds a longer paste into a label, which cannot be checked before Enter."""
MODE_PREFIXES = ("!", "#", "&", "?")
"""As a prompt's first character, these switch the client to a shell or another mode."""

_ESCAPE_SEQUENCE = r"\x1b\[[0-?]{0,40}[ -/]?[@-~]|\x1b\][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\)"
_CONTROL = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff"
_FILLERS = "\u034f\u061c\u115f\u1160\u180e\u3164\uffa0"
_INVISIBLE = f"\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e01ef{_FILLERS}"
_JOINERS = "\u200c\u200d"
# Rich and tmux disagree on the width of variation selectors, keycaps and skin tones.
_WIDTH_MODIFIERS = "\ufe00-\ufe0f\u20e3\U0001f3fb-\U0001f3ff"
_UNTYPEABLE = f"{_ESCAPE_SEQUENCE}|[{_CONTROL}{_INVISIBLE}]"
_UNSAFE = f"{_UNTYPEABLE}|[{_JOINERS}{_WIDTH_MODIFIERS}]"
# After ASCII these join nothing, except in a keycap, and Claude Code drops them from a prompt.
_STRAY = f"(?<![^\x00-\x7f])[{_JOINERS}\ufe00-\ufe0f]+(?!\u20e3)"
# Emoji newer than the C library's width table take no cell in tmux.
_RECENT_EMOJI = "\U0001fa70-\U0001faff\U0001f6d8-\U0001f6df"
_SUSPECT = f"[{_CONTROL}{_INVISIBLE}{_JOINERS}{_WIDTH_MODIFIERS}{_RECENT_EMOJI}]"
_ASCII_FOR = {
    "-": "·─▾",
    "+": "╭╮╰╯▸",
    "|": "│├┤",
    "`": "└",
    '"': "“”",
    "~": "…",
    "*": "±●◆",
    ">": "→▶▌",
    "^": "↑▲",
    "v": "↓▼",
    "x": "✓",
    "o": "○",
    "!": "✗",
    "/": "⊘",
    "@": "↻",
    ":": "┊",
    ".": "▁▂▃",
    "#": "█▄▅▆▇",
}
_ASCII = {ord(glyph): plain for plain, glyphs in _ASCII_FOR.items() for glyph in glyphs}


def clean_block(text: str) -> str:
    """Safe text that keeps its line breaks."""
    is_plain = text.isascii() and text.replace("\n", "").isprintable()
    if not is_plain and re.search(_SUSPECT, text):
        text = re.sub(f"[{_RECENT_EMOJI}]", "\ufffd", re.sub(_UNSAFE, "", text))
    return text.replace("\t", "    ")


def clean(text: str) -> str:
    """Safe text on one line."""
    return " ".join(clean_block(text).split())


def shorten(text: str, limit: int = 60) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def first_sentence(text: str, limit: int = 120) -> str:
    """A client follows the name of an error with lines of general advice."""
    return shorten(re.split(r"(?<=\w{2})\. (?=[A-Z])|。", text, maxsplit=1)[0], limit)


def typeable(text: str) -> str:
    """One line with no control characters, so that pasting it cannot press a key.

    Joiners stay: they are part of Persian and Indic spelling, and of many emoji.
    """
    if not (text.isascii() and text.isprintable()):
        text = re.sub(_STRAY, "", " ".join(re.sub(_UNTYPEABLE, "", text).split()))
    return unicodedata.normalize("NFC", " ".join(text.split()))


def to_ascii(ours: str) -> str:
    """Our own glyphs as ASCII, cell for cell."""
    return ours.translate(_ASCII)


class Message(NamedTuple):
    """The English template is also the key of its translations."""

    template: str
    values: tuple[tuple[str, "Message | str"], ...] = ()

    def render(self, translations: Mapping[str, str]) -> str:
        template = translations.get(self.template, self.template)
        return template.format_map(
            {
                name: value.render(translations) if isinstance(value, Message) else clean(value)
                for name, value in self.values
            }
        )

    def __str__(self) -> str:
        return self.render({})


Words: TypeAlias = Message | str
"""A plain `str` is never translated."""


def msg(template: str, /, **values: object) -> Message:
    """Pass a literal template: a test collects them all and looks for their translations."""
    return Message(
        template,
        tuple((name, value if isinstance(value, Message) else str(value)) for name, value in values.items()),
    )


def cannot_write(file: object, reason: Words | None) -> Message:
    return msg("cannot write {file}: {reason}", file=file, reason=reason)


def internal_error(error: Exception) -> Message:
    return msg("internal error: {error}", error=repr(error))


class Refusal(Exception):
    """Something we will not or cannot do, with the reason in the user's terms."""

    def __init__(self, reason: Message) -> None:
        super().__init__(str(reason))
        self.reason = reason


class Problem(NamedTuple):
    """Something wrong in a file. `line` is 1 when it concerns the whole file."""

    file: str
    line: int
    message: Message

    @property
    def located(self) -> Message:
        return msg("{file}: {problem}", file=f"{self.file}:{self.line}", problem=self.message)


class _Uncompiled:
    """Stands in for a regular expression until one of its methods is called."""

    def __init__(self, pattern: str, flags: int) -> None:
        self._arguments = pattern, flags

    def __getattr__(self, name: str) -> Any:
        method = getattr(re.compile(*self._arguments), name)
        setattr(self, name, method)
        return method


def pattern(source: str, flags: int = 0) -> re.Pattern[str]:
    """As `re.compile`, but on first use, since most commands need few of our patterns."""
    return cast("re.Pattern[str]", _Uncompiled(source, flags))
