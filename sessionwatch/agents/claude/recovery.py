"""Rebuilds a file by replaying what Claude Code's transcripts say was done to it."""

import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from sessionwatch.agents.claude.file_history import FileHistory, time_of
from sessionwatch.bridge.record import claude_home
from sessionwatch.core.masking import mask_secrets
from sessionwatch.core.message import Message, Refusal, msg
from sessionwatch.core.text import shorten

MAX_LINE_BYTES = 16 * 1024 * 1024


@dataclass(frozen=True, slots=True)
class Recovered:
    text: str
    as_of: str
    gaps: tuple[Message, ...]
    """Why the text may differ from the lost file."""


def transcripts_folder() -> Path:
    return Path(claude_home(), "projects")


def find_transcripts(folder: Path) -> dict[Path, int]:
    """Every project's, with their sizes: folder names collide, and an agent can edit outside its own."""
    found = {}
    for path in sorted(folder.rglob("*.jsonl")):
        try:
            status = path.stat()
        except OSError:
            continue
        if stat.S_ISREG(status.st_mode):
            found[path] = status.st_size
    if not found:
        raise Refusal(msg("There are no Claude Code transcripts in {folder}", folder=folder))
    return found


def recover(target: Path, transcripts: Iterable[Path], advance: Callable[[int], object]) -> Recovered:
    """`advance` is told how many more bytes have been read."""
    history, unreadable = FileHistory(target), []
    for path in transcripts:
        try:
            with open(path, "rb") as file:
                history.read(_lines(file, advance))
        except OSError as error:
            unreadable.append(msg("cannot read {file}: {reason}", file=path, reason=error.strerror))
    steps = sorted(history.steps.values(), key=lambda step: step.order)
    if not any(step.text is not None for step in steps):
        if any(step.edits for step in steps):
            raise Refusal(msg("The transcripts hold edits to {file}, but never its whole text", file=target))
        raise Refusal(msg("No transcript shows {file} being written or read in full", file=target))
    text, gaps = "", []
    for step in steps:
        text = text if step.text is None else step.text
        gaps += [step.gap] if step.gap else []
        for edit in step.edits:
            found = text.count(edit.old)
            if found == 1 or (found and edit.everywhere):
                text = text.replace(edit.old, edit.new)
            else:
                sought = shorten(mask_secrets(edit.old)[0], 40)
                gaps.append(
                    msg("the edit at {time} did not apply: {text}", time=time_of(step.order), text=sought)
                )
    return Recovered(text, time_of(steps[-1].order), (*gaps, *unreadable))


def _lines(file: BinaryIO, advance: Callable[[int], object]) -> Iterator[bytes]:
    """A line over the limit comes in pieces, which then fail to parse like any torn line."""
    unreported = 0
    while line := file.readline(MAX_LINE_BYTES):
        unreported += len(line)
        if unreported > 1_000_000:
            advance(unreported)
            unreported = 0
        yield line
    advance(unreported)
