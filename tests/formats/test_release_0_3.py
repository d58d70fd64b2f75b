"""What release 0.3.0 stored, with only the project's path changed. Never edit these files.

`state/` was copied while it had a run under way, a cycle waiting and two requests in the inbox. Its own code
wrote `owners/codex-7.json`, which fills every field, and `names.json`. Its night is in `test_night_of_0_3`.
"""

import json
import shutil
import time
from pathlib import Path

import pytest

from sessionwatch.agents.claude.readings import Records
from sessionwatch.agents.extras import Declined
from sessionwatch.config.settings import config_folder, load_settings
from sessionwatch.config.themes import Theme
from sessionwatch.config.values import AlertSettings, AutopilotSettings
from sessionwatch.control.inbox import Inbox
from sessionwatch.journal.entries import EntryKind
from sessionwatch.journal.file import project_key
from sessionwatch.model.actions import Action, AlertKind, Steer
from sessionwatch.model.orders import CycleStep, Obstacle, Phrase, Receipt
from sessionwatch.model.run import Bounds, EndReason
from sessionwatch.model.task_keys import identities
from sessionwatch.monitor.history import History
from sessionwatch.monitor.owner_file import OwnerFile
from sessionwatch.restore.repository import folder_for
from sessionwatch.sending.notes import Notes, NoteState
from sessionwatch.state import state_root
from sessionwatch.tasks.reader import ProgressReader
from tests.support.projects import write

STORED = Path(__file__).parent / "v1-release-0.3"
NAMES = json.loads((STORED / "names.json").read_text())
PROJECT = Path("/home/user/blog")
CONVERSATION = "e3ad6231-1779-4e84-ade1-735f1b1e1749"


@pytest.fixture(autouse=True)
def stored(home):
    shutil.copytree(STORED / "state", state_root())
    shutil.copytree(STORED / "config", config_folder())


def test_requests_are_read_by_position():
    skip, note = Inbox("claude-28895").pending()
    assert (skip.project, skip.request.action, skip.request.steer) == (PROJECT, Action.NOTE, Steer.SKIP)
    assert (skip.request.task, skip.request.wait, skip.request.id) == (2935843549, 5, "7dbcd0b2-1")
    assert (note.request.text, note.request.phrase) == ("Use tabs", Phrase(*["n_qkss3: Use tabs"] * 2))


def test_a_run_under_way_is_read_by_position():
    file = OwnerFile("claude-28895")
    status, [cycle] = file.status(), file.unfinished()
    assert (status.cycle, str(status.pause)) == (CycleStep.SAVE, "the agent is busy")
    assert (status.run.task, status.run.pid, status.run.is_headless) == ("T1 Add one", 31471, True)
    assert status.run.bounds == Bounds(check="touch ran", is_fresh=True, tasks=3, on_dialog="wait")
    assert (cycle.request, cycle.action, cycle.project) == ("4f1dbb63-1", Action.CYCLE, str(PROJECT))


def test_every_field_of_an_owner_keeps_its_place():
    file = OwnerFile("codex-7")
    status, run = file.status(), file.status().run
    assert (status.waiting, status.cycle) == ((Action.SAVE, Obstacle.DRAFT.name), CycleStep.COMPACTING)
    assert (run.id, run.started_at, run.ends_at, run.steps_left, run.tasks_done) == (
        ("abc", 1.8e9, 1.8e9 + 60, 9, 2)
    )
    assert (run.bounds.until, run.bounds.seconds, run.bounds.max_seven_day) == (1.8e9 + 60, 7200, 90)
    assert (str(run.pause), run.is_paused_by_user, run.is_last_task, status.is_note_under_way) == (
        ("Waiting: a dialog is open", True, True, True)
    )
    assert file.unfinished()[0].receipt == Receipt(Action.STOP, "stop", 1.8e9, "one", 42)


def test_samples_keep_their_places_and_their_count():
    [sample] = History(CONVERSATION).samples
    assert (sample.ctx, sample.done, sample.five_hour, sample.resets_at) == (10, 2, 22, 1798810811)


def test_readings():
    records = Records()
    records.refresh()
    assert records.newest_in(PROJECT) is not None


def test_enums_keep_their_numbers_and_names():
    assert NAMES["numbers"]["CycleStep"].items() <= {it.name: it.value for it in CycleStep}.items()
    assert set(NAMES["members"]["Obstacle"]) <= set(Obstacle.__members__)
    for enum in (Action, Steer, EntryKind, EndReason, AlertKind, NoteState):
        assert set(NAMES["values"][enum.__name__]) - set(enum) == set()


@pytest.mark.parametrize("record", [Bounds, Declined, AutopilotSettings, AlertSettings, Theme])
def test_fields_keep_their_names(record):
    assert set(NAMES["fields"][record.__name__]) <= set(record._fields)


def test_notes():
    assert [(it.id, it.state) for it in Notes(PROJECT).all] == [
        ("n_f4347", NoteState.DELIVERED),
        ("n_s6ffe", NoteState.DELIVERED),
        ("n_qkss3", NoteState.WAITING),
    ]
    assert Notes(PROJECT).all[-1].text == "Use tabs"


def test_the_config_that_it_printed():
    assert load_settings().problems == ()


def test_tasks_keep_their_keys(tmp_path):
    write(tmp_path / "TODO.md", NAMES["list"])
    tasks = identities(ProgressReader(tmp_path).read(time.time()).work.tasks)
    assert NAMES["keys"].items() <= {str(key): task.label for key, task in tasks.items()}.items()


def test_a_projects_files_keep_their_names():
    assert {it: [project_key(Path(it)), folder_for(Path(it)).name] for it in NAMES["files"]} == NAMES["files"]
