import json

import pytest

from tests.lab.lab import bash, usage
from tests.support.terminal import wait

pytestmark = pytest.mark.agents


def test_gauges_show_the_clients_numbers_once_connected_from_the_monitor(claude):
    claude.start(connect=False, settings={"statusLine": {"type": "command", "command": "echo 'my own line'"}})
    claude.set(usage=usage(62), limits={"5h": [0.573, 7200], "7d": [0.91, 400000]})
    monitor = claude.monitor()
    claude.turn("hello")
    monitor.sees("not connected", "124k")
    assert "%" not in monitor.screen()
    monitor.keys("S")
    monitor.sees("--pass-on")
    monitor.keys("y")
    monitor.sees("! 62%", "57%", "▲ 91%")
    claude.pane.sees("my own line")
    assert claude.pane.call("doctor").returncode == 0


def test_ctx_is_unknown_after_compact_and_clear_while_the_windows_stay(claude):
    claude.start().set(usage=usage(40))
    monitor = claude.monitor()
    for command in ("/compact", "/clear"):
        claude.turn("one")
        claude.turn("two")
        monitor.sees("40%")
        claude.say(command)
        monitor.sees("ctx -- after next reply", "22%", "9%")
    monitor.sees("A new conversation")


def test_an_api_key_has_ctx_only(claude):
    claude.start(api_key=True).set(usage=usage(30))
    monitor = claude.monitor()
    claude.turn("hello")
    monitor.sees("30%", "5h -- not reported", "An API key has no 5h or 7d")


def test_the_hooks_line_reaches_the_model(claude):
    claude.start(allow=["Bash"])
    assert claude.pane.call("setup", "--hooks", "--yes").returncode == 0
    claude.say("/exit")
    wait(lambda: claude.pane.show("#{pane_current_command}") == "bash")
    claude.pane.type("clear\n")
    claude.launch()

    def told():
        return "\n".join(text for request in claude.requests() for text in request["texts"])

    claude.set(usage=usage(20))
    claude.turn("quiet")
    claude.set(usage=usage(77), limits={"5h": [0.35, 7200], "7d": [0.18, 400000]})
    claude.turn("grow")
    wait(lambda: claude.pane.status()["gauges"]["ctx"]["percent"] == 77)
    assert "ctx " not in told()
    line = "ctx 77% red · 5h 35% · 7d 18%: save, then ask for /compact"
    claude.turn("next")
    claude.turn("again")
    assert told().count(line) == 1
    claude.queue(tools=bash("echo '- saved' >> docs/project-status.md"))
    claude.turn("save")
    assert told().count(line) == 2
    claude.say("/compact")
    wait(lambda: claude.pane.status()["advice"]["reason"] == "compacted")
    claude.await_state("idle")
    claude.turn("resume")
    assert "Reread docs/project-status.md, docs/todolist.md, CLAUDE.md" in told()
    assert claude.pane.call("setup", "--undo", "--yes").returncode == 0
    assert json.loads((claude.config / "settings.json").read_text()) == {"permissions": {"allow": ["Bash"]}}


def test_recover_restores_a_file_edited_over_two_conversations(claude):
    claude.start(allow=["Write", "Edit", "Read"])
    file = claude.project / "SESSION_PROGRESS.md"

    def tool(name, **given):
        claude.queue(tools=[{"name": name, "input": {"file_path": str(file), **given}}])

    tool("Write", content="## Plan\n\n- [ ] 第一步\n- [ ] Second\n- [ ] Third\n")
    tool("Edit", old_string="[ ] 第一步", new_string="[x] 第一步")
    claude.turn("one")
    before = claude.pane.status()["agent"]["session_id"]
    claude.say("/clear")
    wait(lambda: claude.pane.status()["agent"]["session_id"] != before)
    tool("Read")
    tool("Edit", old_string="[ ]", new_string="[x]", replace_all=True)
    claude.turn("two")
    expected = "## Plan\n\n- [x] 第一步\n- [x] Second\n- [x] Third\n"
    assert file.read_text() == expected
    file.unlink()
    wait(lambda: claude.pane.call("recover", "--stdout", "-C", str(claude.project)).stdout == expected)
    result = claude.pane.call("recover", "-C", str(claude.project))
    assert (result.returncode, result.stderr, file.read_text()) == (0, "", expected)
