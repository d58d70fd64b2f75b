import pytest

from sessionwatch.core.activity import Job
from sessionwatch.core.conversation import EventKind, Failure
from sessionwatch.core.gauges import Gap
from sessionwatch.core.message import Refusal
from sessionwatch.core.orders import Obstacle
from sessionwatch.core.run import Bounds
from sessionwatch.core.tasks import TaskState
from sessionwatch.journal.entries import EntryKind
from tests.support.night import Night
from tests.support.terminal import wait

TICK, WORK, WRITE, COMMIT = Night.tick_task, Night.work, Night.write, Night.commit


def replace_task(night):
    night.write()
    night.tasks = {f"{name}x": state for name, state in night.tasks.items()}


def test_it_finishes_the_list(night):
    night.begin()
    assert [night.turn(TICK) for _ in range(3)] + [night.turn(WRITE)] == [*["continue"] * 3, "finish"]
    night.idle_for(3)
    assert (night.reason, [it.is_urgent for it in night.automation.alerts]) == ("complete", [True])


@pytest.mark.parametrize("deed", [WORK, COMMIT, replace_task])
def test_what_counts_as_progress(night, deed):
    night.begin()
    assert {night.turn(deed) for _ in range(6)} == {"continue"}


@pytest.mark.parametrize("deeds", [(), (Night.untick,), (Night.untick, TICK)])
def test_three_turns_with_no_progress_the_last_of_them_nudged(night, deeds):
    night.tasks = dict.fromkeys(("T1", "T2", "T3"), TaskState.DONE) | {"T4": TaskState.OPEN}
    night.begin()
    prompts = [night.turn(*deeds) for _ in range(3)]
    night.idle_for(3)
    assert (prompts[:2], "changed no file" in prompts[2], night.reason) == (["continue"] * 2, True, "stuck")


def test_ten_turns_with_no_task_finished(night):
    night.begin()
    for _ in range(10):
        night.turn(WORK)
    night.idle_for(3)
    assert (night.reason, "10 turns in a row finished no task" in night.log) == ("stuck", True)


def test_both_counts_can_be_set(night):
    night.begin(max_quiet_turns=1)
    night.turn()
    night.idle_for(3)
    assert night.reason == "stuck"


def test_errors_are_retried_ever_more_slowly_for_two_hours(night):
    night.begin()
    delays = []
    while (found := night.await_prompt(700))[0]:
        delays.append(found[1])
        night.turn(Night.fail)
    assert all(
        0 <= it - due <= 11
        for it, due in zip(delays[1:9], (15, 30, 60, 120, 240, 480, 600, 600), strict=True)
    )
    assert (night.reason, 7200 <= sum(delays) < 7900, "529 Overloaded" in night.log) == ("errors", True, True)


def test_a_good_turn_ends_the_back_off(night):
    night.begin()
    for deed in (Night.fail, Night.fail, TICK, Night.fail):
        night.turn(deed, within=60)
    assert night.await_prompt(60)[1] < 20


def test_an_auth_error_stops_it_at_once(night):
    night.begin().turn(lambda it: it.fail(Failure("Invalid API key", True)))
    assert (night.reason, "Invalid API key" in night.log) == ("errors", True)


def test_a_clock_that_is_set_back_stalls_nothing(night):
    night.begin().turn(TICK)
    night.wall_offset = -86_400
    assert night.await_prompt()[0] == "continue"


def test_a_quiet_turn_waits_once_for_a_job_and_a_productive_one_never(night):
    night.session["jobs"] = (Job(False, "npm run dev"),)
    night.begin().turn(WORK)
    assert night.await_prompt()[1] < 5
    night.turn()
    assert 600 <= night.await_prompt(700)[1] < 630
    night.turn()
    assert night.await_prompt()[1] < 5
    assert [it.values["seconds"] >= 600 for it in night.of_kind(EntryKind.WAITED)] == [True]


def test_a_job_that_ends_ends_the_wait(night):
    night.session["jobs"] = (Job(False, "make"),)
    night.begin().turn()
    night.idle_for(30)
    assert night.pause == "background work: make"
    night.session["jobs"] = ()
    assert night.await_prompt()[0] == "continue"


def test_red_ctx_starts_the_cycle_in_mid_turn(night):
    night.begin().await_prompt()
    night.take_input()
    night.work()
    night.fill_context()
    night.idle_for(1)
    assert night.sent == ["continue", "save, then pause"]


@pytest.mark.parametrize(
    ("deeds", "prompts", "reason"),
    [
        ((WORK, TICK, COMMIT), ["save", "/compact", "resume"], None),
        ((TICK, lambda it: it.call(command="git commit -am x | tail -3; ls")), ["save", "/compact"], None),
        ((TICK, WORK, COMMIT), ["save", "save, then pause"], "unsaved"),
    ],
)
def test_a_save_that_writes_nothing(night, deeds, prompts, reason):
    night.begin().turn(*deeds)
    night.fill_context()
    assert [night.turn() for _ in prompts] == prompts
    night.idle_for(3)
    assert night.reason == reason


@pytest.mark.parametrize("work", [WORK, lambda night: night.call(path="", command="")])
def test_work_after_the_save_is_saved_again(night, work):
    night.fill_context()
    night.begin()
    prompts = [night.turn(WRITE, work), night.turn(WRITE), night.turn(), night.turn()]
    assert prompts == ["save", "save, then pause", "/compact", "resume"]


def test_an_error_in_the_cycle_is_retried(night):
    night.fill_context()
    night.begin().turn(Night.fail)
    assert [night.turn(WRITE, within=30), night.turn()] == ["save", "/compact"]


def test_fresh_clears_and_starts_after_a_proven_save(night):
    night.fill_context()
    night.begin(bounds=Bounds(is_fresh=True)).turn(WRITE)
    assert night.await_prompt()[0] == "/clear"
    night.lose_input()
    night.events, night.session["id"], night.ctx, night.replied_at = [], "two", None, None
    assert night.await_prompt()[0] == "start"
    assert night.of_kind(EntryKind.COMPACTION)[0].values["cleared"]


@pytest.mark.parametrize(("bounds", "after"), [(Bounds(), "start"), (Bounds(is_fresh=True), "/clear")])
def test_red_5h_finishes_in_mid_turn_and_rests(night, bounds, after):
    night.begin(bounds=bounds).await_prompt()
    night.take_input()
    night.five_hour = 90
    assert night.turn(WRITE) == "finish"
    night.idle_for(30)
    assert night.pause.startswith("5h resets at")
    night.five_hour = Gap.RESET
    assert night.await_prompt()[0] == after


@pytest.mark.parametrize(
    ("bounds", "change", "reason"),
    [
        (Bounds(seconds=60), lambda it: it.step(60), "deadline"),
        (Bounds(until=1_800_000_060), lambda it: it.step(60), "deadline"),
        (Bounds(max_seven_day=40), lambda it: setattr(it, "seven_day", 40), "quota"),
        (Bounds(), lambda it: setattr(it, "seven_day", 90), "quota"),
    ],
)
def test_a_bound_finishes_in_mid_turn(night, bounds, change, reason):
    night.begin(bounds=bounds).await_prompt()
    night.take_input()
    change(night)
    assert night.turn(WRITE) == "finish"
    night.idle_for(3)
    assert (night.sent, night.reason) == (["continue", "finish"], reason)


def test_a_client_that_does_not_continue_by_itself_is_carried_through_a_limit(night):
    night.begin().turn(Night.hit_limit)
    night.idle_for(100)
    night.state = "idle"
    assert night.await_prompt()[0] == "continue"


def test_a_crash_alerts_and_the_resumed_conversation_rereads_the_files(night):
    night.begin().turn(Night.crash)
    night.step(500)
    assert [str(it.text) for it in night.automation.alerts] == ["the agent crashed"]
    night.come_back()
    assert night.await_prompt()[0] == "resume"


def test_a_crash_is_waited_on_for_ten_minutes_and_an_exit_is_not(night):
    night.begin().turn(Night.crash)
    night.step(590)
    assert night.reason is None
    night.step(11)
    assert night.reason == "agent-exited"


def run_check(night):
    wait(lambda: night.step() or night.inbox or night.reason)


def test_a_failing_check_is_told_without_its_output_and_stops_the_run_the_third_time(night):
    night.begin(bounds=Bounds(check="echo SECRET-$((1+1)); exit 3")).turn(TICK)
    for _ in range(2):
        run_check(night)
        prompt = night.turn(WORK)
        assert ("exit status 3" in prompt, "SECRET-2" in prompt) == (True, False)
    run_check(night)
    assert night.reason == "check-failed"


def test_the_run_is_not_complete_until_the_check_passes(night, tmp_path):
    night.tasks = {"T1": TaskState.OPEN}
    night.begin(check="test -e fixed").turn(TICK)
    run_check(night)
    night.turn(WORK, lambda _: (tmp_path / "fixed").touch())
    run_check(night)
    assert night.turn() == "finish"
    assert [it.values["status"] for it in night.of_kind(EntryKind.CHECK)] == [1, 0]


def test_a_check_that_hangs_times_out(night):
    night.begin(check="sleep 600", check_timeout=0).turn(TICK)
    run_check(night)
    assert "timed out" in night.inbox[0]


def test_words_that_never_arrive_are_not_called_stuck(night):
    night.begin()
    while night.await_prompt()[0]:
        night.lose_input()
    assert night.reason == "undelivered"


@pytest.mark.parametrize(("what", "unknown"), [("ctx", None), ("state", "unknown")])
def test_what_stays_unknown_stops_it(night, what, unknown):
    night.begin().turn(TICK)
    setattr(night, what, unknown)
    night.idle_for(10)
    assert night.reason is None
    night.step(900)
    assert night.reason == "no-reading"


def test_one_autopilot_for_each_agent(night, monkeypatch):
    night.begin()
    with pytest.raises(Refusal, match="another monitor's autopilot"):
        Night(monkeypatch).begin()


def test_a_send_with_no_receipt_is_left_to_the_transcript(night):
    submit = night.submit
    night.submit = lambda order: submit(order) and Obstacle.NO_RECEIPT
    night.begin()
    assert ([night.turn(TICK), night.turn(TICK)], night.reason) == (["continue"] * 2, None)


def test_a_turn_that_fills_the_context_a_second_time(night):
    night.begin().await_prompt()
    for deed in (Night.take_input, WORK, Night.compact, WORK, Night.fill_context):
        deed(night)
        night.idle_for(1)
    assert night.sent == ["continue", "save, then pause"]


def test_an_agent_that_does_not_pause_still_meets_its_bound(night):
    night.begin(bounds=Bounds(seconds=60)).await_prompt()
    for deed in (Night.take_input, Night.fill_context, Night.take_input, WRITE, *[WORK] * 15):
        deed(night)
        night.step(10)
    assert night.sent == ["continue", "save, then pause", "finish"]


def test_a_compaction_that_keeps_failing_backs_off(night):
    night.fill_context()
    night.begin()
    while text := night.await_prompt(700)[0]:
        if text == "/compact":
            night.happen(EventKind.ERROR, "Error during compaction: 529")
            night.lose_input()
        else:
            night.turn(WRITE)
    assert (night.reason, night.sent.count("/compact") < 20) == ("errors", True)


def test_a_finish_that_fails_is_sent_again_and_may_put_the_list_away(night):
    night.tasks = {"T1": TaskState.DONE}
    night.begin().turn(Night.fail)
    assert night.turn(lambda it: it.tasks.clear(), within=30) == "finish"
    night.idle_for(6)
    assert night.reason == "complete"


@pytest.mark.parametrize("call", [{"path": "book/one.md", "writes": True}, {"command": "sed -i s/a/b/ a.py"}])
def test_progress_outside_git(night, call):
    night.tree = None
    night.begin()
    assert {night.turn(lambda it: it.call(**call)) for _ in range(4)} == {"continue"}


def test_an_agent_that_comes_back_out_of_reach(night):
    night.begin().turn(Night.crash)
    night.come_back()
    night.agent = night.agent._replace(pane=None)
    night.idle_for(3)
    night.step(900)
    assert night.reason == "undelivered"


def test_a_tick_counts_at_once_and_only_once(night):
    def count(night):
        counts.append(night.automation.run.status(is_headless=False).tasks_done)

    counts = []
    night.begin().turn(count, TICK, count, TICK, count)
    night.turn(count)
    assert counts == [0, 1, 2, 2]


@pytest.mark.parametrize("gauge", ["ctx", "five_hour"])
def test_red_in_the_last_step_still_has_the_work_written_down(night, gauge):
    night.begin(max_steps=1).await_prompt()
    night.take_input()
    night.work()
    setattr(night, gauge, 90)
    night.idle_for(3)
    assert night.sent == ["continue", "finish"]
    night.cooperate_for(30)
    assert (night.sent, night.reason) == (["continue", "finish"], "steps")
