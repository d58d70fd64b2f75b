from datetime import datetime

import pytest

from sessionwatch.model.actions import Action
from sessionwatch.model.gauges import DEFAULT_THRESHOLDS, Threshold
from sessionwatch.tasks.protocols.session_protocol import PROTOCOL
from sessionwatch.tasks.scaffold import Answers, write_files

DEFINITION = "docs/process/session-protocol.md"


def test_a_whole_project(project):
    project.copy_case("blog")
    progress = project.read()
    assert (progress.has_rules_section, progress.thresholds) == (True, DEFAULT_THRESHOLDS)
    assert [(task.id, task.title) for task in progress.todo.tasks][1] == ("M1", "文章 CRUD")
    assert progress.next_step == "T1.2.3 列表分页 UI"
    assert [path.name for path in progress.checkpoint_files] == ["project-status.md", "todolist.md"]
    assert progress.checkpoint_at == max(progress.plan.modified, progress.todo.modified)
    assert (progress.wording[Action.RESUME].text, progress.wording[Action.AUTO_ON].text) == (
        "resume",
        "auto on",
    )
    assert project.sections() == {
        "会话备注": ["分页改用游标，偏移量在大表上太慢。"],
        "Last session": ["2026-06-27"],
    }


def test_next_items_and_repeated_notes(project):
    text = "# Notes app\n## Next.js\n- x\n## 下一步\n1. ✅ 旧的\n2. T1.3 RSS（预计 1h）\n"
    project.write("docs/project-status.md", f"{text}## 会话备注 (1)\n甲\n## 会话备注 (2)\n乙")
    assert project.read().next_step == "T1.3 RSS"
    assert list(project.sections()) == ["Next items", "会话备注 (1)", "会话备注 (2)"]


@pytest.mark.parametrize(
    ("item", "uncounted"), [("T1.3 RSS", None), ("T1.4 Search", ["4: 2. T1.4 Search"]), ("M1", None)]
)
def test_a_next_item_that_the_list_counts_is_not_missing_from_the_plan(project, item, uncounted):
    project.write("docs/project-status.md", f"- ⏳ M1 Blog\n## Next\n1. Then T1.2\n2. {item}")
    project.write("docs/todolist.md", "- ✅ T1.2 Paging\n- ⏳ T1.3 RSS")
    assert project.read().plan.is_partial is bool(uncounted)
    assert project.sections().get("Open work that is not counted") == uncounted
    assert "Next items" in project.sections()


@pytest.mark.parametrize(
    "text", ["# blog", "Add `## 自主会话管理规则` later", "```\n## 自主会话管理规则\n```"]
)
def test_only_the_heading_turns_switch_a_on(project, text):
    project.write(DEFINITION, "")
    project.write("CLAUDE.md", text)
    assert project.read().has_rules_section is False


@pytest.mark.parametrize(
    "table",
    [
        "| **ctx%** | < 40% | 40–60% | > 60% |\n| 5h | <80% | 80% ~ 90% | >90% |",
        "| ctx% | 5h% |\n|-|-|\n| < 40% | < 80% |\n| 40-60% | 80-90% |\n| > 60% | > 90% |",
        "```\nctx%   5h%\n< 40% 好   < 80% 好\n40-60% 慢   80-90% 慢\n> 60% 停   > 90% 停\n```",
        "Save at ctx > 99%.\n- ctx: 0-39%, 40-60%, 61-100%\n- 5h: green < 80%, red ≥ 91%",
    ],
)
def test_thresholds_by_row_or_by_column(project, table):
    project.write(DEFINITION, table)
    assert project.read().thresholds == {"ctx": Threshold(40, 60), "5h": Threshold(80, 90)}


def test_impossible_thresholds_are_reported_and_not_used(project):
    project.write(DEFINITION, "| ctx | < 80% | 80-60% | > 60% |")
    assert project.read().thresholds == {}
    assert "ctx thresholds 80% and 60%" in project.problems()[0]


def test_the_rules_that_an_earlier_init_wrote_are_recognised_and_kept(project):
    text = "## 自主会话管理规则\n\n6. After `done`, wait for the user unless they have sent `auto on`.\n"
    rules = project.write("CLAUDE.md", text)
    list(write_files(project.root, PROTOCOL, Answers("Shed"), datetime.now()))
    assert project.read().has_rules_section and rules.read_text() == text
