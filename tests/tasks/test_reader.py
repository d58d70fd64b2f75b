"""Which files are read, when they are read again, and what each action says."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from sessionwatch.config.values import LANGUAGES, say
from sessionwatch.model.actions import PROTOCOL_NAMES, Action
from sessionwatch.system.files import signature
from sessionwatch.tasks.files.recency import SURVEY_SECONDS
from sessionwatch.tasks.locate import find_project
from sessionwatch.tasks.reader import PROTOCOLS, ProgressReader
from sessionwatch.tasks.workflows import markdown
from tests.support.projects import write
from tests.support.terminal import wait

TASK = "## Plan\n- [ ] a"
PLANS = {
    "session-protocol": "docs/project-status.md",
    "track-session": "SESSION_PROGRESS.md",
    "session-memory": "session/20260801_090000/session_state.md",
}


def test_each_protocol_has_the_name_of_its_module():
    assert tuple(protocol.name for protocol in PROTOCOLS.values()) == PROTOCOL_NAMES


@pytest.mark.parametrize("protocol", PROTOCOL_NAMES)
def test_a_protocols_customs_come_with_its_files(project, protocol):
    traits = project.read(protocol=protocol).traits
    assert traits.works_through_plan is (protocol in ("track-session", "session-memory"))
    assert traits.resumes_only_after_compaction is (protocol == "session-protocol")
    assert traits.times_checkpoints is (protocol == "session-memory")


def test_an_empty_project(project):
    progress = project.read()
    assert (progress.protocol, progress.documents, progress.problems) == ("generic", (), ())
    assert (progress.checkpoint_at, progress.has_rules_section) == (None, None)


@pytest.mark.parametrize("latest", PLANS)
def test_the_latest_plan_picks_the_protocol_unless_one_is_named(project, latest):
    project.write("docs/todolist.md", TASK)
    for protocol, plan in PLANS.items():
        project.write(plan, TASK, age=10 if protocol == latest else 100)
    progress = project.read()
    assert (progress.protocol, progress.plan.file) == (latest, PLANS[latest])
    assert progress.todo.file == "docs/todolist.md"
    assert project.read(protocol="track-session").plan.file == "SESSION_PROGRESS.md"


def test_the_order_of_todo_files(project):
    ages = {"ROADMAP.md": 0, "TODO.md": 10, "specs/a/tasks.md": 90, "openspec/changes/b/tasks.md": 80}
    for name, age in (*ages.items(), ("docs/todolist.md", 99)):
        project.write(name, TASK, age)
        assert project.read().todo.file == name


def test_named_files(project, tmp_path):
    project.write("SESSION_PROGRESS.md", TASK)
    project.write("notes/plan.md", TASK)
    project.write("old.md", f"---\nschema: cc-dash/session@1\n---\n{TASK}")
    outside = tmp_path / "list.md"
    outside.write_text(TASK)
    progress = project.read(plan=Path("notes/plan.md"), todo=outside)
    assert (progress.protocol, progress.plan.file, progress.todo.file) == (
        "generic",
        "notes/plan.md",
        str(outside),
    )
    assert project.read(plan=Path("old.md")).protocol == "track-session"


@pytest.mark.parametrize("case", ["blog", "track", "memory"])
def test_only_the_changed_file_yields_a_new_document(project, case):
    project.copy_case(case)
    todo = project.write("docs/todolist.md", "- [ ] a")
    reader = ProgressReader(project.root)
    first, second = reader.read(time.time()), reader.read(time.time())
    assert first.plan is second.plan and first.todo is second.todo
    todo.write_text("- [x] a")
    third = reader.read(time.time())
    assert third.plan is first.plan and third.todo.tally.done == 1


@pytest.mark.parametrize(
    "name",
    [
        *PLANS.values(),
        "todo.MD",
        "DOCS/todolist.md",
        "specs/new/tasks.md",
        "specs/empty/tasks.md",
        ".kiro/specs/a/tasks.md",
    ],
)
def test_a_new_file_changes_a_source_and_is_picked_up(project, name):
    for folder in ("specs/empty", "session"):
        (project.root / folder).mkdir(parents=True)
    for folder in (project.root, *project.root.rglob("*")):
        os.utime(folder, (0, 0))
    reader, now = ProgressReader(project.root), time.time()
    before = {path: signature(path) for path in reader.read(now).sources}
    project.write(name, TASK)
    assert any(signature(path) != seen for path, seen in before.items())
    assert [document.file for document in reader.read(now).documents] == [name]


def test_hundreds_of_folders_give_few_sources(project):
    for number in range(150):
        project.write(f"specs/{number}/tasks.md", TASK, age=1000 - number)
        project.write(f"session/{number}/session_state.md", TASK, age=1000 - number)
    reader, now = ProgressReader(project.root), time.time()
    progress = reader.read(now)
    assert progress.todo.file == "specs/149/tasks.md" and len(progress.sources) < 60
    project.write("specs/0/tasks.md", TASK)
    assert reader.read(now + SURVEY_SECONDS).todo.file == "specs/0/tasks.md"


def test_a_fault_in_a_parser_becomes_a_problem(project, monkeypatch):
    project.write("TODO.md", TASK)
    monkeypatch.setattr(markdown, "scan", lambda *_, **__: 1 / 0)
    assert "ZeroDivisionError" in project.problems()[0]
    assert project.root / "TODO.md" in project.read().sources


def test_a_plain_session_is_read_without_importing_yaml(project):
    project.copy_case("track")
    code = (
        "import sys, pathlib, sessionwatch.tasks.reader as reader;"
        "plan = reader.ProgressReader(pathlib.Path(sys.argv[1])).read(0).plan;"
        "print(plan.status, 'yaml' in sys.modules)"
    )
    command = [sys.executable, "-c", code, project.root]
    assert subprocess.check_output(command, cwd=Path(__file__).parents[2]).split() == [
        b"in-progress",
        b"False",
    ]


@pytest.mark.parametrize("protocol", PROTOCOL_NAMES)
def test_every_action_has_words_that_are_safe_to_type(project, protocol):
    for name in (*PLANS.values(), f"specs/{'long-name' * 4}/tasks.md"):
        project.write(name, TASK)
    wording = project.read(protocol=protocol).wording
    actions = {"save", "stop", "finish", "status", "start", "done", "continue", "resume", "verify", "cycle"}
    assert set(wording) == actions | ({"auto-on", "auto-off"} if protocol == "session-protocol" else set())
    assert "pause" in str(wording[Action.CYCLE].sentence)
    for each in wording.values():
        sentence = each.sentence if str(each.text).startswith("/") else each.text
        for said in (say(sentence, language) for language in LANGUAGES):
            assert said[0].isalpha() and len(said) <= 120 and said.isprintable()


@pytest.mark.parametrize("marker", [*PLANS.values(), ".git", "todo.md", "specs/a/tasks.md"])
def test_the_project_is_the_nearest_folder_with_progress_or_git(project, marker):
    write(project.root.parent / ".git/HEAD", "")
    project.write(marker, "")
    start = project.write("src/session/store/x.py", "").parent
    assert find_project(start) == project.root


def test_another_workflows_list_marks_a_project_only_where_nothing_else_does(project, home):
    start = project.write("scripts/ralph/prd.json", "{}").parent
    project.write(".beads/issues.jsonl", "")
    assert find_project(start.parent) == project.root
    (start.parent / ".git").mkdir()  # an empty one is no checkout
    project.write(".git/HEAD", "")
    assert find_project(start) == project.root
    write(home / ".cursor/plans/a.plan.md", TASK)
    assert find_project(home / "notes") == home / "notes"


def test_a_future_date_hides_neither_a_save_nor_a_newer_file(project):
    year = 365 * 86400
    for name in ("PLAN.md", "specs/early/tasks.md"):
        project.write(name, TASK, age=-year)
    saved = project.write("specs/late/tasks.md", TASK, age=60)
    progress = project.read()
    assert (progress.todo.path, progress.checkpoint_at) == (saved, saved.stat().st_mtime)
    project.write("session/20990101_000000/session_state.md", TASK, age=-year)
    project.write("SESSION_PROGRESS.md", TASK, age=60)
    assert project.read().protocol == "track-session"


def test_a_save_is_seen_even_if_it_is_dated_in_the_future(project):
    project.write("TODO.md", TASK, age=-9000)
    reader = ProgressReader(project.root)
    assert reader.read(time.time()).checkpoint_at is None
    before = time.time()
    project.write("TODO.md", TASK + " more", age=-9000)
    saved_at = reader.read(time.time()).checkpoint_at
    assert before <= saved_at <= time.time() and reader.read(time.time()).checkpoint_at == saved_at


def test_a_save_is_seen_after_the_clock_was_set_back(project, monkeypatch):
    project.write("PLAN.md", TASK)
    project.write("TODO.md", TASK)
    reader, earlier = ProgressReader(project.root), time.time() - 3600
    reader.read(time.time())
    monkeypatch.setattr(time, "time", lambda: earlier)
    project.write("TODO.md", TASK + " more", age=0)
    assert reader.read(earlier).checkpoint_at == pytest.approx(earlier, abs=0.01)


@pytest.mark.parametrize(
    "name",
    ["TODO.md", "PLAN.md", "docs/todolist.md", "specs/a/tasks.md", "specs/b/tasks.md", "elsewhere/target.md"],
)
def test_a_reading_is_repeated_only_until_something_changes(project, name):
    project.write("TODO.md", TASK)
    for folder in ("specs/a", "elsewhere"):
        (project.root / folder).mkdir(parents=True)
    if "target" in name:
        (project.root / "PLAN.md").symlink_to(name)
    reader, now = ProgressReader(project.root), time.time()
    wait(lambda: reader.read(now) is reader.read(now))
    project.write(name, "- [x] b")
    assert any(document.is_complete for document in reader.read(now).documents)
