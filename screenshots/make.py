"""`make screenshots`: the real monitor beside the simulated agent, captured in a private tmux server.

`python -m screenshots.make day overview` draws only the pictures of those functions.
Needs fontconfig and three fonts. On Debian: fonts-dejavu-core, fonts-wqy-microhei, fonts-noto-color-emoji.
"""

import contextlib
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from screenshots.render import render
from sessionwatch.demo import sample
from sessionwatch.demo.stage import prepare
from sessionwatch.ui.outline import MARKED_FOR
from tests.support.terminal import SESSIONWATCH, Pane, Server

HERE = Path(__file__).parent
SIZE = (106, 32)


@contextlib.contextmanager
def stage(language: str = "en") -> Iterator[tuple[Server, Path]]:
    home = Path(tempfile.mkdtemp(dir="/tmp")).resolve()
    project, environment = prepare(home, language)
    server = Server("screenshots", environment | {"SHELL": "/bin/sh", "LANG": "C.UTF-8"})
    try:
        yield server, project
    finally:
        server.stop()
        shutil.rmtree(home, ignore_errors=True)


def capture(*panes: Pane) -> tuple[list[tuple[str, int]], int]:
    screens = [(pane.screen("-e", "-N"), int(pane.show("#{pane_width}"))) for pane in panes]
    return screens, int(panes[0].show("#{pane_height}"))


def save(name: str, *panes: Pane, settle: float = MARKED_FOR + 1.5) -> None:
    time.sleep(settle)
    render(*capture(*panes)).save(HERE / f"{name}.png", optimize=True)


def press(monitor: Pane, key: str, *results: str) -> None:
    monitor.keys(key)
    monitor.sees(*results, "idle")


def run_autopilot(agent: Pane, *flags: str) -> None:
    started = agent.call("autopilot", "-C", agent.show("#{pane_current_path}"), "--detach", *flags)
    assert started.returncode == 0, started.stdout + started.stderr


def day() -> None:
    """A project with no task list, where the turns take its place."""
    prompts = (
        "Show articles by their slug",
        "Add paging to the front page",
        "Why are offsets slow?",
        "Build the Markdown editor",
        "Add tags, with an archive by month",
        "Publish an RSS feed",
        "Let readers leave comments",
    )
    with stage() as (server, project):
        shutil.rmtree(project / "docs")
        (project / "CLAUDE.md").unlink()
        sample.commit(project, "Work without a list", server.environment)
        agent = server.agent(project, pace=0.5, size=SIZE)
        monitor = agent.split(SESSIONWATCH)
        monitor.sees("Each prompt will show here")
        for number, prompt in enumerate(prompts, 1):
            agent.type(f"{prompt}\r")
            monitor.sees(f"{number} {prompt[:12]}", "idle")
            monitor.loses("under way")
        save("day", monitor)


def lists() -> None:
    with stage() as (server, project):
        agent = server.agent(project, pace=0.2, size=SIZE)
        monitor = agent.split(SESSIONWATCH)
        monitor.sees("A new conversation")
        for done in range(4, 10):
            press(monitor, "m", f"{done}/13")
        monitor.sees("Context is high")
        monitor.keys("m")
        monitor.sees("cycle done", "idle")
        press(monitor, "c", "10/13")
        for name, size, flags in (("wide", (112, 28), ()), ("light", (44, SIZE[1]), ("--theme", "light"))):
            time.sleep(10)  # the first monitor stores its history
            other = server.window("env", SESSIONWATCH, *flags, folder=project, size=size)
            other.sees("10/13")
            save(name, other, settle=1)
    with stage("zh") as (server, project):
        agent = server.agent(project, "auto on", "start", size=SIZE)
        monitor = agent.split(SESSIONWATCH, "--lang", "zh")
        monitor.sees("上下文偏高", "空闲")
        save("chinese", monitor)


def night_and_morning() -> None:
    with stage() as (server, project):
        agent = server.agent(project, "--lifelike", pace=2, size=SIZE)
        monitor = agent.split(SESSIONWATCH)
        monitor.sees("A new conversation")
        (project / "Makefile").write_text("test:\n\tpython3 -m py_compile src/*.py\n")
        (project / ".gitignore").write_text("__pycache__/\n")
        sample.commit(project, "Add a check", server.environment)
        run_autopilot(agent, "--for", "8h", "--max-7d", "90", "--check", "make test")
        monitor.sees("on T3.1", "Edit src", "Needs you", timeout=900)
        monitor.loses("◆")
        save("night", monitor, settle=0)
        monitor.sees("Autopilot ended", timeout=900)
        wide = server.window("env", SESSIONWATCH, folder=project, size=(108, SIZE[1]))
        for name, pane, keys in (("morning", monitor, ()), ("report", wide, ("j",))):
            pane.sees("Needs you")
            pane.keys("R")
            pane.sees("Why it ended")
            time.sleep(1)
            pane.keys(*keys)
            save(name, pane, settle=2)
        review(server.window("env", SESSIONWATCH, folder=project, size=(120, 26)))


def review(monitor: Pane) -> None:
    """Most tasks are kept, and the one that is open has a comment."""
    monitor.sees("Usage")
    steps = [("R", "Why it ended"), ("v", "9 left"), *(("a", f"{left} left") for left in range(8, 1, -1))]
    for key, words in (*steps, ("]", "def matches"), ("j", ""), ("j", ""), ("c", "search.py:3")):
        time.sleep(1)
        monitor.keys(key)
        monitor.sees(words)
    monitor.type("This loads every post. Ask the database instead.\r")
    monitor.loses("Esc cancel")
    save("review", monitor, settle=1)


def overview() -> None:
    with stage() as (server, project):

        def start(name: str, branch: str, *prompts: str, pace: float = 0.05) -> Pane:
            folder = project.with_name(name)
            sample.create(folder)
            sample.commit(folder, "Begin", server.environment)
            subprocess.run(["git", "checkout", "-qb", branch], cwd=folder, env=server.environment, check=True)
            return server.agent(folder, *prompts, pace=pace)

        server.agent(project, "start")
        start("shop", "refunds", "start", "continue", "ask")
        start("docs", "search", "auto on", "start")
        run_autopilot(start("api", "v2", "status", pace=2), "--for", "1m")
        pane = server.window("env", SESSIONWATCH, "overview", folder=project, size=(96, 10))
        pane.sees("1 waiting", "refunds", "Context is high", "autopilot ·", timeout=60)
        save("overview", pane, settle=6)
        server.call("autopilot", "--stop", folder=project.with_name("api"))


if __name__ == "__main__":
    for picture in (day, lists, night_and_morning, overview):
        if picture.__name__ in sys.argv or not sys.argv[1:]:
            picture()
