"""One send: when it may go, which way it takes, and what proves it."""

import pytest

from sessionwatch.changes.untold import add_untold
from sessionwatch.model.actions import Action
from sessionwatch.model.agent import EventKind
from sessionwatch.model.orders import Clearance, Obstacle, Order, Phrase, Request
from sessionwatch.sending import router
from tests.support.snapshots import AGENT, PHRASES
from tests.support.world import World


@pytest.fixture
def world():
    return World()


def put(world, action, words=None, wait=None, is_forced=False, **fields):
    order = Order(action, Phrase(words, words) if words else PHRASES[action], **fields)
    world.outbox.put(order, world, world.snapshot(), is_forced=is_forced, request=Request(action, wait=wait))
    return world.outbox.sends[-1]


def test_a_pressed_key_goes_at_once_and_one_that_waited_lets_the_way_settle(world):
    put(world, Action.STATUS)
    put(world, Action.VERIFY, needs_idle=True)
    world.take_input()
    world.end_turn()
    world.idle_for(1)
    assert world.sent == ["status"]
    world.idle_for(0.5)
    assert world.sent == ["status", "verify"]


def test_a_waiting_send_looks_at_the_pane_five_times_a_second_at_most(world):
    looks, inspect = [], world.inspect
    world.draft = "half typed"
    put(world, Action.SAVE)
    world.inspect = lambda order: looks.append(order) or inspect(order)
    for _ in range(16):
        world.step(1 / 16)
    assert len(looks) == 4


def test_a_usage_limit_refuses_it_and_names_the_reset(world):
    world.hit_limit()
    assert "08:01" in str(put(world, Action.SAVE).failure)


def test_it_waits_for_the_state_as_well_as_for_the_screen(world):
    """The screen can show a prompt while the client says that it is busy, or has a dialog open."""
    world.user_types()
    send = put(world, Action.VERIFY, needs_idle=True)
    world.inspect = lambda _: Clearance(None)
    for state, obstacle in (("busy", Obstacle.BUSY), ("waiting", Obstacle.DIALOG)):
        world.state = state
        world.idle_for(3)
        assert (world.sent, send.obstacle) == ([], obstacle)


@pytest.mark.parametrize(
    ("obstacle", "words"),
    [(Obstacle.WITHHELD, "the same key"), (Obstacle.SYNCHRONIZED, "synchronize-panes is on")],
)
def test_what_waiting_would_not_mend_fails_at_once(world, obstacle, words):
    world.submit = lambda _: obstacle
    assert words in str(put(world, Action.SAVE).failure)


def test_a_pane_with_its_input_off_is_given_a_moment(world):
    world.inspect = lambda _: Clearance(Obstacle.INPUT_OFF)
    send = put(world, Action.SAVE)
    world.idle_for(4)
    assert send.failure is None
    world.idle_for(2)
    assert send.failure == Obstacle.INPUT_OFF.value


def test_a_commands_wait_runs_out(world):
    world.draft = "half typed"
    send = put(world, Action.SAVE, wait=3)
    world.idle_for(3)
    assert send.failure == Obstacle.DRAFT.value


@pytest.mark.parametrize("is_forced", [True, False])
def test_unsaved_work_is_compacted_only_by_force(world, is_forced):
    world.user_types()
    world.work()
    world.end_turn()
    world.may_compact_unsaved = True
    put(world, Action.COMPACT, is_forced=is_forced)
    assert (world.sent, "not saved" in world.log) == (["/compact"] * is_forced, not is_forced)


def test_only_one_send_goes_on_one_snapshot(world):
    world.draft = "half typed"
    for asker in ("first", "second"):
        put_for(world, asker, Action.STATUS)
    world.draft = ""
    while not world.sent:
        world.step()
    assert world.sent == ["status"]


def put_for(world, asker, action, **fields):
    order, request = Order(action, PHRASES[action], **fields), Request(action, id=f"{asker}-1")
    world.outbox.put(order, world, world.snapshot(), is_forced=False, request=request)


@pytest.mark.parametrize("obstacle", [Obstacle.DRAFT, Obstacle.COPY_MODE])
@pytest.mark.parametrize("ticks", range(8, 12))
def test_waiting_sends_go_in_order_whichever_sees_the_way_clear_first(world, obstacle, ticks):
    draft = "half typed" if obstacle is Obstacle.DRAFT else ""
    world.inspect = lambda _: Clearance(obstacle, draft)
    put_for(world, "first", Action.STATUS)
    world.step(1 / 8)
    put_for(world, "second", Action.VERIFY)
    for _ in range(ticks):
        world.step(1 / 16)
    del world.inspect
    for _ in range(7 * 16):
        world.step(1 / 16)
    assert world.sent == ["status", "verify"]


def test_a_send_that_waits_for_the_turn_to_end_does_not_hold_up_one_that_can_join_it(world):
    world.user_types()
    world.draft = "half typed"
    put_for(world, "first", Action.VERIFY, needs_idle=True)
    put_for(world, "second", Action.STATUS)
    world.draft = ""
    world.idle_for(3)
    assert world.sent == ["status"]


def test_a_send_fails_with_its_agent_before_and_after_it_has_gone(world):
    put(world, Action.STATUS)
    put(world, Action.VERIFY, needs_idle=True)
    world.exit()
    world.step()
    assert world.log.splitlines()[1:] == [
        f"{it}: the agent has exited" for it in ("status failed", "verify not sent")
    ]


@pytest.mark.parametrize(
    ("action", "words", "event", "reason"),
    [
        (Action.SAVE, "/track save", EventKind.UNKNOWN_COMMAND, "the agent has no /track skill"),
        (Action.SAVE, "/track save", None, "nothing came of /track"),
        (Action.COMPACT, None, None, "the compaction was cancelled or refused"),
    ],
)
def test_why_words_that_went_have_no_proof(world, action, words, event, reason):
    send = put(world, action, words, is_forced=True)
    world.lose_input()
    if event:
        world.happen(event)
    world.idle_for(9)
    assert reason in str(send.failure)


class Mod:
    """An agent's own channel, which records what it is asked."""

    def __init__(self):
        self.obstacle, self.orders = None, []

    def look(self):
        return Clearance(self.obstacle)

    def submit(self, order):
        self.orders.append(order.phrase.idle)
        return self.obstacle or order.phrase.idle

    def interrupt(self):
        return self.obstacle


@pytest.fixture
def mod(monkeypatch):
    mod = Mod()
    monkeypatch.setattr(router, "direct_channel", lambda *_: mod)
    return mod


def way_to(desk, agent=AGENT, direct_channel="mod", **following):
    way = router.Router(agent, object(), desk.snapshot(), "en")
    way.follow(desk.snapshot()._replace(direct_channel=direct_channel), **following)
    return way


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
    desk, mod, obstacle, is_automatic, uses_keys
):
    mod.obstacle = obstacle
    way_to(desk).submit(Order(Action.SAVE, PHRASES[Action.SAVE], is_automatic=is_automatic))
    assert desk.sent == ["save"] * uses_keys


@pytest.mark.parametrize("setting", [{"direct_channel": None}, {"is_state_lost": True}])
def test_the_keys_are_used_when_the_mod_is_off_or_its_folder_is_lost(desk, mod, setting):
    way_to(desk, **setting).submit(Order(Action.SAVE, PHRASES[Action.SAVE]))
    assert (desk.sent, mod.orders) == (["save"], [])


def test_with_neither_nothing_goes(desk):
    way = way_to(desk, AGENT._replace(pane=None), direct_channel=None)
    assert way.submit(Order(Action.SAVE, PHRASES[Action.SAVE])) is Obstacle.GONE


def test_escape_reaches_what_the_mod_cannot_interrupt(desk, mod):
    desk.user_types()
    mod.obstacle = Obstacle.NO_TURN
    assert (way_to(desk).interrupt(), desk.state) == (None, "idle")


class ModWithContext(Mod):
    def guide_compactions(self, instructions, afterwards):
        self.afterwards = afterwards


@pytest.mark.parametrize("has_mod", [True, False])
def test_the_agent_hears_of_an_undo_once_and_not_in_a_compaction(desk, monkeypatch, has_mod):
    mod = ModWithContext()
    monkeypatch.setattr(router, "direct_channel", lambda *_: mod)
    add_untold(desk.folder, [(1, "T1")], is_undone=True)
    monitor = desk.open({"direct_channel": "mod" if has_mod else None})
    for action in (Action.COMPACT, Action.STATUS, Action.SAVE):
        monitor.ask(action, is_forced=True)
    heard = mod.orders if has_mod else desk.prompts
    assert ("/compact" in heard, sum("undid the work" in it for it in heard)) == (True, 1)
