"""Windows, WSL, Homebrew and other users' processes, imitated."""

import os
import shutil
import subprocess
import sys

import psutil
import pytest

from sessionwatch.agents.codex.rollouts import codex_home
from sessionwatch.agents.registry import find_agents
from sessionwatch.system import desktop, processes
from sessionwatch.system.tmux import list_panes
from tests.support.codex import count, event, load, rollout, thread_id
from tests.support.projects import write
from tests.support.terminal import wait


def test_a_process_that_macos_will_not_describe_is_passed_over(monkeypatch):
    def refuse(process):
        raise SystemError("<built-in function proc_cmdline> returned a result with an exception set")

    monkeypatch.setattr(psutil, "LINUX", False)
    for question in ("name", "cmdline", "environ"):  # a long name is completed from the arguments
        monkeypatch.setattr(psutil.Process, question, refuse)
    process = processes.Process(os.getpid())
    assert (process.name(), process.arguments(), process.variable("HOME")) == ("", [], "")
    assert processes.named(["codex"]) == []


def test_wsl_gets_its_text_in_the_encoding_that_clip_reads(monkeypatch, tmp_path):
    write(tmp_path / "clip.exe", f"#!/bin/sh\n{shutil.which('cat')} > {tmp_path}/copied\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert desktop.copy("保存 å")
    assert (tmp_path / "copied").read_bytes().decode("utf-16-le") == "保存 å"


@pytest.mark.parametrize("command", ["cli", "cli setup --yes", "cli status --tmux", "cli --help", "hook"])
def test_native_windows_is_told_at_once_that_it_needs_wsl(home, command):
    module, *arguments = command.split()
    script = (
        "import sys; sys.platform = 'win32'; sys.modules.update(fcntl=None, termios=None)\n"
        f"from sessionwatch.{module}.main import main; main()"
    )
    result = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert (result.returncode, result.stdout, list(home.iterdir())) == (1, "", [])
    assert "it needs WSL" in result.stderr.splitlines()[0]


def program_named(name, folder):
    return shutil.copy(shutil.which("sleep"), folder / name)


@pytest.mark.parametrize("name", ["codex", "codex-aarch64-apple-darwin", "codex-x86_64-unknown-linux-musl"])
def test_codex_is_found_by_any_of_its_names_from_inside_tmux_or_not(tmux, blog, tmp_path, monkeypatch, name):
    load(thread_id(1))
    pane = tmux.window(program_named(name, tmp_path), "600", folder=blog)
    (agent,) = wait(lambda: find_agents([]))
    assert (agent.kind, agent.pid, agent.folder, agent.pane) == ("codex", pane.process().pid, blog, None)
    for variable, value in pane.environment().items():
        monkeypatch.setenv(variable, value)
    assert [(it.pid, it.pane) for it in find_agents(list_panes())] == [(agent.pid, pane.id)]


def test_a_command_outside_tmux_sees_the_running_codex(tmux, blog, tmp_path):
    tmux.window(program_named("codex", tmp_path), "600", folder=blog)
    load(thread_id(1))
    rollout(blog, thread_id(1), event("task_started"), count(100_500, 1))
    wait(lambda: find_agents([]))
    status = tmux.call("status", "--json", folder=blog).stdout
    assert '"kind": "codex"' in status
    assert '"state": "busy"' in status


def test_a_codex_of_another_account_or_with_no_terminal_is_not_an_agent(tmux, blog, tmp_path):
    codex_home().mkdir()
    program = program_named("codex", tmp_path)
    pane = tmux.window("env", f"CODEX_HOME={tmp_path}", program, "600", folder=blog)
    with subprocess.Popen([program, "600"], cwd=blog, start_new_session=True) as server:
        try:
            wait(lambda: pane.process().name() == "codex")
            assert find_agents([]) == []
        finally:
            server.kill()
