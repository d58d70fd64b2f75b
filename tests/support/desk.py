"""Several sessionwatch processes beside one agent, all inside the test's own process.

Each is a real `Controller` on the real state folder, with real locks. The agent and the clock are made up.
"""

from dataclasses import replace
from types import SimpleNamespace

from sessionwatch.autopilot import run
from sessionwatch.changes.recording import recorder
from sessionwatch.config.values import AutopilotSettings, Settings
from sessionwatch.control.controller import Controller
from sessionwatch.journal.file import JournalReader
from sessionwatch.model.orders import Clearance, Obstacle, Request
from sessionwatch.model.task_keys import keyed_tasks
from sessionwatch.model.text import msg
from sessionwatch.sending import router
from tests.support.world import World


class Keys:
    """The world's keyboard, in place of tmux."""

    def __init__(self, world):
        self.world = world

    def __getattr__(self, name):
        return getattr(self.world, name)

    def look(self):
        return Clearance(None, self.world.draft, self.world.state == "busy")

    def interrupt(self):
        return self.world.interrupt() if self.world.state == "busy" else Obstacle.NOT_BUSY


class Process:
    def __init__(self, desk, seen, is_watching, settings):
        self.desk, self.seen = desk, seen
        settings = Settings(autopilot=AutopilotSettings(restore_points=False))._replace(**settings)
        self.controller = Controller(settings, is_watching=is_watching)

    def snapshot(self):
        return self.desk.snapshot()._replace(**self.seen)

    def step(self, request=None, seconds=0.5):
        self.desk.now += seconds
        self.controller.step(self.snapshot(), object(), request)

    def ask(self, action, text="", **fields):
        self.step(Request(action, text, **fields))

    def close(self):
        self.controller.close(msg("the monitor was closed"))
        self.desk.processes.remove(self)

    def kill(self):
        """As `kill -9` does: its locks go, and nothing is tidied."""
        controller = self.controller
        controller.ownership.file.release()
        controller._recorder.close()
        if controller.automation.run:
            controller.automation.run.close()
        self.desk.processes.remove(self)

    @property
    def is_owner(self):
        return self.controller.ownership.file.is_held

    @property
    def log(self):
        return "\n".join(str(it.text) for it in self.controller.journal.entries)


class Desk(World):
    def __init__(self, monkeypatch, folder):
        super().__init__()
        self.folder, self.processes = folder, []
        self.session, self.progress = {}, {}
        monkeypatch.setattr(router, "Guard", lambda *_: Keys(self))
        monkeypatch.setattr(run.Awake, "begin", lambda _: True)
        monkeypatch.setattr(recorder, "QUICK", 60)  # so that no step depends on how fast git is

    def snapshot(self):
        seen = super().snapshot()
        session, progress = seen.session._replace(**self.session), replace(seen.progress, **self.progress)
        return seen._replace(project=self.folder, session=session, progress=progress)

    def open(self, seen=None, is_watching=True, **settings):
        """A new process. `seen` has the fields in which its snapshots differ from the others'."""
        self.processes.append(process := Process(self, seen or {}, is_watching, settings))
        process.step(seconds=0)
        return process

    def step(self, seconds=0.5):
        self.now += seconds
        for process in self.processes:
            process.step(seconds=0)

    def clock(self, sleep=lambda _: None):
        """To put in place of one module's `time`."""
        return SimpleNamespace(time=lambda: self.now, monotonic=lambda: self.now, sleep=sleep)

    def key(self, index):
        return list(keyed_tasks(self.snapshot().progress.work))[index]

    @property
    def entries(self):
        return JournalReader(self.folder).read()

    @property
    def log(self):
        return "\n".join(str(it.text) for it in self.entries)

    def values(self, kind, name):
        return [it.values.get(name) for it in self.entries if it.kind == kind]

    def close(self):
        for process in self.processes[:]:
            process.close()


class DeskMonitor:
    """Stands in for a command's `Monitor`. Between two looks, time passes and `meanwhile` runs."""

    following = SimpleNamespace(follower=object())

    def __init__(self, desk, meanwhile=None, seen=None, most=1000):
        self.desk, self.meanwhile, self.seen, self.looks_left = desk, meanwhile, seen or {}, most

    def settled_snapshot(self, _):
        return self.desk.snapshot()._replace(**self.seen)

    def snapshot(self, now):
        self.desk.now += 0.5
        self.looks_left -= 1
        assert self.looks_left, f"it never ended\n{self.desk.log}"
        if self.meanwhile:
            self.meanwhile()
        return self.settled_snapshot(now)
