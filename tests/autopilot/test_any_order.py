"""The world checks each send: no /compact unsaved, no resume uncompacted, nothing into a dialog."""

import re
from itertools import chain, cycle

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sessionwatch.model.agent import EventKind
from sessionwatch.model.run import Bounds
from sessionwatch.model.tasks import TaskState
from tests.support.night import Night
from tests.support.snapshots import NOW
from tests.support.world import World

MISHAPS = (
    "take_input lose_input work write tick_task end_turn compact interrupt fail open_dialog hit_limit "
    "user_types wake fill_context exit"
)
MOVES = [getattr(World, name) for name in MISHAPS.split()] + [World.cooperate] * 25
# A pause of None: the monitor does not get to look between this move and the next.
SCRIPTS = st.lists(
    st.tuples(st.sampled_from(MOVES), st.sampled_from([None, 0.3, 1.1, 1.1, 5, 70])), min_size=12, max_size=70
)


def play(world, script):
    for move, pause in script:
        move(world)
        if pause:
            world.step(pause)


@settings(max_examples=200)
@given(SCRIPTS)
def test_the_cycle_sends_each_step_once_in_order_and_ends(script):
    world = World()
    world.automation.begin_cycle(world.snapshot())
    play(world, script)
    world.cooperate_for(60)
    steps = [text.split(",")[0] for text in world.sent]
    assert steps in (["save", "/compact", "resume"][: len(steps)], ["save", "resume"])
    assert not world.automation.is_cycling


DEEDS = (
    "take_input lose_input work write commit tick_task untick block ask end_turn interrupt fail open_dialog "
    "hit_limit user_types wake fill_context exit crash come_back"
)
NIGHT_MOVES = [getattr(Night, name) for name in DEEDS.split()]
NIGHTS = st.lists(
    st.tuples(
        st.sampled_from(NIGHT_MOVES + [Night.cooperate] * 30), st.sampled_from([None, 0.3, 1.1, 1.1, 5, 130])
    ),
    max_size=50,
)
HABITS = st.lists(
    st.sampled_from([Night.work, Night.commit, Night.tick_task, Night.ask, Night.fail]), max_size=2
)


def states(night):
    return set(night.tasks.values())


def has_happened(night, kind, text=None):
    return any(event.kind is kind and text in (None, event.text) for event in night.events)


IS_TRUE = {
    "complete": lambda night, _: states(night) == {TaskState.DONE},
    "deadline": lambda night, _: night.now >= NOW + 3000,
    "steps": lambda night, steps: night.log.count("autopilot: ") >= steps,
    "stuck": lambda night, _: "the context is still nearly full" in night.log or len(night.sent) >= 3,
    "needs-you": lambda night, _: TaskState.BLOCKED in states(night) and TaskState.OPEN not in states(night),
    "unsaved": lambda night, _: "save, then pause" in night.sent,
    "user": lambda night, _: has_happened(night, EventKind.INTERRUPT) or "within an hour" in night.log,
    "agent-exited": lambda night, _: night.agent is None,
    "undelivered": lambda night, _: len(night.sent) >= 3,
}


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(script=NIGHTS, max_steps=st.integers(1, 12), habits=HABITS)
def test_every_run_ends_or_waits_for_a_stated_reason_and_the_reason_is_true(
    monkeypatch, script, max_steps, habits
):
    night = Night(monkeypatch).begin(max_steps, Bounds(seconds=3000))
    silent_for = 0
    try:
        for move, pause in chain(script, cycle([*((habit, None) for habit in habits), (Night.cooperate, 2)])):
            move(night)
            if pause is None:
                continue
            sent = len(night.sent)
            night.step(60 if night.pause else pause)
            if night.reason:
                break
            is_silent = night.state == "idle" and sent == len(night.sent) and not night.pause
            silent_for = silent_for + min(pause, 2) if is_silent and move is Night.cooperate else 0
            assert silent_for < 20 and night.now < NOW + 12_000, night.log
        assert IS_TRUE[night.reason](night, max_steps), night.log
        assert set(re.findall(r"autopilot: (\w+)", night.log)[max_steps:]) <= {"finish", "resume"}
    finally:
        night.close()
