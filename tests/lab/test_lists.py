"""The real clients in a project that has no progress files to begin with."""

import json
import shutil

import pytest

from tests.lab.lab import usage
from tests.support.projects import write
from tests.support.terminal import wait

pytestmark = pytest.mark.agents


def emptied(lab):
    shutil.rmtree(lab.project / "docs")
    for name in ("CLAUDE.md", "AGENTS.md"):
        (lab.project / name).unlink(missing_ok=True)
    return lab


def tool(name, **given):
    return {"name": name, "input": given}


def todo(lab):
    shown = lab.status()["todo"]
    return shown and (shown["file"], shown["done"], shown["total"])


def test_codex_hears_the_rules_that_init_writes(codex):
    emptied(codex).start(launch=False)
    assert codex.call("init", "--yes", "--agent", "codex", "-C", str(codex.project)).returncode == 0
    codex.launch()
    codex.turn("hello")
    assert codex.requests()[-1]["has_rules"]


def test_claude_codes_own_list_survives_the_first_save_until_it_writes_a_list(claude):
    emptied(claude).start(allow=["Write", "Edit"], environment={"CLAUDE_CODE_ENABLE_TODO_TOOLS": "1"})
    claude.queue(tools=[tool("TaskCreate", subject=title, description="lab") for title in ("Base", "Roof")])
    claude.turn("plan the shed")
    wait(lambda: todo(claude) == ("tasks", 0, 2))
    assert claude.call("send", "continue").returncode == 0
    claude.hears("Continue with what is next in your task list.")
    claude.await_state("idle")

    copy = tool("Write", file_path=str(claude.project / "PLAN.md"), content="- [ ] Base\n- [ ] Roof\n")
    claude.queue(tools=[copy, tool("TaskUpdate", taskId="1", status="completed")])
    assert claude.call("send", "save").returncode == 0
    wait(lambda: todo(claude) == ("tasks", 1, 2))
    assert claude.status()["plan"]["file"] == "PLAN.md"
    claude.await_state("idle")

    write(claude.project / "TODO.md", "- [ ] Old\n")
    steps = tool("Write", file_path=str(claude.project / "docs/plans/door.md"), content="- [x] a\n- [ ] b\n")
    claude.queue(tools=[steps])
    claude.turn("plan the door")
    wait(lambda: todo(claude) == ("docs/plans/door.md", 1, 2))


def test_autopilot_works_through_the_agents_own_list_and_cycles_on_it(claude):
    emptied(claude).start(
        allow=["Write", "Edit"], channel="mod", environment={"CLAUDE_CODE_ENABLE_TODO_TOOLS": "1"}
    )
    claude.queue(tools=[tool("TaskCreate", subject=title, description="lab") for title in ("Base", "Roof")])
    claude.turn("plan the shed")
    claude.await_mod()
    done = [tool("TaskUpdate", taskId=number, status="completed") for number in "12"]
    go_on = "Continue with what is next in your task list..."
    claude.queue(when=go_on, tools=done[:1], usage=usage(75))
    copy = tool("Write", file_path=str(claude.project / "PLAN.md"), content="- [x] Base\n- [ ] Roof\n")
    claude.queue(when="Save your progress to PLAN.md now...", tools=[copy], usage=usage(20))
    claude.queue(when=go_on, tools=done[1:])
    result = claude.call("autopilot", timeout=180)
    assert (result.returncode, "Saves will go to PLAN.md" in result.stdout) == (0, True), result.stdout
    report = json.loads(claude.call("report", "--json").stdout)
    assert ([it["task"] for it in report["tasks_done"]], report["compactions"]) == (["1 Base", "2 Roof"], 1)
