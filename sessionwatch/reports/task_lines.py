"""The lines that a report is made of, and those of one task. `wording.py` puts them in sections."""

from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import takewhile
from typing import Literal, NamedTuple

from sessionwatch.journal.changes import Certainty, ChangedFile
from sessionwatch.journal.records import Fate, Verdict
from sessionwatch.model.gauges import percent_text, span_text, whole
from sessionwatch.model.tasks import heading_name
from sessionwatch.model.text import Message, Words, clean, msg, shorten
from sessionwatch.reports.net_change import NetChange
from sessionwatch.reports.report import Report
from sessionwatch.reports.tasks import CheckResult, RunTask

FILES_OF_A_TASK = 4
OUTPUT_LINES = 10
CLOSING_WORDS, LAST_WORDS = 160, 400
_WHY = {
    "question": msg("The list marks it as blocked."),
    "waits": msg("It waits for another task."),
    "quiet": msg("Set aside, since it got nowhere."),
    "skipped": msg("You skipped it."),
    "check": msg("The agent could not make the check pass."),
}
_FATES = {
    Fate.CANCELLED: msg("The agent cancelled it."),
    Fate.LOST: msg("It is no longer in the list."),
}
_DOUBTS = {
    Certainty.MIXED: msg("someone else changed it too"),
    Certainty.DOUBTFUL: msg("may not be the agent's"),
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
    """The task that it heads."""
    is_under: bool = False
    """It says more about the line above, and is indented."""
    number: str = ""
    """Drawn before a task that has no id of its own, so that commands can name it."""


def task_lines(task: RunTask, report: Report) -> Iterator[ReportLine]:
    """Its title, and under that what became of it, its check, its files and the agent's words."""
    work = _without_list(task.change, report)
    yield ReportLine(
        task_title(task),
        tone="muted" if task.is_undone else None,
        counts=work.counts if work.files and work.file_count == len(work.files) else None,
        task=task,
        number="" if task.name and report.task_with_id(task.name) is task else str(task.number),
    )
    partners = short_names(report.tasks_with(task.shared_with))
    under = (
        *_verdict(task),
        *_why_not_done(task, report),
        *_check(task, report),
        *_shelf(task),
        ReportLine(_figures(task) if task.is_done else "", _usage(task), "muted"),
        ReportLine(partners and msg("shares its change with {tasks}", tasks=partners), tone="muted"),
        *file_lines(work, FILES_OF_A_TASK),
        *_unsure_files(task),
        _quote(closing_words(task)),
    )
    yield from (line._replace(is_under=True) for line in under if line.text)


def keyless_task_line(task: RunTask) -> ReportLine:
    """For a task that was stored with no key, and so has only a label and figures."""
    together = msg("with the one above") if task.seconds is None else ""
    failure = check_text(task.check) if task.check and not task.check.has_passed else ""
    figures = joined([together, _figures(task, _usage(task)), failure])
    return ReportLine(clean(task.label), figures, "red" if failure else None)


def task_title(task: RunTask) -> Words:
    return clean(task.label) or msg("A task")


def short_names(tasks: Iterable[RunTask]) -> str:
    """As commands take them."""
    return ", ".join(clean(task.name or "") or str(task.number) for task in tasks)


def fate_text(task: RunTask, report: Report) -> Message | None:
    """What the agent did to its entry in the list, other than tick or park it."""
    into = "; ".join(clean(it.label) for it in report.tasks_with(task.into))
    if task.fate is Fate.REWORDED:
        return msg("Reworded as: {tasks}", tasks=into)
    if task.fate is Fate.SPLIT:
        return msg("Split into: {tasks}", tasks=into)
    return _FATES.get(task.fate)


def _verdict(task: RunTask) -> Iterator[ReportLine]:
    if task.left_by_undo:
        files = ", ".join(map(clean, task.left_by_undo[:FILES_OF_A_TASK]))
        more = ", …" * (len(task.left_by_undo) > FILES_OF_A_TASK)
        yield ReportLine(msg("Partly undone. Left in: {files}", files=files + more), tone="yellow")
    elif task.is_undone and task.verdict is not Verdict.DROPPED:
        yield ReportLine(msg("Undone."), tone="yellow")
    match task.verdict:
        case Verdict.KEPT:
            yield ReportLine(msg("Kept."), tone="green")
        case Verdict.COMMITTED:
            yield ReportLine(msg("Committed."), clean((task.commit or "")[:7]), "green")
        case Verdict.SENT_BACK:
            comment = shorten(clean(task.comment or ""), CLOSING_WORDS)
            text = msg("Sent back: {comment}", comment=comment) if comment else msg("Sent back.")
            yield ReportLine(text, tone="yellow")
        case Verdict.DROPPED:
            yield ReportLine(msg("Dropped."), tone="yellow")
    if task.later_run:
        yield ReportLine(msg("A later run took it up again."), clean(task.later_run), "muted")


def _why_not_done(task: RunTask, report: Report) -> Iterator[ReportLine]:
    if task.is_done:
        return
    why: Words
    if task.question:
        why = clean(task.question)
    elif task.why == "check" and task.has_early_test:
        why = _cannot_pass_yet(task)
    elif task.why == "quiet" and task.reason:
        why = msg("Set aside: {reason}", reason=task.reason)
    else:
        why = fate_text(task, report) or _WHY.get(task.why or "", msg("Not finished."))
    yield ReportLine(why, tone="muted" if task.answer or task.later_run else "yellow")
    if task.answer:
        yield ReportLine(msg("You answered: {answer}", answer=clean(task.answer)), tone="green")


def _check(task: RunTask, report: Report) -> Iterator[ReportLine]:
    """All that there is to say beyond a plain pass, which stands among the figures."""
    check, until = task.check, task.checked_with
    if until and check and check.has_passed:
        yield ReportLine(msg("checked together with {task}", task=_awaited(task)), tone="muted")
    elif until and task.is_done:
        yield ReportLine(_cannot_pass_yet(task), tone="yellow")
    elif check is None and task.is_done and report.check_at_start and report.reason:
        yield ReportLine(msg("The run ended before it was checked."), tone="yellow")
    elif task.was_mended:
        yield ReportLine(msg("The check failed, and the agent mended it."), tone="yellow")
    elif task.passed_after_failing:
        yield ReportLine(msg("The check failed, then passed on the same files."), tone="yellow")
    elif check and not check.has_passed and _failed_before(task, report):
        yield ReportLine(check_text(check), msg("as before the run"), "muted")
    elif check and not check.has_passed and check.was_failing:
        yield ReportLine(check_text(check), msg("without this task too"), "muted")
    elif check and not check.has_passed:
        yield ReportLine(check_text(check), tone="red")
        # The last check's output stands at the top, and tasks that failed together share one.
        first = next((it for it in report.tasks if it.check == check), task)
        yield from output_lines(check) if check != report.last_check and first is task else ()
    if task.is_done and not until:  # an unfinished task has them as its closing words
        words = " ".join(without_questions(task.mending_words, [task.question or ""]))
        yield _quote(shorten(words, LAST_WORDS))


def _awaited(task: RunTask) -> str:
    until = task.checked_with
    return clean(until.id or heading_name(until.label) or until.label) if until else ""


def _cannot_pass_yet(task: RunTask) -> Message:
    return msg("Its check cannot pass until {task} is done.", task=_awaited(task))


def _failed_before(task: RunTask, report: Report) -> bool:
    """The check has not passed since before the run."""
    if not report.check_at_start or report.check_at_start.has_passed:
        return False
    return any(
        it is task for it in takewhile(lambda it: not (it.check and it.check.has_passed), report.tasks_done)
    )


def output_lines(check: CheckResult) -> Iterator[ReportLine]:
    """The end of what a failed check printed. `report --json` has more of it."""
    lines = [text for line in (check.output or "").splitlines() if (text := clean(line))]
    for line in lines[-OUTPUT_LINES:]:
        yield ReportLine(f"> {shorten(line, CLOSING_WORDS)}", tone="muted", is_under=True)


def _shelf(task: RunTask) -> Iterator[ReportLine]:
    if task.is_shelved and task.has_finished_round:
        yield ReportLine(msg("Its latest work is shelved. What it had finished before stays."), tone="muted")
    elif task.is_shelved:
        yield ReportLine(msg("Its work is shelved, and comes back with the task."), tone="muted")
    elif task.not_shelved:
        yield ReportLine(task.not_shelved, tone="yellow")
    elif task.shelf_patch:
        text = msg("Its shelved work no longer fitted. The patch is {file}", file=clean(task.shelf_patch))
        yield ReportLine(text, tone="yellow")


def _figures(task: RunTask, usage: str = "") -> Words:
    hashes = [clean(commit.hash[:7]) for commit in task.commits]
    check = None if task.passed_after_failing and task.key else task.check
    return joined(
        [
            "" if task.seconds is None else duration(task.seconds),
            usage,
            " ".join(hashes) if len(hashes) <= 2 else msg("{count} commits", count=len(hashes)),
            check_text(check) if check and check.has_passed else "",
        ]
    )


def _usage(task: RunTask) -> str:
    return " ".join(f"{name} +{percent_text(used)}" for name, used in task.used.items() if whole(used))


def _without_list(change: NetChange, report: Report) -> NetChange:
    """Every task ticks its box, which is no news."""
    files = tuple(it for it in change.files if not report.is_list(it.path))
    return change._replace(files=files, file_count=change.file_count - len(change.files) + len(files))


def file_lines(change: NetChange, most: int) -> Iterator[ReportLine]:
    """The largest come first."""
    files = sorted(change.files, key=lambda it: -(it.added or 0) - (it.removed or 0))
    shown = files if change.file_count <= most + 1 else files[:most]
    yield from (_file_line(it, has_counts=bool(change.spans)) for it in shown)
    if rest := change.file_count - len(shown):
        yield ReportLine(msg("and {count} more", count=rest), tone="muted")


def _file_line(file: ChangedFile, *, has_counts: bool) -> ReportLine:
    if file.added is None or file.removed is None:
        return ReportLine(clean(file.path), msg("binary") if has_counts else "")
    return ReportLine(clean(file.path), counts=(file.added, file.removed))


def _unsure_files(task: RunTask) -> Iterator[ReportLine]:
    doubts = [(path, doubt) for it, doubt in _DOUBTS.items() for path in task.unsure_files(it)]
    for path, doubt in doubts[:FILES_OF_A_TASK]:
        yield ReportLine(clean(path), doubt, "yellow")
    if rest := len(doubts[FILES_OF_A_TASK:]):
        yield ReportLine(msg("and {count} more", count=rest), tone="yellow")


def closing_words(task: RunTask) -> str:
    """A summary comes first in a message, and a reason for stopping comes last."""
    if task.is_done:
        return shorten(clean(task.last_message or ""), CLOSING_WORDS)
    words = without_questions(task.mending_words or task.last_message, [task.question or ""])
    said = clean(" ".join(words))
    return said if len(said) <= LAST_WORDS else f"…{said[1 - LAST_WORDS :]}"


def without_questions(message: str | None, questions: Iterable[str]) -> list[str]:
    """Its lines, without those that ask what the report already shows."""
    asked = [*filter(None, map(clean, questions))]
    lines = filter(None, map(clean, (message or "").splitlines()))
    return [line for line in lines if not any(it in line for it in asked)]


def _quote(words: str) -> ReportLine:
    return ReportLine(Message("“{words}”", (("words", words),)) if words else "", tone="muted")


def check_text(check: CheckResult) -> Message:
    if check.status is None:
        return msg("check timed out")
    return msg("check failed (exit {status})", status=check.status) if check.status else msg("check passed")


def duration(seconds: float) -> str:
    return f"{max(round(seconds), 0)}s" if seconds < 60 else span_text(seconds)


def joined(parts: Iterable[Words]) -> Words:
    said = [part for part in parts if part]
    return reduce(lambda a, b: Message("{a} · {b}", (("a", a), ("b", b))), said) if said else ""
