"""A command's request, followed to its outcome."""

import pytest

from sessionwatch.config.values import Settings
from sessionwatch.control.asking import UnsavedWork, send_and_wait, send_and_watch
from sessionwatch.journal.file import note
from sessionwatch.journal.turns import UserTurn
from sessionwatch.model.actions import Action
from sessionwatch.model.agent import EventKind
from sessionwatch.model.orders import Phrase, Request
from sessionwatch.model.text import Refusal, msg
from tests.support.desk import DeskMonitor
from tests.support.snapshots import AGENT, PHRASES


def send(desk, action, wait=0, meanwhile=None, seen=None, **fields):
    monitor = DeskMonitor(desk, meanwhile, seen)
    return str(send_and_wait(monitor, Settings(), Request(action, **fields), wait))


@pytest.fixture(autouse=True)
def no_sleep(desk, monkeypatch):
    """Each look at the agent moves the desk's clock on."""
    monkeypatch.setattr("sessionwatch.control.asking.time", desk.clock())


@pytest.mark.parametrize(
    ("seen", "reason"),
    [
        ({"agent": None, "choices": (AGENT, AGENT._replace(pid=2))}, "name one with --pane"),
        ({"agent": None, "warnings": (msg("tmux does not answer"),)}, "tmux does not answer"),
    ],
)
def test_with_no_one_agent_it_says_what_to_do(desk, seen, reason):
    with pytest.raises(Refusal, match=reason):
        send(desk, Action.SAVE, seen=seen)


def test_the_wrong_one_of_resume_and_continue_names_the_right_one(desk):
    with pytest.raises(Refusal, match="Send continue instead"):
        send(desk, Action.RESUME)


def test_it_returns_once_the_words_have_gone_and_raises_if_they_have_not(desk):
    assert send(desk, Action.STATUS) == "status sent"
    with pytest.raises(Refusal, match="the agent is busy"):
        send(desk, Action.VERIFY, wait=3)


def test_it_waits_to_hear_that_a_skill_is_missing(desk):
    desk.submit = lambda order: order.phrase.idle
    seen = {"phrases": PHRASES | {Action.SAVE: Phrase("/track", "/track")}}
    with pytest.raises(Refusal, match="no /track skill"):
        send(desk, Action.SAVE, seen=seen, meanwhile=lambda: desk.happen(EventKind.UNKNOWN_COMMAND))


def test_a_cycle_is_followed_to_its_end(desk):
    assert send(desk, Action.CYCLE, meanwhile=desk.cooperate) == "cycle done"
    assert desk.sent == ["save", "/compact", "resume"]


def test_a_save_that_wrote_nothing_says_where_the_conversation_stands(desk):
    desk.user_types()
    desk.work()
    desk.end_turn()
    desk.write = lambda: None
    with pytest.raises(UnsavedWork) as raised:
        send(desk, Action.CYCLE, meanwhile=desk.cooperate)
    assert raised.value.place == desk.snapshot().place


def test_it_gives_up_on_an_owner_that_took_the_request_and_fell_silent(desk):
    desk.user_types()
    owner, steps = desk.open(), iter([True])
    owner.ask(Action.CONTINUE)
    with pytest.raises(Refusal, match="did not answer"):
        send(desk, Action.VERIFY, wait=5, meanwhile=lambda: next(steps, False) and owner.step())


def test_ctrl_c_withdraws_a_request_that_the_owner_has_taken(desk):
    desk.user_types()
    owner = desk.open()
    owner.ask(Action.CONTINUE)

    def press_ctrl_c():
        owner.step()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        send(desk, Action.VERIFY, wait=60, meanwhile=press_ctrl_c)
    desk.cooperate_for(20)
    assert desk.sent == ["continue"]


@pytest.mark.parametrize("is_recorded", [True, False])
def test_watching_ends_with_the_number_of_the_recorded_turn(desk, is_recorded):
    def meanwhile():
        desk.cooperate()
        if is_recorded and desk.sent:
            note(desk.folder, msg("a turn ended"), UserTurn(7, desk.now, "Take it out"))

    request = Request(Action.NOTE, "Take it out")
    number = send_and_watch(DeskMonitor(desk, meanwhile), Settings(), request, 0, lambda _: None)
    assert number == (7 if is_recorded else None)
