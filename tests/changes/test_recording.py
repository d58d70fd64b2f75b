"""A run with real restore points, in a real folder."""

import threading

import pytest

from sessionwatch.changes import recording as evidence
from sessionwatch.changes.recording import changed_at
from sessionwatch.journal.entries import EntryKind
from sessionwatch.restore.store import RestorePoints
from tests.support.night import Night
from tests.support.projects import commit_all, write
from tests.support.terminal import wait

TICK = Night.tick_task


@pytest.fixture
def night(monkeypatch, tmp_path):
    write(tmp_path / "project/README.md", "# Blog\n")
    night = Night(monkeypatch, folder=tmp_path / "project")
    monkeypatch.setattr(evidence, "RestorePoints", RestorePoints)
    monkeypatch.setattr(evidence, "changed_at", changed_at)
    yield night
    night.close()


def writes(name):
    def deed(night):
        night.call(command="make")
        write(night.folder / name, f"{night.now}\n")

    return deed


def changes(night):
    names = {night.key(name): name for name in night.tasks}
    entries = (it.values for it in night.of_kind(EntryKind.CHANGE))
    return [([names[key] for key in it["keys"]], [file[0] for file in it["files"]]) for it in entries]


@pytest.mark.parametrize("repositories", [[], ["."], ["vendor/lib", "."]])
def test_work_is_progress_with_no_repository_and_in_a_nested_one(night, repositories):
    write(night.folder / "vendor/lib/a.c", "")
    for name in repositories:
        commit_all(night.folder / name)
    night.begin()
    for _ in range(5):
        night.turn(writes("vendor/lib/a.c"))
    assert night.briefed == ["T1"] * 5


def test_a_file_that_git_ignores_is_no_progress(night):
    write(night.folder / ".gitignore", "*.log\n")
    night.begin()
    for _ in range(4):
        night.turn(writes("server.log"))
    assert night.briefed == ["T1", "T1", "T1", "T2"]


def test_two_tasks_in_one_turn_each_get_their_own_change(night):
    night.begin().turn(writes("one.py"), TICK, writes("two.py"), TICK)
    night.await_prompt()
    assert changes(night) == [(["T1"], ["one.py"]), (["T2"], ["two.py"])]


def test_what_the_check_writes_belongs_to_no_task_and_does_not_undo_its_pass(night):
    night.tasks = dict(list(night.tasks.items())[:2])
    night.begin(check="date +%N > coverage.txt").turn(writes("one.py"), TICK)
    night.turn(writes("two.py"), TICK)
    night.turn()
    assert (night.ends(), changes(night)) == ("complete", [(["T1"], ["one.py"]), (["T2"], ["two.py"])])
    assert (len(night.of_kind(EntryKind.CHECK)), night.of_kind(EntryKind.WARNING)) == (3, [])


def test_a_slow_first_point_shows_its_progress_holds_the_first_prompt_and_can_be_stopped(night, monkeypatch):
    stopped = threading.Event()

    def slowly(_, on_progress, is_cancelled, *__):
        on_progress(450, 1000)
        wait(is_cancelled)
        stopped.set()
        return night.points.record()

    monkeypatch.setattr(RestorePoints, "record", slowly)
    monkeypatch.setattr(evidence, "QUICK", 0)
    run = night.begin().automation.run
    wait(lambda: night.step() or run.first_point_progress)
    night.idle_for(10)
    assert (str(run.status(is_headless=False).pause), night.sent) == (
        "the first restore point: 40% of 1000 files",
        [],
    )
    night.close()
    assert (stopped.is_set(), night.automation.run) == (True, None)
