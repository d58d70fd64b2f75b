"""One autopilot run: the state machine, joined to the journal, restore points, chores and the client."""

import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sessionwatch.agents.extras import Declined, DeclinePolicy
from sessionwatch.autopilot import account, brief, machine, parking
from sessionwatch.autopilot.chores import Chores, hooks_for_commits, read_past
from sessionwatch.autopilot.client import Dialogs, Restarter
from sessionwatch.autopilot.ending import last_entry, with_last_notes
from sessionwatch.autopilot.exchange import ChoreKind, Inputs, Move
from sessionwatch.autopilot.state import Autopilot, Crash
from sessionwatch.changes.recording.recorder import ChangeRecorder, PointsSoFar
from sessionwatch.config.values import Settings, say
from sessionwatch.journal import records
from sessionwatch.journal.changes import Owner, OwnerKind
from sessionwatch.journal.records import TaskName, Usage
from sessionwatch.journal.writer import Journal
from sessionwatch.model.actions import ACTIONS, Action, AlertKind, Steer
from sessionwatch.model.agent import AgentState
from sessionwatch.model.decoding import mask_command
from sessionwatch.model.orders import Order, Phrase, Request, Status
from sessionwatch.model.run import Bounds, EndReason, RunStatus
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.task_keys import keyed_tasks
from sessionwatch.model.tasks import Task
from sessionwatch.model.text import Message, Refusal, msg
from sessionwatch.monitor.attention import Alert
from sessionwatch.system.desktop import Awake, elapsed
from sessionwatch.system.files import working_tree_of
from sessionwatch.system.locks import FolderLock, RunLock

if TYPE_CHECKING:
    from sessionwatch.changes.committing.git_writer import Hooks

MANY_FILES = 500
TREE_IS_TAKEN = msg(
    "another autopilot is running in this working tree, and each would take the other's work for its own; "
    "give each agent a git worktree"
)


class RunState(NamedTuple):
    """All of a run that another process needs to carry it on. It goes only through a pipe, never a file."""

    id: str
    pilot: Autopilot
    trail: PointsSoFar
    slept_before: float
    hooks: "Hooks | None"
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
        self.pin = snapshot.progress.pin
        """The run's list, for `Monitor.keep_to`."""
        self._own_wording = set(settings.wording.values())
        self._lock, self._awake = RunLock(state.id), Awake()
        self._recorder = ChangeRecorder(
            journal, state.trail, rules.check, is_enabled=rules.settings.restore_points
        )
        self._looked_after_wait, self._has_lost_a_point = 0.0, False
        self.chores = Chores(state.id, state.hooks)
        self._restarter = Restarter(journal, rules.settings.restart)
        policy = DeclinePolicy(rules.settings.dialog_wait, say(brief.DECLINED, language))
        self._dialogs = Dialogs(policy if rules.declines else None)
        journal.set_run(state.id)
        journal.run_projects |= state.projects
        self._awake.begin()

    @classmethod
    def begin(cls, journal: Journal, settings: Settings, snapshot: Snapshot, bounds: Bounds) -> "Run":
        """Raises Refusal if it cannot."""
        project, work = snapshot.project, snapshot.progress.work
        if reason := machine.why_not(snapshot, settings.autopilot):
            raise Refusal(reason)
        hooks = hooks_for_commits(project, bounds)
        pilot = machine.begin(snapshot, settings, bounds, read_past(project))
        state = RunState(os.urandom(6).hex(), pilot, PointsSoFar(project), _slept(), hooks)
        run = cls(journal, settings, snapshot, state)
        bounds = bounds._replace(check=bounds.check and mask_command(bounds.check))
        started = records.RunStarted(snapshot.agent and snapshot.agent.pid, bounds, Usage.of(snapshot))
        journal.write(msg("autopilot on"), started)
        if work:
            names = tuple(TaskName.of(task, key) for key, task in pilot.account.known.items())
            text = msg("keeping to {file}, with {count} open", file=work.file, count=len(names))
            journal.write(text, records.Terms(work.file, names))
        return run

    @property
    def is_paused(self) -> bool:
        return self.pilot.wait.user_typed_at is not None

    @property
    def is_between_turns(self) -> bool:
        """The last turn has been judged and nothing is being shelved, so a note may begin a turn."""
        chore = self.pilot.chore
        return chore.kind is ChoreKind.CHECK if chore else not self.pilot.turn.is_open

    @property
    def is_starting(self) -> bool:
        """It is still taking its first restore point, or trying the check."""
        return self.pilot.check.is_first or self._recorder.trail.moment is None

    @property
    def first_point_progress(self) -> Message | None:
        """In steps of ten percent, so that it is news only now and then."""
        done, total = self._recorder.copied or (0, 0)
        if self._recorder.trail.first or total < MANY_FILES:
            return None
        percent = 10 * (10 * done // total)
        return msg("the first restore point: {percent}% of {total} files", percent=percent, total=total)

    def status(self, *, is_headless: bool) -> RunStatus:
        pilot, rules, work = self.pilot, self.pilot.rules, self._snapshot.progress.work
        ends = rules.bounds.until, rules.bounds.seconds and rules.began_on + rules.bounds.seconds
        task = keyed_tasks(work).get(pilot.effort.task or 0)
        # Shown as they are in force, whether a flag or the config chose them.
        bounds = rules.bounds._replace(
            check=rules.check and mask_command(rules.check),
            on_dialog="decline" if rules.declines else "wait",
            commits=pilot.commits.is_on,
        )
        return RunStatus(
            id=self.id,
            started_at=rules.began_on,
            bounds=bounds,
            ends_at=min(filter(None, ends), default=None),
            steps_left=pilot.steps.left,
            tasks_done=len(pilot.account.done),
            pid=os.getpid(),
            is_headless=is_headless,
            pause=self.first_point_progress or pilot.pause,
            task=task.label if task and not task.state.finished else None,
            is_paused_by_user=self.is_paused,
            is_last_task=pilot.queue.stops_after_current,
            list_file=work.file if work else None,
            pin=self.pin,
        )

    def with_evidence(self, snapshot: Snapshot) -> Snapshot:
        return snapshot._replace(worked_at=self._recorder.worked_at(snapshot))

    def awaits_evidence(self, snapshot: Snapshot) -> bool:
        """The agent has come to rest, and the restore point that shows what it left is not ready."""
        return snapshot.is_at_rest and self._recorder.tree(snapshot) is None

    def advance(self, snapshot: Snapshot, inputs: Inputs) -> Move | None:
        self._follow_project(snapshot)
        for declined in self._dialogs.step(snapshot, is_paused=self.is_paused):
            self._note_declined(declined, snapshot)
        self._restarter.step(self.pilot.trouble.crash, snapshot)
        self.pilot = self.chores.collect(self.pilot, snapshot)
        self._tell_recorder()
        tree, slept = self._recorder.tree(snapshot), max(_slept() - self._state.slept_before, 0)
        inputs = inputs._replace(tree=tree, slept=slept)
        self.pilot, move = machine.advance(self.pilot, self.with_evidence(snapshot), inputs)
        self.publish()
        if not self.pilot.ended:
            self.chores.start(self.pilot, snapshot, tree)
        if not self.pilot.is_writing:  # no restore point may show a half-shelved tree
            self._step_recorder(snapshot)
        return move

    def _step_recorder(self, snapshot: Snapshot) -> None:
        self._recorder.step(snapshot)
        if self._recorder.failure and not self._has_lost_a_point:
            text = msg(
                "A restore point failed, so undo may miss work: {reason}", reason=self._recorder.failure
            )
            self._has_lost_a_point = True
            self.alerts.append(Alert(AlertKind.AUTOPILOT, text, is_urgent=True))

    def _follow_project(self, snapshot: Snapshot) -> None:
        """The agent may move to a worktree, and the list within the project."""
        has_moved, self._snapshot = snapshot.project != self._snapshot.project, snapshot
        self.pin = snapshot.progress.pinned or self.pin
        if has_moved:
            self._tree_lock.release()
            self._tree_lock = FolderLock(working_tree_of(snapshot.project))
            if not self._tree_lock.acquire():
                self.pilot = self.pilot.end(EndReason.INTERRUPTED, TREE_IS_TAKEN)

    def _tell_recorder(self, since: float | None = None) -> None:
        """Says whose changes these are. What the check rewrites goes with the task that it judges."""
        turn, chore = self.pilot.turn, self.pilot.chore
        # Once the user types or the agent wakes, the check is no longer the only writer.
        is_checking = (
            chore and chore.kind is ChoreKind.CHECK and self._snapshot.is_at_rest and not self.is_paused
        )
        if chore and is_checking and (chore.keys or turn.owner is not OwnerKind.TASK):
            owner = Owner(OwnerKind.TASK if chore.keys else turn.owner, self.id, chore.keys[-1:])
            self._recorder.own(owner, command=self.pilot.rules.check or "")
        else:
            self._recorder.own(Owner(turn.owner, self.id, (turn.task,) if turn.task else ()), since=since)
        if self.pilot.wait.ended_at != self._looked_after_wait:
            self._looked_after_wait = self.pilot.wait.ended_at
            self._recorder.look_again()

    def _note_declined(self, declined: Declined, snapshot: Snapshot) -> None:
        what, turn = f"{declined.tool} {declined.target}".strip(), self.pilot.turn
        name = account.name_of(self.pilot, turn.task, snapshot)
        record = records.DialogDeclined(declined.tool, declined.target, declined.rule, name)
        self._journal.write(msg("declined {what}", what=what), record)
        self.pilot = self.pilot.change(turn._replace(declined=msg("May the agent use {what}?", what=what)))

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
        text = msg("autopilot: {action} ({why})", action=ACTIONS[move.action].label, why=move.why)
        # With the task's name, in case the run ends before that task's first turn does.
        self._journal.add(
            Status.NOTICE, text, records.Step(task=account.name_of(self.pilot, move.task, snapshot))
        )
        self.pilot = machine.moved(self.pilot, move, snapshot, self._recorder.tree(snapshot))
        # The agent's first call can come before its prompt shows in the transcript, but not before the send.
        self._tell_recorder(since=snapshot.now)

    def may_go_on_with(self, snapshot: Snapshot) -> bool:
        """Whether another process of the agent may be our conversation, resumed."""
        session_id, trouble = self.pilot.turn.place.session_id, self.pilot.trouble
        if trouble.crash is None and session_id is not None and session_id == snapshot.session.id:
            self.pilot = self.pilot.change(trouble._replace(crash=Crash(snapshot.clock, session_id)))
        return self.pilot.trouble.crash is not None

    def resume(self, snapshot: Snapshot) -> Message:
        """Goes on after the user's typing. What they have typed up to now does not pause it again."""
        if not self.is_paused:
            raise Refusal(msg("it is already running"))
        if reason := machine.why_not(snapshot, self.pilot.rules.settings):
            raise Refusal(reason)
        self.pilot = machine.resumed(self.pilot, snapshot)
        return msg("Autopilot goes on, within the bounds that it began with.")

    def stop_after_task(self) -> Message:
        self.pilot = self.pilot.change(self.pilot.queue._replace(stops_after_current=True))
        return msg("Autopilot will stop after this task.")

    def steer(self, request: Request, task: Task, snapshot: Snapshot) -> Message:
        if request.steer is Steer.SKIP:
            self.pilot = parking.skip(self.pilot, request.task or 0, snapshot)
            return msg("Autopilot will pass over {task}.", task=task.label)
        self.pilot = parking.put_first(self.pilot, request.task or 0, snapshot)
        return msg("Autopilot will do {task} next.", task=task.label)

    def publish(self) -> None:
        """Journals the state machine's news, and collects its alerts."""
        news, self.pilot = self.pilot.news, self.pilot._replace(news=())
        turn = self.pilot.turn
        for it in news:
            if isinstance(it, Alert):
                self.alerts.append(it)
                continue
            self._journal.write(it.text, it.record)
            key = it.record.task.key if isinstance(it.record, records.Ticked) else None
            # A tick ends a stretch of work, unless it is in a turn of the user's, or for work put back.
            if key and key in turn.ticked and turn.owner is not OwnerKind.OTHER:
                self._recorder.tick(key)
        self._tell_recorder()

    def end(self) -> None:
        """Journals the end that `pilot.ended` gives, and lets go of everything."""
        snapshot, ended = self._snapshot, self.pilot.ended
        assert ended
        self._dialogs.close()
        if not self.pilot.is_writing:
            self.pilot = machine.last_look(self.pilot, snapshot)
        self.pilot = self.chores.close(self.pilot, snapshot)
        self.publish()
        left = self._recorder.finish(snapshot)
        self.pilot = with_last_notes(self.pilot, self._recorder.trail.tree, snapshot)
        self.publish()
        self._journal.write(ended.text, last_entry(self.pilot, ended, snapshot)._replace(**left))
        self.alerts.append(
            Alert(AlertKind.AUTOPILOT, msg("autopilot off: {reason}", reason=ended.text), True)
        )
        self.close()

    def close(self, *, is_handed_over: bool = False) -> RunState:
        """Lets go of everything. Returns what another process needs to go on with the run."""
        pilot = self.chores.close(self.pilot, self._snapshot, is_handed_over=is_handed_over)
        self._recorder.close()
        self._dialogs.close()
        self._awake.end()
        self._tree_lock.release()
        self._lock.release(is_handed_over=is_handed_over)
        state = self._state._replace(
            pilot=pilot, trail=self._recorder.trail, projects=self._journal.run_projects
        )
        self._journal.set_run(None)
        return state
