"""What comes of each kind of request, and why one is refused."""

import pytest

from sessionwatch.agents.registry import DRIVERS
from sessionwatch.model.actions import Action
from sessionwatch.model.agent import Goal, Place
from sessionwatch.model.gauges import Gap
from sessionwatch.model.orders import Obstacle
from sessionwatch.monitor.monitor import disabled, unreachable, words_for
from sessionwatch.sending.notes import MAX_NOTE
from tests.support.desk import Keys
from tests.support.snapshots import AGENT, PHRASES, TALKED, snapshot

NO_VERIFY = {"phrases": {action: it for action, it in PHRASES.items() if action is not Action.VERIFY}}


@pytest.fixture
def monitor(desk):
    return desk.open()


def test_a_read_only_monitor_says_so_and_keeps_no_note(desk):
    monitor = desk.open(read_only=True)
    monitor.ask(Action.NOTE, "hello")
    assert (desk.sent, monitor.controller.notes.all, "read-only" in monitor.log) == ([], (), True)


@pytest.mark.parametrize("text", ["", " \x07 ", "x" * (MAX_NOTE + 1)])
def test_a_note_of_no_or_too_many_characters(desk, monitor, text):
    monitor.ask(Action.NOTE, text)
    assert (desk.sent, "a note has 1 to" in monitor.log) == ([], True)


@pytest.mark.parametrize(("language", "label"), [("en", "not from the user"), ("zh", "用户")])
def test_the_agents_own_note_begins_by_saying_so(desk, language, label):
    desk.open(language=language).ask(Action.NOTE, "yes, drop it", is_from_agent=True)
    assert label in desk.sent[0].partition("yes, drop it")[0]


def test_an_action_that_the_protocol_lacks(desk):
    desk.open(NO_VERIFY).ask(Action.VERIFY)
    assert (desk.sent, "verify not sent: session-protocol has no such" in desk.log) == ([], True)


def test_a_stop_with_no_way_to_the_agent_is_copied_and_still_cancels(desk, monitor):
    desk.user_types()
    monitor.ask(Action.CONTINUE)
    monitor.seen["in_tmux"] = False
    monitor.ask(Action.STOP)
    assert (monitor.controller.to_copy, monitor.controller.outbox.waiting) == ("stop", None)


def test_another_key_is_only_copied(desk):
    monitor = desk.open({"in_tmux": False})
    monitor.ask(Action.AUTO)
    desk.open({"in_tmux": False, "phrases": {}}).ask(Action.AUTOPILOT)
    assert (desk.sent, monitor.controller.to_copy) == ([], "auto-on")
    assert "autopilot cannot start: not inside tmux" in desk.log


def test_an_action_for_an_idle_agent_replaces_a_cycle_that_has_sent_nothing(desk, monitor):
    desk.user_types()
    monitor.ask(Action.CYCLE)
    monitor.ask(Action.VERIFY)
    desk.cooperate_for(20)
    assert (desk.sent, "cycle stopped: a newer action" in desk.log) == (["verify"], True)


def test_a_cycle_replaces_what_waits_but_not_a_note(desk, monitor):
    other = desk.open()
    desk.draft = "half typed"
    monitor.ask(Action.VERIFY)
    other.ask(Action.NOTE, "hello")
    desk.step()
    monitor.ask(Action.CYCLE)
    assert [it.order.action for it in monitor.controller.outbox.queued] == [Action.NOTE]


@pytest.mark.parametrize(("state", "reason"), [("busy", "is busy"), ("waiting", "a dialog is open")])
def test_a_cycle_that_may_not_wait_is_refused_at_once(desk, monitor, state, reason):
    desk.state = state
    monitor.ask(Action.CYCLE, wait=0)
    assert (monitor.controller.automation.is_cycling, reason in desk.log) == (False, True)


def test_a_second_cycle_is_refused(desk, monitor):
    monitor.ask(Action.CYCLE)
    monitor.ask(Action.CYCLE)
    assert "cycle not sent: the cycle is under way" in desk.log


@pytest.mark.parametrize("has_moved_on", [True, False])
def test_compacting_anyway_holds_only_for_the_conversation_that_the_user_saw(desk, monitor, has_moved_on):
    place = desk.snapshot().place
    monitor.ask(Action.CYCLE, is_forced=True, unsaved_at=Place("one", -5) if has_moved_on else place)
    desk.idle_for(2)
    assert (desk.sent, "has moved on" in desk.log) == ([] if has_moved_on else ["/compact"], has_moved_on)


def test_no_cycle_begins_beside_an_active_goal(desk, monitor):
    desk.session["goal"] = Goal("ship it", is_active=True)
    monitor.ask(Action.CYCLE)
    assert (monitor.controller.automation.is_cycling, "active /goal" in desk.log) == (False, True)


@pytest.mark.parametrize("is_active", [True, False])
def test_a_stop_pauses_an_active_goal(desk, monkeypatch, is_active):
    paused = []
    monkeypatch.setattr(DRIVERS["codex"], "pause_goal", lambda agent, _: paused.append(agent.kind))
    desk.agent, desk.session["goal"] = AGENT._replace(kind="codex"), Goal("ship it", is_active=is_active)
    desk.open().ask(Action.STOP)
    assert (paused, "/goal is paused" in desk.log) == (["codex"] * is_active, is_active)


@pytest.mark.parametrize("cancel", [{"action": Action.CANCEL}, {"action": Action.STOP}, "id"])
def test_a_cycle_can_be_cancelled(desk, monitor, cancel):
    desk.user_types()
    monitor.ask(Action.CYCLE, id="mine-1")
    monitor.ask(Action.CANCEL, "another-1")
    assert monitor.controller.automation.is_cycling
    monitor.ask(Action.CANCEL, "mine-1") if cancel == "id" else monitor.ask(**cancel)
    assert (monitor.controller.automation.is_cycling, "cycle stopped: you" in desk.log) == (False, True)


def test_cancel_takes_one_request_by_its_id_or_all_that_wait(desk, monitor):
    desk.draft = "half typed"
    monitor.ask(Action.SAVE, id="first-1")
    monitor.ask(Action.STATUS, id="second-1")
    monitor.ask(Action.CANCEL, "first-1")
    assert [it.order.action for it in monitor.controller.outbox.queued] == [Action.STATUS]
    monitor.ask(Action.CANCEL)
    assert (monitor.controller.outbox.queued, "Nothing is waiting" in desk.log) == ([], False)
    monitor.ask(Action.CANCEL)
    assert "Nothing is waiting" in desk.log


def test_cancel_ends_a_run_only_if_what_waits_is_the_runs(desk, monitor):
    desk.draft = "half typed"
    monitor.ask(Action.AUTOPILOT)
    monitor.ask(Action.STATUS)
    monitor.ask(Action.CANCEL)
    desk.idle_for(3)
    assert monitor.controller.automation.run
    monitor.ask(Action.CANCEL)
    assert desk.values("run-ended", "reason") == ["user"]


def test_the_autopilot_key_is_a_switch_and_the_command_is_not(desk, monitor):
    monitor.ask(Action.AUTOPILOT)
    monitor.ask(Action.AUTOPILOT, wait=0)
    assert ("already running" in desk.log, desk.values("run-ended", "reason")) == (True, [])
    monitor.ask(Action.AUTOPILOT)
    assert desk.values("run-ended", "reason") == ["user"]


@pytest.mark.parametrize("change", ["resumes", "stops_after_task"])
def test_a_run_that_has_ended_cannot_be_changed(desk, monitor, change):
    monitor.ask(Action.AUTOPILOT, **{change: True})
    assert (monitor.controller.automation.run, "the run has ended" in desk.log) == (None, True)


def test_only_the_user_lets_a_paused_run_go_on(desk, monitor):
    monitor.ask(Action.AUTOPILOT)
    desk.user_types()
    desk.step()
    monitor.ask(Action.AUTOPILOT, resumes=True, is_from_agent=True)
    assert (monitor.controller.automation.run.is_paused, "only you can" in desk.log) == (True, True)
    monitor.ask(Action.AUTOPILOT)
    assert not monitor.controller.automation.run.is_paused


def test_interrupt_ends_a_running_turn_and_nothing_else(desk, monitor):
    desk.user_types()
    monitor.ask(Action.INTERRUPT)
    assert (desk.state, desk.sent, "turn interrupted" in desk.log) == ("idle", [], True)
    monitor.ask(Action.INTERRUPT)
    assert "interrupt not sent: the agent is not busy" in desk.log


def test_interrupt_leaves_a_wait_for_a_limit_alone(desk, monitor, monkeypatch):
    monkeypatch.setattr(Keys, "interrupt", lambda _: Obstacle.NO_TMUX)
    desk.hit_limit()
    monitor.ask(Action.INTERRUPT)
    assert "interrupt not sent: the agent is not busy" in desk.log


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({}, "None"),
        ({"agent": None, "choices": (AGENT, AGENT)}, "no agent is chosen"),
        ({"in_tmux": False}, "not inside tmux"),
        ({"agent": None}, "no agent was found"),
        ({"agent": AGENT._replace(pane=None)}, "the agent is not in a pane of this tmux"),
    ],
)
def test_why_no_words_can_reach_the_agent(fields, reason):
    assert str(unreachable(snapshot(**fields))) == reason
    assert str(disabled(Action.CYCLE, snapshot(**fields), read_only=False)) == reason


@pytest.mark.parametrize(
    ("action", "seen", "reason"),
    [
        (Action.CONNECT, snapshot(agent=AGENT._replace(kind="codex")), "this agent needs no set-up"),
        (Action.CONNECT, snapshot(direct_channel="mod"), "the status line is already connected"),
        (Action.CONNECT, snapshot(Gap.NOT_CONNECTED, direct_channel="mod"), "None"),
        (Action.SAVE, snapshot(in_tmux=False), "None"),
    ],
)
def test_why_a_key_is_off(action, seen, reason):
    assert str(disabled(action, seen, read_only=False)) == reason
    assert "read-only" in str(disabled(action, seen, read_only=True))


def test_the_words_that_a_key_would_type():
    seen = snapshot(conversation=TALKED._replace(auto=False), **NO_VERIFY)
    words = [words_for(it, seen) for it in (Action.CYCLE, Action.AUTO, Action.SAVE, Action.VERIFY)]
    assert words == ["save, /compact, resume", "auto-on", "save", None]
