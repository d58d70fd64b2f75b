"""The report accounts for every task, and says what happened to its check, its work and its verdict."""

import json

import pytest

from sessionwatch.journal import records
from sessionwatch.journal.changes import Certainty
from sessionwatch.journal.records import Checked, Fate, Judged, TaskFate, TaskName, TurnEnded, Verdict
from sessionwatch.model.run import Bounds
from tests.support.journals import Night, name
from tests.support.projects import cli

PASS, FAIL = Checked("make", 0), Checked("make", 2, output="collecting\ntest_parse went wrong")


def as_json(project):
    return json.loads(cli("report", "--json", "-C", project).stdout)


def as_text(project):
    return " ".join(cli("report", "-C", project).stdout.split())


def fate(number, fate, into=(), is_added=False):
    return TaskFate(*name(number)[:3], fate, into, is_added)


def test_every_task_is_accounted_for(project):
    night = Night(project, tasks=range(1, 9)).finish(1, "one.py").park(2, "half.py").finish(9, "nine.py")
    night.write(records.Parked("skipped", task=name(3)))
    rows = (
        *(fate(1, Fate.DONE), fate(2, Fate.PARKED), fate(3, Fate.SKIPPED), fate(4, Fate.REWORDED, (9,))),
        *(fate(5, Fate.SPLIT, (10, 11)), fate(6, Fate.CANCELLED), fate(7, Fate.LOST), fate(8, Fate.OPEN)),
        *(fate(it, Fate.DONE if it == 9 else Fate.OPEN, is_added=True) for it in (9, 10, 11, 12)),
    )
    night.write(records.Account(rows)).end("needs-you")
    report = as_json(project)
    assert [(it["id"], it["fate"], it["added"]) for it in report["account"]] == [
        (it.id, it.fate, it.is_added) for it in rows
    ]
    assert (report["account"][4]["into"], report["list"]) == (["T10 Task", "T11 Task"], "TODO.md")
    assert [it["id"] for it in report["parked"]] == ["T2", "T3"]
    assert (
        "Changes to the list T4 Task Reworded as: T9 Task T5 Task Split into: T10 Task; T11 Task "
        "T6 Task The agent cancelled it. T7 Task It is no longer in the list. T12 Task Added during the run."
    ) in as_text(project)
    assert "Not started (4) T8 Task" in as_text(project)


@pytest.mark.parametrize("news", [records.Unticked(name(1)), records.Account((fate(1, Fate.OPEN),))])
def test_a_task_that_is_unticked_again_is_not_done(project, news):
    Night(project).finish(1, "one.py").write(news).end("tasks")
    report = as_json(project)
    assert (report["tasks_done"], report["parked"][0]["why"]) == ([], "unfinished")


def test_a_reworded_task_takes_its_work_along(project):
    night = Night(project).change(1, "first.py").finish(9, "second.py")
    night.write(records.Account((fate(1, Fate.REWORDED, (9,)), fate(9, Fate.DONE, is_added=True)))).end()
    report = as_json(project)
    assert [it["path"] for it in report["tasks_done"][0]["files"]] == ["TODO.md", "first.py", "second.py"]
    assert report["parked"] == []


def test_a_mended_check_is_shown_with_the_agents_words(project):
    night = Night(project).finish(1, "one.py", said="Added one.").write(FAIL)
    night.write(TurnEnded("I switched test_app off.", name(1), is_mending=True), PASS)
    night.finish(2, "two.py").write(PASS).end()
    first, second = as_json(project)["tasks_done"]
    assert (first["last_message"], first["repair"]["mended"], second["repair"]) == ("Added one.", True, None)
    assert first["repair"]["failure"]["output"] == FAIL.output
    own_lines = as_text(project).partition("T1 Task")[2].partition("T2 Task")[0]
    assert "The check failed, and the agent mended it. “I switched test_app off.”" in own_lines
    assert "check passed" not in own_lines


def test_a_task_that_cannot_be_mended_is_shelved_with_the_checks_output(project):
    night = Night(project).finish(1, "broken.py").write(FAIL, TurnEnded("I cannot.", is_mending=True))
    night.write(records.Parked("check", task=name(1)), records.Shelved((1,)), records.Unticked(name(1)))
    night.write(PASS._replace(keys=(1,), is_after_shelving=True)).finish(2, "two.py").write(PASS).end()
    report = as_json(project)
    [task] = report["parked"]
    assert (task["why"], task["shelved"], task["check"]["output"]) == ("check", True, FAIL.output)
    assert (report["check"]["passed"], report["files"]) == (True, ["TODO.md", "two.py"])
    printed = as_text(project)
    assert "Needs you T1 Task +1 The agent could not make the check pass. check failed (exit 2)" in printed
    assert all(it in printed for it in ("> test_parse went wrong", "Its work is shelved", "“I cannot.”"))


def test_work_that_could_not_be_shelved_is_named_and_blamed(project):
    night = Night(project).finish(1, "broken.py").write(FAIL, records.Parked("check", task=name(1)))
    night.write(records.NotShelved((1,)), text="Its work stays, since it is committed.")
    night.write(records.RunEnded("check-failed", blamed=name(1)))
    report, printed = as_json(project), as_text(project)
    assert (report["blamed"], report["parked"][0]["shelved"]) == ("T1 Task", False)
    assert report["parked"][0]["not_shelved"] in printed
    assert printed.count("test_parse went wrong") == 1


def test_tasks_are_checked_together_after_fails_until(project):
    night = Night(project).finish(1, "test.py").write(FAIL, TurnEnded("Fails until: T3", is_mending=True))
    night.write(records.CheckDeferred(name(3))).finish(2, "README")
    assert as_text(project).count("Its check cannot pass until T3 is done.") == 2
    night.finish(3, "greet.py").write(PASS).end()
    done = as_json(project)["tasks_done"]
    assert [it["checked_with"] for it in done] == ["T3 Task", "T3 Task", None]
    assert [(it["check"]["passed"], it["repair"]) for it in done] == [(True, None)] * 3
    assert as_text(project).count("checked together with T3") == 2


def test_mixed_and_doubtful_files_stand_apart_and_the_users_are_left_out(project):
    night = Night(project).change(None, "mine.py").change(1, "both.py", certainty=Certainty.MIXED)
    night.change(1, "log.txt", certainty=Certainty.DOUBTFUL).finish(1, "one.py").end()
    report = as_json(project)
    [task] = report["tasks_done"]
    assert [it["path"] for it in task["files"]] == report["files"] == ["TODO.md", "one.py"]
    assert (task["mixed"], task["doubtful"]) == (["both.py"], ["log.txt"])
    assert "both.py someone else changed it too log.txt may not be the agent's" in as_text(project)


@pytest.mark.parametrize(
    ("afterwards", "verdict", "words"),
    [
        ([Judged(Verdict.KEPT, (1,))], "kept", "Kept."),
        ([Judged(Verdict.SENT_BACK, (1,), comment="Add a resume")], "sent-back", "Sent back: Add a resume"),
        ([Judged(Verdict.COMMITTED, (1,), commit="a" * 40)], "committed", "Committed. aaaaaaa"),
        ([records.Undone((1,)), Judged(Verdict.DROPPED, (1,))], "dropped", "Dropped."),
        ([Judged(Verdict.KEPT, (1,)), records.Undone((1,), left=("a.py",))], None, "Partly undone"),
        ([records.Undone((1,)), Judged(Verdict.DROPPED, (1,)), records.Redone((1,))], None, "T1 Task +1 0s"),
    ],
)
def test_the_verdict(project, afterwards, verdict, words):
    night = Night(project).finish(1, "one.py").end()
    ended_at = as_json(project)["ended_at"]
    night.write(*afterwards)
    report = as_json(project)
    assert (report["tasks_done"][0]["verdict"], report["ended_at"]) == (verdict, ended_at)
    assert words in as_text(project)


def test_nothing_is_said_twice(project):
    night = Night(project).finish(1, "one.py").park(2, "half.py", said="I looked.\nNeeds you: Which?")
    night.write(records.Ticked(TaskName("Tidy up", 5)), records.Ticked(TaskName("Task 7: Tags", 6)))
    night.write(records.RunEnded("needs-you", "Saved.\nT2 asks: Which?", ("T2 Task: Which?",)))
    printed = cli("report", "-C", project).stdout
    assert (printed.count("Which?"), printed.count("TODO.md"), "I looked." in printed) == (1, 1, True)
    assert all(f"\n  {it}" in printed for it in ("T1 Task", "T2 Task", "3 Tidy up", "Task 7: Tags"))


def test_a_secret_that_an_earlier_release_stored_with_the_check_is_masked(project):
    check = "API_TOKEN=tok_4f9a8b7c make test"
    Night(project).write(records.RunStarted(1, Bounds(check=check)), Checked(check, 1)).end()
    for command in (("report",), ("report", "--json"), ("log", "--json")):
        printed = cli(*command, "-C", project).stdout
        assert ("tok_4f9a8b7c" in printed, "make test" in printed) == (False, True)


def test_a_split_tasks_work_goes_with_its_first_part_at_once(project):
    night = Night(project).write(records.Replaced(name(1), (name(8), name(9)))).change(1, "sketch.py")
    night.write(TurnEnded("I split it.", name(1))).finish(8, "part.py")
    report = as_json(project)
    assert [it["path"] for it in report["tasks_done"][0]["files"]] == ["TODO.md", "part.py", "sketch.py"]
    assert (report["parked"], "Not done" in as_text(project)) == ([], False)
    assert "T1 Task Split into: T8 Task; T9 Task" in as_text(project)


def test_the_way_to_recover_follows_the_lost_task(project):
    ended = records.RunEnded("tasks-lost", list="TODO.md", list_tree="abc")
    Night(project).write(records.Account((fate(1, Fate.LOST),)), ended)
    assert "T1 Task It is no longer in the list. sessionwatch recover" in as_text(project)
