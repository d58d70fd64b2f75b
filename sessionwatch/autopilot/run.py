"""Joins it to journal, points and check."""

import os
import time
from pathlib import Path
from typing import NamedTuple

from sessionwatch.agents.extras import Declined, DeclinePolicy
from sessionwatch.autopilot import brief, tasks
from sessionwatch.autopilot.client import Dialogs, Restarter
from sessionwatch.autopilot.events import checked
from sessionwatch.autopilot.machine import advance, begin, moved, resumed, why_not
from sessionwatch.autopilot.state import Autopilot, Crash, Inputs, Move
from sessionwatch.autopilot.tasks import KEPT_OF_MESSAGE
from sessionwatch.changes.recording import ChangeRecorder, PointsSoFar, Tree
from sessionwatch.config.values import Settings, say
from sessionwatch.journal.entries import EntryKind, task_values, usage_values
from sessionwatch.journal.writer import Journal
from sessionwatch.model.actions import ACTIONS, Action, AlertKind, Steer
from sessionwatch.model.agent import ActivityKind, AgentState, Place
from sessionwatch.model.orders import Order, Phrase, Request, Status
from sessionwatch.model.run import Bounds, EndReason, RunStatus
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.task_keys import keyed_tasks
from sessionwatch.model.tasks import Task
from sessionwatch.model.text import Message, Refusal, msg
from sessionwatch.monitor.attention import Alert
from sessionwatch.system.commands import UserCommand
from sessionwatch.system.desktop import Awake, elapsed
from sessionwatch.system.git import working_tree_of
from sessionwatch.system.locks import FolderLock, RunLock

# SEAM What the last journal entries of a run say, for the report.


def with_last_warnings(pilot: Autopilot, tree: Tree, snapshot: Snapshot) -> Autopilot:
    """A pass says nothing of later work. A change to the list alone is not worth a warning."""
    check = pilot.check
    if check.passed_on and tree.work_count != check.work_count and check.passed_at != snapshot.place:
        text = msg("files have changed since the check last passed")
        return pilot.note(snapshot, EntryKind.WARNING, text, about="check-outdated")
    return pilot


def end_values(pilot: Autopilot, snapshot: Snapshot) -> dict[str, object]:
    reason, activity, losses = pilot.ended and pilot.ended.reason, snapshot.session.activity, pilot.losses
    limit = snapshot.conversation.limit if reason is EndReason.QUOTA else None
    values = {
        "reason": reason,
        "last_message": (snapshot.conversation.last_message or "")[-KEPT_OF_MESSAGE:],
        "needs_you": [it for document in snapshot.progress.documents for it in document.general_questions],
        "is_at_dialog": snapshot.state is AgentState.WAITING or None,
        "dialog": activity.text if activity and activity.kind is ActivityKind.ASKING else None,
        "limit": limit and limit.name and str(limit.name),
        "resets_at": limit and limit.resets_at,
        **usage_values(snapshot),
    }
    if reason is EndReason.TASKS_LOST:
        lost = losses.missing or losses.removed
        values |= {"lost": [it.label for it in lost], "list": lost[0].file, "list_tree": losses.tree}
    return values


# SEAM One autopilot run: the state machine, joined to the journal, restore points, the check and the client.

MANY_FILES = 500
TREE_IS_TAKEN = msg(
    "another autopilot is running in this working tree, and each would take the other's work for its own; "
    "give each agent a git worktree"
)


class RunState(NamedTuple):
    """All of a run that another process needs to carry it on. It goes only through a pipe, never a file."""

    id: str
    started_at: float
    pilot: Autopilot
    trail: PointsSoFar
    slept_before: float
    projects: frozenset[Path] = frozenset()


def _slept() -> float:
    return elapsed() - time.monotonic()


class Run:
    """Does everything impure for autopilot. `Automation` calls `advance` at each step, and `end` once.

    While it exists it holds the working tree's lock, so that no second run starts there.
    """

    def __init__(self, journal: Journal, settings: Settings, snapshot: Snapshot, state: RunState) -> None:
        """Raises Refusal if the working tree has a run already."""
        self._tree_lock = FolderLock(working_tree_of(snapshot.project))
        if not self._tree_lock.acquire():
            raise Refusal(TREE_IS_TAKEN)
        rules, language = state.pilot.rules, settings.language
        self._journal, self._language, self._snapshot, self._state = journal, language, snapshot, state
        self.id, self.pilot, self.alerts = state.id, state.pilot, list[Alert]()
        self._own_wording = set(settings.wording.values())
        self._lock, self._awake = RunLock(state.id), Awake()
        self._evidence = ChangeRecorder(
            journal, state.trail, rules.check, is_enabled=rules.settings.restore_points
        )
        self._restarter = Restarter(journal, rules.settings.restart)
        policy = DeclinePolicy(rules.settings.dialog_wait, say(brief.DECLINED, language))
        self._dialogs = Dialogs(policy if rules.declines else None)
        self._check: tuple[UserCommand, Tree | None, Place] | None = None
        journal.set_run(state.id)
        journal.run_projects |= state.projects

    @classmethod
    def begin(cls, journal: Journal, settings: Settings, snapshot: Snapshot, bounds: Bounds) -> "Run":
        if reason := why_not(snapshot, settings.autopilot):
            raise Refusal(reason)
        pilot, trail = begin(snapshot, settings, bounds), PointsSoFar(snapshot.project)
        run = cls(
            journal, settings, snapshot, RunState(os.urandom(6).hex(), snapshot.now, pilot, trail, _slept())
        )
        values = {"pid": snapshot.agent and snapshot.agent.pid, **bounds._asdict(), **usage_values(snapshot)}
        journal.record(EntryKind.RUN_STARTED, msg("autopilot on"), **values)
        return run

    def keep_awake(self) -> None:
        if not self._awake.begin():
            self._journal.add(Status.NOTICE, msg("autopilot cannot keep this machine awake"))

    @property
    def is_paused(self) -> bool:
        return self.pilot.wait.user_typed_at is not None

    @property
    def is_starting(self) -> bool:
        """It is still taking its first restore point, or trying the check."""
        return self.pilot.check.is_first or self._evidence.trail.moment is None

    @property
    def first_point_progress(self) -> Message | None:
        """In steps of ten percent, so that it is news only now and then."""
        done, total = self._evidence.copied or (0, 0)
        if self._evidence.trail.first or total < MANY_FILES:
            return None
        return msg(
            "the first restore point: {percent}% of {total} files",
            percent=10 * (10 * done // total),
            total=total,
        )

    def status(self, *, is_headless: bool) -> RunStatus:
        pilot, started_at, bounds = self.pilot, self._state.started_at, self.pilot.rules.bounds
        ends_at = min(
            filter(None, (bounds.until, bounds.seconds and started_at + bounds.seconds)), default=None
        )
        task = keyed_tasks(self._snapshot.progress.work).get(pilot.effort.task or 0)
        # Shown as it is in force, whether a flag or the config chose it.
        bounds = bounds._replace(
            check=pilot.rules.check, on_dialog="decline" if pilot.rules.declines else "wait"
        )
        return RunStatus(
            id=self.id,
            started_at=started_at,
            bounds=bounds,
            ends_at=ends_at,
            steps_left=pilot.steps.left,
            tasks_done=pilot.tasks.done,
            pid=os.getpid(),
            is_headless=is_headless,
            pause=self.first_point_progress or pilot.pause,
            task=task.label if task and not task.state.finished else None,
            is_paused_by_user=self.is_paused,
            is_last_task=pilot.tasks.stops_after_current,
        )

    def with_evidence(self, snapshot: Snapshot) -> Snapshot:
        return snapshot._replace(worked_at=self._evidence.worked_at(snapshot))

    def awaits_evidence(self, snapshot: Snapshot) -> bool:
        """The agent has come to rest, and the restore point that shows what it left is not ready."""
        return snapshot.is_at_rest and self._evidence.tree(snapshot) is None

    def advance(self, snapshot: Snapshot, inputs: Inputs) -> Move | None:
        self._follow_project(snapshot)
        for declined in self._dialogs.step(snapshot, is_paused=self.is_paused):
            self._note_declined(declined, snapshot)
        self._restarter.step(self.pilot.trouble.crash, snapshot)
        self._run_check(snapshot)
        inputs = inputs._replace(tree=self._tree(snapshot), slept=max(_slept() - self._state.slept_before, 0))
        self.pilot, move = advance(self.pilot, self.with_evidence(snapshot), inputs)
        self.publish()
        self._evidence.step(snapshot, self._task_in_hand(), self.pilot.wait.ended_at)
        return move

    def _tree(self, snapshot: Snapshot) -> Tree | None:
        return self._evidence.tree(snapshot, self.pilot.wait.ended_at)

    def _task_in_hand(self) -> int | None:
        turn = self.pilot.turn
        return turn.ticked[-1] if turn.ticked else turn.task

    def _follow_project(self, snapshot: Snapshot) -> None:
        has_moved, self._snapshot = snapshot.project != self._snapshot.project, snapshot
        if has_moved:
            self._tree_lock.release()
            self._tree_lock = FolderLock(working_tree_of(snapshot.project))
            if not self._tree_lock.acquire():
                self.pilot = self.pilot.end(EndReason.INTERRUPTED, TREE_IS_TAKEN)

    def _run_check(self, snapshot: Snapshot) -> None:
        rules = self.pilot.rules
        if not (self.pilot.check.is_running and rules.check):
            return
        if self._check is None:
            command = UserCommand(rules.check, snapshot.project, rules.settings.check_timeout)
            self._check = command, self._tree(snapshot), snapshot.place
        command, tree, place = self._check
        if command.poll():
            tree, self._check = tree if place == snapshot.place else None, None
            self.pilot = checked(self.pilot, command.status, tree, snapshot)

    def _note_declined(self, declined: Declined, snapshot: Snapshot) -> None:
        key = self.pilot.turn.task or 0
        task, what = (
            keyed_tasks(snapshot.progress.work).get(key),
            f"{declined.tool} {declined.target}".strip(),
        )
        values = declined._asdict() | (task_values(task, key) if task else {})
        self._journal.record(EntryKind.DECLINED, msg("declined {what}", what=what), **values)
        self.pilot = self.pilot.change(turn={"declined": msg("May the agent use {what}?", what=what)})

    def order_for(self, move: Move, snapshot: Snapshot) -> Order:
        phrase = snapshot.phrases[move.action]
        if move.action is Action.SAVE and move.brief is None:
            # The last word of a run must not say "carry on".
            phrase = Phrase(words := snapshot.phrases[Action.CYCLE].mid_turn, words)
        elif move.action is Action.CONTINUE and not move.task and phrase.idle not in self._own_wording:
            # A protocol's sentence points to the next task, and a repair comes before that.
            phrase = Phrase(Action.CONTINUE.value, Action.CONTINUE.value)
        phrase = phrase.followed_by(say(move.brief, self._language) if move.brief else "")
        return Order(move.action, phrase, needs_idle=snapshot.state is not AgentState.BUSY)

    def moved(self, move: Move, snapshot: Snapshot) -> None:
        step = msg("autopilot: {action} ({why})", action=ACTIONS[move.action].label, why=move.why)
        # With the task's name, in case the run ends before that task's first turn does.
        task = keyed_tasks(snapshot.progress.work).get(key := move.task or 0)
        self._journal.add(Status.NOTICE, step, **(task_values(task, key) if task else {}))
        self.pilot = moved(self.pilot, move, snapshot, self._tree(snapshot))

    def may_go_on_with(self, snapshot: Snapshot) -> bool:
        """Whether another process of the agent may be our conversation, resumed."""
        session_id = self.pilot.turn.place.session_id
        if self.pilot.trouble.crash is None and session_id is not None and session_id == snapshot.session.id:
            self.pilot = self.pilot.change(trouble={"crash": Crash(snapshot.clock, session_id)})
        return self.pilot.trouble.crash is not None

    def resume(self, snapshot: Snapshot) -> Message:
        """Goes on after the user's typing. What they have typed up to now does not pause it again."""
        if not self.is_paused:
            raise Refusal(msg("it is already running"))
        if reason := why_not(snapshot, self.pilot.rules.settings):
            raise Refusal(reason)
        self.pilot = resumed(self.pilot, snapshot)
        return msg("Autopilot goes on, within the bounds that it began with.")

    def stop_after_task(self) -> Message:
        self.pilot = self.pilot.change(tasks={"stops_after_current": True})
        return msg("Autopilot will stop after this task.")

    def steer(self, request: Request, task: Task, snapshot: Snapshot) -> Message:
        key = request.task or 0
        if request.steer is Steer.SKIP:
            self.pilot = tasks.skip(self.pilot, key, snapshot)
            return msg("Autopilot will pass over {task}.", task=task.label)
        pilot = tasks.unpark(self.pilot, key, snapshot)
        self.pilot = pilot.change(tasks={"wanted": (key, *(it for it in pilot.tasks.wanted if it != key))})
        return msg("Autopilot will do {task} next.", task=task.label)

    def publish(self) -> None:
        """Journals the state machine's news, and collects its alerts."""
        news, self.pilot = self.pilot.news, self.pilot._replace(news=())
        for it in news:
            if isinstance(it, Alert):
                self.alerts.append(it)
                continue
            self._journal.record(it.kind, it.text, **it.values)
            if it.kind is EntryKind.TICK:
                self._evidence.trail.ticked.append(it.values["key"])

    def end(self) -> None:
        """Journals the end that `pilot.ended` gives, and lets go of everything."""
        snapshot, ended = self._snapshot, self.pilot.ended
        assert ended
        self._dialogs.close()
        self.pilot = tasks.journal_blocked(tasks.follow_list(self.pilot, snapshot), snapshot)
        self.publish()
        tree = self._evidence.finish(snapshot, self._task_in_hand())
        self.pilot = with_last_warnings(self.pilot, self._evidence.trail.tree, snapshot)
        self.publish()
        self._journal.record(EntryKind.RUN_ENDED, ended.text, **end_values(self.pilot, snapshot), **tree)
        self.alerts.append(
            Alert(AlertKind.AUTOPILOT, msg("autopilot off: {reason}", reason=ended.text), True)
        )
        self.close()

    def close(self, *, is_handed_over: bool = False) -> RunState:
        """Lets go of everything. Returns what another process needs to go on with the run."""
        self._evidence.close()
        self._dialogs.close()
        if self._check:
            self._check[0].stop()
        self._awake.end()
        self._tree_lock.release()
        self._lock.release(is_handed_over=is_handed_over)
        state = self._state._replace(
            pilot=self.pilot, trail=self._evidence.trail, projects=self._journal.run_projects
        )
        self._journal.set_run(None)
        return state
