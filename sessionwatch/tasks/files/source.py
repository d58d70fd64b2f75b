"""One file from disk as a `Source`: decoded, cleaned and masked, or refused with the reason."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, TypeAlias

from sessionwatch.model.decoding import decode, encoding_of, mask_secrets
from sessionwatch.model.text import Message, Problem, Refusal, clean, clean_block, msg
from sessionwatch.system.files import open_to_read

Finding: TypeAlias = tuple[int, Message]
"""A line and what is wrong there. `Source.problems` ties it to its file."""

MAX_LINES = 300_000

MAX_BYTES = 5 * 1024 * 1024
MAX_PROBLEMS = 200

_ENCODING_NAMES = {"cp1252": "Windows-1252", "gb18030": "GBK"}


class Source(NamedTuple):
    file: str
    path: Path
    modified: float = 0.0
    text: str = ""
    findings: tuple[Finding, ...] = ()
    is_readable: bool = True
    is_damaged: bool = False
    """Some bytes are no text, as when a file is cut short. They may have been a task's mark."""
    encoding: str = "utf-8"

    @property
    def notices(self) -> tuple[Problem, ...]:
        """An encoding is only a guess, and damaged UTF-8 can pass for another, so the user is told."""
        if self.encoding == "utf-8":
            return ()
        name = _ENCODING_NAMES.get(self.encoding, self.encoding.upper())
        text = msg(
            "Not UTF-8, so it is read as {encoding}. If it looks garbled, save it as UTF-8", encoding=name
        )
        return (Problem(self.file, 1, text),)

    def problems(self, findings: Iterable[Finding]) -> tuple[Problem, ...]:
        ordered = sorted(findings, key=lambda finding: finding[0])
        if rest := ordered[MAX_PROBLEMS:]:
            ordered[MAX_PROBLEMS:] = [
                (rest[0][0], msg("{count} more problems from here on", count=len(rest)))
            ]
        return tuple(Problem(self.file, line, message) for line, message in ordered)


def load_source(path: Path, root: Path, draft: bytes | None = None) -> Source:
    """`draft` is read in the place of the file's own bytes."""
    file = shown_name(path, root)
    try:
        content, modified = read_bytes(path) if draft is None else (draft, 0.0)
        text, findings = text_of(content)
    except Refusal as refusal:
        return Source(file, path, findings=((1, refusal.reason),), is_readable=False)
    text, secret_lines = mask_secrets(clean_block(text))
    secret = msg("This line seems to hold a token, password or private key; remove it")
    secrets = ((line, secret) for line in secret_lines)
    return Source(
        file,
        path,
        modified,
        text,
        (*findings, *secrets),
        is_damaged=bool(findings),
        encoding=encoding_of(content) or "utf-8",
    )


def shown_name(path: Path, root: Path) -> str:
    return clean(str(path.relative_to(root) if path.is_relative_to(root) else path))


def read_bytes(path: Path) -> tuple[bytes, float]:
    """The content and its time. Never opens a pipe or a device, which could block for ever."""
    try:
        if refusal := _refusal_of(os.stat(path)):
            raise Refusal(refusal)
        with open_to_read(path) as file:
            status = os.fstat(file.fileno())
            if refusal := _refusal_of(status):
                raise Refusal(refusal)
            return file.read(status.st_size), status.st_mtime
    except FileNotFoundError:
        is_link = os.path.islink(path)
        raise Refusal(
            msg("A link to a file that does not exist") if is_link else msg("No such file")
        ) from None
    except (OSError, ValueError) as error:
        raise Refusal(msg("Cannot be read: {cause}", cause=getattr(error, "strerror", error))) from None


def _refusal_of(status: os.stat_result) -> Message | None:
    if stat.S_ISDIR(status.st_mode):
        return msg("A folder, not a file")
    if not stat.S_ISREG(status.st_mode):
        return msg("A pipe, socket or device, not a regular file")
    return msg("Larger than 5 MB, so it is not read") if status.st_size > MAX_BYTES else None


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
