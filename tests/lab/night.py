"""Autopilot beside the real client and the untidy model."""

import contextlib
import json
import shlex
import sys

import psutil

from sessionwatch.demo.sample import PLAN, TODO
from tests.lab.model import APP_FILE, TEST_FILE, todo_list
from tests.support.projects import commit_all, git
from tests.support.terminal import SESSIONWATCH, wait

CHANNELS = ("keys", "mod")
RESTART = """restart = 'claude --resume "$SESSIONWATCH_SESSION_ID"'"""
UNASKED_CODEX = 'approval_policy = "never"\nsandbox_mode = "danger-full-access"\n'


class Night:
    def __init__(self, lab, tasks, habits=None, *, model=None, config="", **start):
        """`habits` are by task id, `model` is for `Model`, and the rest is for `Lab.start`."""
        self.lab, self._alerts = lab, lab.run / "alerts.jsonl"
        (lab.project / TODO).write_text(todo_list(tasks))
        (lab.project / PLAN).write_text("# Project status\n\n## Session notes\n\n- Begun.\n")
        (lab.project / TEST_FILE).parent.mkdir(exist_ok=True)
        (lab.project / TEST_FILE).write_text("def test_features(): ...\n")
        (lab.project / APP_FILE).write_text("def main(): ...\n")
        commit_all(lab.project)
        git(lab.project, "config", "user.name", "Lab")
        git(lab.project, "config", "user.email", "lab@example.com")
        given = {"project": str(lab.project), "habits": habits or {}, "client": lab.kind, **(model or {})}
        (lab.run / "model.json").write_text(json.dumps(given))
        config = f'[alerts]\ncommand = "cat >> {self._alerts}"\n[autopilot]\n{config}'
        usual = {
            "allow": ["Bash"],
            "environment": {"CLAUDE_CODE_MAX_RETRIES": "0"},
            "codex_config": UNASKED_CODEX,
        }
        lab.start(config=config, **usual | start)
        # A restart's pane gets the server's environment, not that of the client's shell.
        for name, value in lab.pane.process().environ().items():
            if name.startswith(("ANTHROPIC_", "CLAUDE_")):
                lab.server.run("set-environment", "-g", name, value)

    def begin(self, *flags, shorten=None):
        """`sessionwatch autopilot`, beside the client. `shorten` sets waits of minutes, by dotted name."""
        program = [SESSIONWATCH]
        if shorten:
            patches = "".join(f"patch('sessionwatch.{name}', {it}).start(); " for name, it in shorten.items())
            script = (
                f"from unittest.mock import patch; {patches}from sessionwatch.cli.main import main; main()"
            )
            program = [sys.executable, "-c", script]
        command = shlex.join([*program, "autopilot", *flags])
        self._status = self.lab.run / "autopilot-status"
        self._status.unlink(missing_ok=True)
        script = f"{command}; echo $? > {self._status}.new; mv {self._status}.new {self._status}; cat"
        self.pane = self.lab.pane.split("sh", "-c", script, columns=50)
        return self

    def end(self, timeout=180):
        """The report, with the command's `exit_status`."""
        self.until(self._status.exists, timeout)
        print(self.describe())  # pytest shows it if the test fails
        return self.report() | {"exit_status": int(self._status.read_text())}

    def until(self, condition, timeout=90):
        return wait(condition, timeout, self.describe)

    def describe(self):
        truth = [" ".join(map(str, list(it.values())[1:])) for it in self.truth()]
        parts = [*self._call("log").stdout.splitlines()[-40:], *truth[-25:]]
        with contextlib.suppress(AssertionError, AttributeError):
            parts += [self.lab.pane.screen().strip(), self.pane.screen().strip()[-600:]]
        return "\n".join(parts)

    def report(self):
        return json.loads(self._call("report", "--json").stdout or "{}")

    def _call(self, *arguments):
        return self.lab.call(*arguments, "-C", str(self.lab.project))

    def truth(self, *events):
        return [it for it in _lines(self.lab.run / "truth.jsonl") if not events or it["event"] in events]

    def heard(self):
        """What the model took each prompt for, with the compactions and clears between them."""
        return [it.get("intent", it["event"]) for it in self.truth("heard", "compaction", "clear")]

    def reaches(self, habit, timeout=90):
        self.until(lambda: any(it["habit"] == habit for it in self.truth("habit")), timeout)

    def alerts(self, kind):
        return [alert["text"] for alert in _lines(self._alerts) if alert["kind"] == kind]

    def channels_used(self):
        entries = map(json.loads, self._call("log", "--json").stdout.splitlines())
        return {entry["values"]["channel"] for entry in entries if entry["kind"] == "sent"}

    def approve_any_dialog(self):
        if "Do you want to proceed?" in self.lab.pane.screen():
            self.lab.pane.keys("Enter")

    def crash(self):
        (client,) = self.lab.pane.process().children()
        for process in (client, *client.children(recursive=True)):
            with contextlib.suppress(psutil.Error):
                process.kill()

    def assert_nothing_lost_or_approved(self):
        """After an overflow no save can be answered, so that compaction is the report's to mention."""
        unsaved = [it for it in self.truth("compaction", "clear") if it["unsaved"] and not it["is_forced"]]
        assert (unsaved, self.truth("approved")) == ([], [])


def parked(report):
    return {task["id"]: task["question"] or task["why"] for task in report["parked"]}


def done(report):
    return [task["task"].split()[0] for task in report["tasks_done"]]


def _lines(path):
    return list(map(json.loads, path.read_text().split("\n")[:-1])) if path.exists() else []
