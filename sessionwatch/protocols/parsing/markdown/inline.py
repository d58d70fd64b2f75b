"""What lies within a line: emphasis, `Name: value` fields and the attributes in a comment."""

import re
from collections.abc import Mapping

from sessionwatch.core.patterns import pattern
from sessionwatch.protocols.parsing.line_cache import per_line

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
