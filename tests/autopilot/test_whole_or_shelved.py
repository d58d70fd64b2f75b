"""A task ends finished and green, or on the shelf, and the check blames only the task that broke it."""

import pytest

from sessionwatch.autopilot.chores import last_lines
from sessionwatch.changes.committing.commit import NotCommitted
from sessionwatch.journal.changes import OwnerKind
from sessionwatch.journal.entries import EntryKind
from sessionwatch.journal.records import RunEnded
from sessionwatch.model.actions import Action, Steer
from sessionwatch.model.agent import Job
from sessionwatch.model.orders import Order, Phrase, Request
from sessionwatch.model.run import Bounds
from sessionwatch.model.tasks import TaskState
from sessionwatch.model.text import Refusal, msg
from tests.support.night import Night, making, removing, saying

TICK, WORK, WRITE, BLOCK = Night.tick_task, Night.work, Night.write, Night.block
CHECK = "test ! -e broken"
TESTS_FIRST = "test ! -e broken && { test ! -e test || test -e code; }"
BREAKS = making("broken")


def play(night, *turns):
    for deeds in turns:
        night.turn(*deeds)


def checks(night):
    return night.values(EntryKind.CHECK, "status")


def files(night):
    return {it.name for it in night.folder.iterdir()} & {"broken", "half", "test", "code", "other"}


def blamed(night):
    return night.of_kind(EntryKind.RUN_ENDED)[0].read(RunEnded).blamed.id


def tell(night, steer, name):
    request = Request(Action.NOTE, steer=steer, task=night.key(name))
    order = Order(Action.NOTE, Phrase("n_abcde: this", "n_abcde: this"))
    night.outbox.put(order, night, night.snapshot(), is_forced=False, request=request)
    night.turn(lambda it: it.tasks.update({name: TaskState.OPEN}))


def test_a_parked_tasks_work_is_shelved_before_the_next(night):
    play(night.begin(check=CHECK), [BREAKS, BLOCK], [WORK, TICK], [WORK, TICK])
    assert (night.ends(), files(night), checks(night)) == ("needs-you", set(), [0, 0, 0])


def test_it_comes_back_before_the_answered_task_is_handed_over(night):
    play(night.begin(), [making("half"), BLOCK], [WORK, TICK])
    tell(night, Steer.ANSWER, "T1")
    night.await_prompt()
    assert (night.briefed[-1], files(night), "is back in the files" in night.prompts[-1]) == (
        "T1",
        {"half"},
        True,
    )


def test_a_later_run_brings_it_back_or_says_where_the_patch_lies(night):
    play(night.begin(bounds=Bounds(tasks=1)), [making("half"), BLOCK], [WORK, TICK])
    assert night.ends() == "tasks"
    night.tasks["T1"], night.shelf.does_not_fit = TaskState.OPEN, True
    night.begin().await_prompt()
    assert (night.briefed[-1], "in the patch `/state/shelf.patch`" in night.prompts[-1]) == ("T1", True)


@pytest.mark.parametrize(
    ("name", "left", "statuses"), [("half", {"half"}, [0, 0]), ("broken", set(), [0, 1, 0])]
)
def test_a_parked_task_that_no_other_follows_stays_unless_it_fails_the_check(night, name, left, statuses):
    night.tasks = {"T1": TaskState.OPEN}
    night.begin(check=CHECK).turn(making(name), BLOCK)
    assert (night.ends(), files(night), checks(night)) == ("needs-you", left, statuses)


def test_a_task_that_cannot_mend_the_check_is_shelved_and_the_night_goes_on(night):
    command = f"echo SECRET-$((1+1)); {CHECK} || exit 3"
    play(night.begin(check=command), [BREAKS, TICK], [WORK], [WORK], [WORK, TICK], [WORK, TICK])
    assert ["exit status 3" in it for it in night.prompts] == [False, True, True, False, False]
    assert (night.ends(), checks(night)) == ("needs-you", [0, 3, 3, 3, 0, 0, 0])
    assert (night.parked, night.fates["T1"]) == ([("T1", "check", None)], "parked")
    assert (night.values(EntryKind.CHECK, "output")[1], "SECRET-2" in "".join(night.prompts)) == (
        "SECRET-2",
        False,
    )


def test_a_question_in_reply_to_the_mending_prompt_parks_the_task_with_it(night):
    play(
        night.begin(check=CHECK), [BREAKS, TICK], [saying("I cannot tell.\nNeeds you: Drop the old format?")]
    )
    night.await_prompt()
    assert (night.briefed, night.parked) == (["T1", "T2"], [("T1", "check", "Drop the old format?")])


def test_three_tasks_shelved_in_a_row_by_the_check_end_the_run(night):
    night.tasks = {f"T{number}": TaskState.OPEN for number in range(1, 9)}
    fails, passes = [[BREAKS, TICK], [], []], [[WORK, TICK]]
    play(night.begin(check=CHECK), *fails * 2, *passes, *fails * 3)
    assert (night.ends(), night.briefed[-1], files(night)) == ("check-failed", "T6", set())


def test_if_the_check_fails_without_the_work_too_it_is_put_back(night):
    def breaks_elsewhere(night):
        (night.folder / "broken").touch()

    play(night.begin(check=CHECK), [making("code"), breaks_elsewhere, TICK], [], [])
    night.await_prompt()
    assert (night.briefed, files(night), night.tasks["T1"]) == (["T1", "T2"], {"code", "broken"}, "done")
    play(night, [WORK, TICK], [WORK, TICK], [], [])
    assert (night.ends(), blamed(night), set(night.fates.values())) == ("check-failed", None, {"done"})


@pytest.mark.parametrize("is_switched_off", [False, True])
@pytest.mark.parametrize("turns", [[[BREAKS, BLOCK]], [[BREAKS, TICK], [], []]], ids=["parked", "failed"])
def test_work_that_stays_and_fails_the_check_ends_the_run_and_is_blamed(night, turns, is_switched_off):
    night.shelf.stays = not is_switched_off
    play(night.begin(check=CHECK, shelve=not is_switched_off), *turns)
    assert (night.ends(), blamed(night), files(night)) == ("check-failed", "T1", {"broken"})


def test_work_that_stays_and_passes_holds_nothing_up(night):
    night.shelf.stays = True
    play(
        night.begin(check=CHECK), [making("half"), BLOCK], [BREAKS, TICK], [removing("broken")], [WORK, TICK]
    )
    assert (night.ends(), files(night)) == ("needs-you", {"half"})


def test_in_a_list_that_we_may_not_edit_the_agent_opens_the_shelved_task_again(night):
    night.shelf.cannot_untick = True
    play(night.begin(check=CHECK), [BREAKS, TICK], [], [], [Night.untick])
    assert "Task T1 (line 1 of docs/todolist.md) is not done" in night.prompts[-1]
    play(night, [WORK, TICK], [WORK, TICK])
    assert (night.ends(), night.fates["T1"]) == ("needs-you", "parked")


@pytest.mark.parametrize(("name", "left"), [("code", {"code"}), ("broken", set())])
def test_the_last_task_before_a_bound_is_checked_too(night, name, left):
    play(night.begin(bounds=Bounds(seconds=60), check=CHECK), [making(name), TICK, lambda it: it.step(60)])
    night.cooperate_for(3)
    assert (night.ends(), files(night), len(checks(night)) > 1) == ("deadline", left, True)


@pytest.mark.parametrize(
    "line", ["Fails until: T3", "**Fails until:** `t3` (the code)", "Fails until: T2 and T3"]
)
def test_the_check_waits_for_the_task_that_makes_an_early_test_pass(night, line):
    night.begin(check=TESTS_FIRST)
    play(night, [making("test"), TICK], [saying(line)], [WORK, TICK], [making("code"), TICK], [])
    assert (night.ends(), checks(night)) == ("complete", [0, 1, 0])
    assert night.values(EntryKind.CHECK, "keys")[-1] == [night.key(it) for it in ("T1", "T2", "T3")]


@pytest.mark.parametrize("name", ["T1", "T9", "T33", "later"])
def test_it_waits_only_for_an_open_task_of_this_run(night, name):
    play(night.begin(check=TESTS_FIRST), [making("test"), TICK], [saying(f"Fails until: {name}")])
    night.await_prompt()
    assert (night.briefed, checks(night)) == (["T1"], [0, 1, 1])


@pytest.mark.parametrize(
    "turns", [[[making("half"), BLOCK]], [[making("half"), TICK], [], []]], ids=["parked", "failed"]
)
def test_the_test_is_shelved_with_that_task_and_both_are_open(night, turns):
    night.begin(check=TESTS_FIRST)
    play(night, [making("test"), TICK], [saying("Fails until: T3")], [making("other"), TICK], *turns)
    assert (night.ends(), files(night), checks(night)[-1]) == ("needs-you", {"other"}, 0)
    assert night.fates == {"T1": "parked", "T2": "done", "T3": "parked"}


def test_and_comes_back_with_it(night):
    night.tasks["T4"] = TaskState.OPEN
    night.begin(check=TESTS_FIRST)
    play(night, [making("test"), TICK], [saying("Fails until: T2")], [making("half"), BLOCK], [WORK, TICK])
    tell(night, Steer.ANSWER, "T2")
    play(night, [making("code"), TICK], [TICK], [WORK, TICK], [])
    assert (night.ends(), night.briefed[3:], files(night)) == (
        "complete",
        ["T2", "T1", "T4"],
        {"test", "half", "code"},
    )


def test_a_task_that_broke_the_check_while_it_waited_is_found_out_too(night):
    night.begin(check=TESTS_FIRST)
    play(
        night,
        [making("test"), TICK],
        [saying("Fails until: T3")],
        [BREAKS, TICK],
        [making("code"), TICK],
        [],
        [],
    )
    play(night, [], [])
    assert (night.ends(), "broken" in files(night), checks(night)[-1]) == ("needs-you", False, 0)


def test_a_task_that_was_sent_back_is_next_and_its_brief_says_so(night):
    play(night.begin(), [WORK, TICK])
    tell(night, Steer.REVISE, "T1")
    night.await_prompt()
    assert (night.briefed, "sent it back" in night.prompts[-1]) == (["T1", "T1"], True)


def test_each_stretch_has_its_owner(night):
    def look(night):
        owners.append((night.recorder.owner.kind, night.recorder.owner.keys))

    owners, first = [], (night.key("T1"),)
    play(night.begin(check=CHECK), [look, BREAKS, TICK], [look, removing("broken")])
    night.fill_context()
    play(night, [look, WRITE])
    night.user_types()
    night.step()
    look(night)
    assert owners == [(OwnerKind.TASK, first)] * 2 + [(OwnerKind.SAVE, ()), (OwnerKind.OTHER, ())]


def test_a_task_owns_the_agents_work_from_before_its_prompt_was_sent(night):
    night.begin().await_prompt()
    assert (night.recorder.owner.keys, night.recorder.since) == ((night.key("T1"),), night.now)


def test_a_secret_in_the_check_is_in_no_entry_status_or_prompt(night):
    secret = "tok_4f9a8b7c6d5e4f3a2b1c"
    night.begin(bounds=Bounds(check=f"export API_TOKEN={secret}; echo $API_TOKEN; {CHECK}"))
    play(night, [BREAKS, TICK], [])
    assert secret not in str((night.entries, night.prompts, night.automation.run.status(is_headless=False)))


def test_only_the_last_lines_of_a_failure_are_kept_as_they_looked():
    output = "".join(f"\x1b[31mline {n}\x1b[0m\r\n" for n in range(99)) + "10%\r100%\n"
    assert last_lines(output, "make").split("\n") == [*(f"line {n}" for n in range(60, 99)), "100%"]


class Git:
    """Stands for `commit_unattended`. It refuses the commits whose turn is in `refusals`."""

    def __init__(self, night, monkeypatch, refusals=None):
        self.night, self.refusals, self.asked = night, refusals or {}, []
        monkeypatch.setattr("sessionwatch.autopilot.run.hooks_for_commits", lambda *_: "hooks")
        monkeypatch.setattr("sessionwatch.changes.committing.commit.commit_unattended", self.commit)

    def commit(self, project, run, keys, branch, hooks):
        self.asked.append([name for name in self.night.tasks if self.night.key(name) in keys])
        return self.refusals.get(len(self.asked))


def test_tasks_are_committed_only_once_they_pass_and_the_saves_last(night, monkeypatch):
    git = Git(night, monkeypatch)
    night.begin(bounds=Bounds(commits=True), check=TESTS_FIRST)
    play(
        night,
        [making("test"), TICK],
        [saying("Fails until: T2")],
        [making("code"), TICK],
        [WORK, TICK],
        [WRITE],
    )
    assert (night.ends(), git.asked) == ("complete", [["T1", "T2"], ["T3"], []])


@pytest.mark.parametrize(
    ("is_final", "tries", "about"), [(True, 1, "commits-stopped"), (False, 4, "not-committed")]
)
def test_a_commit_that_is_refused_is_reported_and_the_run_goes_on(night, monkeypatch, is_final, tries, about):
    git = Git(night, monkeypatch, {1: NotCommitted(msg("nothing was changed"), is_final)})
    play(night.begin(bounds=Bounds(commits=True)), *[[WORK, TICK]] * 3, [WRITE])
    assert (night.ends(), len(git.asked), night.values(EntryKind.WARNING, "about")) == (
        "complete",
        tries,
        [about],
    )


def test_a_run_that_could_not_commit_is_refused(night):
    with pytest.raises(Refusal, match="git"):
        night.begin(bounds=Bounds(commits=True))


def test_a_task_that_the_agent_parks_instead_of_mending_it_is_shelved(night):
    def gives_up(night):
        night.remove("broken")
        night.mark(TaskState.BLOCKED, (TaskState.DONE,))

    play(night.begin(check=CHECK), [making("half"), BREAKS, TICK], [gives_up], [WORK, TICK])
    assert (night.briefed, files(night)) == (["T1", "T2"], set())


def test_nothing_is_shelved_while_the_tasks_subagent_is_still_writing(night):
    night.begin().turn(making("half"), BLOCK)
    night.session |= {"jobs": (Job(True, "writer"),), "is_turn_over": True}
    night.idle_for(30)
    assert (night.pause, files(night)) == ("background work: writer", {"half"})


def test_what_the_user_asks_for_during_a_check_is_not_the_checked_tasks(night):
    night.begin(check="test ! -e half || sleep 600").turn(making("half"), TICK)
    night.idle_for(3)
    assert (night.recorder.owner.keys, bool(night.recorder.command)) == ((night.key("T1"),), True)
    night.user_types()
    night.step()
    assert (night.recorder.owner.kind, night.recorder.command) == (OwnerKind.OTHER, "")


def test_the_user_is_called_at_once_if_the_check_fails_from_the_start(night):
    night.begin(check="false").await_prompt()
    assert ["protects no task" in str(it.text) for it in night.automation.alerts] == [True]


def test_and_once_if_restore_points_fail(night):
    night.begin().recorder.failure = msg("nothing was changed")
    night.idle_for(5)
    assert ["A restore point failed" in str(it.text) for it in night.automation.alerts] == [True]


def test_saves_that_could_not_be_committed_are_reported(night, monkeypatch):
    Git(night, monkeypatch, {4: NotCommitted(msg("nothing was changed"), False)})
    play(night.begin(bounds=Bounds(commits=True)), *[[WORK, TICK]] * 3, [WRITE])
    assert night.ends() == "complete"
    assert ["the saves were not" in str(it.text) for it in night.of_kind(EntryKind.WARNING)] == [True]


def test_a_task_that_the_user_drops_during_the_run_is_not_handed_over(night):
    night.begin().turn(WORK, TICK)
    tell(night, Steer.DROP, "T2")
    night.await_prompt()
    assert night.briefed == ["T1", "T3"]


def test_a_task_ticked_in_a_turn_of_the_users_is_not_committed(night, monkeypatch):
    git = Git(night, monkeypatch)
    night.begin(bounds=Bounds(commits=True)).turn(WORK, TICK)
    order = Order(Action.NOTE, Phrase("n_abcde: do T3", "n_abcde: do T3"))
    night.outbox.put(order, night, night.snapshot(), is_forced=False, request=Request(Action.NOTE))
    play(night, [WORK, lambda it: it.tasks.update(T3=TaskState.DONE)], [WORK, TICK], [WRITE])
    assert (night.ends(), git.asked) == ("complete", [["T1"], ["T2"], []])


def test_only_one_brief_says_that_the_work_is_back(night):
    play(night.begin(), [making("half"), BLOCK], [WORK, TICK])
    tell(night, Steer.ANSWER, "T1")
    play(night, [WORK], [WORK, TICK], [WORK, TICK])
    assert sum("is back in the files" in it for it in night.prompts) == 1


def test_work_after_a_save_in_mid_task_is_still_the_tasks(night):
    night.begin().turn(WORK, lambda it: it.fill_context())
    assert night.turn(making("half"), WRITE) == "save, then pause"
    assert night.owners["half"].keys == (night.key("T1"),)


def test_lost_tasks_are_asked_for_before_the_check_runs(night):
    night.begin(check=CHECK).turn(WORK, TICK, lambda it: it.tasks.pop("T3"))
    night.await_prompt()
    assert ("Open tasks have gone" in night.prompts[-1], checks(night)) == (True, [0])
