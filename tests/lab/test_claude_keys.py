import shutil

import pytest

from tests.lab.lab import bash, usage
from tests.support.projects import CASES, write
from tests.support.terminal import wait

pytestmark = pytest.mark.agents

KEYS = {"save": ["s"], "stop": ["x"], "finish": ["f", "y"]}
OPTIONS = [{"label": label, "description": label} for label in ("Postgres", "SQLite")]
QUESTION = {"question": "Which database?", "header": "Database", "multiSelect": False, "options": OPTIONS}


@pytest.mark.keys
def test_at_a_real_desk_the_gauges_show_and_the_keys_arrive(claude):
    monitor = claude.start(allow=["Bash"]).monitor()
    claude.set(usage=usage(30), limits={"5h": [0.41, 7200], "7d": [0.09, 400000]})
    monitor.focus()
    for word, keys in KEYS.items():
        for key in keys:
            claude.terminal.type(key)
            monitor.sees("y yes" if key == "f" else f"{word} delivered")
        claude.hears(word)
        monitor.sees("idle", "30%", "41%", "9%")
    claude.queue(when="save", tools=bash("echo '- saved' >> docs/project-status.md"))
    claude.terminal.type("C")
    monitor.sees("cycle done", timeout=60)
    claude.hears("resume")
    assert claude.heard(*KEYS, "resume") == [*KEYS, "save", "/compact", "resume"]


@pytest.mark.keys
def test_keys_reach_the_model_mid_turn(claude):
    monitor = claude.start(allow=["Bash"]).monitor()
    for word, keys in KEYS.items():
        claude.queue(tools=bash(f"until [ -e {word} ]; do sleep 0.1; done"))
        claude.say("work")
        monitor.sees("busy")
        monitor.keys(*keys)
        monitor.sees(f"{word} sent; waiting for the agent")
        (claude.project / word).touch()
        claude.hears(word)
        monitor.sees(f"{word} delivered", "idle")


@pytest.mark.keys
def test_interrupt_ends_a_turn_and_is_refused_when_idle(claude):
    monitor = claude.start(allow=["Bash"]).monitor()
    claude.queue(tools=bash("touch began; until [ -e never ]; do sleep 0.1; done"))
    claude.say("work")
    wait((claude.project / "began").exists)
    monitor.keys("X")
    monitor.sees("idle")
    claude.pane.sees("Interrupted")
    assert "not busy" in claude.pane.call("send", "interrupt").stderr


@pytest.mark.keys
@pytest.mark.parametrize(
    ("tools", "shown"),
    [
        (bash("touch approved"), "Do you want to proceed?"),
        ([{"name": "AskUserQuestion", "input": {"questions": [QUESTION]}}], "Which database?"),
    ],
    ids=["permission", "question"],
)
def test_a_key_waits_for_a_dialog_and_never_answers_it(claude, tools, shown):
    monitor = claude.start().monitor()
    claude.queue(tools=tools)
    claude.say("go")
    claude.pane.sees(shown)
    monitor.sees("waiting for your answer")
    for action in ("save", "interrupt", "cycle"):
        refused = claude.pane.call("send", action)
        assert refused.returncode == 1
        assert "a dialog is open" in refused.stderr
    monitor.keys("s")
    monitor.sees("save is waiting: a dialog is open")
    assert shown in claude.pane.screen()
    claude.pane.keys("Escape")
    claude.hears("save")
    assert not (claude.project / "approved").exists()
    assert not any("answered" in text for request in claude.requests() for text in request["texts"])


@pytest.mark.keys
def test_a_key_waits_for_a_draft_shell_mode_and_copy_mode(claude):
    pane, monitor = claude.start().pane, claude.monitor()
    hazards = [
        (lambda: pane.type("half typed"), "half typed", "there is a draft", lambda: pane.keys("C-u")),
        (lambda: pane.type("!"), "shell mode", "not at its prompt", lambda: pane.keys("BSpace")),
        (
            lambda: claude.server.run("copy-mode", "-t", pane.id),
            "",
            "copy mode",
            lambda: pane.keys("-X", "cancel"),
        ),
    ]
    for count, (enter, shown, reason, leave) in enumerate(hazards):
        enter()
        pane.sees(shown)
        monitor.keys("s")
        monitor.sees("save is waiting", reason)
        assert claude.heard("save") == ["save"] * count
        leave()
        claude.hears("save", count + 1)
        monitor.sees("save delivered", "idle")
    assert "command not found" not in pane.screen()
    assert not any("half typed" in text for request in claude.requests() for text in request["texts"])


@pytest.mark.keys
def test_synchronize_panes_is_refused(claude):
    shell = claude.start().pane.split("bash", "--norc")
    claude.server.run("set", "-w", "-t", shell.id, "synchronize-panes", "on")
    result = claude.pane.call("send", "save", "--wait", "5")
    assert (result.returncode, claude.draft()) == (1, "")
    assert "synchronize-panes" in result.stderr
    assert "save" not in shell.screen()


def test_words_arrive_whole_in_vim_normal_mode(claude):
    monitor = claude.start(vim=True).monitor()
    claude.pane.sees("-- INSERT --")
    claude.pane.keys("Escape")
    claude.pane.loses("-- INSERT --")
    monitor.keys("s")
    claude.hears("save")


def test_a_backgrounded_conversation_is_followed_into_its_dialog(claude):
    monitor = claude.start().monitor()
    claude.turn("hello")
    claude.pane.keys("Left")
    claude.pane.sees("enter to return")
    assert claude.pane.call("send", "save").returncode == 1
    claude.pane.keys("Enter")
    wait(lambda: claude.draft() == "", describe=claude.pane.screen)
    claude.queue(tools=bash("touch approved"))
    claude.say("go")
    claude.pane.sees("Do you want to proceed?")
    monitor.sees("waiting for your answer")
    monitor.keys("s")
    monitor.sees("save is waiting: a dialog is open")
    claude.pane.keys("Escape")
    monitor.sees("save delivered")
    assert not (claude.project / "approved").exists()


def test_a_killed_agents_shell_gets_nothing(claude):
    monitor = claude.start().monitor()
    claude.turn("hello")
    (agent,) = claude.pane.process().children()
    agent.kill()
    monitor.keys("s")
    monitor.sees("no agent")
    assert claude.pane.call("send", "save").returncode == 1
    assert "save" not in claude.pane.screen()


def test_a_sentence_stands_in_for_a_missing_skill_and_a_plugins_skill_is_delivered(claude):
    shutil.rmtree(claude.project)
    shutil.copytree(CASES / "track", claude.project)
    monitor = claude.start().monitor()
    monitor.keys("s")
    monitor.sees("save delivered", "idle")
    assert "Unknown command" not in claude.pane.screen()
    plugin = claude.run / "plugin"
    write(plugin / ".claude-plugin/plugin.json", '{"name": "kit"}')
    header = "---\nname: track-session\ndescription: Track\nargument-hint: '[save]'\n---\n"
    write(plugin / "skills/track-session/SKILL.md", header + "Keep the progress file.")
    claude.pane = claude.shell()
    claude.launch("--plugin-dir", plugin)
    monitor = claude.monitor()
    for key, label in (("s", "save"), ("b", "start")):
        monitor.keys(key)
        monitor.sees(f"{label} delivered", "idle")
    claude.hears("Keep the progress file.", 2)
