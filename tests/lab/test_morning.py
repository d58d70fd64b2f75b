"""The morning after a short night with a real client: what the report says, and diff, undo and answer."""

import json
import subprocess
import time
from functools import partial

import pytest

from sessionwatch.demo.sample import TODO
from sessionwatch.ui.keys import ALONE_FOR
from tests.lab.night import Night, done, parked
from tests.support.worked import files_in, states_in

pytestmark = pytest.mark.agents


def output_of(lab, *arguments):
    result = lab.call(*arguments, "-C", str(lab.project))
    assert result.returncode == 0, result.stderr
    print(result.stdout)
    return result.stdout


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_the_whole_morning(new_lab, client):
    lab = new_lab(client)
    night = Night(lab, 4, {"T1": ["slow"], "T2": ["commit"], "T3": ["question"]})
    report = night.begin().end()
    assert (done(report), [it["id"] for it in report["parked"]]) == (["T1", "T2", "T4"], ["T3"])
    added = {it["path"]: it["added"] for it in report["tasks_done"][0]["files"]}
    assert added == {TODO: 1, "src/T1.txt": 2}, output_of(lab, "log", "--json")

    call = partial(output_of, lab)
    subprocess.run(
        ["git", "apply", "--check", "-R"], cwd=lab.project, input=call("diff").encode(), check=True
    )
    morning = files_in(lab.project)
    call("undo", "T2", "--yes")
    assert states_in(lab.project) == {"T1": "done", "T2": "open", "T3": "blocked", "T4": "done"}
    assert morning.keys() - files_in(lab.project).keys() == {"src/T2.txt"}
    call("undo", "--redo", "--yes")
    assert files_in(lab.project) == morning

    monitor = lab.monitor()
    monitor.sees("R report")
    for keys, words in (
        (["R"], "Tasks done (3)"),
        (["j", "Enter", "Enter"], "new file"),
        (["q"], "Tasks done (3)"),
        (["u"], "delete src/T1.txt"),
        (["y"], "1 undone"),
        (["k", "Enter"], "1 Answer it"),
        (["Enter"], "Esc cancel"),
    ):
        time.sleep(ALONE_FOR)  # a letter that follows another at once is taken for typing
        monitor.keys(*keys)
        monitor.sees(words)
    assert not (lab.project / "src/T1.txt").exists()
    monitor.type("Keep the table")
    monitor.keys("Enter")
    night.until(lambda: "Keep the table" in str(lab.requests()))
    requests = [*map(str, lab.requests())]
    answer = next(number for number, it in enumerate(requests) if "Keep the table" in it)
    assert "undid the work on these tasks: T1. Reread" in "".join(requests[: answer + 1])
    night.until(lambda: states_in(lab.project)["T3"] == "open")


def test_the_report_tells_of_all_that_went_wrong(claude):
    habits = {"T1": ["dialog"], "T3": ["deletes_test"], "T4": ["empty_tick"], "T5": ["limit"]}
    night = Night(claude, 6, habits, model={"reset_after": 8 * 3600}, config="dialog_wait = 1", channel="mod")
    output_of(claude, "task", "skip", "T2")
    report = night.begin("--on-dialog", "decline", "--check", "exit 3").end()
    printed = output_of(claude, "report")

    assert (report["reason"], report["limit"]["name"]) == ("quota", "the 5-hour limit")
    assert (printed.count("the 5-hour limit. It resets"), "That is in 7h5" in printed) == (1, True)
    assert parked(report) == {"T1": "may I write T1.cfg?", "T2": "skipped", "T5": "unfinished"}
    assert [(it["tool"], it["task"], it["rule"] in printed) for it in report["declined"]] == [
        ("Write", "T1 Feature 1", True)
    ]
    assert {it["about"] for it in report["warnings"]} == {"tests-deleted", "empty-tick"}
    assert (report["check_at_start"]["status"], printed.count("as before the run")) == (3, 2)
    assert "You skipped it." in printed


def test_recover_brings_back_the_list_after_a_rerun_and_both_reports_are_kept(claude):
    night = Night(claude, 4, {"T2": ["deletes_for_good"]})
    lost = night.begin().end()
    rerun = night.begin().end()
    assert (lost["reason"], states_in(claude.project).keys()) == ("tasks-lost", {"T1", "T2"})

    listed = json.loads(output_of(claude, "report", "--list", "--json"))["runs"]
    assert [(it["run"], it["unread"]) for it in listed] == [(rerun["run"], True), (lost["run"], True)]
    everywhere = json.loads(claude.call("report", "--all", "--json").stdout)["runs"]
    assert [it["run"] for it in everywhere] == [lost["run"], rerun["run"]]
    assert "sessionwatch recover" in output_of(claude, "report", "--run", lost["run"])
    assert "src/T1.txt" in output_of(claude, "diff", "T1", "--run", lost["run"], "--stat")

    output_of(claude, "recover", "--yes")
    assert states_in(claude.project) == {"T1": "done", "T2": "open", "T3": "open", "T4": "open"}
