"""Codex's state and gauges, from its rollout and its pane's title."""

import os
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path

from sessionwatch.agents.codex import rollouts
from sessionwatch.agents.codex.digest import CodexDigest
from sessionwatch.agents.codex.rollouts import Rollout
from sessionwatch.agents.driver import Observation
from sessionwatch.agents.transcript import Transcript
from sessionwatch.agents.usage import recency, with_limit
from sessionwatch.core.agent import Agent, AgentState, Session
from sessionwatch.core.gauges import Gap, GaugeName, Reading
from sessionwatch.protocols.locate import belongs_to
from sessionwatch.system import tmux
from sessionwatch.system.files import Signature, signature
from sessionwatch.system.processes import Process
from sessionwatch.system.tmux import Pane

TITLE_LAG = 2.0
OTHER_CONVERSATIONS = 3
PAST_ROLLOUTS_SEARCHED = 50


def state_in_title(title: str) -> AgentState | None:
    """The rollout has no event for an approval."""
    if title.startswith("[") and "Action Required" in title:
        return AgentState.WAITING
    return AgentState.BUSY if "\u2800" <= title[:1] <= "\u28ff" else None


class _Reader:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._rollout: Rollout | None = None
        self._transcripts: dict[Path, Transcript[CodexDigest]] = {}
        self._hints: dict[Path, Signature] = {}

    def _hints_changed(self, now: float) -> bool:
        before, self._hints = self._hints, {path: signature(path) for path in rollouts.hints(self._home, now)}
        return before != self._hints

    def _choose(self, rollout: Rollout | None, recent: Sequence[Rollout]) -> None:
        """The other recent conversations may know the account's windows better."""
        self._rollout = rollout
        paths = [it.path for it in (rollout, *recent[:OTHER_CONVERSATIONS]) if it]
        self._transcripts = {
            path: self._transcripts.get(path) or Transcript(path, CodexDigest) for path in paths
        }

    def _own(self) -> CodexDigest:
        for transcript in self._transcripts.values():
            transcript.refresh()
        return self._transcripts[self._rollout.path].digest if self._rollout else CodexDigest()

    def _observation(self, state: AgentState, now: float, look_again_in: float | None = None) -> Observation:
        own = self._own()
        conversation = own.conversation()._replace(auto=own.auto if self._rollout else False)
        readings = {GaugeName.CTX: own.context}
        for name in (GaugeName.FIVE_HOUR, GaugeName.SEVEN_DAY):
            known = [
                it.digest.windows[name] for it in self._transcripts.values() if name in it.digest.windows
            ]
            missing = Reading(gap=Gap.NOT_REPORTED if own.replied_at else Gap.AWAITING_REPLY)
            readings[name] = max(known, key=lambda it: recency(it.as_of, now), default=missing)
        rollout = self._rollout
        session = Session(
            with_limit(state, conversation, now), rollout and rollout.id, conversation, readings
        )
        is_incomplete = any(it.is_searching for it in self._transcripts.values())
        return Observation(
            session, frozenset(self._hints), rollout and rollout.path, look_again_in, is_incomplete
        )


class LiveFollower(_Reader):
    def __init__(self, agent: Agent, others_in: Callable[[Sequence[Pane]], list[Agent]]) -> None:
        super().__init__(agent.home)
        self._agent = agent
        self._others_in = others_in
        self._started_at = Process(agent.pid).started_at() or 0
        self._unsettled_until = self._looked_at = 0.0
        self._title = ""
        self._is_ambiguous = False

    def state_now(self, pane: Pane) -> AgentState:
        return self._state(pane.title)

    def _state(self, title: str) -> AgentState:
        if shown := state_in_title(title):
            return shown
        if self._is_ambiguous:
            return AgentState.UNKNOWN
        return AgentState.BUSY if self._own().is_in_turn else AgentState.IDLE

    def observe(self, now: float) -> Observation:
        is_news = self._hints_changed(now)
        if is_news:
            self._unsettled_until = now + TITLE_LAG
        is_unsettled = 0 < self._unsettled_until - now <= TITLE_LAG
        # tmux is asked during a turn and just after news, and never while idle.
        is_active = is_unsettled or self._state(self._title) in (AgentState.BUSY, AgentState.WAITING)
        if is_news or (is_active and abs(now - self._looked_at) >= 0.5):
            self._look(now, also_for_rollout=is_unsettled)
        return self._observation(self._state(self._title), now, 1.0 if is_active else None)

    def _look(self, now: float, *, also_for_rollout: bool) -> None:
        agent, self._looked_at = self._agent, now
        try:
            panes = tmux.list_panes()
        except tmux.TmuxError:
            panes = []
        self._title = next((pane.title for pane in panes if pane.id == agent.pane), "")
        if not also_for_rollout:
            return
        has_rival = any(it.pid != agent.pid and it.folder == agent.folder for it in self._others_in(panes))
        candidates = [
            rollout
            for rollout in rollouts.recent_rollouts(agent.home, self._started_at - 1)
            if rollout.is_users and os.path.realpath(rollout.folder) == str(agent.folder)
        ]
        names = rollouts.thread_names(agent.home)
        rollout = rollouts.match_rollout(candidates, names, self._title, agent.folder, has_rival=has_rival)
        self._is_ambiguous = rollout is None and has_rival and " | " in self._title
        self._choose(rollout, list(islice(rollouts.recent_rollouts(agent.home), OTHER_CONVERSATIONS)))


class PastFollower(_Reader):
    """The newest rollout of a project in which no agent is alive."""

    def __init__(self, project: Path) -> None:
        super().__init__(rollouts.codex_home())
        self._project = project

    def state_now(self, pane: Pane) -> AgentState:
        return AgentState.UNKNOWN

    def observe(self, now: float) -> Observation:
        if self._hints_changed(now):
            recent = list(islice(rollouts.recent_rollouts(self._home), PAST_ROLLOUTS_SEARCHED))
            ours = (it for it in recent if it.is_users and belongs_to(it.folder, self._project))
            rollout = next(ours, None)
            self._choose(rollout, recent if rollout else [])
        if self._rollout is None:
            return Observation(Session(), frozenset(self._hints) if self._home.is_dir() else frozenset())
        return self._observation(AgentState.UNKNOWN, now)
