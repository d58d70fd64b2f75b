"""The thread behind the overview: keeps the roster fresh, and does what is asked of one of its agents."""

import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from sessionwatch.config.values import Settings
from sessionwatch.control.asking import send_and_wait, stop_run
from sessionwatch.control.headless import detach
from sessionwatch.model.agent import Agent
from sessionwatch.model.orders import Outcome, Request, Status
from sessionwatch.model.run import Bounds, Worktree
from sessionwatch.model.text import Message, Refusal, internal_error, msg
from sessionwatch.monitor.monitor import Monitor
from sessionwatch.monitor.project import remember_save_file
from sessionwatch.monitor.roster import Crashes, Listed, Roster, in_order, monitor_of
from sessionwatch.system import git, tmux
from sessionwatch.system.files import Signature, signature
from sessionwatch.tasks.locate import Scope

TICK = 1.5
SEND_WAIT = 5.0
"""Enough for a keystroke to pass. A key is refused at a dialog, since nothing here could cancel its wait."""
_IN_ANOTHER_TERMINAL = msg(
    "it runs in another terminal. If you closed that, start it the same way in its folder to return to it"
)


class Checkouts:
    """git is asked about a project once, and again only when its branch changes."""

    def __init__(self) -> None:
        self._known: dict[Path, tuple[Path, Signature, Worktree | None]] = {}

    def add_to(self, it: Listed) -> Listed:
        project = it.snapshot.project
        known = self._known.get(project)
        if known is None or signature(known[0]) != known[1]:
            folder = git.git_folder(project)
            head = folder / "HEAD" if folder else project / ".git"
            known = self._known[project] = (
                head,
                signature(head),
                git.read_worktree(project) if folder else None,
            )
        return it._replace(snapshot=it.snapshot._replace(worktree=known[2]))


class LiveRoster:
    """Each callback comes on a thread of ours."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._crashes = Crashes(settings)
        self._stopped = threading.Event()
        self._read_at = time.monotonic()

    def start(self, show: Callable[[list[Listed]], None], fail: Callable[[Message], None]) -> None:
        threading.Thread(target=self._run, args=(show, fail), name="roster", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def dismiss(self, agent: Agent) -> None:
        """The user has seen that it crashed."""
        self._crashes.dismiss(agent.pid)

    def stalled_for(self) -> float:
        return max(time.monotonic() - self._read_at - TICK, 0)

    def _run(self, show: Callable[[list[Listed]], None], fail: Callable[[Message], None]) -> None:
        roster, checkouts, shown = Roster(self._settings), Checkouts(), None
        while not self._stopped.is_set():
            try:
                agents = roster.read(time.time())
                if shown is None:
                    show(agents)  # without waiting for git
                    self._crashes.recall()
                crashed = self._crashes.rows(roster.take_crashed(), agents)
                agents = [checkouts.add_to(it) for it in in_order([*agents, *crashed])]
                timeless = [
                    it._replace(snapshot=it.snapshot._replace(now=0, monotonic=None)) for it in agents
                ]
                if timeless != shown:
                    shown = timeless
                    show(agents)
                self._read_at = time.monotonic()
            except Exception as error:  # a frozen table would go on looking right
                fail(internal_error(error))
            self._stopped.wait(TICK)

    def send(self, it: Listed, request: Request, done: Callable[[Outcome], None]) -> None:
        """`done` hears of each step, and last of the outcome."""

        def send() -> Message:
            monitor = monitor_of(it.agent, self._settings)
            if it.has_crashed:  # an answer is then kept for the project's next agent
                monitor = Monitor(Scope(it.snapshot.project), self._settings)
            return send_and_wait(
                monitor, self._settings, request, SEND_WAIT, partial(_tell, done, Status.WAITING)
            )

        _on_a_thread(send, done)

    def start_run(self, it: Listed, bounds: Bounds, done: Callable[[Outcome], None]) -> None:
        """In a process of its own, which outlives the overview."""

        def start() -> Message:
            snapshot = it.snapshot
            if snapshot.progress.asks_save_file and snapshot.progress.save_file:
                remember_save_file(snapshot.project, snapshot.progress.save_file)
            detach(Scope(pid=it.agent.pid), snapshot, self._settings, bounds)
            return msg("autopilot is running")

        _tell(done, Status.WAITING, msg("Starting autopilot…"))
        _on_a_thread(start, done)

    def stop_run(self, agent: Agent, done: Callable[[Outcome], None]) -> None:
        _on_a_thread(lambda: stop_run(monitor_of(agent, self._settings), self._settings), done)

    def jump(self, pane: str, done: Callable[[Message | None], None]) -> None:
        """`done` is told what went wrong, if anything."""

        def run() -> None:
            if not tmux.is_inside():
                done(_IN_ANOTHER_TERMINAL)
                return
            try:
                tmux.jump_to(pane)
            except tmux.TmuxError as error:
                done(msg("tmux: {reason}", reason=error))
            else:
                done(None)

        threading.Thread(target=run, name="jump", daemon=True).start()


def _tell(done: Callable[[Outcome], None], status: Status, text: Message) -> None:
    done(Outcome(status, text, time.time()))


def _on_a_thread(work: Callable[[], Message], done: Callable[[Outcome], None]) -> None:
    def run() -> None:
        try:
            _tell(done, Status.SENT, work())
        except Refusal as refusal:
            _tell(done, Status.FAILED, refusal.reason)
        except Exception as error:  # or the key would seem to have done nothing
            _tell(done, Status.FAILED, internal_error(error))

    # Not a daemon, so that quitting never leaves pasted words in a prompt.
    threading.Thread(target=run, name="request").start()
