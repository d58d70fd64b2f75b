"""A question belongs to its task, and a task may wait for another."""

import time

import pytest

from sessionwatch.model.tasks import walk
from sessionwatch.tasks.reader import ProgressReader

UNDER = [
    *("  Needs you: {}", "  - Needs you: {}", "Needs you: {}", "\n  **Needs you:** {}", "  > Needs you: {}"),
    *(
        "  BLOCKED: {}",
        "  - BLOCKED: {}",
        "  - **BLOCKED**: {}",
        "  - ⛔ Blocked (12 May): {}",
        "  Blocker: {}",
    ),
    *(
        "  Question: {}",
        "  - _Question:_ {}",
        "  阻塞：{}",
        "  - **阻塞：** {}",
        "  需要你：{}",
        "  - 待确认：{}",
    ),
    *("  Needs you:\n  - {}", "  - Needs you:\n    {}", "  - Status: blocked. Needs you: {}"),
    "  Needs you: Which?\n  Answer: That.\n  Needs you: {}",
]
BESIDE = [
    " — BLOCKED: {}",
    " (Needs you: {})",
    " **Needs you:** {}",
    " - blocked: {}",
    "（阻塞：{}）",
    " 阻塞：{}",
]


@pytest.mark.parametrize("form", [*(f"\n{it}" for it in UNDER), *BESIDE])
def test_a_question_blocks_only_its_task(project, form):
    for item in ("- [ ] Roof", "- ⏳ T1 Roof", "- [!] Roof"):
        project.write("TODO.md", item + form.format("T9 or tiles?") + "\n- [ ] Door")
        todo = project.read().todo
        seen = [(task.title, task.state, task.question) for task in walk(todo.tasks)]
        assert seen == [("Roof", "blocked", "T9 or tiles?"), ("Door", "open", None)]
        assert (todo.needs_you, todo.general_questions, todo.is_partial) == ("T9 or tiles?", (), False)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "\n  Needs you: none",
            "\n  - BLOCKED: no",
            "\n  阻塞：无",
            "\n  ~~Needs you: Felt?~~",
            "\n  Blocked by: None",
        ),
        *("\n  Needs you: Felt?\n  Answer: Tiles.", "\n  - Question: Felt?\n    - **Answer:** Tiles"),
        *(
            "\n  需要你：油毡？\n  答复：瓦片",
            "\n  Question: Felt? Answer: tiles",
            "\n  Needs you: RESOLVED, tiles",
        ),
        *("\n  ```\n  BLOCKED: x\n  ```", "\n  `Needs you: x` is the form", " shows `BLOCKED: x`"),
        *(" says that it needs you: a badge", " is non-blocked: fast", "\n  问题：漏水", "\n  Waits for: T9"),
    ],
)
def test_what_holds_nothing_up(project, text):
    project.write("TODO.md", f"- [ ] Roof{text}")
    todo = project.read().todo
    assert (todo.current.state, todo.needs_you) == ("open", None)


def test_a_question_under_a_finished_task_is_over(project):
    project.write("TODO.md", "- [x] Roof\n  - BLOCKED: Felt?\n- [x] Door\n  Needs you: Oak?")
    todo = project.read().todo
    assert todo.is_complete and todo.needs_you is None


@pytest.mark.parametrize(
    ("text", "questions"),
    [
        ("- [ ] Shed\n  - [ ] Roof\n  Needs you: Where?", ["Where?", None]),
        (
            "- [ ] Shed\n  - [ ] Roof\n    Needs you: Felt\n    or tiles?\n    I tried both.",
            [None, "Felt or tiles?"],
        ),
        ("- [!] Roof\n- BLOCKED: Felt?\n- [!] Door\n\nNeeds you: Oak?", ["Felt?", "Oak?"]),
        ("- [ ] Roof\n\nNeeds you: A budget?", [None]),
        ("- [ ] Question: which felt lasts?", [None]),
    ],
)
def test_whose_question_it_is(project, text, questions):
    assert [task.question for task in project.tasks(text)] == questions


def test_general_questions_come_one_by_one(project):
    project.write(
        "PLAN.md", "Needs you: A?\nNeeds you: B?\n\n- [!] Roof\n  Needs you: C?\n## Needs you\n- D?"
    )
    plan = project.read().plan
    assert (plan.general_questions, plan.needs_you) == (("A?", "B?", "D?"), "A?; B?; D?; C?")


@pytest.mark.parametrize("name", ["TODO.md", "SESSION_PROGRESS.md", "session/1/session_state.md"])
@pytest.mark.parametrize(
    "said", ["T2", "task t2 (the door)", "Fit the door", '"Fit the door" first', "Fit the"]
)
def test_a_task_waits_until_the_other_is_ticked(project, name, said):
    reader, seen = ProgressReader(project.root), []
    for mark in " x ":
        project.write(name, f"## Plan\n- [!] T1 Paint\n  Waits for: {said}\n- [{mark}] T2 Fit the door")
        work = reader.read(time.time()).work
        seen.append((work.current.id, work.needs_you))
    assert seen == [("T2", None), ("T1", None), ("T2", None)]


def test_a_wait_for_something_else_stays_blocked(project):
    [task] = project.tasks("- [ ] Paint\n  Waiting for: dry weather")
    assert (task.state, task.waits_for, task.question) == ("blocked", ("dry weather",), None)


@pytest.mark.parametrize(
    ("asked", "under", "question", "general"),
    [
        ("T1.1：油毡还是瓦片？", "", "T1.1：油毡还是瓦片？", ()),
        ("油毡？", "  需要你：油毡？\n", "油毡？", ()),
        ("见 T1.1，它卡住了 T1.2", "  需要你：油毡？\n", "油毡？", ()),
        ("预算是多少？", "", None, ("预算是多少？",)),
    ],
)
def test_a_question_in_the_status_file_holds_up_only_the_task_that_it_names(
    project, asked, under, question, general
):
    project.write("docs/project-status.md", f"需要你：{asked}\n\n- ⏳ M1 小屋")
    project.write("docs/todolist.md", f"- 🔄 T1.1 屋顶\n{under}- ⏳ T1.2 门")
    progress = project.read()
    assert [task.question for task in walk(progress.todo.tasks)] == [question, None]
    assert progress.work.current.id == ("T1.2" if question else "T1.1")
    assert (progress.plan.general_questions, progress.plan.needs_you) == (general, asked)
