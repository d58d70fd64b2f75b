"""Which agent. With several that could be meant, none: the user is asked."""

from collections.abc import Callable
from pathlib import Path

from sessionwatch.agents.registry import find_agents
from sessionwatch.core.agent import Agent
from sessionwatch.core.message import Message, msg
from sessionwatch.monitor.arrivals import Arrivals
from sessionwatch.protocols.locate import belongs_to
from sessionwatch.system import processes, tmux
from sessionwatch.system.processes import Process

SEARCH_AFTER_START = 20
SEARCH_AFTER_CRASH = 900


def candidates(agents: list[Agent], pane: str | None, window: str | None, project: Path) -> list[Agent]:
    if pane:
        return [agent for agent in agents if agent.pane == pane]
    in_window = [agent for agent in agents if window and agent.window == window]
    return in_window or [agent for agent in agents if belongs_to(str(agent.folder), project)]


class Selection:
    """Stays with its agent while that lives, and asks tmux again only when something has started or ended."""

    def __init__(self, pane: str | None, project: Path, pid: int | None = None) -> None:
        self.agent: Agent | None = None
        self.choices: tuple[Agent, ...] = ()
        self.warning: Message | None = None
        self.project = project
        self.is_settled = False
        """The agent was named, chosen or found in this window. Any other yields to one that starts here."""
        self._pane, self._pid = pane, pid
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
            found = candidates(agents, self._pane, window, self.project)
        fresh = [agent for agent in found if agent in newcomers]
        if len(fresh) == 1:
            self._adopt(fresh[0], agents)
            self.is_settled = bool(self._pid or self._pane or (window and fresh[0].window == window))
        elif not is_alive:
            self.agent, self.choices = None, tuple(found)

    def _adopt(self, agent: Agent, everyone: list[Agent]) -> None:
        self.agent, self.choices, self._process = agent, (), Process(agent.pid)
        self._passed_over = {other.pid for other in everyone if other.pid != agent.pid}
        self._pid = self._pid and agent.pid

    def _panes(self) -> list[tmux.Pane]:
        self.warning = None
        try:
            return tmux.list_panes() if tmux.is_inside() else []
        except tmux.TmuxError as error:
            self.warning = msg("tmux: {reason}", reason=error)
            return []
