"""The current task is one that can be worked on."""

import pytest

from sessionwatch.model.tasks import Task, TaskState, current_task


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("- [!] a\n- [ ] b", "b"),
        ("- [ ] a\n- [~] b\n  - [x] c\n  - [ ] d", "d"),
        ("- [!] a\n  - [ ] b\n  - [~] c\n- [ ] d", "d"),
        ("- [ ] a\n  - [x] b\n- [ ] c", "c"),
        ("- [~] a\n  - [x] b\n  - [!] c\n- [ ] d", "d"),
        ("## One\n- [!] a\n- [ ] b\n## Two\n- [ ] c", "b"),
        ("- [x] a\n  - [ ] b", "b"),
        ("- [x] a\n- [!] b", None),
        ("- [!] a\n  - [ ] b", None),
        ("- [~] a\n  - [ ] b\n    - [x] c\n    - [-] d", None),
    ],
)
def test_the_current_task(project, text, title):
    current = current_task(project.tree(text))
    assert (current and current.title) == title


@pytest.mark.parametrize("state", [TaskState.OPEN, TaskState.ACTIVE])
def test_a_task_that_waits_is_never_current_nor_are_its_parts(state):
    waiting = Task("a", state, 1, waits_for=("b",))
    parent = Task("c", state, 2, children=(Task("d", state, 3),), waits_for=("b",))
    assert current_task([waiting, parent]) is None
