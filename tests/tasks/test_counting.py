"""Work that has no checkbox is counted as a person would count it, or said to be uncounted."""

import pytest

COUNTED = {
    "bullets": ("## Done\n- Base\n- Walls\n## What's left\n- Roof\n  - felt\n- Door", 2, 4),
    "bullets, Chinese": ("# 一、已完成\n- 翻土\n# 二、待完成的工作\n1. 播种\n2. 搭架", 1, 3),
    "labels": ("Completed:\n- Base\n\n**Remaining work (2):**\n- Roof\n- Door", 1, 3),
    "priorities": ("- [x] Base\n## TODO\n### High\n- Roof\n### Long-term\n- Sauna\n### Notes\n- Hm", 1, 2),
    "headings over prose": ("- ✅ Base\n## 剩余任务\n### 屋顶\n等油毡。\n### 门\n等合页。", 1, 3),
    "numbered headings": (
        "## 已完成\n### 阶段 1：地基\n- ✅ 水平\n## 下一步\n### 阶段 2：屋顶\n- 油毡",
        1,
        2,
    ),
    "tables": ("## Done\n| Task | Who |\n|-|-|\n| Base | me |\n## Pending\n| Task |\n|-|\n| Roof |", 1, 2),
    "struck out": ("## To do\n- ~~Base~~\n- Roof", 1, 2),
    "a repeat": ("- [x] T1 Base\n- [ ] Roof\n## Remaining\n- T1 again\n- Roof (felt first)", 1, 2),
    "next steps alone": ("## Next steps\n1. Roof\n2. Door", 0, 2),
    "a log alone": ("## Completed\n- Base\n- Walls", 0, 0),
    "a log and prose": ("## Completed\n- Base\n## Next steps\nThe roof.", 0, 0),
    "an emptied list": ("## Completed\n- Base\n## 待完成\n- （无紧急事项）", 1, 1),
    "phases": ("### Phase 1: Base ✅\n### Phase 2: Roof\n### Appendix", 1, 2),
    "chapters": ("# Shed\n## Base ✅\n## Walls ✅\n## Roof", 2, 3),
    "trailing words": ("- Base - DONE (two days)\n- Walls (completed)\n- Roof", 2, 3),
    "trailing words, Chinese": ("## 计划\n- 翻土 — 已完成\n- 播种", 1, 2),
    "leading words": ("## Phases\n- [complete] Base\n- [in_progress] Walls\n- TODO: Roof", 1, 3),
    "a status in the name": ("1. **Base (complete)** — poured\n2. **Roof (pending)** — felt", 1, 2),
    "one remark": ("- Fast\n- Small\n- Tests: ✅", 0, 0),
    "numbered remarks": ("- [ ] Roof\n## 问题\n1. 颜色：绿色 ✓\n2. ✅ 水槽", 0, 1),
    "a status that is a note": ("### 1. Level\n- 状态：用了水平仪\n### 2. Damp", 0, 0),
    "a table of fractions": ("- [x] a\n\n| Phase | Plans | Status |\n|-|-|-|\n| 1. One | 1/1 | Done |", 1, 1),
    "a table that repeats": ("- [x] 阶段 1：地基\n\n| # | 任务 | 状态 |\n|-|-|-|\n| 1 | 地基 | 完成 |", 1, 1),
    "other things that remain": ("## Remaining risks\n- Rain\n## Todo app\n- React", 0, 0),
}


@pytest.mark.parametrize("kind", COUNTED)
def test_what_is_counted(project, kind):
    text, done, total = COUNTED[kind]
    project.write("PLAN.md", text)
    plan = project.read().plan
    assert (plan.tally.done, plan.tally.total, plan.is_complete) == (done, total, 0 < done == total)


def test_a_todo_file_needs_no_heading(project):
    assert [task.title for task in project.tasks("Soon:\n- Roof\n  - felt\n- Door")] == ["Roof", "Door"]


@pytest.mark.parametrize(
    ("first", "second", "title"),
    [
        ("Status: pending", "**状态：** 进行中", "Door"),
        ("Status: blocked", "Status: pending", "Door"),
        ("Status: pending", "Status: pending", "Vane"),
    ],
)
@pytest.mark.parametrize("file", ["PLAN.md", "SESSION_PROGRESS.md"])
def test_a_phases_status_says_which_task_is_current(project, file, first, second, title):
    project.write(file, f"## Plan\n### Phase 1\n- [ ] Vane\n- {first}\n### Phase 2\n- [ ] Door\n- {second}")
    assert project.read().plan.current.title == title


def test_an_ornament_is_no_status(project):
    project.write("PLAN.md", "## Base\n- [ ] Dig\n## 🔄 Sync\n- [ ] Push\n## 🚧 Site rules\nHelmets.")
    plan = project.read().plan
    assert (plan.current.title, plan.is_partial) == ("Dig", False)


FINISHED = "# Shed\n## Plan\n### Phase 1\n- [x] T1 Base\n- [x] Walls\n"
FILES = ["PLAN.md", "SESSION_PROGRESS.md"]


@pytest.mark.parametrize("file", FILES)
@pytest.mark.parametrize(
    "rest",
    [
        "- [o] Roof",
        "- [",
        "- 🔜 Roof",
        "- ⏳ Roof",
        "### Phase 2: Roof\nTo be planned.",
        "\nRemaining: the roof",
        "- 待完成：屋顶",
        "## Remaining work\nThe roof still leaks.",
        "## Next steps\n1. Roof",
        "### Phase 2: Roof\n- [x] Beams\n- **Status:** in_progress",
        "\nTODO: wire up the lights",
        "\n☐ Roof",
        "## Remaining\n- Phase 1: the damp course",
        "## 下一步\n先做屋顶。",
        "## Blocking Issue\nThe felt has not come.",
        "## To do\n- [x] Door\n- Roof",
        "## Overview\n| Part | Total | Status |\n|-|-|-|\n| Roof | 3 | not started |",
    ],
)
def test_open_work_that_cannot_be_counted_is_not_complete(project, file, rest):
    project.write(file, FINISHED + rest)
    plan = project.read().plan
    assert plan.is_partial and plan.tally.done == plan.tally.total
    assert project.sections()["Open work that is not counted"]


@pytest.mark.parametrize("file", FILES)
@pytest.mark.parametrize(
    "rest",
    [
        "",
        "  - a detail\n- **Status:** complete\n- Note: went well",
        "## Next steps\n- None\n## Remaining\nAll tasks are complete.",
        "## 下一步\n暂无，等待验收。\n## 待办\n- 无",
        "## Next step\nAwait the owner's review.",
        "## Next\n1. T1 Base\n2. ~~Door~~",
        "\nRemaining: 0",
        "## Future ideas\n- Sauna\n## Next steps (optional)\n- Paint\n## 未来计划\n- 花园",
        "## Key questions\n1. Which felt?\n## Known limits\n- Cold",
        "## Blockers\n- None\n- ~~No felt~~\n- RESOLVED: no nails\n## Blockers we met\n- Rain",
        "```\nTODO: in the code\n```",
    ],
)
def test_an_ordinary_finished_file_is_complete(project, file, rest):
    project.write(file, FINISHED + rest)
    assert project.read().plan.is_complete


@pytest.mark.parametrize(
    ("rest", "is_complete"),
    [
        ("- Rate limits", False),
        ("## Frontend\n- Add a dark mode", False),
        ("## 前端\n1. 深色模式", False),
        ("## Frontend\n- Speed up the list", False),
        ("  - with refresh tokens\n- Note: went well\n- ~~Signup~~\n- Login", True),
        ("## Frontend\n- Added a dark mode\n- 已上线\n## Ops\n- Nothing left", True),
        ("## Review\n- The login works\n## Conventions\n- Use tabs\n## Ideas\n- Passkeys", True),
    ],
)
def test_a_plain_bullet_in_a_todo_file_is_open_work(project, rest, is_complete):
    project.write("TODO.md", f"# Blog\n## Backend\n- [x] Login\n{rest}")
    assert (project.read().todo.tally.total, project.read().todo.is_complete) == (1, is_complete)


def test_an_open_box_outside_the_plan_is_not_complete(project):
    project.write("SESSION_PROGRESS.md", f"{FINISHED}## Release\n- [ ] Tag it")
    assert project.sections()["Open work that is not counted"] == ["7: - [ ] Tag it"]


def test_a_file_that_was_cut_short_is_not_complete(project):
    project.write("TODO.md", "- ✅ 登录页面\n- ✅ 注销页面\n- ⏳".encode()[:-1])
    todo = project.read().todo
    assert (todo.tally.done, todo.tally.total, todo.is_complete) == (2, 2, False)


def test_an_empty_box_before_a_bracket_is_no_link(project):
    assert [task.state for task in project.tasks("- [x] Roof\n- [ ](optional) Paint")] == ["done", "open"]
