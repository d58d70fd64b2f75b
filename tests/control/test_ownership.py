"""Several processes and one agent: who sends, and what becomes of a request when its sender goes."""

import os
import pickle
import shutil
from pathlib import Path

import pytest

from sessionwatch import state
from sessionwatch.control.engine import view_of
from sessionwatch.control.inbox import Inbox
from sessionwatch.journal.file import JournalReader
from sessionwatch.model.actions import Action
from sessionwatch.model.orders import Obstacle, Request
from sessionwatch.model.run import Bounds
from sessionwatch.model.text import Refusal, msg
from sessionwatch.monitor.owner_file import OwnerFile, agent_name, run_status, to_json
from tests.support.projects import write
from tests.support.snapshots import AGENT

OUTSIDE_TMUX = {"in_tmux": False}
"""What a process sees that cannot reach the agent's pane."""


@pytest.fixture
def owner(desk):
    """It has a `continue` waiting for the end of a turn."""
    desk.user_types()
    owner = desk.open()
    owner.ask(Action.CONTINUE)
    assert owner.is_owner
    return owner


@pytest.fixture
def other(desk, owner):
    return desk.open()


def pending():
    return [it.request.action for it in Inbox(AGENT.name).pending()]


def block(kind):
    """Puts a file where a part of the state folder should be, so that nothing can be written there."""
    shutil.rmtree(folder := state.state_folder(kind), ignore_errors=True)
    Path(folder).touch()


def test_an_idle_monitor_is_in_nobodys_way(desk):
    first, second = desk.open(), desk.open()
    first.ask(Action.STATUS)
    desk.cooperate_for(3)
    second.ask(Action.SAVE)
    assert (desk.sent, first.is_owner, second.is_owner, pending()) == (["status", "save"], False, True, [])


def test_only_the_owner_sends_and_everyone_sees_what_waits(desk, owner, other):
    other.ask(Action.STATUS)
    assert (desk.sent, pending()) == ([], [Action.STATUS])
    assert view_of(other.controller, other.snapshot()).waiting == (Action.CONTINUE, Obstacle.BUSY)
    desk.step()
    assert (desk.sent, pending(), "status sent" in other.log) == (["status"], [], True)


def test_looking_for_another_owner_does_not_give_up_the_lock(desk, owner):
    assert not owner.controller.ownership.file.has_other_owner()
    assert OwnerFile(AGENT.name).has_other_owner()


def test_requests_are_taken_in_the_order_that_they_were_made(desk, owner, other):
    other.ask(Action.STATUS)
    owner.ask(Action.SAVE)
    desk.step()
    assert desk.sent == ["status", "save"]


def test_a_stop_in_the_inbox_holds_back_work_that_was_about_to_go(desk, owner, other):
    desk.end_turn()
    inspect = desk.inspect

    def stop_at_the_last_moment(order):
        if owner.controller.outbox.waiting.obstacle is Obstacle.SETTLING and not pending():
            other.step(Request(Action.STOP), seconds=0)
        return inspect(order)

    desk.inspect = stop_at_the_last_moment
    owner.step()
    owner.step(seconds=2)
    desk.inspect = inspect
    desk.idle_for(3)
    assert (desk.sent, "continue not sent: you pressed stop" in desk.log) == (["stop"], True)


def test_a_request_is_carried_out_or_withdrawn_and_never_both(desk, owner, other, monkeypatch):
    other.ask(Action.STATUS)
    listed = Inbox(AGENT.name).pending()
    other.close()
    monkeypatch.setattr(Inbox, "pending", lambda _: listed)
    owner.step()
    assert desk.sent == []


def test_a_stop_outlives_its_asker(desk, owner, other):
    other.ask(Action.STOP)
    other.close()
    owner.step()
    assert desk.sent == ["stop"]


def test_a_suspended_owner_is_given_up_on(desk, owner, other):
    other.ask(Action.STATUS)
    other.step(seconds=14)
    assert "did not answer" not in other.log
    other.step(seconds=2)
    owner.step()
    assert (desk.sent, "status not sent: the other sessionwatch process" in other.log) == ([], True)


def test_a_stop_goes_round_a_suspended_owner_and_cancels_its_plans(desk, owner, other):
    other.ask(Action.STOP)
    other.step(seconds=4)
    assert desk.sent == ["stop"]
    owner.step()
    assert (desk.sent, "continue not sent: you pressed stop" in desk.log) == (["stop"], True)


def test_a_process_that_goes_round_the_owner_leaves_its_file_alone(desk, owner, other):
    before = OwnerFile(AGENT.name).read()
    other.ask(Action.STOP)
    other.step(seconds=4)
    assert other.controller.ownership.state_failure is None
    other.close()
    assert (desk.sent, OwnerFile(AGENT.name).read()) == (["stop"], before)


@pytest.mark.parametrize(("action", "is_waiting"), [(Action.STATUS, True), (Action.STOP, False)])
def test_an_old_request_sends_nothing_but_an_old_stop_still_cancels(desk, owner, other, action, is_waiting):
    other.ask(action)
    other.kill()
    owner.step(seconds=31)
    assert (desk.sent, bool(owner.controller.outbox.waiting)) == ([], is_waiting)


def test_nobody_inherits_a_dead_owners_send(desk, owner, other):
    owner.kill()
    desk.cooperate_for(20)
    assert (desk.sent, desk.log.count("continue not sent"), "died" in desk.log) == ([], 1, True)
    assert not OwnerFile(AGENT.name).read()


@pytest.mark.parametrize("going", ["kill", "close"])
def test_an_asker_carries_its_own_request_on(desk, owner, other, going):
    other.ask(Action.VERIFY)
    desk.step()
    getattr(owner, going)()
    desk.cooperate_for(20)
    assert (desk.sent, "died" in desk.log) == (["verify"], going == "kill")


def test_an_asker_that_slept_through_its_owners_death_does_not_ask_again(desk, owner, other):
    other.ask(Action.VERIFY)
    desk.step()
    owner.kill()
    desk.open()
    desk.now += 10
    desk.cooperate_for(20)
    assert desk.sent == []


@pytest.mark.parametrize("is_death_known", [False, True])
def test_nobody_asks_again_after_a_stop(desk, owner, other, is_death_known):
    other.ask(Action.VERIFY)
    desk.step()
    third = desk.open()
    owner.kill()
    if is_death_known:
        third.step()
    third.ask(Action.AUTOPILOT, only_halts=True)
    desk.cooperate_for(20)
    assert desk.sent == []


@pytest.mark.parametrize("has_arrived", [True, False])
def test_words_that_may_have_gone_are_looked_for_and_never_sent_again(desk, owner, other, has_arrived):
    submit = desk.submit

    def die(order):
        if has_arrived:
            submit(order)
        raise SystemExit

    other.ask(Action.STATUS)
    desk.submit = die
    with pytest.raises(SystemExit):
        owner.step()
    owner.kill()
    desk.submit = submit
    desk.cooperate_for(30)
    outcome = "status delivered" if has_arrived else "status failed"
    assert (desk.sent, outcome in other.log) == (["status"] * has_arrived, True)


def test_a_dead_owners_cycle_stops_where_it_was(desk):
    owner, other = desk.open(), desk.open()
    other.ask(Action.CYCLE)
    other.kill()
    owner.step()
    owner.ask(Action.CYCLE)
    desk.idle_for(2)
    owner.kill()
    desk.open()
    desk.cooperate_for(30)
    assert (desk.sent, desk.log.count("cycle stopped: the sessionwatch process")) == (["save"], 2)


def test_a_dead_owners_run_is_ended_with_an_alert(desk):
    owner, other = desk.open(), desk.open()
    owner.ask(Action.AUTOPILOT)
    owner.kill()
    assert run_status(desk.snapshot()) is None
    desk.cooperate_for(20)
    assert (desk.sent, desk.values("run-ended", "reason")) == ([], ["interrupted"])
    assert [str(it.text) for it in other.controller.automation.alerts] == ["autopilot off: its process died"]


@pytest.mark.parametrize("age", [0, 20])
def test_no_file_can_start_a_run_even_in_the_owners_own_name(desk, owner, age):
    request = Request(
        Action.AUTOPILOT, bounds=Bounds(check="touch ran"), id=desk.values("asked", "request")[0]
    )
    content = {"at": desk.now - age, "request": to_json(request), "project": str(desk.folder)}
    state.save(state.state_file("requests", f"{AGENT.name}_1"), content)
    desk.cooperate_for(80)
    assert (desk.values("run-started", "check"), (desk.folder / "ran").exists()) == ([], False)
    assert ("autopilot cannot start" in desk.log, desk.sent) == (True, ["continue"])


def test_a_run_lives_in_the_process_that_asked_for_it_and_its_check_in_no_file(desk, owner, other):
    other.ask(Action.AUTOPILOT, bounds=Bounds(check="true # secret"))
    assert "secret" not in Path(Inbox(AGENT.name).pending()[0].path).read_text()
    for _ in range(3):
        owner.step()
    desk.idle_for(2)
    assert (other.controller.automation.pilot.rules.check, owner.is_owner) == ("true # secret", False)
    assert other.controller.outbox.waiting.order.action is Action.CONTINUE


@pytest.mark.parametrize(
    ("first", "reason"), [(Action.AUTOPILOT, "already running"), (Action.CYCLE, "cycle")]
)
def test_a_run_cannot_start_beside_a_run_or_another_process_s_cycle(desk, first, reason):
    owner, other = desk.open(), desk.open()
    owner.ask(first)
    other.ask(Action.AUTOPILOT, wait=0)
    desk.step()
    assert (other.controller.automation.run, owner.is_owner) == (None, True)
    assert reason in desk.log.partition("autopilot cannot start")[2]


def test_a_process_that_cannot_reach_the_agent_uses_an_owner_that_can(desk, owner):
    desk.open(OUTSIDE_TMUX).ask(Action.STATUS)
    desk.step()
    assert desk.sent == ["status"]


def test_it_never_becomes_the_owner_itself(desk, owner, other):
    outsider = desk.open(OUTSIDE_TMUX)
    other.ask(Action.STATUS)
    owner.kill()
    outsider.step()
    desk.step()
    assert desk.sent == ["status"]


def test_with_no_owner_it_copies_the_words(desk):
    outsider = desk.open(OUTSIDE_TMUX)
    outsider.ask(Action.SAVE)
    assert (outsider.controller.to_copy, pending(), "not sent" in desk.log) == ("save", [], False)


def test_the_outcome_reaches_an_asker_in_another_project(desk, owner):
    elsewhere = desk.folder / "docs"
    asker = desk.open({"project": elsewhere})
    asker.ask(Action.STATUS)
    desk.cooperate_for(6)
    assert [it.kind for it in JournalReader(elsewhere).read() if "status" in str(it.text)] == [
        "asked",
        "sent",
        "proven",
    ]


def test_a_stop_reaches_a_run_whose_agent_has_crashed(desk):
    owner = desk.open()
    owner.ask(Action.AUTOPILOT)
    desk.agent, desk.session["has_crashed"] = None, True
    desk.idle_for(5)
    assert agent_name(desk.snapshot()._replace(choices=(AGENT, AGENT))) is None
    desk.open().ask(Action.STOP)
    desk.step()
    assert desk.values("run-ended", "reason") == ["user"]


def test_a_send_that_waits_for_an_agent_that_exits_is_reported_by_its_own_process(desk, owner, other):
    desk.agent = None
    other.step()
    desk.step()
    assert ("continue not sent: the agent has exited" in desk.log, "died" in desk.log) == (True, False)


def test_a_monitor_reports_a_run_that_died_together_with_its_agent(desk):
    owner, other = desk.open(), desk.open()
    owner.ask(Action.AUTOPILOT)
    owner.kill()
    desk.agent, desk.folder = None, desk.folder / "elsewhere"
    other.step()
    assert "its process died" in desk.log


@pytest.mark.parametrize("action", [Action.STATUS, Action.STOP])
def test_with_no_inbox_only_a_stop_goes_past_the_owner(desk, owner, other, action):
    block("requests")
    other.ask(action)
    assert (desk.sent, "cannot write" in other.log) == ([action] * (action is Action.STOP), action != "stop")


@pytest.mark.parametrize("content", [None, 7, [["nonsense"]], {"a": 1}])
def test_a_damaged_file_reads_as_nothing_under_way(desk, content):
    state.save(OwnerFile(AGENT.name).path, {"doing": content, "unfinished": content})
    state.save(state.state_file("requests", f"{AGENT.name}_1"), {"request": content})
    desk.open().ask(Action.SAVE)
    assert desk.sent == ["save"]


@pytest.mark.parametrize("part", ["owners", "journal"])
def test_a_run_that_cannot_keep_its_state_has_the_agent_save_and_ends(desk, part):
    owner = desk.open()
    owner.ask(Action.AUTOPILOT)
    block(part)
    desk.cooperate_for(40)
    assert (desk.sent[-1], owner.controller.automation.run) == ("save, then pause", None)
    assert "autopilot off: it cannot keep a record of the run" in owner.log


def test_a_run_whose_state_folder_is_deleted_is_not_taken_for_dead(desk):
    owner, other = desk.open(), desk.open()
    owner.ask(Action.AUTOPILOT)
    shutil.rmtree(state.state_root())
    desk.cooperate_for(20)
    assert (desk.sent, desk.values("run-ended", "reason")) == (["save, then pause"], ["no-state"])
    assert "the state folder was deleted" in other.log


def test_it_leaves_the_file_to_a_process_that_took_the_new_lock_first(desk):
    owner, other = desk.open(), desk.open()
    owner.ask(Action.AUTOPILOT)
    desk.user_types()
    shutil.rmtree(state.state_root())
    other.ask(Action.VERIFY)
    owner.step()
    assert OwnerFile(AGENT.name).status().run is None


def test_a_second_run_in_one_working_tree_is_refused_and_one_in_another_is_not(desk):
    for name in (".git/HEAD", "app/main.py", "worktree/.git"):
        write(desk.folder / name, "")
    first = desk.open()
    second = desk.open({"agent": AGENT._replace(pid=2), "project": desk.folder / "app"})
    third = desk.open({"agent": AGENT._replace(pid=3), "project": desk.folder / "worktree"})
    for process in (first, second, third):
        process.ask(Action.AUTOPILOT)
    assert [bool(it.controller.automation.run) for it in (first, second, third)] == [True, False, True]
    assert "another autopilot is running in this working tree" in second.log


def test_a_run_is_handed_over_with_its_lock_and_its_cycle(desk):
    first, second = desk.open(), desk.open()
    desk.fill_context()
    first.ask(Action.AUTOPILOT)
    desk.idle_for(4)
    assert desk.sent == ["save"]

    def start_process(start):
        handover, lock = pickle.loads(pickle.dumps(start))
        second.controller.take_over(handover, os.dup(lock), second.snapshot(), object())

    first.controller.hand_over(start_process)
    assert OwnerFile(AGENT.name).has_other_owner()
    first.close()
    desk.cooperate_for(14)
    assert (desk.sent[:3], desk.values("run-ended", "reason")) == (["save", "/compact", "resume"], [])


@pytest.mark.parametrize("error", [Refusal(msg("its process died")), OSError()])
def test_a_run_that_cannot_be_handed_over_goes_on_here(desk, error):
    def start_process(_):
        raise error

    owner = desk.open()
    owner.controller.hand_over(start_process)  # with no run there is nothing to start
    owner.ask(Action.AUTOPILOT)
    with pytest.raises(type(error)):
        owner.controller.hand_over(start_process)
    desk.idle_for(4)
    assert (desk.sent, owner.is_owner) == (["continue"], True)


def test_a_run_cannot_be_taken_over_with_no_agent(desk):
    desk.agent = None
    with pytest.raises(Refusal, match="no agent was found"):
        desk.open().controller.take_over(None, None, desk.snapshot(), None)
