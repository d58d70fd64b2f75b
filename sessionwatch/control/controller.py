"""Ties `control` together: a step takes a snapshot and at most one request, and sends at most once."""

import time
from collections.abc import Callable

from sessionwatch.agents.driver import Follower
from sessionwatch.changes.kept import KeptRequests
from sessionwatch.changes.recording.turns import TurnRecorder
from sessionwatch.changes.untold import Listener, untold
from sessionwatch.config.values import Settings
from sessionwatch.control.automation import Automation, Handover
from sessionwatch.control.events import EventRecorder, raise_alerts
from sessionwatch.control.handler import RequestHandler, prepare, refuse
from sessionwatch.control.ownership import Ownership
from sessionwatch.journal.entries import JournalEntry
from sessionwatch.journal.records import Step
from sessionwatch.journal.writer import Journal
from sessionwatch.model.actions import Action
from sessionwatch.model.agent import AgentState
from sessionwatch.model.orders import CycleStep, Obstacle, Request, Status
from sessionwatch.model.run import EndReason, RunStatus
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import Message, Refusal, msg
from sessionwatch.monitor.attention import alerts_between
from sessionwatch.monitor.monitor import Monitor, unreachable
from sessionwatch.monitor.owner_file import OwnerStatus
from sessionwatch.sending.cycle import can_compact_anyway
from sessionwatch.sending.notes import Notes
from sessionwatch.sending.outbox import Outbox
from sessionwatch.sending.router import Router
from sessionwatch.sending.send import Send


class Controller:
    """One process's dealings with one agent.

    The monitor's `Engine`, `send_and_wait` and a run with no screen each make one, and call `poll` in a loop
    on a single thread. One that `is_watching` also journals what it sees, records turns, and
    delivers kept notes.
    """

    def __init__(self, settings: Settings, *, is_watching: bool = True, is_headless: bool = False) -> None:
        self._settings, self._is_watching, self._is_headless = settings, is_watching, is_headless
        self._router: Router | None = None
        self._agent: str | None = None
        self._snapshot: Snapshot | None = None
        self.journal = Journal()
        self.outbox = Outbox(self.journal)
        self.outbox.may_send = self._may_send
        self.automation = Automation(self.journal, self.outbox, settings)
        self.ownership = Ownership(self.journal, self.outbox, self.automation)
        self._handler = RequestHandler(self.journal, self.outbox, self.automation, settings)
        self._recorder = EventRecorder(self.journal)
        self.turns = TurnRecorder(self.journal, is_wanted=bool(settings.record_turns))
        self.notes: Notes | None = None
        self.to_copy: str | None = None
        """Words for the clipboard, where there is no agent to type them into."""

    @property
    def is_working(self) -> bool:
        """Something depends on time passing, not only on files changing."""
        automation = self.automation
        is_sending = self.outbox.waiting or self.ownership.is_waiting
        return bool(is_sending or automation.is_cycling or automation.obstacle or self.turns.is_busy)

    def poll(
        self,
        monitor: Monitor,
        request: Request | None = None,
        *,
        snapshot: Snapshot | None = None,
        ring: Callable[[], None] | None = None,
    ) -> tuple[Snapshot, list[JournalEntry]]:
        """One round of any caller's loop: reads, steps, raises alerts, and returns the journal's news.

        It reads no `snapshot` if given one, and raises no alerts without a bell to `ring`.
        """
        snapshot = snapshot or monitor.snapshot(time.time())
        before = self._snapshot or snapshot
        self.step(snapshot, monitor.following.follower, request)
        if ring:
            self.announce(before, snapshot, ring)
        return snapshot, self.journal.take_news()

    def step(self, snapshot: Snapshot, follower: Follower | None, request: Request | None = None) -> None:
        """Looks, acts on one request or moves on what is under way, and then tells the other processes."""
        automation, ownership = self.automation, self.ownership
        notes = self.follow(snapshot, follower)
        request = request or self._kept_request(snapshot)
        request = request and self._prepare(request, snapshot, notes)
        if not self._settings.read_only:
            request = ownership.next_request(request, snapshot)
        # After any send this snapshot is out of date, so only one party acts on it.
        if request:
            self._handle(request, snapshot)
        elif not self.outbox.step(self._router, snapshot) and ownership.is_owner:
            automation.step(self._router, snapshot, ownership.state_failure)
        ownership.publish(self.status(snapshot), snapshot)

    def follow(self, snapshot: Snapshot, follower: Follower | None) -> Notes:
        """The part of a step that only looks. Returns the project's notes."""
        self._snapshot = snapshot
        self.journal.follow(snapshot)
        if self.notes is None or self.notes.project != snapshot.project:
            self.notes = Notes(snapshot.project)
        self.notes.follow(snapshot)
        self._follow_agent(snapshot, follower)
        self.ownership.follow(snapshot)
        if self._is_watching:
            run = self.automation.run
            is_run_elsewhere = self.ownership.elsewhere().run is not None
            seen = run.with_evidence(snapshot) if run else snapshot
            self._recorder.follow(seen, is_run_here=run is not None, is_run_elsewhere=is_run_elsewhere)
            if self._router and self._recorder.is_writing and not self._settings.read_only:
                self._router.add_context()
            is_ours = self._recorder.is_writing and not (run or self._is_headless)
            self.turns.step(snapshot, is_ours=is_ours)
        return self.notes

    def _follow_agent(self, snapshot: Snapshot, follower: Follower | None) -> None:
        agent = snapshot.agent
        if agent and self._agent not in (None, agent.name):
            # What was meant for one agent must not reach the next.
            changed, run = msg("the agent has changed"), self.automation.run
            self.outbox.drop(changed, Status.FAILED)
            self.automation.cancel_cycle(changed)
            if not (run and run.may_go_on_with(snapshot)):
                self.automation.halt(changed, EndReason.AGENT_EXITED)
        self._agent = agent.name if agent else self._agent
        if agent is None or follower is None:
            self._router = None
            return
        if self._router is None or self._router.agent != agent:
            self._router = Router(agent, follower, snapshot, self._settings.language)
        self._router.follow(
            snapshot, is_state_lost=bool(self.ownership.state_failure or self.journal.failure)
        )

    def _kept_request(self, snapshot: Snapshot) -> Request | None:
        """One at a time, since a waiting note would be replaced by the next."""
        is_ready = snapshot.channel and snapshot.state in (AgentState.IDLE, AgentState.BUSY)
        is_free = not (self._settings.read_only or self.outbox.waiting or self.ownership.is_waiting)
        if not (self._recorder.is_writing and is_ready and is_free):
            return None
        has_news = bool(untold(snapshot.project, Listener.of(snapshot)))
        return KeptRequests(snapshot.project).take(has_run=self.automation.run is not None, has_news=has_news)

    def _prepare(self, request: Request, snapshot: Snapshot, notes: Notes) -> Request | None:
        request = request._replace(id=request.id or self.ownership.own.new_id())
        try:
            return prepare(request, snapshot, self._run(snapshot), notes, self.journal, self._settings)
        except Refusal as refusal:
            refuse(self.journal, request, refusal.reason)
        return None

    def _handle(self, request: Request, snapshot: Snapshot) -> None:
        """A key whose words cannot reach an agent copies them. All else is the handler's."""
        is_own_key = request.wait is None and self.ownership.own.is_mine(request) and not request.only_halts
        may_copy = is_own_key and request.action is not Action.CYCLE and not snapshot.choices
        if may_copy and request.phrase and (reason := unreachable(snapshot)):
            self.to_copy = words = request.phrase.idle
            copied = msg("Copied “{words}” to the clipboard: {reason}", words=words, reason=reason)
            self.journal.add(Status.NOTICE, copied, Step(request.id))
            request = request._replace(only_halts=True)  # a stop still cancels what is under way
        self._handler.handle(request, self._router, snapshot)
        self.automation.steer_turn(self._router, snapshot)

    def _may_send(self, send: Send) -> bool:
        assert self._snapshot
        return self.ownership.may_send(send, self.status(self._snapshot), self._snapshot)

    def _run(self, snapshot: Snapshot) -> RunStatus | None:
        return self.status(snapshot).run or self.ownership.elsewhere().run

    def status(self, snapshot: Snapshot) -> OwnerStatus:
        """What this process has under way."""
        automation, waiting = self.automation, self.outbox.waiting
        cycle, run, obstacle = automation.cycle, automation.run, automation.obstacle
        is_shown = cycle and (automation.is_cycling or can_compact_anyway(cycle, snapshot))
        if automation.is_cycling and snapshot.state is AgentState.WAITING:
            obstacle = Obstacle.DIALOG
        # Between two steps the agent is busy for a moment, and the way then has to settle. Neither is news.
        is_before_save = cycle and cycle.step is CycleStep.SAVE
        is_passing = obstacle is Obstacle.SETTLING or (obstacle is Obstacle.BUSY and not is_before_save)
        status = run.status(is_headless=self._is_headless) if run else None
        return OwnerStatus(
            waiting=(waiting.order.action, waiting.obstacle.name) if waiting and waiting.obstacle else None,
            cycle=cycle.step if cycle and is_shown else None,
            run=status,
            pause=obstacle.value if obstacle and not is_passing else status and status.pause,
            is_note_under_way=any(
                it.order.action is Action.NOTE for it in (*self.outbox.queued, *self.outbox.deliveries)
            ),
        )

    def announce(self, before: Snapshot, after: Snapshot, ring: Callable[[], None]) -> None:
        """Raises the alerts of the last step. Several processes may watch, and the user wants one call."""
        own, self.automation.alerts = self.automation.alerts, []
        settings, is_run_elsewhere = self._settings, self.ownership.elsewhere().run is not None
        has_run = is_run_elsewhere or self.automation.run is not None
        # Another agent's or project's red gauge is not a change.
        is_same = len({(it.project, it.agent and it.agent.name) for it in (before, after)}) == 1
        seen = list(alerts_between(before, after, is_piloted=has_run)) if is_same else []
        if is_run_elsewhere:  # that process calls the user, but has no bell in this pane
            settings = settings._replace(alerts=settings.alerts._replace(tmux=False, desktop=False))
        runs_command = (
            bool(own) or self._recorder.is_writing or (after.agent is None and not is_run_elsewhere)
        )
        raise_alerts([*seen, *own], after, settings, ring, runs_command=runs_command)

    def hand_over(self, start_process: Callable[[tuple[Handover, int | None]], object]) -> None:
        """Gives the run to the process that this starts. If that raises, the run goes on here.

        The new process shares our lock, so there is no moment at which a stop would find no owner.
        """
        file, snapshot = self.ownership.file, self._snapshot
        if not (self.automation.run and file and snapshot):
            return
        handover = self.automation.hand_over()
        try:
            start_process((handover, file.lock.descriptor))
        except Exception:
            self.automation.take_over(handover, snapshot)
            raise
        file.release()

    def take_over(
        self, handover: Handover, lock: int | None, snapshot: Snapshot, follower: Follower | None
    ) -> None:
        """The other end of `hand_over`. `lock` is the descriptor that this process has inherited."""
        self.follow(snapshot, follower)
        if (file := self.ownership.file) is None:
            raise Refusal(unreachable(snapshot) or msg("no agent was found"))
        file.lock.descriptor, file.is_held = lock, True
        self.automation.take_over(handover, snapshot)

    def close(self, reason: Message, why: EndReason = EndReason.USER) -> None:
        """Ends what this process asked for, and gives back what others did."""
        automation, is_mine = self.automation, self.ownership.own.is_mine
        self.ownership.withdraw_all()
        automation.halt(reason, why)
        self.outbox.drop(reason, only=lambda it: is_mine(it.request))
        if snapshot := self._snapshot:
            automation.steer_turn(self._router, snapshot)
            self.ownership.publish(self.status(snapshot), snapshot)
            self.ownership.leave(snapshot)
        self.turns.close()
        self._recorder.close()
