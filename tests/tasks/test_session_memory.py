import pytest

STATE = "session/20260801_090000/session_state.md"


def test_a_whole_session_in_chinese(project):
    project.copy_case("memory")
    progress = project.read()
    plan = progress.plan
    assert (plan.current.title, plan.current.state) == ("批量写入", "active")
    assert (plan.branch, plan.needs_you, plan.next_step) == ("main", None, "每一千行提交一次")
    assert len(progress.checkpoint_files) == 4
    shown = project.sections()
    assert shown["Goal"] == ["把导出速度提高一倍。"]
    assert shown["Watch out"] == ["不要改输出格式"]
    assert shown["Timeline"] == ["2026-08-01 10:40", "  决策：先改写入，读取只占一成。"]
    assert shown["Files changed"] == ["export.py - 加了计时"]


def test_english_headings_with_suffixes(project):
    project.write(
        STATE,
        """
        # Session State
        - **Branch**: `fix/export` (from main)
        ## Goal (revised)
        Make the export
        twice as fast.
        ## Current Subtask
        Measure again
        ## Plan as of 10:40 PDT
        - [ ] Batch the writes
        - [ ] Measure again
        ## Assumptions
        - [ ] Not a task
        """,
    )
    plan = project.read().plan
    assert (plan.branch, plan.tally.total, plan.current.title) == ("fix/export", 2, "Measure again")
    assert project.sections()["Goal"] == ["Make the export twice as fast."]


@pytest.mark.parametrize(
    "blocker", ["None known.", "None", "未知", "无", "RESOLVED 10:40: no disk", "~~No disk~~"]
)
def test_what_is_not_a_blocker(project, blocker):
    project.write(STATE, f"## Blockers\n- {blocker}")
    assert project.read().plan.needs_you is None


@pytest.mark.parametrize("blocker", ["None of the mirrors answer", "无法连接数据库"])
def test_a_real_blocker_needs_you(project, blocker):
    project.write(STATE, f"## Blockers\n- RESOLVED: disk\n- {blocker}")
    assert project.read().plan.needs_you == blocker


def test_the_current_folder_holds_the_latest_change(project):
    project.write(STATE, "## Plan\n- [ ] old", age=300)
    project.write("session/20260802_090000/session_state.md", "## Plan\n- [ ] new", age=200)
    assert project.read().plan.current.title == "new"
    project.write("session/20260801_090000/timeline.md", "## now", age=100)
    assert project.read().plan.current.title == "old"


def test_a_folder_without_its_state_file_still_shows_the_rest(project):
    project.write("session/20260801_090000/handoff.md", "## Next Actions\n- Measure")
    assert project.read().next_step == "Measure"


def test_a_code_package_named_session_is_not_the_protocol(project):
    project.write("session/store/files.md", "# API")
    project.write("session/__init__.py", "")
    assert project.read().protocol == "generic"


def test_a_blocker_is_a_question_and_no_uncounted_work(project):
    project.write("session/1/session_state.md", "## Plan\n- [ ] Roof\n## Blockers\n- No felt")
    plan = project.read().plan
    assert (plan.needs_you, plan.is_partial) == ("No felt", False)
