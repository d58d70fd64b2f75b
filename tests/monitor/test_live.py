"""Real files and real watchdog. The tick is switched off where an event alone must do the waking."""

import errno
import os
import shutil
import threading
import time

import pytest
from watchdog.observers.api import BaseObserver

from sessionwatch.config.values import Settings
from sessionwatch.monitor import live
from sessionwatch.monitor import project as steady
from sessionwatch.monitor.monitor import Monitor
from sessionwatch.system import git as system_git
from sessionwatch.tasks.locate import Scope
from tests.support.claude import Conversation, compaction, reply
from tests.support.projects import commit_all, fake_program, git, write
from tests.support.terminal import wait


class Watching:
    def __init__(self, project):
        self.live = live.LiveMonitor(Monitor(Scope(project), Settings()))
        self.seen, self.is_on = [], True
        self.thread = threading.Thread(target=self.run)
        self.thread.start()
        wait(lambda: len(self.seen) > 1)

    def run(self):
        while self.is_on:
            self.seen.append(self.live.snapshot(time.time()))
            self.live.wait()

    def shows(self, condition):
        wait(lambda: condition(self.seen[-1]), describe=lambda: self.tallies()[-5:])

    def counts(self, tally):
        wait(lambda: self.tallies()[-1] == tally, describe=lambda: self.tallies()[-5:])

    def tallies(self):
        return [it.progress.todo and it.progress.todo.tally[:2] for it in list(self.seen)]


@pytest.fixture
def watch(monkeypatch):
    monkeypatch.setattr(live, "TICK", 3600)
    monkeypatch.setattr(live, "IDLE_TICK", 3600)
    started = []
    yield lambda project: started.append(Watching(project)) or started[-1]
    for watching in started:
        watching.is_on = False
        watching.live.wake()
        watching.thread.join()
        watching.live.close()


@pytest.fixture
def patience(monkeypatch):
    """On a loaded machine the test's own write can pause for longer than a real one is waited for."""
    monkeypatch.setattr(steady, "SETTLE", 60)
    monkeypatch.setattr(steady, "LONGEST_HOLD", 60)


def tasks(done, total=3):
    return "".join(f"- [{'x' if n < done else ' '}] Task {n}\n" for n in range(total))


@pytest.fixture
def todo(tmp_path):
    return write(tmp_path / "project/docs/todolist.md", tasks(0))


def test_only_the_changed_file_is_read_again(watch, blog):
    watching = watch(blog)
    plan = watching.seen[-1].progress.plan
    write(blog / "docs/todolist.md", tasks(1))
    watching.counts((3, 1))
    assert watching.seen[-1].progress.plan is plan


def test_atomic_saves(watch, todo):
    watching = watch(todo.parent.parent)
    for done in (1, 2):
        write(todo.with_name(".new"), tasks(done)).replace(todo)
        watching.counts((3, done))


def test_a_half_written_file_never_shows(watch, todo, patience):
    watching = watch(todo.parent.parent)
    for step in (todo.unlink, lambda: write(todo, ""), lambda: write(todo, tasks(1, 1))):
        step()
        looks = len(watching.seen)
        wait(lambda looks=looks: len(watching.seen) > looks + 1)
    write(todo, tasks(1))
    watching.counts((3, 1))
    assert set(watching.tallies()) == {(3, 0), (3, 1)}


def test_a_symlinks_target_elsewhere(watch, todo, tmp_path):
    todo.unlink()
    todo.symlink_to(target := write(tmp_path / "elsewhere/list.md", tasks(0)))
    watching = watch(todo.parent.parent)
    write(target, tasks(2))
    watching.counts((3, 2))


@pytest.mark.parametrize("remove", [shutil.rmtree, lambda folder: folder.rename(f"{folder}-{time.time()}")])
@pytest.mark.parametrize("levels_up", [0, 1], ids=["docs", "project"])
def test_a_folder_that_goes_and_comes_back(watch, todo, remove, levels_up, monkeypatch):
    if levels_up:
        monkeypatch.setattr(live, "TICK", 0.2)  # nothing watches the folder above the project
    watching = watch(todo.parent.parent)
    remove(todo.parents[levels_up])
    watching.counts(None)
    write(todo, tasks(1))
    watching.counts((3, 1))
    remove(todo.parents[levels_up])
    write(todo, tasks(2))
    watching.counts((3, 2))
    write(todo, tasks(3))
    watching.counts((3, 3))


def test_a_git_checkout_swaps_docs(watch, todo):
    project = todo.parent.parent
    commit_all(project)
    git(project, "checkout", "-b", "bare")
    git(project, "rm", "-r", "docs")
    git(project, "commit", "-m", "No docs")
    watching = watch(project)
    git(project, "checkout", "main")
    watching.counts((3, 0))
    write(todo, tasks(1))
    watching.counts((3, 1))
    watching.shows(lambda it: it.worktree and (it.worktree.branch, len(it.worktree.changes)) == ("main", 1))


def test_a_burst_of_2000_writes_is_coalesced(watch, todo, patience):
    watching = watch(todo.parent.parent)
    for number in range(2000):
        write(todo, tasks(number % 3))
    write(todo, tasks(3))
    watching.counts((3, 3))
    assert len(watching.seen) < 1000
    assert all(tally and tally[0] == 3 for tally in watching.tallies())


def test_a_new_session_memory_folder_is_followed(watch, tmp_path):
    old = write(tmp_path / "session/20260801_090000/session_state.md", "## Plan\n" + tasks(0))
    os.utime(old, (1.7e9, 1.7e9))
    watching = watch(tmp_path)
    write(tmp_path / "session/20260802_090000/session_state.md", "## Plan\n" + tasks(2))
    watching.shows(lambda it: it.progress.plan.tally.done == 2)


def test_an_agent_its_readings_and_its_clear_are_followed(watch, blog):
    watching = watch(blog)
    conversation = Conversation(blog).run().add(reply(160_000)).report(40)
    watching.shows(lambda it: it.agent and it.ctx.reading.percent == 40)
    conversation.add(compaction())
    watching.shows(lambda it: it.ctx.band == "unknown")
    Conversation(blog, "two").run("busy").report(5)
    watching.shows(lambda it: (it.session.id, it.state, it.ctx.reading.percent) == ("two", "busy", 5))


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EMFILE])
def test_out_of_watches_it_polls_and_says_so(watch, todo, monkeypatch, code):
    def refuse(*_, **__):
        raise OSError(code, "limit reached")

    monkeypatch.setattr(BaseObserver, "schedule", refuse)
    watching = watch(todo.parent.parent)
    write(todo, tasks(1))
    watching.counts((3, 1))
    assert "polling" in str(watching.seen[-1].warnings[0])


def test_a_hanging_git_holds_nothing_up(watch, todo, tmp_path, monkeypatch):
    programs = fake_program(tmp_path / "bin", "git", "exec sleep 5")
    monkeypatch.setenv("PATH", f"{programs}:{os.environ['PATH']}")
    watching = watch(todo.parent.parent)
    write(todo, tasks(1))
    watching.counts((3, 1))
    monkeypatch.setattr(system_git, "TIMEOUT", 0.1)
    assert watching.seen[-1].worktree is system_git.read_worktree(tmp_path) is None


def test_the_end_of_a_stream_is_seen(watch, blog):
    conversation = Conversation(blog).run("busy").add(reply(1))
    watching = watch(blog)
    for tokens in range(2, 13):
        conversation.add(reply(tokens))
        watching.shows(lambda it, tokens=tokens: it.conversation.tokens == tokens)
    conversation.run("idle").add(compaction())
    watching.shows(lambda it: it.conversation.is_just_compacted)
