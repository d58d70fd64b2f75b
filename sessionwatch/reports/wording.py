"""A report in words."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import reduce
from itertools import takewhile
from typing import Literal, NamedTuple

from sessionwatch.journal.changes import NetChange
from sessionwatch.model.gauges import clock_text, percent_text, span_text, whole
from sessionwatch.model.text import Message, Words, clean, first_sentence, msg, shorten
from sessionwatch.reports.report import Report
from sessionwatch.reports.tasks import UNFINISHED, CheckResult, RunTask

# SEAM The lines that a report is made of, and those that describe one task.

FILES_OF_A_TASK = 4
CLOSING_WORDS, LAST_WORDS = 160, 400
_WHY = {
    "question": msg("The list marks it as blocked."),
    "waits": msg("It waits for another task."),
    "quiet": msg("Set aside, since it got nowhere."),
    "skipped": msg("You skipped it."),
    UNFINISHED: msg("Not finished."),
}


class ReportLine(NamedTuple):
    text: Words
    """One line, safe to draw."""
    detail: Words = ""
    """Figures, to be drawn muted: beside the text if they fit, else under it."""
    tone: Literal["green", "yellow", "red", "muted"] | None = None
    counts: tuple[int, int] | None = None
    """Lines added and removed, in the place of `detail`."""
    task: RunTask | None = None
    """The task that it heads. It is drawn after the task's number."""
    is_under: bool = False
    """It says more about the line above, and is indented."""


def task_title(task: RunTask) -> Words:
    return clean(task.label) or msg("A task")


def task_lines(
    task: RunTask, by_key: Mapping[int, RunTask], *, failed_before: bool, usual: Collection[str] = ()
) -> Iterator[ReportLine]:
    """`failed_before`: its check failed, and has not passed since before the run."""
    change, check = task.change, task.check
    counts = change.counts if change.files and change.file_count == len(change.files) else None
    yield ReportLine(task_title(task), tone="muted" if task.is_undone else None, counts=counts, task=task)
    under = [ReportLine(msg("Undone."), tone="yellow")] * task.is_undone
    if why := _why_not_done(task):
        under.append(ReportLine(why, tone="muted" if task.answer else "yellow"))
    if task.answer:
        under.append(ReportLine(msg("You answered: {answer}", answer=task.answer), tone="green"))
    if check and check.status != 0:
        remark = msg("as before the run") if failed_before else ""
        under.append(ReportLine(check_text(check), remark, "muted" if failed_before else "red"))
    if task.done and (figures := _figures(task, check if check and check.status == 0 else None)):
        under.append(ReportLine(figures, _usage(task), "muted"))
    if note := sharing(task, by_key):
        under.append(ReportLine(note, tone="muted"))
    under += file_lines(change, FILES_OF_A_TASK, usual)
    if words := closing_words(task):
        under.append(ReportLine(Message("“{words}”", (("words", words),)), tone="muted"))
    yield from (line._replace(is_under=True) for line in under)


def _why_not_done(task: RunTask) -> Words:
    if task.why == "question" and task.question:
        return clean(task.question)
    if task.why == "quiet" and task.reason:
        return msg("Set aside: {reason}", reason=task.reason)
    return _WHY.get(task.why, _WHY[UNFINISHED]) if task.why else ""


def short_names(tasks: Iterable[RunTask]) -> str:
    return ", ".join(clean(task.id or "") or str(task.number) for task in tasks)


def sharing(task: RunTask, by_key: Mapping[int, RunTask]) -> Message | None:
    others = short_names(by_key[key] for key in task.shared_with)
    return msg("shares its change with {tasks}", tasks=others) if others else None


def closing_words(task: RunTask) -> str:
    """A summary comes first in a message, and a reason for stopping comes last."""
    words = clean(task.last_message or "")
    if task.why is None:
        return shorten(words, CLOSING_WORDS)
    return words if len(words) <= LAST_WORDS else f"…{words[1 - LAST_WORDS :]}"


def plain_task_line(task: RunTask) -> ReportLine:
    """For a task that has no key, as in a run of an earlier release."""
    together = msg("with the one above") if task.seconds is None else ""
    is_red = task.check and task.check.status != 0
    return ReportLine(
        clean(task.label),
        joined([together, _figures(task, task.check, _usage(task))]),
        "red" if is_red else None,
    )


def _usage(task: RunTask) -> str:
    return " ".join(f"{name} +{percent_text(used)}" for name, used in task.used.items() if whole(used))


def _figures(task: RunTask, check: CheckResult | None, usage: str = "") -> Words:
    hashes = [clean(commit.hash[:7]) for commit in task.commits]
    return joined(
        [
            "" if task.seconds is None else duration(task.seconds),
            usage,
            " ".join(hashes) if len(hashes) <= 2 else msg("{count} commits", count=len(hashes)),
            check_text(check) if check else "",
        ]
    )


def file_lines(change: NetChange, most: int, usual: Collection[str] = ()) -> Iterator[ReportLine]:
    """The largest come first, and last the `usual` ones that many tasks touch, such as the list."""
    files = sorted(change.files, key=lambda it: (it.path in usual, -(it.added or 0) - (it.removed or 0)))
    shown = files if change.file_count <= most + 1 else files[:most]
    for path, added, removed in shown:
        if added is None or removed is None:
            yield ReportLine(clean(path), msg("binary") if change.spans else "")
        else:
            yield ReportLine(clean(path), counts=(added, removed))
    if rest := change.file_count - len(shown):
        yield ReportLine(msg("and {count} more", count=rest), tone="muted")


def check_text(check: CheckResult) -> Message:
    if check.status is None:
        return msg("check timed out")
    return msg("check failed (exit {status})", status=check.status) if check.status else msg("check passed")


def duration(seconds: float) -> str:
    return f"{max(round(seconds), 0)}s" if seconds < 60 else span_text(seconds)


def joined(parts: Iterable[Words]) -> Words:
    said = [part for part in parts if part]
    return reduce(lambda a, b: Message("{a} · {b}", (("a", a), ("b", b))), said) if said else ""


# SEAM A report in words, most urgent first, for the command and the screen to draw.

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
    done = [task for task in report.tasks if task.done]
    keyless = [plain_task_line(task) for task in report.tasks_done if not task.key]
    undone = [task for task in report.tasks if task.why and not _needs_the_user(task)]
    is_told = any(closing_words(it) == clean(report.last_message or "") for it in report.tasks)
    summary = (
        (msg("Why it ended") if report.reason else msg("Under way"), _outcome(report, now)),
        (msg("Needs you"), _needs(report)),
        (msg("Warnings"), _warnings(report)),
        (msg("Declined dialogs"), _declined(report)),
    )
    sections = [
        *(ReportSection(title, (*lines,), is_summary=True) for title, lines in summary),
        ReportSection(
            msg("Tasks done ({count})", count=len(done) + len(keyless)),
            (*keyless, *_tasks(report, done)),
            True,
        ),
        ReportSection(msg("Not done ({count})", count=len(undone)), (*_tasks(report, undone),)),
        ReportSection(msg("Along the way"), (*_along_the_way(report),)),
        ReportSection(msg("The agent's last message"), () if is_told else _last_message(report.last_message)),
        ReportSection(msg("Other commits ({count})", count=len(commits)), _first(commits), True),
        ReportSection(
            msg("Files changed by this run ({count})", count=report.change.file_count),
            (*file_lines(report.change, MAX_LISTED),),
            True,
        ),
    ]
    return [section for section in sections if section.lines]


def _needs_the_user(task: RunTask) -> bool:
    return task.why not in (None, "waits", "skipped", UNFINISHED) and not task.answer


def _tasks(report: Report, tasks: Iterable[RunTask]) -> Iterator[ReportLine]:
    by_key, first = {task.key: task for task in report.tasks}, report.check_at_start
    failing = takewhile(lambda it: not it.check or it.check.status != 0, report.tasks_done)
    blameless = {task.key for task in failing} if first and first.status != 0 else set()
    touched = Counter(file.path for task in report.tasks for file in task.change.files)
    usual = {path for path, times in touched.items() if times > max(len(report.tasks) / 4, 1)}
    for task in tasks:
        yield from task_lines(task, by_key, failed_before=task.key in blameless, usual=usual)


def totals(report: Report) -> Words:
    tasks, commits, files = len(report.tasks_done), len(report.commits), report.change.file_count
    undone = sum(task.is_undone for task in report.tasks)
    return joined(
        [
            msg("1 task done") if tasks == 1 else msg("{count} tasks done", count=tasks),
            msg("{count} undone", count=undone) if undone else "",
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
    yield ReportLine(totals(report))
    if check := report.last_check:
        yield ReportLine(check_text(check), clean(check.command), None if check.status == 0 else "red")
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
    if (check := report.check_at_start) and check.status != 0:
        yield ReportLine(msg("The check was already failing before the run."), clean(check.command), "yellow")
    yield from (ReportLine(warning.text, tone="yellow") for warning in report.warnings)
    if report.lost_list:
        yield ReportLine(msg("sessionwatch recover brings back the list with those tasks."), tone="yellow")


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
    yield from _tasks(report, filter(_needs_the_user, report.tasks))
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


def _last_message(message: str | None) -> tuple[ReportLine, ...]:
    lines = [text for line in (message or "").splitlines() if (text := clean(line))]
    shown = ["…", *lines[-MAX_MESSAGE_LINES:]] if len(lines) > MAX_MESSAGE_LINES + 1 else lines
    return tuple(map(ReportLine, shown))


def _first(lines: list[ReportLine]) -> tuple[ReportLine, ...]:
    if len(lines) <= MAX_LISTED + 1:
        return tuple(lines)
    return *lines[:MAX_LISTED], ReportLine(msg("and {count} more", count=len(lines) - MAX_LISTED))
