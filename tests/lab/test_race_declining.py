"""`make test-race`: a person's Enter against the deadline, with a second dialog behind the first."""

import random
import re
import time
from collections import Counter

import pytest

from sessionwatch.agents.claude.mod import runs
from sessionwatch.agents.claude.mod.mailbox import Pulse
from tests.lab.lab import bash
from tests.lab.test_mod_declining import delegate
from tests.support.mod import SteppedRun, connect_in_tmux, order
from tests.support.terminal import wait

pytestmark = pytest.mark.race

SEEDS, RACES = (1, 2, 3, 4), 50
DEADLINE = 1.5
PLACES = ("same reply", "next reply", "subagent")


def in_the_dialog(lab):
    """The name of the command that the person is being shown."""
    found = re.search(r"╌\n[ │]*touch began-(\w+);", lab.pane.screen())
    return found and found[1]


@pytest.mark.parametrize("seed", SEEDS)
def test_an_enter_at_the_deadline_approves_nothing_unseen(claude, monkeypatch, capsys, seed):
    """The Enter goes by `send-keys`, which the check for typing cannot see, so only the mod is in its way."""
    monkeypatch.setattr(runs, "TYPING_PAUSE", 0)
    lab = claude.start(channel="mod", allow=["Agent"])
    agent, channel = connect_in_tmux(lab, monkeypatch)
    chance, outcomes, pulse = random.Random(seed), Counter(), Pulse(agent)

    def fate(name):
        marks = [(lab.project / f"{mark}-{name}").exists() for mark in ("began", "ended")]
        is_declined = any(f"began-{name};" in it.target for it in run.declined)
        return {(True, True, False): "ran whole", (False, False, True): "declined"}.get((*marks, is_declined))

    def settle():
        wait(lambda: channel.look() == (None, None, False), 60, lab.pane.screen)

    with SteppedRun(agent, every=0.02) as run:
        for number in range(RACES):
            place, word, dig = PLACES[number % len(PLACES)], f"go {number}", f"dig {number}"
            names = [f"{number}a", f"{number}b"]
            first, second = (bash(f"touch began-{it}; sleep 0.5; touch ended-{it}") for it in names)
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
            # On a busy machine the subagent's dialog can come first.
            shown = wait(lambda: in_the_dialog(lab), 60, lab.pane.screen)
            (behind,) = set(names) - {shown}
            wait(lambda: pulse.contact().heartbeat.dialog)
            run.after = DEADLINE
            time.sleep(DEADLINE + lateness)
            lab.pane.keys("Enter")
            run.after = 0.2
            wait(lambda: fate(shown) and fate(behind), 60, lab.pane.screen)  # noqa: B023
            settle()
            run.after = None
            assert fate(shown) and fate(behind) == "declined", (shown, lateness, lab.pane.screen())
            outcomes[fate(shown)] += 1
            if number % 10 == 9:
                assert channel.submit(order("/clear", needs_idle=True)) == "/clear"
                lab.pane.loses(word)
                settle()
    with capsys.disabled():
        print(
            f"\nSeed {seed}: nothing unseen approved and nothing cut short in {RACES} races: {dict(outcomes)}"
        )
    assert 0 < outcomes["declined"] < RACES, "the keys did not straddle the deadline"
