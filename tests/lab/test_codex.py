import shutil
import subprocess
import time

import pytest

from tests.lab.codex_helpers import ASKS, NO_NAMES, doing, enter, follow, tokens
from tests.lab.lab import usage
from tests.support.codex import command, function, script
from tests.support.terminal import wait

pytestmark = pytest.mark.agents


@pytest.mark.keys
@pytest.mark.parametrize("look", ["shaded", "no-colour"])
def test_gauges_and_the_keys(codex, look):
    colours = {"COLORTERM": "truecolor"} if look == "shaded" else {"NO_COLOR": "1"}
    codex.start(environment=colours, launch=False)
    if "3.3" in codex.server.run("-V"):  # it passes on only the background that it sets itself
        codex.server.run("set", "-g", "window-style", "fg=#dddddd,bg=#1e1e2e")
    codex.launch()
    assert "──" not in codex.pane.screen()
    monitor = codex.monitor()
    codex.set(usage=usage(50), limits={"5h": [0.72, 7200], "7d": [0.09, 400000]})
    monitor.keys("s")
    codex.hears("save")
    monitor.sees("36%", "100k", "! 72%", "9%", "idle")

    codex.queue(stall=60)
    codex.say("work")
    codex.hears("work")
    monitor.keys("x")
    codex.hears("stop")
    codex.await_state("idle")
    monitor.keys("f", "y")
    codex.hears("finish")
    codex.await_state("idle")

    codex.queue(when="save", tools=command("echo '- saved' >> docs/project-status.md", **ASKS))
    monitor.keys("C")
    codex.pane.sees("Would you like to run")
    codex.pane.keys("Enter")
    codex.hears("resume")
    assert codex.heard("save", "resume")[-2:] == ["/compact", "resume"]
    assert "- saved" in (codex.project / "docs/project-status.md").read_text()


@pytest.mark.keys
def test_words_go_nowhere_but_the_main_prompt(codex):
    codex.start(codex_config="tui.terminal_title = []\n", size=(120, 30))
    codex.set(usage=usage(50))
    codex.queue(
        items=[function("spawn_agent", task_name="scout", message="look") | {"namespace": "collaboration"}]
    )
    codex.turn("hello")

    def refusal():
        result = codex.call("send", "save")
        assert result.returncode == 1
        return result.stderr

    codex.say("/status")
    codex.pane.sees("64% left")
    assert "not at its prompt" in refusal()
    codex.pane.keys("Escape")
    wait(lambda: codex.draft() == "")
    codex.pane.keys("C-r")
    codex.pane.sees("reverse-i-search")
    assert "not at its prompt" in refusal()
    codex.pane.keys("Escape")
    wait(lambda: codex.draft() == "")
    codex.pane.keys("M-Right")
    codex.pane.sees("Viewing sub-agent")
    assert "a subagent or a side conversation" in refusal()
    codex.pane.keys("M-Left")
    enter(codex, "/side")
    codex.pane.sees("Ask a follow-up")
    assert "a subagent or a side conversation" in refusal()
    assert codex.status()["gauges"]["ctx"]["tokens"] == 100_050
    codex.pane.keys("C-/")

    codex.queue(when="go", tools=command("touch approved", **ASKS))
    enter(codex, "go")
    codex.await_state("waiting")
    assert "a dialog is open" in refusal()
    codex.pane.keys("Escape")
    codex.await_state("idle")
    assert codex.heard("save") == []
    assert codex.call("send", "save").returncode == 0
    assert codex.heard("save") == ["save"]
    assert not (codex.project / "approved").exists()


def test_it_is_followed_from_thread_to_thread_with_no_name_on_show(codex, monkeypatch):
    subprocess.run(["git", "init", "-q"], cwd=codex.project, check=True)
    until = follow(monkeypatch, codex.start(codex_config=NO_NAMES, arguments=["-C", "docs"]))
    codex.queue(usage=usage(50), stall=3)
    codex.say("first")
    until(lambda it: it.state == "busy")
    first = until(tokens(100_050)).id
    for fresh in ("/new", "/clear"):
        enter(codex, fresh)
        if fresh == "/new":
            until(doing("asking", "Where should the new conversation run?"))
            codex.pane.keys("Enter")
        until(lambda it: it.conversation.is_new and it.readings["ctx"].tokens is None)
        enter(codex, "again")
        until(tokens(20_050))
    enter(codex, f"/resume {first}")
    assert until(tokens(100_050)).id == first
    enter(codex, "/fork")
    until(doing("asking"))
    codex.pane.keys("Enter")
    assert until(lambda it: it.id != first).readings["ctx"].tokens == 100_050
    enter(codex, "/quit")
    assert not until(lambda it: until.following.agent is None).has_crashed


def test_a_worktree_a_crash_and_a_resume_from_another_folder(codex, monkeypatch):
    for line in ("init -q", "add -A", "-c user.name=a -c user.email=a@b commit -qm first"):
        subprocess.run(["git", *line.split()], cwd=codex.project, check=True)
    until = follow(
        monkeypatch,
        codex.start(codex_config='tui.resume_cwd = "session"\n', arguments=["--worktree", "--no-daemon"]),
    )
    (worktree,) = (codex.home / ".codex/worktrees").glob("*/blog")
    assert until.following.project == worktree
    codex.set(usage=usage(50))
    codex.say("first")
    thread = until(tokens(100_050)).id
    codex.queue(stall=60)
    codex.say("cut off")
    codex.hears("cut off")
    next(it for it in codex.pane.process().children(recursive=True) if it.name() == "codex").kill()
    until(lambda it: it.has_crashed)
    codex.launch(command=f"reset; cd; codex resume {thread}")
    assert until(tokens(100_050)).id == thread
    assert until.following.project == worktree


def test_what_autopilot_and_the_activity_line_read(codex, monkeypatch):
    until = follow(monkeypatch, codex.start(codex_config="tools.update_plan.enabled = true\n"))
    steps = '[{step: "Dig", status: "completed"}, {step: "Build", status: "in_progress"}]'
    source = f"""await tools.update_plan({{plan: {steps}}});
        await tools.apply_patch("*** Begin Patch\\n*** Add File: new.txt\\n+x\\n*** End Patch");
        text(await tools.exec_command({{
            cmd: "until [ -e done ]; do sleep 0.1; done", yield_time_ms: 3000}}))"""
    codex.queue(items=[script(source)])
    codex.queue(text="Shall I go on?")
    codex.say("build")
    until(doing("tool", "until [ -e done ]"))
    session = until(doing("idle", "Shall I go on?"))
    assert [(it.title, it.state) for it in session.own_list.tasks] == [("Dig", "done"), ("Build", "active")]
    assert [it.path for it in session.conversation.tools if it.writes] == [str(codex.project / "new.txt")]
    assert [(it.is_subagent, it.name[:5]) for it in session.jobs] == [(False, "until")]
    assert (session.model[:4], session.asks_permission, session.window_tokens) == (
        "gpt-",
        "on-request",
        258_400,
    )
    (codex.project / "done").touch()
    until(lambda it: not it.jobs)

    codex.queue(tools=command("touch approved", **ASKS))
    codex.say("ask")
    until(doing("asking", "touch approved"))
    codex.pane.keys("Escape")
    until(doing("idle"))
    for status, is_permanent in ((429, False), (400, True), (401, True)):
        codex.set(status=status, error=f"error {status}")
        enter(codex, f"fail with {status}")
        if status == 401:
            assert until(doing("retrying", "error 401")).activity.attempt
        session = until(doing("idle", str(status)))
        assert (session.state, session.conversation.failure.is_permanent) == ("idle", is_permanent)

    for size, compactions in ((244_000, 0), (245_000, 1)):
        codex.set(usage={"input_tokens": size, "cache_read_input_tokens": 0, "output_tokens": 0})
        enter(codex, f"grow to {size}")
        ctx = until(tokens(size)).readings["ctx"]
        assert (ctx.percent >= ctx.compacts_at) == bool(compactions)
        codex.set(stall=2 * compactions)
        codex.say("next")
        if compactions:
            until(doing("compacting"))
        assert until(tokens(20_050)).compactions == compactions


def test_autopilot_carries_the_clients_own_plan_through_a_limit(codex):
    def plan(*states):
        steps = [{"step": title, "status": it} for title, it in zip(("Dig", "Build"), states, strict=True)]
        return [function("update_plan", f"call-{time.time_ns()}", plan=steps)]

    shutil.rmtree(codex.project)
    codex.project.mkdir()
    monitor = codex.start(
        codex_config='approval_policy = "never"\ntools.update_plan.enabled = true\n'
    ).monitor()
    codex.queue(items=plan("in_progress", "pending"))
    codex.turn("plan the shed")
    monitor.sees("0/2", "Dig", "Build")
    codex.queue(items=plan("completed", "in_progress"))
    codex.turn("dig")
    monitor.sees("1/2")

    resets_at = int(time.time()) + 15
    codex.queue(status=429, limits={"5h": [1.0, resets_at]})
    codex.queue(items=plan("completed", "completed"))
    monitor.keys("A", "y")
    codex.await_state("limited")
    monitor.sees("2/2", timeout=150)
    requests = codex.requests()
    after_limit = requests[[it["status"] for it in requests].index(429) + 1]
    assert after_limit["t"] >= resets_at
    assert "Continue" in after_limit["texts"][0]


def test_two_in_one_folder_keep_their_own_numbers(codex):
    first = codex.start().pane
    codex.set(usage=usage(50))
    codex.turn("alpha")
    codex.pane = codex.shell()
    codex.launch()
    assert [pane.status()["gauges"]["ctx"]["tokens"] for pane in (first, codex.pane)] == [100_050, None]
    codex.set(usage=usage(20))
    codex.turn("beta")
    codex.pane.sees("· beta")
    assert [pane.status()["gauges"]["ctx"]["tokens"] for pane in (first, codex.pane)] == [100_050, 40_050]
