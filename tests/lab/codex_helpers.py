"""Following the lab's Codex from the test's own process."""

import time

from sessionwatch.agents.registry import DRIVERS
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.monitor.following import Following
from sessionwatch.tasks.locate import Scope
from tests.support.terminal import wait

ASKS = {"sandbox_permissions": "require_escalated", "justification": "lab"}
NO_NAMES = 'tui.terminal_title = []\ntui.status_line = ["model-with-reasoning", "context-remaining"]\n'


def follow(monkeypatch, lab):
    """Follows a lab's pane as an open monitor does. Gives a wait for a fact about the session."""
    for name, value in (lab.server.environment | lab.pane.environment()).items():
        monkeypatch.setenv(name, value)
    following, pane = Following(Scope(pane=lab.pane.id)), lab.pane

    def holds(fact):
        following.refresh(time.time())
        following.add_details(time.time())
        return fact(following.observation.session)

    def until(fact):
        wait(lambda: holds(fact), 60, lambda: f"{following.observation}\n{pane.screen()}")
        return following.observation.session

    until(lambda it: it.state == "idle")
    until.following = following
    return until


class Run:
    """Calls Codex's run support as autopilot does."""

    def __init__(self, monkeypatch, lab):
        self.lab, self.until, self.declined = lab, follow(monkeypatch, lab), []
        self.support = DRIVERS["codex"].open_run_support(self.until.following.agent)

    def snapshot(self):
        session, following = self.until(lambda _: True), self.until.following
        return Snapshot(time.time(), following.project, None, {}, {}, following.agent, session, in_tmux=True)

    def step(self, policy):
        snapshot = self.snapshot()
        self.declined += self.support.step(snapshot, policy)
        return snapshot

    def go(self, policy, until):
        wait(lambda: until(self.step(policy)), 60, self.lab.pane.screen)


def tokens(count):
    return lambda it: it.state == "idle" and it.readings["ctx"].tokens == count


def doing(kind, text=""):
    return lambda it: it.activity and it.activity.kind == kind and text in it.activity.text


def enter(lab, text):
    """A slash command can make the client draw a new box before it takes keys again."""
    wait(lambda: lab.draft() == "", 60, lab.pane.screen)
    lab.say(text)
