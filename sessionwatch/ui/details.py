"""The details view: everything that the main screen has no room for."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from rich.text import Text

from sessionwatch.agents.registry import DRIVERS
from sessionwatch.control.engine import View
from sessionwatch.journal.entries import EntryKind
from sessionwatch.model.agent import ActivityKind
from sessionwatch.model.gauges import Band, brief_span_text, clock_text, hours_text
from sessionwatch.model.orders import Outcome, Status
from sessionwatch.model.progress import Document
from sessionwatch.model.run import RunStatus
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.tasks import Task
from sessionwatch.model.text import Message, Words, clean, msg
from sessionwatch.monitor.advice import needs_you, question_for_user
from sessionwatch.monitor.summary import (
    STATE_NAMES,
    activity_words,
    conversation_facts,
    done_of_total,
    goal_words,
    run_terms,
    switches,
    welcome_back,
)
from sessionwatch.sending.notes import Note, NoteState
from sessionwatch.ui.footer import outcome_parts
from sessionwatch.ui.gauges import has_plot, plot_rows, time_axis
from sessionwatch.ui.header import is_pressing
from sessionwatch.ui.look import Look, fill, wrap
from sessionwatch.ui.menu import Choice, Fold, Part
from sessionwatch.ui.tasks import question_lines, task_mark

MOST_LINES = 200
MOST_SECTIONS = 20
LONGEST_SECTION = 400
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


def details_parts(
    look: Look, view: View, selected: tuple[Document, Task] | None, width: int, choices: Sequence[Choice] = ()
) -> Iterator[Part]:
    """The selected task with its choices, then what is wrong, then everything else as folded sections."""
    task = _limited(look, _task(look, *selected, width), LONGEST_SECTION) if selected else iter(())
    wrong = _limited(look, _paragraphs(look, list(_wrong(view, selected)), width), LONGEST_SECTION)
    if first := next(task, None):
        yield from (first, *task, Text())
    if choices:
        yield from choices
        yield Text()
    if first := next(wrong, None):
        title = look.text(msg("Needs attention"), look.styles.bands[Band.YELLOW] + look.styles.strong)
        yield from (title, first, *wrong, Text())
    for name, body, gist in _sections(look, view, width):
        lines = _limited(look, body, LONGEST_SECTION)
        if (first := next(lines, None)) is not None:
            gist = " ".join(first.plain.split()).removeprefix(look.glyphs("· ")) if gist is None else gist
            yield Fold(name, chain([first], lines), look.say(gist))


def _limited(look: Look, lines: Iterable[Text], most: int) -> Iterator[Text]:
    for index, line in enumerate(islice(lines, most + 1)):
        yield line if index < most else look.sign("…", look.styles.muted)


def labelled(look: Look, rows: Sequence[tuple[Message, Words]], width: int) -> Iterator[Text]:
    labels = [look.text(label, look.styles.muted) for label, _ in rows]
    column = max((label.cell_len for label in labels), default=0) + 1
    for label, (_, value) in zip(labels, rows, strict=True):
        yield from wrap(look.text(value), width, fill(look, label, column))


def _wrong(view: View, selected: tuple[Document, Task] | None) -> Iterator[Words]:
    snapshot = view.snapshot
    activity, failure = snapshot.session.activity, snapshot.conversation.failure
    if snapshot.agent and activity and is_pressing(activity):
        is_asking = activity.kind is ActivityKind.ASKING and activity.text
        yield msg("The agent asks: {what}", what=activity.text) if is_asking else activity_words(activity)
    elif snapshot.agent and failure:
        yield msg("The agent's last turn failed: {error}", error=failure.text)
    shown = selected[1].question if selected else None
    if (question := needs_you(snapshot)) and not (shown and shown == question_for_user(snapshot)):
        yield question
    yield from snapshot.warnings
    yield from (problem.located for problem in snapshot.problems)
    yield from (it.located for document in snapshot.progress.documents for it in document.notices)


def _sections(look: Look, view: View, width: int) -> Iterator[tuple[Words, Iterable[Text], Words | None]]:
    """Each with its title, its lines, and what stands beside the title when folded (None: its first line)."""
    snapshot = view.snapshot
    work, changes = snapshot.progress.work, snapshot.worktree.changes if snapshot.worktree else ()
    yield msg("Summary"), labelled(look, welcome_back(snapshot), width), done_of_total(work) if work else None
    if snapshot.agent:
        activity = snapshot.session.activity
        is_said = activity and activity.kind is ActivityKind.IDLE and not snapshot.session.jobs
        yield msg("Last message") if is_said else msg("Now"), _now(look, snapshot, width), None
    if view.run:
        yield msg("Autopilot"), _paragraphs(look, list(_run(view.run, snapshot.now)), width), None
    for document in snapshot.progress.documents:
        for section in document.sections[:MOST_SECTIONS]:
            if not (document.notices and section is document.sections[0]):  # that one repeats them
                yield section.title, _paragraphs(look, section.lines, width), None
    notes = (line for note in reversed(view.notes) for line in _note(look, note, width))
    yield msg("Notes sent"), notes, None
    yield msg("Changed files"), _paragraphs(look, changes, width), str(len(changes))
    yield msg("Context over time"), _plot(look, snapshot, width) if has_plot(snapshot) else (), ""
    yield (
        msg("Agent and project"),
        labelled(look, list(_session(look, snapshot)), width),
        clean(snapshot.session.model or ""),
    )
    yield msg("Log"), _log(look, view, width), None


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
    if goal := goal_words(snapshot):
        yield from wrap(look.text(goal), width)


def _task(look: Look, document: Document, task: Task, width: int) -> Iterator[Text]:
    yield from wrap(look.text(task.label, look.styles.strong), width, task_mark(look, task))
    yield from question_lines(look, task.question or "", width)
    lines = (line.strip().removeprefix("- ") for line in task.detail.split("\n"))
    yield from _paragraphs(
        look, [it for it in lines if it and not (task.question and it.endswith(task.question))], width
    )
    rows: list[tuple[Message, Words]] = []
    file = document.file
    if task.path and task.path != document.path:
        is_within = task.path.is_relative_to(document.path)
        file = str(Path(file, task.path.relative_to(document.path)) if is_within else task.path)
    rows += [] if document.is_agents_own else [(msg("File"), f"{clean(file)}:{task.line}")]
    rows += [(msg("Id"), task.id)] if task.id and task.has_hidden_id else []
    rows += [(msg("Estimate"), hours_text(task.hours))] if task.hours else []
    rows += [(msg("Waits for"), title) for title in task.waits_for[:MOST_LINES]]
    rows += [(msg("Tried"), attempt) for attempt in task.failed_attempts[:MOST_LINES]]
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
        yield msg("Settings"), clean(str(agent.home))
        if snapshot.channel:
            is_typed = snapshot.channel == "keys"
            yield msg("Sends by"), msg("typing through tmux") if is_typed else snapshot.channel
        yield from conversation_facts(snapshot)
    if habits := switches(snapshot):
        habits.append(msg("A change to the rules counts from the next conversation."))
        yield msg("Rules"), " ".join(map(look.say, habits))


def _run(run: RunStatus, now: float) -> Iterator[Words]:
    yield from run_terms(run, now)
    if run.task:
        yield msg("on {task}", task=run.task)
    yield msg("{count} steps left", count=run.steps_left)
    if run.is_headless:
        yield msg("runs without a screen, as process {pid}", pid=run.pid)


def _log(look: Look, view: View, width: int) -> Iterator[Text]:
    """The project's journal, newest first, which outlives the monitor."""
    for entry in (it for it in reversed(view.journal) if it.is_news):
        if entry.kind not in _UNLOGGED:
            outcome = Outcome(_LOG_MARKS.get(entry.kind, Status.NOTICE), entry.headline, entry.at)
            mark, words = outcome_parts(look, outcome)
            stamp = look.text(f"{clock_text(entry.at, view.snapshot.now)} ", look.styles.muted)
            yield from wrap(words, width, stamp + mark)
