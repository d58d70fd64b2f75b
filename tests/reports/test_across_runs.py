"""Finding a task among several runs, adding up its rounds, and sharing reports between worktrees."""

import json
import os
import shutil
import time

import pytest

from sessionwatch.journal import records
from sessionwatch.journal.archive import entries_in
from sessionwatch.journal.file import JournalReader, note
from sessionwatch.journal.history import history_of, turn_lines, unread_run
from sessionwatch.journal.records import Judged, TaskName, Verdict
from sessionwatch.journal.writer import Journal
from sessionwatch.model.text import Message, Refusal
from sessionwatch.reports.lookup import changes_since, completed, find_run, locate_task, tasks_to_review
from sessionwatch.reports.report import latest_run
from tests.support.journals import Night, a_night
from tests.support.projects import cli, commit_all, git, write
from tests.support.snapshots import snapshot

SENT_BACK = Judged(Verdict.SENT_BACK, (1,))


def files(changes):
    return [file.path for change in changes for file in change.files if file.path != "TODO.md"]


def test_an_id_is_found_in_the_latest_run_that_has_it(project):
    Night(project).finish(1, "old.py").end()
    Night(project, "run-2").finish(1, "new.py").end()
    Night(project, "run-3").finish(2, "two.py").end()
    report, task = locate_task(project, "t1")
    assert (report.run, files(task.every_change)) == ("run-2", ["new.py"])
    assert files(locate_task(project, "T1", "run-1")[1].every_change) == ["old.py"]
    with pytest.raises(Refusal, match="no run has a task T9"):
        locate_task(project, "T9")
    with pytest.raises(Refusal, match="this run has no task T1"):
        locate_task(project, "T1", "run-3")


def test_an_id_in_an_earlier_run_wins_over_a_number_in_the_latest(project):
    Night(project).write(records.Ticked(TaskName("1 Numbered", 70, "1"))).end()
    Night(project, "run-2").finish(5, "five.py").finish(6, "six.py").end()
    assert [locate_task(project, it)[1].label for it in ("1", "2")] == ["1 Numbered", "T6 Task"]


def test_a_run_that_only_finds_a_task_still_parked_does_not_hide_its_shelf(project):
    Night(project).park(1, "half.py").write(records.Shelved((1,))).end()
    Night(project, "run-2").write(records.Parked("question", "Which?", TaskName("T1 Task", 1, "T1"))).end()
    report, task = locate_task(project, "T1")
    assert (report.run, task.is_shelved, files(task.changes)) == ("run-1", True, ["half.py"])
    assert completed(project, find_run(project)).tasks[0].is_shelved


@pytest.mark.parametrize(
    ("first_night", "earlier"),
    [
        (lambda it: it.park(1, "first.py"), ["first.py"]),
        (lambda it: it.finish(1, "first.py").write(SENT_BACK), ["first.py"]),
        (lambda it: it.finish(1, "first.py"), []),
        (lambda it: it.park(1, "first.py").write(records.Undone((1,))), []),
        (
            lambda it: it.finish(1, "first.py").write(Judged(Verdict.COMMITTED, (1,), commit="a"), SENT_BACK),
            [],
        ),
    ],
    ids=["parked", "sent back", "finished before", "undone", "committed"],
)
def test_a_task_has_the_changes_of_its_earlier_rounds(project, first_night, earlier):
    first_night(Night(project)).end()
    Night(project, "run-2").finish(1, "second.py").end()
    task = locate_task(project, "T1")[1]
    assert (files(task.earlier), files(task.changes), task.verdict) == (earlier, ["second.py"], None)
    [shown] = json.loads(cli("report", "--json", "-C", project).stdout)["tasks_done"]
    assert [it["path"] for it in shown["files"]] == ["TODO.md", *earlier, "second.py"]


def test_another_lists_task_with_the_same_id_is_no_earlier_round(project):
    Night(project, title="Old plan").park(1, "first.py").end()
    Night(project, "run-2").finish(1, "second.py").end()
    assert files(locate_task(project, "T1")[1].every_change) == ["second.py"]


def test_a_round_that_was_only_parked_is_not_among_the_finished(project):
    Night(project).finish(1, "first.py").write(SENT_BACK).end()
    Night(project, "run-2").park(1, "half.py").end()
    Night(project, "run-3").finish(1, "rest.py").end()
    task = locate_task(project, "T1")[1]
    assert (files(task.finished), files(task.earlier)) == (["first.py"], ["first.py", "half.py"])


def test_rounds_within_one_run(project):
    Night(project).finish(1, "first.py").write(SENT_BACK).change(1, "a.py").finish(1, "b.py").end()
    task = locate_task(project, "T1")[1]
    assert (files(task.earlier), files(task.changes), task.verdict) == (["first.py"], ["a.py", "b.py"], None)
    assert len(latest_run(project).tasks_done) == 1


@pytest.mark.parametrize(
    ("back", "earlier"),
    [
        (records.BroughtBack((1,)), ["half.py"]),
        (records.BroughtBack((1,), is_new_change=True), []),
        (records.BroughtBack((1,), patch="/shelf/T1.patch"), []),
    ],
)
def test_shelved_work_counts_once_when_it_comes_back(project, back, earlier):
    Night(project).park(1, "half.py").write(records.Shelved((1,))).end()
    Night(project, "run-2").write(back).finish(1, "rest.py").end()
    task, [before] = locate_task(project, "T1")[1], completed(project, find_run(project, "run-1")).tasks
    assert (files(task.earlier), task.is_shelved) == (earlier, False)
    assert (before.is_shelved, before.later_run) == (False, "run-2")
    assert completed(project, find_run(project)).files == ("TODO.md", *earlier, "rest.py")


def test_what_is_left_to_review(project):
    night = Night(project).finish(1, "a").finish(2, "b").finish(3, "c").finish(4, "d").park(5, "e").end()
    night.write(SENT_BACK, Judged(Verdict.COMMITTED, (2,)), records.Undone((3,)), Judged(Verdict.KEPT, (4,)))
    Night(project, "run-2").finish(1, "f").end()
    left = [(report.run, task.id, files(task.every_change)) for report, task in tasks_to_review(project)]
    assert left == [("run-1", "T4", ["d"]), ("run-2", "T1", ["a", "f"])]


def test_the_changes_since_one_are_everyones_even_from_the_archive(project, monkeypatch):
    monkeypatch.setattr("sessionwatch.journal.file.MAX_BYTES", 1500)
    Night(project).finish(1, "one.py").finish(2, "two.py").change(None, "mine.py").end()
    Night(project, "run-2").finish(3, "three.py").finish(4, "four.py").end()
    since = changes_since(project, locate_task(project, "T2")[1].changes[0])
    assert files(since) == ["two.py", "mine.py", "three.py", "four.py"]


@pytest.fixture
def worktree(project, tmp_path):
    write(project / "TODO.md", "- [ ] T1 Task\n")
    commit_all(project)
    git(project, "worktree", "add", "-q", tmp_path / "side")
    return (tmp_path / "side").resolve()


def test_a_worktrees_run_is_the_mornings_report_even_once_the_worktree_is_gone(project, worktree):
    Night(project, "older").finish(1, "old.py").end()
    assert latest_run(worktree).run == "older"
    Night(worktree, "night").finish(2, "two.py").end()
    assert (latest_run(project).run, latest_run(project).project) == ("night", worktree)
    assert history_of(worktree).runs == history_of(project).runs == ["older", "night"]
    assert [it["run"] for it in json.loads(cli("report", "--all", "--json").stdout)["runs"]] == [
        "older",
        "night",
    ]
    shutil.rmtree(worktree)
    assert f"This run started in {worktree}" in cli("report", "-C", project).stdout


def test_what_is_done_with_a_report_in_one_worktree_shows_in_the_other(project, worktree):
    Night(worktree).finish(1, "one.py").end()
    note(project, Message("x"), records.Undone((1,)), "run-1")
    assert latest_run(worktree).tasks[0].is_undone
    note(worktree, Message("x"), records.Redone((1,)), "run-1")
    assert not any(latest_run(it).tasks[0].is_undone for it in (project, worktree))
    cli("report", "-C", project)
    assert unread_run(worktree) is unread_run(project) is None


def test_a_worktree_prefers_its_own_run_to_one_beside_it(project, worktree):
    Night(worktree, "own").end()
    Night(project, "beside").end()
    assert (latest_run(worktree).run, latest_run(project).run) == ("own", "beside")


def test_the_archive_keeps_the_users_turns(project, monkeypatch):
    monkeypatch.setattr("sessionwatch.journal.file.MAX_BYTES", 500)
    for number in range(1, 31):
        note(project, Message("x"), records.Undone(turn=number))
    assert [it.read(records.Undone).turn for it in entries_in(turn_lines(project))] == [*range(1, 31)]


@pytest.mark.parametrize("is_archived", [False, True])
@pytest.mark.parametrize("is_open", [False, True])
def test_a_run_outlives_its_30_days_while_its_work_is_on_the_shelf(
    project, tmp_path, monkeypatch, is_open, is_archived
):
    monkeypatch.setattr("sessionwatch.journal.file.MAX_BYTES", 1000 if is_archived else 1 << 20)
    Night(project).park(1, "half.py").write(records.Shelved((1,))).end()
    Night(project, "run-2").write(*[records.BroughtBack((1,))] * (not is_open)).finish(2, "b").finish(
        3, "c"
    ).end()
    later = time.time() + 31 * 86400
    monkeypatch.setattr("time.time", lambda: later)
    monkeypatch.setattr("os.utime", lambda path, utime=os.utime: utime(path, (later, later)))
    a_night(tmp_path / "another project")
    assert ("run-1" in history_of(project).runs) == is_open


def test_a_run_that_moves_to_a_worktree_is_whole_in_both_and_once_in_each(project, worktree):
    night = Night(project).finish(1, "one.py")
    night.journal.follow(snapshot(project=worktree))
    night.finish(2, "two.py").end()
    for folder in (project, worktree):
        kinds = [it.kind for it in JournalReader(folder).read()]
        assert (kinds.count("run-started"), kinds.count("tick"), latest_run(folder).project) == (
            1,
            2,
            project,
        )


def test_whoever_finds_a_worktrees_run_dead_says_so_in_the_first_checkout_too(project, worktree):
    Night(worktree)
    finder = Journal()
    finder.follow(snapshot(project=worktree))
    finder.write(Message("its process died"), records.RunEnded("interrupted"), run="run-1")
    assert str(latest_run(project).text) == "its process died"
