import subprocess
import time

import pytest
from click.testing import CliRunner

from sessionwatch.cli.root import command
from sessionwatch.core.choice import PROTOCOL_NAMES
from sessionwatch.core.gauges import DEFAULT_THRESHOLDS
from sessionwatch.protocols.reader import ProgressReader

FINISHED = "---\nsession_id: s_2026-09-22_checkout\nstatus: completed\n---\n## Plan\n- [x] Pay\n"


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "shop: 商店"
    root.mkdir()
    return root


def init(root, *arguments, answers=None):
    return CliRunner().invoke(
        command, ["init", "-C", str(root), *arguments], input=answers, catch_exceptions=False
    )


def read(root):
    return ProgressReader(root).read(time.time())


def contents(root):
    return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("protocol", PROTOCOL_NAMES)
def test_what_it_writes_reads_back_healthy_and_is_never_overwritten(root, protocol, language):
    arguments = ["--protocol", protocol, "--lang", language, "--constraint", "Costs $0", "--yes"]
    assert init(root, *arguments).exit_code == 0
    progress = read(root)
    assert (progress.protocol, progress.problems, progress.plan.needs_you) == (protocol, (), None)
    assert progress.plan.tally.total == 1 and progress.work.current and progress.next_step
    written = contents(root)
    assert any(b"Costs $0" in content for content in written.values())
    assert init(root, *arguments, "--name", "other").exit_code == 0
    assert contents(root) == written


@pytest.mark.parametrize("language", ["en", "zh"])
def test_session_protocol_is_the_default_and_is_complete(root, language):
    init(root, "--yes", "--lang", language)
    progress = read(root)
    assert (progress.switch_a, progress.thresholds) == (True, DEFAULT_THRESHOLDS)
    assert progress.todo.tally == (2, 0, 1)
    definition = (root / "docs/process/session-protocol.md").read_text()
    keywords = [
        "start",
        "done",
        "save",
        "resume",
        "continue",
        "status",
        "stop",
        "finish",
        "auto on",
        "auto off",
    ]
    assert all(f"`{keyword}`" in definition for keyword in keywords)


def test_it_asks_its_questions(root):
    assert init(root, answers="Shop\nSells tea\nh\nNo cookies；Python only\n").exit_code == 0
    instructions = (root / "CLAUDE.md").read_text()
    assert (
        instructions.startswith("# Shop\n\nSells tea\n") and "- No cookies\n- Python only\n" in instructions
    )
    assert read(root).plan.tasks[0].id == "H1"


def test_no_answers_write_nothing(root):
    result = init(root, answers="")
    assert (result.exit_code, contents(root)) == (1, {})
    assert "--yes" in result.stderr


def test_it_follows_the_locale_and_finds_the_project(root, monkeypatch):
    for folder in (".git", "src"):
        (root / folder).mkdir()
    monkeypatch.chdir(root / "src")
    monkeypatch.setenv("LANG", "zh_CN.UTF-8")
    assert "已创建" in CliRunner().invoke(command, ["init", "--yes"]).output
    assert read(root).plan.tasks[0].title == "确定计划"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_the_rules_are_appended_once_in_the_files_own_form(root, encoding):
    mine = "# 我的规则\r\n不要删除".encode(encoding)
    (root / "claude.md").write_bytes(mine)
    init(root, "--yes")
    init(root, "--yes")
    content = (root / "claude.md").read_bytes()
    text = content.decode(encoding)
    assert content.startswith(mine) and text.count("\r\n## 自主会话管理规则\r\n") == 1
    assert text.count("\n") == text.count("\r\n") and read(root).switch_a


def test_no_rules_is_stage_one(root):
    init(root, "--yes", "--no-rules")
    assert (read(root).protocol, read(root).switch_a) == ("session-protocol", False)


def test_existing_names_count_in_any_letter_case(root):
    (root / "Docs").mkdir()
    (root / "Docs/TODOLIST.md").write_text("- [x] mine")
    assert "Kept Docs/TODOLIST.md" in init(root, "--yes").output
    assert read(root).plan.file == "Docs/project-status.md"


def test_an_obstacle_is_named(root):
    (root / "docs").write_text("a file")
    result = init(root, "--yes")
    assert result.exit_code == 1 and "cannot write docs/project-status.md" in result.stderr


def test_archive_takes_an_unused_name(root):
    (root / "SESSION_PROGRESS.md").write_text(FINISHED)
    (root / "SESSION_ARCHIVE_checkout.md").write_text("older")
    assert "Warning" not in init(root, "--yes", "--archive").output
    assert (root / "SESSION_ARCHIVE_checkout.md").read_text() == "older"
    assert (root / "SESSION_ARCHIVE_checkout-2.md").read_text() == FINISHED
    assert read(root).plan.status == "in-progress"


def test_archive_refuses_a_missing_or_unfinished_session(root):
    assert "no SESSION_PROGRESS.md" in init(root, "--yes", "--archive").stderr
    (root / "SESSION_PROGRESS.md").write_text("## Plan\n- [x] a\n- [ ] b")
    before = contents(root)
    result = init(root, "--yes", "--archive")
    assert (result.exit_code, contents(root)) == (1, before)
    assert "not finished (1 of 2 tasks)" in result.stderr


@pytest.mark.parametrize("ignored", ["SESSION_PROGRESS.md", "SESSION_ARCHIVE_checkout.md"])
def test_archive_warns_if_git_ignores_only_one(root, ignored):
    subprocess.run(["git", "init"], cwd=root, check=True, capture_output=True)
    (root / ".gitignore").write_text(ignored)
    (root / "SESSION_PROGRESS.md").write_text(FINISHED)
    assert f"git ignores {ignored} but not" in init(root, "--yes", "--archive").output
