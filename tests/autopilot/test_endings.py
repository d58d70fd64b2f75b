"""The less usual ways in which a run is refused, wraps up or ends."""

import psutil
import pytest

from sessionwatch.autopilot import machine
from sessionwatch.autopilot.client import why_cannot_decline
from sessionwatch.autopilot.exchange import Inputs
from sessionwatch.model.actions import Action
from sessionwatch.model.agent import Failure
from sessionwatch.model.gauges import Gap, GaugeName
from sessionwatch.model.orders import Obstacle
from sessionwatch.model.run import Bounds, EndReason
from sessionwatch.model.text import Refusal, msg
from tests.support.night import Night
from tests.support.terminal import wait

DELETED = msg("the state folder was deleted")


@pytest.mark.parametrize(
    ("name", "value", "reason"), [("agent", None, "has exited"), ("ctx", Gap.NOT_CONNECTED, "ctx is unknown")]
)
def test_it_does_not_begin_blind(night, name, value, reason):
    setattr(night, name, value)
    with pytest.raises(Refusal, match=reason):
        night.begin()


def test_no_agent_can_decline_nothing(night):
    night.exit()
    assert str(why_cannot_decline(night.snapshot())) == "this agent does not support that"


def test_a_run_that_has_ended_hears_nothing_more(night):
    ended = night.begin().automation.pilot.end(EndReason.USER, msg("you cancelled it"))
    night.user_types()
    assert machine.advance(ended, night.snapshot(), Inputs()) == (ended, None)


def test_an_agent_that_ignores_finish_gets_it_once_and_half_an_hour(night):
    night.begin(bounds=Bounds(seconds=60)).await_prompt()
    night.take_input()
    for _ in range(32):
        night.step(60)
        night.take_input()
        night.work()
    assert (night.sent, night.reason) == (["continue", "finish"], "deadline")


def test_a_finish_that_meets_an_api_error_is_sent_again(night):
    night.begin(bounds=Bounds(seconds=60)).turn(Night.work, lambda _: night.step(60))
    assert [night.turn(Night.fail), night.turn(Night.write, within=60)] == ["finish", "finish"]
    assert night.ends() == "deadline"


def test_with_no_list_there_is_nothing_to_do(desk):
    desk.progress["todo"] = None
    desk.open().ask(Action.AUTOPILOT)
    desk.idle_for(8)
    assert (desk.sent, desk.values("run-ended", "reason")) == ([], ["no-tasks"])
    assert desk.log.endswith("there are no open tasks")


def test_a_full_window_with_no_reset_time_is_not_waited_for(desk):
    desk.five_hour = 90
    gauges = desk.snapshot().gauges
    window = gauges[GaugeName.FIVE_HOUR]
    unknown = window._replace(reading=window.reading._replace(resets_at=None))
    desk.open({"gauges": gauges | {GaugeName.FIVE_HOUR: unknown}}).ask(Action.AUTOPILOT)
    desk.cooperate_for(30)
    assert (desk.sent, desk.values("run-ended", "reason")) == (["finish"], ["quota"])


def test_a_client_that_the_user_has_stopped_ends_the_run_as_the_users_doing(night):
    night.submit = lambda _: Obstacle.STOPPED_BY_YOU
    assert night.begin().ends() == "user"


def test_escape_before_the_save_is_answered_ends_the_run(night):
    night.fill_context()
    assert night.begin().await_prompt()[0] == "save"
    night.take_input()
    night.step()
    night.state, night.doing = "idle", None
    while night.automation.is_cycling:
        night.step()
    assert night.reason == "user"


def test_a_compaction_after_an_overflow_that_never_happens_ends_it_with_that_reason(night):
    night.may_compact_unsaved = True
    night.begin().turn(lambda _: night.fail(Failure("Prompt is too long", is_context_full=True)))
    assert night.await_prompt()[0] == "/compact"
    night.lose_input()
    assert night.ends() == "context-full"


def without_state(night, seconds):
    for _ in range(seconds * 2):
        night.now += 0.5
        if not night.outbox.step(night, seen := night.snapshot()):
            night.automation.step(night, seen, DELETED)
        night.cooperate()
    night.step()


def test_a_run_that_loses_its_state_compacts_nothing(night):
    night.fill_context()
    night.begin().await_prompt()
    without_state(night, 10)
    assert (night.sent, night.reason) == (["save", "save, then pause"], "no-state")
    assert "cycle stopped: the state folder was deleted" in night.log


def test_and_keeps_that_reason_if_its_save_cannot_go(night):
    night.begin().submit = lambda _: Obstacle.REFUSED
    without_state(night, 20)
    assert night.reason == "no-state"


def test_the_check_ends_with_its_run(night):
    night.begin(check="echo $$ > pid.new; mv pid.new pid; exec sleep 600").step()
    check = psutil.Process(
        int(wait(lambda: (night.folder / "pid").exists() and (night.folder / "pid").read_text()))
    )
    night.close()
    try:
        wait(lambda: not check.is_running() or check.status() == psutil.STATUS_ZOMBIE, 10)
    finally:
        if check.is_running():
            check.kill()
