import itertools
import json
import os
import tracemalloc

import pytest

from sessionwatch.agents.claude import recovery
from sessionwatch.model.text import Refusal

CALL_IDS = (f"toolu_{number:04}" for number in itertools.count())


class Transcripts:
    def __init__(self, target):
        self.target, self.folder = target, recovery.transcripts_folder()

    def lines(self, minute, tool, result=None, details=None, path=None, **given):
        call_id, stamp = next(CALL_IDS), f"2026-09-22T10:{minute:02}:00.000Z"
        given["file_path"] = str(path or self.target)
        call = {"type": "tool_use", "id": call_id, "name": tool, "input": given}
        answer = {"type": "tool_result", "tool_use_id": call_id, **(result or {})}
        records = [
            {"type": "assistant", "timestamp": stamp, "message": {"content": [call]}},
            {"type": "call-started", "timestamp": stamp, "toolUseId": call_id, "name": tool, "input": given},
            {"type": "user", "timestamp": stamp, "message": {"content": [answer]}, "toolUseResult": details},
        ]
        return [json.dumps(record, ensure_ascii=False) for record in records]

    def edit(self, minute, old, new, **more):
        return self.lines(minute, "Edit", old_string=old, new_string=new, **more)

    def write(self, name, *calls):
        path = self.folder / f"{name}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(line for lines in calls for line in lines) + "\n")

    def recover(self):
        found, progress = recovery.find_transcripts(self.folder), []
        recovered = recovery.recover(self.target, found, progress.append)
        assert sum(progress) == sum(found.values())
        return recovered.text, [str(gap) for gap in recovered.gaps]


@pytest.fixture
def log(tmp_path):
    return Transcripts(tmp_path / "商店" / "SESSION_PROGRESS.md")


def test_conversations_and_subagents_are_replayed_in_time_order(log):
    log.write(
        "p/z", log.lines(0, "Write", content="old"), log.lines(1, "Write", content="a"), log.edit(4, "c", "d")
    )
    log.write("p/a", log.edit(2, "a", "b"))
    log.write("p/a/subagents/agent-1", log.edit(3, "b", "c"))
    assert log.recover() == ("d", [])


def test_calls_repeated_by_a_resumed_conversation_apply_once(log):
    earlier = log.lines(0, "Write", content="a") + log.edit(1, "a", "ab")
    log.write("p/one", earlier)
    log.write("p/two", earlier, log.edit(2, "b", "bc"))
    assert log.recover() == ("abc", [])


def test_other_projects_and_refused_calls_are_left_out(log):
    other = log.target.parent.with_name("博客") / log.target.name
    log.write(
        "p/one",
        log.lines(0, "Write", content="ours"),
        log.lines(1, "Write", content="theirs", path=other),
        log.edit(2, "ours", "refused", result={"is_error": True}),
    )
    assert log.recover() == ("ours", [])


def test_multi_edit_and_replace_all(log):
    edits = [
        {"old_string": "a", "new_string": "x", "replace_all": True},
        {"old_string": "b", "new_string": "y"},
    ]
    log.write(
        "p/one",
        log.lines(0, "Write", content="a a b"),
        log.lines(1, "MultiEdit", edits=edits),
        log.edit(2, "x", "z", replace_all=True),
    )
    assert log.recover() == ("z z y", [])


def test_a_deleted_line_takes_its_line_break_when_the_patch_says_so(log):
    patch = {"structuredPatch": [{"oldLines": 3, "newLines": 2}]}
    log.write("p/one", log.lines(0, "Write", content="a\nb\nc\n"), log.edit(1, "b", "", details=patch))
    assert log.recover() == ("a\nc\n", [])


@pytest.mark.parametrize(
    "read",
    [
        {"result": {"content": "     1→a\n     2→\tb\n\n<system-reminder>\nx\n</system-reminder>"}},
        {"result": {"content": [{"type": "text", "text": "1\ta\n2\t\tb\n3\t"}]}},
        {"details": {"file": {"content": "a\n\tb\n", "startLine": 1, "numLines": 3, "totalLines": 3}}},
    ],
)
def test_a_complete_read_is_a_starting_point(log, read):
    log.write(
        "p/one", log.lines(0, "Write", content="old"), log.lines(1, "Read", **read), log.edit(2, "a", "c")
    )
    assert log.recover() == ("c\n\tb\n", [])


@pytest.mark.parametrize(
    "read",
    [
        {"result": {"content": "1\ta\n2\tb"}, "limit": 2},
        {"result": {"content": "2\tb"}, "offset": 2},
        {"result": {"content": "File unchanged since last read."}},
        {"details": {"file": {"content": "a", "startLine": 1, "numLines": 1, "totalLines": 9}}},
    ],
)
def test_a_partial_read_is_not(log, read):
    log.write("p/one", log.lines(0, "Write", content="whole"), log.lines(1, "Read", **read))
    assert log.recover() == ("whole", [])


def test_the_text_before_an_edit_includes_changes_made_through_the_shell(log):
    before = {"originalFile": "a\nadded by sed\n"}
    log.write("p/one", log.lines(0, "Write", content="a\n"), log.edit(1, "sed", "hand", details=before))
    assert log.recover() == ("a\nadded by hand\n", [])


def test_an_edit_that_does_not_apply_is_named_and_later_ones_still_do(log):
    log.write("p/one", log.lines(0, "Write", content="a"), log.edit(1, "gone", "x"), log.edit(2, "a", "b"))
    assert log.recover() == ("b", ["the edit at 2026-09-22 10:01:00 did not apply: gone"])


def test_edits_alone_are_refused(log):
    log.write("p/one", log.edit(0, "a", "b"))
    with pytest.raises(Refusal, match="never its whole text"):
        log.recover()


def test_torn_lines_make_the_result_partial(log):
    torn_call, unanswered = log.edit(1, "a", "x"), log.edit(2, "a", "y")
    log.write(
        "p/one", log.lines(0, "Write", content="a"), [torn_call[0][:-3]], [unanswered[0], unanswered[2][:40]]
    )
    text, (damaged, unsure) = log.recover()
    assert text == "a" and "damaged" in damaged and "no recorded result" in unsure


def test_junk_is_skipped(log):
    name = json.dumps(log.target.name)
    junk = [name, "[" * 5000 + name, f'{{"type": "user", "message": {name}}}', "\0"]
    log.write("p/one", junk, log.lines(0, "Write", content="a"), log.lines(1, "Edit", old_string=5), junk)
    os.mkfifo(log.folder / "p/pipe.jsonl")
    assert log.recover() == ("a", [])


def test_a_huge_line_is_never_held_whole(log, monkeypatch):
    monkeypatch.setattr(recovery, "MAX_LINE_BYTES", 100_000)
    huge = json.dumps({"type": "user", "text": "x" * 5_000_000})
    log.write("p/one", log.lines(0, "Write", content="a"), [huge], log.edit(1, "a", "b"))
    tracemalloc.start()
    try:
        assert log.recover() == ("b", [])
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()
