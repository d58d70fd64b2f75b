import re
import subprocess
import time

import pytest
from click.testing import CliRunner

from sessionwatch.cli.root import command
from sessionwatch.config.values import RULE_FILES
from sessionwatch.model.actions import PROTOCOL_NAMES
from sessionwatch.model.gauges import DEFAULT_THRESHOLDS
from sessionwatch.tasks.reader import ProgressReader
from tests.support.projects import fake_program, read_project, write

RULES = "## Autonomous session rules"
BOTH = ("--agent", "claude", "--agent", "codex")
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
    assert (progress.has_rules_section, progress.thresholds) == (True, DEFAULT_THRESHOLDS)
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
    (root / ".git/HEAD").write_text("ref: refs/heads/main\n")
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
    assert content.startswith(mine) and text.count(f"\r\n{RULES}\r\n") == 1
    assert text.count("\n") == text.count("\r\n") and read(root).has_rules_section


def test_no_rules_is_stage_one(root):
    init(root, "--yes", "--no-rules")
    assert (read(root).protocol, read(root).has_rules_section) == ("session-protocol", False)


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


@pytest.mark.parametrize(("answer", "is_archived"), [("y", True), ("n", False), ("", False)])
def test_archive_asks_before_it_takes_a_paused_session(root, answer, is_archived):
    (root / "SESSION_PROGRESS.md").write_text(FINISHED.replace("completed", "paused") + "- [ ] Refund\n")
    result = init(root, "--archive", answers=f"{answer}\n\n\n\n")
    assert "paused, with 1 of 2 tasks done" in result.output
    assert (result.exit_code == 0) is (root / "SESSION_ARCHIVE_checkout.md").exists() is is_archived


@pytest.mark.parametrize("name", ["CLAUDE.md", "AGENTS.md", "docs"])
@pytest.mark.parametrize("target", ["../outside", "../missing", ".git/inside"])
def test_a_link_that_leads_out_is_refused_before_anything_is_written(root, name, target):
    for path in (root.parent / "outside", root / ".git/inside"):
        write(path / "keep" if name == "docs" else path, "mine")
    (root / name).symlink_to(target)
    before = contents(root.parent)
    result = init(root, "--yes", *BOTH)
    assert (result.exit_code, contents(root.parent)) == (
        1,
        before,
    ) and "a link leads outside" in result.stderr


@pytest.mark.parametrize("exists", [True, False])
def test_a_link_that_stays_inside_gets_the_rules_once(root, exists):
    (root / "CLAUDE.md").symlink_to("AGENTS.md")
    if exists:
        write(root / "AGENTS.md", "# Mine")
    assert init(root, "--yes").exit_code == 0
    assert (root / "CLAUDE.md").is_symlink() and (root / "AGENTS.md").read_text().count(RULES) == 1


@pytest.mark.parametrize(
    "content",
    [
        "# Größe prüfen".encode("cp1252"),
        "# Tests für Login".encode("cp1252"),
        "# 我的规则，不要删除它们".encode()[:-1],
        "\ufeff# Mine".encode("utf-16-be"),
        b"\0\0\0",
    ],
)
def test_no_bytes_are_appended_in_another_encoding(root, content):
    (root / "AGENTS.md").write_bytes(content)
    result = init(root, "--yes", "--lang", "zh")
    assert (result.exit_code, contents(root)) == (1, {"AGENTS.md": content}) and "UTF-8" in result.stderr


@pytest.mark.parametrize(
    ("existing", "with_rules"),
    [
        ({}, {"CLAUDE.md", "AGENTS.md"}),
        ({".claude/CLAUDE.md": "a", "AGENTS.override.md": "b"}, {".claude/CLAUDE.md", "AGENTS.override.md"}),
        ({"CLAUDE.md": "@AGENTS.md"}, {"AGENTS.md"}),
        ({"CLAUDE.local.md": "a"}, {"CLAUDE.md", "AGENTS.md"}),
    ],
)
def test_each_agent_gets_the_rules_once(root, existing, with_rules):
    for name, text in existing.items():
        write(root / name, text)
    for _ in range(2):
        init(root, "--yes", *BOTH)
    assert {name for name, content in contents(root).items() if RULES.encode() in content} == with_rules
    assert all(read_project(root, kind=kind).has_rules_section for kind in RULE_FILES)


@pytest.mark.parametrize(
    ("installed", "existing", "written", "hint"),
    [
        ([], [], {"CLAUDE.md"}, "sessionwatch setup"),
        (["claude", "codex"], [], {"CLAUDE.md"}, "init --agent codex"),
        (["claude"], ["AGENTS.md"], {"CLAUDE.md", "AGENTS.md"}, "Codex is not told its gauges"),
        (["codex"], [], {"AGENTS.md"}, "Next: run `sessionwatch codex`"),
    ],
)
def test_only_the_agents_in_use_get_a_file(root, monkeypatch, installed, existing, written, hint):
    for name in installed:
        fake_program(root.parent / "bin", name, "")
    monkeypatch.setenv("PATH", str(root.parent / "bin"))
    for name in existing:
        write(root / name, "# Mine")
    assert hint in init(root, "--yes").output
    assert {path.name for path in root.glob("*.md")} == written


def test_english_files_hold_no_chinese_and_rules_under_the_chinese_heading_are_kept(root):
    init(root, "--yes", "--name", "Shop")
    assert not any(re.search("[一-鿿]", content.decode()) for content in contents(root).values())
    earlier = write(root / "CLAUDE.md", "## 自主会话管理规则\n\nSave when ctx is red.\n").read_bytes()
    init(root, "--yes")
    assert (root / "CLAUDE.md").read_bytes() == earlier and read(root).has_rules_section


def test_rules_that_an_agent_would_not_reach_are_pointed_out(root):
    write(root / "AGENTS.md", "A long file.\n" * 3000)
    assert "reads only the start of AGENTS.md" in init(root, "--yes").output
    assert read_project(root, kind="codex").has_rules_section is False


@pytest.mark.parametrize(
    ("name", "text", "stack"),
    [
        (
            "package.json",
            '{"dependencies": {"@a/b": "1"}, "devDependencies": {"typescript": "5"}}',
            "TypeScript (@a/b)",
        ),
        ("package.json", "{", "JavaScript"),
        ("pyproject.toml", '[project]\ndependencies = ["click>=8", "rich[x]", 3]', "Python (click, rich)"),
        ("requirements.txt", "# pins\nflask==3\n-e .", "Python (flask)"),
        ("Cargo.toml", '[dependencies]\nserde = "1"', "Rust (serde)"),
        ("go.mod", "module a\nrequire (\n\tx.io/b v1\n\tx.io/c v1 // indirect\n)", "Go (x.io/b)"),
        ("composer.json", '{"require": {"php": "8", "a/b": "1"}}', "PHP (a/b)"),
        ("Gemfile", "gem 'rails'", "Ruby (rails)"),
    ],
)
def test_the_stack_comes_from_the_manifest(root, name, text, stack):
    write(root / name, text)
    init(root, "--yes")
    assert f"\nStack: {stack}\n" in (root / "CLAUDE.md").read_text()


@pytest.mark.parametrize(("language", "line"), [("en", "Needs you: nothing"), ("zh", "需要你：无")])
def test_session_protocol_has_a_line_for_questions(root, language, line):
    init(root, "--yes", "--lang", language)
    status = root / "docs/project-status.md"
    status.write_text(status.read_text().replace(line, re.sub("nothing|无", "Tea or coffee?", line)))
    assert read(root).plan.needs_you == "Tea or coffee?"
    assert f"`{line}`" in (root / "docs/process/session-protocol.md").read_text()


def test_a_new_session_suits_cc_dash_and_names_the_repository(root):
    write(root / "package.json", '{"name": "teapot"}')
    init(root, "--yes", "--protocol", "track-session", "--name", "Big Idea")
    progress = read(root)
    assert re.fullmatch("t_[a-z0-9]{5}", progress.plan.current.id) and progress.problems == ()
    assert "project: teapot" in progress.plan.text and "Big Idea" in progress.plan.text
