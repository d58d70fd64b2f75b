"""A World with all that autopilot looks at: a named list, a working tree, messages, errors and jobs.

Its recorder and its shelf are in memory, so that a whole night takes milliseconds. The scenarios in
tests/lab/scenarios/night have the real ones.
"""

import re
from dataclasses import replace
from types import SimpleNamespace

from sessionwatch.autopilot import chores, run
from sessionwatch.changes.recording.recorder import Tree
from sessionwatch.changes.undoing import shelf
from sessionwatch.config.values import AutopilotSettings, Settings
from sessionwatch.control.automation import Automation
from sessionwatch.journal.changes import Owner
from sessionwatch.journal.entries import EntryKind
from sessionwatch.journal.records import Account
from sessionwatch.model.agent import EventKind as Kind
from sessionwatch.model.agent import Failure
from sessionwatch.model.run import Bounds
from sessionwatch.model.task_keys import keyed_tasks
from sessionwatch.model.tasks import Task, TaskState
from sessionwatch.model.text import msg
from tests.support.snapshots import AGENT, NOW, checklist
from tests.support.world import World, keyword

_MARKS = {TaskState.DONE: "x", TaskState.BLOCKED: "!", TaskState.CANCELLED: "-"}


class Recorder:
    """`ChangeRecorder` over `Night.files`, which holds each file's time of change."""

    copied = since = failure = None

    def __init__(self, night, is_enabled):
        self.night, self.is_enabled = night, is_enabled
        self.owner, self.command, self.trees, self.files, self.changed_at = (
            Owner(),
            "",
            [],
            dict(night.files),
            0,
        )
        self.trail = SimpleNamespace(moment=None, first=night.now, tree=Tree())

    def own(self, owner, *, command="", since=None):
        self.since = since if owner != self.owner else self.since
        self.owner, self.command = owner, command

    def tick(self, key):
        pass

    def look_again(self):
        self.trail.moment = None

    def step(self, snapshot):
        files, count = dict(self.night.files), self.trail.tree.work_count
        tree = files, self.night.saved_at
        self.trees += [] if tree in self.trees else [tree]
        if files != self.files:
            self.files, self.changed_at, count = files, max(files.values(), default=0), count + 1
        self.trail.tree = Tree(f"tree{self.trees.index(tree)}", count) if self.is_enabled else Tree()
        self.trail.moment = snapshot.is_at_rest and (snapshot.place, snapshot.progress.checkpoint_at)

    def tree(self, snapshot):
        is_current = self.trail.moment == (snapshot.place, snapshot.progress.checkpoint_at)
        return self.trail.tree if is_current else None

    def worked_at(self, snapshot):
        is_covered = self.is_enabled and self.tree(snapshot) and self.night.saved_at >= self.trail.first
        return self.changed_at if is_covered else None

    def finish(self, snapshot):
        self.step(snapshot)
        return {}

    def close(self):
        pass


class Shelf:
    """`changes.shelf` for the files that `Night.make` has made, each with the owner that it had."""

    Outcome = shelf.Outcome

    def __init__(self, night):
        self.night, self.shelves, self.dropped = night, {}, frozenset()
        self.stays = self.does_not_fit = self.cannot_untick = False

    def shelve(self, project, run_id, keys, work, *, unticks):
        night = self.night
        if self.stays:
            return shelf.Shelving(self.Outcome.STAYS, msg("nothing was changed"))
        names = [
            name for name, owner in night.owners.items() if name in night.files and {*owner.keys} & {*keys}
        ]
        for name in names:
            night.remove(name)
        ticked = [key for key in keys if unticks and keyed_tasks(work)[key].state is TaskState.DONE]
        if not self.cannot_untick:
            night.tasks |= {keyed_tasks(work)[key].id: TaskState.OPEN for key in ticked}
        if names:
            self.shelves[keys] = names, ticked
        outcome = self.Outcome.SHELVED if names else self.Outcome.NOTHING
        return shelf.Shelving(outcome, still_ticked=tuple(ticked * self.cannot_untick))

    def bring_back(self, project, run_id, key, work, *, reticks):
        keys = next((it for it in self.shelves if key in it), None)
        if keys is None:
            return shelf.Return(self.Outcome.NO_SHELF)
        names, ticked = self.shelves.pop(keys)
        if self.does_not_fit:
            return shelf.Return(self.Outcome.DOES_NOT_FIT, keys, "/state/shelf.patch")
        for name in names:
            (self.night.folder / name).touch()
            self.night.files[name] = self.night.now
        self.night.tasks |= {keyed_tasks(work)[it].id: TaskState.DONE for it in ticked if reticks}
        return shelf.Return(self.Outcome.BACK, keys)

    def mend(self, project):
        pass

    def shelved_keys(self, project):
        return frozenset(key for keys in self.shelves for key in keys)

    def dropped_keys(self, project):
        return self.dropped


class Night(World):
    def __init__(self, monkeypatch, tasks=3, folder=None):
        super().__init__()
        self.tasks = {f"T{number}": TaskState.OPEN for number in range(1, tasks + 1)}
        self.questions, self.said, self.failure, self.turns = {}, "", None, []
        self.session, self.list_fields = {"continues_after_limit": False}, {}
        self.files, self.owners, self.titles, self.replied_at = {}, {}, {}, NOW - 99
        self.wall_offset, self.slept, self.folder = 0, 0, folder or AGENT.folder
        self.entries, self.recorder, self.shelf, self._list = [], None, Shelf(self), (None, None)
        monkeypatch.setattr(run, "ChangeRecorder", self._new_recorder)
        monkeypatch.setattr(chores, "shelf", self.shelf)
        monkeypatch.setattr(chores, "QUICK", 60)
        monkeypatch.setattr(run, "_slept", lambda: self.slept)
        monkeypatch.setattr(run.Awake, "begin", lambda _: True)

    def _new_recorder(self, *_, is_enabled):
        self.recorder = Recorder(self, is_enabled)
        return self.recorder

    def begin(self, max_steps=100, bounds=None, wording=None, **rules):
        settings = Settings(autopilot=AutopilotSettings(**rules), wording=wording or {})
        self.automation = Automation(self.journal, self.outbox, settings)
        self.automation.begin_autopilot(self.snapshot(), max_steps, bounds or Bounds())
        return self

    def close(self):
        self.automation.halt(msg("you cancelled it"))

    @property
    def todo(self):
        state = [*self.tasks.items()], [*self.questions.items()], [*self.list_fields.items()], {**self.titles}
        if state != self._list[0]:
            tasks = tuple(
                Task(
                    self.titles.get(name, f"Work {name.lower() * 9}"),
                    it,
                    line,
                    name,
                    question=self.questions.get(name),
                )
                for line, (name, it) in enumerate(self.tasks.items(), 1)
            )
            text = "\n".join(f"- [{_MARKS.get(it.state, ' ')}] {it.label}" for it in tasks)
            self._list = state, replace(checklist(0, 0), **{"tasks": tasks, "text": text} | self.list_fields)
        return self._list[1]

    def key(self, name):
        return next(key for key, task in keyed_tasks(self.todo).items() if task.id == name)

    def snapshot(self):
        seen = super().snapshot()
        conversation = seen.conversation._replace(
            last_message=self.said,
            failure=self.failure,
            work=tuple(self.turns[-3:]),
            replied_at=self.replied_at,
        )
        return seen._replace(
            now=self.now + self.wall_offset,
            monotonic=self.now,
            project=self.folder,
            progress=replace(seen.progress, todo=self.todo),
            session=seen.session._replace(conversation=conversation, **self.session),
        )

    def step(self, seconds=0.5):
        self.journal.now = self.now + seconds
        super().step(seconds)
        self.entries += self.journal.take_news()

    def of_kind(self, kind):
        return [entry for entry in self.entries if entry.kind is kind]

    def values(self, kind, name):
        return [entry.values.get(name) for entry in self.of_kind(kind)]

    @property
    def reason(self):
        return next(iter(self.values(EntryKind.RUN_ENDED, "reason")), None)

    @property
    def fates(self):
        """By task id, once the run has ended."""
        return {it.id: it.fate for it in self.of_kind(EntryKind.ACCOUNT)[-1].read(Account).tasks}

    @property
    def parked(self):
        entries = self.of_kind(EntryKind.PARKED)
        return [(it.values["task"].split()[0], it.values["why"], it.values.get("question")) for it in entries]

    @property
    def pause(self):
        return str(self.automation.pilot.pause or "")

    @property
    def briefed(self):
        """The task that each brief named."""
        return [found[1] for it in self.prompts if (found := re.search(r"Do task (\w+)", it))]

    def end_turn(self, kind=Kind.TURN_END):
        if self.doing and kind is Kind.TURN_END:
            self.replied_at = self.now
        super().end_turn(kind)

    def prompt(self, text):
        super().prompt(text)
        self.said, self.failure, self.limit = "", None, None
        self.turns.append((self.now, self.now))

    def call(self, **call):
        super().call(**call)
        self.replied_at = self.now
        self.turns[-1:] = [(self.turns[-1][0] if self.turns else self.now, self.now)]

    def work(self):
        super().work()
        if self.doing:
            self.files["src/app.py"] = self.now

    def commit(self):
        if self.doing:
            self.call(command='git add -A && git commit -m "a; b > c"')

    def make(self, name):
        """A real file, which a check can see."""
        self.call(path=name, writes=True)
        (self.folder / name).touch()
        self.files[name], self.owners[name], self.is_dirty = self.now, self.recorder.owner, True

    def remove(self, name):
        (self.folder / name).unlink()
        self.files.pop(name, None)

    def mark(self, state, among=(TaskState.OPEN,)):
        """The task of the last brief, or else the first that fits."""
        fitting = [name for name, it in self.tasks.items() if it in among]
        name = next((it for it in (*self.briefed[-1:], *fitting) if it in fitting), None)
        if self.doing and name:
            self.write()
            self.tasks[name] = state
        return name

    def tick_task(self):
        self.mark(TaskState.DONE)

    def untick(self):
        self.mark(TaskState.OPEN, (TaskState.DONE,))

    def block(self):
        if (name := self.mark(TaskState.BLOCKED)) and self.doing:
            self.questions[name] = f"Which way for {name}?"

    def ask(self):
        if self.doing:
            self.said = "The users table must be dropped; should I go ahead?"

    def fail(self, failure=Failure("API Error: 529 Overloaded")):  # noqa: B008
        if self.doing:
            self.failure = failure
            self.end_turn(Kind.ERROR)

    def crash(self):
        self.agent, self.doing, self.inbox, self.state = None, None, [], "idle"
        self.session["has_crashed"] = True

    def come_back(self):
        if self.agent is None and self.session.get("has_crashed"):
            self.agent, self.session["has_crashed"] = AGENT._replace(pid=2), False

    def await_prompt(self, within=20):
        """The keyword of the next thing that is sent, and how long it took to come."""
        began = self.now
        while not self.inbox and self.automation.pilot and self.now - began < within:
            if self.automation.run.chores.check:
                self.automation.run.chores.check.wait()
            self.step(0.5 if self.now - began < 20 else 5)
        return keyword(self.inbox[0]) if self.inbox else None, self.now - began

    def turn(self, *deeds, within=20):
        """Answers the next prompt with these deeds, and returns that prompt's keyword."""
        text, _ = self.await_prompt(within)
        assert text, self.log
        if text == "/compact":
            self.cooperate()
            return text
        self.take_input()
        for deed in deeds:
            deed(self)
            self.step(0.1)
        self.end_turn()
        return text

    def ends(self, within=30):
        """The reason with which the run ends, with no further prompt."""
        assert self.await_prompt(within)[0] is None, self.log
        return self.reason


def saying(text):
    return lambda night: setattr(night, "said", text)


def making(name):
    return lambda night: night.make(name)


def removing(name):
    return lambda night: (night.work(), night.remove(name))
