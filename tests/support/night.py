"""A World with all that autopilot looks at: a named list, a working tree, messages, errors and jobs.

Its restore points are in memory, so that a whole night takes milliseconds. test_evidence.py has real ones.
"""

import re
from dataclasses import replace
from pathlib import Path

from sessionwatch.autopilot import run
from sessionwatch.changes import recording as evidence
from sessionwatch.config.values import AutopilotSettings, Settings
from sessionwatch.control.automation import Automation
from sessionwatch.journal.entries import EntryKind
from sessionwatch.model.agent import EventKind as Kind
from sessionwatch.model.agent import Failure
from sessionwatch.model.run import Bounds
from sessionwatch.model.task_keys import keyed_tasks
from sessionwatch.model.tasks import Task, TaskState
from sessionwatch.model.text import msg
from sessionwatch.restore.process import FileChange, RestorePoint, StoreError
from sessionwatch.system import git
from tests.support.snapshots import AGENT, NOW, TODO, checklist
from tests.support.world import World, keyword

_MARKS = {TaskState.DONE: "x", TaskState.BLOCKED: "!", TaskState.CANCELLED: "-"}


class Points:
    """`RestorePoints` over `Night.files`, which holds each file's time of change."""

    def __init__(self, night):
        self.night, self.trees, self.failure = night, [], None

    def record(self, *_):
        if self.failure:
            raise StoreError(msg("{text}", text=self.failure))
        tree = {**self.night.files, TODO.name: self.night.saved_at}
        self.trees += [] if tree in self.trees else [tree]
        return RestorePoint(f"tree{self.trees.index(tree)}", ())

    def name_of(self, path):
        return path.name

    def changes(self, *names):
        before, after = (self.trees[int(name[4:])] for name in names)
        kinds = {
            path: "added" if path not in before else "modified" if path in after else "deleted"
            for path in sorted(before | after)
            if before.get(path) != after.get(path)
        }
        return [FileChange(path, kind, 1, 1) for path, kind in kinds.items()]

    def changed_paths(self, *names):
        return [change.path for change in self.changes(*names)]


class Night(World):
    def __init__(self, monkeypatch, tasks=3, folder=None):
        super().__init__()
        self.tasks = {f"T{number}": TaskState.OPEN for number in range(1, tasks + 1)}
        self.questions, self.said, self.failure, self.turns = {}, "", None, []
        self.session, self.list_fields = {"continues_after_limit": False}, {}
        self.files, self.head, self.replied_at = {}, "a", NOW - 99
        self.wall_offset, self.slept, self.folder = 0, 0, folder or AGENT.folder
        self.entries, self.points, self._list = [], Points(self), (None, None)
        monkeypatch.setattr(evidence, "RestorePoints", lambda _: self.points)
        monkeypatch.setattr(evidence, "changed_at", self._changed_at)
        monkeypatch.setattr(evidence, "QUICK", 60)
        monkeypatch.setattr(run, "_slept", lambda: self.slept)
        monkeypatch.setattr(run.Awake, "begin", lambda _: True)
        monkeypatch.setattr(git, "head_of", lambda _: self.head)
        monkeypatch.setattr(git, "commits_between", lambda _, __, head: [(head, "Work")])

    def _changed_at(self, path):
        return self.files.get(str(Path(path).relative_to(self.folder)))

    def begin(self, max_steps=100, bounds=None, wording=None, **rules):
        settings = Settings(autopilot=AutopilotSettings(**rules), wording=wording or {})
        self.automation = Automation(self.journal, self.outbox, settings)
        self.automation.begin_autopilot(self.snapshot(), max_steps, bounds or Bounds())
        return self

    def close(self):
        self.automation.halt(msg("you cancelled it"))

    @property
    def todo(self):
        state = [*self.tasks.items()], [*self.questions.items()], [*self.list_fields.items()]
        if state != self._list[0]:
            tasks = tuple(
                Task(
                    f"Work {'abcdefghijkl'[line % 12] * 9}", it, line, name, question=self.questions.get(name)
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
            self.head = str(self.now)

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
            if self.automation.run._check:
                self.automation.run._check[0].wait()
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
