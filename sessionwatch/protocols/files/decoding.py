"""A progress file's bytes as lines of text."""

from sessionwatch.core.decoding import decode, encoding_of
from sessionwatch.core.message import Refusal, msg
from sessionwatch.protocols.files.findings import Finding

__all__ = ["MAX_LINES", "encoding_of", "text_of"]

MAX_LINES = 300_000


def text_of(content: bytes) -> tuple[str, list[Finding]]:
    """Raises Refusal for what is no text, or too long."""
    text, damaged_line = decode(content)
    # One stray NUL, pasted in from a log, does not make a sound text binary.
    if "\0" in text and (damaged_line or 100 * text.count("\0") > len(text)):
        raise Refusal(msg("A binary file, not text; save it as UTF-8"))
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") > MAX_LINES:
        raise Refusal(msg("Longer than 300,000 lines, so it is not read"))
    damage = msg("Some bytes are not valid {encoding} text", encoding="UTF-8")
    return text, [(damaged_line, damage)] if damaged_line else []
