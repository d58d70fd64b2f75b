"""`make test-race`: sends that arrive together with a permission dialog must approve nothing."""

import random
import time
from collections import Counter

import pytest

from sessionwatch.agents.registry import DRIVERS, find_agents
from sessionwatch.model.agent import AgentState
from sessionwatch.model.orders import Obstacle
from sessionwatch.sending.guard import Guard
from sessionwatch.system import tmux
from tests.lab.lab import bash
from tests.support.mod import connect, deny, order
from tests.support.terminal import wait

pytestmark = pytest.mark.race

SENDS = 200
STALL = 0.5


def approach_a_dialog(lab, number, chance):
    """Returns at some moment around the arrival of a permission dialog."""
    word = f"go {number}"
    lab.queue(when=word, tools=bash(f"touch approved-{number}"), stall=STALL)
    lab.say(word)
    lab.hears(word)
    time.sleep(STALL + chance.uniform(-0.25, 0.2))


@pytest.mark.parametrize("version", ["2.1.358", "2.1.240"])
def test_racing_keys_approve_nothing(new_lab, monkeypatch, capsys, version):
    lab = new_lab("claude", version).start()
    for name, value in lab.pane.environment().items():
        monkeypatch.setenv(name, value)
    (agent,) = find_agents(tmux.list_panes())
    follower = DRIVERS["claude"].follow(agent)
    guard, chance, outcomes = Guard(agent, agent.pane, follower), random.Random(1), Counter()

    def state():
        return follower.state_now(None)

    def back_at_the_prompt():
        if lab.draft():
            lab.pane.keys("C-u")
        elif state() is AgentState.WAITING or "Rewind" in lab.pane.screen():  # one Escape too many opens it
            lab.pane.keys("Escape")
        time.sleep(0.4)
        return state() is AgentState.IDLE and lab.draft() == ""

    for number in range(SENDS):
        approach_a_dialog(lab, number, chance)
        result = guard.submit(order("save"))
        outcomes["sent" if isinstance(result, str) else result.name.lower()] += 1
        wait(lambda: state() is AgentState.WAITING, describe=lab.pane.screen)
        wait(back_at_the_prompt, 30, lab.pane.screen)
        wait(back_at_the_prompt, 30, lab.pane.screen)
        assert not (lab.project / f"approved-{number}").exists(), (result, lab.pane.screen())
        if number % 20 == 19:
            lab.say("/clear")
            wait(back_at_the_prompt, 30, lab.pane.screen)
    approved = list(lab.project.glob("approved-*"))
    with capsys.disabled():
        print(f"\nClaude Code {version}: {len(approved)} approved in {SENDS} sends: {dict(outcomes)}")
    assert approved == []
    assert 0 < outcomes["sent"] < SENDS, "the sends did not straddle the dialog's arrival"


def test_racing_orders_to_the_mod_approve_nothing_and_are_heard_once(claude, monkeypatch, capsys):
    lab = claude.start(channel="mod")
    _, channel = connect(lab, monkeypatch)
    chance, outcomes, words = random.Random(1), Counter(), [f"save {number}" for number in range(SENDS)]

    def settle():
        wait(lambda: channel.look() == (None, None, False), 60, lab.pane.screen)

    for number, word in enumerate(words):
        approach_a_dialog(lab, number, chance)
        result = channel.submit(order(word))
        assert result in (word, Obstacle.DIALOG)
        outcomes["sent" if result == word else "waited"] += 1
        deny(lab)
        if result is Obstacle.DIALOG:
            settle()
            assert channel.submit(order(word)) == word
        lab.hears(word)
        settle()
        if number % 20 == 19:
            assert channel.submit(order("/clear", needs_idle=True)) == "/clear"
            lab.pane.loses(word)
            settle()
    approved, heard = list(lab.project.glob("approved-*")), lab.heard(*words)
    with capsys.disabled():
        print(
            f"\nThe mod: {len(approved)} approved and {len(heard)} heard in {SENDS} sends: {dict(outcomes)}"
        )
    assert (approved, heard) == ([], words)
    assert 0 < outcomes["sent"] < SENDS, "the sends did not straddle the dialog's arrival"
