"""Where a scene plays: a scratch home and a private tmux server, both gone afterwards."""

import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tests.support.terminal import Server

ENVIRONMENTS = Path(__file__).resolve().parent.parent / ".cache/bench"
OURS, FLOOR = "sessionwatch", "floor"
SERVER = "bench"

Results = dict[str, dict[str, float]]
"""Measure -> contender -> figure."""


def program(environment: str, name: str) -> str:
    return str(ENVIRONMENTS / environment / "bin" / name)


@contextlib.contextmanager
def sandbox() -> Iterator[Path]:
    """Takes over this process's environment and folder."""
    tools = [os.path.dirname(shutil.which(name) or "/usr/bin/") for name in ("tmux", "node")]
    path = ":".join([os.path.dirname(sys.executable), *tools, "/usr/bin:/bin"])
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        home = Path(folder)
        tempfile.tempdir = folder
        os.environ.clear()
        os.environ.update(HOME=folder, TMUX_TMPDIR=folder, PATH=path, LANG="C.UTF-8", SHELL="/bin/sh")
        os.environ["CLAUDE_CODE_MANAGED_SETTINGS_PATH"] = str(home / "managed")
        (home / ".gitconfig").write_text("[user]\nname = bench\nemail = bench@example.com\n[gc]\nauto = 0\n")
        server = Server(SERVER)
        try:
            yield home
        finally:
            server.stop()
