import json

import pytest

from sessionwatch.demo import sample
from tests.support.projects import cli, commit_all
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
