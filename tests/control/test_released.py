"""The first release's state machines, driven as a program written for that release would drive them."""

import pytest
from sessionwatch.control.automation import Automation
from sessionwatch.control.courier import Courier
from sessionwatch.control.orders import Obstacle, Order, Status
from sessionwatch.control.outbox import Outbox

from sessionwatch.control import autopilot, cycle, delivery
from sessionwatch.control.journal import Journal
from sessionwatch.core.actions import Action
from tests.support.snapshots import PHRASES
from tests.support.world import World


class RealClocks(World):
    """As in a real snapshot, the monotonic clock is far from the wall clock."""

    def snapshot(self):
        return super().snapshot()._replace(monotonic=self.now - 1.79e9)


@pytest.fixture
def world():
    return RealClocks()


def carry(world, action):
    return Courier(Order(action, PHRASES[action], True)).attempt(world, world.snapshot())


def moments(world, count):
    for _ in range(count):
        world.cooperate()
        world.now += 0.5
        yield world.snapshot()


def test_a_courier_waits_and_then_gives_a_receipt(world):
    world.user_types()
    courier = Courier(Order(Action.VERIFY, PHRASES[Action.VERIFY], True), is_automatic=True)
    assert (courier.attempt(world, world.snapshot()), courier.obstacle) == (None, Obstacle.BUSY)
    receipt = next(filter(None, (courier.attempt(world, seen) for seen in moments(world, 9))))
    assert (receipt.text, courier.failure, world.sent) == ("verify", None, ["verify"])


@pytest.mark.parametrize("arrives", [True, False])
def test_a_delivery_is_tracked_to_its_end(world, arrives):
    receipt = carry(world, Action.SAVE)
    tracked = delivery.track(delivery.Delivery(receipt, receipt.at), world.snapshot())
    assert tracked.status is Status.SENT
    world.take_input() if arrives else world.lose_input()
    world.now += 9
    tracked = delivery.track(tracked, world.snapshot())
    assert (tracked.status, bool(tracked.failure)) == (
        Status.DELIVERED if arrives else Status.FAILED,
        not arrives,
    )


@pytest.mark.parametrize("writes", [True, False])
def test_the_cycle(world, writes):
    world.user_types()
    world.work()
    world.end_turn()
    world.write = world.write if writes else lambda: None
    state = cycle.begin(world.snapshot())
    for seen in moments(world, 30):
        state = cycle.advance(state, seen)
        if order := cycle.order_for(state, seen):
            state = cycle.sent(state, Courier(order).attempt(world, seen), seen)
    expected = (["save", "/compact", "resume"], cycle.Step.DONE) if writes else (["save"], cycle.Step.UNSAVED)
    assert (world.sent, state.step) == expected
    assert cycle.can_compact_anyway(state, world.snapshot()) is not writes


def fly(world, max_steps=50, mishap=lambda: None):
    assert autopilot.why_not(world.snapshot()) is None
    pilot, turning = autopilot.begin(world.snapshot(), max_steps), None
    for seen in moments(world, 200):
        pilot, advice = autopilot.advance(pilot, seen, is_occupied=bool(turning))
        if turning:
            turning = cycle.advance(turning, seen)
            if order := cycle.order_for(turning, seen):
                turning = cycle.sent(turning, Courier(order).attempt(world, seen), seen)
            turning = None if turning.step.is_over else turning
        elif advice and advice.action is Action.CYCLE:
            turning, pilot = cycle.begin(seen), autopilot.moved(pilot, advice.action, None, seen)
        elif advice:
            pilot = autopilot.moved(pilot, advice.action, carry(world, advice.action), seen)
            mishap()
    return pilot


def test_autopilot_works_through_a_list_with_a_cycle_in_it(world):
    pilot = fly(world)
    assert world.sent == ["continue", "continue", "save", "/compact", "resume", "continue", "finish"]
    assert str(pilot.off) == "every task is done"


def test_autopilot_keeps_to_its_steps(world):
    pilot = fly(world, 1)
    assert (world.sent, pilot.steps_left, "max_steps" in str(pilot.off)) == (["continue"], 0, True)


def test_autopilot_switches_off_at_an_interrupt(world):
    pilot = fly(world, mishap=lambda: (world.take_input(), world.interrupt()))
    assert (world.sent, str(pilot.off)) == (["continue"], "you interrupted the turn")


def test_the_outbox_and_automation_take_their_old_arguments(world):
    journal = Journal()
    outbox = Outbox(journal)
    outbox.expect(carry(world, Action.STATUS), world.snapshot())
    automation = Automation(journal, outbox)
    for index, seen in enumerate(moments(world, 30)):
        if index == 3:
            automation.begin_cycle(seen)
        outbox.step(world, seen)
        automation.step(world, seen)
    assert (world.sent, outbox.waiting, outbox.deliveries) == (
        ["status", "save", "/compact", "resume"],
        None,
        [],
    )
    assert [str(it.text) for it in journal.entries if it.status is Status.DELIVERED] == [
        "status delivered",
        "cycle done",
    ]
