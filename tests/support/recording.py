"""A recorder beside a made-up agent, with real files, file events, restore points and a real transcript."""

import os
import subprocess
import time

import pytest

from sessionwatch.changes.recording.recorder import ChangeRecorder, PointsSoFar
from sessionwatch.config.values import Settings
from sessionwatch.journal.changes import Owner, OwnerKind, read_changes
from sessionwatch.journal.file import JournalReader
from sessionwatch.journal.records import Warned
from sessionwatch.journal.writer import Journal
from sessionwatch.model.saving import FILE_CLOCK_LAG
from sessionwatch.monitor.monitor import Monitor
from sessionwatch.restore.store import RestorePoints
from sessionwatch.tasks.locate import Scope
from tests.support import claude
from tests.support.terminal import wait

RUN = "run"


def task(*keys):
    return Owner(OwnerKind.TASK, RUN, keys)


def shell(folder, script):
    identity = 'git() { command git -c user.name=a -c user.email=a@example.com "$@"; }; '
    subprocess.run(["bash", "-ec", identity + script], cwd=folder, check=True, capture_output=True)


def gap():
    time.sleep(3 * FILE_CLOCK_LAG)


class Agent:
    """This process stands in for Claude Code. Each deed is followed by a `step`."""

    def __init__(self, project, name="one", pid=None):
        project.mkdir(parents=True, exist_ok=True)
        self.project, self._pid, self._calls = project, pid, 0
        self.conversation = claude.Conversation(project, name).add(claude.reply(), claude.turn_end())
        self.step = lambda: None
        self.become("idle")

    def look(self):
        scope = Scope(self.project, pid=self._pid or os.getpid())
        return Monitor(scope, Settings()).settled_snapshot(time.time())

    def become(self, status):
        self.conversation.project = self.project
        self.conversation.run(status, self._pid, statusUpdatedAt=time.time() * 1000)
        self.step()

    def prompt(self, text="go"):
        self.conversation.add(claude.prompt(text))
        self.become("busy")

    def begin(self, name, **given):
        gap()
        self._calls += 1
        self.conversation.add(claude.calls(name, f"call{self._calls}", **given))
        return f"call{self._calls}"

    def end(self, call, **result):
        self.conversation.add(claude.result(call, **result))
        gap()
        self.step()

    def runs(self, script):
        call = self.begin("Bash", command=script)
        shell(self.project, script)
        self.end(call)

    def edits(self, name, old, new):
        path = self.project / name
        call, found = self.begin("Edit", file_path=str(path)), path.read_text()
        path.write_text(found.replace(old, new, 1))
        self.end(call, originalFile=found, oldString=old, newString=new)

    def rests(self):
        self.conversation.add(claude.reply(), claude.turn_end())
        self.become("idle")

    def user(self, script):
        """What the user does meanwhile."""
        gap()
        shell(self.project, script)
        gap()


class Recorded(Agent):
    """The agent in a run, whose first restore point has been taken."""

    def __init__(self, project, setup="", check=None):
        super().__init__(project)
        self.user(setup)
        self.journal = Journal()
        self.journal.follow(self.look())
        self.recorder = ChangeRecorder(self.journal, PointsSoFar(project), check, is_enabled=True)
        self.journal.set_run(RUN)
        self.step = self._step
        self.settle()

    def _step(self):
        snapshot = self.look()
        self.journal.follow(snapshot)
        self.recorder.step(snapshot)
        return snapshot

    def settle(self):
        wait(lambda: self.recorder.tree(self._step()))
        assert self.recorder.failure is None

    def catch_up(self):
        """Waits for a point in mid-turn."""
        wait(lambda: self._step() and not self.recorder.is_busy)

    def works_on(self, key):
        self.recorder.own(task(key))
        self.prompt()
        self.catch_up()

    def rests(self):
        super().rests()
        self.settle()

    def changes(self):
        return list(read_changes(JournalReader(self.project).read()))

    def warnings(self):
        found = ((it.read(Warned), it.text) for it in JournalReader(self.project).read())
        return {(warning.about, warning.file): str(text) for warning, text in found if warning}

    def shares(self):
        return shares(self.changes())


def shares(changes):
    """The lines that each party added and removed, such as {"1": ["a.py +x"], "other": [...]}."""
    found = {}
    for change in changes:
        owner, path = change.owner, ""
        name = ",".join(map(str, owner.keys)) or str(owner.turn or owner.kind)
        lines = found.setdefault(name if change.is_sure else f"{name} {change.certainty}", [])
        for line in RestorePoints(change.root).patch(*change.span).decode().splitlines():
            if line.startswith("diff --git"):
                path = line.rpartition(" b/")[2]
            elif line[:1] in "+-" and line[:3] not in ("+++", "---"):
                lines.append(f"{path} {line}")
    return {name: sorted(lines) for name, lines in found.items()}


@pytest.fixture
def recorded(tmp_path):
    made = []

    def make(setup="", check=None, folder="project"):
        made.append(Recorded(tmp_path / folder, setup, check))
        return made[-1]

    yield make
    for agent in made:
        agent.recorder.close()
