"""Writes a protocol's files from templates, and never over anything."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from string import Template

from sessionwatch.config.language import say
from sessionwatch.core.message import Message, Refusal, msg
from sessionwatch.core.text import typeable
from sessionwatch.protocols.files.decoding import encoding_of
from sessionwatch.protocols.files.project import Project
from sessionwatch.protocols.files.source import load_source, read_bytes, shown_name
from sessionwatch.protocols.formats.protocol import Protocol
from sessionwatch.protocols.formats.session_memory import current_folder
from sessionwatch.protocols.formats.session_protocol import INSTRUCTIONS, has_rules
from sessionwatch.system.files import create_file
from sessionwatch.system.git import read_worktree

TEMPLATES = Path(__file__).parent / "templates"
FIRST_MILESTONE = {"M": 0, "H": 1}
"""Stages are counted from M0, features from H1."""


@dataclass(frozen=True, slots=True)
class Answers:
    name: str
    description: str = ""
    milestones: str = "M"
    constraints: tuple[str, ...] = ()
    language: str = "en"
    with_rules: bool = True


def write_files(root: Path, protocol: Protocol, answers: Answers, now: datetime) -> Iterator[Message]:
    """Says what became of each file as it goes, so that a failure leaves the earlier ones accounted for."""
    values = _values(root, protocol, answers, now)
    for pattern in protocol.templates:
        path, exists = _place(root, pattern.replace("*", values["session"]))
        file = shown_name(path, root)
        is_instructions = pattern == INSTRUCTIONS
        rules = _render("rules.md", answers, values) if is_instructions and answers.with_rules else ""
        try:
            if not exists:
                text = _render(Path(pattern).name, answers, values)
                create_file(path, (f"{text}\n{rules}" if rules else text).encode())
                yield msg("Created {file}", file=file)
            elif rules and not has_rules(load_source(path, root)):
                _append(path, rules)
                yield msg("Added the rules section to {file}", file=file)
            else:
                yield msg("Kept {file}, which already exists", file=file)
        except (OSError, Refusal) as error:
            cause = error.reason if isinstance(error, Refusal) else error.strerror
            raise Refusal(msg("cannot write {file}: {reason}", file=file, reason=cause)) from None


def _place(root: Path, relative: str) -> tuple[Path, bool]:
    """Where the file goes, and whether it is there. Existing names are matched in any letter case."""
    project, path = Project(root), root
    for name in relative.split("/"):
        found = project.find(name, path)
        path = found or path / name
    return path, found is not None


def _values(root: Path, protocol: Protocol, answers: Answers, now: datetime) -> dict[str, str]:
    name, letter = typeable(answers.name), answers.milestones
    number = FIRST_MILESTONE[letter]
    has_folders = any("*" in pattern for pattern in protocol.templates)
    # A new folder would become the current one, and hide the notes that are there.
    folder = current_folder(Project(root)) if has_folders else None
    worktree = read_worktree(root) if has_folders else None
    constraints = [typeable(each) for each in answers.constraints] or [say(msg("None yet"), answers.language)]
    return {
        "name": name,
        "yaml_name": name if re.fullmatch(r"[A-Za-z][\w.-]*", name) else json.dumps(name, ensure_ascii=False),
        "description": typeable(answers.description),
        "constraints": "\n".join(f"- {each}" for each in constraints),
        "milestone": f"{letter}{number}",
        "milestone_style": f"{letter}{number}, {letter}{number + 1}, {letter}{number + 2}…",
        "task": f"T{number}.1.1",
        "second_task": f"T{number}.1.2",
        "date": now.date().isoformat(),
        "stamp": now.isoformat(timespec="seconds"),
        "session": folder.name if folder else now.strftime("%Y%m%d_%H%M%S"),
        "root": typeable(str(root)),
        "branch": worktree.branch if worktree else "",
    }


def _render(name: str, answers: Answers, values: dict[str, str]) -> str:
    template = (TEMPLATES / answers.language / f"{name}.in").read_text("utf-8")
    lines = [line.rstrip() for line in Template(template).substitute(values).split("\n")]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines))


def _append(path: Path, section: str) -> None:
    """In the file's own encoding and line endings, leaving its bytes as they are."""
    content, _ = read_bytes(path)
    encoding = encoding_of(content)
    if encoding is None or encoding == "cp1252":
        raise Refusal(msg("its encoding cannot hold the rules; save it as UTF-8"))
    text = content.decode(encoding, "replace")
    newline = "\r\n" if "\r\n" in text else "\n"
    gap = "" if not text or text.endswith(newline * 2) else "\n" if text.endswith("\n") else "\n\n"
    with open(path, "ab") as file:
        file.write((gap + section).replace("\n", newline).encode(encoding))
