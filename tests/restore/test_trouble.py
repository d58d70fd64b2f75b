"""The store when it is cancelled, killed, shared, damaged, full or old."""

import gc
import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sessionwatch.restore import repository, scanning, upkeep
from sessionwatch.restore.process import Cancelled, StoreError
from sessionwatch.restore.reversal import Reversal
from sessionwatch.restore.store import RestorePoints
from tests.support.terminal import wait
from tests.support.trees import commit_all, git, held, write

RECORD = "from sessionwatch.restore.store import *; print(RestorePoints('.').record())"
DAY = 86400


def fake_git(tmp_path, monkeypatch, script):
    """Runs `script` before each real git."""
    write(tmp_path, {"bin/git": f'#!/bin/sh\n{script}\nexec {shutil.which("git")} "$@"\n'})
    (tmp_path / "bin/git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")


def afresh(points):
    """The id that a store with no past gives."""
    shutil.rmtree(points.folder)
    return points.record().tree


def age(days, *paths):
    for path in paths:
        os.utime(path, (time.time() - days * DAY,) * 2)


def test_a_cancelled_point_goes_on_from_where_it_was(project, points, monkeypatch):
    monkeypatch.setattr(scanning, "BATCH", 100)
    write(project, {str(number): str(number) for number in range(250)})
    first, second = [], []
    with pytest.raises(Cancelled):
        points.record(lambda *progress: first.append(progress), lambda: len(first) == 2)
    point = points.record(lambda *progress: second.append(progress))
    assert (first, second) == ([(0, 250), (100, 250)], [(0, 150), (100, 150), (150, 150)])
    assert points.read(point.tree, "249") == b"249"


def test_it_is_cancelled_while_git_hangs_or_the_store_is_locked(project, points, tmp_path, monkeypatch):
    fake_git(tmp_path, monkeypatch, f'[ "$2" = write-tree ] && touch {tmp_path}/hung && exec sleep 600')
    stop, asked = threading.Event(), iter([False, False, True])
    with ThreadPoolExecutor() as pool:
        hung = pool.submit(points.record, is_cancelled=stop.is_set)
        wait((tmp_path / "hung").exists)
        with pytest.raises(Cancelled):
            points.record(is_cancelled=lambda: next(asked))
        stop.set()
        assert isinstance(hung.exception(), Cancelled)


@pytest.mark.parametrize("moment", ["update-index", "write-tree"])
def test_a_kill_leaves_nothing_wrong_behind(project, points, tmp_path, monkeypatch, moment):
    write(project, {"a": "1", "key": "1"})
    points.record()
    write(project, {"a": "2"})
    (project / "key").chmod(0o600)
    with monkeypatch.context() as patch:
        script = (
            f'case "$*" in *{moment}*--add*|*{moment}) {shutil.which("git")} "$@"; kill -9 $PPID; exit; esac'
        )
        fake_git(tmp_path, patch, script)
        assert subprocess.run([sys.executable, "-c", RECORD], cwd=project).returncode == -9
    assert points.record().tree == afresh(points)


@pytest.mark.parametrize("name", ["index.lock", "index", "scan.json", "HEAD", "config"])
@pytest.mark.parametrize("content", ["", "torn"])
def test_a_damaged_store_mends_itself(project, points, name, content):
    write(project, {"a": "1"})
    first = points.record().tree
    write(points.folder, {name: content})
    write(project, {"a": "2"})
    assert points.changed_paths(first, points.record().tree) == ["a"]


def test_processes_share_a_store(project):
    write(project, {str(number): str(number) for number in range(300)})
    command = [sys.executable, "-c", RECORD]
    with ThreadPoolExecutor() as pool:
        said = set(pool.map(lambda _: subprocess.check_output(command, cwd=project, text=True), range(3)))
    assert said == {f"{RestorePoints(project).record()}\n"}


def test_the_state_folder_may_be_deleted_meanwhile(project, points, home):
    write(project, {"a": "1"})
    doomed = [home / ".local/state"]
    point = points.record(lambda *_: doomed and shutil.rmtree(doomed.pop()))
    assert (doomed, points.read(point.tree, "a")) == ([], b"1")


def test_the_state_folder_may_lie_in_the_project(project, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(project / "my [state]"))
    write(project, {".gitignore": "!*"})
    points = RestorePoints(project)
    assert (held(points), points.record()) == ({".gitignore"}, points.record())


def test_unreadable_files_and_folders_are_left_out(project, points):
    write(project, {"file": "", "folder/a": "", "fine": ""})
    points.record()
    for name in ("file", "folder"):
        (project / name).chmod(0)
    as_a_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    said = subprocess.check_output([*as_a_user, sys.executable, "-c", RECORD], cwd=project, text=True)
    (project / "folder").chmod(0o755)
    assert "path='file', why='unreadable'" in said and "path='folder/', why='unreadable'" in said
    assert [points.read(said.split("'")[1], name) for name in ("file", "folder/a", "fine")] == [
        None,
        None,
        b"",
    ]


def test_each_refusal_names_its_cause(project, points, tmp_path, home, monkeypatch):
    def refused(cause, folder=project):
        with pytest.raises(StoreError, match=cause):
            RestorePoints(folder).record()
        monkeypatch.setenv("PATH", search_path)

    search_path = os.environ["PATH"]
    write(project, dict.fromkeys("abc", ""))
    refused("gone: No such file", tmp_path / "gone")
    monkeypatch.setenv("PATH", str(tmp_path))
    refused("git, which is not installed")
    fake_git(tmp_path, monkeypatch, "echo git version 2.25.1; exit")
    refused(r"git 2\.34 or later, and this is 2\.25")
    monkeypatch.setattr(upkeep, "SPARE_BYTES", 1 << 60)
    refused("nearly full")
    monkeypatch.setattr(scanning, "MAX_FILES", 2)
    refused("too large")
    write(home, {"file": ""})
    monkeypatch.setenv("XDG_STATE_HOME", str(home / "file"))
    refused("Not a directory")


def test_a_full_store_refuses_points_but_not_undo(project, points, monkeypatch):
    monkeypatch.setattr(upkeep, "MAX_STORE_BYTES", 1_000_000)
    write(project, {"a": os.urandom(300_000)})
    first = points.record().tree
    write(project, {"a": os.urandom(300_000)})
    second = points.record().tree
    write(project, {"b": os.urandom(500_000)})
    with pytest.raises(StoreError, match="sessionwatch forget"):
        points.record()
    reversal = Reversal(project)
    reversal.apply(reversal.plan([(first, second)]))
    assert (project / "a").read_bytes() == points.read(first, "a")


def test_old_points_go_when_a_run_begins_and_never_during_one(project, points, tmp_path):
    others = {}
    for name in ("long gone", "just gone"):
        write(tmp_path / name, {"a": ""})
        others[name] = RestorePoints(tmp_path / name)
        others[name].record()
        shutil.rmtree(tmp_path / name)
    trees = []
    for text in ("old", "newer"):
        write(project, {str(number): f"{text} {number}" for number in range(120)})
        trees.append(points.record().tree)
    write(project, {"0": "newest"})
    kept = points.folder / "refs/points"
    age(31, kept / trees[0], *(others["long gone"].folder / "refs/points").iterdir())
    age(29, kept / trees[1], repository.stores_folder() / "pruned")
    points.record()
    assert points.has(trees[0])
    age(1, points.folder / "scan.json")
    points.record()
    assert (points.has(trees[0]), points.read(trees[1], "0")) == (False, b"newer 0")
    assert [it.folder.exists() for it in others.values()] == [False, True]
    stored = git(points.folder, "--git-dir=.", "cat-file", "--batch", "--batch-all-objects")
    assert b"old 7" not in stored and b"newer 7" in stored


def test_points_leave_no_descriptor_open(project, points):
    write(project, {"a": "1"})
    commit_all(project)
    points.record()
    gc.collect()
    before = len(os.listdir("/dev/fd"))
    for number in range(3):
        write(project, {"a": str(number)})
        points.record()
    gc.collect()
    assert len(os.listdir("/dev/fd")) == before
