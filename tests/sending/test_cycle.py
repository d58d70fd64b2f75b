"""Each thing that can come between a cycle's steps, and the reason that it then gives."""

import pytest

from sessionwatch.model.actions import Action
from sessionwatch.model.agent import EventKind
from sessionwatch.model.orders import CycleStep, Obstacle
from sessionwatch.model.text import msg
from sessionwatch.sending import cycle
from sessionwatch.sending.cycle import CycleMode
from tests.support.snapshots import PHRASES
from tests.support.world import World


@pytest.fixture
def monitor(desk):
    """Its cycle has just begun, over unsaved work."""
    desk.user_types()
    desk.work()
    desk.end_turn()
    monitor = desk.open()
    monitor.ask(Action.CYCLE)
    return monitor


def reach(desk, monitor, step):
    for _ in range(40):
        if monitor.controller.automation.cycle.step is step:
            return
        desk.cooperate_for(1)
    raise AssertionError(desk.log)


def stopped(desk):
    return desk.log.partition("cycle stopped: ")[2].split("\n")[0]


def make_automatic(monitor):
    automation = monitor.controller.automation
    automation.cycle = automation.cycle._replace(mode=CycleMode(is_automatic=True))


def happens(kind, text=""):
    return lambda desk: desk.happen(kind, text)


def loses_its_files(desk):
    desk.processes[0].seen["phrases"] = {it: words for it, words in PHRASES.items() if it is not Action.CYCLE}


@pytest.mark.parametrize(
    ("step", "mishap", "reason"),
    [
        (CycleStep.SAVE, World.exit, "the agent has exited"),
        (CycleStep.SAVE, World.compact, "the conversation was compacted meanwhile"),
        (CycleStep.SAVE, loses_its_files, "the progress files cannot be read"),
        (CycleStep.SAVING, lambda desk: desk.session.update(id="two"), "the conversation was cleared"),
        (CycleStep.SAVING, World.hit_limit, "08:01"),
        (CycleStep.SAVING, World.lose_input, "it never showed up"),
        (CycleStep.SAVING, happens(EventKind.INTERRUPT), "the turn was interrupted"),
        (CycleStep.SAVING, lambda desk: (desk.take_input(), desk.user_types()), "another prompt came"),
        (CycleStep.COMPACT, World.user_types, "another prompt came in between"),
        (CycleStep.COMPACT, happens(EventKind.INTERRUPT), "the turn was interrupted"),
        (CycleStep.COMPACT, happens(EventKind.LIMIT), "a usage limit is reached"),
        (CycleStep.COMPACT, happens(EventKind.ERROR, "Overloaded"), "the agent reported: Overloaded"),
        (CycleStep.COMPACT, World.wake, "the agent went back to work after the save"),
        (CycleStep.COMPACTING, World.lose_input, "the compaction was cancelled or refused"),
        (CycleStep.RESUMING, World.lose_input, "it never showed up"),
    ],
)
def test_it_stops_and_says_why(desk, monitor, step, mishap, reason):
    reach(desk, monitor, step)
    sent = desk.sent
    mishap(desk)
    desk.idle_for(10)
    assert (reason in stopped(desk), desk.sent) == (True, sent), desk.log


def test_a_cycle_that_is_over_keeps_its_reason(desk):
    over = cycle.begin(desk.snapshot()).stop(msg("you cancelled it"))
    desk.exit()
    assert cycle.advance(over, None, desk.snapshot()) == over


def test_a_step_that_cannot_be_sent_stops_it(desk, monitor):
    desk.submit = lambda _: Obstacle.SYNCHRONIZED
    desk.idle_for(2)
    assert stopped(desk) == "synchronize-panes is on"


def test_a_second_compaction_before_the_resume_changes_nothing(desk, monitor):
    reach(desk, monitor, CycleStep.RESUME)
    before = monitor.controller.automation.cycle
    desk.compact()
    assert cycle.advance(before, None, desk.snapshot()) == before


def test_it_gives_the_files_a_moment_to_show_the_save(desk, monitor):
    reach(desk, monitor, CycleStep.SAVING)
    desk.take_input()
    desk.step()
    before = desk.saved_at
    desk.write()
    desk.end_turn()
    desk.saved_at, after = before, desk.saved_at
    desk.idle_for(1)
    desk.saved_at = after
    desk.cooperate_for(20)
    assert desk.sent == ["save", "/compact", "resume"]


def test_work_after_the_save_gets_one_more_save(desk, monitor):
    for _ in range(2):
        reach(desk, monitor, CycleStep.SAVING)
        for deed in (desk.take_input, desk.write, desk.work, desk.end_turn):
            deed()
        desk.step()
    assert (desk.sent, stopped(desk)) == (
        ["save", "save, then pause"],
        "the agent went back to work after the save",
    )


def test_autopilots_cycle_does_not_wait_for_ever_for_a_pause(desk, monitor):
    make_automatic(monitor)
    reach(desk, monitor, CycleStep.SAVING)
    for deed in (desk.take_input, desk.write, desk.work):
        deed()
    desk.step(470)
    assert not stopped(desk)
    desk.step(20)
    assert stopped(desk) == "the agent did not pause"


def test_the_mod_holds_compaction_during_the_save_and_ends_a_turn_that_goes_on_after_it(desk, monkeypatch):
    calls = []
    for name in ("hold_compaction", "end_turn"):
        monkeypatch.setattr(
            "sessionwatch.sending.router.Router." + name,
            lambda _, *it, name=name: calls.append((name, *it)),
        )
    monitor = desk.open()
    monitor.ask(Action.CYCLE)
    reach(desk, monitor, CycleStep.SAVING)
    for deed in (desk.take_input, desk.work, desk.write):
        deed()
        desk.step()
    assert set(calls) == {("hold_compaction", True)}
    desk.work()
    desk.idle_for(2)
    monitor.ask(Action.CANCEL)
    assert (calls.count(("end_turn",)), calls[-1]) == (1, ("hold_compaction", False))


def test_a_turn_that_has_ended_is_not_ended_again(desk, monitor):
    reach(desk, monitor, CycleStep.SAVING)
    desk.take_input()
    desk.step()
    automation = monitor.controller.automation
    for deed in (desk.write, desk.work, desk.end_turn):
        deed()
    assert not cycle.has_gone_back_to_work(
        automation.cycle, monitor.controller.outbox.sends[-1], desk.snapshot()
    )
