"""What users stored with the first release. Never edit these files: add a folder for a new format."""

import json
import shutil
from pathlib import Path

import pytest

from sessionwatch.agents.claude.readings import Records, all_readings
from sessionwatch.agents.claude.settings import has_hooks
from sessionwatch.agents.claude.setup import plan_change, read_settings
from sessionwatch.config.settings import config_folder, load_project_settings, load_settings
from sessionwatch.config.themes import load_themes
from sessionwatch.model.agent import Conversation
from sessionwatch.monitor.history import History
from sessionwatch.sending.notes import Notes
from sessionwatch.state import state_root

STORED = Path(__file__).parent / "v1"
PROJECT = Path("/home/user/blog")


@pytest.fixture(autouse=True)
def stored(home):
    shutil.copytree(STORED / "state", state_root())
    shutil.copytree(STORED / "config", config_folder())


def test_readings():
    records = Records()
    records.refresh()
    found = all_readings(
        records, records.newest_in(PROJECT), PROJECT.parent / ".claude", Conversation(), 1.8e9 + 9
    )
    assert [(it.percent, it.tokens, it.resets_at) for it in found.values()] == [
        (72, 288_000, None),
        (35.2, None, 1_800_007_200),
        (75, None, 1_800_400_000),
    ]


def test_history_and_notes():
    assert [(it.ctx, it.done, it.five_hour) for it in History("one").samples] == [(60, 3, 30), (72, 4, None)]
    assert [it[:5] for it in Notes(PROJECT).all] == [
        ("n_ab12c", "先做 RSS", 1.8e9, "acted-on", "did RSS first")
    ]


def test_config_and_themes():
    settings = load_settings()
    themes = load_themes(settings)
    assert (settings.problems, themes.problems) == ((), ())
    assert (settings.language, settings.ascii, settings.max_steps, settings.keys["save"]) == (
        "zh",
        True,
        40,
        "ctrl+s",
    )
    assert settings.thresholds == {"ctx": (150_000, 250_000, True), "5h": (60, 80, False)}
    assert settings.wording == {("*", "stop"): "Stop now.", ("track-session", "save"): "/track-session"}
    assert settings.alerts[:3] == (False, True, True)
    assert (themes.chosen, themes.by_name["mine"].accent) == ("mine", "#aa00aa")


def test_a_projects_file():
    files = ("generic", Path("notes/plan.md"), Path("notes/todo.md"))
    assert load_project_settings(STORED) == (files, {"7d": (50, 75, False)}, ())


def test_our_lines_in_claude_codes_settings():
    assert has_hooks(read_settings(STORED / "claude"))
    undone = json.loads(plan_change(STORED / "claude", undo=True).after)
    assert undone == {"statusLine": {"type": "command", "command": "bash ~/line.sh"}}
