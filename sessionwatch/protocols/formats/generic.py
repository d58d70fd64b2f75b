"""Any project with a plan or a list of tasks: spec-kit, Kiro, OpenSpec, `task_plan.md`, `TODO.md`."""

from pathlib import Path

from sessionwatch.core.choice import FileChoice
from sessionwatch.core.message import Words, msg
from sessionwatch.core.progress import Document, Progress
from sessionwatch.protocols.files.project import Project
from sessionwatch.protocols.formats.plan_file import read_plan
from sessionwatch.protocols.formats.protocol import Protocol
from sessionwatch.protocols.formats.sentences import is_ordinary_path, sentences
from sessionwatch.protocols.formats.task_file import find_todo, read_todo

PLANS = ("docs/project-status.md", "task_plan.md", "PLAN.md")


def _claim(project: Project, named_plan: Path | None) -> float:
    """Every project, but only when no other protocol wants it."""
    return float("-inf")


def _read(project: Project, choice: FileChoice) -> Progress:
    path = choice.plan or project.first(*PLANS)
    if not choice.plan and path == choice.todo:
        path = None
    plan, todo = read_plan(project, path), read_todo(project, find_todo(project, choice, path))
    documents = [document for document in (plan.document, todo.document) if document]
    return Progress(
        plan=plan.document,
        todo=todo.document,
        problems=plan.problems + todo.problems,
        wording=sentences(_named(documents)),
        checkpoint_files=tuple(document.path for document in documents),
    )


def _named(documents: list[Document]) -> Words:
    names = [document.file for document in documents]
    if not names:
        return "PLAN.md"
    if len(names) == 2 and all(map(is_ordinary_path, names)) and len("".join(names)) <= 50:
        return msg("{first} and {second}", first=names[0], second=names[1])
    return names[-1] if is_ordinary_path(names[-1]) else msg("the plan file")


PROTOCOL = Protocol("generic", _claim, _read, templates=("PLAN.md", "TODO.md"))
