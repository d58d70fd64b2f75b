"""Snapshots made without files, for the pure rules and the screen."""

from pathlib import Path

from sessionwatch.model.actions import Action
from sessionwatch.model.agent import Agent, AgentState, Conversation, Event, EventKind, Session
from sessionwatch.model.gauges import DEFAULT_THRESHOLDS, Gap, Gauge, GaugeName, Reading
from sessionwatch.model.orders import Phrase
from sessionwatch.model.progress import Document, Progress, ProtocolTraits
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.tasks import Task, TaskState

NOW = 1_800_000_000.0
AGENT = Agent("claude", 1, Path("/home/user/blog"), Path("/home/user/.claude"), "%1", "@1")
TODO = Path("/home/user/blog/docs/todolist.md")
PHRASES = {action: Phrase(action.value, action.value) for action in Action} | {
    Action.CYCLE: Phrase("save", "save, then pause"),
    Action.COMPACT: Phrase("/compact", "/compact"),
    Action.CLEAR: Phrase("/clear", "/clear"),
}


def events(*kinds, start=NOW - 100):
    """A string stands for a typed prompt."""
    return tuple(
        Event(EventKind.PROMPT, index, start + index, kind)
        if isinstance(kind, str)
        else Event(kind, index, start + index)
        for index, kind in enumerate(kinds)
    )


TALKED = Conversation(events("hello", EventKind.TURN_END), replied_at=NOW - 99)


def checklist(done, total, **fields):
    tasks = tuple(
        Task(f"Task {n}", TaskState.DONE if n < done else TaskState.OPEN, n + 1) for n in range(total)
    )
    return Document("docs/todolist.md", TODO, NOW, tasks=tasks, **fields)


def gauges(ctx=10, five_hour=10, seven_day=10, as_of=NOW):
    def reading(percent, **fields):
        if percent is None or isinstance(percent, Gap):
            return Reading(gap=percent or Gap.AWAITING_REPLY)
        return Reading(percent, as_of=as_of, **fields)

    readings = {
        GaugeName.CTX: reading(ctx, tokens=ctx * 4000 if isinstance(ctx, int) else None),
        GaugeName.FIVE_HOUR: reading(five_hour, resets_at=NOW + 7800),
        GaugeName.SEVEN_DAY: reading(seven_day, resets_at=NOW + 259_200),
    }
    return {name: Gauge(name, readings[name], threshold) for name, threshold in DEFAULT_THRESHOLDS.items()}


def snapshot(*percents, state="idle", conversation=TALKED, done=1, saved_at=NOW - 10, plan=None, **fields):
    progress = Progress(
        "session-protocol",
        plan,
        checklist(done, 3),
        checkpoint_files=(TODO,),
        checkpoint_at=saved_at,
        traits=ProtocolTraits(resumes_only_after_compaction=True),
    )
    session = Session(AgentState(state), "one", conversation)
    made = Snapshot(NOW, AGENT.folder, progress, gauges(*percents), PHRASES, AGENT, session, in_tmux=True)
    return made._replace(**fields)
