"""Whose a change is, by the real clients' own transcripts: dialogs, subagents, patches and worktrees."""

import json
import time

import pytest

from tests.lab.lab import bash
from tests.lab.night import UNASKED_CODEX
from tests.support.codex import command, script
from tests.support.projects import commit_all, write
from tests.support.terminal import wait

pytestmark = pytest.mark.agents


def recording(lab, **options):
    lab.start(config="record_turns = true\n", **options).turn("hello")
    lab.monitor()
    wait(lambda: any(lab.home.glob(".local/state/sessionwatch/v1/restore/*/refs/points/*")), 60)
    return lab


def files_of_last_turn(lab):
    def ended():
        turns = json.loads(lab.call("turns", "--json").stdout)["turns"]
        return turns and not turns[-1]["under_way"] and turns[-1]

    turn = wait(ended, 60, lab.pane.screen)
    return [file["path"] for file in turn["files"]], turn["unsure_files"]


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_what_the_user_saves_at_a_dialog_is_theirs(new_lab, client):
    lab, line = recording(new_lab(client)), "touch own.py"
    asking = command(line, sandbox_permissions="require_escalated", justification="lab")
    lab.queue(tools=bash(line) if client == "claude" else asking)
    lab.say("go")
    wait(lambda: "a dialog" in lab.call("log").stdout, 60, lab.pane.screen)
    write(lab.project / "mine.md", "mine\n")
    time.sleep(3)  # Codex's screen is all that tells of its dialog, and is read once a second
    lab.pane.keys("Enter")
    assert files_of_last_turn(lab) == (["own.py"], [])


def test_a_subagents_shell_edit_is_the_turns_and_a_save_while_it_thinks_is_not(claude):
    lab = recording(claude, allow=["Agent", "Bash"])
    given = {"description": "dig", "prompt": "dig in", "subagent_type": "general-purpose"}
    lab.queue(when="go", tools=[{"name": "Agent", "input": given}])
    lab.queue(when="dig in", stall=4, tools=bash("touch own.py"))
    lab.say("go")
    lab.hears("dig in")
    write(lab.project / "mine.md", "mine\n")
    wait((lab.project / "own.py").exists, 60, lab.pane.screen)
    wait(lambda: files_of_last_turn(lab) == (["own.py"], []), 30, lambda: files_of_last_turn(lab))


def test_a_codex_patch_is_the_turns(codex):
    lab = recording(codex, codex_config='sandbox_mode = "danger-full-access"\n')
    patch = json.dumps("*** Begin Patch\n*** Add File: own.py\n+x\n*** End Patch")
    lab.queue(items=[script(f"await tools.apply_patch({patch})")])
    lab.turn("go")
    assert files_of_last_turn(lab) == (["own.py"], [])


def test_a_turn_that_enters_a_worktree_is_undone_there(claude):
    commit_all(claude.project)
    lab = recording(claude, allow=["EnterWorktree", "Bash"])
    lab.queue(tools=[{"name": "EnterWorktree", "input": {"name": "feat"}}])
    lab.queue(tools=bash("echo 1 > own.py"))
    lab.turn("go")
    first, lab.project = lab.project, lab.project / ".claude/worktrees/feat"
    write(first / "own.py", "1\n")
    assert files_of_last_turn(lab) == (["own.py"], [])
    result = lab.call("undo", "--turn", "last", "--yes")
    assert not (lab.project / "own.py").exists(), result.stdout + result.stderr
    assert (first / "own.py").exists()


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_a_queued_prompt_is_a_turn_of_its_own_and_escape_ends_one(new_lab, client):
    def listed():
        turns = json.loads(lab.call("turns", "--json").stdout)["turns"]
        return {it["prompt"]: [file["path"] for file in it["files"]] for it in turns if not it["under_way"]}

    lab = recording(new_lab(client), allow=["Bash"], codex_config=UNASKED_CODEX)
    for line in ("touch a; until [ -e ../go ]; do sleep 0.1; done; touch b", "touch c; sleep 25"):
        lab.queue(tools=bash(line) if client == "claude" else command(line, yield_time_ms=30_000))
    lab.say("first")
    wait((lab.project / "a").exists, 60, lab.pane.screen)
    lab.say("second")
    wait(
        lambda: (
            client == "codex"
            or any("enqueue" in it.read_text() for it in lab.config.glob("projects/*/*.jsonl"))
        )
    )
    (lab.run / "go").touch()
    wait((lab.project / "c").exists, 60, lab.pane.screen)
    lab.pane.keys("Escape")
    lab.await_state("idle")
    write(lab.project / "mine.md", "mine\n")
    wait(lambda: listed() == {"first": ["a", "b"], "second": ["c"]}, 30, listed)
