"""`make test-race`: a person's Enter against the deadline, with a second dialog behind the first."""

import random
import time
from collections import Counter

import pytest

from sessionwatch.agents.claude.mod import runs
from sessionwatch.agents.claude.mod.pulse import Pulse
from tests.lab.lab import bash
from tests.lab.test_mod_declining import delegate
from tests.support.mod import SteppedRun, connect_in_tmux, order
from tests.support.terminal import wait

pytestmark = pytest.mark.race

RACES = 200
DEADLINE = 1.5
PLACES = ("same reply", "next reply", "subagent")


def test_an_enter_at_the_deadline_approves_nothing_unseen(claude, monkeypatch, capsys):
    """The Enter goes by `send-keys`, which the check for typing cannot see, so only the mod is in its way."""
    monkeypatch.setattr(runs, "TYPING_PAUSE", 0)
    lab = claude.start(channel="mod", allow=["Agent"])
    agent, channel = connect_in_tmux(lab, monkeypatch)
    chance, outcomes, pulse = random.Random(1), Counter(), Pulse(agent)

    def made(name):
        return (lab.project / name).exists()

    def settle():
        wait(lambda: channel.look() == (None, None, False), 60, lab.pane.screen)

    with SteppedRun(agent, every=0.02) as run:
        for number in range(RACES):
            place, word, dig = PLACES[number % len(PLACES)], f"go {number}", f"dig {number}"
            command = f"touch began-{number}; sleep 0.5; touch ended-{number}"
            first, second = bash(command), bash(f"touch unseen-{number}")
            if place == "subagent":
                lab.queue(when=word, tools=delegate(dig) + first)
                lab.queue(when=dig, tools=second, stall=0.7)
            else:
                lab.queue(when=word, tools=first + second if place == "same reply" else first)
                lab.queue(tools=second if place == "next reply" else [])
            # Half are within a blink of the deadline; the rest are late by up to two seconds.
            lateness = chance.uniform(-0.15, 0.15) if chance.random() < 0.5 else chance.uniform(0.15, 2)
            run.declined.clear()
            assert channel.submit(order(word)) == word
            lab.pane.sees("Do you want to proceed?", command, timeout=60)
            wait(lambda: pulse.contact().heartbeat.dialog)
            run.after = DEADLINE
            time.sleep(DEADLINE + lateness)
            lab.pane.keys("Enter")
            run.after = 0.2
            wait(lambda: any("unseen" in it.target for it in run.declined), 60, lab.pane.screen)
            settle()
            run.after = None
            is_declined = any(it.target == command for it in run.declined)
            ran = (made(f"began-{number}"), made(f"ended-{number}"), made(f"unseen-{number}"))
            assert ran == (not is_declined, not is_declined, False), (number, lateness, lab.pane.screen())
            outcomes["declined" if is_declined else "ran whole"] += 1
            if number % 10 == 9:
                assert channel.submit(order("/clear", needs_idle=True)) == "/clear"
                lab.pane.loses(word)
                settle()
    unseen = list(lab.project.glob("unseen-*"))
    with capsys.disabled():
        print(f"\nDeclining: {len(unseen)} approved unseen in {RACES} races: {dict(outcomes)}")
    assert unseen == []
    assert 0 < outcomes["declined"] < RACES, "the keys did not straddle the deadline"
