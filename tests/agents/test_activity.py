"""What Claude Code is doing, and what runs beside it."""

import json
import os
import time

import pytest

from sessionwatch.agents.claude.activity import model_calls, retry_banner
from tests.support.claude import (
    Conversation,
    api_error,
    append,
    calls,
    line,
    look,
    prompt,
    request,
    result,
    says,
    turn_end,
)
from tests.support.projects import write

KEY = "ghp_" + "a1" * 15
BOX = "───\n❯ \n───\n"


@pytest.fixture
def talk(blog):
    return Conversation(blog).run("busy", startedAt=(time.time() - 3600) * 1000).add(prompt("go"), request())


def doing(talk):
    activity = look(talk.project).session.activity
    return activity and (activity.kind, activity.text, activity.attempt)


def jobs(talk):
    return [job[:2] for job in look(talk.project).session.jobs]


def notification(job, body="<status>completed</status>"):
    content = f"<task-notification><task-id>{job}</task-id>{body}"
    return line("queue-operation", operation="enqueue", content=content)


def test_a_turn_from_thinking_to_idle(talk):
    assert doing(talk) == ("thinking", "", None)
    talk.add(calls("Bash", command=f"curl \x1b[31m{KEY}\n-v"))
    assert doing(talk) == ("tool", "Bash curl ••• -v", None)
    talk.add(result(), request(), calls("Edit", file_path=f"{talk.project}/a.py"))
    talk.run("waiting", waitingFor="permission prompt", statusUpdatedAt=1_790_000_000_000)
    assert look(talk.project).session.activity == ("asking", "Edit a.py", 1_790_000_000, None)
    talk.add(result(), calls("AskUserQuestion", questions=[{"question": "Which database?"}]))
    assert doing(talk) == ("asking", "AskUserQuestion Which database?", None)
    talk.add(result(), says("x" * 5000 + "\n\nAll done."), turn_end()).run("idle")
    assert doing(talk) == ("idle", "x" * 190 + " All done.", None)


def test_a_repeated_request_is_a_retry_until_it_is_answered(talk):
    talk.add(*[request(is_repeat=True)] * 6)
    assert doing(talk) == ("retrying", "", 6)
    talk.add(says("Back"), request())
    assert doing(talk) == ("thinking", "", None)
    talk.add(request(is_repeat=True), api_error("API Error: 529")).run("idle")
    assert doing(talk) == ("idle", "API Error: 529", None)


@pytest.mark.parametrize(
    ("above", "banner"),
    [
        ("✻ 529 Overloaded · retrying in 8s · attempt 5/10\n  ⎿  If it persists", ("529 Overloaded", 5)),
        ("✻ API error · Retrying in 2s", ("API error", None)),
        ("● It said · retrying in 8s · attempt 5/10", None),
        ("✻ Old · retrying in 8s\n✻ Thinking…", None),
    ],
)
def test_only_the_spinners_line_names_a_retrys_error(above, banner):
    assert retry_banner(f"❯ go\n{above}\n\n{BOX}") == banner


def test_a_compaction_shows_while_its_request_is_open(talk):
    talk.add(says("ok"), turn_end())
    assert doing(talk) is None
    for step, expected in (("sent", ("compacting", "", None)), ("came", None)):
        call = {"type": "model_call", "source": "compact", step: {}}
        append(model_calls(talk.transcript), line("attachment", attachment=call))
        assert doing(talk) == expected


def test_a_call_that_a_crash_cut_off_is_not_running(talk):
    talk.add(calls("Bash", command="make"), prompt("resume"))
    assert doing(talk) == ("thinking", "", None)


def test_jobs_last_until_they_end_or_are_stopped(talk):
    talk.add(calls("Bash", command="npm run dev"), result(backgroundTaskId="b"))
    talk.add(calls("Monitor", command="tail -f x"), result(taskId="m", persistent=True))
    talk.add(calls("Agent"), result(status="async_launched", agentId="a", description="Review"))
    talk.add(notification("m", "<event>hi</event>"))
    assert jobs(talk) == [(False, "npm run dev"), (False, "tail -f x"), (True, "Review")]
    talk.add(notification("a"), result(task_id="m", task_type="local_bash"))
    assert jobs(talk) == [(False, "npm run dev")]


def test_the_session_file_overrules_the_transcript_on_jobs(talk):
    talk.add(calls("Bash", command="npm run dev"), result(backgroundTaskId="b"))
    talk.add(turn_end() | {"pendingBackgroundAgentCount": 1})
    assert jobs(talk) == [(False, "npm run dev"), (True, "")]
    talk.run("idle", startedAt=1000)
    assert jobs(talk) == []
    talk.run("busy", startedAt=(time.time() + 1) * 1000)  # resumed by a new process
    assert jobs(talk) == []
    talk.run("shell", startedAt=(time.time() + 1) * 1000)
    assert jobs(talk) == [(False, "")]


def test_busy_with_only_a_subagent_is_told_apart_and_its_writing_is_heard(talk):
    talk.add(calls("Agent"), result(status="async_launched", agentId="a"), says("Started."))
    assert not look(talk.project).session.is_turn_over
    talk.add(turn_end())
    append(subagent := talk.transcript.with_suffix("") / "subagents/agent-a.jsonl", says("ok"))
    os.utime(subagent, (later := int(time.time()) + 30, later))
    seen = look(talk.project).session
    assert (seen.state, seen.is_turn_over, seen.activity.kind, seen.heard_at) == ("busy", True, "idle", later)
    talk.run("busy", startedAt=1000, promptedAt=(time.time() + 1) * 1000)
    assert not look(talk.project).session.is_turn_over


@pytest.mark.parametrize(
    ("mode", "words"),
    [
        ("default", "Manual mode"),
        ("manual", "Manual mode"),
        ("acceptEdits", "Accept-edits"),
        ("plan", "In plan mode"),
        ("auto", "denied too many"),
        ("bypassPermissions", "a question or a plan"),
        ("something new", "not known"),
        ("dontAsk", "None"),
    ],
)
def test_each_mode_that_can_open_a_dialog_has_its_warning(talk, mode, words):
    talk.add(prompt("go") | {"permissionMode": mode})
    assert words in str(look(talk.project).session.mode_warning)


def test_a_goal_shows_until_it_is_met_however_long_ago_it_was_set(talk):
    def status(met):
        return line("attachment", attachment={"type": "goal_status", "met": met, "condition": f"ship {KEY}"})

    talk.add(status(False), *[says("x" * 100_000)] * 60)
    assert look(talk.project).session.goal == ("ship •••", True)
    talk.add(status(True))
    assert look(talk.project).session.goal is None


@pytest.mark.parametrize(("mode", "asks"), [("default", "default"), ("bypassPermissions", None)])
def test_a_permission_mode_that_asks(talk, mode, asks):
    talk.add(prompt("go") | {"permissionMode": mode})
    assert look(talk.project).session.asks_permission == asks


@pytest.mark.parametrize(("stated", "asks"), [("plan", "plan"), ("auto", None), (None, None)])
def test_before_the_first_prompt_the_settings_name_the_mode(blog, stated, asks):
    write(blog / ".claude/settings.local.json", json.dumps({"permissions": {"defaultMode": stated}}))
    Conversation(blog).run("idle")
    assert look(blog).session.asks_permission == asks
