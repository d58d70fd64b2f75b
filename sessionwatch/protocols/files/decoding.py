"""Bytes to text, whichever editor saved them."""

import codecs
import re

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_SAMPLE = 200_000


def encoding_of(content: bytes) -> str | None:
    """None for binary content. A byte order mark decodes to U+FEFF, which cleaning removes."""
    for mark, encoding in _BYTE_ORDER_MARKS:
        if content.startswith(mark):
            return encoding
    # One stray NUL, pasted in from a log, does not make a text binary.
    nuls = content.count(0)
    if 100 * nuls > len(content):
        return None
    try:
        content.decode()
    except UnicodeDecodeError:
        return None if nuls else _guess(content)
    return "utf-8"


def _guess(content: bytes) -> str:
    """Damaged UTF-8 is still mostly valid, and GBK's high bytes come in pairs where Western ones do not."""
    as_utf8 = content.decode(errors="replace")
    damaged = as_utf8.count("\ufffd")
    if len(as_utf8) - len(as_utf8.encode("ascii", "ignore")) > 3 * damaged:
        return "utf-8"
    sample = content[:_SAMPLE]
    high = len(sample) - len(sample.decode("ascii", "ignore"))
    paired = len(re.findall(rb"[\x81-\xfe](?:[\x81-\xfe]|[0-9][\x81-\xfe][0-9])", sample))
    return "gb18030" if 4 * paired >= high else "cp1252"
