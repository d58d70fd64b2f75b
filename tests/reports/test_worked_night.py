import json
import shutil
import subprocess
import time

import pytest

from sessionwatch.journal.history import unread_run
from sessionwatch.reports.report import latest_run, record_answer, task_key
from tests.support.journals import EVENING, RecordedRun, a_night
from tests.support.projects import cli, commit_all, git, write
from tests.support.worked import WorkedRun, a_worked_night, begin, edit

MORNING = """\
Why it ended
  the time is up
  22:00 to 22:08 (8m)
  2 tasks done · 6 files
  check passed  make test

Needs you
  T4 Tags    +1
    Drop the users table?
    tags.py  +1
    “I need a decision.”

Warnings
  tests/test_old.py was deleted

Declined dialogs
  Bash dropdb blog
    during T4 Tags
    to allow it: Bash(dropdb:*)

Tasks done (2)
  T1 Post model  +3 -1
    4m · check passed
    app.py       +1 -1
    model.py     +2
    “Posts are stored now.”
  T2 Feed        +3 -1
    4m · check passed
    app.py       +1 -1
    feed.py      +2
    “The feed works.”

Not done (1)
  T3 Search    +1
    Not finished.
    search.py  +1
    “Next I will build the index.”

Files changed by this run (6)
  TODO.md    +4 -3
  app.py     +2 -2
  feed.py    +2
  model.py   +2
  search.py  +1
  tags.py    +1

sessionwatch diff TASK shows a task's change; commit, revise and undo act on it.
"""


def as_json(project, *flags):
    return json.loads(cli("report", "--json", *flags, "-C", project).stdout)


def head_of(project):
    return subprocess.check_output(["git", "-C", project, "rev-parse", "HEAD"], text=True).strip()


def test_the_morning_after(project, monkeypatch):
    a_worked_night(project).add("terms", file="TODO.md")
    monkeypatch.setattr("time.time", lambda: EVENING + 9 * 3600)
    assert cli("report", "-C", project).stdout == MORNING


def test_the_json(project):
    a_worked_night(project)
    report = as_json(project)
    assert report["tasks_done"][0]["files"] == [
        {"path": "TODO.md", "added": 1, "removed": 1},
        {"path": "app.py", "added": 1, "removed": 1},
        {"path": "model.py", "added": 2, "removed": 0},
    ]
    assert [(it["number"], it["id"], it["why"], it["question"]) for it in report["parked"]] == [
        (3, "T4", "question", "Drop the users table?"),
        (4, "T3", "unfinished", None),
    ]
    assert report["files"] == ["TODO.md", "app.py", "feed.py", "model.py", "search.py", "tags.py"]
    assert report["questions"] == ["Drop the users table?"]
    assert report["needs_you"] == ["T4 Tags", "Drop the users table?"]
    assert [(it["about"], it["file"]) for it in report["warnings"]] == [
        ("tests-deleted", "tests/test_old.py")
    ]
    assert report["declined"] == [
        {"tool": "Bash", "target": "dropdb blog", "rule": "Bash(dropdb:*)", "task": "T4 Tags"}
    ]


def test_questions_that_an_earlier_release_piled_up_are_listed_once(project):
    run = RecordedRun(project).add("run-started")
    for question in ("A?", "A?; B?", "A?; B?; C; or D?"):
        run.add("question", question=question)
    run.add("run-ended", reason="needs-you", needs_you=["A?; B?; C; or D?", "T4 Tags"])
    report = as_json(project)
    assert report["questions"] == report["needs_you"][:3] == ["A?", "B?", "C; or D?"]


def test_a_task_whose_id_is_a_number_keeps_that_number(project):
    run = RecordedRun(project).add("run-started")
    for key, task_id in ((70, None), (80, "1"), (90, "T2")):
        run.add("tick", task="A", key=key, id=task_id)
    assert [task_key(project, name) for name in ("1", "2", "3", "t2", "9")] == [80, 70, 90, 90, None]


def test_a_task_that_was_answered_and_finished_is_no_longer_parked(project):
    run = (
        RecordedRun(project).add("run-started").add("parked", key=1, task="T1", why="question", question="A?")
    )
    run.add("unparked", key=1).add("tick", key=1, task="T1").add("run-ended", reason="complete")
    report = as_json(project)
    assert (report["parked"], report["needs_you"], report["questions"]) == ([], [], ["A?"])


def test_an_answered_question_no_longer_needs_you_in_the_night_or_its_rerun(project):
    for name in ("run-1", "run-2"):
        run = RecordedRun(project, run=name).add("run-started")
        run.add("parked", key=1, task="T1", why="question", question="A?").add(
            "run-ended", reason="needs-you"
        )
    ended_at = as_json(project)["ended_at"]
    record_answer(project, 1, "Yes, with DB_PASSWORD=aB3xaB3x and ghp_" + "aB3x" * 9)
    for name in ("run-1", "run-2"):
        printed, report = cli("report", "--run", name, "-C", project).stdout, as_json(project, "--run", name)
        assert ("Needs you" in printed, "You answered: Yes" in printed, "aB3xaB3x" in printed) == (
            False,
            True,
            False,
        )
        assert (report["needs_you"], report["parked"][0]["answer"][:3], report["ended_at"]) == (
            [],
            "Yes",
            ended_at,
        )


def test_closing_words_are_those_of_the_turn_that_finished_the_task(project):
    run = RecordedRun(project).add("run-started")
    run.add("tick", key=1).add("turn", key=1, last_message="One.").add("turn", key=1, last_message="Saved.")
    run.add("tick", key=2).add("tick", minutes=1, key=3).add("tick", key=4).add("turn", last_message="Both.")
    run.add("tick", minutes=1, key=5).add("error").add("turn", last_message="Working on the sixth")
    words = [it["last_message"] for it in as_json(project)["tasks_done"]]
    assert words == ["One.", None, "Both.", "Both.", None]


def test_a_task_is_charged_with_its_own_turns_and_not_with_a_parked_one_s(project):
    run = RecordedRun(project).add("run-started", gauges=(10,))
    run.add("turn", minutes=1, key=2, gauges=(12,)).add("commit", hash="a", subject="Half of it")
    run.add("parked", key=1, why="question").add("turn", minutes=30, key=1, gauges=(42,))
    run.add("tick", minutes=2, key=2, gauges=(45,))
    [task] = as_json(project)["tasks_done"]
    assert (task["seconds"], task["used"]["ctx"], task["commits"]) == (180, 5, [])


def test_a_check_that_failed_before_the_run_is_not_blamed_on_a_task(project):
    run = RecordedRun(project).add("run-started").add("check", command="make", status=2, is_at_start=True)
    assert (as_json(project)["check"], as_json(project)["check_at_start"]["status"]) == (None, 2)
    for key, status in enumerate((2, 0, 2)):
        run.add("tick", minutes=1, key=key, task=f"T{key}").add("turn").add(
            "check", command="make", status=status
        )
        printed = cli("report", "-C", project).stdout
        assert ("already failing before the run" in printed, "as before the run" in printed) == (
            True,
            key == 0,
        )


def test_the_limit_is_named_with_its_reset(project, monkeypatch):
    run = RecordedRun(project).add("run-started")
    text, values = "Reached the Opus limit.", {"limit": "the Opus limit", "resets_at": EVENING + 3 * 86400}
    run.add("limit", text, **values).add("run-ended", text, reason="quota", **values)
    for days, reset in ((1, "That is in 2d"), (4, "The limit has reset since")):
        monkeypatch.setattr("time.time", lambda days=days: EVENING + days * 86400)
        printed = cli("report", "-C", project).stdout
        assert (printed.count(text), reset in printed) == (1, True)
    limit = as_json(project)["limit"]
    assert (limit["name"], limit["resets_at"]) == ("the Opus limit", "2027-01-18T22:00:00+00:00")


@pytest.mark.parametrize("is_killed", [False, True])
def test_no_list_is_cut_short(project, is_killed):
    run = begin(project)
    for number in range(350):
        write(project / f"src/{number}.py", "x\n")
    run.turn("T1")
    is_killed or run.end()
    report = as_json(project)
    assert len(report["files"]) == len(report["tasks_done"][0]["files"]) == 350
    assert "and 346 more" in cli("report", "-C", project).stdout
    shutil.rmtree(run.points.folder)
    assert "350 files" in cli("report", "-C", project).stdout
    assert "no longer kept" in cli("diff", "-C", project).stderr


def test_commits_that_were_amended_away_are_left_out(project):
    run = begin(project)
    commit_all(project)
    for flags in ((), ("--amend",)):
        git(project, "commit", "--allow-empty", *flags, "-m", f"T1 {len(flags)}")
        run.add("commit", hash=head_of(project), subject=f"T1 {len(flags)}")
    run.turn("T1").end(head=(kept := head_of(project)))
    git(project, "reset", "HEAD~")  # the user's doing, in the morning
    report = as_json(project)
    assert [it["hash"] for it in report["commits"]] == report["tasks_done"][0]["commits"] == [kept]


def test_a_rerun_leaves_the_nights_report_kept_and_flagged(project):
    a_worked_night(project)
    WorkedRun(project, run="run-2").end("you switched it off", "user")
    assert "Another report is unread: sessionwatch report --run run-1" in cli("report", "-C", project).stdout
    assert unread_run(project).run == latest_run(project).unread.run == "run-1"
    listed = as_json(project, "--list")["runs"]
    assert [(it["run"], it["tasks_done"], it["unread"]) for it in listed] == [
        ("run-2", 0, False),
        ("run-1", 2, True),
    ]
    assert cli("report", "--list", "-C", project).stdout.endswith("2 tasks done  the time is up  unread\n")
    assert "T2 Feed" in cli("report", "--run", "run-1", "-C", project).stdout
    assert unread_run(project) is None


def test_runs_stay_whole_when_the_journal_drops_them(project, monkeypatch):
    monkeypatch.setattr("sessionwatch.journal.file.MAX_BYTES", 2000)
    whole = []
    for number in range(4):
        a_night(project, run=f"run-{number}", at=EVENING + number * 86400)
        whole.append(as_json(project))
    assert [as_json(project, "--run", f"run-{number}") for number in range(4)] == whole
    assert {(it["partial"], len(it["tasks_done"]), len(it["errors"])) for it in whole} == {(False, 3, 2)}
    later = time.time() + 31 * 86400
    monkeypatch.setattr("time.time", lambda: later)
    a_night(project, run="run-4")
    assert "run-0" not in cli("report", "--list", "-C", project).stdout


def test_all_shows_last_night_in_every_project(project, tmp_path, monkeypatch):
    a_night(project, run="old", at=EVENING - 3 * 86400)
    a_worked_night(project)
    a_night(tmp_path / "shop", run="run-2", at=EVENING + 60)
    monkeypatch.setattr("time.time", lambda: EVENING + 9 * 3600)
    runs = json.loads(cli("report", "--all", "--json").stdout)["runs"]
    assert [(it["project"], it["run"]) for it in runs] == [
        (str(project), "run-1"),
        (str(tmp_path / "shop"), "run-2"),
    ]
    printed = cli("report", "--all").stdout
    assert all(it in printed for it in ("my 博客", "Drop the users table?", "shop", "Drop users?"))


def test_a_tasks_rounds_are_counted_by_what_is_left_of_them(project):
    run = begin(project)
    edit(project / "app.py", "line 3\n", "line 3\nbroken\n")
    run.turn("T1", ticked=[]).add("parked", why="question", **run.about("T1")).end(reason="needs-you")
    write(project / "mine.py", "by hand\n")
    run = WorkedRun(project, run="run-2", at=run.at + 86400)
    edit(project / "app.py", "broken\n", "")
    write(project / "model.py", "1\n")
    run.turn("T1").end()
    assert as_json(project)["tasks_done"][0]["files"] == [{"path": "model.py", "added": 1, "removed": 0}]
