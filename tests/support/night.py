"""A World with all that autopilot looks at: a named list, a working tree, messages, errors and jobs."""

from dataclasses import replace

from sessionwatch.config.settings import AutopilotSettings, Settings
from sessionwatch.control.automating.automation import Automation
from sessionwatch.core.conversation import EventKind as Kind
from sessionwatch.core.conversation import Failure, ToolCall
from sessionwatch.core.message import msg
from sessionwatch.core.run import Bounds
from sessionwatch.core.tasks import Task, TaskState
from sessionwatch.core.worktree import TreeState
from sessionwatch.journal.entries import EntryKind
from sessionwatch.system import git
from tests.support.snapshots import AGENT, NOW, TODO, checklist
from tests.support.world import World


class Night(World):
    def __init__(self, monkeypatch, tasks=3, folder=None):
        super().__init__()
        self.tasks = {f"T{number}": TaskState.OPEN for number in range(1, tasks + 1)}
        self.said, self.failure, self.tools, self.turns = "", None, [], []
        self.session = {"continues_after_limit": False}
        self.tree, self.replied_at = TreeState("a", {}), NOW - 99
        self.wall_offset, self.is_partial, self.is_dirty, self.folder = 0, False, False, folder
        self.entries = []
        monkeypatch.setattr(git, "tree_state", lambda _: self.tree)
        monkeypatch.setattr(git, "commits_between", lambda *_: [])
        monkeypatch.setattr(git, "files_between", lambda *_: [])

    def begin(self, max_steps=100, bounds=None, **rules):
        self.automation = Automation(
            self.journal, self.outbox, Settings(autopilot=AutopilotSettings(**rules))
        )
        self.automation.begin_autopilot(self.snapshot(), max_steps, bounds or Bounds())
        return self

    def close(self):
        self.automation.halt(msg("you cancelled it"))

    def snapshot(self):
        seen = super().snapshot()
        tasks = tuple(
            Task("Work", state, line, name) for line, (name, state) in enumerate(self.tasks.items(), 1)
        )
        todo = replace(checklist(0, 0), tasks=tasks, is_partial=self.is_partial)
        conversation = seen.conversation._replace(
            last_message=self.said,
            failure=self.failure,
            tools=tuple(self.tools[-50:]),
            work=tuple(self.turns[-3:]),
            replied_at=self.replied_at,
        )
        return seen._replace(
            now=self.now + self.wall_offset,
            monotonic=self.now,
            project=self.folder or seen.project,
            progress=replace(seen.progress, todo=todo),
            session=seen.session._replace(conversation=conversation, **self.session),
        )

    def step(self, seconds=0.5):
        self.journal.now = self.now + seconds
        super().step(seconds)
        self.entries += self.journal.take_news()

    def of_kind(self, kind):
        return [entry for entry in self.entries if entry.kind is kind]

    @property
    def reason(self):
        return next((entry.values["reason"] for entry in self.of_kind(EntryKind.RUN_ENDED)), None)

    @property
    def pause(self):
        return str(self.automation.pilot.pause or "")

    def submit(self, order):
        is_blocked = self.inspect(order).obstacle
        text = order.phrase.mid_turn if self.state == "busy" else order.phrase.idle
        if not is_blocked:
            assert self.state in ("idle", "busy") and self.agent, f"{text} was sent while {self.state}"
            assert text not in ("/compact", "/clear") or not self.is_dirty, "compacted unsaved work"
            self.sent.append(text)
            self.inbox.append(text)
            self.state = "busy"
        return is_blocked or text

    def end_turn(self, kind=Kind.TURN_END):
        if self.doing and kind is Kind.TURN_END:
            self.replied_at = self.now
        ends_well = self.doing and kind is Kind.TURN_END
        super().end_turn(kind)
        if ends_well:
            self.events[-1] = self.events[-1]._replace(text=self.said or "")

    def prompt(self, text):
        super().prompt(text)
        self.said, self.failure, self.limit = "", None, None
        self.turns.append((self.now, self.now))

    def call(self, **call):
        self.happen(Kind.TOOL, call.get("path") or call.get("command", ""))
        self.tools.append(ToolCall(self.events[-1].position, self.now, **call))
        self.replied_at = self.now
        self.turns[-1:] = [(self.turns[-1][0] if self.turns else self.now, self.now)]

    def work(self):
        if self.doing:
            self.call(path="src/app.py", writes=True)
            self.tree, self.is_dirty = self.tree._replace(contents={"src/app.py": str(self.now)}), True

    def write(self):
        if self.doing:
            self.call(path=str(TODO), writes=True)
            self.saved_at, self.is_dirty = self.now, False

    def commit(self):
        if self.doing:
            self.call(command='git add -A && git commit -m "a; b > c"')
            self.tree = TreeState(str(self.now), {})

    def mark(self, state, among=(TaskState.OPEN,)):
        name = next((name for name, it in self.tasks.items() if it in among), None)
        if self.doing and name:
            self.write()
            self.tasks[name] = state

    def tick_task(self):
        self.mark(TaskState.DONE)

    def untick(self):
        self.mark(TaskState.OPEN, (TaskState.DONE,))

    def block(self):
        self.mark(TaskState.BLOCKED)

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
        """The next thing that is sent, and how long it took to come."""
        began = self.now
        while not self.inbox and self.automation.pilot and self.now - began < within:
            self.step(0.5 if self.now - began < 20 else 5)
        return self.inbox[0] if self.inbox else None, self.now - began

    def turn(self, *deeds, within=20):
        """Answers the next prompt with these deeds, and returns that prompt."""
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
