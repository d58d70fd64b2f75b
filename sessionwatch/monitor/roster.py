"""Every agent at once, for the overview and `status --all`.

One thread looks after them all, and rereads only those whose files have changed. An agent that has crashed
stays listed until the user has seen that.
"""

import contextlib
import functools
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from sessionwatch.agents.registry import DRIVERS, find_every_agent
from sessionwatch.config.values import Settings
from sessionwatch.journal.file import journal_file
from sessionwatch.journal.history import RunHistory, RunSummary, every_history
from sessionwatch.model.agent import Agent, AgentState
from sessionwatch.model.gauges import Gauge
from sessionwatch.model.run import EndReason, RunStatus
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import msg
from sessionwatch.monitor.attention import Need, Urgency, need_of, state_since
from sessionwatch.monitor.following import Arrivals
from sessionwatch.monitor.monitor import Monitor
from sessionwatch.monitor.owner_file import OwnerFile, run_status
from sessionwatch.system import processes, tmux
from sessionwatch.system.files import Signature, signature
from sessionwatch.tasks.locate import Scope

REREAD_EVERY, REREAD_BUSY_EVERY = 120.0, 4.0
"""For what no file announces, such as a limit that has reset, a retry, or the death of a run."""
SEARCH_EVERY, SEARCH_EAGERLY_EVERY = 15.0, 2.0
EXPECTED_FOR = 10.0
HUNCHES_EACH_READ = 3
"""So that one busy agent does not have all the others reread."""
_Stat = Callable[[str], Signature]


class Listed(NamedTuple):
    """One agent as the overview and `status --all` show it."""

    agent: Agent
    snapshot: Snapshot
    need: Need
    run: RunStatus | None = None
    has_crashed: bool = False
    """The agent has gone. Only the overview lists such a one."""


class Account(NamedTuple):
    """The allowance that all the agents with one settings folder share."""

    kind: str
    home: Path
    five_hour: Gauge
    seven_day: Gauge


def listed(
    agent: Agent, snapshot: Snapshot, run: RunStatus | None = None, report: RunSummary | None = None
) -> Listed:
    """`report` is of the agent's newest run that has ended unread."""
    need = need_of(snapshot, on_autopilot=run is not None)
    is_news = report and not report.is_seen and report.agent == agent.name
    if report and is_news and report.reason not in (None, EndReason.USER) and need.urgency is Urgency.IDLE:
        urgency = Urgency.IDLE if report.reason and report.reason.is_success else Urgency.ANSWER
        need = Need(urgency, report.headline)
    return Listed(agent, snapshot, need, run)


def in_order(agents: Iterable[Listed]) -> list[Listed]:
    """Those that need the user first, by how long they have waited. The rest keep their places."""

    def place(it: Listed) -> tuple[int, float, Path, int]:
        since = state_since(it.snapshot) if it.need.waits_for_user else 0
        return it.need.urgency, float("inf") if since is None else since, it.snapshot.project, it.agent.pid

    return sorted(agents, key=place)


def accounts_of(agents: Sequence[Listed]) -> list[Account]:
    """Each account once, with the newest of its agents' readings."""

    def newest(gauges: Iterable[Gauge]) -> Gauge:
        return max(gauges, key=lambda it: (it.reading.percent is not None, it.reading.as_of or 0))

    accounts, agents = [], [it for it in agents if not it.has_crashed]
    for key in sorted({(it.agent.kind, it.agent.home) for it in agents}):
        own = [it.snapshot for it in agents if (it.agent.kind, it.agent.home) == key]
        accounts.append(Account(*key, newest(it.five_hour for it in own), newest(it.seven_day for it in own)))
    return accounts


def monitor_of(agent: Agent, settings: Settings) -> Monitor:
    monitor = Monitor(Scope(pid=agent.pid), settings)
    monitor.following.selection.pin(agent)
    return monitor


class _Member:
    """One agent's monitor, and the files whose change means that it must be read again."""

    def __init__(self, agent: Agent, settings: Settings) -> None:
        self.agent, self.process = agent, processes.Process(agent.pid)
        self.listed: Listed | None = None
        self._monitor = monitor_of(agent, settings)
        self.read_at = self._due_at = 0.0
        self._is_resting = self.is_gone = False
        self._runs: RunHistory | None = None
        self._own: dict[str, Signature] = {}
        self._shared: dict[str, Signature] = {}
        """Folders outside the project, which every agent of an account writes to."""

    def has_news(self, signature_of: _Stat) -> bool:
        return (self.is_due and not self._is_resting) or _differs(self._own, signature_of)

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due_at

    def may_have_news(self, signature_of: _Stat) -> bool:
        return _differs(self._shared, signature_of)

    def as_crashed(self, now: float) -> Listed | None:
        """For an agent that has gone. None if it was told to, or its conversation has been resumed."""
        snapshot = self._monitor.snapshot(now)
        if not (self.listed and snapshot.session.has_crashed):
            return None
        return Listed(
            self.listed.agent, snapshot, Need(Urgency.ANSWER, msg("It has crashed.")), has_crashed=True
        )

    def read(self, now: float, signature_of: _Stat) -> None:
        monitor = self._monitor
        before = {path: signature_of(path) for path in (*self._own, *self._shared)}
        snapshot = monitor.settled_snapshot(now)
        sources = {str(it) for it in (*monitor.sources, monitor.following.observation.transcript) if it}
        sources |= {OwnerFile(self.agent.name).path, journal_file(snapshot.project)}
        if self._runs is None or self._runs.journal != journal_file(snapshot.project):
            self._runs = RunHistory.of(snapshot.project)
        self._runs.refresh()
        unread = next((it for it in self._runs.unread() if it.agent == self.agent.name), None)
        agent, run = snapshot.agent, run_status(snapshot)
        is_there = agent and agent.pid == self.agent.pid
        self.listed = listed(agent, snapshot, run, unread) if agent and is_there else self.listed
        self.is_gone = not is_there
        self._own, self._shared = {}, {}
        for path in sources:
            # Most are missing, and their folder tells when one appears.
            if signature_of(path) or os.path.dirname(path) not in sources:
                is_shared = not path.startswith(str(snapshot.project)) and os.path.isdir(path)
                # A path that is new to us counts as changed, since it may have while we read.
                (self._shared if is_shared else self._own)[path] = before.get(path)
        wait = monitor.look_again_in or (
            REREAD_BUSY_EVERY if snapshot.state is AgentState.BUSY or run else REREAD_EVERY
        )
        self.read_at = time.monotonic()
        self._due_at, self._is_resting = self.read_at + wait, wait > REREAD_BUSY_EVERY


def _differs(signatures: Mapping[str, Signature], signature_of: _Stat) -> bool:
    return any(signature_of(path) != was for path, was in signatures.items())


class Roster:
    """Finds the running agents, and keeps a reading of each. `LiveRoster` calls `read` on its thread."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._members: dict[int, _Member] = {}
        self._arrivals = Arrivals()
        self._expected: dict[int, float] = {}
        """When each new process was noticed, until its client says that it is there."""
        self._searched_at = float("-inf")
        self._crashed: list[Listed] = []

    def take_crashed(self) -> list[Listed]:
        """The agents that were found to have crashed since the last call."""
        crashed, self._crashed = self._crashed, []
        return crashed

    def _keep(self, is_there: Callable[[_Member], bool], now: float) -> None:
        for pid, member in list(self._members.items()):
            if not is_there(member):
                self._crashed += filter(None, [self._members.pop(pid).as_crashed(now)])

    def read(self, now: float) -> list[Listed]:
        clock, pids = time.monotonic(), processes.all_pids()
        self._keep(lambda it: it.agent.pid in pids, now)
        self._expected = dict.fromkeys(self._arrivals.among(pids), clock) | {
            pid: at for pid, at in self._expected.items() if pid in pids and clock - at < EXPECTED_FOR
        }
        is_expecting = bool(self._expected.keys() - self._members.keys())
        if clock - self._searched_at >= (SEARCH_EAGERLY_EVERY if is_expecting else SEARCH_EVERY):
            self._searched_at = clock
            self._search(now)
        signature_of = functools.cache(signature)  # agents of one account or project share most files
        members = sorted(self._members.values(), key=lambda it: it.read_at)
        news = [it for it in members if it.has_news(signature_of)]
        hunches = [it for it in members if it not in news and it.may_have_news(signature_of)]
        # Those at rest take turns, so that twenty cost little more than one.
        routine = [it for it in members if it.is_due][:1]
        for member in dict.fromkeys((*news, *hunches[:HUNCHES_EACH_READ], *routine)):
            member.read(now, signature_of)
        self._keep(lambda it: not it.is_gone, now)
        return in_order(it.listed for it in self._members.values() if it.listed)

    def _search(self, now: float) -> None:
        panes: list[tmux.Pane] = []
        with contextlib.suppress(tmux.TmuxError):
            panes = tmux.list_panes()
        # A hiccup of tmux or a half-written file must not cost us an agent that is alive.
        self._keep(lambda it: it.process.is_alive(), now)
        for agent in find_every_agent(panes):
            if agent.pid not in self._members:
                self._members[agent.pid] = _Member(agent, self._settings)


class Crashes:
    """The crashed agents that the roster saw, and those that ended a run while no overview was open."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._rows: dict[int, Listed] = {}
        self._runs: dict[int, tuple[RunHistory, str]] = {}
        self._dismissed: set[int] = set()

    def dismiss(self, pid: int) -> None:
        """Any thread may call this."""
        self._dismissed.add(pid)

    def recall(self) -> None:
        """Reads every journal, so it is done once."""
        for history in every_history():
            run = next((it for it in history.unread() if it.reason is EndReason.AGENT_EXITED), None)
            kind, _, pid = (run.agent or "").partition("-") if run else ("", "", "")
            if run and kind in DRIVERS and pid.isdecimal() and (project := history.project_of(run.run)):
                agent = Agent(kind, int(pid), project, Path())
                snapshot = Monitor(Scope(project, pid=agent.pid), self._settings).snapshot(time.time())
                need = Need(Urgency.ANSWER, msg("Autopilot ended: {reason}", reason=run.text))
                self._rows[agent.pid] = Listed(agent, snapshot, need, has_crashed=True)
                self._runs[agent.pid] = history, run.run

    def rows(self, new: Iterable[Listed], alive: Sequence[Listed]) -> list[Listed]:
        """Whoever has read its report, or started another agent in its pane, has seen the crash."""
        self._rows |= {it.agent.pid: it for it in new}
        panes, pids = {it.agent.pane for it in alive} - {None}, {it.agent.pid for it in alive}
        self._rows = {
            pid: it
            for pid, it in self._rows.items()
            if not (pid in self._dismissed or pid in pids or it.agent.pane in panes or self._is_read(pid))
        }
        return list(self._rows.values())

    def _is_read(self, pid: int) -> bool:
        if pid not in self._runs:
            return False
        history, run = self._runs[pid]
        return history.refresh() and all(it.run != run for it in history.unread())
