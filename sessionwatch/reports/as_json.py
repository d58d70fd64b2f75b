"""A report as `report --json` gives it. A field is never removed, and never changes its meaning."""

from typing import Any

from sessionwatch.config.values import say
from sessionwatch.journal.changes import Certainty
from sessionwatch.model.gauges import GaugeName, iso_time
from sessionwatch.reports.report import Report
from sessionwatch.reports.tasks import CheckResult, RunTask


def summary_json(report: Report, language: str) -> dict[str, Any]:
    return {
        "run": report.run,
        "started_at": iso_time(report.started_at),
        "ended_at": iso_time(report.ended_at),
        "reason": report.reason,
        "text": say(report.text, language),
        "unread": bool(report.reason and not report.is_seen),
    }


def report_json(report: Report, language: str) -> dict[str, Any]:
    by_key: dict[int | None, RunTask] = {task.key: task for task in report.account}
    labels, limit = {key: task.label for key, task in by_key.items()}, report.limit
    return {
        **summary_json(report, language),
        "project": report.project and str(report.project),
        "list": report.list_file,
        "needs_you": report.needs_you,
        "questions": report.questions,
        "tasks_done": [_done(task) | _task(task, by_key) for task in report.tasks_done],
        "parked": [_parked(task, language) | _task(task, by_key) for task in report.tasks_not_done],
        "account": [
            {
                "task": task.label,
                "id": task.id,
                "fate": task.fate,
                "into": [labels[key] for key in task.into if key in labels],
                "added": task.is_added,
            }
            for task in report.account
        ],
        "commits": [commit._asdict() for commit in report.commits],
        "check": _check(report.last_check),
        "check_at_start": _check(report.check_at_start),
        "blamed": labels.get(report.blamed),
        "errors": report.errors,
        "compactions": report.compactions,
        "compactions_unsaved": report.unsaved_compactions,
        "waited_seconds": round(report.waited_seconds),
        "files": report.files,
        "last_message": report.last_message,
        "partial": report.is_partial,
        "waiting_for": report.waiting and say(report.waiting[0], language),
        "open_dialog": report.open_dialog,
        "warnings": [
            {"about": it.about, "text": say(it.text, language), "file": it.file, "task": labels.get(it.key)}
            for it in report.warnings
        ],
        "declined": [
            {"tool": it.tool, "target": it.target, "rule": it.rule, "task": it.task.label or None}
            for it in report.declined
        ],
        "limit": limit
        and {"name": limit.name, "text": say(limit.text, language), "resets_at": iso_time(limit.resets_at)},
    }


def _done(task: RunTask) -> dict[str, Any]:
    return {
        "task": task.label,
        "done_at": iso_time(task.done_at),
        "seconds": None if task.seconds is None else round(task.seconds),
        "used": {name: round(task.used[name], 1) if name in task.used else None for name in GaugeName},
    }


def _parked(task: RunTask, language: str) -> dict[str, Any]:
    return {
        "task": task.label,
        "why": task.why,
        "question": task.question,
        "answer": task.answer,
        "shelved": task.is_shelved,
        "not_shelved": task.not_shelved and say(task.not_shelved, language),
    }


def _task(task: RunTask, by_key: dict[int | None, RunTask]) -> dict[str, Any]:
    """What every task has, done or not."""
    repair = task.failed_check and {
        "failure": _check(task.failed_check),
        "last_message": task.mending_words,
        "mended": task.was_mended,
    }
    return {
        "number": task.number or None,
        "id": task.id,
        "commits": [commit.hash for commit in task.commits],
        "check": _check(task.check),
        "repair": repair,
        "checked_with": task.checked_with and task.checked_with.label,
        "files": [{"path": it.path, "added": it.added, "removed": it.removed} for it in task.change.files],
        "mixed": task.unsure_files(Certainty.MIXED),
        "doubtful": task.unsure_files(Certainty.DOUBTFUL),
        "shared_with": [by_key[key].number for key in task.shared_with],
        "last_message": task.last_message,
        "undone": task.is_undone,
        "left_by_undo": task.left_by_undo,
        "verdict": task.verdict,
    }


def _check(check: CheckResult | None) -> dict[str, Any] | None:
    if check is None:
        return None
    return {
        "command": check.command,
        "status": check.status,
        "passed": check.has_passed,
        "output": check.output,
    }
