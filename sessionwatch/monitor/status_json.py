"""The reading that `status --json` prints and `sessionwatch.status` returns.

Fields may be added; none is ever removed or renamed.
"""

import time
from typing import Any, cast

from sessionwatch.config.values import Settings, say
from sessionwatch.journal.history import unread_run
from sessionwatch.model.agent import AgentState, Session
from sessionwatch.model.gauges import Gauge, GaugeName, iso_time
from sessionwatch.model.progress import Document
from sessionwatch.model.run import RunStatus
from sessionwatch.model.saving import compacted_unsaved
from sessionwatch.model.snapshot import Snapshot, five_hour_full_at, tasks_left
from sessionwatch.model.tasks import Task
from sessionwatch.monitor.advice import advise
from sessionwatch.monitor.history import History
from sessionwatch.monitor.monitor import Monitor, with_worktree
from sessionwatch.monitor.owner_file import run_status
from sessionwatch.monitor.summary import has_work_ahead
from sessionwatch.system.git import read_worktree
from sessionwatch.tasks.locate import Scope

SCHEMA = 1
Json = dict[str, Any]


def read_once(scope: Scope, settings: Settings) -> Json:
    snapshot = completed(Monitor(scope, settings).settled_snapshot(time.time()))
    return as_json(snapshot, settings.language, run_status(snapshot))


def completed(snapshot: Snapshot) -> Snapshot:
    """With what a live monitor gathers apart from the rest."""
    history = History(snapshot.session.id).samples if snapshot.session.id else ()
    return with_worktree(snapshot, read_worktree(snapshot.project))._replace(history=history)


def as_json(snapshot: Snapshot, language: str, run: RunStatus | None = None) -> Json:
    progress, agent, worktree = snapshot.progress, snapshot.agent, snapshot.worktree
    advice = advise(snapshot, on_autopilot=run is not None)
    goal, unread = snapshot.session.goal, unread_run(snapshot.project)
    history = snapshot.history if has_work_ahead(snapshot) else ()
    return {
        "schema": SCHEMA,
        "project": str(snapshot.project),
        "protocol": progress.protocol,
        "agent": agent
        and {
            "kind": agent.kind,
            "state": snapshot.state,
            "pane": agent.pane,
            "session_id": snapshot.session.id,
            "channel": snapshot.channel,
            "goal": goal and {"objective": goal.objective, "active": goal.is_active},
        },
        "activity": _activity(snapshot.session) if agent else None,
        "gauges": {name: _gauge(gauge) for name, gauge in snapshot.gauges.items()},
        "advice": {"reason": advice.reason, "action": advice.action, "text": say(advice.text, language)},
        "plan": progress.plan and _document(progress.plan),
        "todo": progress.todo and _document(progress.todo),
        "problems": [
            {"file": problem.file, "line": problem.line, "message": say(problem.message, language)}
            for problem in snapshot.problems
        ],
        "next_step": progress.next_step,
        "checkpoint": {
            "saved_at": iso_time(progress.checkpoint_at),
            "compacted_unsaved": compacted_unsaved(snapshot),
        },
        "forecast": {
            "tasks_left": tasks_left(history, snapshot.ctx),
            "5h_full_at": iso_time(five_hour_full_at(history, snapshot.five_hour, snapshot.now)),
        },
        "autopilot": run and _run(run, language),
        "git": worktree
        and {
            "branch": worktree.branch,
            "changed": len(worktree.changes),
            "last_commit": worktree.last_commit,
        },
        "other_windows": {gauge.name: _gauge(gauge) for gauge in other_windows(snapshot)},
        "limit": _limit(snapshot, language),
        "unread_report": unread
        and {"run": unread.run, "reason": unread.reason, "text": say(unread.text, language)},
    }


def other_windows(snapshot: Snapshot) -> list[Gauge]:
    """The usage windows that are neither 5h nor 7d, such as Codex's 30d. They take 7d's thresholds."""
    return [
        snapshot.seven_day._replace(name=cast("GaugeName", length), reading=reading)
        for length, reading in snapshot.session.other_windows
    ]


def _limit(snapshot: Snapshot, language: str) -> Json | None:
    """A limit stays in force after the agent that reached it has gone."""
    limit = snapshot.conversation.limit
    if limit is None or not (snapshot.state is AgentState.LIMITED or (limit.resets_at or 0) > snapshot.now):
        return None
    return {
        "name": limit.name and say(limit.name, language),
        "weekly": limit.is_weekly,
        "resets_at": iso_time(limit.resets_at),
    }


def _activity(session: Session) -> Json | None:
    activity = session.activity
    return activity and {
        "kind": activity.kind,
        "text": activity.text,
        "since": iso_time(activity.since),
        "attempt": activity.attempt,
        "jobs": [
            {
                "kind": "subagent" if job.is_subagent else "shell",
                "name": job.name,
                "since": iso_time(job.since),
            }
            for job in session.jobs
        ],
    }


def _run(run: RunStatus, language: str) -> Json:
    return {
        "started_at": iso_time(run.started_at),
        "ends_at": iso_time(run.ends_at),
        "max_7d": run.bounds.max_seven_day,
        "check": run.bounds.check,
        "fresh": run.bounds.is_fresh,
        "tasks_done": run.tasks_done,
        "steps_left": run.steps_left,
        "waiting_for": run.pause and say(run.pause, language),
        "pid": run.pid,
        "headless": run.is_headless,
        "id": run.id,
        "task": run.task,
        "paused_by_user": run.is_paused_by_user,
        "max_tasks": run.bounds.tasks,
        "stops_after_task": run.is_last_task,
        "on_dialog": run.bounds.on_dialog,
    }


def _gauge(gauge: Gauge) -> Json:
    reading = gauge.reading
    own = (
        {"tokens": reading.tokens, "compacts_at": reading.compacts_at}
        if gauge.name is GaugeName.CTX
        else {"resets_at": iso_time(reading.resets_at)}
    )
    return {
        "percent": reading.percent,
        "band": gauge.band,
        **own,
        "as_of": iso_time(reading.as_of),
        "unknown_because": reading.gap,
    }


def _document(document: Document) -> Json:
    total, done, hours_left = document.tally
    return {
        "file": document.file,
        "agents_own": document.is_agents_own,
        "partial": document.is_partial,
        "status": document.status,
        "needs_you": document.needs_you,
        "total": total,
        "done": done,
        "hours_left": _hours(hours_left),
        "tasks": [_task(task) for task in document.tasks],
    }


def _task(task: Task) -> Json:
    return {
        "id": task.id,
        "title": task.title,
        "state": task.state,
        "hours": _hours(task.hours),
        "line": task.line,
        "group": task.is_group,
        "waits_for": task.waits_for,
        "children": [_task(child) for child in task.children],
        "question": task.question,
        "optional": task.is_optional,
    }


def _hours(hours: float | None) -> float | None:
    return None if hours is None else int(hours) if hours == int(hours) else round(hours, 4)
