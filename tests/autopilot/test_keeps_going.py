import pytest

from sessionwatch.journal.entries import EntryKind
from sessionwatch.model.agent import EventKind, Failure, Job
from sessionwatch.model.gauges import Gap
from sessionwatch.model.orders import Obstacle
from sessionwatch.model.run import Bounds
from sessionwatch.model.tasks import TaskState
from sessionwatch.model.text import Refusal, msg
from tests.support.night import Night

TICK, WORK, WRITE, COMMIT = Night.tick_task, Night.work, Night.write, Night.commit


def replace_task(night):
    night.write()
    night.tasks = {f"{name}x": state for name, state in night.tasks.items()}


def test_it_finishes_the_list(night):
    night.begin()
    assert [night.turn(TICK) for _ in range(3)] + [night.turn(WRITE)] == [*["continue"] * 3, "finish"]
    night.idle_for(3)
    assert (night.reason, [it.is_urgent for it in night.automation.alerts]) == ("complete", [True])


@pytest.mark.parametrize("deed", [WORK, replace_task])
def test_what_counts_as_progress(night, deed):
    night.begin()
    assert {night.turn(deed) for _ in range(6)} == {"continue"}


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


def work_with_another_tool(night):
    night.call(path="", command="")
    night.files["made-by-a-server.txt"] = night.now


@pytest.mark.parametrize("work", [WORK, work_with_another_tool])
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


def test_the_usual_step_limit_never_ends_a_list_that_is_moving(monkeypatch, tmp_path):
    night = Night(monkeypatch, tasks=60, folder=tmp_path).begin()
    for _ in range(60):
        night.turn(WORK)
        night.turn(WORK, TICK)
    night.turn(WRITE)
    assert (night.ends(), len(night.sent)) == ("complete", 121)


def test_a_step_limit_that_the_user_set_holds(night):
    night.begin(max_steps=2)
    night.turn(WORK, TICK)
    night.turn(WORK, TICK)
    assert night.ends() == "steps"


def test_the_time_that_the_machine_slept_counts(night):
    night.begin(bounds=Bounds(seconds=3600)).turn(WORK)
    night.slept = 3600
    assert (night.turn(WRITE), night.ends()) == ("finish", "deadline")


def test_so_does_a_sleep_that_only_the_wall_clock_saw(night):
    night.begin(bounds=Bounds(seconds=3600)).turn(WORK)
    night.wall_offset = 3600
    assert (night.turn(WRITE), night.ends()) == ("finish", "deadline")


def test_it_ends_after_as_many_tasks_as_were_asked_for(night):
    night.begin(bounds=Bounds(tasks=2))
    for deeds in ([WORK], [TICK], [WORK, TICK]):
        night.turn(*deeds)
    assert (night.ends(), night.briefed) == ("tasks", ["T1", "T1", "T2"])


def test_it_can_be_told_to_stop_after_the_task_in_hand(night):
    night.begin().turn(WORK, lambda it: it.automation.run.stop_after_task())
    night.turn(TICK)
    assert (night.ends(), night.briefed) == ("tasks", ["T1", "T1"])


def test_a_second_run_in_one_working_tree_is_refused_and_one_in_another_is_not(night, monkeypatch, tmp_path):
    night.begin()
    with pytest.raises(Refusal, match="another autopilot is running in this working tree"):
        Night(monkeypatch, folder=tmp_path).begin()
    (tmp_path / "worktree/.git").mkdir(parents=True)
    Night(monkeypatch, folder=tmp_path / "worktree").begin().close()
    night.close()
    Night(monkeypatch, folder=tmp_path).begin().close()


def test_a_run_that_cannot_keep_its_state_has_the_agent_save_and_ends(night):
    night.begin().await_prompt()
    night.take_input()
    night.work()
    night.journal.failure = msg("no space")
    night.idle_for(3)
    assert (night.sent, night.reason) == (["continue", "save, then pause"], "no-state")
