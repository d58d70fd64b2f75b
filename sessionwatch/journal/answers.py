"""Ties the user's answer to the run that parked the task, so that its report stops asking."""

import contextlib
import time
from pathlib import Path

from sessionwatch.core.masking import mask_secrets
from sessionwatch.core.message import msg
from sessionwatch.journal.entries import EntryKind, JournalEntry
from sessionwatch.journal.file import append
from sessionwatch.journal.report import RunReader

RUNS_SEARCHED = 3
"""A rerun that finds the task still blocked asks the same question again."""


def record_answer(project: Path, key: int, text: str) -> None:
    """Call once the answer has gone to the agent. `key` is the task's."""
    reader, answer = RunReader(project), mask_secrets(text)[0]
    reader.history.refresh()
    for report in filter(None, map(reader.read, reader.history.runs[-RUNS_SEARCHED:])):
        if any(task.key == key and task.why and not task.answer for task in report.tasks):
            values = {"run": report.run, "key": key, "answer": answer}
            said = msg("You answered: {answer}", answer=answer)
            with contextlib.suppress(OSError):  # the agent has it all the same
                append(project, JournalEntry(time.time(), EntryKind.ANSWERED, said, values=values))
