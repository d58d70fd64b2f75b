"""A report in words, most urgent first, for the command and the screen to draw."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import reduce
from typing import Literal, NamedTuple

from sessionwatch.core.message import Message, Words, msg
from sessionwatch.core.text import clean, first_sentence
from sessionwatch.core.units import clock_text, percent_text, span_text
from sessionwatch.journal.report import Report
from sessionwatch.journal.tasks_done import CheckResult, TaskDone

MAX_CAUSES = 3
MAX_QUESTIONS = 8
MAX_LISTED = 12
MAX_MESSAGE_LINES = 8


class ReportLine(NamedTuple):
    text: Words
    """One line, safe to draw."""
    detail: Words = ""
    """Figures, to be drawn muted: beside the text if they fit, else under it."""
    tone: Literal["green", "yellow", "red"] | None = None


class ReportSection(NamedTuple):
    title: Message
    lines: tuple[ReportLine, ...]
    is_list: bool = False
    """It grows with the run, and is for looking things up in."""


def report_sections(report: Report, now: float) -> list[ReportSection]:
    """Only those that have something to say."""
    tasks, files = report.tasks_done, report.files
    owned = {commit for task in tasks for commit in task.commits}
    commits = [ReportLine(clean(it.subject), clean(it.hash[:7])) for it in report.commits if it not in owned]
    sections = [
        ReportSection(msg("Why it ended") if report.reason else msg("Under way"), (*_outcome(report, now),)),
        ReportSection(msg("Needs you"), (*_needs(report),)),
        ReportSection(msg("Along the way"), (*_along_the_way(report),)),
        ReportSection(msg("The agent's last message"), _last_message(report.last_message or "")),
        ReportSection(msg("Tasks done ({count})", count=len(tasks)), (*map(_task, tasks),), True),
        ReportSection(msg("Other commits ({count})", count=len(commits)), _first(commits), True),
        ReportSection(
            msg("Files changed by this run ({count})", count=len(files)),
            _first([ReportLine(clean(name)) for name in files]),
            True,
        ),
    ]
    return [section for section in sections if section.lines]


def _outcome(report: Report, now: float) -> Iterator[ReportLine]:
    reason, ended_at = report.reason, report.ended_at
    yield ReportLine(report.text, tone=("green" if reason.is_success else "yellow") if reason else None)
    if report.waiting:
        cause, since = report.waiting
        yield ReportLine(msg("Waiting: {reason}", reason=cause), _span(now - since), "yellow")
    start, span = clock_text(report.started_at, now), _span((ended_at or now) - report.started_at)
    if ended_at is None:
        yield ReportLine(msg("since {start} ({span})", start=start, span=span))
    else:
        yield ReportLine(
            msg("{start} to {end} ({span})", start=start, end=clock_text(ended_at, now), span=span)
        )
    tasks, commits, files = len(report.tasks_done), len(report.commits), len(report.files)
    totals: list[Words] = [
        msg("1 task done") if tasks == 1 else msg("{count} tasks done", count=tasks),
        msg("1 commit") if commits == 1 else msg("{count} commits", count=commits) if commits else "",
        msg("1 file changed") if files == 1 else msg("{count} files changed", count=files) if files else "",
    ]
    yield ReportLine(_joined(totals))
    if check := report.last_check:
        yield ReportLine(_check(check), clean(check.command), None if check.status == 0 else "red")
    if report.is_partial:
        yield ReportLine(msg("The journal no longer holds the start of this run."), tone="yellow")


def _needs(report: Report) -> Iterator[ReportLine]:
    if (dialog := report.open_dialog) is not None:
        yield ReportLine(msg("The agent is waiting for your answer."), clean(dialog), "yellow")
    # An agent that signs off every turn with an offer must not bury what is really left.
    earlier, latest = report.questions[:-MAX_QUESTIONS], report.questions[-MAX_QUESTIONS:]
    for text in dict.fromkeys(map(clean, (*latest, *report.needs_you))):
        yield ReportLine(text, tone="yellow")
    if earlier:
        yield ReportLine(msg("earlier questions, in sessionwatch log: {count}", count=len(earlier)))


def _along_the_way(report: Report) -> Iterator[ReportLine]:
    if count := report.compactions:
        text = msg("1 compaction") if count == 1 else msg("{count} compactions", count=count)
        if unsaved := report.unsaved_compactions:
            yield ReportLine(
                _joined([text, msg("{count} with no save before it", count=unsaved)]), tone="red"
            )
        else:
            yield ReportLine(text, msg("saved first"))
    if count := len(report.errors):
        yield ReportLine(msg("1 error") if count == 1 else msg("{count} errors", count=count))
        kinds = Counter(first_sentence(clean(error)) for error in report.errors)
        for error, times in kinds.most_common(MAX_CAUSES):
            yield ReportLine(f"· {error}", f"x{times}" if times > 1 else "")
    if report.waits:
        yield ReportLine(msg("{span} spent waiting", span=_span(report.waited_seconds)))
        by_cause: dict[str, tuple[Message, float]] = {}
        for cause, seconds in report.waits:
            by_cause[cause.template] = cause, seconds + by_cause.get(cause.template, (cause, 0))[1]
        for cause, seconds in sorted(by_cause.values(), key=lambda it: -it[1])[:MAX_CAUSES]:
            yield ReportLine(Message("· {cause}", (("cause", cause),)), _span(seconds))


def _last_message(message: str) -> tuple[ReportLine, ...]:
    lines = [text for line in message.splitlines() if (text := clean(line))]
    shown = ["…", *lines[-MAX_MESSAGE_LINES:]] if len(lines) > MAX_MESSAGE_LINES + 1 else lines
    return tuple(map(ReportLine, shown))


def _task(task: TaskDone) -> ReportLine:
    hashes = [clean(commit.hash[:7]) for commit in task.commits]
    figures: list[Words] = [
        msg("with the one above") if task.seconds is None else _span(task.seconds),
        " ".join(f"{name} +{percent_text(used)}" for name, used in task.used.items()),
        " ".join(hashes) if len(hashes) <= 2 else msg("{count} commits", count=len(hashes)),
        _check(task.check) if task.check else "",
    ]
    return ReportLine(
        clean(task.label), _joined(figures), "red" if task.check and task.check.status != 0 else None
    )


def _check(check: CheckResult) -> Message:
    if check.status is None:
        return msg("check timed out")
    return msg("check failed (exit {status})", status=check.status) if check.status else msg("check passed")


def _first(lines: list[ReportLine]) -> tuple[ReportLine, ...]:
    if len(lines) <= MAX_LISTED + 1:
        return tuple(lines)
    return *lines[:MAX_LISTED], ReportLine(msg("and {count} more", count=len(lines) - MAX_LISTED))


def _span(seconds: float) -> str:
    return f"{max(round(seconds), 0)}s" if seconds < 60 else span_text(seconds)


def _joined(parts: Iterable[Words]) -> Words:
    return reduce(lambda a, b: Message("{a} · {b}", (("a", a), ("b", b))), filter(None, parts))
