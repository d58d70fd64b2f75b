"""The morning after a short night with a real client: read the report, open a change, undo it, answer."""

import subprocess

import pytest

from sessionwatch.demo.sample import TODO
from tests.lab.night import Night, done
from tests.support.worked import files_in, states_in

pytestmark = pytest.mark.agents


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_the_whole_morning(new_lab, client):
    lab = new_lab(client)
    night = Night(lab, 4, {"T1": ["slow"], "T2": ["commit"], "T3": ["question"]})
    report = night.begin().end()
    assert (done(report), [it["id"] for it in report["parked"]]) == (["T1", "T2", "T4"], ["T3"])
    assert {it["path"]: it["added"] for it in report["tasks_done"][0]["files"]} == {TODO: 1, "src/T1.txt": 2}

    def call(*arguments):
        result = lab.call(*arguments, "-C", str(lab.project))
        assert result.returncode == 0, result.stderr
        return result.stdout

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
        (["k", "Enter"], "Answer it"),
    ):
        monitor.keys(*keys)
        monitor.sees(words)
    assert not (lab.project / "src/T1.txt").exists()
    monitor.keys(*["j"] * 2 * ("Show its changes" in monitor.words()), "Enter")
    monitor.sees("Esc cancel")
    monitor.type("Keep the table")
    monitor.keys("Enter")
    told = night.until(lambda: [it for it in map(str, lab.requests()) if "Keep the table" in it])
    assert "undid the work on these tasks, so reread the files: T1." in told[0]
