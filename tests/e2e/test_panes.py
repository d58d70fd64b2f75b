"""Which pane a process is in, and opening and showing panes."""

import os
import shlex
import signal
import sys

import psutil
import pytest

from sessionwatch.system import processes
from sessionwatch.system import tmux as system_tmux
from sessionwatch.system.processes import Process
from tests.support.terminal import wait

RELAY = "import pty, sys; pty.spawn(sys.argv[1:])"
SHELL = ["env", "PS1=inner> ", "bash", "--norc", "--noprofile"]


@pytest.fixture
def pane(tmux, home, monkeypatch):
    pane = tmux.window("bash", "--norc", "--noprofile", folder=home)
    for name, value in pane.environment().items():
        monkeypatch.setenv(name, value)
    return pane


def start_inside(pane, home, relay, before=""):
    """A program under a shell under a relay."""
    pane.type(shlex.join([*map(str, relay), *SHELL]) + "\r")
    wait(lambda: pane.screen().rstrip().endswith("inner>"), describe=pane.screen)
    pane.type(f"{before}sh -c 'echo $$ > pid; exec sleep 99'\r")
    pid = int(wait(lambda: (home / "pid").exists() and (home / "pid").read_text()))
    wait(lambda: Process(pid).name() == "sleep")
    return Process(pid)


@pytest.mark.parametrize("has_proc", [True, False])
def test_behind_a_second_terminal_a_program_has_the_keys_until_it_is_suspended(
    pane, home, monkeypatch, has_proc
):
    program = start_inside(pane, home, [sys.executable, "-c", RELAY])
    ((found, seen),) = processes.running_in(system_tmux.list_panes(), ["sl*p"])
    monkeypatch.setattr(psutil, "LINUX", psutil.LINUX and has_proc)
    program = Process(program.pid)  # psutil tells processes apart by platform too
    assert (found.pid, seen.id, program.has_keyboard(seen)) == (program.pid, pane.id, True)
    os.kill(program.pid, signal.SIGSTOP)
    pane.sees("Stopped")
    os.kill(program.pid, signal.SIGCONT)
    assert not program.has_keyboard(seen)


@pytest.mark.parametrize("host", ["an editor", "a program with a status line", "a nested tmux"])
def test_a_terminal_inside_a_program_that_takes_keys_itself_is_in_no_pane(pane, home, host):
    (home / "nvim").symlink_to(sys.executable)
    relay, before = {
        "an editor": ([home / "nvim", "-c", RELAY], ""),
        "a program with a status line": ([sys.executable, "-c", RELAY], "stty cols 120 rows 35; "),
        "a nested tmux": (
            [
                "env",
                "-u",
                "TMUX",
                "tmux",
                "-f",
                os.devnull,
                "-L",
                "inner",
                "start",
                ";",
                "set",
                "-g",
                "status",
                "off",
                ";",
                "new",
            ],
            "tmux set -g destroy-unattached on; ",
        ),
    }[host]
    program = start_inside(pane, home, relay, before)
    assert processes.pane_of(program.pid, system_tmux.list_panes()) is None


def test_a_new_pane_takes_no_focus_and_its_words_stay_text(pane, home):
    folder = home / "#{pane_id} #(touch run) $HOME;"
    folder.mkdir()
    value = "#{pane_id} $(touch run) 'a';"
    for name, beside, is_beside in (("near", pane.id, True), ("far", "%99", False)):
        opened = system_tmux.open_pane(beside, folder, f'printf %s "$WORDS" > {name}; cat', {"WORDS": value})
        wait(lambda file=folder / name: file.exists() and file.read_text() == value)
        windows = {it.id: it.window for it in system_tmux.list_panes()}
        assert (windows[opened] == windows[pane.id]) is is_beside
        assert pane.show("#{pane_active}#{window_active}") == "11"
    assert sorted(os.listdir(folder)) == ["far", "near"]
    with pytest.raises(system_tmux.TmuxError, match="no such folder"):
        system_tmux.open_pane(pane.id, home / "gone", "cat", {})


def test_a_popup_can_jump_to_a_pane_in_another_session(pane, tmux, home):
    first = tmux.window("cat", folder=home)
    target = tmux.pane("new-window", "-d", "-t", first.show("#{session_id}"), "cat").split("cat")
    terminal = tmux.attach(pane)
    jump = [sys.executable, "-c", f"from sessionwatch.system import tmux; tmux.jump_to({target.id!r})"]
    tmux.run("bind", "-n", "F5", "display-popup", "-E", shlex.join(jump))
    terminal.type("\x1b[15~")
    wait(lambda: [client.pane for client in system_tmux.list_clients()] == [target.id])
