"""Whole nights with real files, lists, restore points, shelves and commits, and a scripted agent.

Only the client and the monotonic clock are made up, so a night takes a second or two.
"""

import json
import os
import re
import subprocess
import time

from sessionwatch.autopilot import run
from sessionwatch.config.values import AutopilotSettings, Settings
from sessionwatch.control.controller import Controller
from sessionwatch.model.actions import Action
from sessionwatch.model.orders import Clearance, Request
from sessionwatch.model.run import Bounds
from sessionwatch.model.saving import FILE_CLOCK_LAG
from sessionwatch.model.text import msg
from sessionwatch.monitor.monitor import Monitor
from sessionwatch.sending import router
from sessionwatch.tasks.locate import Scope
from tests.lab.scripted import SHELL_FUNCTIONS
from tests.support import claude
from tests.support.projects import cli

MOST_PROMPTS, LONGEST_NIGHT = 60, 120


class Keyboard:
    """In place of tmux. What is typed waits in `unread`."""

    def __init__(self):
        self.unread = []

    def look(self):
        return Clearance(None, "")

    def inspect(self, order):
        return self.look()

    def last_key_at(self):
        return 0

    def submit(self, order):
        self.unread.append(order.phrase.idle)
        return order.phrase.idle


class Rehearsal:
    """Set the project up with `shell`, script the agent's turns with `on`, and then play a `night`."""

    def __init__(self, monkeypatch, project):
        project.mkdir()
        self.project, self.prompts, self.controller = project.resolve(), [], None
        self._turns, self._keyboard, self._clock = [], Keyboard(), 0.0
        self._conversation = claude.Conversation(self.project).add(claude.prompt("hello"))
        self._rest("Hello.")
        monkeypatch.setattr(router, "Guard", lambda *_: self._keyboard)
        monkeypatch.setattr(run.Awake, "begin", lambda _: True)

    def shell(self, script):
        """It has the functions of `tests/lab/scripted.py`."""
        command = ["bash", "-ec", SHELL_FUNCTIONS + script]
        done = subprocess.run(command, cwd=self.project, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        time.sleep(3 * FILE_CLOCK_LAG)
        return done.stdout

    def on(self, pattern, *calls, say="Done."):
        """The turn for the next prompt that matches. A call is a shell line, or a function of ours."""
        self._turns.append((pattern, calls, say))
        return self

    def start(self, shelve=True, **bounds):
        self.close()
        settings = Settings(autopilot=AutopilotSettings(shelve=shelve))
        self._monitor = Monitor(Scope(self.project, pid=os.getpid()), settings)
        self.controller = Controller(settings, is_headless=True)
        self.step(Request(Action.AUTOPILOT, bounds=Bounds(**bounds), wait=0))
        assert self.controller.automation.run, self.output("log")

    def play(self, until=lambda: False):
        """To the end of the run, or until the condition holds."""
        began = time.monotonic()
        while self.controller.automation.run and not until():
            assert len(self.prompts) < MOST_PROMPTS, self.output("log")
            assert time.monotonic() - began < LONGEST_NIGHT, self.output("log")
            if self._keyboard.unread:
                self._answer(self._keyboard.unread.pop(0))
            self.step()

    def night(self, **terms):
        """Returns the report's JSON."""
        self.start(**terms)
        self.play()
        print(*self.prompts, self.output("report"), sep="\n")
        return json.loads(self.output("report", "--json"))

    def output(self, *arguments):
        return cli(*arguments, "-C", self.project).output

    @property
    def words(self):
        """The report, on one line."""
        return " ".join(self.output("report").split())

    def step(self, request=None):
        """The clock hurries only while the run waits for nothing real."""
        monitor, current = self._monitor, self.controller.automation.run
        monitor.keep_to(self.controller.automation.pin)
        seen = monitor.settled_snapshot(time.time())
        is_waiting = current and (current.pilot.chore or current.awaits_evidence(seen))
        if is_waiting or monitor.look_again_in == 0.05:
            time.sleep(0.02)
        else:
            self._clock += 0.5
        seen = seen._replace(agent=seen.agent._replace(pane="%1"), in_tmux=True, monotonic=self._clock)
        self.controller.poll(monitor, request, snapshot=seen)

    def close(self):
        if self.controller:
            self.controller.close(msg("the run has ended"))

    def _answer(self, prompt):
        self.prompts.append(prompt)
        self._conversation.add(claude.prompt(prompt))
        self._become("busy")
        self.step()
        turn = next((it for it in self._turns if re.search(it[0], prompt)), None)
        if turn:
            self._turns.remove(turn)
        _, calls, words = turn or ("", (), "That is all.")
        for number, call in enumerate(calls):
            if callable(call):
                call()
                continue
            name = f"call-{len(self.prompts)}-{number}"
            self._conversation.add(claude.calls("Bash", name, command=call))
            self.shell(call)
            self._conversation.add(claude.result(name))
            self.step()
        self._rest(words)

    def _rest(self, words):
        self._conversation.add(claude.says(words, f"said-{len(self.prompts)}"), claude.turn_end()).report()
        self._become("idle")

    def _become(self, status):
        self._conversation.run(status, statusUpdatedAt=time.time() * 1000)
