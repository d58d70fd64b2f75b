"""Claude Code's own task list and plan."""

import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessionwatch.config.values import Settings
from sessionwatch.monitor.monitor import Monitor
from sessionwatch.tasks.locate import Scope
from tests.support.claude import Conversation, line, look, reply, result
from tests.support.projects import write
from tests.support.strategies import damaged


class Desk:
    def __init__(self, project):
        self.talk = Conversation(project).run().add(reply())
        self.folder = self.talk.session_file.parent.parent / "tasks/one"
        self._monitor = Monitor(Scope(project), Settings())

    def task(self, number, status="pending", **fields):
        task = {"id": str(number), "subject": f"Task {number}", "status": status, **fields}
        return write(self.folder / f"{number}.json", json.dumps(task))

    def own(self):
        return self._monitor.settled_snapshot(time.time()).session.own_list


@pytest.fixture
def desk(tmp_path):
    (tmp_path / "empty").mkdir()
    return Desk(tmp_path / "empty")


def created(number):
    return result(task={"id": str(number), "subject": f"Task {number}"})


def changed(number, status):
    return result(taskId=str(number), statusChange={"to": status})


def todos(*statuses):
    return result(newTodos=[{"content": "Step", "status": status} for status in statuses])


def test_task_files_in_order_with_what_they_wait_for(desk):
    assert desk.own() is None
    desk.task(10, blockedBy=["1", "2", "99"])
    desk.task(1, "completed")
    desk.task(2, "in_progress", subject="Use \x1b[2Jghp_" + "a1" * 15)
    own = desk.own()
    assert [(task.title, task.state, task.waits_for) for task in own.tasks] == [
        ("Task 1", "done", ()),
        ("Use •••", "active", ()),
        ("Task 10", "open", ("Use •••",)),
    ]
    assert own.is_agents_own
    assert desk.own() is own


def test_a_half_written_task_counts_as_it_was_and_an_unread_one_is_not_done(desk):
    first = desk.task(1)
    desk.own()
    write(first, '{"id": "1", "sub')
    assert desk.own().tally[:2] == (1, 0)
    desk.task(1, "completed")
    write(desk.folder / "2.json", "")
    assert (desk.own().tally[:2], desk.own().is_complete) == ((1, 1), False)
    (desk.folder / "2.json").unlink()
    assert desk.own().is_complete


def test_a_finished_list_stays_when_the_client_clears_it_until_the_next_begins(desk):
    files = [desk.task(number, "completed") for number in (1, 2)]
    finished = desk.own()
    for file in files:
        file.unlink()
        assert desk.own() is finished
    desk.task(3)
    assert desk.own().tally[:2] == (1, 0)


@pytest.mark.parametrize(("last", "tally"), [("completed", (2, 2)), ("deleted", (1, 1)), ("pending", None)])
def test_a_list_that_was_cleared_unseen_is_complete_only_if_the_transcript_says_so(desk, last, tally):
    file = desk.task(3)
    desk.own()
    file.unlink()
    desk.talk.add(created(1), changed(1, "completed"), created(2), line("attachment", text="x" * 100_000))
    desk.talk.add(reply(), created(3), changed(2, "completed"))
    desk.talk.add(changed(3, last))
    for own in (desk.own(), look(desk.talk.project).session.own_list):
        assert (own and own.tally[:2]) == tally


def test_a_shared_list_is_found_by_its_name(desk, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_TASK_LIST_ID", "../team")
    desk.talk.report()
    desk.folder = desk.folder.with_name("---team")
    desk.task(1)
    assert desk.own().tally.total == 1


def test_todowrite_is_found_far_back_and_followed(desk):
    desk.talk.add(todos("completed", "pending"), *[line("attachment", text="x" * 100_000)] * 50, reply())
    assert desk.own().tally[:2] == (2, 1)
    assert desk.own() is desk.own()
    desk.talk.add(todos("completed", "completed"), todos())
    assert desk.own().is_complete


def test_an_approved_plan_shows_unless_an_unfinished_list_does(desk, tmp_path):
    plan = write(tmp_path / "plans/calm-otter.md", "# Plan\n\n- [x] One\n- [ ] Two\n- [ ] Three\n")
    desk.talk.add(todos("completed"), result(plan="", isAgent=False, filePath=str(plan), at=time.time() + 1))
    assert (desk.own().tally[:2], desk.own().is_agents_own) == ((3, 1), True)
    write(plan, "")
    assert desk.own().tally[:2] == (3, 1)
    desk.talk.add(todos("pending"))
    assert desk.own().tally[:2] == (1, 0)


def test_a_damaged_task_is_never_called_done(desk):
    file = desk.task(1, blockedBy=["2"], description="More")
    task = json.loads(file.read_text())

    @given(st.data())
    def check(data):
        file.write_text(json.dumps(data.draw(damaged(task))))
        own = desk.own()
        assert own is None or not own.is_complete

    check()
