"""The text that `init` writes: templates, filled in from the user's answers and from the project."""

import json
import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from string import Template

from sessionwatch.config.language import say
from sessionwatch.core.message import msg
from sessionwatch.core.text import typeable
from sessionwatch.protocols.files.manifests import read_manifests
from sessionwatch.protocols.files.project import Project
from sessionwatch.protocols.formats.protocol import Protocol
from sessionwatch.protocols.formats.session_memory import current_folder
from sessionwatch.protocols.formats.track_session.truth import other_name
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


def template_values(project: Project, protocol: Protocol, answers: Answers, now: datetime) -> dict[str, str]:
    name, description, letter = typeable(answers.name), typeable(answers.description), answers.milestones
    number = FIRST_MILESTONE[letter]
    has_folders = any("*" in pattern for pattern in protocol.templates)
    # A new folder would become the current one, and hide the notes that are there.
    folder = current_folder(project) if has_folders else None
    worktree = read_worktree(project.root) if has_folders else None
    constraints = [typeable(each) for each in answers.constraints] or [say(msg("None yet"), answers.language)]
    stack = "; ".join(manifest.stack for manifest in read_manifests(project))
    # A session's `project:` must be the repository's own name.
    own_name = typeable(other_name(project, name) or name)
    is_plain = re.fullmatch(r"[A-Za-z][\w.-]*", own_name)
    return {
        "name": name,
        "yaml_name": own_name if is_plain else json.dumps(own_name, ensure_ascii=False),
        "description": description,
        "introduction": description if own_name == name else f"{name}\n\n{description}",
        "stack": say(msg("Stack: {stack}", stack=stack), answers.language) if stack else "",
        "constraints": "\n".join(f"- {each}" for each in constraints),
        "milestone": f"{letter}{number}",
        "milestone_style": f"{letter}{number}, {letter}{number + 1}, {letter}{number + 2}…",
        "task": f"T{number}.1.1",
        "second_task": f"T{number}.1.2",
        "date": now.date().isoformat(),
        "stamp": now.isoformat(timespec="seconds"),
        "session": folder.name if folder else now.strftime("%Y%m%d_%H%M%S"),
        "root": typeable(str(project.root)),
        "branch": worktree.branch if worktree else "",
    }


def render(name: str, answers: Answers, values: dict[str, str]) -> str:
    template = (TEMPLATES / answers.language / f"{name}.in").read_text("utf-8")
    lines = [line.rstrip() for line in Template(template).substitute(values).split("\n")]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines))
