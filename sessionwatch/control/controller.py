"""Turns what the user asks for into sends. The monitor's keys and `sessionwatch send` share it."""

from typing import NamedTuple

from sessionwatch.agents.driver import Follower
from sessionwatch.config.settings import Settings
from sessionwatch.control.automating.automation import Automation
from sessionwatch.control.automating.cycle import CycleStep
from sessionwatch.control.journal import Journal
from sessionwatch.control.sending.availability import disabled, resolve, unreachable
from sessionwatch.control.sending.guard import Guard
from sessionwatch.control.sending.notes import MAX_NOTE, Notes
from sessionwatch.control.sending.outbox import Outbox, not_sent
from sessionwatch.core.actions import ACTIONS, Action
from sessionwatch.core.agent import AgentState
from sessionwatch.core.message import Message, Refusal, msg
from sessionwatch.core.orders import Order, Status
from sessionwatch.core.run import Bounds
from sessionwatch.core.snapshot import Phrase, Snapshot
from sessionwatch.core.text import typeable


class Request(NamedTuple):
    action: Action
    text: str = ""
    """A note's words."""
    is_forced: bool = False
    """Overrides the resume/continue check; for the cycle, confirms compacting unsaved work."""
    bounds: Bounds = Bounds()
    """For autopilot."""


class Controller:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._guard: Guard | None = None
        self.journal = Journal()
        self.outbox = Outbox(self.journal)
        self.automation = Automation(self.journal, self.outbox)
        self.notes: Notes | None = None
        self.to_copy: str | None = None
        """Words for the clipboard, where there is no agent to type them into."""

    @property
    def is_working(self) -> bool:
        """Something depends on time passing, not only on files changing."""
        return bool(self.outbox.waiting or self.automation.is_cycling or self.automation.obstacle)

    def step(self, snapshot: Snapshot, follower: Follower | None, request: Request | None = None) -> None:
        self.journal.now, self.journal.project = snapshot.now, snapshot.project
        if self.notes is None or self.notes.project != snapshot.project:
            self.notes = Notes(snapshot.project)
        self.notes.follow(snapshot)
        self._aim(snapshot, follower)
        # After any send this snapshot is out of date, so only one party acts on it.
        if request:
            try:
                self._accept(request, snapshot, self.notes)
            except Refusal as refusal:
                self.journal.add(Status.FAILED, self._refusal_text(request.action, refusal.reason))
            return
        was_waiting = self.outbox.waiting
        self.outbox.step(self._guard, snapshot)
        if was_waiting is None or self.outbox.waiting:
            self.automation.step(self._guard, snapshot)

    def _aim(self, snapshot: Snapshot, follower: Follower | None) -> None:
        agent = snapshot.agent
        if self._guard and self._guard.agent != agent:
            self._guard = None
            if agent:  # what was meant for one agent must not reach the next
                self.outbox.drop(msg("the agent has changed"), Status.FAILED)
                self.automation.halt(msg("the agent has changed"))
        if self._guard is None and agent and agent.pane and follower:
            self._guard = Guard(agent, agent.pane, follower)

    def _accept(self, request: Request, snapshot: Snapshot, notes: Notes) -> None:
        action, automation = resolve(request.action, snapshot), self.automation
        if ACTIONS[action].halts:
            pressed = msg("you pressed {action}", action=ACTIONS[action].label)
            automation.halt(pressed)
            self.outbox.drop(pressed)
        if action is Action.CANCEL:
            self._cancel()
        elif action is Action.AUTOPILOT and automation.pilot:
            automation.halt(msg("you switched it off"))
        elif reason := disabled(action, snapshot, read_only=self._settings.read_only):
            raise Refusal(reason)
        elif action is Action.AUTOPILOT:
            automation.begin_autopilot(snapshot, self._settings.max_steps)
        elif action is Action.CYCLE:
            automation.begin_cycle(snapshot, compact_anyway=request.is_forced)
            self.outbox.drop(msg("a newer action replaced it"))
        elif action is Action.INTERRUPT:
            self._interrupt(snapshot)
        else:
            phrase = (
                self._note(request.text, snapshot, notes)
                if action is Action.NOTE
                else snapshot.phrases[action]
            )
            self._post(Order(action, phrase, ACTIONS[action].waits_for_idle), request, snapshot)

    def _post(self, order: Order, request: Request, snapshot: Snapshot) -> None:
        cycle = self.automation.cycle
        if reason := unreachable(snapshot):
            self._copy(order, reason)
            return
        if order.needs_idle and cycle and self.automation.is_cycling:
            if cycle.step is not CycleStep.SAVE:
                raise Refusal(msg("the cycle is under way"))
            self.automation.cancel_cycle(msg("a newer action replaced it"))
        self.outbox.put(order, self._guard, snapshot, is_forced=request.is_forced)

    def _note(self, text: str, snapshot: Snapshot, notes: Notes) -> Phrase:
        if not 0 < len(typeable(text)) <= MAX_NOTE:
            raise Refusal(msg("a note has 1 to {limit} characters", limit=MAX_NOTE))
        words = notes.write(text, snapshot.now).words
        if notes.failure:
            self.journal.add(Status.NOTICE, notes.failure)
        return Phrase(words, words)

    def _cancel(self) -> None:
        if not self.is_working:
            self.automation.cycle = None
            self.journal.add(Status.NOTICE, msg("Nothing is waiting."))
            return
        # Autopilot would only begin the cancelled step again.
        if self.automation.is_cycling or not self.outbox.waiting:
            self.automation.halt(msg("you cancelled it"))
        self.outbox.drop(msg("you cancelled it"))

    def _interrupt(self, snapshot: Snapshot) -> None:
        if self._guard is None or snapshot.state is AgentState.LIMITED:
            raise Refusal(msg("the agent is not busy"))
        if obstacle := self._guard.interrupt():
            raise Refusal(obstacle.value)
        if not self._guard.look().is_busy:
            self.journal.add(Status.DELIVERED, msg("turn interrupted"))
        elif snapshot.session.in_vim_insert:
            self.journal.add(Status.SENT, msg("Escape left vim's insert mode; interrupt once more"))
        else:
            self.journal.add(Status.SENT, msg("Escape sent, but the agent is still busy"))

    def _copy(self, order: Order, reason: Message) -> None:
        words = order.phrase.idle
        self.to_copy = words
        self.journal.add(
            Status.NOTICE, msg("Copied “{words}” to the clipboard: {reason}", words=words, reason=reason)
        )

    def _refusal_text(self, action: Action, reason: Message) -> Message:
        if action is Action.AUTOPILOT:
            return msg("autopilot cannot start: {reason}", reason=reason)
        return not_sent(action, reason)
