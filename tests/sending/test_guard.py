"""The guarded keys against a scripted pane, which can go wrong at moments that a real one cannot be made to.

tests/e2e/test_guard.py has the same guard on real tmux.
"""

from types import SimpleNamespace

import pytest

from sessionwatch.model.actions import Action
from sessionwatch.model.agent import AgentState
from sessionwatch.model.orders import Obstacle, Order, Phrase
from sessionwatch.sending import guard as guarding
from sessionwatch.system.locks import Lock
from sessionwatch.system.tmux import TmuxError
from tests.support.snapshots import AGENT


class Pane:
    """It is tmux, the clock, the agent's process, its driver and its follower.

    `on` has what changes just after a paste or a key.
    """

    TmuxError = TmuxError

    def __init__(self):
        self.box, self.hint, self.state, self.cursor = "", "", AgentState.IDLE, None
        self.alive, self.refuses, self.ignores = True, (), ()
        self.now, self.key_at, self.inputs, self.submitted, self.on = 100.0, 0, [], [], {}

    def look(self, _):
        cursor = (len(self.box) if self.cursor is None else self.cursor, 0)
        modes = dict.fromkeys(("is_synchronized", "is_input_off", "in_mode"), False)
        return SimpleNamespace(cursor=cursor, **modes), self.box or self.hint

    def paste(self, _, text):
        at = len(self.box) if self.cursor is None else self.cursor
        self.box, self.cursor = (
            self.box[:at] + text + self.box[at:],
            self.cursor if self.cursor is None else at + 1,
        )
        self.took(text)

    def press(self, _, key, times=1):
        if key in self.refuses:
            return False
        if key == "Enter" and key not in self.ignores:
            self.submitted, self.box, self.state = [*self.submitted, self.box], "", AgentState.BUSY
        elif key == "C-u" and key not in self.ignores:
            self.box, self.cursor = ("", None) if self.cursor is None else (self.box[self.cursor :], 0)
        elif key == "Escape":
            self.state = AgentState.IDLE
        self.took(key)
        return True

    def took(self, what):
        self.inputs.append(what)
        vars(self).update(self.on.pop(what, {}))

    def sleep(self, seconds):
        self.now += seconds
        assert self.now < 200, "it waits for ever"

    def time(self):
        return self.now

    monotonic = time

    def last_key_at(self, _):
        return self.key_at

    def has_keyboard(self, _=None):
        return self.alive

    is_alive = has_keyboard

    def state_now(self, _):
        return self.state

    def key_obstacles(self, *_):
        return []

    def read_prompt(self, screen):
        return screen.strip()

    def may_be_hint(self, screen, cursor):
        return cursor[0] == 0


@pytest.fixture
def pane(monkeypatch):
    pane = Pane()
    for name, value in {
        "tmux": pane,
        "time": pane,
        "Process": lambda _: pane,
        "DRIVERS": {"claude": pane},
    }.items():
        monkeypatch.setattr(guarding, name, value)
    return pane


@pytest.fixture
def guard(pane):
    return guarding.Guard(AGENT, "%1", pane)


def order(words="save", needs_idle=False):
    return Order(Action.SAVE, Phrase(words, words), needs_idle)


def leave_words(pane, guard):
    pane.refuses = ["Enter"]
    assert guard.submit(order()) is Obstacle.WITHHELD
    pane.refuses, pane.inputs = (), []


def test_a_clear_way_takes_one_paste_and_one_enter(pane, guard):
    assert (guard.submit(order()), pane.inputs, pane.now) == ("save", ["save", "Enter"], 100)


@pytest.mark.parametrize(
    ("scene", "words", "obstacle"),
    [
        ({"state": AgentState.WAITING, "box": "half typed"}, "save", Obstacle.DIALOG),
        ({"state": AgentState.BUSY}, "save", Obstacle.BUSY),
        ({"box": "save"}, "save", Obstacle.DRAFT),
        ({}, "!rm x", Obstacle.UNSAFE_TEXT),
    ],
)
def test_nothing_is_typed_past_an_obstacle(pane, guard, scene, words, obstacle):
    vars(pane).update(scene)
    assert (guard.submit(order(words, needs_idle=True)), pane.inputs) == (obstacle, [])


def test_nothing_is_typed_while_another_process_is_typing(pane, guard):
    pane.state = AgentState.BUSY
    (theirs := Lock(f"send-{AGENT.pid}", None)).acquire()
    assert (guard.submit(order()), guard.interrupt(), pane.inputs) == (Obstacle.LOCKED, Obstacle.LOCKED, [])
    theirs.release()


@pytest.mark.parametrize(
    ("mishap", "obstacle", "box"),
    [
        ({"state": AgentState.WAITING}, Obstacle.WITHHELD, "save"),
        ({"box": "save me"}, Obstacle.WITHHELD, "save me"),
        ({"box": ""}, Obstacle.WITHHELD, ""),
        ({"alive": False}, Obstacle.GONE, "save"),
        ({"box": "[Image #1]"}, Obstacle.GARBLED, ""),
        ({"ignores": ["Enter"]}, Obstacle.NOT_TAKEN, "save"),
    ],
)
def test_what_happens_after_the_paste(pane, guard, mishap, obstacle, box):
    pane.on["save"] = mishap
    assert (guard.submit(order()), pane.box, pane.submitted) == (obstacle, box, [])


def test_our_own_words_in_the_box_are_submitted_as_they_are(pane, guard):
    leave_words(pane, guard)
    assert (guard.submit(order()), pane.inputs) == ("save", ["Enter"])


def test_a_dialog_that_opens_while_they_are_erased_gets_no_paste(pane, guard):
    leave_words(pane, guard)
    pane.on["C-u"] = {"state": AgentState.WAITING}
    assert (guard.submit(order("stop")), pane.inputs) == (Obstacle.DIALOG, ["C-u"])


def test_erasing_ends_when_the_user_types(pane, guard):
    leave_words(pane, guard)
    pane.on["C-u"] = {"box": "mine", "key_at": pane.now}
    assert (guard.submit(order("stop")), pane.box) == (Obstacle.DRAFT, "mine")
    assert pane.now < 100 + guarding.ERASE_TIMEOUT


def test_a_hint_with_no_colour_gives_way_and_a_draft_does_not(pane, guard):
    pane.hint = "try this"
    pane.on["C-u"] = {"hint": ""}
    assert guard.submit(order()) == "save"
    pane.box, pane.cursor = "half typed", 0
    assert (guard.submit(order()), pane.box, pane.submitted) == (Obstacle.DRAFT, "half typed", ["save"])


def test_nothing_is_pasted_after_a_space_that_could_not_be_erased(pane, guard):
    pane.hint, pane.refuses = "try this", ["C-u"]
    assert (guard.submit(order()), pane.inputs) == (Obstacle.DRAFT, [" "])


def test_the_test_for_a_hint_erases_nothing_if_the_user_types_meanwhile(pane, guard):
    pane.hint = "try this"
    pane.on[" "] = {"box": " mine"}
    assert (guard.submit(order()), pane.box) == (Obstacle.DRAFT, " mine")


@pytest.mark.parametrize(
    ("state", "refuses", "obstacle"),
    [
        (AgentState.IDLE, [], Obstacle.NOT_BUSY),
        (AgentState.WAITING, [], Obstacle.DIALOG),
        (AgentState.BUSY, ["Escape"], Obstacle.COPY_MODE),
        (AgentState.BUSY, [], None),
    ],
)
def test_escape_goes_only_into_a_running_turn(pane, guard, state, refuses, obstacle):
    pane.state, pane.refuses = state, refuses
    assert (guard.interrupt(), pane.inputs) == (obstacle, [] if obstacle else ["Escape"])
