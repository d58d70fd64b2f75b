"""The one next step: the first rule that holds."""

from collections.abc import Iterator
from typing import NamedTuple

from sessionwatch.core.actions import Action
from sessionwatch.core.agent import AgentState
from sessionwatch.core.checkpoint import is_overdue
from sessionwatch.core.conversation import EventKind
from sessionwatch.core.gauges import Band, GaugeName
from sessionwatch.core.message import Message, msg
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.core.units import clock_text

BAND_ADVICE: dict[tuple[GaugeName, Band], Message] = {
    (GaugeName.FIVE_HOUR, Band.RED): msg("5h: finish this task, then wrap up"),
    (GaugeName.CTX, Band.RED): msg("ctx: compact now"),
    (GaugeName.SEVEN_DAY, Band.RED): msg("7d: blocking tasks only"),
    (GaugeName.CTX, Band.YELLOW): msg("ctx: prepare to compact"),
    (GaugeName.FIVE_HOUR, Band.YELLOW): msg("5h: one task at a time"),
    (GaugeName.SEVEN_DAY, Band.YELLOW): msg("7d: light tasks only"),
}


class Advice(NamedTuple):
    reason: str
    text: Message
    action: Action | None = None
    urgency: Band = Band.GREEN


def advise(snapshot: Snapshot, *, on_autopilot: bool = False) -> Advice:
    return next(_rules(snapshot, on_autopilot))


def band_advice(snapshot: Snapshot) -> list[Advice]:
    """A few words for each yellow or red gauge."""
    return [
        Advice(f"{name}-{band}", text, urgency=band)
        for (name, band), text in BAND_ADVICE.items()
        if snapshot.gauges[name].band is band
    ]


def needs_you(snapshot: Snapshot) -> Message | None:
    plan = snapshot.progress.plan
    if plan and plan.needs_you:
        return msg("Needs you: {question}", question=plan.needs_you)
    return msg("The plan is blocked.") if plan and plan.status == "blocked" else None


def has_wrapped_up(snapshot: Snapshot) -> bool:
    return snapshot.is_action(snapshot.conversation.last(EventKind.PROMPT), Action.FINISH)


def _rules(snapshot: Snapshot, on_autopilot: bool) -> Iterator[Advice]:
    state, conversation, work = snapshot.state, snapshot.conversation, snapshot.progress.work
    finish = None if has_wrapped_up(snapshot) else Action.FINISH
    resets_at = conversation.limit.resets_at if conversation.limit else None
    if state is AgentState.WAITING:
        yield Advice("dialog", msg("The agent is waiting for your answer."), urgency=Band.YELLOW)
    if state is AgentState.LIMITED or (snapshot.agent is None and (resets_at or 0) > snapshot.now):
        yield Advice("limited", limit_text(snapshot), urgency=Band.RED)
    if conversation.is_just_compacted:
        yield Advice("compacted", msg("Just compacted."), Action.RESUME, Band.YELLOW)
    if on_autopilot and snapshot.seven_day.band is Band.RED:
        # A person can pick blocking tasks only; autopilot cannot.
        yield Advice("7d-red", msg("7d is high: time to wrap up."), finish, Band.RED)
    if snapshot.five_hour.band is Band.RED:
        yield Advice("5h-red", msg("5h is high, and compacting will not help."), finish, Band.RED)
    if snapshot.ctx.band is Band.RED:
        yield Advice("ctx-red", msg("Context is high."), Action.CYCLE, Band.RED)
    if question := needs_you(snapshot):
        yield Advice("needs-you", question, urgency=Band.YELLOW)
    if is_overdue(snapshot):
        save = snapshot.phrases.get(Action.SAVE)
        action = Action.DONE if save and save.pauses else Action.SAVE
        yield Advice("unsaved", msg("Over 30 minutes of unsaved work."), action, Band.YELLOW)
    if work and work.tally.done == work.tally.total:
        yield Advice("complete", msg("Every task is done."), finish)
    if work and state is AgentState.IDLE:
        if conversation.is_new:
            yield Advice("fresh", msg("A new conversation."), Action.START)
        if finish is None:
            yield Advice("fresh", msg("Wrapped up, with tasks left."), Action.START)
        yield Advice("idle", msg("Idle, with open tasks."), Action.CONTINUE)
    yield from band_advice(snapshot)
    yield Advice(
        "ok", msg("Working. All is well.") if state is AgentState.BUSY else msg("Nothing to do now.")
    )


def limit_text(snapshot: Snapshot) -> Message:
    limit = snapshot.conversation.limit
    if limit is None or limit.resets_at is None:
        return msg("Usage limit reached.")
    return msg("Usage limit reached. It resets at {time}.", time=clock_text(limit.resets_at, snapshot.now))


class Mixup(NamedTuple):
    why: Message
    instead: Action


def mixup(action: Action, snapshot: Snapshot) -> Mixup | None:
    """The resume/continue check."""
    conversation = snapshot.conversation
    if snapshot.agent is None:
        return None
    if action is Action.CONTINUE and conversation.is_just_compacted:
        return Mixup(msg("After a compaction, continue makes the agent invent tasks."), Action.RESUME)
    is_strict = snapshot.progress.customs.resumes_only_after_compaction
    if action is Action.RESUME and is_strict and not conversation.is_just_compacted:
        why = msg("With no compaction, resume overwrites what was agreed in the conversation.")
        return Mixup(why, Action.START if conversation.is_new else Action.CONTINUE)
    return None
