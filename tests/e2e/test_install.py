import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from sessionwatch.agents.claude.mod.installation import COMMANDS_FILE, FILES, SOURCE

pytestmark = pytest.mark.install

CHECKOUT = Path(__file__).parent.parent.parent
# pip needs this machine's own settings to reach a package index.
PIP_ENVIRONMENT = dict(os.environ)


def run(*command):
    subprocess.run(command, env=PIP_ENVIRONMENT, check=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_runs_outside_the_checkout_with_its_themes_and_mod(source, tmux, tmp_path, home):
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, CHECKOUT)
    package = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{CHECKOUT.as_uri()}"
    programs = tmp_path / "venv/bin"
    run(sys.executable, "-m", "venv", programs.parent)
    run(programs / "pip", "install", "--quiet", package)
    demo = f"{programs}/sessionwatch demo --theme light --lang zh; echo left with $?; cat"
    pane = tmux.window("sh", "-c", demo, folder=tmp_path)
    pane.sees("SIMULATED AGENT", "用量", "4/13")
    assert "48;" in pane.screen("-e")
    pane.keys("q")
    pane.sees("left with 0")
    subprocess.run([programs / "sessionwatch", "init", "--yes", "-C", tmp_path], check=True)
    assert (tmp_path / "docs/process/session-protocol.md").stat().st_size > 0
    subprocess.run([programs / "sessionwatch", "setup", "--yes"], check=True)
    mod = home / ".claude/skills/sessionwatch"
    assert json.loads((mod / COMMANDS_FILE).read_text())["hook"] == str(programs / "sessionwatch-hook")
    for name in set(FILES) - {COMMANDS_FILE}:
        assert (mod / name).read_text() == (SOURCE / name).read_text()
