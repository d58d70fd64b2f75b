import json
from pathlib import Path

import pytest

from sessionwatch.bridge.record import claude_home
from sessionwatch.demo import sample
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
