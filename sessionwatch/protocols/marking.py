"""What autopilot tells the agent about one task: which it is, and how this list marks it.

A cloned repository chooses its tasks' titles, ids and file names, and the agent takes what we type for
the user's words. So a title is never typed, and an id or a name only when it is plain.
"""

from pathlib import Path

from sessionwatch.core.marking import Marking
from sessionwatch.core.message import Message, Words, msg
from sessionwatch.core.progress import Document
from sessionwatch.core.tasks import Task, walk
from sessionwatch.protocols.formats.typed_names import typed_glob, typed_id
from sessionwatch.protocols.workflows import markdown_marking
from sessionwatch.protocols.workflows.finding import list_at
from sessionwatch.protocols.workflows.table import MARKDOWN, Workflow

_BY_ITS_TOOL = Marking(msg("record that through your workflow's own commands, never by editing the list"))


def marking_for(document: Document, task: Task) -> Marking:
    """How to mark `task`, which is one of `document`'s. It reads no file and never raises."""
    if document.is_agents_own:
        return _in_own_list(task)
    if document.marking:
        return document.marking
    workflow = _workflow_of(document)
    if workflow and not workflow.is_edited_by_hand:
        return _BY_ITS_TOOL
    if task.has_hidden_id and str(task.id).startswith("t_"):
        # track-session knows only `[ ]` and `[x]`, and keeps what a task waits for in its comment.
        usual = markdown_marking.marking(document, task, (), keeps_boxes=True)
        return usual._replace(waiting=msg("put that task's id in its `dep:`"))
    is_plain = workflow is None or workflow.name == MARKDOWN
    return markdown_marking.marking(
        document, task, workflow.marks if workflow else (), keeps_boxes=not is_plain
    )


def task_reference(document: Document, task: Task) -> Message:
    """The words after "Do task ", such as "T1.2 (line 4 of TODO.md)" or "on line 4 of TODO.md"."""
    name = typed_id(task.id)
    if document.is_agents_own:
        if name:
            return msg("#{id} of your own task list", id=name)
        return msg("number {position} of your own task list", position=task.line)
    file = _typed_file(document, task.path or document.path)
    is_unique = sum(other.id == task.id for other in walk(document.tasks)) == 1
    workflow = _workflow_of(document)
    if name and is_unique and workflow and workflow.programs:
        return msg("{id} in {workflow}", id=name, workflow=workflow.name)
    if name:
        return msg("{id} (line {line} of {file})", id=name, line=task.line, file=file)
    return msg("on line {line} of {file}", line=task.line, file=file)


def _in_own_list(task: Task) -> Marking:
    """Neither client has a status for blocked. Only Claude Code's numbered tasks have dependencies."""
    done = msg("mark it `completed` with your task tool")
    return Marking(done, None, msg("add that task to its `blockedBy`") if task.id else None)


def _root_of(document: Document) -> Path | None:
    """The project's folder, or None for a list outside it, which only the user can have named."""
    shown = Path(document.file)
    parents = document.path.parents
    return (
        None
        if shown.is_absolute() or not 0 < len(shown.parts) <= len(parents)
        else parents[len(shown.parts) - 1]
    )


def _workflow_of(document: Document) -> Workflow | None:
    root = _root_of(document)
    known = list_at(document.path, root) if root else None
    return known.workflow if known else None


def _typed_file(document: Document, path: Path) -> Words:
    return typed_glob(path, _root_of(document)) or msg("your task list")
