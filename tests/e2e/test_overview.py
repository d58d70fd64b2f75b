import json

import pytest

from sessionwatch.demo import sample
from tests.support.projects import cli, commit_all, write
from tests.support.terminal import SESSIONWATCH, wait


@pytest.fixture
def desk(tmux, tmp_path):
    """Two agents in sessions of their own. The later one waits at a dialog."""
    cli("setup", "--yes")
    for name in ("alpha", "omega"):
        sample.create(tmp_path / name)
    commit_all(tmp_path / "omega", branch="refunds")
    calm, asking = tmux.agent(tmp_path / "alpha", "status"), tmux.agent(tmp_path / "omega")
    asking.type("ask\r")
    wait(lambda: asking.status()["agent"]["state"] == "waiting")
    return calm, asking


def test_the_overview_and_status_all(tmux, desk, home, prompts):
    calm, asking = desk
    everyone = json.loads(calm.call("status", "--all", "--json").stdout)
    assert (everyone["schema"], [it["agent"]["pane"] for it in everyone["agents"]]) == (
        1,
        [asking.id, calm.id],
    )
    assert everyone["agents"][0].keys() == asking.status().keys()
    assert calm.call("status", "--all", "--tmux").stdout == "#[fg=black,bg=yellow]1 waiting#[default]\n"

    overview = tmux.window("env", SESSIONWATCH, "overview", folder=home, size=(44, 24))
    overview.sees("1 waiting", "omega · refunds", "alpha")
    assert overview.words().count("5h") == 1
    overview.keys("j", "s")
    wait(lambda: prompts().count("save") == 1, describe=overview.screen)
    overview.keys("k", "x")
    overview.sees("omega: stop not sent: a dialog is open")

    client = tmux.window(
        "env", "-u", "TMUX", "tmux", "-u", "-L", tmux.name, "attach", "-t", calm.id, folder=home
    )
    name = wait(lambda: tmux.run("list-clients", "-F", "#{client_name}").strip())
    tmux.run("bind", "-n", "F5", "display-popup", "-E", f"{SESSIONWATCH} overview")
    client.keys("F5")
    client.sees("1 waiting")
    client.keys("Enter")
    wait(lambda: tmux.run("display", "-p", "-t", name, "#{pane_id}").strip() == asking.id)
    client.loses("1 waiting")

    asking.process().children()[0].kill()
    overview.sees("omega · refunds", "It has crashed")
    overview.keys("BSpace")
    overview.loses("omega · refunds")
    tmux.agent(asking.show("#{pane_current_path}"))
    overview.sees("omega · refunds")


def test_o_opens_it_on_the_monitors_own_agent(desk, open_monitor, prompts):
    monitor = open_monitor(desk[0])
    monitor.keys("o")
    monitor.sees("omega", "▌alpha")
    monitor.keys("x")
    wait(lambda: prompts().count("stop") == 1, describe=monitor.screen)
    monitor.keys("q")
    monitor.sees("Usage", "stop delivered")


def test_a_run_is_started_resumed_and_stopped_after_its_task(tmux, project, home):
    cli("setup", "--yes")
    agent = tmux.agent(project, "status", pace=1)
    overview = tmux.window("env", SESSIONWATCH, "overview", folder=home, size=(100, 24))
    overview.sees("3/13", "idle")
    overview.keys("A", "y")
    agent.sees("Working on")
    agent.type("one remark\r")
    overview.sees("autopilot paused", "A go on", timeout=60)
    overview.keys("A")
    overview.sees("Autopilot goes on", "A autopilot off")
    overview.sees("4/13", "autopilot · Edit")  # between two tasks, A would stop it at once
    overview.keys("A")
    overview.sees("l after this task")
    overview.keys("l")
    overview.sees("Autopilot ended", timeout=60)
    assert json.loads(agent.call("report", "--json").stdout)["text"] == "you asked it to stop after this task"


def test_a_crashed_agents_question_is_answered_from_its_report(tmux, project, home, prompts, open_monitor):
    cli("setup", "--yes")
    write(project / sample.TODO, "- [!] T1 Tags\n  - Needs you: Which table?\n")
    agent = tmux.agent(project, "status")
    agent.call("autopilot")
    overview = tmux.window("env", SESSIONWATCH, "overview", folder=home, size=(100, 24))
    overview.sees("Which table?")
    agent.process().children()[0].kill()
    overview.sees("It has crashed")
    for key, words in (("R", "Why it ended"), ("Enter", "Answer it"), ("Enter", "Esc cancel")):
        overview.keys(key)
        overview.sees(words)
    overview.type("The old one\r")
    overview.sees("The next one will get it")
    open_monitor(tmux.agent(project))
    wait(lambda: any("The old one" in it for it in prompts()))
