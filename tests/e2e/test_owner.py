"""Several processes and one agent."""

import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from sessionwatch.control.sending.notes import Notes
from sessionwatch.journal.file import JournalReader
from tests.support.terminal import SESSIONWATCH, wait

DIES_AT = """
import os, sys
from sessionwatch.cli.main import main
from sessionwatch.control.sending import guard, router
owner, name, is_after = {"submit": (router.Router, "submit", False), "paste": (guard.Guard, "submit", False),
                         "enter": (guard.Guard, "submit", True)}[sys.argv.pop(1)]
original = getattr(owner, name)
setattr(owner, name, lambda *arguments: [is_after and original(*arguments), os._exit(9)])
main()
"""


@pytest.fixture
def journal(project):
    return lambda: "\n".join(str(entry.text) for entry in JournalReader(project).read())


@pytest.fixture
def start(agent):
    started = []

    def start(*arguments):
        environment = os.environ | agent.environment()
        started.append(
            subprocess.Popen([SESSIONWATCH, *arguments], env=environment, stderr=subprocess.PIPE, text=True)
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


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


def test_a_monitor_takes_over_from_an_owner_that_is_killed(agent, monitor, start, prompts, journal):
    hold_up(agent)
    sender = start("send", "note", "keep me", "--wait", "120")
    monitor.sees("note is waiting")
    sender.kill()
    wait(lambda: f"(process {sender.pid}) died" in journal())
    release(agent)
    monitor.sees("note delivered")
    assert [prompt[-7:] for prompt in prompts()] == ["keep me"]


@pytest.mark.parametrize(("moment", "times"), [("submit", 0), ("paste", 0), ("enter", 1)])
def test_an_owner_that_dies_while_sending_repeats_nothing(agent, project, prompts, journal, moment, times):
    command = [sys.executable, "-c", DIES_AT, moment, "send", "note", "once"]
    assert subprocess.run(command, env=os.environ | agent.environment()).returncode == 9
    assert agent.call("send", "status", "--wait", "30").returncode == 0
    wait(lambda: "status" in prompts())
    assert sum(prompt.endswith("once") for prompt in prompts()) == times
    assert ([note.text for note in Notes(project).all], "died; taking over" in journal()) == (["once"], True)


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
    process = psutil.Process(int(agent.call("autopilot", "--detach").stdout.split()[4].rstrip(".")))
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
