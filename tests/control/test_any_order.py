"""The world checks each send: no /compact unsaved, no resume uncompacted, nothing into a dialog."""

from hypothesis import given, settings
from hypothesis import strategies as st

from sessionwatch.core.message import msg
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


@settings(max_examples=400)
@given(SCRIPTS)
def test_the_cycle_sends_each_step_once_in_order_and_ends(script):
    world = World()
    world.automation.begin_cycle(world.snapshot())
    play(world, script)
    world.cooperate_for(60)
    steps = [text.split(",")[0] for text in world.sent]
    assert steps in (["save", "/compact", "resume"][: len(steps)], ["save", "resume"])
    assert not world.automation.is_cycling


@settings(max_examples=300)
@given(SCRIPTS, st.integers(1, 8), st.lists(st.sampled_from(MOVES[:6]), max_size=2))
def test_autopilot_ends_within_its_steps_whatever_the_agent_does(script, max_steps, habits):
    world = World()
    world.automation.begin_autopilot(world.snapshot(), max_steps)
    try:
        play(world, script)
        for _ in range(300):
            if world.automation.pilot is None:
                break
            play(world, [*((habit, None) for habit in habits), (World.cooperate, 1.1)])
        assert world.automation.pilot is None, world.log
        assert len([text for text in world.sent if text not in ("/compact", "resume")]) <= max_steps
    finally:
        world.automation.halt(msg("you cancelled it"))
