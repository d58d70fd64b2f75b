"""Several processes and one agent."""

import json
import os
import re
import signal
import subprocess
import sys

import psutil
import pytest

from sessionwatch.sending.notes import Notes
from tests.support.projects import cli, commit_all, git
from tests.support.terminal import SESSIONWATCH, wait

DIES_AT = """
import os, pkgutil, sys
from sessionwatch.cli.main import main
when, home, name = sys.argv.pop(1).split()
target = pkgutil.resolve_name(f"sessionwatch.{home}")
original = getattr(target, name)
def die(*arguments, **named):
    if when == "after":
        original(*arguments, **named)
    os.kill(os.getpid(), 9)
setattr(target, name, die)
main()
"""
MOMENTS = {
    "before control.ownership:Ownership may_send": 0,
    "before sending.router:Router submit": 0,
    "after system.tmux paste": 0,
    "after system.tmux press": 1,
    "after sending.outbox:Outbox attempt": 1,
    "before control.ownership:Ownership leave": 1,
}
"""Each moment of a send, and how often the agent has heard the words by then."""


def hold_up(agent):
    """A draft keeps every key waiting."""
    agent.type("draft")
    agent.sees("❯ draft")


def release(agent):
    agent.keys(*["BSpace"] * 5)


def test_stop_from_anywhere_cancels_what_anyone_has_waiting(tmux, project, open_monitor, prompts):
    agent = tmux.agent(project, "start", pace=100)
    first, second = open_monitor(agent), open_monitor(agent)
    first.keys("c")
    second.sees("continue is waiting: the agent is busy")
    assert agent.call("send", "stop").returncode == 0
    agent.keys("Escape")
    second.keys("Enter")
    wait(lambda: "continue not sent: you pressed stop" in agent.call("log", "-C", str(project)).stdout)
    first.loses("continue is waiting")
    assert "continue" not in prompts()


def test_each_asker_keeps_its_place_and_learns_its_own_outcome(agent, monitor, start, prompts, journal):
    hold_up(agent)
    monitor.keys("s")
    monitor.sees("save is waiting")
    note = start("send", "note", "先做 RSS", "--wait", "60")
    wait(lambda: "asked for note" in journal())
    assert "there is a draft" in agent.call("send", "status").stderr
    release(agent)
    assert note.wait(60) == 0
    monitor.sees("note delivered")
    assert sorted(prompt[-6:] for prompt in prompts()) == ["save", "先做 RSS"]


def test_nobody_sends_what_a_killed_process_had_waiting(agent, monitor, project, start, prompts):
    hold_up(agent)
    sender = start("send", "note", "keep me", "--wait", "120")
    monitor.sees("note is waiting")
    sender.kill()
    monitor.sees("note not sent", f"({sender.pid}) died")
    release(agent)
    monitor.keys("s")
    monitor.sees("save delivered")
    assert (prompts(), [note.text for note in Notes(project).all]) == (["save"], ["keep me"])


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_waiting_send_carries_its_own_request_on(agent, start, prompts, journal, owner_file, ending):
    hold_up(agent)
    first = start("send", "status", "--wait", "120")
    wait(lambda: len(owner_file().get("unfinished", ())) == 1)
    second = start("send", "note", "still mine", "--wait", "120")
    wait(lambda: [receipt for *_, receipt in owner_file().get("unfinished", ())] == [None, None])
    first.send_signal(ending)
    wait(lambda: owner_file().get("owner") == second.pid and owner_file()["unfinished"])
    release(agent)
    assert (second.wait(60), second.stderr.read()) == (0, "")
    wait(prompts)
    assert ([it[-10:] for it in prompts()], "status not sent" in journal()) == (["still mine"], True)


@pytest.mark.parametrize(("moment", "times"), MOMENTS.items())
def test_a_process_that_is_killed_while_sending_repeats_nothing(agent, project, prompts, moment, times):
    command = [sys.executable, "-c", DIES_AT, moment, "send", "note", "once"]
    assert subprocess.run(command, env=os.environ | agent.environment()).returncode == -signal.SIGKILL
    assert agent.call("send", "status", "--wait", "30").returncode == 0
    wait(lambda: "status" in prompts())
    assert [prompt[-4:] for prompt in prompts()] == ["once"] * times + ["atus"]
    assert [note.text for note in Notes(project).all] == ["once"]


def test_stop_gets_past_a_suspended_owner(tmux, project, open_monitor, prompts, journal):
    agent = tmux.agent(project, "start", pace=100)
    environment = os.environ | agent.environment()
    with subprocess.Popen([SESSIONWATCH, "send", "continue", "--wait", "120"], env=environment) as owner:
        open_monitor(agent).sees("continue is waiting")
        owner.send_signal(signal.SIGSTOP)
        try:
            assert agent.call("send", "stop").returncode == 0
        finally:
            owner.send_signal(signal.SIGCONT)
    assert (owner.returncode, "continue not sent: you pressed stop" in journal()) == (1, True)


def test_a_send_that_is_cancelled_is_withdrawn_from_the_owner(agent, monitor, start, journal):
    hold_up(agent)
    monitor.keys("s")
    monitor.sees("save is waiting")
    sender = start("send", "note", "never mind", "--wait", "120")
    wait(lambda: "asked for note" in journal())
    sender.send_signal(signal.SIGINT)
    sender.wait(30)
    release(agent)
    monitor.sees("save delivered")
    assert "note sent" not in journal()


def test_compact_goes_only_when_the_work_is_saved(agent, prompts):
    for action in ("start", "status"):
        assert agent.call("send", action, "--wait", "30").returncode == 0
    agent.paste("remember that the API is frozen")
    agent.keys("Enter")
    agent.sees("Noted.")
    assert "not saved" in agent.call("send", "compact", "--wait", "30").stderr
    assert agent.call("send", "save", "--wait", "30").returncode == 0
    agent.sees("Saved to")
    assert agent.call("send", "compact", "--wait", "30").returncode == 0
    agent.sees("Compacted.")


def test_a_script_reads_and_sends(agent, prompts):
    script = "import sessionwatch as s; print(s.status()['todo']['total'], s.send('note', 'hi'))"
    result = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | agent.environment(), capture_output=True
    )
    assert result.stdout == b"13 note sent\n", result.stderr
    wait(lambda: prompts() and prompts()[0].endswith(": hi"))


def test_autopilot_with_no_screen_finishes_the_list(agent, project):
    (project / "docs/todolist.md").write_text("- 🔄 T1 One\n- ⏳ T2 Two\n")
    result = agent.call("autopilot", "--for", "1h", "--check", "true", timeout=120)
    assert (result.returncode, result.stdout.count("done: T")) == (0, 2), result
    report = json.loads(agent.call("report", "--json", "-C", str(project)).stdout)
    assert (report["reason"], len(report["tasks_done"])) == ("complete", 2)


@pytest.mark.parametrize("ending", ["--stop", "monitor", "kill"])
def test_a_detached_run_shows_everywhere_and_ends_from_anywhere(tmux, project, open_monitor, ending):
    agent = tmux.agent(project, pace=100)
    assert agent.call("setup", "--yes").returncode == 0
    agent.paste("/clear")
    agent.keys("Enter")
    monitor = open_monitor(agent)
    monitor.sees("after next reply")
    process = psutil.Process(int(re.findall(r"process (\d+)", agent.call("autopilot", "--detach").stdout)[0]))
    try:
        monitor.sees("AUTOPILOT")
        assert "already running" in agent.call("autopilot").stderr
        if ending == "--stop":
            assert agent.call("autopilot", "--stop").returncode == 0
        elif ending == "monitor":
            monitor.keys("A")
        else:
            process.kill()
        monitor.loses("AUTOPILOT")
        wait(lambda: not process.is_running() or process.status() == psutil.STATUS_ZOMBIE)
    finally:
        if process.is_running():
            process.kill()
    report = json.loads(agent.call("report", "--json", "-C", str(project)).stdout)
    assert report["reason"] == ("interrupted" if ending == "kill" else "user")


def test_q_can_leave_a_run_in_the_background(tmux, project, open_monitor, prompts, owner_file):
    cli("setup", "--yes")
    (project / "docs/todolist.md").write_text("- 🔄 T1 One\n- ⏳ T2 Two\n")
    agent = tmux.agent(project)
    monitor = open_monitor(agent)
    monitor.sees("after next reply")
    hold_up(agent)
    monitor.type("Ay")
    monitor.sees("AUTOPILOT", "draft")
    monitors_pid = owner_file()["owner"]
    monitor.keys("q")
    monitor.sees("leave it running")
    monitor.keys("l")
    wait(lambda: monitor.id not in tmux.run("list-panes", "-a").split())
    assert wait(lambda: agent.status()["autopilot"]["headless"]) and owner_file()["owner"] != monitors_pid
    release(agent)
    wait(lambda: agent.status()["autopilot"] is None, 90)
    runs = json.loads(agent.call("report", "--json", "-C", str(project)).stdout)
    assert (runs["reason"], len(runs["tasks_done"])) == ("complete", 2)
    assert [re.findall(r"Do task (\w+)", it) for it in prompts()] == [["T1"], ["T2"], []]


def test_send_learns_its_outcome_from_an_owner_in_a_folder_above(
    agent, monitor, start, project, tmp_path, prompts
):
    (other := tmp_path / "other").mkdir()
    refused = agent.call("send", "note", "from afar", "-C", str(other), "--pane", agent.id)
    assert (refused.returncode, "works in another project" in refused.stderr) == (1, True)
    (elsewhere := project / "web").mkdir()
    hold_up(agent)
    monitor.keys("s")
    monitor.sees("save is waiting")
    sender = start("send", "note", "from afar", "-C", elsewhere, "--pane", agent.id, "--wait", "60")
    wait(lambda: "asked for note" in cli("log", "-C", elsewhere).stdout)
    release(agent)
    assert (sender.wait(60), sender.stdout.read()[:9]) == (0, "note sent")
    wait(lambda: sorted(it[-4:] for it in prompts()) == ["afar", "save"])


def test_one_working_tree_has_one_run_and_a_worktree_has_its_own(tmux, project, tmp_path):
    cli("setup", "--yes")
    commit_all(project)
    git(project, "worktree", "add", tmp_path / "tree")
    agents = [tmux.agent(folder, pace=100) for folder in (project, project, tmp_path / "tree")]
    results = [it.call("autopilot", "--detach", "--pane", it.id) for it in agents]
    assert [it.returncode for it in results] == [0, 1, 0], results
    assert "another autopilot is running in this working tree" in results[1].stderr
    assert [bool(it.status()["autopilot"]) for it in agents] == [True, False, True]
