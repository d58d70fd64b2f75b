"""Undo deletes nothing that it cannot put back where it came from, and corrupts no database."""

import gzip
import os
import shutil
import sqlite3
import time

import pytest

from sessionwatch.model.text import Refusal
from sessionwatch.restore.process import MAX_FILE_BYTES
from tests.support.trees import contents, write


def test_ignored_files_that_a_move_uncovered_go_back(project, reversal, task):
    rules = "backend/.env\nbackend/data/\n"
    write(
        project, {".gitignore": rules, "backend/app": "1", "backend/.env": "KEY", "backend/data/a/b": "rows"}
    )
    first = contents(project)
    span = task(lambda: (project / "backend").rename(project / "server"))
    moved = contents(project)
    reversal.apply(plan := reversal.plan([span]))
    assert (contents(project), plan.held, plan.not_kept) == (first, (), ())
    reversal.apply(reversal.plan_redo())
    assert contents(project) == moved
    reversal.apply(reversal.plan([span]))
    assert b"KEY" in [it[0] for it in contents(project).values()]
    assert b"rows" in [it[0] for it in contents(project).values()]


def test_an_ignored_file_that_was_moved_over_another_goes_back(project, reversal, task):
    write(project, {".gitignore": ".env", ".env": "KEY=real", "example": "KEY="})
    first = contents(project)
    reversal.apply(reversal.plan([task(lambda: (project / ".env").rename(project / "example"))]))
    assert contents(project) == first


def test_a_file_goes_back_into_an_ignored_folder_unless_its_place_is_taken(project, reversal, task):
    write(project, {".gitignore": "data/", "data/deep/rows": "only copy", "data/other": ""})
    first = contents(project)
    span = task(lambda: (project / "data/deep/rows").rename(project / "fixture"))
    write(project, {"data/deep/rows": "other rows, and more"})
    assert reversal.plan([span]).held == ("fixture",)
    write(project, {"data/deep/rows": None})
    reversal.apply(reversal.plan([span]))
    assert contents(project) == first


def test_the_archive_of_a_large_file_stays_unless_it_is_named(project, reversal, task):
    write(project, {"dump": ""})
    os.truncate(project / "dump", MAX_FILE_BYTES + 1)
    span = task({"dump.gz": gzip.compress((project / "dump").read_bytes(), 1), "dump": None, "code": "1"})
    plan = reversal.plan([span])
    assert (plan.held, [it.path for it in plan.changes]) == (("dump.gz",), ["code"])
    assert reversal.plan([span], named=["dump.gz"]).held == ()


@pytest.mark.parametrize("files", [{"secrets": "# moved\nKEY=1\n"}, {"config": "a\nKEY=1\n"}])
def test_a_file_that_took_in_a_deleted_secret_stays(project, reversal, task, files):
    write(project, {".gitignore": ".env", ".env": "KEY=1\n", "config": "a\n"})
    assert reversal.plan([task({**files, ".env": None})]).held == (*files,)


def test_an_editors_own_files_hold_nothing_back(project, reversal, task):
    write(project, {".gitignore": ".idea/", ".idea/workspace.xml": "<open tabs>"})
    assert reversal.plan([task({".idea/workspace.xml": "<none>", "new": "a longer file\n"})]).held == ()


def test_a_cleaned_cache_holds_nothing_back(project, reversal, task):
    write(project, {".gitignore": "__pycache__/\n*.swp", "__pycache__/a.pyc": "\0", ".a.swp": "\0"})
    span = task(
        lambda: (shutil.rmtree(project / "__pycache__"), write(project, {".a.swp": None, "new": "1"}))
    )
    assert reversal.plan([span]).held == ()


@pytest.mark.parametrize("source", ["node_modules/scan.pdf", "../Downloads/scan.pdf"])
def test_a_file_that_was_moved_in_from_out_of_sight_stays(project, reversal, task, source):
    write(project, {".gitignore": "node_modules/", source: "only copy", "old name": "1"})
    for name in (source, "old name"):
        os.utime(project / name, (time.time() - 100,) * 2)

    def work():
        (project / source).rename(project / "scan.pdf")
        (project / "old name").rename(project / "new name")
        write(project, {"made": "1"})

    plan = reversal.plan([task(work)], began=time.time() - 50)
    assert (plan.held, [it.path for it in plan.changes]) == (("scan.pdf",), ["made", "new name", "old name"])


def test_a_database_is_refused_until_its_side_file_is_merged(project, reversal, task):
    write(project, {".gitignore": "*-wal\n*-shm"})
    database = sqlite3.connect(project / "dev.db", isolation_level=None)
    database.executescript("pragma journal_mode=wal; create table a(x); pragma wal_checkpoint(truncate)")
    span = task(lambda: database.executescript("create table b(x); pragma wal_checkpoint(truncate)"))
    plan = reversal.plan([span])
    database.execute("insert into b values (1)")
    assert (plan.conflicts, reversal.plan([span]).databases) == ((), ("dev.db",))
    with pytest.raises(Refusal, match=r"dev\.db"):
        reversal.apply(plan)
    database.close()


@pytest.mark.parametrize(
    "later",
    [
        {"first": None, "second": "def one():\n    pass\n"},
        {"first": None, "second": "class A:\n    def one():\n        pass\n"},
        {"first": "", "second": "def one():\n    pass\nmore\n"},
    ],
)
def test_work_that_has_moved_to_another_file_is_a_conflict(project, reversal, task, later):
    span = task({"first": "def one():\n    pass\n"})
    write(project, later)
    plan = reversal.plan([span], history=span)
    assert (plan.conflicts, plan.moved) == (("first",), {"first": "second"})


def test_a_renamed_file_that_was_edited_since_is_a_conflict(project, reversal, task):
    write(project, {"old": "a\n"})
    span = task({"old": None, "new": "a\n"})
    write(project, {"new": "a\nmine\n"})
    assert reversal.plan([span], history=span).conflicts == ("new",)


def test_work_that_was_only_deleted_is_no_conflict(project, reversal, task):
    span = task({"first": "def one(): pass\n", "other": "1"})
    write(project, {"first": None, "second": "unrelated\n"})
    plan = reversal.plan([span], history=span)
    assert (plan.conflicts, plan.gone) == ((), ("first",))
