import re

from hypothesis import given, settings
from hypothesis import strategies as st

from sessionwatch.protocols.reader import ProgressReader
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
]
ITEMS = st.builds(
    "{}- {} {}".format,
    st.sampled_from(["", "", "  "]),
    st.sampled_from(MARKS),
    st.sampled_from(["T1.1 Parse (2h)", "T1.2 Print", "2.1 Ship", "Plain words", "done", "进行中", "Fix ✅"]),
)
LINES = st.lists(st.one_of(ITEMS, ITEMS, st.sampled_from(LEGENDS), st.sampled_from(OTHER_LINES)), max_size=12)


def test_a_tick_reads_the_same_as_a_fresh_scan(tmp_path):
    @settings(max_examples=500)
    @given(LINES, st.lists(st.tuples(st.integers(0, 11), st.sampled_from(MARKS)), min_size=1, max_size=3))
    def check(lines, ticks):
        write(tmp_path / "TODO.md", "\n".join(lines))
        reader = ProgressReader(tmp_path)
        reader.read(0)
        for index, mark in ticks if lines else ():
            lines[index % len(lines)] = re.sub(
                r"- \S( \])?\S*", f"- {mark}", lines[index % len(lines)], count=1
            )
            write(tmp_path / "TODO.md", "\n".join(lines))
            followed, fresh = reader.read(0), ProgressReader(tmp_path).read(0)
            assert (followed.todo, followed.problems) == (fresh.todo, fresh.problems)

    check()


def test_a_tick_leaves_the_other_branches_untouched(blog):
    reader, file = ProgressReader(blog), blog / "docs/todolist.md"
    before = reader.read(0).todo
    write(file, file.read_text().replace("⏳ T2.1.1", "✅ T2.1.1"))
    after = reader.read(0).todo
    assert [old is new for old, new in zip(before.tasks, after.tasks, strict=True)] == [True, True, False]
    assert (after.tally, after.tasks[2].state) == ((8, 5, 7), "active")
