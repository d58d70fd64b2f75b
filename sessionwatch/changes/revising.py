"""Sends a task or a turn back with the user's comments, or has the agent take its change out.

Each begins with an `AgentMessage`, which the user reads first: this is the only way in which code from the
project is quoted to the agent. The caller then hands its request to the agent's owner.
"""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sessionwatch.changes import patches
from sessionwatch.changes.selection import Selection
from sessionwatch.changes.verdicts import Comment, remember_take_out, set_comments, set_verdict
from sessionwatch.config.values import say
from sessionwatch.journal.changes import Change
from sessionwatch.journal.records import Verdict
from sessionwatch.model.actions import Action, Steer
from sessionwatch.model.decoding import mask_secrets
from sessionwatch.model.orders import Request
from sessionwatch.model.progress import Document, Progress
from sessionwatch.model.task_keys import keyed_tasks
from sessionwatch.model.tasks import Task, TaskState
from sessionwatch.model.text import Message, Refusal, msg, shorten, typeable
from sessionwatch.reports.lookup import every_run
from sessionwatch.system.files import replace_file, working_tree_of
from sessionwatch.system.locks import FolderLock
from sessionwatch.tasks.editing import marked
from sessionwatch.tasks.workflows.marking import request_for, task_reference

MAX_POINTS = 3500
"""Characters of comments and quotes in one message."""
QUOTE_LENGTHS = (240, 120, 50)
"""Quotes are cut to the first of these with which the message fits."""


class AgentMessage(NamedTuple):
    """Words for the user to read, and the request that sends them."""

    text: str
    """The words, with a line for each point. The agent gets them on one line, after a note's id."""
    request: Request


def revision(
    selection: Selection, comments: Sequence[Comment], shown: Progress, language: str
) -> AgentMessage:
    """One numbered message with all the comments. Raises Refusal if it cannot be sent."""
    if selection.is_undone:
        raise Refusal(msg("{what} is undone, so there is nothing to send back", what=selection.name))
    if any(not it.is_done and it.verdict is not Verdict.SENT_BACK for it in selection.tasks[:1]):
        raise Refusal(
            msg("{what} is not finished; use sessionwatch answer, or send a note", what=selection.name)
        )
    if not (comments := [it for it in comments if typeable(it.text)]):
        raise Refusal(msg("write a comment first, so that the agent knows what to change"))
    for length in QUOTE_LENGTHS:
        points = [f"{number}. {_point(it, length, language)}" for number, it in enumerate(comments, 1)]
        if len(text := " ".join(points)) <= MAX_POINTS:
            break
    else:
        raise Refusal(
            msg(
                "the comments come to {count} characters, and one message holds {limit}",
                count=len(text),
                limit=MAX_POINTS,
            )
        )
    request = _request(Steer.REVISE, selection, text)
    return AgentMessage("\n".join([say(opening(request, shown), language), *points]), request)


def send_back(selection: Selection, message: AgentMessage, shown: Progress) -> None:
    """Records the verdict and opens the task again. Then send `message.request`, which is never lost.

    During a run the agent may be writing the list, so opening the task is left to it.
    """
    if selection.turn is not None:
        return  # the outbox does it, once the words have gone
    set_verdict(selection, Verdict.SENT_BACK, comment=mask_secrets(message.request.text)[0])
    if not FolderLock(working_tree_of(selection.project)).is_taken():
        _open_again(selection.project, message.request.task or 0, shown)
    set_comments(selection, ())


def take_out(selection: Selection, shown: Progress, language: str, *, drop: bool = False) -> AgentMessage:
    """For a change that undo cannot take out, because later work is in the way. Raises Refusal.

    The agent also opens the task again, or with `drop` cancels it.
    """
    if selection.is_undone and not selection.left_by_undo:
        raise Refusal(msg("{what} is already undone", what=selection.name))
    if not selection.changes:
        raise Refusal(msg("{what} changed no file", what=selection.name))
    words = msg(
        "The patch {file} shows that change as it was made. Later work touches the same lines, so do not "
        "just reverse the patch: keep all later work, and adapt it where it relied on this change. Start on "
        "nothing else, do not commit, and say what you had to adapt.",
        file=patches.patch_file(selection),
    )
    state = TaskState.CANCELLED if drop else TaskState.OPEN
    marks = (request_for(*_find(key, shown), state) for key in selection.keys)
    request = _request(Steer.TAKE_OUT, selection, " ".join(say(it, language) for it in (words, *marks)))
    first_words = say(opening(request, shown), language)
    if selection.tasks:
        remember_take_out(selection, first_words)
    return AgentMessage(f"{first_words} {request.text}", request)


def opening(request: Request, shown: Progress) -> Message:
    """What goes before the text of a note about finished work. Raises Refusal if its task has gone."""
    if request.task is None:
        if request.steer is Steer.TAKE_OUT:
            return msg("The user wants one of your earlier changes taken out of the project.")
        return msg(
            "The user reviewed your changes. Deal with each point now, and say what you did about each."
        )
    document, listed = _find(request.task, shown)
    task = task_reference(document, listed)  # never its title, which a repository chooses
    if request.steer is Steer.TAKE_OUT:
        return msg("The user wants the work on task {task} taken out of the project.", task=task)
    if request.steer is Steer.REVISE:
        return msg(
            "The user reviewed task {task} and sends it back. Its work stays. Do not start on it now. "
            "See to it that the task is open again, copy the points below under it as plain text after "
            "`Review:`, and end your turn.",
            task=task,
        )
    if request.steer is Steer.DROP:
        cancel = request_for(document, listed, TaskState.CANCELLED)
        return msg("The user undid a task, and does not want it. {request} Do nothing else.", request=cancel)
    reopen = request_for(document, listed, TaskState.OPEN)
    return msg("The user undid a task. {request} Do not start on it now.", request=reopen)


def sent_back(project: Path) -> frozenset[int]:
    """The keys of the tasks that were sent back, and that no run has finished since."""
    keys: set[int] = set()
    for task in (task for report in reversed(every_run(project)) for task in report.tasks):
        if task.verdict is Verdict.SENT_BACK:
            keys.add(task.key)
        elif task.is_done:
            keys.discard(task.key)
    return frozenset(keys)


def new_since_sent_back(selection: Selection) -> tuple[Change, ...]:
    """The Changes that the user has yet to see: all but those of a round that they sent back."""
    seen = {change for task in selection.tasks for change in map(_identity, task.finished)}
    return tuple(it for it in selection.changes if _identity(it) not in seen) or selection.changes


def _identity(change: Change) -> tuple[float, str]:
    return change.at, change.after


def _request(steer: Steer, selection: Selection, text: str) -> Request:
    return Request(Action.NOTE, text, steer=steer, task=next(iter(selection.keys), None), turn=selection.turn)


def _find(key: int, shown: Progress) -> tuple[Document, Task]:
    for document in filter(None, (shown.work, *shown.documents)):
        if task := keyed_tasks(document).get(key):
            return document, task
    raise Refusal(msg("that task is no longer in the list"))


def _open_again(project: Path, key: int, shown: Progress) -> None:
    """So that a run can start with no agent to ask. Where this fails, the note has the agent do it."""
    document, _ = _find(key, shown)
    with contextlib.suppress(OSError):
        for path, content in (marked(project, document, key, TaskState.OPEN) or {}).items():
            if content != path.read_bytes():
                replace_file(path, content)


def _point(comment: Comment, quote_length: int, language: str) -> str:
    """The quote is marked as code, so that the agent cannot take it for the user's words."""
    text = typeable(comment.text)
    if not comment.path:
        return text
    lines = "-".join(map(str, dict.fromkeys(filter(None, (comment.first_line, comment.last_line)))))
    place = _quoted(f"{comment.path}:{lines}" if lines else comment.path)
    rows = filter(None, map(typeable, mask_secrets(comment.code)[0].split("\n")))
    if not (code := shorten(" ⏎ ".join(rows), quote_length)):
        return f"{place}: {text}"
    if comment.is_removed_side:
        return (
            say(msg("{place}, where you removed {code}:", place=place, code=_quoted(code)), language)
            + f" {text}"
        )
    return say(msg("{place}, at {code}:", place=place, code=_quoted(code)), language) + f" {text}"


def _quoted(code: str) -> str:
    """Between more backticks than it holds in a row, as Markdown has it."""
    code, fence = typeable(code), "`"
    while fence in code:
        fence += "`"
    return f"{fence} {code} {fence}" if len(fence) > 1 else f"`{code}`"
