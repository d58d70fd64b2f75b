"""The words in which the screen and `status` both describe a snapshot."""

from collections.abc import Sequence

from sessionwatch.config.values import RULE_FILES
from sessionwatch.model.agent import Activity, ActivityKind, AgentState, Job
from sessionwatch.model.gauges import (
    OLD_AFTER,
    Band,
    Gap,
    Gauge,
    clock_text,
    hours_text,
    percent_text,
    span_text,
    tokens_text,
)
from sessionwatch.model.progress import Document
from sessionwatch.model.run import RunStatus
from sessionwatch.model.snapshot import Snapshot, forecast
from sessionwatch.model.text import Message, Words, clean, msg

LARGE_CONTEXT = 100_000
CACHE_NOTICE = 300

BAND_NAMES = {
    Band.UNKNOWN: msg("unknown"),
    Band.GREEN: msg("green"),
    Band.YELLOW: msg("yellow"),
    Band.RED: msg("red"),
}
STATE_NAMES = {
    AgentState.IDLE: msg("idle"),
    AgentState.BUSY: msg("busy"),
    AgentState.WAITING: msg("waiting"),
    AgentState.LIMITED: msg("limited"),
    AgentState.UNKNOWN: msg("unknown"),
}
GAP_NAMES = {
    Gap.NO_READING: msg("no reading yet"),
    Gap.NOT_CONNECTED: msg("not connected"),
    Gap.AWAITING_REPLY: msg("after next reply"),
    Gap.RESET: msg("reset"),
    Gap.NOT_REPORTED: msg("not reported"),
    Gap.IMPOSSIBLE: msg("invalid value"),
}
_ACTIVITY_NAMES: dict[ActivityKind, Words] = {
    ActivityKind.THINKING: msg("Thinking"),
    ActivityKind.TOOL: msg("Using a tool"),
    ActivityKind.COMPACTING: msg("Compacting"),
    ActivityKind.ASKING: msg("Asking you"),
}
_PLAN_STATUS = {
    "in-progress": msg("in progress"),
    "paused": msg("paused"),
    "completed": msg("completed"),
    "blocked": msg("blocked"),
}


def age(gauge: Gauge, now: float) -> Message | None:
    """Only for a number that is old enough to doubt."""
    reading = gauge.reading
    if reading.as_of is None or now - reading.as_of < OLD_AFTER or reading.percent is reading.tokens is None:
        return None
    return msg("{span} ago", span=span_text(now - reading.as_of))


def switches(snapshot: Snapshot) -> list[Message]:
    """What session-protocol's two switches mean for the agent now."""
    rules, auto = snapshot.progress.has_rules_section, snapshot.conversation.auto
    if rules is None:
        return []
    if not rules:
        return [msg("The agent has no session rules, so it saves and wraps up only when told.")]
    after_a_task = {
        True: msg("auto is on: it takes the next task by itself."),
        False: msg("auto is off: it waits for you after each task."),
        None: msg("Whether auto is on is not known."),
    }
    return [msg("The agent has the session rules, so it saves by itself."), after_a_task[auto]]


def auto_without_rules(snapshot: Snapshot) -> Message | None:
    if snapshot.progress.has_rules_section is False and snapshot.conversation.auto:
        file = RULE_FILES[snapshot.agent.kind if snapshot.agent else "claude"].names[0]
        return msg("auto on does nothing until {file} has the session rules.", file=file)
    return None


def has_work_ahead(snapshot: Snapshot) -> bool:
    work = snapshot.progress.work
    return snapshot.agent is not None and not (work and work.is_complete)


def outlook(snapshot: Snapshot) -> list[Message]:
    """The forecast, while there is work for it to be about."""
    work = snapshot.progress.work
    if snapshot.agent is None or (work and work.current is None):
        return []
    return forecast(snapshot.history, snapshot.ctx, snapshot.five_hour, snapshot.now)


def activity_words(activity: Activity) -> Words:
    if activity.kind is ActivityKind.RETRYING:
        retry = msg("Retry {number}", number=activity.attempt) if activity.attempt else msg("Retrying")
        return msg("{retry}: {error}", retry=retry, error=activity.text) if activity.text else retry
    return activity.text or _ACTIVITY_NAMES.get(activity.kind, "")


def job_counts(jobs: Sequence[Job]) -> list[Message]:
    subagents = sum(job.is_subagent for job in jobs)
    shells = len(jobs) - subagents
    counts = (
        (subagents, msg("1 subagent"), msg("{count} subagents", count=subagents)),
        (shells, msg("1 shell"), msg("{count} shells", count=shells)),
    )
    return [one if count == 1 else several for count, one, several in counts if count]


def cache_warning(snapshot: Snapshot) -> Message | None:
    """Only while a word from the user could still spare a large context from being read again."""
    cold_at, tokens = snapshot.session.cache_cold_at, snapshot.ctx.reading.tokens or 0
    if cold_at is None or tokens < LARGE_CONTEXT or not has_work_ahead(snapshot):
        return None
    left, lifetime = cold_at - snapshot.now, cold_at - (snapshot.conversation.replied_at or 0)
    # A cache that lasts five minutes would otherwise be warned of from its start.
    is_near = 0 < left <= min(CACHE_NOTICE, lifetime / 2)
    if not is_near or snapshot.state not in (AgentState.IDLE, AgentState.WAITING):
        return None
    return msg(
        "The prompt cache expires in {span}; a reply after that rereads {count} tokens.",
        span=span_text(left),
        count=tokens_text(tokens),
    )


def conversation_facts(snapshot: Snapshot) -> list[tuple[Message, Words]]:
    """Those that the client tells, as labels and values."""
    session, compacts_at = snapshot.session, snapshot.ctx.reading.compacts_at
    rows: list[tuple[Message, Words]] = []
    if session.model:
        rows.append((msg("Model"), clean(session.model)))
    if session.compactions is not None:
        rows.append((msg("Compactions"), str(session.compactions)))
    if compacts_at is not None:
        rows.append((msg("Auto-compact"), msg("at ctx {percent}", percent=percent_text(compacts_at))))
    if (cold_at := session.cache_cold_at) is not None:
        time = clock_text(cold_at, snapshot.now)
        is_warm = cold_at > snapshot.now
        cache = msg("expires at {time}", time=time) if is_warm else msg("expired at {time}", time=time)
        rows.append((msg("Cache"), cache))
    return rows


def run_facts(run: RunStatus, now: float) -> list[Message]:
    """How far the run has come, and when it will end."""
    done = f"{run.tasks_done}/{run.bounds.tasks}" if run.bounds.tasks else run.tasks_done
    facts = [msg("{count} done since {time}", count=done, time=clock_text(run.started_at, now))]
    if run.is_last_task:
        facts.append(msg("stops after this task"))
    if run.ends_at:
        facts.append(msg("until {time}", time=clock_text(run.ends_at, now)))
    if run.bounds.max_seven_day:
        facts.append(msg("stops at 7d {percent}", percent=percent_text(run.bounds.max_seven_day)))
    return facts


def run_terms(run: RunStatus, now: float) -> list[Message]:
    """Its facts, and whatever else it was started with."""
    terms, bounds = run_facts(run, now), run.bounds
    if bounds.on_dialog == "decline":
        terms.append(msg("declines dialogs"))
    if bounds.is_fresh:
        terms.append(msg("starts fresh conversations"))
    if bounds.check:
        terms.append(msg("check: {command}", command=bounds.check))
    return terms


def goal_words(snapshot: Snapshot) -> Message | None:
    goal = snapshot.session.goal if snapshot.agent else None
    if goal is None:
        return None
    if goal.is_active:
        return msg("Goal: {objective}", objective=goal.objective)
    return msg("Goal, paused: {objective}", objective=goal.objective)


def several_agents(snapshot: Snapshot) -> Message:
    panes = ", ".join(agent.pane or str(agent.pid) for agent in snapshot.choices)
    return msg("several agents ({panes}); name one with --pane", panes=panes)


def waiting_count(count: int) -> Message:
    return msg("{count} waiting", count=count)


def list_title(document: Document | None, *, is_plan: bool) -> Message:
    if document and document.is_agents_own:
        return msg("Agent's own plan") if is_plan else msg("Agent's own list")
    return msg("Plan") if is_plan else msg("Todo")


def tally_text(document: Document) -> str:
    return f"{document.tally.done}/{document.tally.total}{'+' * document.is_partial}"


def done_of_total(document: Document) -> Message:
    total, done, hours = document.tally
    if not document.tasks:
        return msg("no tasks recognised")
    if document.is_partial:
        return msg("{done} of {total} done, and more that is not counted", done=done, total=total)
    if hours:
        return msg("{done} of {total} done, {hours} left", done=done, total=total, hours=hours_text(hours))
    return msg("{done} of {total} done", done=done, total=total)


def welcome_back(snapshot: Snapshot) -> list[tuple[Message, Words]]:
    """What someone coming back needs first, as labels and values."""
    progress, worktree = snapshot.progress, snapshot.worktree
    rows: list[tuple[Message, Words]] = []
    if progress.plan and progress.plan.status:
        rows.append((msg("Status"), _PLAN_STATUS.get(progress.plan.status, progress.plan.status)))
    for document in progress.documents:
        rows.append((list_title(document, is_plan=document is progress.plan), done_of_total(document)))
    if worktree:
        changed = msg("{branch}, {count} changed", branch=worktree.branch, count=len(worktree.changes))
        rows.append(
            (msg("Git"), changed if worktree.changes else msg("{branch}, clean", branch=worktree.branch))
        )
        if worktree.last_commit:
            rows.append((msg("Commit"), worktree.last_commit))
    if progress.next_step:
        rows.append((msg("Next"), progress.next_step))
    if progress.checkpoint_at is not None:
        span = span_text(snapshot.now - progress.checkpoint_at)
        is_timed = progress.traits.times_checkpoints
        saved = msg("{span} ago (due every 30m)", span=span) if is_timed else msg("{span} ago", span=span)
        rows.append((msg("Saved"), saved))
    return rows
