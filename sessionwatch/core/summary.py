"""The words in which the screen and `status` both describe a snapshot."""

from sessionwatch.core.agent import AgentState
from sessionwatch.core.gauges import OLD_AFTER, Band, Gap, Gauge
from sessionwatch.core.message import Message, Words, msg
from sessionwatch.core.progress import Document
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.core.units import hours_text, span_text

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
    """session-protocol's stage, switch A and switch B."""
    rules, auto = snapshot.progress.switch_a, snapshot.conversation.auto
    if rules is None:
        return []
    switch_a = msg("A on") if rules else msg("A off")
    if auto is None:
        return [switch_a, msg("auto ?")]
    stage = [] if auto and not rules else [msg("stage {number}", number=1 + rules + auto)]
    return [*stage, switch_a, msg("auto on") if auto else msg("auto off")]


def idle_switch_b(snapshot: Snapshot) -> Message | None:
    if snapshot.progress.switch_a is False and snapshot.conversation.auto:
        return msg("auto on does nothing without the rules section in CLAUDE.md.")
    return None


def done_of_total(document: Document) -> Message:
    total, done, hours = document.tally
    if not document.tasks:
        return msg("no tasks recognised")
    if hours:
        return msg("{done} of {total} done, {hours} left", done=done, total=total, hours=hours_text(hours))
    return msg("{done} of {total} done", done=done, total=total)


def welcome_back(snapshot: Snapshot) -> list[tuple[Message, Words]]:
    """What someone coming back needs first, as labels and values."""
    progress, worktree = snapshot.progress, snapshot.worktree
    rows: list[tuple[Message, Words]] = []
    if progress.plan and progress.plan.status:
        rows.append((msg("Status"), _PLAN_STATUS.get(progress.plan.status, progress.plan.status)))
    for label, document in ((msg("Plan"), progress.plan), (msg("Todo"), progress.todo)):
        if document:
            rows.append((label, done_of_total(document)))
    if worktree:
        changed = msg("{branch}, {count} changed", branch=worktree.branch, count=len(worktree.changes))
        rows.append(
            (msg("Tree"), changed if worktree.changes else msg("{branch}, clean", branch=worktree.branch))
        )
        if worktree.last_commit:
            rows.append((msg("Commit"), worktree.last_commit))
    if progress.next_step:
        rows.append((msg("Next"), progress.next_step))
    if progress.checkpoint_at is not None:
        span = span_text(snapshot.now - progress.checkpoint_at)
        is_timed = progress.customs.times_checkpoints
        saved = msg("{span} ago (due every 30m)", span=span) if is_timed else msg("{span} ago", span=span)
        rows.append((msg("Saved"), saved))
    return rows
