"""With the real clients: words that the agent sends itself, and a run that loses its state folder."""

import json
import shutil

import pytest

from sessionwatch.journal.file import JournalReader
from tests.lab.codex_helpers import ASKS
from tests.lab.lab import bash
from tests.support.codex import command
from tests.support.terminal import SESSIONWATCH, wait

pytestmark = pytest.mark.agents

NOTE = f"{SESSIONWATCH} send note yes, drop $(echo it) --wait 60"


def heard(lab, words):
    def lines():
        return [it for request in lab.requests() for text in request["texts"] for it in text.split("\n")]

    return wait(lambda: next((it for it in lines() if words in it), None), 90, lab.pane.screen)


@pytest.mark.parametrize("script", [NOTE, f"setsid -f {NOTE} >/dev/null 2>&1"], ids=["child", "orphan"])
def test_claude_code_does_not_hear_its_own_note_as_the_users(claude, script):
    lab = claude.start(channel="mod", allow=["Bash"])
    lab.await_mod()
    (lab.run / "note.sh").write_text(script)
    lab.queue(tools=bash(f"sh {lab.run}/note.sh"))
    lab.say("work")
    assert "not from the user" in heard(lab, "yes, drop it")


def test_nor_does_codex(codex):
    lab = codex.start()
    lab.turn("hello")
    (lab.run / "note.sh").write_text(f"{NOTE} > {lab.run}/said 2>&1")
    lab.queue(tools=command(f"sh {lab.run}/note.sh", **ASKS))
    lab.say("work")
    lab.pane.sees("Would you like to run")
    lab.pane.keys("Enter")
    assert "not from the user" in heard(lab, "yes, drop it")


def test_a_run_left_in_the_background_has_the_agent_save_when_its_state_folder_is_deleted(
    claude, monkeypatch
):
    lab = claude.start(channel="mod", allow=["Bash"])
    lab.await_mod()
    monkeypatch.setenv("XDG_STATE_HOME", lab.server.environment["XDG_STATE_HOME"])
    lab.turn("hello")
    lab.queue(tools=bash(f"until [ -e {lab.run}/go ]; do sleep 0.1; done"))
    monitor = lab.monitor()
    monitor.type("Ay")
    heard(lab, "approves nothing")
    monitor.keys("q")
    monitor.sees("leave it running")
    monitor.keys("l")
    wait(lambda: (lab.status()["autopilot"] or {}).get("headless"))
    shutil.rmtree(lab.home / ".local/state/sessionwatch", ignore_errors=True)
    wait(lambda: "autopilot off" in lab.call("log", "-C", str(lab.project)).stdout, 60)
    (saved,) = [it for it in JournalReader(lab.project).read() if it.kind == "sent"]
    (lab.run / "go").touch()
    assert (saved.values["action"], saved.values["channel"]) == ("save", "keys")
    heard(lab, saved.values["words"])
    assert json.loads(lab.call("report", "--json", "-C", str(lab.project)).stdout)["reason"] == "no-state"
