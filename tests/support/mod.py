"""Driving the mod's channel from a test."""

import json
import os
import threading
import time

from sessionwatch.agents.claude.mod.mailbox import Mailbox
from sessionwatch.agents.extras import DeclinePolicy
from sessionwatch.agents.registry import DRIVERS, direct_channel, find_agents
from sessionwatch.model.actions import Action
from sessionwatch.model.orders import Order, Phrase
from tests.support.claude import look
from tests.support.terminal import wait


class PlayedMod:
    """The mod's files, made by hand, for a process that is by default the test's own."""

    def __init__(self, pid=None):
        self.folder = Mailbox(pid or os.getpid()).folder
        for folder in (self.folder.parent, self.folder):
            folder.mkdir(0o700, parents=True, exist_ok=True)
        os.mkfifo(self.folder / "bell")
        self._bell = open(self.folder / "bell", "r+b", buffering=0)  # noqa: SIM115
        self.beat()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._bell.close()

    def beat(self, **fields):
        usual = {"protocol": 1, "revision": 2, "load": "one", "loadedAt": time.time() * 1000 + 1000}
        usual |= {"window": 1_000_000, "scale": 200_000, "threshold": 167_000}
        (self.folder / "heartbeat").write_text(json.dumps(usual | fields))

    def orders(self):
        return sorted(self.folder.glob("*.order"))

    def take(self):
        path = wait(self.orders)[0]
        return path.rename(path.with_suffix(".taken"))

    def answer(self, receipt):
        """Returns the order."""
        taken = self.take()
        content = json.loads(taken.read_text())
        taken.with_suffix(".tmp").write_text(json.dumps(receipt))
        taken.with_suffix(".tmp").rename(taken.with_suffix(".receipt"))
        return content


def order(idle, mid_turn=None, needs_idle=False):
    return Order(Action.SAVE, Phrase(idle, mid_turn or idle), needs_idle)


def connect(lab, monkeypatch, *commands):
    """The lab's agent and its channel, once the mod answers."""
    for name in ("CLAUDE_CONFIG_DIR", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, lab.server.environment[name])
    (agent,) = find_agents([])
    wait(DRIVERS["claude"].open_probe(agent).facts, 60, lab.pane.screen)
    return agent, direct_channel(agent, commands)


def deny(lab):
    """A new dialog takes no keys for a moment, and shows no sign of it. Escape would then stop the agent."""
    lab.pane.sees("Do you want to proceed?")
    time.sleep(1.5)
    lab.pane.keys("Escape")
    lab.pane.loses("Do you want to proceed?")


NOBODY = "Nobody is here. Park the task."


class SteppedRun:
    """Steps a client's RunSupport on a thread, as a run would. With `after` None, every dialog waits."""

    def __init__(self, agent, after=None, every=0.1):
        self.after, self.declined = after, []
        self.support, self.snapshot = DRIVERS[agent.kind].open_run_support(agent), look(agent.folder)
        self._ended = threading.Event()
        self._step()
        self._thread = threading.Thread(target=self._keep_stepping, args=[every])
        self._thread.start()

    def _step(self):
        policy = None if self.after is None else DeclinePolicy(self.after, NOBODY)
        self.declined += self.support.step(self.snapshot, policy)

    def _keep_stepping(self, every):
        while not self._ended.wait(every):
            self._step()

    def die(self):
        """As after kill -9: no further step, and no tidying up."""
        self._ended.set()
        self._thread.join()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.die()
        self.support.close()


def connect_in_tmux(lab, monkeypatch):
    """As `connect`, from a process that can see the agent's pane."""
    for name, value in lab.pane.environment().items():
        monkeypatch.setenv(name, value)
    _, channel = connect(lab, monkeypatch)
    return look(lab.project).agent, channel
