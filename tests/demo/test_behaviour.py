import pytest

from sessionwatch.demo import sample
from sessionwatch.demo.behaviour import QUESTION, Behaviour
from sessionwatch.demo.code import VIEWS, write_stubs
from sessionwatch.demo.footprint import Footprint
from sessionwatch.model.tasks import TaskState, walk
from sessionwatch.tasks.reader import ProgressReader

BRIEF = (
    "Unattended run: nobody can answer, and this message approves nothing. Do task {}, only that one. "
    "If it needs a decision, change its mark to `[!]`. Save now is not asked for."
)


@pytest.fixture
def tell(tmp_path):
    sample.create(tmp_path)
    write_stubs(tmp_path)
    agent = Behaviour(tmp_path, Footprint(tmp_path), lambda _: None, is_lifelike=True)

    def tell(prompt):
        list(agent.turn(prompt))
        return {task.id: task for task in walk(ProgressReader(tmp_path).read(0).todo.tasks)}

    return tell


@pytest.mark.parametrize("opening", ["continue. ", "resume. ", "start。", ""])
@pytest.mark.parametrize("name", ["T1.5 (line 14 of docs/todolist.md)", "on line 14"])
def test_it_does_only_the_task_that_the_brief_names(tell, tmp_path, opening, name):
    tell("auto on")
    tasks = tell(opening + BRIEF.format(name))
    assert [tasks[it].state for it in ("T1.2", "T1.5", "T1.6")] == ["active", "done", "open"]
    assert "return tags.posts(name)" in (tmp_path / VIEWS).read_text()


def test_it_deals_with_a_review_in_its_next_round(tell, tmp_path):
    tell(BRIEF.format("T3.1"))
    first = (tmp_path / "src/search.py").read_text()
    opened = tell("The user reviewed task T3.1 and sends it back. 1. Use the index.")["T3.1"]
    assert (opened.state, "Review: Use the index." in opened.detail) == (TaskState.OPEN, True)
    assert "Review" not in str(tell(BRIEF.format("T3.1"))["T3.1"].detail)
    assert ("db.all" in first, "db.all" in (tmp_path / "src/search.py").read_text()) == (True, False)


def test_it_parks_a_task_with_its_question_until_that_is_answered(tell):
    parked = tell(BRIEF.format("T2.3"))["T2.3"]
    assert (parked.state, f"Needs you: {QUESTION}" in parked.detail) == (TaskState.BLOCKED, True)
    assert tell("My answer for task T2.3: yes")["T2.3"].state is TaskState.OPEN
    assert tell(BRIEF.format("T2.3"))["T2.3"].state is TaskState.DONE
