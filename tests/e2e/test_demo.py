import subprocess
import time
from types import SimpleNamespace

import psutil
import pytest

from sessionwatch.ui.review.screen import WORD_WITHIN
from tests.support.terminal import SESSIONWATCH, wait


@pytest.fixture
def demo(tmux, home, tmp_path_factory):
    scratch, files_at_home = tmp_path_factory.mktemp("t"), set(home.rglob("*"))
    tmux.window("cat", folder=home)
    pane = tmux.window(
        "sh", "-c", f"TMPDIR={scratch} {SESSIONWATCH} demo; echo left with $?; cat", folder=home
    )
    pane.sees("SIMULATED AGENT", "Usage", "4/13")
    (server,) = [
        it
        for it in psutil.process_iter(["cmdline"])
        if f"{scratch}/" in " ".join(it.info["cmdline"] or []) and "start-server" in it.info["cmdline"]
    ]
    started = [server, *server.children(recursive=True)]
    return SimpleNamespace(pane=pane, scratch=scratch, started=started, files_at_home=files_at_home)


def await_end(demo):
    wait(lambda: all(not it.is_running() or it.status() == psutil.STATUS_ZOMBIE for it in demo.started))


def test_it_runs_inside_tmux_touches_nothing_and_cleans_up(demo, home):
    demo.pane.keys("x")
    demo.pane.sees("❯ stop", "Stopped.", "stop delivered")
    demo.pane.keys("q")
    demo.pane.sees("left with 0")
    await_end(demo)
    assert (list(demo.scratch.iterdir()), set(home.rglob("*"))) == ([], demo.files_at_home)


def test_closing_its_terminal_cleans_up_too(demo, tmux):
    tmux.run("kill-pane", "-t", demo.pane.id)
    await_end(demo)
    wait(lambda: list(demo.scratch.iterdir()) == [])


def test_nothing_keeps_running_after_it_is_killed(demo):
    for process in demo.pane.process().children(recursive=True):
        process.kill()
    await_end(demo)


def test_it_shows_a_turn_and_its_night_ends_in_a_review_and_a_branch(demo):
    def press(keys, *words):
        time.sleep(2 * WORD_WITHIN)  # or it would be taken for typing meant for the agent
        demo.pane.keys(*keys.split())
        demo.pane.sees(*words)

    demo.pane.sees("D diff", "The last turn failed", timeout=120)
    press("D", ": start", "file 1/")  # turn 1 or 2, as the monitor may open after the first prompt
    press("q", "Usage")
    demo.pane.keys("A", "y")
    demo.pane.sees("Why it ended", "212 unreviewed", "1 shelved", timeout=300)
    [blog] = demo.scratch.glob("*/blog")
    assert not (blog / "src/moderation.py").exists()
    press("v", "4 left", "raise NotImplementedError")
    press("a", "3 left")
    press("a", "2 left", "It loads every")
    press("c", "Esc cancel")
    demo.pane.type("Use the index\r")
    demo.pane.loses("Esc cancel")
    press("b", "Send this to the agent?")
    press("y", "1 left", "Noted your comments")
    press("a", "Commit what was kept?")
    press("b", "Esc cancel")
    demo.pane.type("\x15night\r")
    demo.pane.sees("y commit")
    press("y", "commits on night")
    log = subprocess.check_output(["git", "log", "--format=%s", "main..night"], cwd=blog, text=True)
    # A save has a commit of its own after these, unless 5h turned red inside a task's turn.
    assert log.splitlines()[-3:] == ["Deploy script", "Reply threads", "Comment table"]
    assert len(log.splitlines()) <= 4
    status = subprocess.check_output(["git", "status", "--porcelain"], cwd=blog, text=True)
    assert [it for it in status.splitlines() if it.startswith("??")] == ["?? src/search.py"]  # sent back
