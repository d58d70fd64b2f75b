"""Bytes to text, whichever editor saved them."""

import contextlib

_ENCODINGS = ["utf_16", "utf_32", "gb18030", "cp1252"]
_ENOUGH, _SAMPLE = 128, 16_384


def encoding_of(content: bytes) -> str | None:
    """The codec that reads all of it and writes more of the same. None for damaged UTF-8 or binary."""
    with contextlib.suppress(UnicodeDecodeError):
        content.decode()
        return "utf-8"  # nearly every file, which spares start-up the import
    from charset_normalizer import from_bytes

    # In a page of English, one Chinese title would be too little to judge by. UTF-16 has no lines as bytes.
    telling = b"".join(line + b"\n" for line in content.splitlines() if not line.isascii())
    matches = from_bytes(
        content if b"\0" in content else telling * (1 + _ENOUGH // len(telling)),
        steps=1,
        chunk_size=_SAMPLE,
        cp_isolation=_ENCODINGS,
        threshold=1.0,
        preemptive_behaviour=False,
    )
    best = matches.best()
    if best is None:
        return None
    name = best.encoding.replace("_", "-")
    # Without its byte order, a codec would put a second mark before whatever is appended.
    return f"{name}-{'le' if content[0] == 0xFF else 'be'}" if name in ("utf-16", "utf-32") else name


def decode(content: bytes) -> tuple[str, int | None]:
    """The text without its byte order mark, and the line of the first damaged byte if there is one."""
    encoding = encoding_of(content)
    text = content.decode(encoding or "utf-8", "replace").removeprefix("\ufeff")
    damage = -1 if encoding else text.find("\ufffd")
    return text, text.count("\n", 0, damage) + 1 if damage >= 0 else None
