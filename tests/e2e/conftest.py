import contextlib
import functools
import json
import os
import subprocess
from pathlib import Path

import psutil
import pytest

from sessionwatch import state
from sessionwatch.bridge.record import claude_home
from sessionwatch.demo import sample
from sessionwatch.journal.file import JournalReader
from tests.support.projects import cli
from tests.support.terminal import SESSIONWATCH


@pytest.fixture
def project(tmp_path):
    sample.create(tmp_path / "my 博客")
    return (tmp_path / "my 博客").resolve()


@pytest.fixture
def agent(tmux, project):
    cli("setup", "--yes")
    return tmux.agent(project)


@pytest.fixture
def open_monitor(home):
    def beside(pane, *flags):
        """A new pane often opens in the home folder."""
        monitor = pane.split(SESSIONWATCH, *flags, folder=home)
        monitor.sees("ctx")
        return monitor

    return beside


@pytest.fixture
def monitor(agent, open_monitor):
    return open_monitor(agent)


@pytest.fixture
def prompts():
    """What has reached any simulated model."""

    def read():
        texts = (file.read_text() for file in Path(claude_home()).glob("projects/*/*.jsonl"))
        lines = [json.loads(line) for text in texts for line in text.split("\n")[:-1]]
        typed = [line["message"]["content"] for line in lines if "origin" in line]
        return typed + [line["attachment"]["prompt"] for line in lines if "attachment" in line]

    return read


@pytest.fixture
def journal(project):
    return lambda: "\n".join(str(entry.text) for entry in JournalReader(project).read())


@pytest.fixture
def owner_file():
    """What the process that is sending to the one agent has stored."""
    return lambda: next(map(state.load, Path(state.state_folder("owners")).glob("*.json")), {})


@pytest.fixture
def launch():
    """Runs `sessionwatch` in the background, as from a pane."""
    started = []

    def launch(pane, *arguments):
        pipes = dict.fromkeys(["stdout", "stderr"], subprocess.PIPE)
        command = [SESSIONWATCH, *arguments]
        started.append(subprocess.Popen(command, env=os.environ | pane.environment(), text=True, **pipes))
        return started[-1]

    yield launch
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def start(agent, launch):
    return functools.partial(launch, agent)


@pytest.fixture(autouse=True)
def end_detached_runs(home):
    """A run in the background would wait long for an agent that the test has taken away."""
    yield
    for process in psutil.process_iter(["cmdline"]):
        with contextlib.suppress(psutil.Error):
            is_run = "control.headless" in " ".join(process.info["cmdline"] or ())
            if is_run and process.environ().get("HOME") == str(home):
                process.kill()
