"""No test may see the developer's own agents, settings or tmux server."""

import os
import time

import pytest

INHERITED = ("TMUX", "CLAUDE", "CODEX", "ANTHROPIC", "OPENAI", "XDG_", "LC_", "GIT_DIR", "GIT_INDEX")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """A scratch home, in which even tmux's default server is private."""
    home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(INHERITED) or name in ("NO_COLOR", "EDITOR", "VISUAL"):
            monkeypatch.delenv(name)
    for name, value in {
        "HOME": home,
        "CLAUDE_CONFIG_DIR": home / ".claude",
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
