from types import SimpleNamespace

import psutil
import pytest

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


def test_its_night_ends_in_the_report_with_a_question_a_diff_and_a_task_to_undo(demo):
    def press(keys, *words):
        demo.pane.keys(*keys.split())
        demo.pane.sees(*words)

    demo.pane.keys("A", "y")
    demo.pane.sees("Why it ended", "Needs you", "212 unreviewed", timeout=300)
    press("Enter", "1 Answer it")
    press("Enter", "Esc cancel")
    demo.pane.type("Keep them\r")
    demo.pane.sees("Recorded your answer")
    demo.pane.loses("Needs you")
    press("j Enter Enter", "raise NotImplementedError", "+ return")
    press("q", "u undo")
    press("u", "Undo this?", "as open again")
    [views] = demo.scratch.glob("*/blog/src/blog.py")
    stubs = views.read_text().count("NotImplementedError")
    press("y", "1 undone")
    assert views.read_text().count("NotImplementedError") == stubs + 1
