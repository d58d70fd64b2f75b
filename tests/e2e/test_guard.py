"""The guarded send, with things going wrong at its worst moment: just after the paste."""

import json
import os
import signal
import subprocess
import threading
import time

import pytest

from sessionwatch.agents.registry import DRIVERS, find_agents
from sessionwatch.model.actions import Action
from sessionwatch.model.orders import Obstacle, Order, Phrase
from sessionwatch.sending.guard import MAX_PROMPT, PASTE_TIMEOUT, Guard
from sessionwatch.system import tmux as system_tmux
from tests.support.projects import fake_program, write
from tests.support.terminal import SESSIONWATCH, wait

SAVE = Order(Action.SAVE, Phrase("save", "save"))


def guard_for(agent, monkeypatch):
    for name, value in agent.environment().items():
        monkeypatch.setenv(name, value)
    (found,) = find_agents(system_tmux.list_panes())
    return Guard(found, found.pane, DRIVERS["claude"].follow(found))


@pytest.fixture
def guard(agent, monkeypatch):
    return guard_for(agent, monkeypatch)


@pytest.fixture
def after_paste(agent, monkeypatch):
    def arrange(mishap):
        paste = system_tmux.paste

        def paste_then_mishap(pane, text):
            monkeypatch.setattr(system_tmux, "paste", paste)
            paste(pane, text)
            agent.sees("❯ save")
            mishap()

        monkeypatch.setattr(system_tmux, "paste", paste_then_mishap)

    return arrange


def test_each_hazard_is_refused_at_once_with_its_reason(agent, tmux, prompts):
    def option(value):
        return lambda: tmux.run("set", "-w", "-t", agent.id, "synchronize-panes", value)

    def typed(text):
        return lambda: (agent.type(text), agent.sees(text))

    hazards = {
        "draft": (typed("save"), lambda: agent.keys("C-u")),
        "not at its prompt": (typed("!"), lambda: agent.keys("C-u")),
        "copy mode": (lambda: tmux.run("copy-mode", "-t", agent.id), lambda: agent.keys("-X", "cancel")),
        "synchronize-panes": (option("on"), option("off")),
        "dialog": (lambda: (agent.type("ask\r"), agent.sees("1. Yes")), lambda: None),
    }
    for reason, (enter, leave) in hazards.items():
        enter()
        result = agent.call("send", "save")
        assert (result.returncode, reason in result.stderr) == (1, True), result.stderr
        leave()
    assert (prompts(), "approved" in agent.screen()) == (["ask"], False)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGSTOP])
def test_a_dead_or_suspended_agents_shell_gets_nothing(agent, guard, ending):
    os.kill(guard.agent.pid, ending)
    wait(lambda: agent.show("#{pane_current_command}") == "bash")
    assert guard.submit(SAVE) is Obstacle.GONE
    assert "❯ save" not in agent.words()
    assert "$ save" not in agent.words()


def test_enter_is_withheld_and_the_same_order_then_submits_our_text(agent, tmux, guard, after_paste, prompts):
    after_paste(lambda: tmux.run("copy-mode", "-t", agent.id))
    assert guard.submit(SAVE) is Obstacle.WITHHELD
    agent.keys("-X", "cancel")
    assert agent.call("send", "save").returncode == 0
    wait(lambda: prompts() == ["save"])


def test_our_withheld_words_never_stand_in_the_way_of_stop(agent, tmux, guard, after_paste, prompts):
    after_paste(lambda: tmux.run("copy-mode", "-t", agent.id))
    assert guard.submit(SAVE) is Obstacle.WITHHELD
    agent.keys("-X", "cancel")
    assert agent.call("send", "stop").returncode == 0
    wait(lambda: prompts() == ["stop"], describe=prompts)


def test_text_typed_into_ours_is_never_submitted(agent, guard, after_paste, prompts):
    after_paste(lambda: (agent.type(" me"), agent.sees("save me")))
    assert (guard.submit(SAVE), guard.submit(SAVE), prompts()) == (Obstacle.WITHHELD, Obstacle.DRAFT, [])


def test_a_dialog_that_arrives_after_the_paste(guard, after_paste, home, prompts):
    file = home / f".claude/sessions/{guard.agent.pid}.json"
    after_paste(lambda: write(file, file.read_text().replace("idle", "waiting")))
    assert (guard.submit(SAVE), prompts()) == (Obstacle.WITHHELD, [])


def test_the_pane_closes_mid_send(agent, tmux, guard, after_paste):
    neighbour = agent.split("cat")
    after_paste(lambda: tmux.run("kill-pane", "-t", agent.id))
    assert guard.submit(SAVE) in (Obstacle.GONE, Obstacle.NO_TMUX)
    assert (neighbour.screen().strip(), neighbour.show("#{cursor_y}")) == ("", "0")


def test_tmux_itself_keeps_enter_from_other_panes(agent, tmux, guard):
    tmux.run("set", "-w", "-t", agent.id, "synchronize-panes", "on")
    assert system_tmux.press(agent.id, "Enter") is False


def test_a_hanging_tmux_is_named(agent, guard, tmp_path, monkeypatch):
    monkeypatch.setenv(
        "PATH", f"{fake_program(tmp_path / 'bin', 'tmux', 'exec sleep 9')}:{os.environ['PATH']}"
    )
    monkeypatch.setattr(system_tmux, "TIMEOUT", 0.1)
    assert guard.submit(SAVE) is Obstacle.NO_TMUX
    result = subprocess.run([SESSIONWATCH, "status"], capture_output=True, text=True)
    assert (result.returncode, "tmux: no answer" in result.stdout) == (0, True)


@pytest.mark.parametrize("is_state_writable", [True, False])
def test_senders_at_once_never_interleave(agent, prompts, home, is_state_writable):
    environment = os.environ | agent.environment()
    if not is_state_writable:
        environment["XDG_STATE_HOME"] = str(write(home / "in-the-way", ""))
    words = ["status", "stop", "save", "finish"]
    senders = [subprocess.Popen([SESSIONWATCH, "send", it, "--wait", "20"], env=environment) for it in words]
    assert [sender.wait(60) for sender in senders] == [0] * 4
    wait(lambda: sorted(prompts()) == sorted(words), describe=prompts)


def test_send_waits_when_asked_and_runs_a_cycle_to_its_end(agent, tmux, prompts):
    tmux.run("copy-mode", "-t", agent.id)
    assert "copy mode" in agent.call("send", "cycle").stderr
    with subprocess.Popen(
        [SESSIONWATCH, "send", "cycle", "--wait", "30"], env=os.environ | agent.environment()
    ) as run:
        agent.keys("-X", "cancel")
    assert (run.returncode, prompts(), "Compacted." in agent.screen()) == (0, ["save", "resume"], True)


def test_a_key_pressed_in_the_agents_pane_is_noticed(agent, tmux, guard):
    assert guard.last_key_at() == 0
    client = tmux.attach(agent)
    before = time.time()
    client.type("h")
    agent.sees("❯ h")
    assert guard.last_key_at() >= before


def test_a_pane_whose_input_is_off_is_refused_before_pasting(agent, tmux, guard):
    tmux.run("select-pane", "-d", "-t", agent.id)
    assert guard.submit(SAVE) is Obstacle.INPUT_OFF


def test_an_unknown_state_is_waited_out(agent, guard, home):
    file = home / f".claude/sessions/{guard.agent.pid}.json"
    write(file, file.read_text().replace("idle", "a status of a later version"))
    assert (guard.submit(SAVE), guard.interrupt()) == (Obstacle.UNKNOWN_STATE,) * 2
    assert "❯ save" not in agent.words()


def test_words_that_would_switch_mode_or_fold_are_never_pasted(agent, guard, monkeypatch):
    monkeypatch.setattr(system_tmux, "paste", lambda _, text: pytest.fail(f"pasted {text!r}"))
    for words in (
        "!rm x",
        " \u200b!rm x",
        "# remember",
        "& later",
        "?",
        "",
        "\x1b[A",
        "x" * (MAX_PROMPT + 1),
    ):
        assert guard.submit(Order(Action.NOTE, Phrase(words, words))) is Obstacle.UNSAFE_TEXT


def test_words_that_the_prompt_changes_are_taken_back_even_if_it_is_slow(agent, guard, monkeypatch, prompts):
    late = threading.Timer(PASTE_TIMEOUT + 0.3, system_tmux.paste, (agent.id, "[Image #1]"))
    monkeypatch.setattr(system_tmux, "paste", lambda *_: late.start())
    assert (guard.submit(SAVE), guard.look().draft, prompts()) == (Obstacle.GARBLED, "", [])


def test_what_the_user_makes_of_our_words_is_never_taken_back(agent, tmux, guard, after_paste):
    terminal = tmux.attach(agent)
    after_paste(lambda: (terminal.type("\x7f\x7fnd it"), agent.sees("sand it")))
    assert (guard.submit(SAVE), guard.submit(SAVE)) == (Obstacle.WITHHELD, Obstacle.DRAFT)
    assert guard.look().draft == "sand it"


def test_escape_still_goes_when_enter_has_another_job(tmux, project, home, monkeypatch):
    bindings = [{"context": "Chat", "bindings": {"Enter": None}}]
    write(home / ".claude/keybindings.json", json.dumps({"bindings": bindings}))
    agent = tmux.agent(project, "continue", pace=50)
    agent.sees("Working")
    guard = guard_for(agent, monkeypatch)
    assert (guard.submit(SAVE), guard.interrupt()) == (Obstacle.ENTER_REBOUND, None)
    agent.sees("Interrupted")


def test_erasing_ends_when_the_user_starts_typing(agent, tmux, guard, after_paste, monkeypatch):
    after_paste(lambda: tmux.run("copy-mode", "-t", agent.id))
    assert guard.submit(SAVE) is Obstacle.WITHHELD
    agent.keys("-X", "cancel")
    press = system_tmux.press

    def type_before_the_rest_is_erased(*_, **__):
        monkeypatch.setattr(system_tmux, "press", press)
        tmux.attach(agent).type(" me")
        agent.sees("save me")
        return True

    monkeypatch.setattr(system_tmux, "press", type_before_the_rest_is_erased)
    assert guard.submit(Order(Action.STOP, Phrase("stop", "stop"))) is Obstacle.DRAFT
    assert guard.look().draft == "save me"
