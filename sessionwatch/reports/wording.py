"""A report in words, most urgent first, for the command and the screen to draw.

A warning needs no code here: whoever notices it writes a `records.Warned`, and its text is shown.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sessionwatch.journal.records import Fate
from sessionwatch.model.gauges import clock_text
from sessionwatch.model.text import Message, Words, clean, first_sentence, msg
from sessionwatch.reports.report import Report
from sessionwatch.reports.task_lines import (
    ReportLine,
    check_text,
    duration,
    fate_text,
    file_lines,
    joined,
    keyless_task_line,
    output_lines,
    task_lines,
    task_title,
    without_questions,
)
from sessionwatch.reports.tasks import RunTask

MAX_CAUSES = 3
MAX_QUESTIONS = 8
MAX_LISTED = 12
MAX_MESSAGE_LINES = 8


class ReportSection(NamedTuple):
    title: Message
    lines: tuple[ReportLine, ...]
    is_list: bool = False
    """It grows with the run, and is for looking things up in."""
    is_summary: bool = False
    """It tells whether the run needs attention."""


def report_sections(report: Report, now: float) -> list[ReportSection]:
    """Only those that have something to say."""
    owned = {commit for task in report.tasks_done for commit in task.commits}
    commits = [ReportLine(clean(it.subject), clean(it.hash[:7])) for it in report.commits if it not in owned]
    done = [task for task in report.tasks if task.is_done]
    keyless = [keyless_task_line(task) for task in report.tasks_done if not task.key]
    undone = [task for task in report.tasks_not_done if not _needs_the_user(task)]
    waiting = [ReportLine(task_title(it)) for it in report.account if not it.number and it.fate is Fate.OPEN]
    summary = (
        (msg("Why it ended") if report.reason else msg("Under way"), _outcome(report, now)),
        (msg("Needs you"), _needs(report)),
        (msg("Warnings"), _warnings(report)),
        (msg("Changes to the list"), _list_changes(report)),
        (msg("Declined dialogs"), _declined(report)),
    )
    sections = [
        *(ReportSection(title, (*lines,), is_summary=True) for title, lines in summary),
        ReportSection(
            msg("Tasks done ({count})", count=len(done) + len(keyless)),
            (*keyless, *_tasks(report, done)),
            is_list=True,
        ),
        ReportSection(msg("Not done ({count})", count=len(undone)), (*_tasks(report, undone),)),
        ReportSection(msg("Not started ({count})", count=len(waiting)), _first(waiting, 3), is_list=True),
        ReportSection(msg("Along the way"), (*_along_the_way(report),)),
        ReportSection(msg("The agent's last message"), _last_message(report)),
        ReportSection(msg("Other commits ({count})", count=len(commits)), _first(commits), is_list=True),
        ReportSection(
            msg("Files changed by this run ({count})", count=report.change.file_count),
            (*file_lines(report.change, MAX_LISTED),),
            is_list=True,
        ),
    ]
    return [section for section in sections if section.lines]


def _needs_the_user(task: RunTask) -> bool:
    return task.why in ("question", "quiet", "check") and task.fate is Fate.PARKED and not task.answer


def _tasks(report: Report, tasks: Iterable[RunTask]) -> Iterator[ReportLine]:
    for task in tasks:
        yield from task_lines(task, report)


def task_totals(report: Report) -> Words:
    done, undone = len(report.tasks_done), sum(task.is_undone for task in report.tasks)
    shelved = sum(task.is_shelved for task in report.tasks)
    return joined(
        [
            msg("1 task done") if done == 1 else msg("{count} tasks done", count=done),
            msg("{count} shelved", count=shelved) if shelved else "",
            msg("{count} undone", count=undone) if undone else "",
        ]
    )


def _totals(report: Report) -> Words:
    commits, files = len(report.commits), report.change.file_count
    return joined(
        [
            task_totals(report),
            msg("1 commit") if commits == 1 else msg("{count} commits", count=commits) if commits else "",
            msg("1 file") if files == 1 else msg("{count} files", count=files) if files else "",
        ]
    )


def _outcome(report: Report, now: float) -> Iterator[ReportLine]:
    reason, ended_at = report.reason, report.ended_at
    yield ReportLine(report.text, tone=("green" if reason.is_success else "yellow") if reason else None)
    yield from _reset(report, now)
    if report.waiting:
        cause, since = report.waiting
        yield ReportLine(msg("Waiting: {reason}", reason=cause), duration(now - since), "yellow")
    start, span = clock_text(report.started_at, now), duration((ended_at or now) - report.started_at)
    if ended_at is None:
        yield ReportLine(msg("since {start} ({span})", start=start, span=span))
    else:
        yield ReportLine(
            msg("{start} to {end} ({span})", start=start, end=clock_text(ended_at, now), span=span)
        )
    yield ReportLine(_totals(report))
    if check := report.last_check:
        yield ReportLine(check_text(check), clean(check.command), None if check.has_passed else "red")
        yield from output_lines(check)
    if report.is_partial:
        yield ReportLine(msg("The journal no longer holds the start of this run."), tone="yellow")


def _reset(report: Report, now: float) -> Iterator[ReportLine]:
    """Whether the limit that ended the run still holds, which is the first thing to know in the morning."""
    if report.limit and report.limit.text == report.text and (resets_at := report.limit.resets_at):
        yield ReportLine(
            msg("That is in {span}.", span=duration(resets_at - now))
            if resets_at > now
            else msg("The limit has reset since.")
        )


def _warnings(report: Report) -> Iterator[ReportLine]:
    if (check := report.check_at_start) and not check.has_passed:
        yield ReportLine(msg("The check was already failing before the run."), clean(check.command), "yellow")
    yield from (ReportLine(warning.text, tone="yellow") for warning in report.warnings)


def _list_changes(report: Report) -> Iterator[ReportLine]:
    """Every task that the agent cancelled, lost, reworded, split or added."""
    heirs = {key for task in report.account for key in task.into}
    for task in report.account:
        if fate := fate_text(task, report):
            yield ReportLine(task_title(task), tone=None if task.into else "yellow")
            yield ReportLine(fate, tone="muted", is_under=True)
        elif task.is_added and task.key not in heirs:
            yield ReportLine(task_title(task))
            yield ReportLine(msg("Added during the run."), tone="muted", is_under=True)
    if report.lost_list:
        yield ReportLine(msg("sessionwatch recover brings back the list with the lost tasks."), tone="yellow")


def _declined(report: Report) -> Iterator[ReportLine]:
    for declined, times in Counter(report.declined).items():
        what = clean(f"{declined.tool} {declined.target or ''}")
        yield ReportLine(what, f"x{times}" if times > 1 else "", "yellow")
        if declined.task.label:
            yield ReportLine(msg("during {task}", task=declined.task.label), tone="muted", is_under=True)
        if declined.rule:
            yield ReportLine(msg("to allow it: {rule}", rule=declined.rule), tone="muted", is_under=True)


def _needs(report: Report) -> Iterator[ReportLine]:
    if (dialog := report.open_dialog) is not None:
        yield ReportLine(msg("The agent is waiting for your answer."), clean(dialog), "yellow")
    yield from _tasks(report, filter(_needs_the_user, report.tasks_not_done))
    # An agent that signs off every turn with an offer must not bury what is really left.
    questions = () if report.tasks else report.questions
    earlier, latest = questions[:-MAX_QUESTIONS], questions[-MAX_QUESTIONS:]
    shown = [(clean(it.label), clean(it.question or "")) for it in report.tasks if it.why]
    for text in dict.fromkeys(map(clean, (*latest, *report.needs_you))):
        if not any(text == label or (question and text.endswith(question)) for label, question in shown):
            yield ReportLine(text, tone="yellow")
    if earlier:
        yield ReportLine(msg("earlier questions, in sessionwatch log: {count}", count=len(earlier)))


def _along_the_way(report: Report) -> Iterator[ReportLine]:
    if report.limit and report.limit.text != report.text:
        yield ReportLine(report.limit.text)
    if count := report.compactions:
        text = msg("1 compaction") if count == 1 else msg("{count} compactions", count=count)
        if unsaved := report.unsaved_compactions:
            yield ReportLine(joined([text, msg("{count} with no save before it", count=unsaved)]), tone="red")
        else:
            yield ReportLine(text, msg("saved first"))
    if count := len(report.errors):
        yield ReportLine(msg("1 error") if count == 1 else msg("{count} errors", count=count))
        kinds = Counter(first_sentence(clean(error)) for error in report.errors)
        for error, times in kinds.most_common(MAX_CAUSES):
            yield ReportLine(f"· {error}", f"x{times}" if times > 1 else "")
    if report.waits:
        yield ReportLine(msg("{span} spent waiting", span=duration(report.waited_seconds)))
        by_cause: dict[str, tuple[Message, float]] = {}
        for cause, seconds in report.waits:
            by_cause[cause.template] = cause, seconds + by_cause.get(cause.template, (cause, 0))[1]
        for cause, seconds in sorted(by_cause.values(), key=lambda it: -it[1])[:MAX_CAUSES]:
            yield ReportLine(Message("· {cause}", (("cause", cause),)), duration(seconds))


def _last_message(report: Report) -> tuple[ReportLine, ...]:
    """Unless it already stands under a task."""
    quoted = (it for task in report.tasks for it in (task.last_message, task.mending_words))
    if report.last_message in quoted:
        return ()
    lines = without_questions(report.last_message, (it.question or "" for it in report.tasks))
    shown = ["…", *lines[-MAX_MESSAGE_LINES:]] if len(lines) > MAX_MESSAGE_LINES + 1 else lines
    return tuple(map(ReportLine, shown))


def _first(lines: list[ReportLine], most: int = MAX_LISTED) -> tuple[ReportLine, ...]:
    if len(lines) <= most + 1:
        return tuple(lines)
    return *lines[:most], ReportLine(msg("and {count} more", count=len(lines) - most))
