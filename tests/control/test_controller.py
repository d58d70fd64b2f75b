import threading

import pytest

from sessionwatch.config.values import Settings
from sessionwatch.control.controller import Controller
from sessionwatch.control.engine import WORKING_TICK, Engine
from sessionwatch.journal.entries import EntryKind
from sessionwatch.journal.file import JournalReader
from sessionwatch.model.actions import Action
from sessionwatch.model.orders import Obstacle
from sessionwatch.reports.report import latest_run
from sessionwatch.tasks.locate import Scope
from tests.support.snapshots import AGENT
from tests.support.terminal import wait


@pytest.fixture
def monitors(desk):
    return desk.open(), desk.open(), desk.open(read_only=True)


@pytest.mark.parametrize("action", [Action.CONTINUE, Action.CYCLE, Action.AUTOPILOT])
def test_what_was_meant_for_one_agent_does_not_reach_the_next(desk, monitors, action):
    desk.user_types()
    monitors[0].ask(action)
    desk.end_turn()
    desk.agent, desk.session["id"] = AGENT._replace(pid=2), None
    for _ in range(10):
        monitors[0].step()
    assert (desk.sent, "the agent has changed" in monitors[0].log) == ([], True)


def test_a_key_that_needs_the_agent_idle_is_refused_during_a_cycle(desk, monitors):
    monitors[0].ask(Action.CYCLE)
    desk.idle_for(2)
    monitors[0].ask(Action.CONTINUE)
    assert (desk.sent, "continue not sent: the cycle is under way" in monitors[0].log) == (["save"], True)


def test_a_waiting_key_yields_to_the_users_keystrokes(desk, monitors):
    desk.user_types()
    monitors[0].ask(Action.CONTINUE)
    desk.end_turn()
    desk.last_key_at = lambda: desk.now
    for _ in range(20):
        monitors[0].step()
    assert (desk.sent, monitors[0].controller.outbox.waiting.obstacle) == ([], Obstacle.TYPING)


def test_a_read_only_monitor_stops_nothing(desk, monitors):
    desk.user_types()
    monitors[0].ask(Action.CONTINUE)
    monitors[2].ask(Action.STOP)
    monitors[0].step()
    assert monitors[0].controller.outbox.waiting


def test_what_is_asked_sent_proven_and_seen_is_written_once(desk, monitors):
    monitors[0].ask(Action.CONTINUE)
    for happen in (
        desk.take_input,
        desk.open_dialog,
        desk.cooperate,
        desk.tick_task,
        desk.fail,
        desk.compact,
    ):
        happen()
        desk.step()
    kinds = [entry.kind for entry in JournalReader(desk.folder).read()]
    assert kinds == [EntryKind(it) for it in "asked sent proven dialog tick error compaction".split()]  # noqa: SIM905
    assert JournalReader(desk.folder).read()[-1].values["ctx"] == 50
    assert monitors[1].log == monitors[0].log == "continue sent\ncontinue delivered"


class Audience:
    def __getattr__(self, name):
        return lambda *_: None


def test_an_internal_error_halts_everything_and_says_so(desk, blog, monkeypatch):
    engine = Engine(Scope(blog), Settings())
    automation = engine._controller.automation
    automation.begin_cycle(desk.snapshot())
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


def test_a_run_that_moves_to_a_worktree_is_whole_in_both_journals(desk, monitors, tmp_path):
    first = desk.folder
    monitors[0].ask(Action.AUTOPILOT)
    desk.folder = tmp_path / "worktree"
    monitors[0].step()
    monitors[1].ask(Action.STOP)
    monitors[0].step()
    assert [latest_run(folder).reason for folder in (first, desk.folder)] == ["user", "user"]


def test_the_engine_looks_often_only_while_something_waits(desk, blog):
    engine = Engine(Scope(blog), Settings())
    assert engine._tick() is None
    engine._controller.automation.begin_cycle(desk.snapshot())
    assert engine._tick() == WORKING_TICK
    engine.stop()


def test_a_project_with_no_journal_is_not_asked_for_a_report(blog, monkeypatch):
    engine = Engine(Scope(blog), Settings())
    monkeypatch.setattr("sessionwatch.reports.report.RunReader", None)
    assert engine._report(blog) is None
    engine.stop()


def test_a_list_that_has_not_been_read_anew_is_not_compared_again(desk, monkeypatch):
    desk.progress["todo"] = desk.snapshot().progress.todo
    monitor = desk.open()
    monkeypatch.setattr("sessionwatch.control.events.compare", lambda *_: pytest.fail("it was compared"))
    monitor.step()
