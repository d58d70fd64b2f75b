"""Which folder is recorded, and how a store stays within its limits."""

import os
import random
import time

import pytest

from sessionwatch.restore import scanning, store, upkeep
from sessionwatch.restore.process import StoreError, TooLarge
from sessionwatch.restore.store import RestorePoints, root_for
from tests.support.trees import commit_all, git, held, write


def grow_older(points, hours):
    for file in (*(points.folder / "refs/points").iterdir(), *(points.folder / "undos").glob("*")):
        os.utime(file, (file.stat().st_mtime - hours * 3600,) * 2)


def test_the_repository_around_a_project_is_recorded_unless_it_is_too_large(project, monkeypatch):
    write(project, {"web/a": "", "api/b": "", "api/c": ""})
    assert root_for(project / "web") == project / "web"
    commit_all(project)
    assert root_for(project / "web") == project
    with monkeypatch.context() as patch:
        patch.setattr(store, "MAX_FILES_AROUND", 2)
        assert root_for(project / "web") == project / "web"
    monkeypatch.setattr(scanning, "MAX_FILES", 2)
    with pytest.raises(TooLarge):
        RestorePoints(project).record()
    assert root_for(project / "web") == project / "web"


def test_the_home_folder_is_never_recorded(home):
    write(home, {".ssh/key": "secret", "blog/a": ""})
    git(home, "init")
    assert root_for(home / "blog") == home / "blog"
    for folder in (home, home.parent):
        with pytest.raises(StoreError, match="home folder"):
            RestorePoints(folder).record()
        assert not RestorePoints(folder).folder.exists()


def test_other_histories_and_worktrees_are_not_copied(project, points):
    write(project, {"a": ""})
    commit_all(project)
    git(project, "worktree", "add", ".claude/worktrees/x")
    write(project, {".hg/store/i": "", "sub/.jj/repo/op": "", ".svn/wc.db": "", ".hgignore": ""})
    assert held(points) == {"a", ".hgignore"}


def test_a_composed_point_takes_each_file_from_where_it_is_told(project, points, task):
    write(project, {"a": "1", "b": "1", "c": "1", ".gitignore": "env", "env": "mine"})
    (project / "b").chmod(0o600)
    before, after = task({"a": "2", "b": "2", "c": None, ".gitignore": ""})
    between = points.compose(before, {"a": after, "b": b"given", "c": after})
    assert [points.read(between, it) for it in "abc"] == [b"2", b"given", None]
    assert [(it.path, it.old.mode) for it in points.steps(between, after)] == [
        (".gitignore", 0o644),
        ("b", 0o600),
    ]
    assert points.compose(before, dict.fromkeys(["a", "b", "c", "env", ".gitignore"], after)) == after


def test_similar_versions_share_their_bytes(project, points, monkeypatch):
    monkeypatch.setattr(upkeep, "MAX_STORE_BYTES", 3_000_000)
    data, trees = random.Random(1).randbytes(500_000), []
    for number in range(12):
        write(project, {"data": data + bytes([number])})
        trees.append(points.record().tree)
    assert [points.read(tree, "data")[-1] for tree in trees] == [*range(12)]


def test_a_full_store_gives_up_its_oldest_runs_but_no_shelf(project, points, reversal, task, monkeypatch):
    monkeypatch.setattr(upkeep, "MAX_STORE_BYTES", 3_000_000)
    chance, nights = random.Random(1), []
    shelved = task({"half": chance.randbytes(1000)})
    reversal.apply(reversal.plan([shelved]), keeps=shelved)
    for _ in range(10):
        grow_older(points, 24)
        write(project, {"data": chance.randbytes(500_000)})
        nights.append(points.record().tree)
    kept = [points.has(tree) for tree in nights]
    assert kept == sorted(kept) and (kept[0], kept[-2]) == (False, True)
    reversal.apply(reversal.plan_redo())
    assert (project / "half").read_bytes() == points.read(shelved[1], "half")


def test_a_shelf_outlasts_every_other_point_until_it_is_released(project, points, reversal, task):
    def expire():
        grow_older(points, 31 * 24)
        (points.folder.parent / "pruned").touch()
        os.utime(points.folder.parent / "pruned", (time.time() - 2 * 86400,) * 2)
        upkeep.expire_old_points()

    shelved, other = task({"half": "done"}), task({"other": "1"})
    reversal.apply(reversal.plan([shelved]), keeps=shelved)
    expire()
    assert (points.has(other[1]), [it.path for it in reversal.plan_redo().changes]) == (False, ["half"])
    next(reversal.undos()).release()
    expire()
    assert not points.folder.exists()
