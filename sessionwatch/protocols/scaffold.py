"""Writes a protocol's files from templates, and never over anything."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from sessionwatch.core.choice import RuleFiles
from sessionwatch.core.decoding import encoding_of
from sessionwatch.core.message import Message, Refusal, cannot_write, msg
from sessionwatch.protocols.files.decoding import text_of
from sessionwatch.protocols.files.project import Project, is_inside
from sessionwatch.protocols.files.source import read_bytes, shown_name
from sessionwatch.protocols.formats.protocol import Protocol
from sessionwatch.protocols.formats.session_protocol.rules import (
    AS_PUBLISHED,
    INSTRUCTIONS,
    file_with_rules,
    has_rules,
    own_files,
)
from sessionwatch.protocols.templating import FIRST_MILESTONE, TEMPLATES, Answers, render, template_values
from sessionwatch.system.files import create_file

__all__ = ["FIRST_MILESTONE", "TEMPLATES", "Answers", "write_files"]


class PlannedWrite(NamedTuple):
    path: Path
    content: bytes = b""
    """Empty for a file that is kept as it is."""
    appends: bool = False
    warning: Message | None = None


def write_files(
    root: Path,
    protocol: Protocol,
    answers: Answers,
    now: datetime,
    agents: Sequence[RuleFiles] = (AS_PUBLISHED,),
) -> Iterator[Message]:
    """Refuses what it can foresee before it writes anything, and then says what became of each file."""
    project = Project(root)
    values, writes = template_values(project, protocol, answers, now), list[PlannedWrite]()
    for pattern in protocol.templates:
        text = render(Path(pattern).name, answers, values)
        if pattern == INSTRUCTIONS:
            rules = render("rules.md", answers, values) if answers.with_rules else ""
            writes += _instructions(project, agents, text, rules)
        else:
            path, exists = _place(project, pattern.replace("*", values["session"]))
            writes.append(PlannedWrite(path) if exists else PlannedWrite(_safe(path, root), text.encode()))
    for path, content, appends, warning in writes:
        file = shown_name(path, root)
        with _naming(file):
            if appends:
                with open(path, "ab") as opened:
                    opened.write(content)
                yield msg("Added the rules section to {file}", file=file)
            elif content:
                create_file(Path(os.path.realpath(path)), content)
                yield msg("Created {file}", file=file)
            else:
                yield msg("Kept {file}, which already exists", file=file)
        yield from filter(None, [warning])


def _instructions(project: Project, agents: Sequence[RuleFiles], text: str, rules: str) -> list[PlannedWrite]:
    """One file for each agent, unless a link or an import gives it another's."""
    writes: dict[str, PlannedWrite] = {}
    for agent in sorted(agents, key=lambda agent: agent.follows_imports):
        if any(os.path.realpath(path) in writes for path in own_files(project, agent, imports=True)):
            continue
        own = [path for path in own_files(project, agent) if path.name != agent.private]
        path = file_with_rules(project, agent) or (own[0] if own else _place(project, agent.names[0])[0])
        writes.setdefault(os.path.realpath(path), _with_rules(project, path, agent, text, rules))
    return list(writes.values())


def _with_rules(project: Project, path: Path, agent: RuleFiles, text: str, rules: str) -> PlannedWrite:
    file = shown_name(path, project.root)
    if not os.path.exists(path):
        return PlannedWrite(_safe(path, project.root), (f"{text}\n{rules}" if rules else text).encode())
    if not rules or has_rules(project.load(path)):
        return PlannedWrite(path)
    _safe(path, project.root)
    with _naming(file):
        content, _ = read_bytes(path)
        addition = _continuation(content, rules)
    unheard = msg("Warning: the agent reads only the start of {file}; move the rules section up", file=file)
    is_too_long = agent.max_bytes is not None and len(content + addition) > agent.max_bytes
    return PlannedWrite(path, addition, True, unheard if is_too_long else None)


def _place(project: Project, relative: str) -> tuple[Path, bool]:
    """Where the file goes, and whether it is there. Existing names are matched in any letter case."""
    path = project.root
    for name in relative.split("/"):
        found = project.find(name, path)
        path = found or path / name
    return path, found is not None


def _safe(path: Path, root: Path) -> Path:
    """A cloned repository can link any of its names to a shell's start-up file, or to a git hook."""
    real = Path(os.path.realpath(path))
    with _naming(shown_name(path, root)):
        if not is_inside(path, root) or ".git" in map(
            str.lower, real.relative_to(os.path.realpath(root)).parts
        ):
            raise Refusal(msg("a link leads outside the project's files, to {target}", target=real))
    return path


def _continuation(content: bytes, section: str) -> bytes:
    """In the file's own encoding and line endings."""
    text_of(content)  # refuses a binary file
    unfit = Refusal(msg("its encoding cannot hold the rules; save it as UTF-8"))
    encoding = encoding_of(content)
    if encoding is None:
        raise unfit
    # Almost any bytes pass for GB18030, damaged UTF-8 among them. Only its everyday core is sure enough.
    encoding = encoding.replace("gb18030", "gb2312")
    try:
        text = content.decode(encoding)
        newline = "\r\n" if "\r\n" in text else "\n"
        gap = "" if not text or text.endswith(newline * 2) else "\n" if text.endswith("\n") else "\n\n"
        return (gap + section).replace("\n", newline).encode(encoding)
    except UnicodeError:
        raise unfit from None


@contextmanager
def _naming(file: str) -> Iterator[None]:
    try:
        yield
    except (OSError, Refusal) as error:
        cause = error.reason if isinstance(error, Refusal) else error.strerror
        raise Refusal(cannot_write(file, cause)) from None
