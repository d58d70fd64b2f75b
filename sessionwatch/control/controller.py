"""Turns what anyone asks for into sends. The monitor's keys, `send` and `autopilot` share it."""

from collections.abc import Callable

from sessionwatch.agents.driver import Follower
from sessionwatch.config.settings import Settings
from sessionwatch.control.announcing import Role, announce
from sessionwatch.control.answering import Answering, refuse
from sessionwatch.control.automating.automation import Automation
from sessionwatch.control.automating.cycle import CycleStep, can_compact_anyway
from sessionwatch.control.journal import Journal
from sessionwatch.control.owning.ownership import Ownership
from sessionwatch.control.owning.seat import Doing
from sessionwatch.control.request import Request as Request
from sessionwatch.control.sending.availability import resolve
from sessionwatch.control.sending.notes import MAX_NOTE, Notes
from sessionwatch.control.sending.outbox import Outbox
from sessionwatch.control.sending.router import Router
from sessionwatch.control.witness import Witness
from sessionwatch.core.actions import ACTIONS, Action
from sessionwatch.core.agent import AgentState
from sessionwatch.core.message import Message, Refusal, msg
from sessionwatch.core.orders import Obstacle, Order, Status
from sessionwatch.core.run import EndReason
from sessionwatch.core.snapshot import Phrase, Snapshot
from sessionwatch.core.text import typeable
from sessionwatch.journal.entries import EntryKind


class Controller:
    def __init__(self, settings: Settings, *, is_watching: bool = True, is_headless: bool = False) -> None:
        """One that only runs an errand is not watching, and journals nothing that it sees."""
        self._settings, self._is_watching, self._is_headless = settings, is_watching, is_headless
        self._router: Router | None = None
        self._agent: str | None = None
        self._snapshot: Snapshot | None = None
        self.journal = Journal()
        self.outbox = Outbox(self.journal)
        self.automation = Automation(self.journal, self.outbox, settings)
        self.ownership = Ownership(self.journal, self.outbox, self.automation, settings)
        self._answering = Answering(
            self.journal, self.outbox, self.automation, settings, self.ownership.is_mine
        )
        self.witness = Witness(self.journal)
        self.notes: Notes | None = None
        self.to_copy: str | None = None
        """Words for the clipboard, where there is no agent to type them into."""

    @property
    def is_working(self) -> bool:
        """Something depends on time passing, not only on files changing."""
        automation = self.automation
        return bool(
            self.outbox.waiting or automation.is_cycling or automation.obstacle or self.ownership.is_waiting
        )

    def step(self, snapshot: Snapshot, follower: Follower | None, request: Request | None = None) -> None:
        self._snapshot = snapshot
        self.journal.follow(snapshot)
        if self.notes is None or self.notes.project != snapshot.project:
            self.notes = Notes(snapshot.project)
        self.notes.follow(snapshot)
        self._aim(snapshot, follower)
        self.ownership.follow(snapshot)
        if self._is_watching:
            self.witness.follow(
                snapshot,
                is_run_here=self.automation.run is not None,
                is_run_elsewhere=self._is_run_elsewhere(),
            )
        request = self.ownership.next_request(
            request and self._prepare(request, snapshot, self.notes), snapshot
        )
        # After any send this snapshot is out of date, so only one party acts on it.
        if request:
            self.to_copy = self._answering.answer(request, self._router, snapshot)
            self.automation.steer_turn(self._router, snapshot)
        else:
            waited = len(self.outbox.queue)
            self.outbox.step(self._router, snapshot)
            if len(self.outbox.queue) == waited and self.ownership.is_owner:
                self.automation.step(self._router, snapshot)
        self.ownership.keep(snapshot, self.doing(snapshot))

    def doing(self, snapshot: Snapshot) -> Doing:
        """What this process has under way."""
        automation, courier = self.automation, self.outbox.waiting
        cycle, run, obstacle = automation.cycle, automation.run, automation.obstacle
        is_shown = cycle and (automation.is_cycling or can_compact_anyway(cycle, snapshot))
        if automation.is_cycling and snapshot.state is AgentState.WAITING:
            obstacle = Obstacle.DIALOG
        # Between two steps the agent is busy for a moment, and the way then has to settle. Neither is news.
        is_passing = obstacle is Obstacle.SETTLING or (
            obstacle is Obstacle.BUSY and not (cycle and cycle.step is CycleStep.SAVE)
        )
        actions = [it.receipt.action for it in self.outbox.deliveries]
        actions += (it.order.action for it, _ in self.outbox.queue)
        pause = run.pilot.pause if run else None
        return Doing(
            waiting=(courier.order.action, courier.obstacle.name) if courier and courier.obstacle else None,
            cycle=cycle.step if cycle and is_shown else None,
            run=run.status(is_headless=self._is_headless) if run else None,
            pause=obstacle.value if obstacle and not is_passing else pause,
            is_note_under_way=Action.NOTE in actions,
        )

    def announce(self, before: Snapshot, after: Snapshot, ring: Callable[[], None]) -> None:
        """Raises the alerts of the last step."""
        own, self.automation.alerts = self.automation.alerts, []
        role = Role(self.automation.run is not None, self._is_run_elsewhere(), self.witness.is_writing)
        announce(own, before, after, role, self._settings, ring)

    def _is_run_elsewhere(self) -> bool:
        return (self.ownership.elsewhere() or Doing()).run is not None

    def close(self, reason: Message, why: EndReason = EndReason.USER) -> None:
        """Ends what this process asked for, and leaves the rest to those who did."""
        snapshot, automation, is_mine = self._snapshot, self.automation, self.ownership.is_mine
        self.ownership.withdraw_all()
        if automation.run:
            automation.halt(reason, why)
        if automation.is_cycling and is_mine(automation.cycle_terms.request):
            automation.cancel_cycle(reason)
        self.outbox.drop(reason, only=lambda _, terms: is_mine(terms.request))
        if snapshot:
            automation.steer_turn(self._router, snapshot)
            self.ownership.keep(snapshot, self.doing(snapshot))
            self.ownership.hand_on(snapshot)
        self.witness.close()

    def _aim(self, snapshot: Snapshot, follower: Follower | None) -> None:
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
        elif self._router is None or self._router.agent != agent:
            self._router = Router(agent, follower, self._may_send)
        if self._router:
            self._router.follow(snapshot)

    def _may_send(self, order: Order) -> bool:
        snapshot = self._snapshot
        return snapshot is not None and self.ownership.may_send(order, snapshot, self.doing(snapshot))

    def _prepare(self, request: Request, snapshot: Snapshot, notes: Notes) -> Request | None:
        """Settles all that depends on the asker: its words, its language and what it can see."""
        action = resolve(request.action, snapshot)
        request = request._replace(action=action, id=request.id or self.ownership.new_id())
        if action is Action.AUTOPILOT and not request.is_forced:
            is_on = self.automation.run or self._is_run_elsewhere()
            request = request._replace(
                only_halts=request.only_halts or (bool(is_on) and not self._is_headless)
            )
        try:
            if self._settings.read_only:
                raise Refusal(msg("this monitor is read-only"))
            is_note = action is Action.NOTE
            phrase = self._note(request.text, snapshot, notes) if is_note else snapshot.phrases.get(action)
        except Refusal as refusal:
            refuse(self.journal, request, refusal.reason)
            return None
        asked = msg("asked for {action}", action=ACTIONS[action].label)
        self.journal.record(EntryKind.ASKED, asked, action=action, request=request.id)
        return request._replace(phrase=phrase)

    def _note(self, text: str, snapshot: Snapshot, notes: Notes) -> Phrase:
        if not 0 < len(typeable(text)) <= MAX_NOTE:
            raise Refusal(msg("a note has 1 to {limit} characters", limit=MAX_NOTE))
        words = notes.write(text, snapshot.now).words
        if notes.failure:
            self.journal.add(Status.NOTICE, notes.failure)
        return Phrase(words, words)
