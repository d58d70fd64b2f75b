"""Which list wins, and what is remembered of it."""

import json
import os
import time
from pathlib import Path

import pytest

from sessionwatch.model.actions import Action
from sessionwatch.model.agent import ToolCall
from sessionwatch.monitor.project import SETTLE, remember_list, state_files
from sessionwatch.tasks.workflows.table import WORKFLOWS
from tests.support.projects import edit_of, project_reader, read_project, session_with, shell, write

TASK = "## Plan\n- [ ] a"
ISSUE = '{"id": "a-1", "title": "a", "status": "open"}'


def shown(progress):
    return {each.file: str(each.why) for each in progress.lists if each.is_shown}


def pick(project, file):
    [found] = [each for each in read_project(project.root).lists if each.file == file]
    remember_list(project.root, found)


def settled(reader, *arguments):
    reader.read(time.time(), *arguments)
    return reader.read(time.time() + 2 * SETTLE, *arguments)


@pytest.mark.parametrize("place", [place for it in WORKFLOWS if not it.reader for place in it.places])
def test_a_markdown_list_is_found_in_each_place(project, place):
    path = project.write(place.replace("*", "shed"), TASK)
    assert project.read().work.path == path


def test_each_word_outranks_the_one_before(project):
    def winner(session=None, **flags):
        return shown(read_project(project.root, session, **flags))

    project.write("fix_plan.md", TASK, age=50)
    project.write("tasks/todo.md", TASK, age=40)
    assert winner() == {"tasks/todo.md": "it is the newest list with tasks"}
    project.write("TODO.md", TASK, age=90)
    assert winner() == {"TODO.md": "it is the first of the usual files"}
    session = session_with(edit_of(project.write("docs/plans/a.md", TASK)))
    assert winner(session) == winner() == {"docs/plans/a.md": "the agent wrote it last"}
    project.write("specs/web/001/tasks.md", TASK, age=99)
    project.write(".specify/feature.json", json.dumps({"feature_directory": "specs/web/001"}))
    assert winner(session) == {"specs/web/001/tasks.md": ".specify/feature.json names it"}
    project.write(".sessionwatch.toml", 'todo = "fix_plan.md"')
    assert winner(session) == {"fix_plan.md": ".sessionwatch.toml names it"}
    pick(project, "tasks/todo.md")
    assert winner(session) == {"tasks/todo.md": "you picked it"}
    assert winner(session, todo=Path("TODO.md")) == {"TODO.md": "you named it"}
    remember_list(project.root, None)
    assert list(winner()) == ["fix_plan.md"]


def test_a_list_that_was_only_found_does_not_take_the_work_from_a_plan(project):
    project.write("PLAN.md", TASK, age=99)
    project.write("docs/plans/old.md", "- [x] a")
    progress = project.read()
    assert (progress.work.file, progress.todo) == ("PLAN.md", None)
    assert [each.file for each in progress.lists] == ["PLAN.md", "docs/plans/old.md"]


@pytest.mark.parametrize(
    ("users", "scratch"),
    [
        ("TODO.md", "docs/plans/one.md"),
        ("TODO.md", "tasks/todo.md"),
        ("PLAN.md", "docs/plans/one.md"),
        ("PLAN.md", "task_plan.md"),
        ("docs/plans/shed.md", "docs/plans/one.md"),
        ("specs/001-shed/tasks.md", "TODO.md"),
    ],
)
def test_an_agents_finished_checklist_gives_way_to_the_users_open_list(project, users, scratch):
    project.write(users, TASK, age=3 * 24 * 3600)
    session = session_with(edit_of(project.write(scratch, "- [ ] write it")))
    assert read_project(project.root, session).work.file == scratch
    project.write(scratch, "- [x] write it")
    assert read_project(project.root, session).work.file == read_project(project.root).work.file == users


@pytest.mark.parametrize(
    ("finished", "other"), [("docs/plans/shed.md", "docs/plans/old.md"), ("TODO.md", "ROADMAP.md")]
)
def test_a_finished_list_stays_beside_one_that_was_given_up_or_comes_later(project, finished, other):
    project.write(other, TASK, age=200 * 24 * 3600)
    session = session_with(edit_of(project.write(finished, "- [x] a")))
    assert read_project(project.root, session).work.file == finished


def test_with_no_list_only_a_save_names_the_file_that_it_creates(project):
    naming = {action for action, it in project.read().wording.items() if "PLAN.md" in str(it.text)}
    assert naming == {Action.SAVE, Action.CYCLE, Action.FINISH, Action.DONE}


def test_notes_and_other_peoples_json_are_not_lists(project):
    project.write("docs/plans/steps.md", TASK, age=60)
    design = project.write("docs/plans/design.md", "# Design\nOnly prose.")
    project.write("prd.json", '{"name": "something else"}')
    project.write(".agent/plans/PLAN_TEMPLATE.md", TASK)
    progress = read_project(project.root, session_with(edit_of(design)))
    assert (progress.todo.file, progress.problems) == ("docs/plans/steps.md", ())


def test_only_a_write_that_happened_counts(project):
    project.write("TODO.md", TASK, age=60)
    path = project.write("tasks/todo.md", TASK, age=60)
    for call in (edit_of(path), ToolCall(0, time.time() - 61, str(path)), shell("git pull", 61)):
        assert read_project(project.root, session_with(call)).todo.file == "TODO.md"


@pytest.mark.parametrize(
    ("name", "text", "command"),
    [
        ("tasks/todo.md", TASK, "echo '- [ ] a' >> tasks/todo.md"),
        (".beads/issues.jsonl", ISSUE, "cd x && bd close a-1"),
        (".beads/issues.jsonl", ISSUE, ""),
    ],
)
def test_a_write_through_the_shell_or_a_tool_counts(project, name, text, command):
    project.write("TODO.md", TASK)
    project.write(name, text)
    assert read_project(project.root, session_with(shell(command, 2))).todo.file == name


def test_a_program_that_edits_one_file_of_a_folder_counts(project):
    project.write("TODO.md", TASK)
    os.utime(project.write("backlog/tasks/task-1 - a.md", "---\nstatus: Done\n---").parent, (1, 1))
    session = session_with(shell("backlog task edit 1 -s Done", 2))
    assert read_project(project.root, session).todo.file == "backlog/tasks"


def test_two_agents_keep_their_own_lists_after_the_write_has_scrolled_away(project):
    readers = {name: project_reader(project.root) for name in ("a", "b")}
    for ago, name in ((9, "a"), (5, "b")):
        edit = edit_of(project.write(f"specs/{name}/tasks.md", TASK), ago)
        settled(readers[name], session_with(edit, id=name))
    for name, reader in readers.items():
        assert settled(reader, session_with(id=name)).todo.file == f"specs/{name}/tasks.md"
    assert settled(readers["a"], session_with(id="cleared")).todo.file == "specs/b/tasks.md"


def test_a_pick_reaches_a_running_reader_and_overrides_its_flag(project):
    for name in ("TODO.md", "ROADMAP.md"):
        project.write(name, TASK)
    reader = project_reader(project.root, todo=Path("TODO.md"))
    assert Path(state_files(project.root)[0]) in reader.read(time.time()).sources
    pick(project, "ROADMAP.md")
    assert [each.file for each in settled(reader).lists if each.is_picked] == ["ROADMAP.md"]
    (project.root / "ROADMAP.md").unlink()
    assert (settled(reader).todo.file, settled(reader).problems) == ("TODO.md", ())


def test_picking_a_protocols_plan_picks_the_protocol(project):
    project.write("session/20260101_000000/session_state.md", TASK, age=99)
    project.write("SESSION_PROGRESS.md", TASK)
    pick(project, "session/20260101_000000/session_state.md")
    later = project.write("session/20260102_000000/session_state.md", TASK, age=50)
    progress = read_project(project.root)
    assert (progress.protocol, progress.plan.path) == ("session-memory", later)


def test_every_list_is_offered(project):
    for number in range(30):
        project.write(f"specs/{number}/tasks.md", TASK, age=number)
    project.write("openspec/changes/archive/old/tasks.md", TASK)
    assert [each.file for each in project.read().lists] == [f"specs/{n}/tasks.md" for n in range(30)]


@pytest.mark.parametrize(
    ("said", "problem"),
    [
        ('{"feature_directory": "specs/not-yet"}', None),
        ('{"feature_directory": ["a"]}', None),
        ('{"feature_directory": "\\u0000"}', None),
        ('{"feature_directory": ".."}', "outside the project"),
        ('{"feature_directory": "link"}', "outside the project"),
        ('{"feature_dir', "Not valid JSON"),
    ],
)
def test_a_pointer_that_leads_nowhere(project, said, problem):
    write(project.root.parent / "tasks.md", TASK)
    (project.root / "link").symlink_to(project.root.parent)
    project.write("TODO.md", TASK)
    project.write(".specify/feature.json", said)
    assert project.read().todo.file == "TODO.md"
    assert [problem in each for each in project.problems()] == [True] * bool(problem)


def test_a_damaged_state_file_is_ignored(project):
    project.write("TODO.md", TASK)
    for path in state_files(project.root):
        write(Path(path), '{"format": 1, "picked": {"todo": 3}, "lists": {"todo": []}, "save_file": "; rm"}')
    assert read_project(project.root).todo.file == "TODO.md"


def test_discovery_lists_no_folder_but_the_tables(project, monkeypatch):
    project.write("src/deep/er/TODO.md", TASK)
    project.write("docs/api/plans/a.md", TASK)
    listed, scandir = set(), os.scandir
    monkeypatch.setattr(os, "scandir", lambda folder: listed.add(folder) or scandir(folder))
    assert project.read().lists == ()
    assert listed == {project.root, project.root / "docs"}


def test_a_list_that_a_program_keeps_is_not_to_be_edited_by_hand(project):
    project.write(".beads/issues.jsonl", ISSUE)
    assert "to the Beads tasks now" in str(project.read().wording[Action.SAVE].text)
