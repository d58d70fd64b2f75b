"""One autopilot run in this process: its state machine, its chores and its journal entries."""

import os

from sessionwatch.config.language import say
from sessionwatch.config.settings import Settings
from sessionwatch.control.automating import autopilot as piloting
from sessionwatch.control.automating import cycle as cycling
from sessionwatch.control.automating import words
from sessionwatch.control.automating.choosing import can_clear
from sessionwatch.control.automating.chores import Chores
from sessionwatch.control.automating.cycle import Cycle, CycleStep
from sessionwatch.control.automating.pilot import Autopilot, Crash, StoredRun
from sessionwatch.control.journal import Journal
from sessionwatch.core.actions import ACTIONS, Action
from sessionwatch.core.activity import ActivityKind
from sessionwatch.core.advice import Advice, needs_you, question_for_user
from sessionwatch.core.agent import AgentState
from sessionwatch.core.alert_kinds import AlertKind
from sessionwatch.core.alerts import Alert
from sessionwatch.core.checkpoint import is_saved
from sessionwatch.core.conversation import EventKind
from sessionwatch.core.ledger import Ledger, compare
from sessionwatch.core.message import Message, Refusal, msg
from sessionwatch.core.orders import Obstacle, Order, Receipt, Status
from sessionwatch.core.progress import Document
from sessionwatch.core.run import Bounds, EndReason, RunStatus
from sessionwatch.core.snapshot import Phrase, Snapshot
from sessionwatch.core.tasks import TaskState, walk
from sessionwatch.journal.entries import EntryKind, usage_values
from sessionwatch.system import git
from sessionwatch.system.locks import Lock

MAX_BLOCKED_NAMED = 20
_SET_TO_WORK = (Action.CONTINUE, Action.START, Action.RESUME, Action.DONE, Action.SAVE)
_EXPLAIN_A_STOPPED_CYCLE = (EventKind.ERROR, EventKind.LIMIT, EventKind.COMPACTION, EventKind.WAKE)


class Run:
    def __init__(self, journal: Journal, settings: Settings, snapshot: Snapshot, stored: StoredRun) -> None:
        """Begins a run, or takes one over from another process."""
        self._lock = Lock(
            f"autopilot-{snapshot.agent.pid if snapshot.agent else stored.id}", snapshot.project
        )
        if not self._lock.acquire():
            raise Refusal(msg("another monitor's autopilot is driving this agent"))
        self._journal, self._language, self._snapshot = journal, settings.language, snapshot
        self.id, self.started_at, self.pilot = stored.id, stored.started_at, stored.pilot
        self._chores = Chores(journal, self.id, snapshot, self.pilot.headway.tree)
        self._counted: tuple[Ledger | None, Document | None, int] = None, None, 0
        journal.begin_run(self.id, stored.projects)

    @classmethod
    def begin(cls, journal: Journal, settings: Settings, snapshot: Snapshot, bounds: Bounds) -> "Run":
        if snapshot.agent is None or piloting.why_not(snapshot, settings.autopilot):
            raise Refusal(piloting.why_not(snapshot, settings.autopilot) or msg("no agent was found"))
        tree = git.tree_state(snapshot.project)
        pilot = piloting.begin(snapshot, settings.max_steps, bounds, settings.autopilot, tree)
        run = cls(journal, settings, snapshot, StoredRun(os.urandom(6).hex(), snapshot.now, pilot))
        values = {"pid": snapshot.agent.pid, **bounds._asdict(), **usage_values(snapshot)}
        journal.record(EntryKind.RUN_STARTED, msg("autopilot on"), **values)
        return run

    def may_go_on_with(self, snapshot: Snapshot) -> bool:
        """Whether another process of the agent may be our conversation, resumed."""
        pilot = self.pilot
        if pilot.crash is None and pilot.session_id is not None and pilot.session_id == snapshot.session.id:
            self.pilot = pilot._replace(crash=Crash(snapshot.clock, pilot.session_id))
        return self.pilot.crash is not None

    def keep_awake(self) -> None:
        if not self._chores.keep_awake():
            self._journal.add(Status.NOTICE, msg("autopilot cannot keep this machine awake"))

    @property
    def stored(self) -> StoredRun:
        projects = tuple(sorted(map(str, self._journal.run_projects)))
        return StoredRun(self.id, self.started_at, self.pilot._replace(news=()), projects)

    def status(self, *, is_headless: bool) -> RunStatus:
        pilot, seconds = self.pilot, self.pilot.bounds.seconds
        ends = filter(None, (pilot.bounds.until, seconds and self.started_at + seconds))
        counts = pilot.steps_left, pilot.headway.tasks_done + self._ticked_in_this_turn()
        return RunStatus(
            self.id,
            self.started_at,
            pilot.bounds,
            min(ends, default=None),
            *counts,
            os.getpid(),
            is_headless,
            pilot.pause,
        )

    def _ticked_in_this_turn(self) -> int:
        """The state machine counts them only when the turn has ended."""
        ledger, work = self.pilot.headway.ledger, self._snapshot.progress.work
        if self._counted[0] is not ledger or self._counted[1] is not work:
            self._counted = ledger, work, len(compare(ledger, work)[1].ticked)
        return self._counted[2]

    def advance(self, snapshot: Snapshot, *, is_occupied: bool) -> Advice | None:
        self._snapshot = snapshot
        pilot = self._chores.attend(self.pilot, snapshot)
        self.pilot, advice = piloting.advance(
            pilot, snapshot, is_occupied=is_occupied, read_tree=lambda: self._chores.read_tree(snapshot)
        )
        return advice

    def order_for(self, advice: Advice, action: Action, snapshot: Snapshot) -> Order:
        own = say(advice.words, self._language) if advice.words else None
        goes_mid_turn = snapshot.state is AgentState.BUSY
        order = Order(action, Phrase(own, own) if own else snapshot.phrases[action], not goes_mid_turn)
        return self.worded(order, is_keyword=own is None)

    def worded(self, order: Order, *, is_keyword: bool = True) -> Order:
        """After a question, nothing that sets the agent to work may read as a yes."""
        if order.action not in _SET_TO_WORK or not (self.pilot.is_unapproved or needs_you(self._snapshot)):
            return order
        own = order.phrase.mid_turn
        if is_keyword and order.action is Action.CONTINUE:
            said = words.one_after_another(words.NO_APPROVAL, words.NEXT_TASK)
        else:
            said = words.one_after_another(own if own[-1] in ".。" else f"{own}.", words.NO_APPROVAL)
        text = say(said, self._language)
        return order._replace(phrase=Phrase(text, text))

    def begin_cycle(self, advice: Advice, snapshot: Snapshot) -> Cycle:
        is_proven = advice.reason == "fresh" and is_saved(snapshot)
        cycle = cycling.begin(snapshot, CycleStep.COMPACT if is_proven else CycleStep.SAVE)
        self._note_step(advice, Action.CYCLE)
        self.pilot = piloting.moved(self.pilot, Action.CYCLE, None, snapshot)
        return cycle._replace(is_automatic=True, is_fresh=self.pilot.bounds.is_fresh and can_clear(snapshot))

    def moved(self, advice: Advice, receipt: Receipt, snapshot: Snapshot) -> None:
        self._note_step(advice, receipt.action)
        self.pilot = self._noting_disclaimer(
            piloting.moved(self.pilot, receipt.action, receipt, snapshot), receipt
        )

    def expect(self, receipt: Receipt) -> None:
        self.pilot = self._noting_disclaimer(piloting.expecting(self.pilot, receipt), receipt)

    def _noting_disclaimer(self, pilot: Autopilot, receipt: Receipt) -> Autopilot:
        has_said_it = say(words.NO_APPROVAL, self._language) in receipt.text
        return pilot._replace(has_disclaimed=True) if has_said_it else pilot

    def could_not_send(self, obstacle: Obstacle, failure: Message) -> None:
        if obstacle is Obstacle.STOPPED_BY_YOU:
            self.pilot = self.pilot.end(EndReason.USER, failure)
        elif obstacle in (Obstacle.NOT_COLLECTED, Obstacle.GONE):
            # Nothing arrived, and a crash shows only in the next snapshot.
            self.pilot = piloting.after_mishap(self.pilot, failure)._replace(
                active_at=self._snapshot.clock + 2
            )
        elif obstacle is not Obstacle.LIMITED:
            self.pilot = self.pilot.end(EndReason.UNDELIVERED, failure)

    def cycle_stopped(self, cycle: Cycle, stopped: Message, snapshot: Snapshot) -> None:
        """What the state machine deals with by itself, such as an error, is no reason to give up."""
        events = snapshot.conversation.after(cycle.position)
        is_explained = (
            any(it.kind in _EXPLAIN_A_STOPPED_CYCLE for it in events) or self.pilot.holds_from is not None
        )
        if cycle.step is CycleStep.UNSAVED:
            self.pilot = self.pilot.end(EndReason.UNSAVED, stopped)
        elif (
            is_explained or snapshot.agent is None or snapshot.state in (AgentState.LIMITED, AgentState.BUSY)
        ):
            self.pilot = self.pilot._replace(cycled_on=None)
        elif snapshot.is_left_unanswered:
            self.pilot = self.pilot.end(EndReason.USER, msg("you interrupted the turn"))
        else:
            self.pilot = piloting.after_mishap(self.pilot, stopped)

    def publish(self) -> list[Alert]:
        """Writes the state machine's news to the journal."""
        news, self.pilot = self.pilot.news, self.pilot._replace(news=())
        for entry in news:
            files = self._chores.take_files() if entry.kind is EntryKind.TURN else None
            self._journal.record(entry.kind, entry.text, **entry.values, files=files)
        questions = [Alert(AlertKind.QUESTION, it.text) for it in news if it.kind is EntryKind.QUESTION]
        return questions + [
            Alert(AlertKind.AUTOPILOT, it.text, True) for it in news if it.values.get("is_crash")
        ]

    def end(self) -> list[Alert]:
        snapshot, pilot, work = self._snapshot, self.pilot, self._snapshot.progress.work
        alerts = self.publish()
        self._chores.read_tree(snapshot)
        if files := self._chores.take_files():
            self._journal.record(EntryKind.TURN, msg("a turn ended"), files=files)
        blocked = [
            it for it in walk(work.tasks if work else ()) if it.state is TaskState.BLOCKED and not it.is_group
        ]
        text, activity = pilot.off or msg("the run has ended"), snapshot.session.activity
        self._journal.record(
            EntryKind.RUN_ENDED,
            text,
            reason=pilot.reason,
            last_message=snapshot.conversation.last_message or pilot.last_message,
            needs_you=[
                *filter(None, [question_for_user(snapshot)]),
                *(it.label for it in blocked[:MAX_BLOCKED_NAMED]),
            ],
            is_at_dialog=snapshot.state is AgentState.WAITING or None,
            dialog=activity.text if activity and activity.kind is ActivityKind.ASKING else None,
            **usage_values(snapshot),
        )
        self.close()
        return [*alerts, Alert(AlertKind.AUTOPILOT, msg("autopilot off: {reason}", reason=text), True)]

    def close(self, *, is_handed_over: bool = False) -> None:
        self._journal.end_run()
        self._lock.release()
        self._chores.close(is_handed_over=is_handed_over)

    def _note_step(self, advice: Advice, action: Action) -> None:
        step = msg("autopilot: {action} ({why})", action=ACTIONS[action].label, why=advice.text)
        self._journal.add(Status.NOTICE, step)
