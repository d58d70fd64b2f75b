"""Keys with Claude Code away from its defaults."""

import json

import pytest

from tests.support.projects import write
from tests.support.terminal import SESSIONWATCH, wait

pytestmark = pytest.mark.agents

SUBAGENT = {
    "description": "scout",
    "prompt": "look",
    "subagent_type": "general-purpose",
    "run_in_background": True,
}


def refusal(lab, *words):
    before = lab.draft()
    result = lab.call("send", *words)
    assert (result.returncode, lab.draft()) == (1, before), result.stderr
    return result.stderr


@pytest.mark.keys
def test_without_colours_a_suggestion_is_typed_over_and_a_draft_is_not(claude):
    claude.start(environment={"NO_COLOR": "1", "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "1"}, vim=True)
    claude.set(suggestion="run the tests")
    for word in ("status", "save", "stop"):
        if word == "stop":
            claude.pane.sees("❯ run the tests")
        result = claude.call("send", word)
        assert result.returncode == 0, result.stderr + claude.pane.screen()
        claude.hears(word)
        claude.await_state("idle")
    claude.pane.paste("run my tests")
    claude.pane.sees("run my tests")
    for keys, mode in ((["Home"], claude.pane.sees), (["Escape"], claude.pane.loses)):
        claude.pane.keys(*keys)
        mode("-- INSERT --")
        wait(lambda: claude.pane.show("#{cursor_x}") == "2")
        assert "there is a draft" in refusal(claude, "save")
        assert ("❯\xa0run my tests" in claude.pane.screen(), claude.pane.show("#{cursor_x}")) == (True, "2")
    assert claude.heard("status", "save", "stop") == ["status", "save", "stop"]


def test_a_key_waits_while_a_subagent_is_on_show(claude):
    monitor = claude.start(allow=["Agent"]).monitor()
    claude.queue(tools=[{"name": "Agent", "input": SUBAGENT}])
    claude.queue(when="look", stall=120)
    claude.say("go")
    claude.pane.sees("◯ general-purpose")
    for key, shown in (("Down", "❯ ● main"), ("Down", "❯ ◯ general-purpose"), ("Enter", "◯ main")):
        claude.pane.keys(key)
        claude.pane.sees(shown)
    assert "shows a subagent" in refusal(claude, "interrupt")
    monitor.keys("s")
    monitor.sees("save is waiting", "shows a subagent")
    for key, shown in (("Up", "❯ ◯ main"), ("Enter", "❯ ● main")):
        claude.pane.keys(key)
        claude.pane.sees(shown)
    assert claude.heard("save") == []
    claude.pane.keys("Up")
    monitor.sees("save delivered", timeout=40)


def test_settings_that_rule_out_keys_are_named_before_pasting(claude):
    claude.start(environment={"CLAUDE_CODE_SKIP_PROMPT_HISTORY": "1"})
    assert "keeps no transcript" in refusal(claude, "save")
    bindings = [{"context": "Chat", "bindings": {"enter": "chat:newline", "ctrl+j": "chat:submit"}}]
    write(claude.config / "keybindings.json", json.dumps({"bindings": bindings}))
    assert "give Enter another job" in refusal(claude, "save")
    claude.pane = claude.shell()
    claude.pane.type("claude --ax-screen-reader\r")
    claude.pane.sees("Screen Reader Mode", timeout=90)
    wait(lambda: len(list(claude.config.glob("sessions/*.json"))) == 2)
    assert "screen-reader mode" in refusal(claude, "save")
    assert claude.requests() == []


def test_a_program_named_by_its_version_with_its_own_config_folder(claude):
    claude.start(launch=False, connect=False)
    monitor = claude.pane.split(SESSIONWATCH, columns=50)
    monitor.sees("no agent")
    program, config = claude.run / "2.1.358", claude.config.rename(claude.home / "work")
    program.symlink_to((claude.programs / "claude").resolve())
    claude.launch(command=f"CLAUDE_CONFIG_DIR={config} {program}")
    assert claude.pane.process().children()[0].name() == program.name
    monitor.sees("idle")
    monitor.keys("s")
    monitor.sees("save delivered")


@pytest.mark.parametrize(("allowed", "warns"), [(["Bash(ls:*)"], True), (["Bash", "Edit", "Write"], False)])
def test_a_run_warns_of_permissions_only_if_commands_would_ask(claude, allowed, warns):
    claude.start(allow=allowed).turn("hello")
    started = claude.call("autopilot", "--detach")
    claude.call("autopilot", "--stop")
    assert (started.returncode, "/permissions" in started.stdout + started.stderr) == (0, warns)
