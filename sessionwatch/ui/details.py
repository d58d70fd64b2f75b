"""The details view: everything that the main screen has no room for."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from rich.text import Text

from sessionwatch.agents.registry import DRIVERS
from sessionwatch.control.sending.notes import Note, NoteState
from sessionwatch.control.view import View
from sessionwatch.core.activity import ActivityKind
from sessionwatch.core.gauges import Band
from sessionwatch.core.message import Message, Words, msg
from sessionwatch.core.orders import Outcome, Status
from sessionwatch.core.progress import Document
from sessionwatch.core.run import RunStatus
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.core.summary import (
    STATE_NAMES,
    activity_words,
    conversation_facts,
    run_facts,
    switches,
    welcome_back,
)
from sessionwatch.core.tasks import Task
from sessionwatch.core.text import clean
from sessionwatch.core.units import brief_span_text, clock_text, hours_text
from sessionwatch.journal.entries import EntryKind
from sessionwatch.ui.footer import outcome_parts
from sessionwatch.ui.lines import fill, wrap
from sessionwatch.ui.look import Look
from sessionwatch.ui.plot import has_plot, plot_rows, time_axis
from sessionwatch.ui.tasks import task_mark

MOST_LINES = 200
MOST_SECTIONS = 20
LONGEST_SECTION = 400
LONGEST_PAGE = 1500
_UNLOGGED = (EntryKind.ASKED, EntryKind.TURN, EntryKind.RUN_SEEN)
_LOG_MARKS = {
    EntryKind.SENT: Status.SENT,
    **dict.fromkeys((EntryKind.PROVEN, EntryKind.TICK), Status.DELIVERED),
    **dict.fromkeys((EntryKind.FAILED, EntryKind.ERROR), Status.FAILED),
    **dict.fromkeys((EntryKind.DIALOG, EntryKind.LIMIT, EntryKind.QUESTION), Status.WAITING),
}
_NOTE_STATES = {
    NoteState.WAITING: (msg("waiting"), Band.YELLOW),
    NoteState.DELIVERED: (msg("delivered"), Band.UNKNOWN),
    NoteState.ACTED_ON: (msg("acted on"), Band.GREEN),
}


def draw_details(look: Look, view: View, selected: tuple[Document, Task] | None, width: int) -> list[Text]:
    lines = list(labelled(look, welcome_back(view.snapshot), width))
    for title, body in _sections(look, view, selected, width):
        # The files' own sections could be endless, and ours come after them.
        room = LONGEST_SECTION if len(lines) < LONGEST_PAGE else 20
        if shown := list(islice(body, room + 1)):
            shown[room:] = [look.sign("…", look.styles.muted)] if shown[room:] else []
            lines += [Text()] * bool(lines) + [heading(look, title), *shown]
    return lines


def heading(look: Look, title: Words) -> Text:
    return look.text(title, look.styles.accent + look.styles.strong)


def labelled(look: Look, rows: Sequence[tuple[Message, Words]], width: int) -> Iterator[Text]:
    labels = [look.text(label, look.styles.muted) for label, _ in rows]
    column = max((label.cell_len for label in labels), default=0) + 1
    for label, (_, value) in zip(labels, rows, strict=True):
        yield from wrap(look.text(value), width, fill(look, label, column))


def _sections(
    look: Look, view: View, selected: tuple[Document, Task] | None, width: int
) -> Iterator[tuple[Words, Iterable[Text]]]:
    snapshot = view.snapshot
    if snapshot.agent:
        activity = snapshot.session.activity
        is_said = activity and activity.kind is ActivityKind.IDLE and not snapshot.session.jobs
        yield msg("The agent's last message") if is_said else msg("Now"), _now(look, snapshot, width)
    if view.run:
        yield msg("Autopilot"), _paragraphs(look, list(_run(view.run, snapshot.now)), width)
    if selected:
        yield msg("Selected task"), _task(look, *selected, width)
    yield msg("Problems"), _paragraphs(look, [problem.located for problem in snapshot.problems], width)
    for document in snapshot.progress.documents:
        for section in document.sections[:MOST_SECTIONS]:
            yield section.title, _paragraphs(look, section.lines, width)
    yield msg("Notes sent"), (line for note in reversed(view.notes) for line in _note(look, note, width))
    yield (
        msg("Changed files"),
        _paragraphs(look, snapshot.worktree.changes if snapshot.worktree else (), width),
    )
    yield msg("Context"), _plot(look, snapshot, width) if has_plot(snapshot) else ()
    yield msg("Session"), labelled(look, list(_session(look, snapshot)), width)
    yield msg("Log"), _log(look, view, width)


def _paragraphs(look: Look, lines: Sequence[Words], width: int) -> Iterator[Text]:
    bullet = look.sign("· ", look.styles.muted) if len(lines) > 1 else None
    for line in lines[:MOST_LINES]:
        yield from wrap(look.text(line), width, bullet)
    if len(lines) > MOST_LINES:
        yield look.text(msg("and {count} more", count=len(lines) - MOST_LINES), look.styles.muted)


def _now(look: Look, snapshot: Snapshot, width: int) -> Iterator[Text]:
    def with_age(words: Words, since: float | None) -> Text:
        age = f" {brief_span_text(snapshot.now - since)}" if since else ""
        return look.text(words) + look.text(age, look.styles.muted)

    if (activity := snapshot.session.activity) and (words := activity_words(activity)):
        yield from wrap(with_age(words, activity.since), width)
    for job in snapshot.session.jobs:
        words = (
            msg("subagent: {name}", name=job.name) if job.is_subagent else msg("shell: {name}", name=job.name)
        )
        yield from wrap(with_age(words, job.since), width, look.sign("· ", look.styles.muted))


def _task(look: Look, document: Document, task: Task, width: int) -> Iterator[Text]:
    yield from wrap(look.text(task.label, look.styles.strong), width, task_mark(look, task))
    yield from _paragraphs(look, [line for line in task.detail.split("\n") if line.strip()], width)
    rows: list[tuple[Message, Words]] = []
    file = document.file
    if task.path and task.path != document.path:
        is_within = task.path.is_relative_to(document.path)
        file = str(Path(file, task.path.relative_to(document.path)) if is_within else task.path)
    rows += [] if document.is_agents_own else [(msg("File"), f"{clean(file)}:{task.line}")]
    rows += [(msg("Id"), task.id)] if task.id and task.has_hidden_id else []
    rows += [(msg("Estimate"), hours_text(task.hours))] if task.hours else []
    rows += [(msg("After"), title) for title in task.waits_for[:MOST_LINES]]
    rows += [(msg("Failed"), attempt) for attempt in task.failed_attempts[:MOST_LINES]]
    yield from labelled(look, rows, width)


def _plot(look: Look, snapshot: Snapshot, width: int) -> list[Text]:
    return [*plot_rows(look, snapshot, width, 5), time_axis(look, snapshot, width)]


def _note(look: Look, note: Note, width: int) -> Iterator[Text]:
    state, band = _NOTE_STATES[note.state]
    yield look.text(f"{clean(note.id)} ", look.styles.muted) + look.text(state, look.styles.bands[band])
    for text in filter(None, (note.text, note.result)):
        yield from wrap(look.text(clean(text)), width, Text("  "))


def _session(look: Look, snapshot: Snapshot) -> Iterator[tuple[Message, Words]]:
    yield msg("Project"), clean(str(snapshot.project))
    yield msg("Protocol"), snapshot.progress.protocol
    for found in snapshot.progress.lists:
        if found.why:
            yield msg("List"), msg("{file}: {problem}", file=found.file, problem=found.why)
    if agent := snapshot.agent:
        facts = (DRIVERS[agent.kind].TITLE, agent.pane, look.say(STATE_NAMES[snapshot.state]))
        yield msg("Agent"), ", ".join(filter(None, facts))
        yield msg("Account"), clean(str(agent.home))
        if snapshot.channel:
            yield msg("Channel"), snapshot.channel
        yield from conversation_facts(snapshot)
    if habits := switches(snapshot):
        habits.append(msg("A change to the rules counts from the next conversation."))
        yield msg("Rules"), " ".join(map(look.say, habits))


def _run(run: RunStatus, now: float) -> Iterator[Words]:
    yield from run_facts(run, now)
    yield msg("{count} steps left", count=run.steps_left)
    if run.bounds.check:
        yield msg("check: {command}", command=run.bounds.check)
    if run.bounds.is_fresh:
        yield msg("clear, not compact")
    if run.is_headless:
        yield msg("runs without a screen, as process {pid}", pid=run.pid)


def _log(look: Look, view: View, width: int) -> Iterator[Text]:
    """The project's journal, newest first, which outlives the monitor."""
    for entry in reversed(view.journal):
        if entry.kind not in _UNLOGGED:
            outcome = Outcome(_LOG_MARKS.get(entry.kind, Status.NOTICE), entry.headline, entry.at)
            mark, words = outcome_parts(look, outcome)
            stamp = look.text(f"{clock_text(entry.at, view.snapshot.now)} ", look.styles.muted)
            yield from wrap(words, width, stamp + mark)
