"""Everything known at one moment, and the forecast that its recent past allows.

The screen, `status`, the cycle and autopilot all read a `Snapshot`. A forecast is silent until there are
enough samples.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from sessionwatch.model.actions import Action
from sessionwatch.model.agent import (
    Agent,
    AgentState,
    Conversation,
    Event,
    EventKind,
    Place,
    Session,
    same_words,
)
from sessionwatch.model.gauges import Gauge, GaugeName, clock_text
from sessionwatch.model.orders import Phrase
from sessionwatch.model.progress import Progress
from sessionwatch.model.run import Worktree
from sessionwatch.model.text import Message, Problem, msg

_ADDITION = r"Unattended run: |From sessionwatch: |无人值守运行：|来自 sessionwatch："
"""How autopilot's brief and the news of an undo begin, in each language."""
MAX_SAMPLES = 240
TASKS_NEEDED = 2
TASKS_AVERAGED = 5
PACE_WINDOW = 3600
PACE_NEEDS_SECONDS = 600
PACE_NEEDS_POINTS = 3


class Sample(NamedTuple):
    """The gauges at an earlier moment. Stored by position, so its fields never change."""

    at: float
    ctx: float
    done: int
    compacted_at: float | None
    """The conversation's latest compaction. Samples that share it lie on one climb."""
    five_hour: float | None
    resets_at: float | None


class Snapshot(NamedTuple):
    now: float
    project: Path
    progress: Progress
    gauges: Mapping[GaugeName, Gauge]
    phrases: Mapping[Action, Phrase]
    agent: Agent | None = None
    session: Session = Session()
    choices: tuple[Agent, ...] = ()
    """With no agent: those that could be meant, if the user must choose."""
    in_tmux: bool = False
    worktree: Worktree | None = None
    history: tuple[Sample, ...] = ()
    problems: tuple[Problem, ...] = ()
    warnings: tuple[Message, ...] = ()
    """What keeps the monitor itself from working fully."""
    monotonic: float | None = None
    """The monotonic clock at `now`."""
    direct_channel: str | None = None
    """The name of the agent's own channel, while that works and the user allows it."""
    worked_at: float | None = None
    """When a file other than the progress files last changed, as a run's restore points show. Else None."""
    agent_elsewhere: Message | None = None
    """With no agent: why the one in this window was not taken."""

    @property
    def clock(self) -> float:
        """For measuring durations: setting the time does not move it."""
        return self.now if self.monotonic is None else self.monotonic

    @property
    def channel(self) -> str | None:
        """How words would reach the agent."""
        if self.agent is None:
            return None
        return self.direct_channel or ("keys" if self.in_tmux and self.agent.pane else None)

    @property
    def state(self) -> AgentState:
        return self.session.state if self.agent else AgentState.UNKNOWN

    @property
    def conversation(self) -> Conversation:
        return self.session.conversation

    @property
    def ctx(self) -> Gauge:
        return self.gauges[GaugeName.CTX]

    @property
    def five_hour(self) -> Gauge:
        return self.gauges[GaugeName.FIVE_HOUR]

    @property
    def seven_day(self) -> Gauge:
        return self.gauges[GaugeName.SEVEN_DAY]

    @property
    def is_at_rest(self) -> bool:
        """Its own turn is over, though a subagent may still work in the background."""
        return self.state is AgentState.IDLE or (self.state is AgentState.BUSY and self.session.is_turn_over)

    @property
    def place(self) -> Place:
        """Where the transcript stands now."""
        return Place(self.session.id, self.conversation.position)

    def events_after(self, place: Place) -> list[Event]:
        """All of them if it is another conversation, since one can get its id only with its first prompt."""
        return self.conversation.after(place.position if place.session_id == self.session.id else -1)

    def is_action(self, prompt: Event | None, *actions: Action) -> bool:
        """Whether a prompt is one of these actions, in this project's words or as its bare keyword."""
        if prompt is None:
            return False
        phrases = [self.phrases[action] for action in actions if action in self.phrases]
        words = [*actions, *(phrase.idle for phrase in phrases), *(phrase.mid_turn for phrase in phrases)]
        return any(same_words(_gist(prompt.text), _gist(text)) for text in words)

    def is_halt(self, event: Event) -> bool:
        """Whether it is a prompt that tells the agent to stop or finish."""
        is_prompt = event.kind in (EventKind.PROMPT, EventKind.QUEUED)
        return is_prompt and self.is_action(event, Action.STOP, Action.FINISH)

    @property
    def is_left_unanswered(self) -> bool:
        """Escape before any output leaves the agent idle, and no trace in the transcript."""
        events = self.conversation.events
        return self.state is AgentState.IDLE and bool(events) and events[-1].kind is EventKind.PROMPT


def _gist(words: str) -> str:
    """Without what we add to an action's words, or a closing remark in brackets that varies."""
    own = re.split(_ADDITION, words, maxsplit=1)[0].lower().rstrip(".。 ")
    return re.sub(r"[(（][^()（）]*[)）]$", "", own).rstrip(".。 ")


def context_per_task(history: Sequence[Sample]) -> float | None:
    """Measured from one tick to the next, and never across a compaction."""
    ticks = [after for before, after in pairwise(history) if after.done > before.done]
    steps = [
        (after.ctx - before.ctx, after.done - before.done)
        for before, after in pairwise(ticks)
        if after.compacted_at == before.compacted_at and after.done > before.done and after.ctx >= before.ctx
    ][-TASKS_AVERAGED:]
    used, tasks = sum(step[0] for step in steps), sum(step[1] for step in steps)
    return used / tasks if len(steps) >= TASKS_NEEDED and used > 0 else None


def tasks_left(history: Sequence[Sample], ctx: Gauge) -> int | None:
    """How many more tasks fit before ctx turns red."""
    per_task, percent, zones = context_per_task(history), ctx.reading.percent, ctx.zones
    if per_task is None or percent is None or zones is None or percent > zones[1]:
        return None
    return int((zones[1] - percent) / per_task + 0.5)


def five_hour_full_at(history: Sequence[Sample], gauge: Gauge, now: float) -> float | None:
    """None unless the window fills before it resets. Idle time slows the pace."""
    percent, resets_at = gauge.reading.percent, gauge.reading.resets_at
    if percent is None or resets_at is None or percent >= 100:
        return None
    points = [
        (sample.at, sample.five_hour)
        for sample in history
        if sample.five_hour is not None
        and abs((sample.resets_at or 0) - resets_at) < 60
        and 0 <= now - sample.at <= PACE_WINDOW
    ]
    if len(points) < PACE_NEEDS_POINTS:
        return None
    elapsed, gained = now - points[0][0], percent - points[0][1]
    if elapsed < PACE_NEEDS_SECONDS or gained <= 0:
        return None
    full_at = now + (100 - percent) * elapsed / gained
    return full_at if full_at < resets_at else None


def forecast(history: Sequence[Sample], ctx: Gauge, five_hour: Gauge, now: float) -> list[Message]:
    lines = []
    if (tasks := tasks_left(history, ctx)) is not None:
        few = (msg("under 1 task of context left"), msg("about 1 task of context left"))
        lines.append(few[tasks] if tasks < 2 else msg("about {count} tasks of context left", count=tasks))
    if (full_at := five_hour_full_at(history, five_hour, now)) is not None:
        lines.append(msg("5h full at {time} at this pace", time=clock_text(full_at, now)))
    return lines
