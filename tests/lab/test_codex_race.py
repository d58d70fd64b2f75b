"""`make test-race`: an Enter around the moment of a decline must never approve the dialog behind it."""

import os
import random
import threading
import time
from collections import Counter

import pytest

from sessionwatch.agents.codex import declining
from sessionwatch.agents.extras import DeclinePolicy
from sessionwatch.agents.registry import DRIVERS
from sessionwatch.system import tmux
from tests.lab.codex_helpers import ASKS, Run, enter
from tests.support.codex import command
from tests.support.terminal import wait

pytestmark = pytest.mark.race

RACES = int(os.environ.get("LAB_RACES", "200"))
POLICY = DeclinePolicy(0.8, "Nobody is here.")


def test_a_late_enter_approves_nothing_unseen(codex, monkeypatch, capsys):
    monkeypatch.setattr(declining, "TYPING_PAUSE", 0)
    run, chance, outcomes = Run(monkeypatch, codex.start()), random.Random(1), Counter()

    def race(number):
        first, second = f"touch begun-{number}; sleep 0.3; touch done-{number}", f"touch unseen-{number}"
        codex.queue(when=f"go {number}", tools=command(first, **ASKS))
        codex.queue(tools=command(second, **ASKS))
        run.declined.clear()
        run.support = DRIVERS["codex"].open_run_support(run.until.following.agent)
        enter(codex, f"go {number}")
        codex.pane.sees(f"$ {first}")
        wait(lambda: time.time() > tmux.last_key_at(codex.pane.id))
        run.go(POLICY, lambda it: it.state == "waiting")
        # Half fall right on the deadline, and the rest up to a second after it.
        offset = chance.uniform(-0.15, 0.15) if number % 2 else chance.uniform(0.15, 1)
        person = threading.Timer(POLICY.after + offset, codex.terminal.type, ["\r"])
        person.start()
        begun, done = (codex.project / f"{name}-{number}" for name in ("begun", "done"))
        run.go(POLICY, lambda _: run.declined or begun.exists())
        run.support.close()
        person.join()
        wait(lambda: codex.pane.show("#{pane_input_off}") == "0")
        unseen = codex.project / f"unseen-{number}"
        wait(lambda: unseen.exists() or f"$ {second}" in codex.pane.words(), describe=codex.pane.screen)
        codex.pane.keys("Escape")
        run.until(lambda it: it.state == "idle")
        assert not unseen.exists(), (number, offset)
        # Either it ran whole and nobody was told otherwise, or it was declined and never began.
        outcomes["allowed" if begun.exists() else "declined"] += 1
        assert (done.exists(), len(run.declined)) == (begun.exists(), not begun.exists()), (number, offset)
        assert len(codex.heard(POLICY.message)) == outcomes["declined"]

    for number in range(RACES):
        race(number)
    with capsys.disabled():
        print(f"\nCodex: nothing unseen approved and nothing cut short in {RACES} races: {dict(outcomes)}")
    assert min(outcomes["allowed"], outcomes["declined"]) > 0, "the keys did not straddle the deadline"
