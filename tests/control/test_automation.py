import pytest

from sessionwatch.model.actions import Action
from sessionwatch.model.gauges import Gap
from sessionwatch.model.orders import Order
from tests.support.snapshots import PHRASES
from tests.support.world import World


@pytest.fixture
def world():
    return World()


@pytest.fixture
def flying(world):
    world.automation.begin_autopilot(world.snapshot(), 50)
    return world


def until_sent(world, text):
    for _ in range(100):
        if world.sent[-1:] == [text] and world.inbox:
            return
        world.cooperate_for(1)
    raise AssertionError(world.log)


def test_after_a_minute_the_save_goes_mid_turn_and_asks_for_a_pause(world):
    world.user_types()
    world.automation.begin_cycle(world.snapshot())
    world.idle_for(59)
    assert world.sent == []
    world.idle_for(3)
    world.take_input()
    world.cooperate_for(20)
    assert world.sent == ["save, then pause", "/compact", "resume"]


@pytest.mark.parametrize(("last_tools", "compacts"), [(["work", "write"], True), (["write", "work"], False)])
def test_only_the_last_thing_the_turn_before_did_counts_as_a_save(world, last_tools, compacts):
    world.user_types()
    for tool in last_tools:
        getattr(world, tool)()
    world.end_turn()
    world.automation.begin_cycle(world.snapshot())
    until_sent(world, "save")
    world.take_input()
    world.end_turn()
    world.idle_for(3)
    assert ("/compact" in world.sent, "the save wrote nothing" in world.log) == (compacts, not compacts)


def test_a_dialog_pauses_the_cycle_for_however_long(world):
    world.automation.begin_cycle(world.snapshot())
    until_sent(world, "save")
    world.take_input()
    world.open_dialog()
    world.step(7200)
    world.cooperate_for(20)
    assert world.sent == ["save", "/compact", "resume"]


def test_7d_red_finishes_and_switches_off(flying):
    flying.seven_day = 90
    flying.cooperate_for(40)
    assert (flying.sent, flying.automation.pilot) == (["finish"], None)


def test_5h_red_finishes_rests_and_starts_again(flying):
    flying.five_hour = 90
    flying.cooperate_for(100)
    assert flying.sent == ["finish"]
    flying.five_hour = Gap.RESET
    flying.cooperate_for(12)
    assert flying.sent[:3] == ["finish", "start", "continue"]


def test_the_clients_own_wait_after_a_limit_is_left_alone(flying):
    flying.hit_limit()
    flying.idle_for(100)
    flying.state = "idle"
    flying.idle_for(120)
    assert (flying.sent, flying.automation.pilot.ended) == ([], None)


def test_it_does_not_cycle_twice_in_a_row(flying):
    flying.fill_context()
    until_sent(flying, "resume")
    flying.take_input()
    flying.fill_context()
    flying.cooperate_for(40)
    assert flying.sent == ["save", "/compact", "resume"]
    assert "the context is still nearly full" in flying.log


def test_the_step_limit(world):
    world.automation.begin_autopilot(world.snapshot(), 1)
    world.cooperate_for(40)
    assert (world.sent, "max_steps" in world.log) == (["continue"], True)


def post(world, action, needs_idle=True):
    world.outbox.put(Order(action, PHRASES[action], needs_idle), world, world.snapshot(), is_forced=False)


def test_a_waiting_action_outlasts_a_busy_agent_but_not_a_draft(world):
    world.user_types()
    post(world, Action.DONE)
    world.step(3000)
    world.end_turn()
    world.draft = "half typed"
    world.idle_for(299)
    assert world.outbox.waiting
    world.idle_for(3)
    assert (world.sent, "expired after five minutes: there is a draft" in world.log) == ([], True)


def test_it_goes_five_seconds_after_the_last_keystroke(world):
    world.draft = "half typed"
    post(world, Action.SAVE, needs_idle=False)
    world.step()
    world.draft = ""
    world.idle_for(4.5)
    assert world.sent == []
    world.idle_for(1.5)
    assert world.sent == ["save"]


def test_a_newer_action_replaces_the_waiting_one(world):
    world.user_types()
    post(world, Action.DONE)
    post(world, Action.VERIFY)
    world.cooperate_for(10)
    assert world.sent == ["verify"]


def test_one_that_goes_at_once_leaves_it_waiting(world):
    world.user_types()
    post(world, Action.DONE)
    post(world, Action.STATUS, needs_idle=False)
    world.cooperate_for(20)
    assert world.sent == ["status", "done"]


def test_a_waiting_continue_does_not_outlive_a_compaction(world):
    world.user_types()
    post(world, Action.CONTINUE)
    world.compact()
    world.cooperate_for(10)
    assert (world.sent, "must first reread" in world.log) == ([], True)


def test_text_that_never_reaches_the_transcript_is_reported(world):
    post(world, Action.SAVE)
    world.lose_input()
    world.idle_for(10)
    assert "save failed: it never showed up in the conversation" in world.log


@pytest.mark.parametrize("stop", [World.interrupt, lambda world: world.prompt("stop")])
def test_stopping_the_agent_in_its_pane_cancels_what_waits_for_it(world, stop):
    world.user_types()
    world.automation.begin_cycle(world.snapshot())
    post(world, Action.CONTINUE)
    world.step()
    stop(world)
    world.cooperate_for(20)
    assert (world.sent, world.automation.is_cycling, world.outbox.waiting) == ([], False, None)


def test_escape_before_any_output_cancels_a_waiting_cycle_too(world):
    world.user_types()
    world.automation.begin_cycle(world.snapshot())
    world.step()
    world.state, world.doing = "idle", None
    world.idle_for(6)
    assert (world.sent, "the turn was interrupted" in world.log) == ([], True)
