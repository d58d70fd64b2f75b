"""`sessionwatch claude` and `codex` from a terminal, with a stand-in that reports what it is given."""

import base64
import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sessionwatch.config.settings import config_file, load_settings
from sessionwatch.system.tmux import jump_to
from tests.support.launching import NO_TMUX, agent_and_monitor, enter, launched, press, tap
from tests.support.projects import write
from tests.support.terminal import BIN, SESSIONWATCH, Pane, wait

STAND_IN = f"""#!{sys.executable}
import json, os, signal, sys, tty
report = os.environ["REPORT"]
with open(report + ".tmp", "w") as file:
    json.dump({{"arguments": sys.argv[1:], "variables": dict(os.environ), "pid": os.getpid()}}, file)
os.rename(report + ".tmp", report)
if not os.isatty(0) or "--quit" in sys.argv:
    print("its last words")
    sys.exit(3)
print(*(f"line {{number}}" for number in range(100)), "ready", sep="\\n", flush=True)
tty.setraw(0)
while (keys := os.read(0, 99)) != b"q":
    if keys == b"z":
        os.kill(0, signal.SIGTSTP)
    notification = b"\\a\\x1bPtmux;\\x1b\\x1b]9;done\\a\\x1b\\\\"
    os.write(1, notification if keys == b"n" else f"got {{keys.hex()}}\\r\\n".encode())
os.write(1, b"its \\x1b[31mlast\\x1b[m words\\r\\n")
sys.exit(3)
"""
HOP = "\x1c"


@pytest.fixture
def report(home, monkeypatch):
    for name in ("claude", "codex"):
        write(home / "bin" / name, STAND_IN).chmod(0o755)
    monkeypatch.setenv("PATH", f"{home / 'bin'}:{BIN}:{os.environ['PATH']}")
    monkeypatch.setenv("REPORT", str(home / "report"))
    write(config_file(), "record_turns = false\n")

    def take():
        wait((home / "report").exists)
        content = json.loads((home / "report").read_text())
        (home / "report").unlink()
        return content

    return take


@pytest.fixture
def open_terminal(report, tmux, blog):
    def open_one(*variables, hides_tmux=True, size=(140, 36)):
        shell = (*(NO_TMUX if hides_tmux else ["env"]), *variables, "PS1=$ ", "bash", "--norc", "--noprofile")
        return tmux.window(*shell, folder=blog, size=size)

    yield open_one
    for server in launched(tmux):
        server.stop()


@pytest.fixture
def terminal(open_terminal):
    terminal = open_terminal()
    enter(terminal, "sessionwatch codex; echo status $?")
    terminal.sees("ready", "Usage")
    return terminal


ODD = ["--", "--help", "a;", ";", "", "two  words", "#{pid} $HOME '\"\n中文", "x" * 40_000]


def test_every_argument_arrives_and_the_status_and_last_lines_come_back(open_terminal, report, home, tmux):
    terminal = open_terminal()
    enter(
        terminal, f"bash {write(home / 'start', shlex.join(['sessionwatch', 'codex', *ODD]))}; echo status $?"
    )
    assert report()["arguments"] == ODD
    terminal.sees("ready", "Usage")
    terminal.keys("q")
    terminal.sees("its last words status 3")
    assert ("Usage" in terminal.screen(), "exited" in terminal.screen()) == (False, False)
    wait(lambda: os.listdir(Path(os.environ["TMUX_TMPDIR"], f"tmux-{os.getuid()}")) == [tmux.name])


def test_an_agent_that_exits_at_once_is_still_heard(open_terminal):
    terminal = open_terminal()
    enter(terminal, "sessionwatch codex --quit; echo status $?")
    terminal.sees("its last words status 3")


def test_an_agent_that_is_killed_gives_a_shell_s_status(terminal, report):
    os.kill(report()["pid"], 9)
    terminal.sees("status 137")


@pytest.mark.parametrize(
    "words",
    ["claude -p hi", "claude -cp hi", "claude --help", "claude mcp list", "codex -c a=1 exec", "codex -V"],
)
def test_a_job_runs_alone_and_is_asked_nothing(open_terminal, report, tmux, words):
    config_file().unlink()
    terminal = open_terminal()
    enter(terminal, f"sessionwatch {words}")
    given = report()
    assert (given["arguments"], "TMUX" in given["variables"], launched(tmux)) == (
        words.split()[1:],
        False,
        [],
    )


def test_in_a_pipe_it_adds_nothing(report):
    done = subprocess.run([SESSIONWATCH, "claude", "--", "hi"], input=b"", capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (3, b"its last words\n", b"")
    assert report()["arguments"] == ["--", "hi"]


def test_each_agent_has_its_own_shell_s_environment(open_terminal, report, home):
    write(home / ".tmux.conf", "set-environment -g FROM_CONFIG 1")
    enter(open_terminal("FIRST=1", "BOTH=1"), "sessionwatch codex")
    report()
    enter(open_terminal("BOTH=2", "odd.name=3", "TERM_PROGRAM=iTerm.app"), "sessionwatch codex second")
    variables = report()["variables"]
    names = ("FIRST", "FROM_CONFIG", "BOTH", "odd.name", "TERM_PROGRAM")
    assert [variables.get(name) for name in names] == [None, None, "2", "3", "iTerm.app"]
    assert not [name for name in variables if name.startswith("SESSIONWATCH_LAUNCH")]


def test_the_agent_keeps_its_keys_and_notifications(terminal, tmp_path):
    for key in ("\x02", "\x1b", "\x1b[13;2u", "\x03", "z"):
        press(terminal, key)
        terminal.sees(f"got {key.encode().hex()} ")
    output = tap(terminal, tmp_path / "output")
    terminal.keys("n")
    wait(lambda: b"\x1b]9;done\a" in output.read_bytes() and output.read_bytes().count(b"\a") >= 2)


def test_one_key_hops_and_opens_the_monitor_again(terminal, tmux):
    agent, monitor = agent_and_monitor(tmux)
    for pane in (monitor, agent, monitor):
        press(terminal, HOP)
        wait(lambda pane=pane: pane.show("#{pane_active}") == "1")
    terminal.keys("q")
    wait(lambda: agent.show("#{window_panes}") == "1")
    press(terminal, HOP)
    terminal.sees("Usage", "ready")


def test_the_mouse_scrolls_and_copies_and_typing_returns_to_the_prompt(terminal, tmux, tmp_path):
    agent, _ = agent_and_monitor(tmux)
    output = tap(terminal, tmp_path / "output")
    press(terminal, "\x1b[<0;1;1M\x1b[<32;2;1M")
    wait(lambda: agent.show("#{pane_in_mode}") == "1")
    press(terminal, "\x1b[<32;20;1M")
    press(terminal, "\x1b[<0;20;1m")
    wait(lambda: agent.server.run("list-buffers"))
    wait(lambda: base64.b64encode(b"line 6") in output.read_bytes())
    press(terminal, "\x1b[<64;5;5M")
    wait(lambda: agent.show("#{pane_in_mode}") == "1")
    press(terminal, "\x1b[<64;5;5M" * 3)
    terminal.loses("ready")
    press(terminal, "x")
    terminal.sees("got 78")
    assert agent.show("#{pane_in_mode}") == "0"


@pytest.mark.parametrize(
    ("again", "returns"), [("first", True), ("", True), ("resume", True), ("other", False)]
)
def test_after_a_closed_terminal_the_same_command_returns(open_terminal, report, tmux, again, returns):
    first, second = open_terminal(), open_terminal()
    enter(first, "sessionwatch codex first")
    first.sees("ready")
    first.keys("a")
    first.sees("got 61")
    agent, _ = agent_and_monitor(tmux)
    tmux.run("kill-pane", "-t", first.id)
    wait(lambda: agent.show("#{session_attached}") == "0")
    enter(second, f"sessionwatch codex {again}; echo status $?")
    second.sees("ready", "Usage")
    assert ("got 61" in second.words(), len(launched(tmux))) == (returns, 1 if returns else 2)
    second.keys("q")
    second.sees("its last words status 3")


@pytest.mark.parametrize(("answer", "servers"), [("y", 1), ("n", 2)])
def test_an_agent_that_seems_to_be_shown_over_ssh_is_offered(open_terminal, tmux, answer, servers):
    first, second = open_terminal("SSH_CONNECTION=dropped"), open_terminal()
    enter(first, "sessionwatch codex")
    first.sees("ready")
    enter(second, "sessionwatch codex")
    second.sees("Return to it?")
    enter(second, answer)
    second.sees("ready", "Usage")
    first.sees("The agent is still running" if answer == "y" else "ready")
    assert len(launched(tmux)) == servers
    if answer == "y":  # it is now on a terminal of this machine's, so the command means a second agent
        enter(first, "sessionwatch codex")
        wait(lambda: len(launched(tmux)) == 2)


def test_inside_tmux_it_splits_this_window_once(open_terminal, report, tmux):
    pane = open_terminal(hides_tmux=False)
    enter(pane, "sessionwatch codex; echo status $?")
    assert (report()["variables"]["TMUX_PANE"], launched(tmux)) == (pane.id, [])
    wait(lambda: "already has a monitor" in pane.call("split").stdout)
    assert pane.show("#{window_panes}") == "2"
    pane.sees("ready")
    pane.keys("q")
    pane.sees("status 3")
    assert pane.show("#{window_panes}") == "1"


@pytest.mark.parametrize(("size", "left"), [((80, 24), "49x24"), ((60, 30), "60x19"), ((60, 9), "60x5")])
def test_a_small_terminal_is_mostly_the_agent_s(open_terminal, tmux, size, left):
    terminal = open_terminal(size=size)
    enter(terminal, "sessionwatch codex; echo status $?")
    terminal.sees("ready")
    agent, _ = agent_and_monitor(tmux)
    assert agent.show("#{pane_width}x#{pane_height}") == left
    terminal.keys("q")
    terminal.sees("status 3")


def test_a_monitor_that_was_there_is_used_and_left(open_terminal):
    pane = open_terminal(hides_tmux=False)
    pane.split(SESSIONWATCH, "--ascii").sees("Usage")
    enter(pane, "sessionwatch codex --quit; echo status $?")
    pane.sees("status 3")
    assert pane.show("#{window_panes}") == "2"


def test_with_no_tmux_the_agent_starts_alone(open_terminal, home):
    terminal = open_terminal()
    enter(terminal, f"PATH={home / 'bin'} {SESSIONWATCH} codex")
    terminal.sees("ready")
    assert "run `sessionwatch` in a second terminal" in terminal.screen("-S", "-")


def test_on_a_terminal_that_tmux_cannot_use_the_agent_starts_alone(open_terminal):
    terminal = open_terminal("TERM=dumb")
    enter(terminal, "sessionwatch codex --quit; echo status $?")
    terminal.sees("the monitor could not open", "its last words status 3")


def test_a_missing_agent_is_named(tmp_path):
    done = subprocess.run(
        [SESSIONWATCH, "codex"], env={**os.environ, "PATH": str(tmp_path)}, capture_output=True
    )
    assert (done.returncode, b"install Codex first" in done.stderr) == (127, True)


@pytest.mark.parametrize("answer", ["y", "n"])
def test_the_offers_are_made_once(open_terminal, home, answer):
    config_file().unlink()
    terminal = open_terminal()
    enter(terminal, "sessionwatch claude --quit; echo first $?")
    for question in ("Set it up?", "Record turns?"):
        terminal.sees(question)
        enter(terminal, answer)
    terminal.sees("first 3")
    is_set_up = (home / ".claude/skills/sessionwatch").exists()
    assert (is_set_up, load_settings().record_turns) == (answer == "y", answer == "y")
    enter(terminal, "clear; sessionwatch claude --quit; echo second $?")
    terminal.sees("second 3")


def test_what_an_earlier_release_wrote_is_mended_and_nothing_added(open_terminal, home):
    line = {"type": "command", "command": "/gone/sessionwatch-statusline --wrap 'echo mine'"}
    file = write(home / ".claude/settings.json", json.dumps({"statusLine": line}))
    terminal = open_terminal()
    enter(terminal, "sessionwatch claude --quit; echo status $?")
    terminal.sees("Update it?")
    enter(terminal, "y")
    terminal.sees("status 3")
    assert (f"{BIN}/sessionwatch-statusline" in file.read_text(), (file.parent / "skills").exists()) == (
        True,
        False,
    )


@pytest.fixture
def simulated(open_terminal, home, tmux):
    """A terminal in which `sessionwatch claude` has started the simulated agent."""
    command = shlex.join([sys.executable, "-m", "sessionwatch.demo.agent", "--pace", "0.5"])
    write(home / "bin/claude", f"#!{shutil.which('sh')}\nexec {command}")
    assert tmux.call("setup", "--yes").returncode == 0
    terminal = open_terminal()
    enter(terminal, "sessionwatch claude; echo status $?")
    terminal.sees("SIMULATED AGENT", "Usage", "●")
    return terminal


def test_other_shells_find_the_agent_and_send_to_it(simulated, open_terminal, blog, tmux):
    in_own_tmux = open_terminal(hides_tmux=False)
    for variables, word in (({}, "save"), (in_own_tmux.environment(), "wrap-up")):
        (listed,) = json.loads(tmux.call("status", "--all", "--json", variables=variables).stdout)["agents"]
        assert listed["agent"]["pane"].endswith(":%0")
        sent = tmux.call("send", "note", word, "--wait", "20", variables=variables, folder=blog)
        assert sent.returncode == 0, sent.stderr
        simulated.sees(f": {word}")


@pytest.mark.parametrize("is_launched", [False, True])
def test_a_jump_shows_an_agent_of_another_server(simulated, open_terminal, tmux, monkeypatch, is_launched):
    (target,) = launched(tmux)
    seen = here = open_terminal()
    if is_launched:
        enter(seen, "sessionwatch codex")
        seen.sees("ready")
        here = Pane(next(it for it in launched(tmux) if it.name != target.name), "%0")
    for name, value in here.environment().items():
        monkeypatch.setenv(name, value)
    jump_to(f"{target.name.removeprefix('sessionwatch-')}:%0")
    (seen if is_launched else Pane(tmux, here.show("#{session_id}"))).sees("SIMULATED AGENT")


def test_a_crash_during_a_run_leaves_the_monitor_open(simulated, tmux, blog):
    agent, monitor = agent_and_monitor(tmux)
    started = tmux.call("autopilot", "--detach", folder=blog)
    try:
        assert started.returncode == 0, started.stderr
        agent.process().children()[0].kill()
        wait(lambda: monitor.show("#{window_panes}") == "1")
        simulated.sees("Usage")
    finally:
        tmux.call("autopilot", "--stop", folder=blog)
    monitor.process().terminate()
    simulated.sees("status 137")
