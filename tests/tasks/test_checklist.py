"""Whole lists: what counts, and how it nests."""

import pytest

from sessionwatch.model.tasks import tally


def outline(tasks):
    return [{task.label: outline(task.children)} if task.children else task.label for task in tasks]


def test_parents_count_but_only_leaves_add_hours(project):
    tree = project.tree("- [ ] Parent (9h)\n  - [x] One (1h)\n  - [ ] Two (2h)\n  - [-] Dropped (4h)")
    assert tally(tree) == (3, 1, 2)


def test_groups_take_the_state_of_their_tasks(project):
    tree = project.tree("""
        # Title
        ## M1 Finished ⏳
        - [x] a
        - [-] b
        ## Begun (8h)
        - [x] a
        - [ ] b
        ## Stuck
        - [!] a
        ## Prose only
        Nothing here.
    """)
    assert [(group.id, group.title, group.state) for group in tree] == [
        ("M1", "Finished", "done"),
        (None, "Begun", "active"),
        (None, "Stuck", "blocked"),
    ]
    assert tally(tree) == (4, 2, None)


def test_a_plain_item_over_tasks_is_a_group(project):
    tree = project.tree("- Backend\n\t- [ ] API\n- [ ] Docs\n - [ ] One stray space")
    assert outline(tree) == [{"Backend": ["API"]}, "Docs", "One stray space"]
    assert tally(tree).total == 3


def test_dotted_ids_give_the_tree(project):
    assert outline(project.tree("- [ ] 1. a\n- [ ] 1.1 b\n- [ ] 2. c")) == [{"1 a": ["1.1 b"]}, "2 c"]
    flat = project.tree("- ✅ T1.1.1 a\n- ⏳ T1.2.1 b\n- ⏳ T2.1.1 c")
    assert outline(flat) == [{"T1": [{"T1.1": ["T1.1.1 a"]}, {"T1.2": ["T1.2.1 b"]}]}, {"T2": ["T2.1.1 c"]}]
    assert tally(flat).total == 3


def test_a_task_keeps_the_lines_under_it(project):
    first, second = project.tree("- [ ] a\n  why it matters\n  - [ ] child\n  - a note\n\nProse\n- [ ] b")
    assert (first.detail, first.children[0].line, second.detail) == ("why it matters\n- a note", 3, "")


def test_a_status_line_makes_a_numbered_entry_a_task(project):
    tasks = project.tasks("""
        1. Import
           - Status: in_progress
        2. Export
           - Status: who knows
        3. Not begun
        ### Phase 2: Ship
        **Status:** complete
    """)
    assert [(task.title, task.state) for task in tasks] == [
        ("Import", "active"),
        ("Export", "open"),
        ("Not begun", "open"),
        ("Phase 2: Ship", "done"),
    ]


@pytest.mark.parametrize(
    ("other", "total"), [("- ⏳ bare", 3), ("- ✅ 2.0 released", 3), ("- [ ] box", 1), ("- ⏳ T1 id", 1)]
)
def test_bare_emoji_are_commentary_beside_checkboxes_or_ids(project, other, total):
    assert len(project.tasks(f"- ✅ fast\n{other}\n\n| Part | Status |\n|-|-|\n| UI | ✅ |")) == total


@pytest.mark.parametrize(
    "legend",
    [
        "图例：❌ 已取消 / 🔵 进行中",
        "> ❌ cancelled | 🔵 in progress",
        "- ❌ 已取消 · 🔵 进行中",
        "## Legend\n- ❌ = cancelled\n- 🔵 = in progress\n- ✅ shipped to users",
        "**Legend:**\n\n- ❌ Cancelled\n- 🔵 In progress",
        "## 任务状态\n| 状态 | 符号 |\n|-|-|\n| 已取消 | ❌ |\n| 进行中 | 🔵 |",
    ],
)
def test_a_legend_overrides_marks_and_holds_no_tasks(project, legend):
    tasks = "## Work\n- ❌ a\n- 🔵 b"
    for text in (f"{legend}\n\n{tasks}", f"{tasks}\n\n{legend}"):
        assert [task.state for task in project.tasks(text)] == ["cancelled", "active"]


@pytest.mark.parametrize(
    "above",
    ["## 任务状态", "Legend: ✅ done / ⏳ todo", "Legend: see the wiki", "## Legend\n- [x] done\n- [ ] todo"],
)
def test_tasks_right_under_a_legend_are_not_hidden(project, above):
    assert [task.title for task in project.tasks(f"{above}\n- [x] Login\n- [ ] Logout")] == [
        "Login",
        "Logout",
    ]


def test_a_dash_is_active_in_kiro(project):
    project.write(".kiro/specs/login/tasks.md", "- [-] 1. Form")
    assert project.read().todo.tasks[0].state == "active"


def test_table_columns_are_found_by_what_they_hold(project):
    tasks = project.tasks("""
        Stage | Task | What | Depends on | Estimate (days) | State
        ---|---|---|---|---|---
        M1 | T1.1 | Parse | - | 0.5 | done
        M1 | T1.2 | Print | T1.1 | 2h | 📋
    """)
    assert [(task.id, task.title, task.state, task.hours) for task in tasks] == [
        ("T1.1", "Parse", "done", 4),
        ("T1.2", "Print", "open", 2),
    ]
    assert "Depends on: T1.1" in tasks[1].detail


def test_rows_with_ids_take_their_status_from_the_heading(project):
    tasks = project.tasks(
        "## 已完成\n| ID | 任务 |\n|-|-|\n| T1 | 登录 |\n## 其他\n| ID | 任务 |\n|-|-|\n| T2 | 注销 |"
    )
    assert [(task.id, task.state) for task in tasks] == [("T1", "done")]


@pytest.mark.parametrize(
    "table",
    [
        "| Feature | Linux | macOS |\n|-|-|-|\n| Tray | ✅ | ❌ |",
        "| Route | Status |\n|-|-|\n| /login | 200 |",
        "| Phase | Total | Status |\n|-|-|-|\n| One | 4 | ✅ |",
        "## Summary\n| Phase | Status |\n|-|-|\n| One | ✅ |",
    ],
)
def test_tables_that_hold_no_tasks(project, table):
    assert project.tasks(table) == []


def test_a_milestone_table_counts_only_while_nothing_spells_it_out(project):
    table = "| ID | 名称 | 任务数 | 状态 |\n|-|-|-|-|\n| M1 | 文章 | 1 | 🔄 |\n"
    assert [task.id for task in project.tasks(table)] == ["M1"]
    assert [task.id for task in project.tasks(f"{table}## M1 文章\n- ⏳ T1.1 列表")] == ["T1.1"]


@pytest.mark.parametrize(("opening", "kind"), [("```sh", "code fence"), ("<!-- later", "HTML comment")])
def test_something_left_open_hides_no_task(project, opening, kind):
    assert len(project.tasks(f"- [ ] a\n{opening}\n- [ ] b")) == 2
    assert project.problems() == [f"TODO.md:2: This {kind} is never closed"]


def test_rules_around_tasks_are_not_a_header(project):
    assert len(project.tasks("---\n- [ ] a\n---\n- [ ] b")) == 2


def test_a_repeated_id_is_reported_and_shown(project):
    assert len(project.tasks("- [ ] T1 a\n- [ ] T1 b\n- [ ] 1.1 c\n- [ ] 1.1 d")) == 4
    assert project.problems() == ["TODO.md:2: Duplicate id T1, first used on line 1"]


def test_a_file_with_no_tasks_keeps_its_text(project):
    assert project.tree("Only prose.") == ()
    assert project.read().todo.text == "Only prose."
