"""No test may see the developer's own agents, settings or tmux server."""

import os
import signal
import tempfile
import time

import pytest
from hypothesis import settings

from tests.support.desk import Desk
from tests.support.night import Night
from tests.support.projects import copy_case
from tests.support.terminal import Server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A background job or nohup ignores these, and so would every program that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)

INHERITED = ("TMUX", "CLAUDE", "CODEX", "ANTHROPIC", "OPENAI", "XDG_", "LC_", "GIT_DIR", "GIT_INDEX")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """A scratch home, in which even tmux's default server is private."""
    home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(INHERITED) or name in ("NO_COLOR", "EDITOR", "VISUAL", "COLUMNS", "LINES"):
            monkeypatch.delenv(name)
    for name, value in {
        "HOME": home,
        "CLAUDE_CONFIG_DIR": home / ".claude",
        "CLAUDE_CODE_MANAGED_SETTINGS_PATH": home / "managed",
        "CODEX_HOME": home / ".codex",
        "XDG_CONFIG_HOME": home / ".config",
        "XDG_STATE_HOME": home / ".local/state",
        "XDG_CACHE_HOME": home / ".cache",
        "XDG_DATA_HOME": home / ".local/share",
        "TMUX_TMPDIR": home,
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        "GIT_AUTHOR_NAME": "Test",
        "GIT_AUTHOR_EMAIL": "test@example.com",
        "GIT_COMMITTER_NAME": "Test",
        "GIT_COMMITTER_EMAIL": "test@example.com",
    }.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.chdir(home)
    time.tzset()
    return home


@pytest.fixture
def blog(tmp_path):
    return copy_case("blog", tmp_path)


@pytest.fixture
def tmux(monkeypatch):
    """A private server. Its socket's path must be short, which a test's own folder is not."""
    with tempfile.TemporaryDirectory(dir="/tmp") as sockets:
        monkeypatch.setenv("TMUX_TMPDIR", sockets)
        monkeypatch.setenv("SHELL", "/bin/sh")
        server = Server("test")
        yield server
        server.stop()


@pytest.fixture
def night(monkeypatch, tmp_path):
    night = Night(monkeypatch, folder=tmp_path)
    yield night
    night.close()


@pytest.fixture
def desk(monkeypatch, tmp_path):
    desk = Desk(monkeypatch, tmp_path)
    yield desk
    desk.close()
