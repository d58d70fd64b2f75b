"""The gauges as the mod reads them in the real Claude Code, and the sessions that are not the user's."""

import json

import pytest

from sessionwatch.state import read_json
from tests.lab.headless import Headless
from tests.lab.lab import usage
from tests.lab.test_mod import await_gate, gate
from tests.support.projects import write
from tests.support.terminal import wait

pytestmark = pytest.mark.agents

LIMITS = {"5h": [0.573, 7200], "7d": [0.91, 400000]}
OWN_LINE = json.dumps({"statusLine": {"type": "command", "command": "echo 'the project line'"}})


def gauges(lab):
    return [lab.status()["gauges"][name]["percent"] for name in ("ctx", "5h", "7d")]


def shows(lab, *percents):
    wait(lambda: gauges(lab) == list(percents), 30, lambda: str(lab.status()))


def recorded(lab, ending):
    """The figures in one of the two records of the conversation."""
    session = lab.status()["agent"]["session_id"]
    record = read_json(lab.home / f".local/state/sessionwatch/v1/readings/{session}{ending}")
    parts = {name: record.get(name, {}) for name in ("ctx", "5h", "7d")}
    return {name: {key: it[key] for key in it if key != "at"} for name, it in parts.items()}


@pytest.mark.parametrize("window", ["200000", ""])
def test_they_equal_the_status_line_s(claude, window):
    lab = claude.start(channel="mod", environment={"CLAUDE_CODE_AUTO_COMPACT_WINDOW": window})
    lab.await_mod()

    def agree(tokens):
        def both():
            return recorded(lab, ".json"), recorded(lab, ".mod.json")

        wait(lambda: (it := both())[0] == it[1] and it[0]["ctx"].get("tokens") == tokens, 30, both)

    for tokens, used in ((3_000, 0.004), (24_999, 0.125), (25_000, 0.573), (141_234, 0.999)):
        lab.set(
            usage=usage(1) | {"cache_read_input_tokens": tokens - 1000}, limits=LIMITS | {"5h": [used, 7200]}
        )
        lab.turn(f"grow to {tokens}")
        agree(tokens)
    for command in ("/compact", "/clear"):
        lab.say(command)
        wait(lambda: gauges(lab)[0] is None, 30, lab.pane.screen)
        lab.await_state("idle")
        lab.set(usage=usage(15), limits=LIMITS)
        lab.turn("small")
        agree(30_000)


def test_they_are_fresh_in_mid_turn_under_a_project_s_own_status_line(claude):
    write(claude.project / ".claude/settings.json", OWN_LINE)
    lab = claude.start(channel="mod", allow=["Bash"])
    lab.await_mod()
    lab.queue(when="work", tools=gate(lab, "first"), usage=usage(31), limits=LIMITS)
    lab.queue(tools=gate(lab, "second"), usage=usage(47), limits=LIMITS | {"5h": [0.6, 7200]})
    lab.say("work")
    await_gate(lab, "first")
    shows(lab, 31, 57.3, 91)
    (lab.run / "first").touch()
    await_gate(lab, "second")
    shows(lab, 47, 60, 91)
    lab.pane.sees("the project line")
    assert recorded(lab, ".json")["ctx"] == {}
    doctor = lab.call("doctor")
    assert (doctor.returncode, "the gauges come from the mod" in doctor.stdout) == (0, True), doctor.stdout


def test_an_editor_s_panel_has_gauges_and_takes_words(claude):
    lab = claude.start(channel="mod", launch=False, in_tmux=False)
    lab.set(usage=usage(62), limits=LIMITS)
    with Headless(lab, "claude-vscode") as panel:
        panel.turn("hello")
        shows(lab, 62, 57.3, 91)
        for action, word in (("save", "save"), ("compact", "/compact")):
            lab.await_state("idle")
            sent = lab.call("send", action, "--force")
            assert sent.returncode == 0, sent.stderr
            lab.hears(word)
        shows(lab, None, 57.3, 91)


@pytest.mark.parametrize("entrypoint", [None, "sdk-ts"])
def test_a_script_s_session_is_never_the_agent(claude, entrypoint):
    lab = claude.start(channel="mod", launch=False)
    with Headless(lab, entrypoint) as script:
        lab.set(usage=usage(77))
        script.turn("a script's prompt")
        assert len(list((lab.config / "sessions").glob("*.json"))) == 1
        beside = script.pane.call("send", "save", "-C", str(lab.project))
        assert (beside.returncode, lab.status()["agent"], gauges(lab)[0]) == (1, None, None)

        lab.set(usage=usage(20))
        lab.launch()
        lab.turn("hello")
        lab.set(usage=usage(78))
        script.turn("another")
        outside = lab.server.call("status", "--json", folder=lab.project)
        assert json.loads(outside.stdout)["gauges"]["ctx"]["percent"] == 20
        assert lab.server.call("send", "save", folder=lab.project).returncode == 0
        lab.pane.sees("Prompt from the sessionwatch plugin")
        lab.hears("save")
        assert lab.heard("save") == ["save"]
