"""Runs written straight into a project's journal."""

from sessionwatch.journal.entries import EntryKind, JournalEntry
from sessionwatch.journal.file import append
from sessionwatch.model.text import Message

EVENING = 1_800_050_400.0  # 22:00 UTC


class RecordedRun:
    def __init__(self, project, run="run-1", at=EVENING, agent="claude:1"):
        self.project, self.run, self.at, self.agent = project, run, at, agent

    def add(self, kind, text=None, *, minutes=0, gauges=(), **values):
        """`minutes` after the entry before; `gauges` are ctx, 5h and 7d."""
        self.at += minutes * 60
        values |= dict(zip(("ctx", "5h", "7d"), gauges, strict=False), run=self.run)
        message = Message(text or kind)
        if kind == "waited":
            message = Message(f"{kind}: {{reason}}", (("reason", message),))
        append(self.project, JournalEntry(self.at, EntryKind(kind), message, self.agent, "one", values))
        return self


def a_night(project, **keywords):
    """Three tasks, a question, errors, a compaction and a reset. It ends with `needs-you`."""
    run = RecordedRun(project, **keywords).add("run-started", gauges=(20, 60, 30))
    run.add("commit", minutes=5, hash="a" * 40, subject="Prepare the model")
    run.add("turn", gauges=(30, 65, 30), files=["model.py"], last_message="Half done.")
    run.add("tick", minutes=7, task="T1 Post model", gauges=(45, 70, 31))
    run.add("commit", hash="b" * 40, subject="Finish the model")
    run.add("turn", gauges=(45, 70, 31), files=["docs/todolist.md"], last_message="T1 is done.")
    run.add("check", minutes=1, command="make test", status=2)
    run.add("turn", minutes=2, gauges=(72, 86, 32)).add("check", command="make test", status=0)
    run.add("compaction", minutes=1, saved=True)
    run.add("waited", "5h is high", minutes=120, seconds=7200)
    for _ in range(2):
        run.add("error", error="API Error: 529 Overloaded").add(
            "waited", "an API error", minutes=1, seconds=60
        )
    run.add("tick", minutes=20, task="T2 Feed", gauges=(25, 9, 33))
    run.add("tick", task="T3 Search", gauges=(25, 9, 33))
    run.add("commit", hash="c" * 40, subject="T2: add the feed")
    run.add("turn", gauges=(25, 9, 33), files=["feed.py"], last_message="T4 needs a migration.\nDrop users?")
    run.add("question", question="Drop users?")
    return run.add(
        "run-ended", "only blocked tasks are left", minutes=1, reason="needs-you", needs_you=["T4 Tags"]
    )
