"""What the user has made of a task or a turn so far: its verdict, line comments and reviewed marks.

Each is stored as it is made. Verdicts go in the journal, where the report reads them. Comments and marks are
drafts that change often, so they have a file of their own. Everything here blocks.
"""

import contextlib
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from sessionwatch import state
from sessionwatch.changes.selection import Selection
from sessionwatch.config.values import main_checkout
from sessionwatch.journal.file import journal_file, note, project_key
from sessionwatch.journal.records import Judged, Verdict
from sessionwatch.journal.turns import turn_entries
from sessionwatch.model.text import Message, Refusal, cannot_write, msg, shorten
from sessionwatch.reports.report import RunReader
from sessionwatch.system.locks import alone_in

MAX_CODE = 2000
"""Characters that a comment keeps of the lines that it is about."""
MAX_STORED = 100
"""Tasks and turns of one project. The drafts that were touched longest ago give way."""

_SAID = {
    None: msg("you took back the verdict on {what}"),
    Verdict.KEPT: msg("you kept {what}"),
    Verdict.SENT_BACK: msg("you sent back {what}"),
    Verdict.DROPPED: msg("you dropped {what}"),
    Verdict.COMMITTED: msg("committed {what}"),
}


class Comment(NamedTuple):
    """The user's words about some lines of a change. With no `path`, they are about all of it."""

    text: str
    path: str = ""
    first_line: int = 0
    last_line: int = 0
    is_removed_side: bool = False
    """The lines are among those that the change removed, and are numbered as they were before it."""
    code: str = ""
    """The lines themselves. Later work moves them, so the agent needs more than their numbers."""


class Review(NamedTuple):
    """How far the review of one task or turn has got."""

    verdict: Verdict | None = None
    comments: tuple[Comment, ...] = ()
    """Those that have not been sent."""
    reviewed: Mapping[str, str] = {}
    """For each marked file, a digest of the change that the user saw. The mark holds while that matches."""


def load_review(selection: Selection) -> Review:
    draft = state.table(_drafts(selection.project).get(_name(selection)))
    marks = {path: it for path, it in state.table(draft.get("reviewed")).items() if isinstance(it, str)}
    return Review(verdict_of(selection), tuple(map(_comment, state.tables(draft.get("comments")))), marks)


def verdict_of(selection: Selection) -> Verdict | None:
    """As the journal has it now, which may be later than `selection` was made."""
    if selection.turn is not None:
        judged = (it.read(Judged) for it in reversed(turn_entries(selection.project)))
        return next((it.verdict for it in judged if it and it.turn == selection.turn), None)
    report = RunReader(selection.project).read(selection.run) if selection.run else None
    return next((it.verdict for it in report.tasks if it.key in selection.keys), None) if report else None


def set_verdict(selection: Selection, verdict: Verdict | None, *, comment: str | None = None) -> None:
    """None takes the verdict back. Raises Refusal if the journal cannot be written."""
    record = Judged(verdict, selection.keys, selection.turn, comment)
    text = Message(_SAID[verdict].template, (("what", selection.name),))
    if not note(selection.project, text, record, selection.run):
        raise Refusal(cannot_write(journal_file(selection.project), msg("is the disk full?")))


def set_comments(selection: Selection, comments: Iterable[Comment]) -> None:
    """Replaces them all. Raises Refusal if they cannot be stored."""
    rows = [it._replace(code=shorten(it.code, MAX_CODE))._asdict() for it in comments]
    _edit(selection.project, _name(selection), lambda draft: draft | {"comments": rows})


def set_reviewed(selection: Selection, path: str, digest: str | None) -> None:
    """None takes the mark off. Raises Refusal if it cannot be stored."""

    def marked(draft: dict[str, Any]) -> dict[str, Any]:
        marks = state.table(draft.get("reviewed")) | {path: digest}
        return draft | {"reviewed": {name: it for name, it in marks.items() if it is not None}}

    _edit(selection.project, _name(selection), marked)


def mark_turn_sent_back(project: Path, turn: int) -> None:
    """Call once a turn's comments have gone to the agent. Until then they stay, in case the send fails."""
    selection = Selection(project, "", turn=turn)
    with contextlib.suppress(Refusal):  # the agent has them all the same
        set_verdict(selection, Verdict.SENT_BACK)
        set_comments(selection, ())


def remember_take_out(selection: Selection, opening: str) -> None:
    """Stores how a request to take this task out begins, so that `commit` can tell which turn did it."""
    with contextlib.suppress(Refusal):  # the turn can still be committed by its number
        name, stored = f"take-out {_name(selection)}", {"run": selection.run, "keys": selection.keys}
        _edit(selection.project, name, lambda _: stored | {"opening": opening})


def task_taken_out(project: Path, prompt: str) -> tuple[str, list[int]] | None:
    """The run and the keys of the task that a turn with these first words was asked to take out."""
    for draft in map(state.table, reversed(_drafts(project).values())):
        opening = state.string(draft.get("opening"))
        if (
            opening
            and prompt
            and (opening in prompt or (prompt[-1] == "…" and opening.startswith(prompt[:-1])))
        ):
            return state.string(draft.get("run")), draft.get("keys", [])
    return None


def review_file(project: Path) -> str:
    """A repository's worktrees share it, as they share their reports."""
    return state.state_file("notes", f"review-{project_key(main_checkout(project))}")


def _name(selection: Selection) -> str:
    if selection.turn is not None:
        return f"turn {selection.turn} in {selection.project}"
    return " ".join([selection.run or "", *map(str, selection.keys)])


def _drafts(project: Path) -> dict[str, Any]:
    return state.table(state.load(review_file(project)).get("drafts"))


def _edit(project: Path, name: str, change: Callable[[dict[str, Any]], dict[str, Any]]) -> None:
    path = review_file(project)
    try:
        with alone_in(os.path.dirname(path)):
            drafts = _drafts(project)
            drafts[name] = change(state.table(drafts.pop(name, None)))
            state.save(path, {"drafts": dict(list(drafts.items())[-MAX_STORED:])})
    except OSError as error:
        raise Refusal(cannot_write(path, error.strerror)) from None


def _comment(row: Mapping[str, object]) -> Comment:
    text, path, code = (state.string(row.get(name)) for name in ("text", "path", "code"))
    first, last = (int(state.number(row.get(name)) or 0) for name in ("first_line", "last_line"))
    return Comment(text, path, first, last, row.get("is_removed_side") is True, code)
