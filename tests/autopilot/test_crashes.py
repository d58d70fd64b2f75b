"""A run whose agent exits, crashes or moves."""

import pytest

from sessionwatch.autopilot.client import Restarter
from sessionwatch.autopilot.state import Crash
from sessionwatch.journal.entries import EntryKind
from sessionwatch.model.actions import Action
from sessionwatch.system import tmux
from sessionwatch.system.locks import FolderLock
from tests.support.night import Night


def test_an_agent_that_was_told_to_exit_is_not_waited_for(night):
    night.begin().turn(Night.work)
    night.exit()
    assert (night.ends(5), night.of_kind(EntryKind.ERROR)) == ("agent-exited", [])


@pytest.mark.parametrize("is_empty", [True, False])
def test_after_a_crash_another_conversation_gets_nothing(night, is_empty):
    """A client that is about to resume shows an empty one first, so that alone is waited out."""
    night.begin().turn(Night.work)
    night.crash()
    night.step()
    night.come_back()
    night.session["id"] = "two"
    if is_empty:
        night.events, night.tools, night.replied_at, night.seven_day = [], [], None, 90
    night.idle_for(30)
    assert (night.sent, night.reason) == (["continue"], None if is_empty else "agent-exited")
    assert not is_empty or "may be resumed" in night.pause


def test_no_second_client_is_started_beside_one_that_is_there(night, monkeypatch):
    opened = []
    monkeypatch.setattr(tmux, "open_pane", lambda *arguments: opened.append(arguments) or "%9")
    restarter, crash = Restarter(night.journal, "claude --resume"), Crash(night.now, "one")
    restarter.step(crash, night.snapshot())
    assert opened == []
    night.crash()
    restarter.step(crash, night.snapshot())
    assert len(opened) == 1


def test_a_run_that_moves_into_another_runs_working_tree_ends(desk):
    owner = desk.open()
    owner.ask(Action.AUTOPILOT)
    desk.folder /= "worktree"
    desk.folder.mkdir()
    (theirs := FolderLock(desk.folder)).acquire()
    desk.idle_for(4)
    theirs.release()
    assert (desk.sent, "another autopilot is running" in desk.log) == ([], True)
