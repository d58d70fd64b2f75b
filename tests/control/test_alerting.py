import json
import os
import re
import shutil
import subprocess
import sys
import threading
import tomllib

import pytest

from sessionwatch.config.values import AlertSettings, Settings
from sessionwatch.control import events
from sessionwatch.model.actions import AlertKind
from sessionwatch.model.text import Message
from sessionwatch.monitor.attention import Alert
from sessionwatch.system.tmux import Client
from tests.support.projects import cli, fake_program
from tests.support.snapshots import AGENT, snapshot

QUESTION = Alert(AlertKind.QUESTION, Message("用 ghp_" + "a1" * 15 + "? $(touch ran)"))
ENDED = Alert(AlertKind.AUTOPILOT, Message("done"), is_urgent=True)


def rings(alerts, project, runs_command=True, **settings):
    rung = []
    wanted = Settings(alerts=AlertSettings(tmux=False, **settings))
    events.raise_alerts(alerts, snapshot(project=project), wanted, lambda: rung.append(1), runs_command)
    for thread in threading.enumerate():
        if thread.name == "alert":
            thread.join()
    return len(rung)


@pytest.fixture
def looking(monkeypatch):
    monkeypatch.setattr(events.tmux, "list_clients", lambda pane: [Client("tty", AGENT.pane, 0, True)])


@pytest.mark.usefixtures("looking")
def test_the_command_gets_masked_json_wherever_the_cursor_is(blog, home):
    assert rings([QUESTION], blog, command="cat > got") == 0
    assert json.loads((home / "got").read_text()) == {
        "kind": "question",
        "text": "blog: 用 •••? $(touch ran)",
        "task": None,
        "project": str(blog),
        "at": "2027-01-15T08:00:00+00:00",
    }


def test_it_runs_for_each_wanted_alert_in_one_process_only(blog, home):
    assert rings([QUESTION, ENDED], blog, command="cat >> got") == 1
    assert rings([QUESTION], blog, command="cat >> got", events=frozenset()) == 0
    assert rings([QUESTION], blog, runs_command=False, command="cat >> got") == 1
    assert len((home / "got").read_text().splitlines()) == 2


@pytest.mark.usefixtures("looking")
def test_nothing_silences_the_end_of_a_run(blog):
    assert rings([ENDED], blog, events=frozenset({AlertKind.DIALOG})) == 1


@pytest.mark.parametrize(
    ("command", "timeout", "words"), [("exit 7", 60, "failed (exit 7)"), ("sleep 600", 0, "timed out")]
)
def test_a_failing_command_is_in_the_log(blog, monkeypatch, command, timeout, words):
    monkeypatch.setattr(events, "COMMAND_TIMEOUT", timeout)
    rings([ENDED], blog, command=command)
    assert f"the alert command {words}" in cli("log", "-C", blog).stdout


def test_it_neither_blocks_nor_is_lost_at_exit(home, pytestconfig):
    script = """
import pathlib
from tests.control.test_alerting import *
wanted = Settings(alerts=AlertSettings(command="until [ -e go ]; do sleep 0.05; done; cat > got"))
events.raise_alerts([ENDED], snapshot(), wanted, print)
(pathlib.Path.home() / "go").touch()
"""
    subprocess.run([sys.executable, "-c", script], cwd=pytestconfig.rootpath, check=True)
    assert json.loads((home / "got").read_text())["text"] == "blog: done"


@pytest.mark.skipif(not shutil.which("jq"), reason="the examples need jq")
def test_the_manual_s_examples_send_the_text(blog, home, pytestconfig, monkeypatch):
    curl = fake_program(home / "bin", "curl", "cat >> posted")
    monkeypatch.setenv("PATH", f"{curl}:{os.environ['PATH']}")
    manual = (pytestconfig.rootpath / "docs/reports.md").read_text()
    for example in re.findall(r"```toml\n(.*?)```", manual, re.DOTALL):
        if command := tomllib.loads(example).get("alerts", {}).get("command"):
            rings([ENDED], blog, command=command)
    ntfy, slack = (home / "posted").read_text().split("\n", 1)
    assert (ntfy, json.loads(slack)["text"].endswith("blog: done")) == ("blog: done", True)
