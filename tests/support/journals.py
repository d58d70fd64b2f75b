"""Runs written straight into a project's journal."""

from itertools import count

from sessionwatch.journal import records
from sessionwatch.journal.changes import Certainty, Change, ChangedFile, Owner, OwnerKind, stored_change
from sessionwatch.journal.entries import EntryKind, JournalEntry
from sessionwatch.journal.file import append
from sessionwatch.journal.records import TurnEnded
from sessionwatch.journal.writer import Journal
from sessionwatch.model.run import Bounds, EndReason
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


def name(number, title="Task"):
    """The task `T<number>`, whose key is that number."""
    return records.TaskName(f"T{number} {title}", number, f"T{number}", number)


class Night:
    """A run as today's autopilot journals it, with trees that no store has."""

    def __init__(self, project, run="run-1", *, tasks=(1, 2, 3), title="Task"):
        self.journal, self.project, self.run, self._title = Journal(), project, run, title
        self.journal.project, self._trees = project, (f"{run}-{it}" for it in count())
        self.tree = next(self._trees)
        self.journal.set_run(run)
        self.write(
            records.RunStarted(1, Bounds()),
            records.Terms("TODO.md", tuple(name(it, title) for it in tasks)),
            records.FirstPoint(self.tree, str(project)),
        )

    def write(self, *some, text="words"):
        for record in some:
            self.journal.write(Message(text), record)
        return self

    def change(self, number, *files, certainty=Certainty.SURE):
        """Of that task, or with None of someone else. Each file gains a line."""
        owner = Owner(OwnerKind.TASK, self.run, (number,)) if number else Owner(OwnerKind.OTHER, self.run)
        before, self.tree = self.tree, next(self._trees)
        listed = tuple(ChangedFile(it, 1, 0) for it in sorted(files))
        change = Change(self.project, before, self.tree, owner, certainty, listed, len(listed))
        return self.write(stored_change(change))

    def finish(self, number, *files, said="Done."):
        task = name(number, self._title)
        return self.write(records.Ticked(task)).change(number, *files, "TODO.md").write(TurnEnded(said, task))

    def park(self, number, *files, why="question", question="Which?", said="Needs you: Which?"):
        task = name(number, self._title)
        return self.change(number, *files).write(records.Parked(why, question, task), TurnEnded(said, task))

    def end(self, reason="complete"):
        return self.write(records.RunEnded(EndReason(reason)), text=reason)
