import json
import os
import subprocess
import time
from datetime import datetime
from pathlib import Path

import pytest

from sessionwatch import __version__
from sessionwatch.cli.root import COMMANDS
from sessionwatch.config.values import Settings
from sessionwatch.model.agent import Agent, AgentState, Goal, Limit, Session
from sessionwatch.model.agent import Conversation as Digested
from sessionwatch.model.gauges import Reading
from sessionwatch.model.run import Bounds, RunStatus
from sessionwatch.model.text import Message
from sessionwatch.monitor.monitor import Monitor
from sessionwatch.reports.report import mark_seen
from sessionwatch.tasks.locate import Scope
from tests.support.claude import Conversation, prompt, reply, turn_end
from tests.support.journals import RecordedRun, a_night
from tests.support.projects import cli, commit_all, copy_case, write
from tests.support.terminal import SESSIONWATCH


def test_json(blog):
    Conversation(blog).add(prompt("go"), reply(288_000), turn_end()).report(72, 35.2).run()
    status = json.loads(cli("status", "--json", "-C", blog).stdout)
    assert (status["schema"], status["project"], status["protocol"]) == (1, str(blog), "session-protocol")
    assert status["agent"] == {
        "kind": "claude",
        "state": "idle",
        "pane": None,
        "session_id": "one",
        "channel": None,
        "goal": None,
    }
    ctx, five_hour, seven_day = status["gauges"].values()
    assert (ctx["percent"], ctx["band"], ctx["tokens"], five_hour["percent"]) == (72, "red", 288_000, 35.2)
    assert (
        datetime.fromisoformat(five_hour["resets_at"]).timestamp()
        > datetime.fromisoformat(ctx["as_of"]).timestamp()
    )
    assert [seven_day[key] for key in ("percent", "band", "resets_at", "as_of")] == [
        None,
        "unknown",
        None,
        None,
    ]
    assert status["advice"] == {"reason": "ctx-red", "action": "cycle", "text": "Context is high."}
    assert [status["todo"][key] for key in ("file", "total", "done", "hours_left")] == [
        "docs/todolist.md",
        8,
        4,
        7.5,
    ]
    task = status["todo"]["tasks"][1]["children"][0]["children"][2]
    assert (
        task
        | {"id": "T1.2.3", "title": "列表分页 UI", "state": "active", "hours": 2, "line": 16, "children": []}
        == task
    )


def test_activity_and_all(blog):
    said = reply()
    said["message"]["content"] = [{"type": "text", "text": "Shall I drop the table?"}]
    Conversation(blog).add(prompt("go"), said, turn_end()).report(30, 75).run()
    activity = json.loads(cli("status", "--json", "-C", blog).stdout)["activity"]
    assert (activity["kind"], activity["text"]) == ("idle", "Shall I drop the table?")
    assert datetime.fromisoformat(activity["since"]).tzinfo
    text = " ".join(cli("status", "--all").stdout.split())
    assert "5h !75% 7d --" in text and "idle <1m ctx 30% 4/8 Shall I drop the table?" in text


def said(project):
    return [" ".join(line.split()) for line in cli("status", "-C", project).stdout.splitlines()]


def test_an_unread_report_stays_flagged_when_a_later_run_starts(blog):
    a_night(blog)
    RecordedRun(blog, "run-2", time.time()).add("run-started").add("run-ended", "stopped", reason="user")
    mark_seen(blog, "run-2")
    assert "Report unread: only blocked tasks are left (sessionwatch report --run run-1)" in said(blog)
    unread = json.loads(cli("status", "--json", "-C", blog).stdout)["unread_report"]
    assert unread == {"run": "run-1", "reason": "needs-you", "text": "only blocked tasks are left"}
    assert cli("report", "--run", "run-1", "-C", blog).stdout
    mark_seen(blog, "run-1")
    assert not any(line.startswith("Report") for line in said(blog))


def test_a_goal_a_limit_another_window_and_a_run(blog, monkeypatch):
    now = time.time()
    snapshot = (
        Monitor(Scope(blog), Settings())
        .settled_snapshot(now)
        ._replace(
            agent=Agent("codex", 1, blog, blog),
            session=Session(
                AgentState.LIMITED,
                conversation=Digested(limit=Limit(now + 90_000, True, Message("the 30d limit"))),
                goal=Goal("Ship it", False),
                other_windows=(("30d", Reading(100, resets_at=now + 90_000, as_of=now)),),
            ),
        )
    )
    bounds = Bounds(tasks=3, on_dialog="decline")
    run = RunStatus("run-1", now, bounds, None, 9, 1, 1, True, Message("you typed"), "T1 Roof", True, True)
    monkeypatch.setattr(Monitor, "settled_snapshot", lambda *_: snapshot)
    for module in ("cli.status", "monitor.status_json"):
        monkeypatch.setattr(f"sessionwatch.{module}.run_status", lambda _: run)

    status = json.loads(cli("status", "--json", "-C", blog).stdout)
    assert status["agent"]["goal"] == {"objective": "Ship it", "active": False}
    window = status["other_windows"]["30d"]
    assert (window["percent"], window["band"]) == (100, "red")
    assert status["limit"] == {"name": "the 30d limit", "weekly": True, "resets_at": window["resets_at"]}
    new = ("id", "task", "paused_by_user", "max_tasks", "stops_after_task", "on_dialog")
    assert [status["autopilot"][key] for key in new] == ["run-1", "T1 Roof", True, 3, True, "decline"]
    text = "\n".join(said(blog))
    assert "\n30d 100% red" in text and "Reached the 30d limit." in text
    assert "Goal Ship it, paused\nAutopilot 1/3 done" in text
    assert "stops after this task, declines dialogs, you typed\nTask T1 Roof" in text


def test_a_tasks_question_and_whether_it_is_optional(tmp_path):
    write(tmp_path / ".kiro/specs/a/tasks.md", "- [ ] 1. Roof\n  Needs you: Felt?\n- [ ]* 2. Vane")
    tasks = json.loads(cli("status", "--json", "-C", tmp_path).stdout)["todo"]["tasks"]
    assert [(task["question"], task["optional"]) for task in tasks] == [("Felt?", False), (None, True)]


def test_a_cursor_plan_under_the_home_folder(blog):
    plan = Path.home() / ".cursor/plans/shed.plan.md"
    write(plan, "---\ntodos:\n  - {id: roof, content: Roof, status: pending}\n---\n")
    todo = json.loads(cli("status", "--json", "-C", blog, "--todo=~/.cursor/plans/shed.plan.md").stdout)[
        "todo"
    ]
    assert (todo["file"], todo["total"]) == (str(plan), 1)


def test_all_with_no_agent():
    assert json.loads(cli("status", "--all", "--json").stdout) == {"schema": 1, "agents": []}
    assert cli("status", "--all", "--tmux").stdout == "0 waiting\n"


def test_json_with_nothing_to_show():
    status = json.loads(cli("status", "--json").stdout)
    assert [status[key] for key in ("agent", "plan", "todo", "problems")] == [None, None, None, []]


def test_a_person_first_reads_where_the_work_stands(tmp_path):
    project = copy_case("track", tmp_path)
    commit_all(project)
    write(project / "new.py", "")
    lines = said(project)
    assert lines[:4] == ["Status in progress", "Plan 2 of 4 done", "Todo 1 of 3 done", "Git main, 1 changed"]
    assert lines[4].endswith("First commit")
    assert lines[5].startswith("Next ")
    assert "需要你：Allow partial refunds?" in cli("status", "-C", project, "--lang", "zh").stdout


def test_the_status_bar_is_the_same_by_the_quick_way_and_holds_no_outside_text(blog):
    commit_all(blog, branch="#(touch${IFS}x)")
    Conversation(blog).report(72, 75, at=time.time() - 7200)
    quick = subprocess.run([SESSIONWATCH, "status", "--tmux", "-C", blog], capture_output=True, text=True)
    expected = (
        "ctx #[fg=brightwhite,bg=red]▲72%#[default] 5h #[fg=black,bg=yellow]!75%#[default] 7d -- (2h)\n"
    )
    assert quick.stdout == cli("status", "--tmux", "-C", blog).stdout == expected
    assert cli("status", "--tmux", "--ascii", "-C", blog).stdout.isascii()


def test_no_escape_sequence_gets_through(tmp_path):
    project = copy_case("literal-text", tmp_path).rename(tmp_path / "a\x1b]2;b")
    write(project / "PLAN.md", "- [ ] \x1b[31mred\x9b")
    for arguments in (["status"], ["status", "--json"], ["doctor"], ["config"]):
        output = subprocess.run(
            [SESSIONWATCH, *arguments, "-C", project], capture_output=True, text=True
        ).stdout
        assert output
        assert not {"\x1b", "\x9b"} & set(output)


def test_check(tmp_path):
    assert (cli("check", "-C", copy_case("blog", tmp_path)).exit_code) == 0
    result = cli("check", "-C", copy_case("track-slips", tmp_path))
    assert result.exit_code == 1
    assert any(
        line.startswith("SESSION_PROGRESS.md:14: ") and "t_gone" in line
        for line in result.stdout.splitlines()
    )


def test_check_compares_the_recorded_branch_with_gits(tmp_path):
    project = copy_case("memory", tmp_path)
    commit_all(project, branch="other")
    assert (
        "session_state.md:4: the file names the branch main, but git is on other"
        in cli("check", "-C", project).stdout
    )


@pytest.mark.parametrize(
    "arguments",
    [
        ["status", "--json", "--tmux"],
        ["status", "--pane", "left"],
        ["status", "--all", "--pane", "%1"],
        ["status", "-C", "nowhere"],
        ["--ascii", "status"],
        ["send", "dance"],
        ["send", "note"],
        ["--theme", "none-such"],
        ["dance"],
    ],
)
def test_wrong_usage_is_2(arguments):
    assert cli(*arguments).exit_code == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["send", "save"], "not inside tmux"), (["split"], "not inside tmux"), ([], "terminal")],
)
def test_a_refusal_is_1_and_one_line(arguments, cause):
    result = cli(*arguments)
    assert (result.exit_code, result.stderr.count("\n"), cause in result.stderr) == (1, 1, True)


def test_without_tmux_or_git_it_reads_and_says_how_to_install(blog, monkeypatch):
    monkeypatch.setenv("PATH", str(blog))
    assert "4 of 8 done" in cli("status", "-C", blog).stdout
    assert "apt install tmux" in cli("demo").stderr


def test_version_help_and_completion():
    assert cli("--version").stdout == f"sessionwatch {__version__}\n"
    assert [name for name in COMMANDS if name not in cli("--help").stdout] == []
    with_own_help = COMMANDS.keys() - {"claude", "codex"}  # those two pass it on to the agent
    assert [name for name in with_own_help if cli(name, "--help").exit_code] == []
    asking = {
        "_SESSIONWATCH_COMPLETE": "bash_complete",
        "COMP_WORDS": "sessionwatch send st",
        "COMP_CWORD": "2",
    }
    offered = subprocess.run([SESSIONWATCH], env=os.environ | asking, capture_output=True, text=True).stdout
    assert offered.split() == ["plain,stop", "plain,status", "plain,start"]


def test_a_locale_that_cannot_write_chinese(blog):
    environment = os.environ | {"PYTHONIOENCODING": "latin-1"}
    result = subprocess.run([SESSIONWATCH, "status", "-C", blog], env=environment, capture_output=True)
    assert (result.returncode, b"T1.2.3 ???? UI" in result.stdout) == (0, True)
