import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessionwatch.config.values import say
from sessionwatch.journal.entries import EntryKind, JournalEntry
from sessionwatch.journal.file import journal_file
from sessionwatch.model.text import Message
from sessionwatch.reports.as_json import report_json
from sessionwatch.reports.report import RunReader, fold_run, latest_run
from sessionwatch.reports.wording import report_sections
from sessionwatch.system.locks import RunLock
from tests.support.journals import EVENING, RecordedRun, a_night
from tests.support.projects import cli
from tests.support.terminal import SESSIONWATCH

MORNING = """\
Why it ended
  only blocked tasks are left
  22:00 to 00:39 (2h39m)
  3 tasks done · 3 commits · 3 files
  check passed  make test

Needs you
  Drop users?
  T4 Tags

Tasks done (3)
  T1 Post model  12m · ctx +25% 5h +10% 7d +1% · aaaaaaa bbbbbbb · check passed
  T2 Feed        24m · ctx +52% 5h +25% 7d +2% · ccccccc
  T3 Search      with the one above

Along the way
  1 compaction                 saved first
  2 errors
  · API Error: 529 Overloaded  x2
  2h02m spent waiting
  · 5h is high                 2h
  · an API error               2m

The agent's last message
  T4 needs a migration.
  Drop users?

Files changed by this run (3)
  docs/todolist.md
  feed.py
  model.py
"""


def as_json(project):
    return json.loads(cli("report", "--json", "-C", project).stdout)


def test_the_morning_after(blog, monkeypatch):
    a_night(blog)
    monkeypatch.setattr("time.time", lambda: EVENING + 9 * 3600)
    assert cli("report", "-C", blog).stdout == MORNING
    assert cli("report", "--ascii", "-C", blog).stdout.isascii()
    assert "完成 3 个任务 · 3 次提交" in cli("report", "--lang", "zh", "-C", blog).stdout


def test_the_json(blog):
    a_night(blog)
    report = as_json(blog)
    assert report.pop("tasks_done")[0] == {
        "task": "T1 Post model",
        "done_at": "2027-01-15T22:12:00+00:00",
        "seconds": 720,
        "used": {"ctx": 25, "5h": 10, "7d": 1},
        "commits": ["a" * 40, "b" * 40],
        "check": {"command": "make test", "status": 0, "passed": True, "output": None},
        "repair": {
            "failure": {"command": "make test", "status": 2, "passed": False, "output": None},
            "last_message": None,
            "mended": True,
        },
        **dict.fromkeys(("number", "id", "last_message", "checked_with", "verdict")),
        **{name: [] for name in ("files", "mixed", "doubtful", "shared_with", "left_by_undo")},
        "undone": False,
    }
    assert report.pop("commits")[2] == {"hash": "c" * 40, "subject": "T2: add the feed"}
    assert (report["started_at"], report["ended_at"]) == (
        "2027-01-15T22:00:00+00:00",
        "2027-01-16T00:39:00+00:00",
    )
    assert (report["reason"], report["text"]) == ("needs-you", "only blocked tasks are left")
    assert (report["questions"], report["errors"]) == (["Drop users?"], ["API Error: 529 Overloaded"] * 2)
    assert (report["compactions"], report["waited_seconds"]) == (1, 7320)
    assert report["last_message"] == "T4 needs a migration.\nDrop users?"


def test_with_no_run_it_says_how_to_start_one(blog):
    result = cli("report", "-C", blog)
    assert (result.exit_code, "sessionwatch autopilot" in result.stderr) == (1, True)


def test_a_run_is_alive_until_its_process_lets_go(blog):
    lock, reader = RunLock("run-1"), RunReader(blog)
    assert reader.latest() is None
    RecordedRun(blog).add("run-started").add("sent", minutes=3)
    assert (reader.latest().reason, as_json(blog)["ended_at"]) == (None, None)
    assert "Under way" in cli("report", "-C", blog).stdout
    lock.release()
    report = reader.latest()
    assert (report.reason, report.ended_at, report.is_seen) == ("interrupted", EVENING + 180, False)
    assert "process died" in cli("report", "-C", blog).stdout


def test_a_task_that_filled_the_context_is_charged_for_it(blog):
    run = RecordedRun(blog).add("run-started", gauges=(20,)).add("compaction", saved=True, gauges=(74,))
    run.add("tick", minutes=1, task="T1", gauges=(15,))
    assert as_json(blog)["tasks_done"][0]["used"]["ctx"] == 54 + 15


def test_a_run_under_way_says_what_it_waits_for(blog):
    lock = RunLock("run-1")
    RecordedRun(blog).add("run-started").add("notice", "a dialog is open", is_pause=True).add("asked")
    assert as_json(blog)["waiting_for"] == "a dialog is open"
    lock.release()


def test_a_run_that_ends_while_we_look_is_not_called_dead(blog, monkeypatch):
    run = RecordedRun(blog).add("run-started")
    monkeypatch.setattr(
        "sessionwatch.reports.report.is_running", lambda _: not run.add("run-ended", reason="complete")
    )
    assert latest_run(blog).reason == "complete"


def test_only_reading_it_marks_it_seen(blog):
    a_night(blog)
    ended_at = as_json(blog) and latest_run(blog).ended_at
    assert not latest_run(blog).is_seen
    cli("report", "-C", blog)
    assert (latest_run(blog).is_seen, latest_run(blog).ended_at) == (True, ended_at)


def test_two_agents_runs_are_kept_apart(blog):
    first, reader = RecordedRun(blog).add("run-started"), RunReader(blog)
    assert reader.latest().run == "run-1"
    second = RecordedRun(blog, "run-2", agent="codex:2").add("run-started").add("tick", task="Second's")
    first.add("tick", task="First's")
    second.add("run-ended", reason="deadline")
    first.add("run-ended", reason="stuck")
    report = reader.latest()
    assert ([task.label for task in report.tasks_done], report.reason) == (["Second's"], "deadline")
    assert report == latest_run(blog)


def test_a_run_whose_start_is_gone_says_so(blog):
    RecordedRun(blog).add("tick", task="T9").add("run-ended", reason="complete")
    with open(journal_file(blog), "a") as file:
        file.write('{"kind": "run-started", "values": {"run": "torn"\n')
    assert "no longer holds the start" in cli("report", "-C", blog).stdout


@pytest.mark.parametrize(("status", "words"), [(None, "check timed out"), (1, "check failed (exit 1)")])
def test_what_went_wrong_stands_out(blog, status, words):
    run = (
        RecordedRun(blog)
        .add("run-started")
        .add("tick", task="\x1b[2J[bold]T1")
        .add("compaction", saved=False)
    )
    run.add("check", command="make", status=status)
    printed = cli("report", "-C", blog).stdout
    assert f"  [bold]T1  0s · {words}" in printed
    assert "1 compaction · 1 with no save before it" in printed


def test_many_questions_do_not_bury_the_blocked_task(blog):
    run = RecordedRun(blog).add("run-started")
    for number in range(30):
        run.add("question", question=f"Shall I go on with T{number}?")
    run.add("run-ended", reason="needs-you", needs_you=["T7 Tags"])
    printed = cli("report", "-C", blog).stdout
    assert "T29?\n  T7 Tags\n  earlier questions, in sessionwatch log: 22\n" in printed
    assert (printed.count("Shall I"), len(as_json(blog)["questions"])) == (8, 30)


def test_after_a_hundred_tasks_the_summary_is_what_stays_on_screen(blog, tmux):
    run = RecordedRun(blog).add("run-started")
    for number in range(100):
        run.add("tick", minutes=4, task=f"T{number}").add(
            "turn", files=[f"{number}.py"], last_message="Done."
        )
    run.add("run-ended", "every task is done", reason="complete")
    pane = tmux.window(f"{SESSIONWATCH} report; sleep 600", folder=blog, size=(80, 24))
    pane.sees("every task is done", "100 tasks done", "and 88 more")


ANY_JSON = st.none() | st.booleans() | st.floats() | st.text(max_size=5) | st.lists(st.text() | st.integers())
NAMES = ["task", "hash", "subject", "saved", "error", "ctx", "5h", "files", "question", "command", "status"]
NAMES += [
    "seconds",
    "reason",
    "needs_you",
    "last_message",
    "key",
    "keys",
    "id",
    "why",
    "tree",
    "root",
    "before",
]
NAMES += ["after", "file_count", "limit", "resets_at", "tool", "is_at_start", "list", "list_tree"]


@given(
    st.lists(
        st.tuples(st.sampled_from(EntryKind), st.dictionaries(st.sampled_from(NAMES), ANY_JSON)), min_size=1
    )
)
def test_any_entries_give_a_report(parts):
    entries = [
        JournalEntry(EVENING + at, kind, Message("x"), values=values)
        for at, (kind, values) in enumerate(parts)
    ]
    report = fold_run(entries, is_alive=False)
    json.dumps(report_json(report, "en"), allow_nan=False)
    lines = [line for section in report_sections(report, EVENING) for line in section.lines]
    assert not any(set(say(line.text, "zh") + say(line.detail, "zh")) & set("\n\x1b") for line in lines)
