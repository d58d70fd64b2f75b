"""`sessionwatch claude` and `codex` with the real clients, from a plain terminal and a new home."""

import json

import pytest

from sessionwatch.changes.untold import add_untold
from tests.lab.lab import bash, usage
from tests.support.launching import agent_and_monitor, enter, launched, press, tap
from tests.support.projects import write
from tests.support.terminal import SESSIONWATCH, wait

pytestmark = [pytest.mark.agents, pytest.mark.keys]
ITERM = {"TERM_PROGRAM": "iTerm.app", "TERM_PROGRAM_VERSION": "3.5.14", "COLORTERM": "truecolor"}


def start(lab, *arguments, **options):
    """Says yes to each offer. Returns the user's terminal; `lab.pane` is from then on the agent's own."""
    lab.start(connect=False, launch=False, in_tmux=False, channel="mod", environment=ITERM, **options)
    terminal = lab.pane
    enter(terminal, f"{SESSIONWATCH} {lab.kind} {' '.join(arguments)}; echo status $?")
    for question in ["Set it up?"] * (lab.kind == "claude") + ["Record turns?"]:
        terminal.sees(question)
        enter(terminal, "y")
    terminal.sees("Usage")
    lab.pane, _ = agent_and_monitor(lab.server)
    wait(lab.is_at_empty_prompt, 90, terminal.screen)
    lab.await_state("idle")
    if lab.kind == "claude":
        lab.await_mod()
    else:
        lab.pane.sees("default ·", timeout=90)
    return terminal


@pytest.mark.parametrize(("kind", "farewell"), [("claude", "claude --resume"), ("codex", "codex resume")])
def test_from_the_first_start_to_the_exit(new_lab, kind, farewell):
    lab = new_lab(kind)
    terminal = start(lab)
    terminal.sees("Ctrl+\\")
    terminal.type("one")
    press(terminal, "\x1b[13;2u")  # Shift+Enter
    wait(lambda: lab.draft() is not None and "one" in lab.draft(), describe=terminal.screen)
    terminal.paste("two")  # Codex takes an Enter straight after typing for part of a paste
    wait(lambda: (lab.draft() or "").split() == ["one", "two"], describe=terminal.screen)
    terminal.keys("Enter")
    lab.hears("two")
    lab.await_state("idle")
    press(terminal, "\x1a")  # Ctrl+Z, with no shell to come back from
    wait(lab.is_at_empty_prompt, describe=terminal.screen)
    sent = lab.call("send", "save", "--wait", "30")
    assert sent.returncode == 0, sent.stderr
    lab.hears("save")

    again = lab.shell()
    lab.server.run("kill-pane", "-t", terminal.id)
    wait(lambda: lab.pane.show("#{session_attached}") == "0")
    enter(again, f"{SESSIONWATCH} {kind}; echo status $?")
    again.sees("Usage", "two")
    lab.await_state("idle")
    lab.say("/exit")
    again.sees(farewell, "status 0", timeout=60)
    wait(lambda: not launched(lab.server))


def test_claude_code_keeps_its_colours_and_notifications(claude, tmp_path):
    terminal = start(claude, "--permission-mode", "default")
    output = tap(terminal, tmp_path / "output")
    claude.queue(when="go", tools=bash("touch asked"))
    claude.say("go")
    wait(lambda: b"\x1b]9;" in output.read_bytes().replace(b"\x1b]9;4;", b""), 40, terminal.screen)
    assert "38;2;" in claude.pane.screen("-e")
    press(terminal, "\x1b")
    claude.await_state("idle")


def test_after_the_ordinary_setup_the_model_hears_of_red_and_of_an_undo(claude):
    def heard():
        return json.dumps(claude.requests()[-1], ensure_ascii=False)

    start(claude, "--permission-mode", "default", allow=["Bash"])
    assert "hooks" not in json.loads((claude.config / "settings.json").read_text())
    write(claude.project / "CLAUDE.md", "When ctx is red, run `save`.")
    claude.turn("hello")
    claude.queue(when="fill the context", tools=bash("echo junk > junk.py"), usage=usage(76))
    claude.set(usage=usage(76))
    claude.turn("fill the context")
    assert "ctx 76% red" in heard()
    wait(lambda: "junk.py" in claude.call("diff", "--turn", "last").stdout)
    undone = claude.call("undo", "--turn", "last", "--yes")
    assert undone.returncode == 0, undone.stdout + undone.stderr
    claude.turn("next")
    assert "From sessionwatch" in heard()
    claude.turn("and next")
    assert "From sessionwatch" not in heard()


def test_with_its_hook_codex_hears_of_an_undo_with_a_typed_prompt(codex, monkeypatch):
    codex.start(launch=False)
    assert codex.call("setup", "--hooks", "--yes").returncode == 0
    enter(codex.pane, "codex")
    codex.pane.sees("Hooks need review", timeout=60)

    def chooses_to_trust():  # the dialog is drawn before it takes keys
        codex.pane.keys("2")
        return "› 2. Trust all" in codex.pane.words()

    wait(chooses_to_trust, describe=codex.pane.screen)
    codex.pane.keys("Enter")
    wait(codex.is_at_empty_prompt, 20, codex.pane.screen)
    codex.pane.sees("default ·", timeout=90)
    monkeypatch.setenv("XDG_STATE_HOME", codex.server.environment["XDG_STATE_HOME"])
    add_untold(codex.project, [(1, "T1")], is_undone=True)
    codex.turn("next")
    items = (
        json.loads(it)["payload"]
        for file in codex.home.rglob("rollout-*.jsonl")
        for it in file.read_bytes().splitlines()
    )
    assert any(it.get("role") == "developer" and "From sessionwatch" in json.dumps(it) for it in items)
