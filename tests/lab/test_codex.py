import pytest

from tests.lab.lab import usage

pytestmark = pytest.mark.agents


def command(line, **options):
    return [{"name": "exec_command", "input": {"cmd": line, **options}}]


def test_gauges_a_key_and_a_new_conversation(codex):
    monitor = codex.start().monitor()
    codex.set(usage=usage(50), limits={"5h": [0.72, 7200], "7d": [0.09, 400000]})
    monitor.keys("i")
    codex.hears("status")
    monitor.sees("status delivered", "36%", "100k", "! 72%", "9%", "idle")
    codex.say("/status")
    codex.pane.sees("64% left")
    assert "not at its prompt" in codex.pane.call("send", "save").stderr
    codex.pane.keys("Escape")
    codex.pane.loses("64% left")
    codex.say("/new")
    monitor.sees("ctx -- after next reply", "! 72%")


def test_the_cycle(codex):
    monitor = codex.start().monitor()
    codex.turn("hello")
    codex.queue(
        when="save",
        tools=command(
            "echo '- saved' >> docs/project-status.md",
            sandbox_permissions="require_escalated",
            justification="lab",
        ),
    )
    monitor.keys("C")
    codex.pane.sees("Would you like to run")
    codex.pane.keys("Enter")
    monitor.sees("cycle done", timeout=40)
    codex.hears("resume")
    assert codex.heard("resume") == ["/compact", "resume"]
    assert "- saved" in (codex.project / "docs/project-status.md").read_text()


def test_an_approval_is_left_untouched(codex):
    monitor = codex.start().monitor()
    codex.queue(tools=command("touch approved", sandbox_permissions="require_escalated", justification="lab"))
    codex.say("go")
    codex.pane.sees("Would you like to run")
    monitor.sees("waiting for your answer")
    monitor.keys("s")
    monitor.sees("save is waiting: a dialog is open")
    assert "Would you like to run" in codex.pane.screen()
    codex.pane.keys("Escape")
    monitor.sees("save delivered")
    assert not (codex.project / "approved").exists()


def test_two_in_one_folder_keep_their_own_numbers(codex):
    first = codex.start().pane
    codex.set(usage=usage(50))
    codex.turn("alpha")
    codex.pane = codex.server.window("bash", "--norc", folder=codex.project, size=(140, 40))
    codex.launch()
    codex.set(usage=usage(20))
    codex.turn("beta")
    codex.pane.sees("· beta")
    assert [pane.status()["gauges"]["ctx"]["tokens"] for pane in (first, codex.pane)] == [100_050, 40_050]
