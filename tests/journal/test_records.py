"""Typed records: what is written reads back, and nothing that is stored can break the reader."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessionwatch.journal import records
from sessionwatch.journal.entries import EntryKind, JournalEntry, entry_json, parse_entry
from sessionwatch.journal.records import Fate, TaskFate, TaskName, Usage, Verdict
from sessionwatch.model.run import Bounds, EndReason
from sessionwatch.model.text import Message

TASK = TaskName("T1 写", 7, "T1", 3)
WORDS = Message("x")
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
)
RECORDS = [it for it in vars(records).values() if hasattr(it, "_fields")]
NAMES = sorted({name for record in RECORDS for name in record._fields} | {"5h", "7d"})


def stored(kind, **values):
    return JournalEntry(0, EntryKind(kind), WORDS, values=values)


@pytest.mark.parametrize(
    "record",
    [
        records.Ticked(TASK, Usage(0, None, 3.5)),
        records.RunStarted(5, Bounds(check="make", tasks=2)),
        records.Terms("TODO.md", (TASK, TaskName("Two", 8))),
        records.Checked("make", 0),
        records.Checked("make", None, output="a\nb", keys=(7, 8)),
        records.Compacted(0, saved=False),
        records.Account((TaskFate("One", 7, None, Fate.SPLIT, (8, 9)), TaskFate("A", 8, "A", is_added=True))),
        records.RunEnded(EndReason.CHECK_FAILED, files=(records.FileLines("a.bin"),), blamed=TASK),
        records.Judged(Verdict.COMMITTED, (7,), commit="abc", spans=(("a", "b"),)),
        records.RunSeen(),
    ],
)
def test_what_is_written_reads_back(record):
    line = json.dumps(entry_json(JournalEntry.of(1.8e9, WORDS, record, "run-1")))
    entry = parse_entry(json.loads(line))
    assert (entry.read(type(record)), entry.record, entry.run) == (record, record, "run-1")


def test_one_bad_value_spoils_only_itself():
    entry = stored("check", command="make", status="x", keys=[1, "2", None, 3], is_at_start=1, later=5)
    assert entry.record == records.Checked("make", None, keys=(1, 3))
    rows = [["One", 7, None, "vanished", 4, False, "a later field"], "torn"]
    assert stored("account", tasks=rows).record.tasks == (TaskFate("One", 7, None),)


def test_an_entry_of_another_kind_reads_as_none():
    assert stored("turn", key=7).read(records.Ticked) is None


@given(st.sampled_from(EntryKind), st.dictionaries(st.sampled_from(NAMES), ANY_JSON))
def test_whatever_is_stored_reads_as_a_record_that_can_be_written(kind, values):
    if (record := stored(kind)._replace(values=values).record) is not None:
        again = JournalEntry.of(0, WORDS, record)
        assert stored(kind)._replace(values=json.loads(json.dumps(again.values))).record == record
