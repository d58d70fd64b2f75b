"""`sessionwatch report --json`. A field is never removed, and never changes its meaning."""

from typing import Any

from sessionwatch.config.language import say
from sessionwatch.core.gauges import GaugeName
from sessionwatch.core.units import iso_time
from sessionwatch.journal.report import Report
from sessionwatch.journal.run_tasks import RunTask
from sessionwatch.journal.tasks_done import CheckResult, TaskDone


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
    by_key: dict[int | None, RunTask] = {task.key: task for task in report.tasks}
    limit = report.limit
    return {
        **summary_json(report, language),
        "needs_you": report.needs_you,
        "questions": report.questions,
        "tasks_done": [
            _done_json(task) | _work_json(by_key.get(task.key), by_key) for task in report.tasks_done
        ],
        "parked": [
            {"task": task.label, "why": task.why, "question": task.question, "answer": task.answer}
            | _work_json(task, by_key)
            for task in report.tasks
            if task.why
        ],
        "commits": [commit._asdict() for commit in report.commits],
        "check": _check_json(report.last_check),
        "errors": report.errors,
        "compactions": report.compactions,
        "compactions_unsaved": report.unsaved_compactions,
        "waited_seconds": round(report.waited_seconds),
        "files": report.files,
        "last_message": report.last_message,
        "partial": report.is_partial,
        "waiting_for": report.waiting and say(report.waiting[0], language),
        "open_dialog": report.open_dialog,
        "check_at_start": _check_json(report.check_at_start),
        "warnings": [
            {
                "about": it.about,
                "text": say(it.text, language),
                "file": it.file,
                "task": by_key[it.key].label if it.key in by_key else None,
            }
            for it in report.warnings
        ],
        "declined": [it._asdict() for it in report.declined],
        "limit": limit
        and {"name": limit.name, "text": say(limit.text, language), "resets_at": iso_time(limit.resets_at)},
    }


def _work_json(task: RunTask | None, by_key: dict[int | None, RunTask]) -> dict[str, Any]:
    """`task` is None in a run of an earlier release."""
    return {
        "number": task and task.number,
        "id": task and task.id,
        "files": [file._asdict() for file in task.change.files] if task else [],
        "shared_with": [by_key[key].number for key in task.shared_with] if task else [],
        "last_message": task and task.last_message,
        "undone": bool(task and task.is_undone),
    }


def _done_json(task: TaskDone) -> dict[str, Any]:
    return {
        "task": task.label,
        "done_at": iso_time(task.at),
        "seconds": None if task.seconds is None else round(task.seconds),
        "used": {name: round(task.used[name], 1) if name in task.used else None for name in GaugeName},
        "commits": [commit.hash for commit in task.commits],
        "check": _check_json(task.check),
    }


def _check_json(check: CheckResult | None) -> dict[str, Any] | None:
    return {**check._asdict(), "passed": check.status == 0} if check else None
