import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessionwatch.agents.claude.digest import ClaudeDigest
from sessionwatch.agents.transcript import SKIMMED, Transcript
from sessionwatch.model.agent import EventKind as Kind
from sessionwatch.model.agent import same_words
from sessionwatch.system.files import MAX_LINE
from tests.support.claude import (
    api_error,
    append,
    calls,
    compaction,
    limit,
    line,
    prompt,
    reply,
    request,
    result,
    says,
    turn_end,
)
from tests.support.snapshots import NOW
from tests.support.strategies import damaged

PADDING = line("attachment", text="x" * 10_000)
SKILL = (
    "<command-message>t</command-message>\n<command-name>/t</command-name>\n<command-args>save</command-args>"
)
MOD = {"kind": "plugin", "name": "sessionwatch", "asUser": True}
EDIT = {"type": "tool_use", "name": "Edit", "input": {"file_path": "/p/plan.md"}}


def user(content, **fields):
    return line("user", message={"content": content}, **fields)


MEANINGS = [
    (prompt("save"), (Kind.PROMPT, "save")),
    (user("from an older client"), (Kind.PROMPT, "from an older client")),
    (prompt(SKILL), (Kind.PROMPT, "/t save")),
    (line("attachment", attachment={"type": "queued_command", "prompt": "stop"}), (Kind.PROMPT, "stop")),
    (line("queue-operation", operation="enqueue", content="stop"), (Kind.QUEUED, "stop")),
    (user("go on", origin={"kind": "auto-continue"}), (Kind.WAKE, "go on")),
    (user([{"type": "text", "text": "[Request interrupted by user for tool use]"}]), (Kind.INTERRUPT, "")),
    (line("assistant", message={"content": [EDIT]}), (Kind.TOOL, "/p/plan.md")),
    (line("system", content="Unknown command: /t"), (Kind.UNKNOWN_COMMAND, "/t")),
    (line("system", content="<local-command-stderr>failed</local-command-stderr>"), (Kind.ERROR, "failed")),
    (user("save", origin=MOD), (Kind.PROMPT, "save")),
    (user("<command-name>/clear</command-name>", origin=MOD), None),
    (user(SKILL, origin=MOD), (Kind.PROMPT, "/t save")),
    (
        line("attachment", attachment={"type": "queued_command", "prompt": "x", "origin": MOD}),
        (Kind.PROMPT, "x"),
    ),
    (user("save", origin={"kind": "plugin", "name": "another"}), (Kind.WAKE, "save")),
    (limit(NOW), (Kind.LIMIT, "")),
    (result(backgroundTaskId="b", backgroundedByTurnAbort=True), (Kind.INTERRUPT, "")),
    (request(), None),
    (result(newTodos=[{"content": "One"}]), None),
    (result(task={"id": "1", "subject": "One"}), None),
    (compaction(), (Kind.COMPACTION, "")),
    (turn_end(), (Kind.TURN_END, "")),
    (user("<command-name>/compact</command-name>"), None),
    (user("/compact"), None),
    (user("<bash-input>ls</bash-input>"), None),
    (user("the summary", isCompactSummary=True), None),
    (user("a skill's body", isMeta=True), None),
    (user([{"type": "tool_result", "content": "auto on"}]), None),
    (line("api-request-blob", message={"content": "not a prompt"}), None),
]


def read_fully(transcript):
    transcript.refresh()
    while transcript.is_searching:
        transcript.refresh()
    return transcript.conversation


@pytest.fixture
def transcript(tmp_path):
    return Transcript(tmp_path / "t.jsonl", ClaudeDigest)


@pytest.mark.parametrize(("entry", "meaning"), MEANINGS)
def test_what_a_line_means(transcript, entry, meaning):
    append(transcript.path, entry)
    assert [(event.kind, event.text) for event in transcript.refresh().events] == [meaning] * bool(meaning)


def test_half_a_line_waits_for_its_end(transcript):
    whole = json.dumps(reply(2)) + "\n"
    append(transcript.path, reply(1))
    for part, tokens in ((whole[:30], 1), (whole[30:], 2)):
        with transcript.path.open("a") as file:
            file.write(part)
        assert transcript.refresh().tokens == tokens


@pytest.mark.parametrize("new_lines", [0, 1, 9])
def test_a_truncated_or_replaced_file_is_read_afresh(transcript, new_lines):
    append(transcript.path, prompt("old"), reply(1), compaction())
    transcript.refresh()
    transcript.path.write_text("")
    append(transcript.path, *[reply(7)] * new_lines)
    assert (transcript.refresh().events, transcript.refresh().tokens) == ((), 7 if new_lines else None)


def test_a_50_mb_line_is_passed_over_in_little_memory(transcript):
    append(transcript.path, prompt("before"), reply(1))
    transcript.refresh()
    append(transcript.path, user("x" * 50_000_000), turn_end())
    tracemalloc.start()
    followed, opened = transcript.refresh(), read_fully(Transcript(transcript.path, ClaudeDigest))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert followed == opened
    assert (opened.tokens, [event.kind for event in opened.events]) == (1, [Kind.PROMPT, Kind.TURN_END])
    assert peak < 10_000_000


def test_a_long_turn_is_timed_although_only_its_tail_is_parsed(transcript):
    append(transcript.path, prompt("go", NOW), *[PADDING] * 100, reply(5, NOW + 2400))
    assert read_fully(transcript).worked(NOW, NOW + 9999) == 2400


def test_a_night_at_a_dialog_is_not_work(transcript):
    append(
        transcript.path, prompt("go", NOW), reply(1, NOW + 60), reply(2, NOW + 30_000), turn_end(NOW + 30_010)
    )
    assert transcript.refresh().worked(NOW, NOW + 99_999) == 70


@pytest.mark.parametrize(
    ("words", "auto"), [(["auto on"], True), (["auto on", "auto off"], False), (["hi"], False)]
)
def test_switch_b_is_found_far_before_the_tail(transcript, words, auto):
    append(transcript.path, *map(prompt, words), *[PADDING] * (SKIMMED // 4000), reply())
    assert transcript.refresh().auto is None
    assert read_fully(transcript).auto is auto


def test_compactions_are_counted_back_to_the_start_or_not_at_all(transcript, monkeypatch):
    append(transcript.path, *[compaction(), *[PADDING] * 300] * 3, compaction(), reply())
    transcript.refresh()
    assert transcript.compactions is None
    read_fully(transcript)
    assert transcript.compactions == 4
    monkeypatch.setattr("sessionwatch.agents.transcript.FAR_SEARCH_LIMIT", SKIMMED)
    read_fully(too_long := Transcript(transcript.path, ClaudeDigest))
    assert too_long.compactions is None


def test_a_skimmed_tool_call_leaves_no_gap_among_the_others(transcript):
    append(
        transcript.path, calls("Bash", command="human"), calls("Bash", command="skipped"), *[PADDING] * 100
    )
    append(transcript.path, calls("Bash", command="near"), *[PADDING] * 20, calls("Bash", command="last"))
    assert [tool.command for tool in read_fully(transcript).tools] == ["near", "last"]


@given(st.lists(st.sampled_from([entry for entry, _ in MEANINGS] + [reply()]).flatmap(damaged), max_size=6))
def test_damaged_lines_never_raise(entries):
    digest = ClaudeDigest()
    for position, entry in enumerate(entries):
        digest.add(entry, position)
    assert all(isinstance(event.text, str) for event in digest.conversation().events)


def test_the_last_message_is_the_latest_turns_and_is_masked(transcript):
    key = "ghp_" + "a1" * 15
    append(transcript.path, prompt("go"), says("First.", "a"), says("Done.", "b"), says(f"Use {key}?", "b"))
    assert transcript.refresh().last_message == "Done.\nUse •••?"
    append(transcript.path, prompt("again"))
    assert transcript.refresh().last_message == ""
    append(transcript.path, says("Fine."), says("x" * MAX_LINE + "Shall I?"))
    assert transcript.refresh().last_message is None


def test_tool_calls_are_kept_apart_from_those_on_the_clients_own_list(transcript):
    append(transcript.path, *[calls("Read", file_path="/a")] * 60, calls("TaskUpdate", taskId="1"))
    append(transcript.path, calls("Write", file_path="/b"), calls("Bash", command="ls"))
    tools = [(it.path, it.command, it.writes) for it in transcript.refresh().tools]
    assert tools == [("/a", "", False)] * 48 + [("/b", "", True), ("", "ls", False)]


@pytest.mark.parametrize(
    ("error", "status", "is_permanent"),
    [
        ("authentication_failed", 401, True),
        ("billing_error", None, True),
        ("invalid_request", 400, True),
        ("unknown", 404, True),
        ("server_error", 529, False),
        ("rate_limit", 429, False),
        ("unknown", None, False),
    ],
)
def test_an_api_error_ends_the_turn_and_is_no_usage_limit(transcript, error, status, is_permanent):
    append(transcript.path, prompt("go"), api_error("API Error", error, status))
    seen = transcript.refresh()
    assert seen.failure == ("API Error", is_permanent, False)
    assert (seen.limit, seen.events[-1].kind) == (None, Kind.ERROR)
    append(transcript.path, prompt("again"))
    assert transcript.refresh().failure is None


def test_a_plugins_skill_is_the_same_words_as_its_bare_name():
    assert same_words("/tools:track-session save", "/track-session save")
    assert not same_words("/tools:track-session save", "/tools save")


def test_so_are_words_that_a_client_has_normalised():
    assert same_words("caf\u00e9 \u2764", "cafe\u0301\u200d \u2764\ufe0f")


def test_a_prompt_that_is_too_long_is_a_full_context(transcript):
    append(transcript.path, prompt("go"), api_error("Prompt is too long", "invalid_request", 400))
    assert transcript.refresh().failure == ("Prompt is too long", False, True)


def test_a_long_last_message_keeps_both_of_its_ends(transcript):
    append(transcript.path, prompt("go"), says("Drop it? " + "word " * 20_000), says("Done."), turn_end())
    seen = transcript.refresh()
    assert (seen.last_message[:8], seen.last_message[-5:]) == ("Drop it?", "Done.")
    assert (len(seen.last_message) <= 20_000, len(seen.events[-1].text)) == (True, 2000)


def test_a_search_only_reads(transcript):
    append(transcript.path, *(calls(name) for name in ("Grep", "WebFetch", "Bash", "Edit", "mcp__a__b")))
    assert [it.only_reads for it in transcript.refresh().tools] == [True, True, False, False, False]
