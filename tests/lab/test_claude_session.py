"""What the monitor sees of the real client: its activity, jobs and lists, and where it goes."""

import json
import os
import shutil
import signal

import pytest

from tests.lab.lab import bash, usage
from tests.support.projects import commit_all, write
from tests.support.terminal import wait

pytestmark = pytest.mark.agents

QUESTION = {
    "question": "Which database?",
    "header": "Database",
    "multiSelect": False,
    "options": [{"label": name, "description": name} for name in ("SQLite", "Postgres")],
}


def call(lab, tool, /, **given):
    lab.queue(tools=[{"name": tool, "input": given}])


def shows(lab, condition):
    return wait(lambda: condition(status := lab.status()) and status, 60, lab.pane.screen)


def does(lab, kind, text=""):
    shows(lab, lambda it: (now := it["activity"]) and now["kind"] == kind and text in now["text"])


def has_ticked(lab, done, total):
    shows(lab, lambda it: (todo := it["todo"]) and (todo["done"], todo["total"]) == (done, total))


def client(lab):
    sessions = (json.loads(path.read_text()) for path in (lab.config / "sessions").glob("*.json"))
    return max(sessions, key=lambda session: session["startedAt"])


def empty(project):
    shutil.rmtree(project)
    (project / ".git").mkdir(parents=True)


def test_every_kind_of_activity(claude):
    claude.start(allow=["Bash(sleep:*)"])
    monitor = claude.monitor()
    claude.set(status=529, limits=None, error="Overloaded")
    claude.say("go")
    does(claude, "retrying", "Overloaded")
    monitor.sees("Overloaded")
    claude.set(text="Shall I go on?")
    does(claude, "idle", "Shall I go on?")
    call(claude, "AskUserQuestion", questions=[QUESTION])
    claude.say("ask")
    does(claude, "asking", "Which database?")
    claude.pane.keys("Escape")
    does(claude, "idle")
    for step, words, *activity in (
        ({"tools": bash("touch x")}, "touch", "asking", "Bash touch x"),
        ({"tools": bash("sleep 20")}, "sleep", "tool", "Bash sleep 20"),
        ({"stall": 60}, "/compact", "compacting"),
    ):
        claude.queue(**step)
        claude.say(words)
        does(claude, *activity)
        claude.pane.keys("Escape")
        does(claude, "idle")


def test_its_task_list_ticks_in_a_project_with_no_files(claude):
    empty(claude.project)
    claude.start(environment={"CLAUDE_CODE_ENABLE_TODO_TOOLS": "1"})
    monitor = claude.monitor()
    for subject in ("Write the parser", "Test the parser"):
        call(claude, "TaskCreate", subject=subject, description="In full")
    call(claude, "TaskUpdate", taskId="2", addBlockedBy=["1"])
    claude.turn("plan")
    monitor.sees("Write the parser", "0/2")
    for number in (1, 2):
        call(claude, "TaskUpdate", taskId=str(number), status="completed")
        claude.turn("next")
        monitor.sees(f"{number}/2")
    wait(lambda: not list(claude.config.glob("tasks/*/*.json")), 60)
    has_ticked(claude, 2, 2)
    monitor.sees("2/2")


def test_its_approved_plan_and_then_todowrite(claude):
    empty(claude.project)
    environment = {"CLAUDE_CODE_ENABLE_TODO_TOOLS": "1", "CLAUDE_CODE_ENABLE_TASKS": "0"}
    claude.start(environment=environment, arguments=["--permission-mode", "plan"])
    claude.turn("plan")
    transcript = next(claude.config.glob("projects/*/*.jsonl"))
    lines = map(json.loads, transcript.read_text().splitlines())
    plan = next(filter(None, (line.get("attachment", {}).get("planFilePath") for line in lines)))
    call(claude, "Write", file_path=plan, content="# Plan\n\n- [ ] One\n- [ ] Two\n- [ ] Three\n")
    call(claude, "ExitPlanMode")
    claude.say("write it")
    claude.pane.sees("Would you like to proceed?")
    assert claude.status()["todo"] is None
    claude.pane.keys("2")
    has_ticked(claude, 0, 3)
    claude.await_state("idle")
    todos = [{"content": it, "status": it, "activeForm": it} for it in ("completed", "pending")]
    call(claude, "TodoWrite", todos=todos)
    claude.turn("list")
    has_ticked(claude, 1, 2)


def test_a_worktree_a_crash_and_an_early_compaction(claude):
    commit_all(claude.project)
    claude.start(environment={"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "50"})
    monitor = claude.monitor("--pane", claude.pane.id)
    call(claude, "EnterWorktree", name="feat")
    claude.turn("move")
    write(claude.project / ".claude/worktrees/feat/docs/todolist.md", "- [ ] Only in the worktree\n")
    monitor.sees("Only in the worktree", "worktree-feat", timeout=90)

    crashed = client(claude)
    os.kill(crashed["pid"], signal.SIGKILL)
    claude.pane = claude.shell()
    claude.launch("--resume", crashed["sessionId"])
    claude.set(usage=usage(40))
    claude.turn("grow")
    monitor.sees("▲ 40%")
    assert claude.heard() == []
    monitor.keys("s")  # from its own window to the agent's new one
    claude.hears("save")
