"""`sessionwatch autopilot --on-dialog decline`, from the command to the report, beside both real clients."""

import time

import psutil
import pytest

from tests.lab.codex_helpers import ASKS
from tests.lab.lab import bash
from tests.lab.night import Night, done
from tests.lab.test_mod_declining import call
from tests.support.codex import command
from tests.support.terminal import wait

pytestmark = pytest.mark.agents

DIALOGS = {"claude": "Do you want to create", "codex": "Would you like to run"}
PARK = r"sed -i 's/\[ \] \(T1 .*\)/[!] \1\n  Needs you: may I make T1.cfg?/' docs/todolist.md"
ASKING_CODEX = 'approval_policy = "on-request"\nsandbox_mode = "workspace-write"\n'


def begin_a_night(lab, dialog_wait):
    """The first of its two tasks asks for a permission, and then parks itself."""
    night = Night(lab, 2, config=f"dialog_wait = {dialog_wait}", channel="mod", codex_config=ASKING_CODEX)
    if lab.kind == "claude":
        lab.await_mod()
        lab.queue(tools=call("Write", file_path=str(lab.project / "T1.cfg"), content="on"))
        lab.queue(tools=bash(PARK))
    else:
        lab.queue(tools=command("touch T1.cfg", **ASKS))
        lab.queue(tools=command(PARK))
    lab.queue(text="That needs you.")
    return night.begin("--on-dialog", "decline")


@pytest.mark.parametrize("kind", ["claude", "codex"])
def test_the_task_is_parked_the_next_is_done_and_the_report_gives_the_rule(new_lab, kind):
    lab = new_lab(kind)
    night = begin_a_night(lab, 3)
    (alert,) = night.until(lambda: night.alerts("dialog"))
    report = night.end()
    tool, target, rule = {
        "claude": ("Write", "T1.cfg", f"Edit(/{lab.project}/T1.cfg)"),
        "codex": ("Shell", "touch T1.cfg", 'prefix_rule(pattern=["touch", "T1.cfg"], decision="allow")'),
    }[kind]
    assert target in alert
    (declined,) = report["declined"]
    assert [declined[it] for it in ("tool", "target", "rule")] == [tool, target, rule]
    assert (declined["task"].split()[0], done(report)) == ("T1", ["T2"])
    assert not (lab.project / "T1.cfg").exists()
    assert "do not reach the same end another way" in " ".join(lab.requests()[1]["texts"])
    assert rule in " ".join(lab.call("report").stdout.split())


@pytest.mark.parametrize("kind", ["claude", "codex"])
def test_after_kill_9_the_dialog_waits_and_can_be_answered(new_lab, kind):
    lab = new_lab(kind)
    night = begin_a_night(lab, 6)
    night.until(lambda: night.alerts("dialog"))
    psutil.Process(lab.status()["autopilot"]["pid"]).kill()
    time.sleep(12)  # twice the wait: nothing marks that a decline has not come
    lab.pane.sees(DIALOGS[kind])
    lab.terminal.type("\r")
    wait((lab.project / "T1.cfg").exists, describe=lab.pane.screen)
    assert night.report()["declined"] == []
