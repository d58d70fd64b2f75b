"""What macOS does differently, imitated."""

import os
import sys
import threading

import psutil
import pytest
from watchdog.observers import Observer

from sessionwatch.system.processes import Process
from sessionwatch.system.watching import Watcher
from tests.support.projects import write


def test_a_corrected_clock_does_not_move_a_start_time(monkeypatch):
    monkeypatch.setattr(psutil, "LINUX", False)
    before = Process(os.getppid()).started_at()
    create_time = psutil.Process.create_time
    monkeypatch.setattr(psutil.Process, "create_time", lambda process: create_time(process) + 3600)
    assert Process(os.getppid()).started_at() == pytest.approx(before, abs=0.01)


def test_no_folder_is_watched_and_every_change_is_still_heard(monkeypatch, home, tmp_path):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(Observer, "schedule", lambda *_, **__: pytest.fail("FSEvents would recurse"))
    plan, sessions = write(tmp_path / "docs/PLAN.md", "one"), home / ".claude/sessions"
    changed = threading.Event()
    watcher = Watcher(changed.set)
    sources = frozenset({tmp_path, plan, sessions})
    assert (watcher.watch(sources), watcher.watch(sources)) == (True, False)
    for change in (
        lambda: write(plan, "longer"),
        lambda: write(sessions / "1.json", "{}"),
        lambda: write(tmp_path / "TODO.md", ""),
        plan.unlink,
    ):
        changed.clear()
        change()
        assert changed.wait(20)
    watcher.close()
