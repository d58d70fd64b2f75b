import threading

import pytest

from sessionwatch.config.settings import Settings
from sessionwatch.control import controller as controlling
from sessionwatch.control.controller import Controller, Request
from sessionwatch.control.engine import Engine
from sessionwatch.control.sending import router
from sessionwatch.core.actions import Action
from sessionwatch.core.message import msg
from sessionwatch.core.orders import Clearance, Obstacle, Order
from sessionwatch.journal.entries import EntryKind
from sessionwatch.journal.file import JournalReader
from sessionwatch.journal.report import latest_run
from sessionwatch.monitor.scope import Scope
from tests.support.snapshots import AGENT, PHRASES
from tests.support.terminal import wait


class Desk:
    """One process's controller, with the night's agent as its keys."""

    def __init__(self, night, **settings):
        self.night, self.controller = night, Controller(Settings(**settings))

    def step(self, action=None, seconds=0.5):
        self.night.now += seconds
        self.controller.step(self.night.snapshot(), object(), action and Request(action))

    @property
    def log(self):
        return "\n".join(str(it.text) for it in self.controller.journal.entries)


@pytest.fixture
def desks(night, monkeypatch):
    monkeypatch.setattr(router, "Guard", lambda *_: night)
    monkeypatch.setattr(controlling.Automation, "keep_awake", lambda _: None)
    made = [Desk(night), Desk(night), Desk(night, read_only=True)]
    for desk in made:
        desk.step()
    yield made
    for desk in made:
        desk.controller.close(msg("the monitor was closed"))


@pytest.mark.parametrize("action", [Action.CONTINUE, Action.CYCLE, Action.AUTOPILOT])
def test_what_was_meant_for_one_agent_does_not_reach_the_next(night, desks, action):
    night.user_types()
    desks[0].step(action)
    night.end_turn()
    night.agent, night.session["id"] = AGENT._replace(pid=2), None
    for _ in range(10):
        desks[0].step()
    assert (night.sent, "the agent has changed" in desks[0].log) == ([], True)


def test_a_key_that_needs_the_agent_idle_is_refused_during_a_cycle(night, desks):
    for action in (Action.CYCLE, None, None, None, None):
        desks[0].step(action)
    desks[0].step(Action.CONTINUE)
    assert (night.sent, "continue not sent: the cycle is under way" in desks[0].log) == (["save"], True)


def test_a_waiting_key_yields_to_the_users_keystrokes(night, desks):
    night.user_types()
    desks[0].step(Action.CONTINUE)
    night.end_turn()
    night.last_key_at = lambda: night.now
    for _ in range(20):
        desks[0].step()
    assert (night.sent, desks[0].controller.outbox.waiting.obstacle) == ([], Obstacle.TYPING)


def test_a_read_only_monitor_stops_nothing(night, desks):
    night.user_types()
    desks[0].step(Action.CONTINUE)
    desks[2].step(Action.STOP)
    desks[0].step()
    assert desks[0].controller.outbox.waiting


def test_what_is_asked_sent_proven_and_seen_is_written_once(night, desks):
    desks[0].step(Action.CONTINUE)
    for happen in (
        night.take_input,
        night.open_dialog,
        night.cooperate,
        night.tick_task,
        night.fail,
        night.compact,
    ):
        happen()
        for desk in desks:
            desk.step()
    kinds = [entry.kind for entry in JournalReader(night.folder).read()]
    assert kinds == [EntryKind(it) for it in "asked sent proven dialog tick error compaction".split()]  # noqa: SIM905
    assert JournalReader(night.folder).read()[-1].values["ctx"] == 20
    assert desks[1].log == desks[0].log == "continue sent\ncontinue delivered"


class Client:
    """An agent's own channel."""

    def __init__(self, obstacle):
        self.obstacle = obstacle

    def look(self):
        return Clearance(self.obstacle)

    def submit(self, order):
        return self.obstacle


@pytest.mark.parametrize(
    ("obstacle", "is_automatic", "uses_keys"),
    [
        (Obstacle.STOPPED_BY_YOU, False, True),
        (Obstacle.STOPPED_BY_YOU, True, False),
        (Obstacle.REFUSED, False, False),
        (Obstacle.NO_RECEIPT, False, False),
    ],
)
def test_only_a_pressed_key_after_escape_leaves_the_mod_for_the_keys(
    night, desks, monkeypatch, obstacle, is_automatic, uses_keys
):
    monkeypatch.setattr("sessionwatch.control.sending.router.direct_channel", lambda *_: Client(obstacle))
    way = router.Router(AGENT, object(), lambda _: True)
    way.follow(night.snapshot()._replace(direct_channel="mod"))
    way.submit(Order(Action.SAVE, PHRASES[Action.SAVE], is_automatic=is_automatic))
    assert night.sent == ["save"] * uses_keys


class Audience:
    def __getattr__(self, name):
        return lambda *_: None


def test_an_internal_error_halts_everything_and_says_so(night, blog, monkeypatch):
    engine = Engine(Scope(blog), Settings())
    automation = engine._controller.automation
    automation.begin_cycle(night.snapshot())
    monkeypatch.setattr(Controller, "step", lambda *_: 1 / 0)
    engine.start(Audience())
    wait(lambda: engine.view.snapshot.warnings)
    assert ("ZeroDivisionError" in str(engine.view.snapshot.warnings[0]), automation.is_cycling) == (
        True,
        False,
    )
    engine.stop()


def test_a_stalled_engine_can_be_told(blog, monkeypatch):
    engine, go_on = Engine(Scope(blog), Settings()), threading.Event()
    monkeypatch.setattr(Controller, "step", lambda *_: go_on.wait())
    engine.start(Audience())
    wait(lambda: engine.stalled_for() > 0.1)
    go_on.set()
    wait(lambda: engine.stalled_for() == 0)
    engine.stop()


def test_a_run_that_moves_to_a_worktree_is_whole_in_both_journals(night, desks, tmp_path):
    first = night.folder
    desks[0].step(Action.AUTOPILOT)
    night.folder = tmp_path / "worktree"
    desks[0].step()
    desks[1].step(Action.STOP)
    desks[0].step()
    assert [latest_run(folder).reason for folder in (first, night.folder)] == ["user", "user"]
