"""A heading such as `Task 3` is one unit of work, and the boxes under it are its steps."""

import zlib

import pytest

from sessionwatch.model.task_keys import keyed_tasks, ready_units, units, units_for
from sessionwatch.model.tasks import TaskState, heading_name
from sessionwatch.tasks.workflows.marking import job_for, marking_for

PLAN = """\
# Parts

### Task 1: Reader
- [x] **Step 1: Write a test**
- [ ] Commit

### Task 2: Writer
- [ ] **Step 1: Write a test**
- [ ] Commit
"""
BOXLESS = """\
# Parts

### Task 1: Reader

**Step 1: Write a test**

- Create: `reader.py`

### Task 2: Writer

**Step 1: Write a test**
"""


def work(project, text):
    project.write("docs/superpowers/plans/2027-01-01-parts.md", text)
    return project.read().work


def titles(tasks):
    return [task.title for task in tasks.values()]


@pytest.mark.parametrize("name", ["Task 3", "Iteration 2", "任务 1", "任务一", "TASK 2.1", "Task 4b"])
def test_boxes_under_a_task_heading_are_one_unit_and_still_count_singly(project, name):
    document = work(project, f"# Plan\n## {name}: Roof\n- [x] a\n- [ ] b\n- [ ] c\n")
    assert titles(units(document)) == titles(ready_units(document)) == [f"{name}: Roof"]
    assert document.tally[:2] == (3, 1)
    assert heading_name(f"{name}: Roof") == name


@pytest.mark.parametrize(
    "heading", ["## Phase 1: Roof", "## Tasks", "## Task list", "# Task 3: Roof", "## M1 Roof"]
)
def test_other_headings_only_group_their_tasks(project, heading):
    assert titles(units(work(project, f"{heading}\n- [ ] a\n- [ ] b\n"))) == ["a", "b"]


def test_a_heading_with_a_task_id_is_a_unit_unless_its_boxes_have_ids(project):
    document = work(project, "## T1 Roof\n- [ ] a\n- [ ] b\n## T2 Walls\n- [ ] T2.1 c\n- [ ] T2.2 d\n")
    assert titles(units(document)) == ["Roof", "c", "d"]


def test_of_nested_task_headings_the_inner_one_is_the_unit(project):
    document = work(project, "## Iteration 1\n### Task 1: A\n- [ ] a\n### Task 2: B\n- [ ] b\n")
    assert titles(units(document)) == ["Task 1: A", "Task 2: B"]


def test_boxes_keep_the_keys_that_journals_have_stored(project):
    document = work(project, "## Task 1: A\n- [ ] Commit\n- [ ] Commit\n## Later\n- [ ] Task 1: A\n")
    boxes = [key for key, task in keyed_tasks(document).items() if not task.is_group]
    assert boxes == [zlib.crc32(name) for name in (b"1 Commit", b"2 Commit", b"1 Task 1: A")]


def test_a_step_stands_for_its_task_and_a_parent_for_its_parts(project):
    document = work(project, PLAN + "## More\n- [ ] Parent\n  - [ ] a\n  - [ ] b\n")
    keys = {task.title: key for key, task in keyed_tasks(document).items()}
    assert titles(units_for(document, keys["Commit"])) == ["Task 2: Writer"]
    assert titles(units_for(document, keys["Parent"])) == ["a", "b"]


def test_the_prompt_hands_over_the_whole_task(project):
    document = work(project, PLAN)
    assert str(job_for(document, document.tasks[1])) == (
        "Do the task under the heading on line 7 of docs/superpowers/plans/2027-01-01-parts.md, with all its "
        "steps and no other task, then end your turn. Change each step's `[ ]` to `[x]` when it is done."
    )


@pytest.mark.parametrize("text", [PLAN, BOXLESS])
def test_a_question_under_the_heading_parks_the_whole_task(project, text):
    document = work(project, text)
    assert "right under its heading" in str(marking_for(document, document.tasks[0]).blocked)
    document = work(project, text.replace("Reader\n", "Reader\nNeeds you: CSV or JSON?\n"))
    first = document.tasks[0]
    assert (first.state, first.question) == (TaskState.BLOCKED, "CSV or JSON?")
    assert not document.general_questions
    assert titles(ready_units(document)) == ["Task 2: Writer"]


def test_a_blocked_step_parks_the_whole_task(project):
    text = PLAN.replace("[x] **Step 1: Write a test**", "[~] Begin\n- [!] Go on\n  Needs you: Which?")
    document = work(project, text)
    assert (document.tasks[0].state, document.tasks[0].question) == (TaskState.BLOCKED, "Which?")
    assert titles(ready_units(document)) == ["Task 2: Writer"]


@pytest.mark.parametrize("name", ["Task 2", "Task 2: Writer"])
def test_a_task_waits_for_another_heading_until_its_steps_are_done(project, name):
    text = PLAN.replace("Reader\n", f"Reader\nWaits for: {name}\n")
    assert titles(ready_units(work(project, text))) == ["Task 2: Writer"]
    first, second = text.split("### Task 2")
    done = work(project, f"{first}### Task 2{second.replace('[ ]', '[x]')}")
    assert titles(ready_units(done)) == ["Task 1: Reader"]


def test_headings_with_no_boxes_are_tasks_that_a_mark_finishes(project):
    document = work(project, BOXLESS)
    assert titles(ready_units(document)) == ["Task 1: Reader", "Task 2: Writer"]
    assert str(job_for(document, document.tasks[0])).endswith("add ✅ at the end of its heading.")
    done = work(project, BOXLESS.replace("Reader", "Reader ✅").replace("Writer", "Writer ✅"))
    assert done.is_complete
    assert list(units(done)) == list(units(document))


def test_an_expected_result_with_a_tick_does_not_finish_a_task(project):
    document = work(project, BOXLESS.replace("- Create: `reader.py`", "- ✅ The test passes"))
    assert titles(ready_units(document)) == ["Task 1: Reader", "Task 2: Writer"]


def test_a_heading_keeps_its_key_when_it_is_given_steps(project):
    assert list(units(work(project, BOXLESS))) == list(units(work(project, PLAN)))


@pytest.mark.parametrize(
    "rest",
    [
        "## Details\n### Task 1: Roof\nFelt.\n",
        "## Log\n### Iteration 1\nWent well.\n",
        "## Notes\n### Task 7\nNo.\n",
    ],
)
def test_a_heading_that_describes_a_box_or_heads_a_note_is_no_task(project, rest):
    assert titles(units(work(project, f"- [ ] Task 1: Roof\n{rest}"))) == ["Task 1: Roof"]


def test_a_parent_is_ticked_with_its_last_part_and_is_never_handed_over(project):
    text = "- [ ] T1 House\n  - [x] T1.1 Walls\n  - [ ] T1.2 Roof\n- [ ] T2 Paint\n  Waits for: T1\n"
    document = work(project, text)
    [roof] = ready_units(document).values()
    assert "It is the last part of task T1 (line 1 of" in str(job_for(document, roof))
    assert titles(ready_units(work(project, text.replace("[ ] T1.2", "[x] T1.2")))) == ["Paint"]


def test_a_task_with_only_optional_parts_is_handed_over_itself(project):
    project.write(".kiro/specs/a/tasks.md", "- [ ] 1. Roof\n  - [ ]* 1.1 Test it\n")
    assert titles(ready_units(project.read().work)) == ["Roof"]
