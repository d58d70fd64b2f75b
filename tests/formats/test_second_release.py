"""What the second release (c0d3d3f) left, with the project's path changed. Never edit these files.

It ran one list to its end, and was then killed with a second run under way, a note half sent and a request
in the inbox. `report.json` is what it printed for the first run, and the config is its `sessionwatch config`.
"""

import json
import shutil
from pathlib import Path

import pytest

from sessionwatch import state
from sessionwatch.config.settings import config_folder, load_settings
from sessionwatch.journal.file import journal_file
from sessionwatch.model.actions import Action
from sessionwatch.monitor.owner_file import OwnerFile
from tests.support.desk import Desk
from tests.support.projects import cli
from tests.support.snapshots import AGENT

STORED = Path(__file__).parent / "v1-second-release"
ITS_AGENT = AGENT._replace(pid=25911)
ITS_CLOCK = 1820


@pytest.fixture(autouse=True)
def stored(home, tmp_path):
    shutil.copytree(STORED / "state", state.state_root())
    shutil.copytree(STORED / "config", config_folder())
    Path(journal_file(AGENT.folder)).rename(journal_file(tmp_path))


def test_the_config():
    settings = load_settings()
    rules = settings.autopilot
    assert (settings.problems, settings.keys_only, settings.max_steps, settings.keys["report"]) == (
        (),
        True,
        40,
        "G",
    )
    assert (rules.max_quiet_turns, rules.on_needs_you, rules.check, rules.restart) == (
        2,
        "stop",
        "true",
        "false",
    )


def holds(now, then):
    """Whether a JSON value has all that an earlier one had."""
    if isinstance(then, dict):
        return all(holds(now[name], value) for name, value in then.items())
    return len(now) == len(then) and all(map(holds, now, then)) if isinstance(then, list) else now == then


def test_the_journal_gives_the_report_that_it_gave_then(tmp_path):
    then = json.loads((STORED / "report.json").read_text())
    now = json.loads(cli("report", "--json", "--run", then["run"], "-C", tmp_path).stdout)
    assert {name: now[name] for name in then if not holds(now[name], then[name])} == {}
    assert json.loads(cli("report", "--json", "-C", tmp_path).stdout)["reason"] == "interrupted"
    assert "done: T2 Two" in cli("log", "-C", tmp_path).stdout


@pytest.mark.parametrize("is_handed_over", [False, True])
def test_its_run_is_reported_as_over_and_nothing_in_its_file_is_sent_or_run(
    tmp_path, monkeypatch, is_handed_over
):
    """That release went on with a run that was marked as handed over, and ran its check."""
    file, desk = OwnerFile(ITS_AGENT.name), Desk(monkeypatch, tmp_path)
    content = file.read()
    state.save(file.path, content | {"intentions": [*content["intentions"][:-1], is_handed_over]})
    assert file.status().run.bounds.check == "touch ran"
    desk.agent, desk.now = ITS_AGENT, ITS_CLOCK
    monitor = desk.open()
    desk.cooperate_for(60)
    assert (monitor.controller.automation.run, (tmp_path / "ran").exists(), file.read()) == (None, False, {})
    # The request in its inbox is still fresh by this clock, so that alone is carried out.
    assert (desk.sent, desk.values("run-ended", "reason")) == ([Action.STATUS], ["complete", "interrupted"])
    assert len(list(Path(state.state_folder("journal")).iterdir())) == 1
    desk.close()
