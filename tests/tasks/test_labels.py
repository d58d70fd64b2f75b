"""One line: its state, id, title and estimate."""

import pytest


@pytest.mark.parametrize(
    ("state", "marks"),
    [
        ("done", "[x] [X] ［ｘ］ 【x】 [✓] ✅ ✓ ✔️"),
        ("active", "[~] [/] [>] 🔄 🚧"),
        ("open", "[] ⏳ ⬜ ❌"),
        ("blocked", "[!] ⛔"),
        ("cancelled", "[-]"),
    ],
)
def test_marks(project, state, marks):
    for mark in marks.split():
        assert [(task.state, task.title) for task in project.tasks(f"- {mark} Parse")] == [(state, "Parse")]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("- [x] **T1.2.3** Parse *the* `a*b*c` file", ("done", "T1.2.3", "Parse the a*b*c file")),
        ("- [ ] T001 [P] [US1] Create __init__.py", ("open", "T001", "[P] [US1] Create __init__.py")),
        ("- [ ]* 2.1 Optional test", ("open", "2.1", "Optional test")),
        ("- [ ] BUG-01：崩溃", ("open", "BUG-01", "崩溃")),
        ("-　[　]　全角空格", ("open", None, "全角空格")),
        ("- [ ] P0 Fix login", ("open", None, "P0 Fix login")),
        ("- [ ] UTF-8 support", ("open", None, "UTF-8 support")),
        ("- [ ] 1.5x faster", ("open", None, "1.5x faster")),
        ("- [ ] See [the guide](http://example.com)", ("open", None, "See the guide")),
        ("- [ ] 移除已完成的项", ("open", None, "移除已完成的项")),
        ("- [ ] ✅ T1 Checkbox wins", ("open", "T1", "Checkbox wins")),
        ("- 🔄 T1 Emoji wins (done)", ("active", "T1", "Emoji wins (done)")),
        ("- T1.1 ✅ After the id", ("done", "T1.1", "After the id")),
        ("- T1.1 [x] After the id", ("done", "T1.1", "After the id")),
        ("- T1.1 登录 — 🔄 进行中", ("active", "T1.1", "登录")),
        ("- T1.1 登入（進行中）", ("active", "T1.1", "登入")),
        ("- H2 评论 已取消", ("cancelled", "H2", "评论")),
        ("- M1 Parser - in progress", ("active", "M1", "Parser")),
        ("1. Parser (blocked)", ("blocked", None, "Parser")),
        ("- 🟣 T1.1 An unexplained mark", ("open", "T1.1", "An unexplained mark")),
        ("✅ T1.1 No bullet", ("done", "T1.1", "No bullet")),
        ("> - [x] Quoted", ("done", None, "Quoted")),
        ("### Phase 2: Ship ✅", ("done", None, "Phase 2: Ship")),
    ],
)
def test_state_id_and_title(project, line, expected):
    assert [(task.state, task.id, task.title) for task in project.tasks(line)] == [expected]


@pytest.mark.parametrize(
    "line",
    [
        "- [P] A tag",
        "- [US1] A tag",
        "- [x](http://example.com) A link",
        "- `[x]` is the syntax",
        "- T1 Mark it as done",
        "1. Use ✅ for finished work",
        "- No id ✅",
        "## No number ✅",
    ],
)
def test_lines_that_are_not_tasks(project, line):
    project.write("PLAN.md", line)
    assert project.read().plan.tasks == ()


@pytest.mark.parametrize(
    ("suffix", "hours"),
    [
        (" 2h", 2),
        (" (0.5h)", 0.5),
        ("（2小时）", 2),
        (" - 30min", 0.5),
        ("（预计 0.5天）", 4),
        (" ~3-4 hours", 4),
        (" [1h30m]", 1.5),
        (" (3d)", 24),
        (" (est. 2 days)", 16),
        ("\n  - 预估工时：3小时", 3),
        ("\n  - **估时**: 1.5h", 1.5),
    ],
)
def test_estimates(project, suffix, hours):
    assert [(task.title, task.hours) for task in project.tasks(f"- [ ] Parse{suffix}")] == [("Parse", hours)]


@pytest.mark.parametrize("title", ["Revert 3d", "Revert a93f3d", "Cache for 24h", "Viewer (3D)", "5h gauge"])
def test_numbers_that_are_not_estimates(project, title):
    assert [(task.title, task.hours) for task in project.tasks(f"- [ ] {title}")] == [(title, None)]
