"""What the user should do next: the first rule in `_rules` that holds."""

from collections.abc import Iterator
from typing import NamedTuple

from sessionwatch.model.actions import Action
from sessionwatch.model.agent import ActivityKind, AgentState, EventKind
from sessionwatch.model.gauges import Band, GaugeName, clock_text, span_text
from sessionwatch.model.saving import is_overdue
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.tasks import TaskState, lightest, most_awaited, walk
from sessionwatch.model.text import Message, msg
from sessionwatch.monitor.replies import question_in

HANG_AFTER = 15 * 60

BAND_ADVICE: dict[tuple[GaugeName, Band], Message] = {
    (GaugeName.FIVE_HOUR, Band.RED): msg("5h is nearly used up: finish this task."),
    (GaugeName.CTX, Band.RED): msg("The context is nearly full: compact now."),
    (GaugeName.SEVEN_DAY, Band.RED): msg("7d is nearly used up: urgent tasks only."),
    (GaugeName.CTX, Band.YELLOW): msg("The context is filling up."),
    (GaugeName.FIVE_HOUR, Band.YELLOW): msg("5h is running low: one task at a time."),
    (GaugeName.SEVEN_DAY, Band.YELLOW): msg("7d is running low: small tasks only."),
}


class Advice(NamedTuple):
    reason: str
    text: Message
    action: Action | None = None
    urgency: Band = Band.GREEN


JUST_COMPACTED = Advice("compacted", msg("Just compacted."), Action.RESUME, Band.YELLOW)
FIVE_HOUR_HIGH = Advice("5h-red", msg("5h is high, and compacting will not help."), Action.FINISH, Band.RED)
CONTEXT_HIGH = Advice("ctx-red", msg("Context is high."), Action.CYCLE, Band.RED)
NEW_CONVERSATION = Advice("fresh", msg("A new conversation."), Action.START)
WRAPPED_UP = Advice("fresh", msg("Wrapped up, with tasks left."), Action.START)
WRAPPED_UP_AND_FULL = Advice("fresh", msg("Wrapped up. Go on in a new conversation."))
IDLE = Advice("idle", msg("Idle, with open tasks."), Action.CONTINUE)


def advise(snapshot: Snapshot, *, on_autopilot: bool = False) -> Advice:
    return next(_rules(snapshot, on_autopilot))


def is_due_a_resume(snapshot: Snapshot) -> bool:
    """Not if the turn went on after the compaction, and has filled the context again."""
    conversation = snapshot.conversation
    latest = conversation.last(EventKind.COMPACTION, EventKind.TOOL)
    is_full_again = latest is not None and latest.kind is EventKind.TOOL and snapshot.ctx.band is Band.RED
    return conversation.is_just_compacted and not is_full_again


def band_advice(snapshot: Snapshot) -> list[Advice]:
    """A few words for each yellow or red gauge."""
    is_outdated = is_due_a_resume(snapshot) or has_wrapped_up(snapshot)
    return [
        Advice(
            f"{name}-{band}",
            _with_task(text, band, snapshot) if name is GaugeName.SEVEN_DAY else text,
            urgency=band,
        )
        for (name, band), text in BAND_ADVICE.items()
        if snapshot.gauges[name].band is band and not (name is GaugeName.CTX and is_outdated)
    ]


def _with_task(advice: Message, band: Band, snapshot: Snapshot) -> Message:
    work = snapshot.progress.work
    task = work and (most_awaited if band is Band.RED else lightest)(work.tasks)
    return msg("{advice} For example: {task}", advice=advice, task=task.label) if task else advice


def question_for_user(snapshot: Snapshot) -> str | None:
    return next((it.needs_you for it in snapshot.progress.documents if it.needs_you), None)


def needs_you(snapshot: Snapshot) -> Message | None:
    plan = snapshot.progress.plan
    if question := question_for_user(snapshot):
        return msg("Needs you: {question}", question=question)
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
    if is_due_a_resume(snapshot):
        yield JUST_COMPACTED
    if on_autopilot and snapshot.seven_day.band is Band.RED:
        # A person can pick blocking tasks only; autopilot cannot.
        yield Advice("7d-red", msg("7d is high: time to wrap up."), finish, Band.RED)
    if snapshot.five_hour.band is Band.RED:
        yield FIVE_HOUR_HIGH._replace(action=finish)
    if snapshot.ctx.band is Band.RED and (finish or on_autopilot):
        yield CONTEXT_HIGH
    if not on_autopilot and (question := needs_you(snapshot)):
        yield Advice("needs-you", question, urgency=Band.YELLOW)
    if is_overdue(snapshot):
        yield overdue_save(snapshot)
    if work and work.current is None:
        yield with_no_task_to_take(snapshot, finish)
    if conversation.failure and state is AgentState.IDLE:
        failure = conversation.failure
        again = None if failure.is_permanent else Action.CONTINUE
        yield Advice("error", msg("The last turn failed: {error}", error=failure.gist), again, Band.YELLOW)
    if work and state is AgentState.IDLE:
        if not on_autopilot and (asked := question_in(conversation.last_message or "")):
            # To go on would be to say yes.
            yield Advice("question", msg("The agent asks: {question}", question=asked), urgency=Band.YELLOW)
        if conversation.is_new:
            yield NEW_CONVERSATION
        if finish is None:
            yield WRAPPED_UP_AND_FULL if snapshot.ctx.band is Band.RED else WRAPPED_UP
        yield IDLE
    activity = snapshot.session.activity
    if state is AgentState.BUSY and activity and activity.kind is ActivityKind.RETRYING:
        yield Advice("retrying", msg("The API is failing; the agent is retrying."), urgency=Band.YELLOW)
    if hang := hang_text(snapshot):
        yield Advice("silent", hang, urgency=Band.YELLOW)
    yield from band_advice(snapshot)
    yield Advice(
        "ok", msg("Working. All is well.") if state is AgentState.BUSY else msg("Nothing to do now.")
    )


def overdue_save(snapshot: Snapshot) -> Advice:
    save = snapshot.phrases.get(Action.SAVE)
    action = Action.DONE if save and save.pauses else Action.SAVE
    return Advice("unsaved", msg("Over 30 minutes of unsaved work."), action, Band.YELLOW)


def with_no_task_to_take(snapshot: Snapshot, finish: Action | None = None) -> Advice:
    """Why a list that has tasks offers none to work on."""
    work, command = snapshot.progress.work, snapshot.progress.traits.after_completion
    if work and work.is_complete:
        done = (
            msg("Every task is done. Next: {command}", command=command)
            if command
            else msg("Every task is done.")
        )
        return Advice("complete", done, finish)
    left = [
        it for it in walk(work.tasks if work else ()) if not (it.is_group or it.state.finished or it.is_spare)
    ]
    if not left:
        text = msg("The counted tasks are done, but the list holds more that could not be counted.")
        return Advice("uncounted", text, urgency=Band.YELLOW)
    if all(task.children and task.state is not TaskState.BLOCKED for task in left):
        return Advice("unticked", msg("Only the parents of finished tasks are left to tick."), Action.DONE)
    return Advice("blocked", msg("Only blocked tasks are left."), urgency=Band.YELLOW)


def hang_text(snapshot: Snapshot) -> Message | None:
    silence = snapshot.now - (snapshot.session.heard_at or snapshot.now)
    if snapshot.state is not AgentState.BUSY or silence < HANG_AFTER:
        return None
    return msg("The agent is busy, but has been silent for {span}.", span=span_text(silence))


def limit_text(snapshot: Snapshot) -> Message:
    limit = snapshot.conversation.limit
    reached = msg("Usage limit reached.")
    if limit and limit.name:
        reached = msg("Reached {limit}.", limit=limit.name)
    if limit is None or limit.resets_at is None:
        return reached
    return msg(
        "{reached} It resets at {time}.", reached=reached, time=clock_text(limit.resets_at, snapshot.now)
    )


class Mixup(NamedTuple):
    why: Message
    instead: Action


def mixup(action: Action, snapshot: Snapshot) -> Mixup | None:
    """The resume/continue check."""
    conversation = snapshot.conversation
    if snapshot.agent is None:
        return None
    if action is Action.CONTINUE and conversation.is_just_compacted:
        return Mixup(msg("After a compaction, the agent must first reread the files."), Action.RESUME)
    is_strict = snapshot.progress.traits.resumes_only_after_compaction
    if action is Action.RESUME and is_strict and not conversation.is_just_compacted:
        why = msg("Nothing was compacted, so the agent need not reread the files.")
        return Mixup(why, Action.START if conversation.is_new else Action.CONTINUE)
    return None
