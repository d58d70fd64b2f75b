"""Undo and redo, with each of the faults of git's own reversal."""

import errno
import os
import resource
import shutil
import subprocess
import sys

import pytest

from sessionwatch.model.text import Refusal
from sessionwatch.restore.process import MAX_FILE_BYTES
from tests.support.trees import commit_all, contents, git, write

LINES = "".join(f"line {number}\r\n" for number in range(20))


def last_undo(reversal):
    return next(reversal.undos(), None)


def test_it_keeps_later_work_and_redo_keeps_edits_made_after_it(project, reversal, task):
    write(project, {"code": LINES, "gone": "untracked"})
    span = task({"code": LINES.replace("line 2\r", "task\r"), "gone": None, "new/deep/file": "x"})
    task({"code": LINES.replace("line 2\r", "task\r").replace("line 9", "later"), "other": "later"})
    plan = reversal.plan([span])
    assert plan.changes == (
        ("code", "modified", 1, 1),
        ("gone", "added", 1, 0),
        ("new/deep/file", "deleted", 0, 1),
    )
    undone = LINES.replace("line 9", "later")
    reversal.apply(plan, "T1")
    assert sorted(os.listdir(project)) == ["code", "gone", "other"]
    assert ((project / "code").read_bytes(), last_undo(reversal).label) == (undone.encode(), "T1")
    write(project, {"code": undone + "mine"})
    reversal.apply(reversal.plan_redo())
    assert (project / "code").read_bytes() == (undone.replace("line 2\r", "task\r") + "mine").encode()
    assert sorted(os.listdir(project)) == ["code", "new", "other"]
    with pytest.raises(Refusal, match="no undo"):
        reversal.plan_redo()


@pytest.mark.parametrize(
    ("first", "by_task", "later"),
    [
        ("a\nb\n", "A\nb\n", "AA\nb\n"),
        (None, "a", "b"),
        ("a", None, "b"),
        ("a", "b", None),
        ("\0a", "\0b", "\0c"),
    ],
)
def test_a_conflict_changes_nothing(project, reversal, task, first, by_task, later):
    write(project, {"file": first} if first else {})
    span = task({"file": by_task, "fine": "x"})
    write(project, {"file": later})
    untouched, plan = contents(project), reversal.plan([span])
    with pytest.raises(Refusal, match="would be lost in file"):
        reversal.apply(plan)
    assert (plan.conflicts, contents(project), last_undo(reversal)) == (("file",), untouched, None)


def test_a_neighbour_s_tick_is_no_conflict(project, reversal, task):
    write(project, {"TODO.md": "- [ ] a\n- [ ] b\n- [ ] c"})
    spans = [task({"TODO.md": text}) for text in ("- [x] a\n- [ ] b\n- [ ] c", "- [x] a\n- [x] b\n- [ ] c")]
    write(project, {"TODO.md": "- [x] a\n- [x] b\n- [x] c\n- [ ] d\n"})
    reversal.apply(reversal.plan(spans[1:]))
    assert (project / "TODO.md").read_text() == "- [x] a\n- [ ] b\n- [x] c\n- [ ] d\n"


def test_the_caller_may_say_what_a_file_shall_hold(project, reversal, task):
    write(project, {".gitignore": "prd.json", "prd.json": "1", "TODO.md": "1", "same": "1"})
    span = task({"TODO.md": "2", "prd.json": "22", "code": "2"})
    write(project, {"TODO.md": "3"})
    (project / "TODO.md").chmod(0o600)
    latest = contents(project)
    plan = reversal.plan([span], contents={"TODO.md": b"mine", "prd.json": b"mine", "same": b"1"})
    assert ([it.path for it in plan.changes], plan.not_kept) == (["TODO.md", "code", "prd.json"], ())
    reversal.apply(plan)
    assert [contents(project)[it] for it in ("TODO.md", "prd.json")] == [(b"mine", 0o600), (b"mine", 0o644)]
    reversal.apply(reversal.plan_redo())
    assert contents(project) == latest
    assert reversal.plan([], contents={"missing": b""}).conflicts == ("missing",)


def test_an_ignored_file_is_not_overwritten(project, reversal, task):
    write(project, {"local.conf": "old"})
    span = task({"local.conf": None})
    write(project, {".gitignore": "local.conf", "local.conf": "my secrets"})
    assert reversal.plan([span]).conflicts == ("local.conf",)


def test_a_file_that_the_task_began_to_ignore_is_left_alone(project, reversal, task):
    write(project, {"local.conf": "old"})
    plan = reversal.plan([task({".gitignore": "local.conf", "local.conf": "my secrets"})])
    reversal.apply(plan)
    assert contents(project) == {"local.conf": (b"my secrets", 0o644)}
    assert plan.not_kept == (("local.conf", "ignored"),)


def test_a_file_that_the_task_stopped_ignoring_is_not_deleted(project, reversal, task):
    write(project, {".gitignore": ".env\ndata/\n", ".env": "KEY=1", "data/deep/db": "rows"})
    first = contents(project)
    reversal.apply(reversal.plan([task({".gitignore": ""})]))
    assert contents(project) == first


def test_private_files_and_folders_come_back_private(project, reversal, task):
    write(project, {"keys/id": "secret", "edited": "1", "opened": "1"})
    for name, mode in {"keys": 0o700, "keys/id": 0o600, "edited": 0o640, "opened": 0o400}.items():
        (project / name).chmod(mode)
    first = contents(project)
    spans = [task({"edited": "2"}), task(lambda: shutil.rmtree(project / "keys"))]
    reversal.apply(reversal.plan([*spans, task(lambda: (project / "opened").chmod(0o644))]))
    assert (contents(project), (project / "keys").stat().st_mode & 0o777) == (first, 0o700)


def test_a_write_that_fails_cuts_no_file_short(project, reversal, task):
    write(project, {"a": "1", "big": "x" * 200_000, "z": "1"})
    plan = reversal.plan([task({"a": "2", "big": "small", "new": "2", "z": "2"})])
    untouched, limits = contents(project), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(Refusal, match="nothing was changed: cannot write big: File too large"):
            reversal.apply(plan)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (contents(project), last_undo(reversal)) == (untouched, None)


@pytest.mark.parametrize("trouble", ["refused", "edited"])
def test_trouble_at_the_last_file_reverses_the_others(project, reversal, task, monkeypatch, trouble):
    write(project, {"a/b": "1", "m": "1", "z": "1"})
    span = task(lambda: (shutil.rmtree(project / "a"), write(project, {"a": "2", "m": "2", "z": "2"})))
    plan, expected, replace = reversal.plan([span]), contents(project), os.replace

    def troubled(source, target, **folders):
        if (trouble, target) == ("refused", "z"):
            raise OSError(errno.EPERM, "Operation not permitted")
        if (trouble, target) == ("edited", "m"):
            write(project, {"z": "mine"})
            expected["z"] = b"mine", 0o644
        replace(source, target, **folders)

    monkeypatch.setattr(os, "replace", troubled)
    with pytest.raises(Refusal, match="nothing was changed"):
        reversal.apply(plan)
    assert (contents(project), last_undo(reversal)) == (expected, None)


def test_an_edit_after_the_plan_was_shown_refuses_it(project, reversal, task):
    plan = reversal.plan([task({"a": "1", "b": "1"})])
    write(project, {"b": "2"})
    with pytest.raises(Refusal, match="b was edited meanwhile"):
        reversal.apply(plan)
    assert sorted(contents(project)) == ["a", "b"]


KILLED = """
import os, sys
from sessionwatch.restore.reversal import Reversal
left, replace = int(sys.argv[1]), os.replace
def dying(source, target, **folders):
    global left
    if folders and (left := left - 1) < 0:
        os.kill(os.getpid(), 9)
    replace(source, target, **folders)
os.replace = dying
reversal = Reversal(".")
reversal.apply(reversal.plan([sys.argv[2:]]) if sys.argv[2:] else reversal.plan_redo())
"""


@pytest.mark.parametrize("renames", [0, 1, 2])
def test_redo_brings_everything_back_after_a_kill(project, reversal, task, renames):
    write(project, {"a/b": "1", "m": "1", "n": "1", "z": "1"})
    span = task({"a/b": None, "m": "2", "n": "2", "new": "2", "z": "2"})
    expected = contents(project) | {"z": (b"edited after the kill", 0o644)}
    assert subprocess.run([sys.executable, "-c", KILLED, str(renames), *span], cwd=project).returncode == -9
    assert not last_undo(reversal).is_finished
    write(project, {"z": "edited after the kill"})
    assert subprocess.run([sys.executable, "-c", KILLED, "0"], cwd=project).returncode == -9
    reversal.apply(reversal.plan_redo())
    assert (contents(project), last_undo(reversal)) == (expected, None)


@pytest.mark.parametrize("target", ["../outside", ".git"])
@pytest.mark.parametrize("is_planned_first", [False, True])
def test_it_never_writes_through_a_link(project, reversal, task, tmp_path, target, is_planned_first):
    write(project, {"src/gone": "1", "src/stays": "1", f"{target}/new": "2"})
    span = task({"src/gone": None, "src/new": "2"})
    plan = reversal.plan([span])
    shutil.rmtree(project / "src")
    (project / "src").symlink_to(target)
    with pytest.raises(Refusal, match="src/gone"):
        reversal.apply(plan if is_planned_first else reversal.plan([span]))
    assert os.listdir(project / target) == ["new"]


def test_a_folder_that_holds_an_ignored_file_does_not_make_way(project, reversal, task):
    write(project, {".gitignore": "*.db", "data": "a file"})
    span = task({"data": None, "data/code": "1", "data/rows.db": "1"})
    assert reversal.plan([span]).conflicts == ("data",)


def test_a_commit_stays_and_its_reversal_is_uncommitted(project, reversal, task):
    write(project, {"a": "1"})
    commit_all(project)
    span = task(lambda: (write(project, {"a": "2"}), commit_all(project)))
    history = contents(project / ".git")
    reversal.apply(reversal.plan([span]))
    assert (contents(project / ".git"), git(project, "status", "--short")) == (history, b" M a\n")


def test_it_names_what_it_has_no_copy_of(project, reversal, task):
    write(project, {".gitignore": "*.db", "a.db": "1", "same.db": "1", "film": "", "clone/a": "1"})
    os.truncate(project / "film", MAX_FILE_BYTES + 1)
    git(project / "clone", "init")
    span = task(lambda: (write(project, {"a.db": "22", "film": None}), shutil.rmtree(project / "clone")))
    assert reversal.plan([span]).not_kept == (
        ("a.db", "ignored"),
        ("clone/.git", "special"),
        ("film", "large"),
    )


def test_a_file_that_has_grown_too_large_to_copy_is_a_conflict(project, reversal, task):
    span = task({"log": "1"})
    os.truncate(project / "log", MAX_FILE_BYTES + 1)
    assert reversal.plan([span]).conflicts == ("log",)


def test_one_file_is_put_back_and_undos_stack(project, points, reversal):
    write(project, {".gitignore": "TODO.md", "TODO.md": "the list", "a": "1"})
    tree = points.record(also=[project / "TODO.md"]).tree
    write(project, {"TODO.md": "overwritten", "a": "2"})
    latest = contents(project)
    reversal.apply(reversal.plan_file(tree, "TODO.md"))
    assert [(project / name).read_text() for name in ("TODO.md", "a")] == ["the list", "2"]
    reversal.apply(reversal.plan_file(tree, project / "a"))
    for _ in range(2):
        reversal.apply(reversal.plan_redo())
    assert contents(project) == latest
    with pytest.raises(Refusal, match="no copy of"):
        reversal.plan_file(tree, "../a")
