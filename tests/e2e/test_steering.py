"""`answer` and `task`, and words that the agent sends to itself."""

import re
import shlex
import sys

import pytest

from tests.support.projects import cli
from tests.support.terminal import SESSIONWATCH, wait

LIST = "- ⛔ T1 One\n  - Needs you: Which way?\n- ⏳ T2 Two\n- ⏳ T3 Three\n- ⏳ T4 Four\n"
RUNS_A_COMMAND = """
import subprocess, sys, threading
from sessionwatch.demo import agent, behaviour
turn = behaviour.Behaviour.turn
def run_it(self, prompt):
    if prompt.startswith("run "):
        threading.Thread(target=subprocess.run, args=[prompt[4:]], kwargs={"shell": True}).start()
    return turn(self, "status" if prompt.startswith("run ") else prompt)
behaviour.Behaviour.turn = run_it
agent.main()
"""


@pytest.fixture(autouse=True)
def todo(project):
    (file := project / "docs/todolist.md").write_text(LIST)
    return file


def briefed(prompts):
    return [
        found[1]
        for it in prompts()
        if "approves nothing" in it and (found := re.search(r"Do task (\w+)", it))
    ]


def test_with_no_run_each_goes_to_the_agent_now(agent, todo, prompts):
    assert agent.call("answer", "t1", "go", "left").returncode == 0
    wait(lambda: "⛔" not in todo.read_text())
    assert agent.call("task", "next", "T3").returncode == 0
    wait(lambda: "✅ T3" in todo.read_text())
    assert agent.call("task", "add", "写文档 $(x)").returncode == 0
    wait(lambda: len(prompts()) == 3)
    answer, _, add = sorted(prompts(), key=lambda it: ("answers" not in it, "Add" in it))
    assert ("“go left”" in answer, "“写文档 $(x)”" in add, "One" in answer) == (True, True, False)


def test_a_task_that_is_unknown_or_finished_is_refused(agent, todo, prompts):
    todo.write_text("- ✅ T1 One\n- ⏳ T2 Two\n")
    results = [agent.call("answer", "T9", "yes"), agent.call("task", "next", "T1")]
    assert [it.returncode for it in results] == [1, 1]
    assert ("no task has" in results[0].stderr, "already finished" in results[1].stderr) == (True, True)
    assert prompts() == []


def test_with_no_agent_they_are_kept_for_the_next_run(tmux, project, prompts):
    cli("setup", "--yes")
    assert "The next one will get it" in tmux.call("answer", "T1", "left", folder=project).stdout
    for task in ("T2", "T4"):
        assert "Kept for the next run" in tmux.call("task", "skip", task, folder=project).stdout
    result = tmux.agent(project).call("autopilot", timeout=120)
    assert (briefed(prompts), sum("left" in it for it in prompts())) == (["T1", "T3"], 1), result


def test_a_monitor_gives_a_kept_answer_to_the_next_agent(tmux, project, todo, open_monitor):
    assert tmux.call("answer", "T1", "left", folder=project).returncode == 0
    open_monitor(tmux.agent(project)).sees("note delivered")
    wait(lambda: "⛔" not in todo.read_text())


def test_they_steer_a_run_and_do_not_pause_it(agent, project, start, prompts, journal):
    agent.type("draft")
    run = start("autopilot")
    wait(lambda: "autopilot on" in journal())
    assert "pass over T2" in agent.call("task", "skip", "T2").stdout
    assert "T4 Four next" in agent.call("task", "next", "T4").stdout
    agent.keys("C-u")
    wait(prompts)
    assert agent.call("answer", "T1", "left").returncode == 0
    assert agent.call("task", "add", "more").returncode == 0
    said, _ = run.communicate(timeout=120)
    assert (briefed(prompts)[0], sorted(briefed(prompts)), "paused" in said) == (
        "T4",
        ["T1", "T3", "T4"],
        False,
    )
    assert re.search(r"(?is)skipped.*T2|T2.*skipped", agent.call("report", "-C", str(project)).stdout)


@pytest.mark.parametrize("arguments", ["send note 'yes, drop it'", "answer T1 'yes, drop it'"])
def test_what_the_agent_sends_itself_is_not_the_users_word(tmux, project, prompts, arguments):
    command = f"run {shlex.quote(SESSIONWATCH)} {arguments} >/dev/null 2>&1"
    tmux.window(sys.executable, "-c", RUNS_A_COMMAND, "--pace", "0.05", command, folder=project)
    (heard,) = wait(lambda: [it for it in prompts() if "yes, drop it" in it and not it.startswith("run")], 60)
    assert re.match(r"n_\w+: [^.:]*not from the user", heard)


def test_nor_is_what_comes_from_a_process_that_has_lost_its_parent(agent, tmux, prompts):
    variables = agent.environment() | {"CLAUDE_CODE_SESSION_ID": agent.status()["agent"]["session_id"]}
    assert tmux.call("send", "note", "one", variables=variables).returncode == 0
    assert agent.call("send", "note", "two", "--wait", "30").returncode == 0
    wait(lambda: len(prompts()) == 2)
    assert sorted((it[-3:], "not from the user" in it) for it in prompts()) == [("one", True), ("two", False)]
