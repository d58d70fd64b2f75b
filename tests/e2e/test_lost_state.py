"""A state folder whose disk is full, or that is deleted, while a run is under way."""

import contextlib
import os
import resource
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

from sessionwatch import state
from tests.support.projects import cli
from tests.support.terminal import wait


@pytest.fixture
def small_disk(tmp_path, monkeypatch):
    """Moves the state folder to a tmpfs in a private mount namespace. Returns a function that fills it."""
    (folder := tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=4m none "$0" && echo mounted && cat'
    if not shutil.which("unshare"):
        pytest.skip("this needs unshare")
    command = ["unshare", "-Urm", "sh", "-c", script, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this machine allows no private mount namespace")
        monkeypatch.setenv("XDG_STATE_HOME", disk := f"/proc/{holder.pid}/root{folder}")

        def fill():
            with contextlib.suppress(OSError), Path(disk, "filler").open("ab", buffering=0) as file:
                while file.write(bytes(4096)):
                    continue

        yield fill


@pytest.fixture(params=["full", "no file may grow", "deleted"])
def lose_state(request):
    if request.param == "full":
        fill = request.getfixturevalue("small_disk")
        return lambda _: fill()
    if request.param == "deleted":
        return lambda _: os.rename(state.state_root(), "gone") or shutil.rmtree("gone")
    if not hasattr(resource, "prlimit"):
        pytest.skip("this needs prlimit")
    return lambda run: resource.prlimit(run.pid, resource.RLIMIT_FSIZE, (0, 0))


def slow_agent(tmux, project, pace):
    tmux.environment = dict(os.environ)
    cli("setup", "--yes")
    return tmux.agent(project, pace=pace)


def has_ended(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


def test_the_run_has_the_agent_save_and_ends_with_that_reason(lose_state, tmux, project, launch, prompts):
    agent = slow_agent(tmux, project, pace=1)
    run = launch(agent, "autopilot")
    wait(prompts)
    lose_state(run)
    said, _ = run.communicate(timeout=60)
    assert (run.returncode, "autopilot off: it cannot keep a record of the run" in said, "died" in said) == (
        1,
        True,
        False,
    ), said
    agent.sees("Saved to")


def test_stop_finds_a_run_that_has_not_noticed_yet(lose_state, tmux, project, launch, prompts):
    agent = slow_agent(tmux, project, pace=100)
    run = psutil.Process(launch(agent, "autopilot").pid)
    wait(prompts)
    run.suspend()
    lose_state(run)
    stop = launch(agent, "autopilot", "--stop")
    with pytest.raises(subprocess.TimeoutExpired):
        stop.wait(3)
    wait(lambda: psutil.Process(stop.pid).status() != psutil.STATUS_RUNNING)
    run.resume()
    assert (stop.wait(60), stop.stderr.read()) == (0, "")
    wait(lambda: has_ended(run))


def test_a_reading_that_the_transcript_has_outrun_is_unknown(small_disk, tmux, project):
    agent = slow_agent(tmux, project, pace=0.05)
    agent.type("status\r")
    wait(lambda: agent.status()["gauges"]["ctx"]["band"] == "green")
    small_disk()
    agent.type("start\r")
    wait(lambda: agent.status()["gauges"]["ctx"]["percent"] is None, 40)
