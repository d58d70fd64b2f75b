import re
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sessionwatch.tasks.markdown.blocks import split_blocks
from sessionwatch.tasks.reader import ProgressReader
from tests.support.projects import CASES, write

MARKS = ["[ ]", "[x]", "[X]", "[~]", "[-]", "[!]", "[P]", "✅", "🔄", "⏳", "🔵", "⛔"]
OTHER_LINES = sorted({line for path in CASES.rglob("*.md") for line in path.read_text("utf-8").split("\n")})
LEGENDS = [
    "## Legend",
    "图例：",
    "Legend: ✅ done / 🔵 blocked",
    "## M1 Part",
    "  - Status: done",
    "```",
    "- plain",
    *("## Plan", "## Remaining", "## Next", "## Completed", "## Notes", "## Needs you", "## Blocked"),
    *("### Task 1: Roof", "### Task 2", "### Task 3\nWaits for: Task 2", "### Task 4\nNeeds you: why?"),
    *("### Phase 1", "- Status: in progress", "## Current Status\nWorking on: Plain words"),
]
TITLES = [
    *("T1.1 Parse (2h)", "T1.2 Print", "2.1 Ship", "Plain words", "done", "进行中", "Fix ✅", "Needs you: x"),
    *("<!-- id:t_a dep:none --> A", "<!-- id:t_b dep:t_a --> B", "<!-- id:r_a status:done --> C"),
    *("Roof [dependency: Plain words]", "Door\n  Waits for: T1.2", "Gate\n- BLOCKED: why?"),
]
ITEMS = st.builds(
    "{} {} {}".format,
    st.sampled_from(["-", "-", "  -", "1."]),
    st.sampled_from(MARKS[:2] * 4 + MARKS),
    st.sampled_from(TITLES),
)
LINES = st.lists(
    st.one_of(ITEMS, ITEMS, st.sampled_from(LEGENDS), st.sampled_from(OTHER_LINES)), min_size=3, max_size=12
)
OPENINGS = ["", "## Plan\n", "---\nstatus: in-progress\n---\n## Plan\n"]
ENDINGS = [
    "",
    "\n## Current Status\nWorking on: B\n## Current Subtask\nB",
    "\n## Failed Attempts\n- <!-- id:f_a task:t_b --> It broke",
]
EDITS = st.tuples(st.integers(0, 11), st.sampled_from(MARKS[:2] * 4 + MARKS), st.sampled_from(ENDINGS))
SESSION_FILES = ["SESSION_PROGRESS.md", "session/1/session_state.md"]


@pytest.mark.parametrize("name", ["TODO.md", "PLAN.md", *SESSION_FILES])
def test_a_tick_reads_the_same_as_a_fresh_scan(tmp_path, name):
    @settings(max_examples=60)
    @given(st.sampled_from(OPENINGS), LINES, st.lists(EDITS, min_size=2, max_size=5))
    def check(opening, lines, edits):
        reader = ProgressReader(tmp_path)
        for index, mark, ending in edits:
            at = index % len(lines)
            lines[at] = re.sub(r"(-|1\.) \S( \])?\S*", rf"\1 {mark}", lines[at], count=1)
            write(tmp_path / name, opening + "\n".join(lines) + ending * (name in SESSION_FILES))
            followed, fresh = reader.read(0), ProgressReader(tmp_path).read(0)
            assert (followed.documents, followed.problems) == (fresh.documents, fresh.problems)

    check()


@pytest.mark.parametrize("name", ["PLAN.md", *SESSION_FILES])
def test_a_tick_in_a_plan_keeps_the_other_tasks(tmp_path, name):
    text = "## Plan\n- [x] <!-- id:t_a dep:none --> A\n- [ ] B\n- [ ] C\n- [ ] D\n"
    reader = ProgressReader(tmp_path)
    write(tmp_path / name, text)
    before = reader.read(0).plan.tasks
    write(tmp_path / name, text.replace("[ ] B", "[x] B") + "## Decisions\n- New" * (name in SESSION_FILES))
    after = reader.read(0).plan.tasks
    assert after[1].state == "done" and after[0] is before[0] and after[3] is before[3]


@pytest.mark.parametrize("name", ["TODO.md", "PLAN.md", *SESSION_FILES])
@pytest.mark.parametrize("heading", ["Base", "Phase 1: Base"])
def test_the_last_tick_of_a_phase_in_progress_does_not_complete_it(tmp_path, name, heading):
    reader, seen = ProgressReader(tmp_path), []
    for ticks in ("    ", "x   ", "xxx ", "xxxx", "xx x"):
        boxes = "".join(f"- [{tick}] Wall {number}\n" for number, tick in enumerate(ticks))
        write(tmp_path / name, f"## Plan\n### {heading}\n**Status:** in_progress\n{boxes}")
        seen.append(reader.read(0).work.is_partial)
    assert seen == [False, False, False, True, False]


def test_a_tick_leaves_the_other_branches_untouched(blog):
    reader, file = ProgressReader(blog), blog / "docs/todolist.md"
    before = reader.read(0).todo
    write(file, file.read_text().replace("⏳ T2.1.1", "✅ T2.1.1"))
    after = reader.read(0).todo
    assert [old is new for old, new in zip(before.tasks, after.tasks, strict=True)] == [True, True, False]
    assert (after.tally, after.tasks[2].state) == ((8, 5, 7), "active")


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from([*LEGENDS, "<!--", "-->", "===", "~~~", "text", "", " > - [ ] a"]), max_size=8)
)
def test_lines_mean_the_same_whether_or_not_they_are_read_as_a_run(middle):
    lines = ["- [ ] a"] * 60 + middle + ["- [x] b"] * 130 + middle
    as_runs = split_blocks(lines)
    with mock.patch("sessionwatch.tasks.markdown.blocks._plain_run", return_value=None):
        assert split_blocks(lines) == as_runs


@pytest.mark.parametrize(("heading", "field"), [("## Next", "next_step"), ("## Needs you", "needs_you")])
def test_a_tick_reaches_what_is_shown_beside_the_tree(tmp_path, heading, field):
    reader = ProgressReader(tmp_path)
    write(tmp_path / "PLAN.md", f"{heading}\n- [ ] Felt\n- [ ] Door")
    assert "Felt" in getattr(reader.read(0).plan, field)
    write(tmp_path / "PLAN.md", f"{heading}\n- [x] Felt\n- [ ] Door")
    assert getattr(reader.read(0).plan, field) == "Door"
