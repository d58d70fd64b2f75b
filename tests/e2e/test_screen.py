import os
import re
import shlex
import shutil

import psutil
import pytest
from rich.cells import cell_len

from sessionwatch.config.settings import config_file
from tests.support.projects import CASES, commit_all, fake_program, write
from tests.support.terminal import SESSIONWATCH, Pane, wait


@pytest.fixture
def alone(tmux, project):
    def start(*command):
        monitor = tmux.window("env", *command, SESSIONWATCH, folder=project, size=(44, 30))
        monitor.sees("Usage")
        return monitor

    return start


def test_text_stays_text_and_borders_stay_straight(tmux, project, alone):
    write(
        project / "docs/todolist.md",
        (CASES / "literal-text/docs/todolist.md").read_text() + "- [ ] 中文 🫨 1️⃣ 👨‍👩‍👧 ✅ 🟢\n",
    )
    commit_all(project, branch="#{host}")
    monitor = alone("COLUMNS=100")
    monitor.sees(
        "[/] and [bold]this[/bold]", "app/[id]/page.tsx", "[@click=app.quit]Not a link[/]", "#{host}"
    )
    assert monitor.show("#{pane_title}") != "new title"
    framed = [line for line in monitor.screen().split("\n") if line[:1] in tuple("╭│╰")]
    assert {(cell_len(line), line[-1] in "╮│╯") for line in framed} == {(44, True)}


def test_moving_about(alone, tmux):
    monitor = alone()
    monitor.type("/rss\r")
    monitor.sees("RSS feed", "/rss", "No match. Esc clears the filter.")
    assert "Article page" not in monitor.screen()
    monitor.keys("g")
    monitor.sees("Article page", "Article list API")
    monitor.keys("h")
    monitor.loses("Article list API")
    monitor.keys("z")
    monitor.sees("zoomed", "Tab Plan")
    row = next(number for number, line in enumerate(monitor.screen().split("\n"), 1) if "M1 Articles" in line)
    monitor.type(f"\x1b[<0;9;{row}M\x1b[<0;9;{row}m")
    monitor.loses("Article page")
    monitor.keys("Space")
    monitor.sees("Article page")
    monitor.keys("C-p")
    monitor.sees("Search")
    monitor.type("details\r")
    monitor.sees("Add a task", "M1 Articles")
    monitor.keys("q")
    monitor.loses("Add a task")
    tmux.run("resize-window", "-t", monitor.id, "-x", 130, "-y", 8)
    wait(lambda: re.search("(ctx|5h).*M1 Articles", monitor.screen()), describe=monitor.screen)


def test_a_slash_command_in_the_wrong_pane_hides_no_task(alone):
    monitor = alone()
    monitor.type("/compact\r")
    monitor.sees("No task matches “compact”. Wrong pane?", "Article page")


def test_keys_that_arrive_together_keep_their_order(alone):
    monitor = alone()
    for word in ("rss", "article", "comment", "markdown", "deploy"):
        monitor.type(f"/x\x7f{word}\r")
        monitor.sees(f" /{word} ")
        monitor.loses("Filter")


def test_a_paste_that_is_too_long_says_so_and_spoils_nothing(alone):
    monitor = alone()
    monitor.keys("n")
    monitor.sees("Note")
    monitor.paste("first\nsecond")
    monitor.paste("x" * 600)
    monitor.sees("Note first second", "Too long: 591 characters fit.")


def test_e_opens_the_task_at_its_line(alone, project, tmp_path):
    fake_program(tmp_path, "my editor", f'printf "%s\\n" "$@" > {tmp_path}/opened')
    monitor = alone(f"EDITOR={shlex.quote(str(tmp_path / 'my editor'))} -w")
    monitor.keys("j", "e")
    wait(lambda: (tmp_path / "opened").exists() and (tmp_path / "opened").read_text())
    assert (tmp_path / "opened").read_text().splitlines() == ["-w", "+12", str(project / "docs/todolist.md")]
    (tmp_path / "my editor").unlink()
    monitor.sees("Usage")
    monitor.keys("e")
    monitor.sees("Cannot run $EDITOR")


def test_a_theme_switches_live_and_is_remembered(alone, home):
    paper, monitor = "48;2;251;251;248", alone()
    monitor.keys("t")
    monitor.sees("high-contrast")
    monitor.keys("j", "j", "Enter")
    wait(lambda: paper in monitor.screen("-e") and list(home.rglob("theme.json")))
    assert paper in alone().screen("-e")


def test_the_folder_that_it_runs_in_is_deleted_and_comes_back(alone, project):
    monitor = alone()
    shutil.rmtree(project)
    monitor.sees("No progress files")
    monitor.keys("/")
    monitor.sees("Filter")
    write(project / "TODO.md", "- [ ] Begin again")
    monitor.sees("Begin again")


def test_no_color_has_no_colour_and_an_empty_one_asks_for_nothing(alone):
    colour = re.compile(r"\[(?:\d+;)*(?:[34][0-8]|9[0-7])[;m]")
    assert not colour.search(alone("NO_COLOR=1").screen("-e"))
    assert colour.search(alone("NO_COLOR=").screen("-e"))


def test_split_keeps_the_focus(agent):
    assert agent.call("split", "--lang", "zh").returncode == 0
    assert agent.show("#{pane_active} #{window_panes}") == "1 2"
    monitor = Pane(agent.server, agent.server.run("display", "-p", "-t", ":.1", "#{pane_id}").strip())
    monitor.sees("用量", "空闲")
    assert monitor.show("#{pane_width}") == "44"


def test_split_takes_a_folders_name_as_text(agent, tmp_path):
    folder = write(tmp_path / "#{host} $HOME;" / "TODO.md", "- [ ] Found it").parent
    assert agent.call("split", "-C", str(folder)).returncode == 0
    monitor = Pane(agent.server, agent.server.run("display", "-p", "-t", ":.1", "#{pane_id}").strip())
    monitor.sees("#{host} $HOME;", "Found it")


def test_an_alert_comes_once_and_not_while_the_user_is_with_the_agent(
    tmux, agent, open_monitor, project, tmp_path
):
    write(config_file(), "[alerts]\ndesktop = true")
    for name in ("notify-send", "osascript"):
        fake_program(tmp_path / "bin", name, f'echo "$@" >> {tmp_path}/notified')
    monitor = agent.split("env", f"PATH={tmp_path}/bin:{os.environ['PATH']}", SESSIONWATCH)
    client = tmux.window(
        "env", "-u", "TMUX", "tmux", "-u", "-L", tmux.name, "attach", "-t", agent.id, folder=project
    )
    client.sees("idle")
    tmux.run("pipe-pane", "-t", monitor.id, f"cat > {tmp_path}/drawn")
    agent.type("ask\r")
    monitor.sees("waiting for your answer")
    agent.keys("Escape")
    monitor.sees("idle")
    tmux.run("select-pane", "-t", monitor.id)
    question = "#{pane_id} #[fg=red] 100%d;"
    write(project / "SESSION_PROGRESS.md", f"## Bench note\n- **Needs you:** {question}\n## Plan\n- [ ] a\n")
    wait(lambda: f"Needs you: {question}" in client.screen().splitlines()[-1], describe=client.screen)
    assert [question in line for line in (tmp_path / "notified").read_text().splitlines()] == [True]
    wait(lambda: (tmp_path / "drawn").read_bytes().count(b"\a") == 1)


def test_it_exits_when_its_pane_is_killed_with_sighup_ignored(tmux, project):
    keeper = tmux.window("cat", folder=project)
    monitor = keeper.split("sh", "-c", f"trap '' HUP; exec {SESSIONWATCH}")
    monitor.sees("Usage")
    process = monitor.process()
    try:
        tmux.run("kill-pane", "-t", monitor.id)
        wait(lambda: not process.is_running() or process.status() == psutil.STATUS_ZOMBIE)
    finally:
        if process.is_running():
            process.kill()


def test_a_lets_a_run_go_on_that_typing_paused(agent, monitor, prompts):
    agent.call("autopilot", "--detach")
    monitor.sees("AUTOPILOT")
    agent.type("one remark\r")
    monitor.sees("PAUSED", "A go on")
    sent = len(prompts())
    monitor.keys("A")
    wait(lambda: len(prompts()) > sent, describe=monitor.screen)
    monitor.sees("AUTOPILOT")
    monitor.keys("A", "y")
    monitor.sees("Autopilot ended: you switched it off")
