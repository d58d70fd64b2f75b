"""Codex's state and gauges, from its rollout and its pane."""

import os
import time
from itertools import islice
from pathlib import Path

from sessionwatch.agents.codex import rollouts, threads
from sessionwatch.agents.codex.digest import CodexDigest, activity_of
from sessionwatch.agents.codex.reader import OTHER_CONVERSATIONS, RolloutReader
from sessionwatch.agents.codex.terminal import CodexSettings, mode_warning, read_settings, runs_elsewhere
from sessionwatch.agents.codex.threads import CodexThread, Terminal
from sessionwatch.agents.driver import Follower, Observation
from sessionwatch.agents.transcript import ENDS_TURN, with_limit
from sessionwatch.model.agent import Activity, ActivityKind, Agent, AgentState, EventKind, Goal, Job, Session
from sessionwatch.model.gauges import Gap, GaugeName, Reading
from sessionwatch.system.files import Signature, signature
from sessionwatch.system.processes import Process
from sessionwatch.system.tmux import Pane
from sessionwatch.tasks.locate import belongs_to

TITLE_LAG = 3.0
"""The screen follows the files within this time."""
PAST_ROLLOUTS_SEARCHED = 50
_ACTIVE_POLL = 1.0
_IDLE_POLL = 5.0
_QUIT_TAKES = 10.0


def state_in_title(title: str) -> AgentState | None:
    """The rollout has no event for an approval."""
    if title.startswith("[") and "Action Required" in title:
        return AgentState.WAITING
    return AgentState.BUSY if "\u2800" <= title[:1] <= "\u28ff" else None


class _Hints:
    """The files that change when a conversation begins, is resumed, or gets a prompt."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self.seen: dict[Path, Signature] = {}

    def have_changed(self, now: float) -> bool:
        before, self.seen = self.seen, {path: signature(path) for path in rollouts.hints(self._home, now)}
        return before != self.seen


class LiveFollower(Follower):
    """Follows a running Codex terminal, through whichever thread it has open."""

    def __init__(self, agent: Agent) -> None:
        self._agent, self._process = agent, Process(agent.pid)
        self._arguments = self._process.arguments()
        self._reader, self._hints = RolloutReader(agent.home), _Hints(agent.home)
        self._view = threads.PaneView()
        self._on_screen: Activity | None = None
        self._shown_folder: Path | None = None
        self._thread: CodexThread | None = None
        self._has_crashed: bool | None = None
        self._is_ambiguous = self._can_switch_unseen = self._was_in_turn = False
        self._looked_at = self._chosen_at = self._unsettled_until = -_IDLE_POLL

    def state_now(self, pane: Pane) -> AgentState:
        if shown := state_in_title(pane.title):
            return shown
        now = time.time()
        self._look(now, is_unsettled=self._read_news(now))
        return self._state()

    def observe(self, now: float) -> Observation:
        if not self._process.is_alive():
            return self._last_observation(now)
        is_unsettled = self._read_news(now)
        poll = self._poll(is_unsettled=is_unsettled)
        if poll and time.monotonic() - self._looked_at >= poll / 2:
            self._look(now, is_unsettled=is_unsettled)
        state, own = self._state(), self._reader.own
        session = self._reader.session(now, read_settings(self._agent.home, self._arguments))
        end = session.conversation.last(*ENDS_TURN)
        if state is AgentState.BUSY and not own.is_in_turn and end and abs(now - end.at) < TITLE_LAG:
            state = AgentState.IDLE  # the screen has yet to catch up
        jobs, heard_at = self._jobs(own)
        session = session._replace(
            state=with_limit(state, session.conversation, now),
            id=self._thread.id if self._thread else session.id,
            activity=activity_of(state, own, session.conversation, self._on_screen),
            jobs=jobs,
            heard_at=max(session.heard_at or 0, heard_at) or None,
            goal=self._goal(session, now),
        )
        if not self._reader.rollout and self._footer_says("Plan mode"):  # no file says so before a prompt
            session = session._replace(mode_warning=mode_warning(None, is_planning=True))
        if self._is_ambiguous:
            readings = {**session.readings, GaugeName.CTX: Reading(gap=Gap.NO_READING)}
            session = session._replace(readings=readings, compactions=None)
        return Observation(
            session,
            frozenset(self._hints.seen),
            self._reader.rollout and self._reader.rollout.path,
            self._poll(is_unsettled=is_unsettled),
            self._reader.is_searching,
            self._shown_folder or (Path(own.folder) if own.folder else None),
        )

    def with_details(self, observation: Observation, now: float) -> Observation:
        return self._reader.with_plan(observation)

    def _goal(self, session: Session, now: float) -> Goal | None:
        """An active goal starts each turn at once. One that the model has ended may leave no line."""
        goal, end = session.goal, session.conversation.last(*ENDS_TURN)
        has_ended = end is not None and end.kind is EventKind.TURN_END and not self._reader.own.is_in_turn
        is_resting = has_ended and now - self._reader.own.at > TITLE_LAG
        if goal and is_resting and not self._footer_says("Pursuing goal"):
            return goal._replace(is_active=False)
        return goal

    def _footer_says(self, words: str) -> bool:
        return any(words in row for row in self._view.screen.footer[-1:])

    def _read_news(self, now: float) -> bool:
        """Whether there has just been any. A turn's end counts, since a dialog can follow it."""
        self._reader.refresh()
        was_in_turn, self._was_in_turn = self._was_in_turn, self._reader.own.is_in_turn
        if self._hints.have_changed(now) or was_in_turn != self._was_in_turn:
            self._unsettled_until = time.monotonic() + TITLE_LAG
            self._looked_at = self._chosen_at = -_IDLE_POLL
        return time.monotonic() < self._unsettled_until

    def _poll(self, *, is_unsettled: bool) -> float | None:
        """tmux is asked during a turn and just after news. While idle, only if no file would tell."""
        if is_unsettled or self._state() in (AgentState.BUSY, AgentState.WAITING):
            return _ACTIVE_POLL
        return _IDLE_POLL if self._can_switch_unseen else None

    def _state(self) -> AgentState:
        if self._on_screen and self._on_screen.kind is ActivityKind.ASKING:
            return AgentState.WAITING
        shown = state_in_title(self._view.title)
        # The title and the status row are those of whichever conversation has the keys.
        if shown is AgentState.WAITING or (shown and not self._view.screen.shows_other_conversation):
            return shown
        is_starting = self._view.screen.may_be_starting and not (self._thread or self._reader.rollout)
        if self._is_ambiguous or is_starting or runs_elsewhere(self._arguments):
            return AgentState.UNKNOWN
        own = self._reader.own
        is_in_turn = own.is_in_turn and own.turn_seen_at >= self._loaded_at
        return AgentState.BUSY if is_in_turn or self._on_screen else AgentState.IDLE

    @property
    def _loaded_at(self) -> float:
        """A time in the future was stamped before the clock was set back, and proves nothing."""
        return self._thread.loaded_at - 1 if self._thread and self._thread.loaded_at <= time.time() else 0

    def _look(self, now: float, *, is_unsettled: bool) -> None:
        before, self._view = self._view, threads.view_of(self._agent.pane)
        self._looked_at = time.monotonic()
        seen, last = self._view.screen.activity, self._on_screen
        self._on_screen = seen and seen._replace(since=last.since if last and last.kind is seen.kind else now)
        is_due = is_unsettled and self._looked_at - self._chosen_at >= _ACTIVE_POLL / 2
        if is_due or _labels(before) != _labels(self._view):
            self._chosen_at = self._looked_at
            self._find_thread()

    def _find_thread(self) -> None:
        agent, view = self._agent, self._view
        if view.screen.shows_other_conversation:
            if self._thread:
                return
            view = threads.PaneView()
        ours = threads.terminal_of(self._process, self._shown_folder or agent.folder, agent.home, view)
        loaded, followed = threads.loaded_threads(agent.home), self._thread
        found = threads.candidates(
            loaded, ours, lambda: threads.other_terminals(agent), followed and followed.id
        )
        if not view.screen.footer and followed in found:
            found = [followed]  # a dialog hides the footer, and changes no thread
        self._thread = found[0] if len(found) == 1 else None
        rollout = self._thread and self._thread.rollout
        self._is_ambiguous = not self._thread and any(it.rollout for it in found)
        if not found:
            rollout = self._match_by_title(ours)
        if ours.labels.folder or (self._thread and self._thread.id) != (followed and followed.id):
            self._shown_folder = ours.labels.folder
        self._can_switch_unseen = len(loaded) > 1
        self._reader.choose(rollout, list(islice(rollouts.recent_rollouts(agent.home), OTHER_CONVERSATIONS)))

    def _match_by_title(self, ours: Terminal) -> rollouts.Rollout | None:
        agent, title = self._agent, self._view.title
        has_rival = any(it.folder == agent.folder for it in threads.other_terminals(agent))
        candidates = [
            rollout
            for rollout in rollouts.recent_rollouts(agent.home, ours.started_at - 1)
            if rollout.is_users
            and os.path.realpath(rollout.folder) == str(ours.labels.folder or agent.folder)
        ]
        names = rollouts.thread_names(agent.home)
        rollout = rollouts.match_rollout(candidates, names, title, agent.folder, has_rival=has_rival)
        self._is_ambiguous = rollout is None and has_rival and bool(candidates)
        return rollout

    def _jobs(self, own: CodexDigest) -> tuple[tuple[Job, ...], float]:
        """Also when a subagent last wrote to its own rollout."""
        shells, subagents = own.under_way.shells, own.under_way.subagents
        jobs = tuple(
            it for it in (*subagents.values(), *shells.values()) if (it.since or 0) >= self._loaded_at
        )
        found = (rollouts.find_rollout(self._agent.home, thread) for thread in subagents)
        return jobs, max((rollouts.modified_at(it.path) for it in found if it), default=0)

    def _last_observation(self, now: float) -> Observation:
        self._reader.refresh()
        if self._has_crashed is None:
            self._has_crashed = threads.shows_a_crash(self._agent.pane) if self._agent.pane else None
        if self._has_crashed is None:
            has_quit = rollouts.modified_at(self._agent.home / rollouts.COMMANDS_USED) >= now - _QUIT_TAKES
            self._has_crashed = self._reader.own.is_in_turn and not has_quit
        session = self._reader.session(now, CodexSettings())
        return Observation(session._replace(has_crashed=self._has_crashed), frozenset(self._hints.seen))


def _labels(view: threads.PaneView) -> tuple[list[str], tuple[str, ...]]:
    return rollouts.title_parts(view.title.rpartition("Action Required")[2]), view.screen.footer[:1]


class PastFollower(Follower):
    """The newest rollout of a project in which no agent is alive."""

    def __init__(self, project: Path) -> None:
        self._home, self._project = rollouts.codex_home(), project
        self._reader, self._hints = RolloutReader(self._home), _Hints(self._home)

    def state_now(self, pane: Pane) -> AgentState:
        return AgentState.UNKNOWN

    def observe(self, now: float) -> Observation:
        reader = self._reader
        reader.refresh()
        if self._hints.have_changed(now):
            recent = list(islice(rollouts.recent_rollouts(self._home), PAST_ROLLOUTS_SEARCHED))
            ours = (it for it in recent if it.is_users and belongs_to(it.folder, self._project))
            rollout = next(ours, None)
            reader.choose(rollout, recent if rollout else [])
        sources = frozenset(self._hints.seen) if self._home.is_dir() else frozenset()
        if reader.rollout is None:
            return Observation(Session(), sources)
        session = reader.session(now, read_settings(self._home, ()))
        return Observation(session, sources, reader.rollout.path, is_incomplete=reader.is_searching)

    def with_details(self, observation: Observation, now: float) -> Observation:
        return self._reader.with_plan(observation)
