"""The log of writes, by inotify and by the whole-tree watch that macOS uses."""

import pytest

from sessionwatch.system import writes
from sessionwatch.system.writes import Content, WriteLog
from tests.support.projects import write
from tests.support.terminal import wait


@pytest.fixture(params=["this system's", "whole tree"])
def log(request, tmp_path, monkeypatch):
    if request.param == "whole tree":
        monkeypatch.setattr(writes, "_Inotify", writes._WholeTree)
    for name in ("src", "node_modules"):
        (tmp_path / "project" / name).mkdir(parents=True)
    log = WriteLog((tmp_path / "project").resolve())
    log.watch(["src"])
    yield log
    log.close()


def sees(log, path, content):
    wait(lambda: [it.content for it in log.writes().get(path, ())][-1:] == [content], describe=log.writes)


def test_it_keeps_each_version_and_the_deletion(log):
    for text in ("one", "two"):
        write(log.root / "src/a.py", text)
        sees(log, "src/a.py", text.encode())
    (log.root / "src/a.py").unlink()
    sees(log, "src/a.py", Content.GONE)
    assert {b"one", b"two"} <= {it.content for it in log.writes()["src/a.py"]}


def test_it_follows_new_folders_but_not_unrecorded_or_muted_ones(log):
    log.mute(["server.log"])
    for name in ("node_modules/a.js", "server.log", "src/__pycache__/a.pyc", "new/in/a.py"):
        write(log.root / name, "x")
    sees(log, "new/in/a.py", b"x")
    assert list(log.writes()) == ["new/in/a.py"]


def test_it_keeps_only_the_time_once_its_memory_is_used_up(log, monkeypatch):
    monkeypatch.setattr(writes, "MAX_BYTES", 10)
    write(log.root / "a", "x" * 8)
    sees(log, "a", b"x" * 8)
    write(log.root / "b", "y" * 8)
    sees(log, "b", Content.UNKNOWN)
    for name in "ab":  # or a late event about one of them would take the room again
        (log.root / name).unlink()
        sees(log, name, Content.GONE)
    log.forget(float("inf"))
    write(log.root / "c", "z" * 8)
    sees(log, "c", b"z" * 8)
