"""Everything known at one moment. The screen, `status`, the cycle and autopilot all read this."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from sessionwatch.core.actions import Action
from sessionwatch.core.agent import Agent, AgentState, Session
from sessionwatch.core.conversation import Conversation, Event, EventKind, Place, same_words
from sessionwatch.core.forecast import Sample
from sessionwatch.core.gauges import Gauge, GaugeName
from sessionwatch.core.message import Message, Problem
from sessionwatch.core.orders import Phrase as Phrase
from sessionwatch.core.progress import Progress
from sessionwatch.core.worktree import Worktree

_ADDITION = r"Unattended run: |From sessionwatch: |无人值守运行：|来自 sessionwatch："
"""How autopilot's brief and the news of an undo begin, in each language."""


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
