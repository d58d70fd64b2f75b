"""The lines that a report is made of, and those that describe one task."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import reduce
from typing import Literal, NamedTuple

from sessionwatch.core.gauges import whole
from sessionwatch.core.message import Message, Words, msg
from sessionwatch.core.text import clean, shorten
from sessionwatch.core.units import percent_text, span_text
from sessionwatch.journal.changes import Change
from sessionwatch.journal.run_tasks import UNFINISHED, RunTask
from sessionwatch.journal.tasks_done import CheckResult, TaskDone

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
    change, check = task.change, task.done and task.done.check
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
    if task.done and (figures := _figures(task.done, check if check and check.status == 0 else None)):
        under.append(ReportLine(figures, _usage(task.done), "muted"))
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


def plain_task_line(task: TaskDone) -> ReportLine:
    """For a task that has no key, as in a run of an earlier release."""
    together = msg("with the one above") if task.seconds is None else ""
    is_red = task.check and task.check.status != 0
    return ReportLine(
        clean(task.label),
        joined([together, _figures(task, task.check, _usage(task))]),
        "red" if is_red else None,
    )


def _usage(task: TaskDone) -> str:
    return " ".join(f"{name} +{percent_text(used)}" for name, used in task.used.items() if whole(used))


def _figures(task: TaskDone, check: CheckResult | None, usage: str = "") -> Words:
    hashes = [clean(commit.hash[:7]) for commit in task.commits]
    return joined(
        [
            "" if task.seconds is None else duration(task.seconds),
            usage,
            " ".join(hashes) if len(hashes) <= 2 else msg("{count} commits", count=len(hashes)),
            check_text(check) if check else "",
        ]
    )


def file_lines(change: Change, most: int, usual: Collection[str] = ()) -> Iterator[ReportLine]:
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
