import shutil

from sessionwatch.config.settings import config_file
from tests.support.projects import CASES, cli, write
from tests.support.terminal import SESSIONWATCH, start_agent, wait
from tests.support.world import keyword


def say(agent, text):
    agent.paste(text)
    agent.keys("Enter")


def test_every_keyword_arrives_and_the_screen_follows(monitor, prompts):
    monitor.sees("my 博客", "3/13", "A new conversation")
    keys = {
        "start": "b",
        "save": "s",
        "status": "i",
        "continue": "c",
        "done": "d",
        "stop": "x",
        "finish": "fy",
    }
    keys |= {"auto on": "a", "auto off": "a"}
    for word, key in keys.items():
        monitor.type(key)
        monitor.sees(f"{word} delivered", "idle")
    assert prompts() == list(keys)
    monitor.sees("6/13", "! 50%")


def test_typing_and_pasting_in_the_wrong_pane_do_nothing(agent, monitor, prompts):
    monitor.type("fix the sidebar quickly\x7f\r")
    monitor.sees("Typing ignored")
    monitor.paste("s")
    monitor.sees("A paste does nothing")
    monitor.keys("f")
    monitor.sees("Wrap up the session?")
    monitor.type("yes please\r")
    monitor.sees("Typing ignored")
    monitor.keys("n")
    monitor.loses("Wrap up the session?")
    monitor.type("jjxxx")
    monitor.sees("stop delivered")
    assert prompts() == ["stop"]


def test_a_key_waits_for_a_dialog_and_backspace_cancels_it(agent, monitor, prompts):
    say(agent, "ask")
    monitor.sees("waiting for your answer")
    monitor.keys("i")
    monitor.sees("status is waiting: a dialog is open")
    monitor.keys("BSpace")
    monitor.sees("status not sent: you cancelled it")
    monitor.keys("s")
    monitor.sees("save is waiting")
    agent.keys("Escape")
    monitor.sees("save delivered")
    assert (prompts(), "approved" in agent.screen()) == (["ask", "save"], False)


def test_the_wrong_one_of_resume_and_continue_offers_the_right_one(agent, monitor, prompts):
    say(agent, "/compact")
    monitor.sees("Just compacted")
    monitor.keys("c")
    monitor.sees("must first reread", "Send resume instead?")
    monitor.keys("y")
    monitor.sees("resume delivered")
    assert "Send continue instead" in agent.call("send", "resume").stderr
    assert agent.call("send", "resume", "--force", "--wait", "9").returncode == 0
    wait(lambda: prompts() == ["resume", "resume"])


def test_the_cycle_and_autopilot(agent, monitor, prompts):
    monitor.sees("after next reply")
    monitor.keys("A")
    monitor.sees("dialogs wait for you")
    monitor.keys("y")
    monitor.sees("AUTOPILOT")
    monitor.sees("▶ compact", timeout=60)
    wait(lambda: "resume" in map(keyword, prompts()))
    monitor.keys("x")
    monitor.sees("stop delivered")
    assert "AUTOPILOT" not in monitor.screen()
    assert [keyword(it) for it in prompts()[:5]] == ["start", *["continue"] * 4]
    assert all("approves nothing" in it for it in prompts()[:5])
    assert any("save" in prompt for prompt in prompts())


def test_interrupt_goes_only_into_a_running_turn(tmux, project, open_monitor):
    agent = tmux.agent(project, "start", pace=100)
    monitor = open_monitor(agent)
    monitor.keys("c")
    monitor.sees("continue is waiting: the agent is busy")
    monitor.keys("X")
    monitor.sees("turn interrupted", "idle")
    monitor.keys("X")
    monitor.sees("interrupt not sent: the agent is not busy")


def test_a_note_is_kept_and_only_the_bench_note_marks_it_acted_on(tmux, tmp_path, open_monitor, prompts):
    project = shutil.copytree(CASES / "track", tmp_path / "shop", copy_function=shutil.copyfile)
    agent = tmux.agent(project)
    monitor = open_monitor(agent)
    monitor.keys("n")
    monitor.sees("Note")
    monitor.type("用 [red]Enter; ")
    monitor.paste("#{pane_id}\x07\x9b\nsecond line")
    monitor.sees("#{pane_id}")
    monitor.keys("Enter")
    monitor.sees("note delivered")
    note_id, text = prompts()[0].split(": ", 1)
    assert (len(note_id), text) == (7, "用 [red]Enter; #{pane_id} second line")
    monitor.keys("C-c")
    monitor = open_monitor(agent)
    tmux.run("resize-window", "-t", monitor.id, "-y", 90)
    monitor.keys("Enter")
    monitor.sees(f"{note_id} delivered")
    monitor.keys("Space")
    monitor.sees(text)
    file = project / "SESSION_PROGRESS.md"
    write(file, file.read_text().replace("n_ab12c", note_id))
    monitor.sees(f"{note_id} acted on")


def test_keys_that_edit_a_note_act_in_the_order_typed(tmux, project, open_monitor, prompts):
    monitor = open_monitor(tmux.agent(project))
    monitor.keys("n")
    monitor.sees("Note")
    monitor.type("wrong\x15the blue onf\x7fe too\x17\x7f\x01use \x05!\r")  # Ctrl+U, Ctrl+W, Ctrl+A, Ctrl+E
    monitor.sees("note delivered")
    assert prompts()[0].endswith(": use the blue one!")


def test_own_keys_and_words(tmux, project, open_monitor, prompts):
    write(config_file(), '[keys]\nsave = "ctrl+s"\n[wording]\nstop = "Halt; C-c"')
    monitor = open_monitor(tmux.agent(project))
    monitor.keys("?")
    monitor.sees("Every day ", "^s save")
    monitor.keys("Space")
    monitor.sees("^s Have it write", "“Halt; C-c”")
    monitor.keys("x")
    monitor.sees("stop delivered")
    monitor.keys("C-s")
    monitor.sees("save delivered")
    assert prompts() == ["Halt; C-c", "save"]


def test_read_only_sends_nothing(agent, open_monitor, prompts):
    monitor = open_monitor(agent, "--read-only")
    monitor.keys("s")
    monitor.sees("save is off: this monitor is read-only")
    assert prompts() == []


def test_with_no_known_agent_a_key_copies_its_words(tmux, project):
    other = tmux.window("cat", folder=project)
    monitor = other.split(SESSIONWATCH)
    monitor.sees("No agent")
    monitor.keys("s")
    monitor.sees("Copied “save”")
    wait(lambda: "save" in tmux.run("list-buffers"))
    assert other.screen().strip() == ""


def test_with_two_agents_it_asks_and_stays_with_the_choice(agent, tmux, open_monitor, prompts):
    second = agent.split("bash", "--norc", columns=60)
    start_agent(second)
    monitor = open_monitor(agent)
    monitor.sees("Which agent")
    assert "name one with --pane" in monitor.call("send", "save").stderr
    monitor.keys("s")
    monitor.sees(f"{agent.id} Claude Code", f"{second.id} Claude Code")
    is_first = monitor.words().index(f"{second.id} Claude") < monitor.words().index(f"{agent.id} Claude")
    monitor.keys(*["Down"] * (not is_first), "Enter")
    monitor.sees("idle")
    monitor.keys("i")
    second.sees("Next: ")
    say(second, "/exit")
    monitor.sees("Which agent")
    start_agent(second)
    monitor.sees("idle")
    monitor.keys("x")
    second.sees("Stopped.")
    assert sorted(prompts()) == ["status", "stop"]
    assert "❯ st" not in agent.screen()


def test_s_connects_the_status_line(tmux, project, open_monitor):
    agent = tmux.agent(project, "status")
    monitor = open_monitor(agent)
    monitor.sees("not connected", "58k")
    monitor.keys("S")
    monitor.sees("statusLine")
    monitor.keys("y")
    monitor.sees("Connected.")
    say(agent, "status")
    monitor.sees("15%")
    assert "nothing to change" in cli("setup").stdout
    assert agent.call("doctor").returncode == 0


def test_an_agent_that_starts_later_in_a_new_pane_is_found_with_its_project(tmux, project, home):
    monitor = tmux.window(SESSIONWATCH, folder=home)
    monitor.sees("No agent", "No progress files")
    start_agent(monitor.split("bash", "--norc", columns=70, folder=project))
    monitor.sees("3/13", "idle")
    monitor.keys("s")
    monitor.sees("save delivered")


def test_an_agent_in_another_window_serves_only_its_project_and_yields_to_one_here(tmux, project, agent):
    tmux.window(SESSIONWATCH, folder=project.parent).sees("No agent", "ctx -- no reading yet")
    monitor = tmux.window(SESSIONWATCH, folder=project / "docs")
    monitor.sees("idle")
    monitor.keys("i")
    agent.sees("Next: ")
    beside = monitor.split("bash", "--norc", columns=70, folder=project)
    start_agent(beside)
    monitor.sees("A new conversation")
    monitor.keys("x")
    beside.sees("Stopped.")
    assert "❯ stop" not in agent.words()
