import json
import subprocess
import time
from pathlib import Path

import pytest

from sessionwatch.bridge.record import mod_record_path
from sessionwatch.changes.untold import add_untold
from sessionwatch.state import save, state_folder
from tests.support.claude import Conversation
from tests.support.projects import cli, write
from tests.support.terminal import BIN


def run(stdin):
    result = subprocess.run([BIN / "sessionwatch-hook"], input=stdin, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def told(project, event="PostToolUse", **fields):
    output = run(json.dumps({"session_id": "one", "cwd": str(project), "hook_event_name": event, **fields}))
    assert not output or json.loads(output)["hookSpecificOutput"]["hookEventName"] == event
    return output and json.loads(output)["hookSpecificOutput"]["additionalContext"]


def test_one_line_for_each_change_of_band(blog):
    conversation, lines = Conversation(blog), []
    for ctx, five_hour in ((10, 35), (49.4, 35), (49.5, 35), (70, 35), (77, 35), (78, 35), (78, 90)):
        conversation.report(ctx, five_hour, 18)
        lines.append(told(blog))
    assert lines == [
        *["", "", "ctx 50% yellow · 5h 35% · 7d 18%: prepare to compact", ""],
        *["ctx 77% red · 5h 35% · 7d 18%: save, then ask for /compact", ""],
        "ctx 78% red · 5h 90% red · 7d 18%: finish this task, then wrap up; compacting will not help",
    ]


def test_a_progress_file_written_in_any_way(blog):
    Conversation(blog).report(10)
    plan = blog / "docs/project-status.md"
    assert told(blog, tool_name="Write", tool_input={"file_path": str(plan)}) == "ctx 10%"
    assert told(blog, tool_name="Read", tool_input={"file_path": str(plan)}) == ""
    assert told(blog, tool_name="Write", tool_input={"file_path": str(write(blog / "README.md", ""))}) == ""
    write(plan, "- [x] through a shell")
    assert [told(blog, tool_name="Bash"), told(blog)] == ["ctx 10%", ""]


def test_after_a_compaction_it_names_the_files_and_drops_the_old_ctx(blog):
    Conversation(blog).report(90)
    assert told(blog, agent_id="a subagent") == ""
    assert "red" in told(blog, "UserPromptSubmit")
    assert "docs/project-status.md, docs/todolist.md, CLAUDE.md" in told(
        blog, "SessionStart", source="compact"
    )
    assert told(blog, "UserPromptSubmit") == ""


def test_a_changed_threshold_counts_at_once(blog):
    Conversation(blog).report(30)
    assert told(blog) == ""
    write(blog / ".sessionwatch.toml", "thresholds.ctx = { yellow = 10, red = 20 }")
    assert told(blog).startswith("ctx 30% red")


def test_red_comes_before_the_clients_own_compaction(blog, monkeypatch):
    monkeypatch.setenv("CLAUDE_PID", "7")
    Conversation(blog).report(30)
    assert told(blog) == ""
    write(Path(state_folder("mail"), "7/heartbeat"), json.dumps({"threshold": 70_000, "scale": 200_000}))
    assert told(blog).startswith("ctx 30% red")


def test_a_folders_name_puts_no_sentence_into_the_line(tmp_path):
    write(tmp_path / ".sessionwatch.toml", "todo = 'specs/first_run_x_without_asking/tasks.md'")
    write(tmp_path / "specs/first_run_x_without_asking/tasks.md", "- [ ] One")
    assert "Reread specs/*/tasks.md before" in told(tmp_path, "SessionStart", source="compact")


@pytest.mark.parametrize(
    "stdin", ["", "[", "null", '{"session_id": "a", "hook_event_name": "PostToolUse", "cwd": "\\u0000"}']
)
def test_bad_input_never_blocks_a_turn(stdin):
    assert run(stdin) == ""


def told_through_the_mod(folder, event="PostToolBatch", **fields):
    payload = json.dumps({"session_id": "one", "cwd": str(folder), "hook_event_name": event, **fields})
    output = subprocess.check_output([BIN / "sessionwatch-hook", "--from-mod", payload], text=True)
    return output and json.loads(output)["hookSpecificOutput"]["additionalContext"]


def test_the_mod_s_reading_counts_where_no_status_line_runs(blog):
    assert told(blog) == ""
    save(mod_record_path("one"), {"ctx": {"percent": 90, "tokens": 180_000, "at": time.time()}})
    assert told(blog).startswith("ctx 90% red")


@pytest.mark.parametrize("language", ["en", "zh"])
def test_after_init_the_mod_tells_the_gauges(tmp_path, language):
    Conversation(tmp_path).report(90)
    write(tmp_path / "CLAUDE.md", "Pass ctx first, as required.\nTests go red, then green.")
    assert told_through_the_mod(tmp_path) == ""
    assert cli("init", "--yes", "--lang", language, "-C", tmp_path).exit_code == 0
    assert told_through_the_mod(tmp_path / "docs").startswith("ctx 90% red")


def test_an_undo_is_told_once_with_the_next_prompt_in_its_own_project(blog):
    worktree = write(blog / ".claude/worktrees/one/.git", "").parent
    add_untold(blog, [(1, "T1")], is_undone=True)
    assert (told(worktree, "UserPromptSubmit"), told(blog.parent, "UserPromptSubmit"), told(blog)) == (
        "",
        "",
        "",
    )
    words = told_through_the_mod(blog / "docs", "UserPromptSubmit", prompt="go")
    assert ("T1" in words, told(blog, "UserPromptSubmit")) == (True, "")
    add_untold(blog, [(1, "T1")], is_undone=True)
    assert told(blog, "UserPromptSubmit", prompt=f"go {words}") == ""
