"""Plays each file in `scenarios/` with the real clients.

A scenario is a line that says what it shows, then steps in order. Each step starts with `== KIND`:

  == in FOLDER      the project's folder (first step only)
  == shell          the user's shell, in the project
  == on PATTERN     the model's turn for the next prompt that matches; used once. Each line is one shell
                    call, `write FILE TEXT` with the file tool, `think SECONDS`, or `say TEXT` to end the turn
  == night FLAGS    a detached run, to its end; `== start FLAGS` and `== wait` are its two halves
  == type TEXT      the user types to the agent, and waits for it to be idle
  == monitor        opens the monitor beside the agent
  == expect         shell lines, each of which must exit 0

The shells have the functions in `scripted.py`, and $PROMPTS names a file with one line for each prompt.
"""

import json
import re
import subprocess
from pathlib import Path

import pytest

from tests.lab.night import UNASKED_CODEX
from tests.lab.scripted import SHELL_FUNCTIONS
from tests.support.terminal import SESSIONWATCH, wait

SCENARIOS = sorted(Path(__file__).with_name("scenarios").glob("*/*.txt"))


class Stage:
    """One scenario's client, project and shell. Each public method is a kind of step."""

    def __init__(self, lab, folder):
        self.lab, self.failed, self._turns = lab, [], []
        lab.project = lab.run / folder
        lab.project.mkdir(parents=True)
        lab.start(allow=["Bash", "Edit", "Write"], channel="mod", codex_config=UNASKED_CODEX, size=(150, 40))
        if lab.kind == "claude":
            lab.await_mod()
        lab.turn("hello")
        self.shell("", "git config --global user.name a; git config --global user.email a@example.com")

    def shell(self, _, script):
        environment = self.lab.server.environment | self.lab.pane.environment()
        environment["PATH"] += f":{Path(SESSIONWATCH).parent}"
        done = subprocess.run(
            ["bash", "-c", f"exec 2>&1; PROMPTS={self.lab.run}/prompts{SHELL_FUNCTIONS}{script}"],
            cwd=self.lab.project,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            timeout=120,
        )
        print(f"$ {script.strip()}\n{done.stdout.decode(errors='replace')}")
        return done.returncode == 0

    def on(self, pattern, turn):
        self._turns.append((pattern, turn.splitlines()))
        script = {"turns": self._turns, "project": str(self.lab.project), "client": self.lab.kind}
        (self.lab.run / "turns.tmp").write_text(json.dumps(script))
        (self.lab.run / "turns.tmp").replace(self.lab.run / "turns.json")

    def type(self, text, _):
        self.lab.turn(text)

    def monitor(self, *_):
        self.lab.monitor()
        if "record_turns = true" in self.lab.own_config.read_text():
            wait(lambda: any(self.lab.home.glob(".local/state/sessionwatch/v1/restore/*/project")), 60)

    def expect(self, _, lines):
        self.failed += [line for line in lines.splitlines() if not self.shell("", line)]

    def start(self, flags, _):
        assert self.shell("", f"sessionwatch autopilot --detach {flags}"), "the run did not start"

    def wait(self, *_):
        def has_ended():
            return json.loads(self.lab.call("report", "--json").stdout or "{}").get("ended_at")

        wait(has_ended, 180, lambda: self.lab.call("log").stdout + self.lab.pane.screen())

    def night(self, flags, _):
        self.start(flags, "")
        self.wait()


@pytest.mark.parametrize("path", SCENARIOS, ids=lambda path: f"{path.parent.name}-{path.stem}")
@pytest.mark.parametrize(
    "client",
    [pytest.param("claude", marks=pytest.mark.agents), pytest.param("codex", marks=pytest.mark.night)],
)
def test_scenario(new_lab, client, path):
    parts = re.split(r"(?m)^== (\w+) ?(.*)\n", path.read_text())
    steps = list(zip(parts[1::3], parts[2::3], parts[3::3], strict=True))
    stage = Stage(new_lab(client), steps.pop(0)[1] if steps[0][0] == "in" else "proj")
    try:
        for kind, argument, body in steps:
            getattr(stage, kind)(argument, body)
    finally:
        stage.shell("", "sessionwatch report; sessionwatch log | tail -40; sessionwatch autopilot --stop")
    assert stage.failed == []
