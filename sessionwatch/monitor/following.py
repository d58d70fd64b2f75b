"""The agent's half of a snapshot: which agent, in which project, and what it reports.

The current folder's project wins: an agent that works elsewhere is taken only if the user names its pane.
With several agents that could be meant, none is taken, and the user is asked. Once an agent is followed,
the project moves with it, as when it enters a worktree.
"""

import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from sessionwatch.agents.driver import ChannelFacts, ChannelProbe, Follower, Observation
from sessionwatch.agents.registry import DRIVERS, PROCESS_NAMES, find_agents
from sessionwatch.config.values import main_checkout
from sessionwatch.model.agent import Agent, AgentState, Session
from sessionwatch.model.gauges import Gap, Gauge, GaugeName, Reading, Threshold, gauge_of
from sessionwatch.model.text import Message, msg
from sessionwatch.system import processes, tmux
from sessionwatch.system.files import Signature, is_checkout, signature
from sessionwatch.system.processes import Process
from sessionwatch.tasks.locate import Scope, belongs_to, find_project

SEARCH_AFTER_START = 20
SEARCH_AFTER_CRASH = 900
ASK_STRANGERS_EVERY = 5.0
"""Another agent may yet resume our conversation, but reading it is not cheap."""


class Arrivals:
    """Notices that an agent's process has started, at the cost of one listing of processes."""

    def __init__(self) -> None:
        self._pids: set[int] = set()
        self._young: set[int] = set()

    def among(self, pids: set[int]) -> set[int]:
        """A process is looked at twice, because it gets its name only when it has finished starting."""
        new = pids - self._pids if self._pids else set()
        watched, self._pids, self._young = new | self._young, pids, new
        return {pid for pid in watched if Process(pid).is_named(PROCESS_NAMES)}


def works_in(agent: Agent, project: Path) -> bool:
    """Whether it works in this project, or in one of the project's git worktrees."""
    if belongs_to(str(agent.folder), project):
        return True
    own = _project_of(agent)
    return find_project(project) in (own, main_checkout(own))


class AgentChooser:
    """Stays with its agent while that lives, and asks tmux again only when something has started or ended."""

    def __init__(self, scope: Scope, project: Path) -> None:
        self.agent: Agent | None = None
        self.choices: tuple[Agent, ...] = ()
        self.warning: Message | None = None
        self.elsewhere: Message | None = None
        """Why the agent in this window, or in the named pane, was not taken."""
        self.project = project
        self.is_settled = False
        """The agent was named, chosen or found in this window. Any other yields to one that starts here."""
        self._pane, self._pid, self._is_project_named = scope.pane, scope.pid, scope.folder is not None
        self._process = Process(0)
        self._passed_over: set[int] = set()
        self._arrivals = Arrivals()
        self._search_until = 0.0
        self._searched_at = float("-inf")

    def everyone(self) -> list[Agent]:
        return find_agents(self._panes())

    def choose(self, agent: Agent) -> None:
        self._pane = self._pane and agent.pane
        self._adopt(agent, self.everyone())
        self.is_settled = True

    def pin(self, agent: Agent) -> None:
        """Takes an agent that the caller has found, with no search. Only its resumption can succeed it."""
        self._pid = agent.pid
        self._adopt(agent, [])
        self.is_settled = True

    def expect_return(self, now: float) -> None:
        """A resumed conversation may be announced by no file that we watch."""
        self._search_until = now + SEARCH_AFTER_CRASH

    def refresh(self, now: float, *, has_news: bool, resumes: Callable[[Agent], bool] | None = None) -> None:
        """`has_news`: an agent's files have changed. `resumes`: it holds our last agent's conversation."""
        is_alive = self.agent is not None and self._process.is_alive()
        self.is_settled &= is_alive
        if self.is_settled:
            self._arrivals = Arrivals()
            return
        if tmux.is_inside() and self._arrivals.among(processes.all_pids()):
            self._search_until = max(self._search_until, now + SEARCH_AFTER_START)
        has_lost_one = (self.agent and not is_alive) or not all(
            Process(it.pid).is_alive() for it in self.choices
        )
        is_due = now - self._searched_at >= 1 and (now < self._search_until or self.warning)
        if has_lost_one or has_news or is_due:
            self._searched_at = now
            self._search(resumes)

    def _search(self, resumes: Callable[[Agent], bool] | None) -> None:
        panes = self._panes()
        # A hiccup of tmux or a half-written file must not cost us an agent that is alive.
        is_alive = self.agent is not None and self._process.is_alive()
        if is_alive and self.warning:
            return
        agents = find_agents(panes)
        # When our agent exits, keys must not quietly start going to one that was there all along.
        newcomers = [agent for agent in agents if agent.pid not in self._passed_over]
        if resumes and not is_alive and (heir := next(filter(resumes, newcomers), None)):
            self._pane = self._pane and (heir.pane or self._pane)
            self._adopt(heir, agents)
            self.is_settled = True
            return
        window = tmux.own_window(panes)
        if self._pid:
            found = [agent for agent in agents if agent.pid == self._pid]
        else:
            found = self._candidates(agents, window)
        fresh = [agent for agent in found if agent in newcomers]
        if len(fresh) == 1:
            self._adopt(fresh[0], agents)
            self.is_settled = bool(self._pid or self._pane or (window and fresh[0].window == window))
        elif not is_alive:
            self.agent, self.choices = None, tuple(found)

    def _candidates(self, agents: list[Agent], window: str | None) -> list[Agent]:
        """Those in the named pane or in this window that work here, or else all that work here."""
        near = [
            it for it in agents if (it.pane == self._pane if self._pane else window and it.window == window)
        ]
        found = [it for it in near if works_in(it, self.project) or not self._is_project_meant()]
        if not (found or self._pane):
            found = [it for it in agents if belongs_to(str(it.folder), self.project)]
        self.elsewhere = None
        if near and not found:
            self.elsewhere = msg(
                "the agent in pane {pane} works in another project, {folder}",
                pane=near[0].pane or "",
                folder=_project_of(near[0]),
            )
        return found

    def _is_project_meant(self) -> bool:
        """Not where the user named only a pane, and not for a key binding, whose folder is tmux's own."""
        if self._is_project_named:
            return True
        return not self._pane and "TMUX_PANE" in os.environ and _is_a_project(self.project)

    def _adopt(self, agent: Agent, everyone: list[Agent]) -> None:
        self.agent, self.choices, self._process = agent, (), Process(agent.pid)
        self.elsewhere = None
        self._passed_over = {other.pid for other in everyone if other.pid != agent.pid}
        self._pid = self._pid and agent.pid

    def _panes(self) -> list[tmux.Pane]:
        self.warning = None
        try:
            return tmux.list_panes()
        except tmux.TmuxError as error:
            self.warning = msg("tmux: {reason}", reason=error)
            return []


class Following:
    def __init__(self, scope: Scope) -> None:
        self._is_project_fixed = scope.folder is not None
        self.project = scope.project()
        self.selection = AgentChooser(scope, self.project)
        self.agent: Agent | None = None
        self.follower: Follower | None = None
        self.observation = Observation(Session())
        self.channel: ChannelFacts | None = None
        self._probe: ChannelProbe | None = None
        self._past: list[Follower] = []
        self._crashed: Follower | None = None
        """Its conversation stays on show until another agent is followed."""
        self._observer: Follower | None = None
        """The one that made `observation`."""
        self._conversation: tuple[str, str] | None = None
        """The kind of the last agent that we followed, and its conversation's id."""
        self._ask_again_at: dict[int, float] = {}
        self._agent_files: dict[Path, Signature] | None = None

    def refresh(self, now: float) -> None:
        selection = self.selection
        selection.refresh(
            time.monotonic(),
            has_news=not selection.is_settled and self._have_agent_files_changed(),
            resumes=lambda agent: self._resumes(agent, now),
        )
        if _identity(selection.agent) != _identity(self.agent):
            self._change_agent(selection.agent, now)
        self._observer, self.observation = self._observe(now)
        self.channel = self._probe.facts() if self._probe else None
        if agent := selection.agent:
            self._keep_up_with(agent._replace(folder=self.observation.folder or agent.folder))

    def add_details(self, now: float) -> None:
        """Completes `observation` with what the gauges alone do not need."""
        if self._observer:
            self.observation = self._observer.with_details(self.observation, now)

    def has_skill(self, name: str) -> bool:
        followers = (self._observer, *self._past)
        return any(it and it.has_skill(name, self.project) for it in followers)

    def gauges(self, thresholds: Mapping[GaugeName, Threshold], now: float) -> dict[GaugeName, Gauge]:
        readings = dict.fromkeys(thresholds, Reading(gap=Gap.NO_READING)) | {
            **self.observation.session.readings
        }
        if self.channel:
            readings[GaugeName.CTX] = readings[GaugeName.CTX].compacting_by(self.channel.compacts_at)
        return {name: gauge_of(name, readings[name].at(now), it) for name, it in thresholds.items()}

    def _change_agent(self, agent: Agent | None, now: float) -> None:
        self._crashed = None
        if agent is None and self.follower and self.follower.observe(now).session.has_crashed:
            self._crashed = self.follower
            self.selection.expect_return(time.monotonic())
        self.agent, self._past, self._ask_again_at = None, [], {}
        self.follower = DRIVERS[agent.kind].follow(agent) if agent else None
        self._probe = DRIVERS[agent.kind].open_probe(agent) if agent else None

    def _keep_up_with(self, agent: Agent) -> None:
        before, self.agent = self.agent, agent
        if self.observation.session.id:
            self._conversation = agent.kind, self.observation.session.id
        if before and before.folder == agent.folder:
            return
        # A folder that the user named is kept while the agent is in it, or in the project around it.
        own = _project_of(agent)
        is_kept = self._is_project_fixed and (
            own == find_project(self.project) or belongs_to(str(agent.folder), self.project)
        )
        if not is_kept:
            self.project = self.selection.project = own

    def _resumes(self, agent: Agent, now: float) -> bool:
        if self._conversation is None or self._conversation[0] != agent.kind:
            return False
        if time.monotonic() < self._ask_again_at.get(agent.pid, 0):
            return False
        self._ask_again_at[agent.pid] = time.monotonic() + ASK_STRANGERS_EVERY
        return DRIVERS[agent.kind].follow(agent).observe(now).session.id == self._conversation[1]

    def _have_agent_files_changed(self) -> bool:
        before = self._agent_files
        self._agent_files = {path: signature(path) for path in self.observation.sources}
        return before != self._agent_files

    def _observe(self, now: float) -> tuple[Follower, Observation]:
        if self.follower:
            return self.follower, self.follower.observe(now)
        if self._crashed:
            seen = self._crashed.observe(now)
            session = seen.session._replace(
                state=AgentState.UNKNOWN, activity=None, jobs=(), has_crashed=True
            )
            return self._crashed, seen._replace(session=session)
        self._past = self._past or [driver.follow_project(self.project) for driver in DRIVERS.values()]
        past = [(follower, follower.observe(now)) for follower in self._past]
        follower, newest = max(past, key=lambda pair: _recency(pair[1]))
        return follower, newest._replace(sources=frozenset().union(*(it.sources for _, it in past)))


def _identity(agent: Agent | None) -> tuple[str, int] | None:
    return (agent.kind, agent.pid) if agent else None


def _project_of(agent: Agent) -> Path:
    return find_project(Path(os.path.realpath(agent.folder)))


def _is_a_project(folder: Path) -> bool:
    """The home folder is where a shell starts, so it never says which project is meant."""
    if Path.home().resolve().is_relative_to(folder):
        return False
    if is_checkout(folder):
        return True
    from sessionwatch.journal.file import journal_file

    # Only a project is found again from a folder inside it.
    return find_project(folder / "-") == folder or os.path.exists(journal_file(folder))


def _recency(observation: Observation) -> tuple[bool, float]:
    session = observation.session
    return session.id is not None, max((it.as_of or 0 for it in session.readings.values()), default=0)
