"""Works out the edit that opens a task again or cancels it, for undo and review. It writes nothing.

Lists are written in too many ways to edit each by rule. So the marks near the task are changed one at a time,
and an edit is kept only if the list's own reader then finds this task changed and no other.
"""

import re
import time
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

from sessionwatch.model.actions import FileChoice
from sessionwatch.model.decoding import encoding_of
from sessionwatch.model.progress import Document
from sessionwatch.model.task_keys import identities
from sessionwatch.model.tasks import Task, TaskState, tally, walk
from sessionwatch.model.text import Refusal, pattern
from sessionwatch.tasks.checklist.marks import CANCELLED, DONE, OPEN, SYMBOL, WORDS
from sessionwatch.tasks.files.project import Project
from sessionwatch.tasks.files.source import read_bytes
from sessionwatch.tasks.reader import PROTOCOLS, ProgressReader
from sessionwatch.tasks.workflows.marking import is_kept_by_a_tool, legend_of

MOST_TRIES = 40
"""For each mark that has to change."""
MOST_LINES_BELOW = 30

_WORDS = "|".join(sorted(WORDS, key=len, reverse=True)).replace(" ", "[ _-]")
_MARK = pattern(
    rf"(?i)(?P<box>\[ ?[^\]]? ?\])|(?P<symbol> ?{SYMBOL}\ufe0f?)|(?<![a-z])(?P<word>{_WORDS})(?![a-z])"
)
_ITEM = pattern(rf"(\s*(?:[-*+]|[0-9]+[.)]) +)(?:\[ ?[^\]]? ?\]\*? *|{SYMBOL}\ufe0f? *)?(.*?)(\r?)")
_STATUS = pattern(
    r"""(?m)(?:"status"\s*:\s*"|\bstatus: *['"]?|^ +[0-9][\w-]*: +['"]?)([^"'\r\n#,{}]*[^"'\s#,{}])"""
    r'|"passes"\s*:\s*(true|false)'
)


def marked(
    root: Path, document: Document, key: int, state: TaskState, contents: Mapping[Path, bytes] | None = None
) -> dict[Path, bytes] | None:
    """What the list's files must hold for a task to be `OPEN` or `CANCELLED`, with its steps and its parents.

    `contents` stands in for files on disk, and is part of the result. None means that no edit does it, as
    when a tool keeps the list. The agent has to be asked then: see `workflows.marking.request_for`.
    """
    if is_kept_by_a_tool(document):
        return None
    draft = ListDraft(root, document, contents or {})
    if key not in draft.tasks:
        return None
    for each in _to_change(draft.tasks, key, state):
        if draft.tasks[each].state is not state and not draft.mark(each, state):
            return None
    return draft.contents


def _to_change(tasks: Mapping[int, Task], key: int, state: TaskState) -> Iterator[int]:
    """A parent is not done without the task, and is left with nothing to do if that was its only part."""
    task = tasks[key]
    below = {id(part) for part in walk([task])}
    for other, it in tasks.items():
        if it.is_group:
            continue
        is_parent = any(part is task for part in walk(it.children))
        if state is OPEN:
            is_own = it is task or (task.has_steps and id(it) in below)
            is_closed = it.state is DONE or (it.state is task.state is CANCELLED)
            if (is_own or is_parent) and is_closed:
                yield other
        elif id(it) in below or (is_parent and tally(it.children).total == task.tally.total):
            yield other


class ListDraft:
    """A list as it would read if some of its files held other bytes."""

    def __init__(self, root: Path, document: Document, contents: Mapping[Path, bytes]) -> None:
        self._root, self._document = root, document
        protocols = (it.name for it in PROTOCOLS.values() if it.plan(Project(root)) == document.path)
        protocol = next(protocols, None)
        self._choice = FileChoice(protocol) if protocol else FileChoice("generic", todo=document.path)
        self.contents = dict(contents)
        self.tasks = self.tasks_with({})

    def tasks_with(self, contents: Mapping[Path, bytes]) -> dict[int, Task]:
        """The tasks by key, if these files held these bytes too."""
        progress = ProgressReader(self._root, self._choice, {**self.contents, **contents}).read(time.time())
        return next((identities(it.tasks) for it in progress.documents if it.path == self._document.path), {})

    def mark(self, key: int, state: TaskState) -> bool:
        """Changes one task's own mark. False if no edit does just that."""
        task = self.tasks[key]
        path = task.path or self._document.path
        try:
            content = self.contents[path] if path in self.contents else read_bytes(path)[0]
        except Refusal:
            return False
        if (encoding := encoding_of(content)) is None:
            return False
        text, marking = content.decode(encoding), self._document.marking
        if text.encode(encoding) != content:
            return False
        if marking and marking.open_status:
            edits = _status_edits(text, task, marking.open_status if state is OPEN else state.value)
        else:
            edits = _markdown_edits(text, task, state)
        for edited in islice(edits, MOST_TRIES):
            contents = {**self.contents, path: edited.encode(encoding, "replace")}
            tasks = self.tasks_with(contents)
            if self._changes_only(key, state, tasks):
                self.contents, self.tasks = contents, tasks
                return True
        return False

    def _changes_only(self, key: int, state: TaskState, tasks: Mapping[int, Task]) -> bool:
        def outcome(task: Task) -> TaskState:
            return task.state if task.state.finished else OPEN

        wanted = {other: outcome(it) for other, it in self.tasks.items() if not it.is_group} | {key: state}
        return wanted == {other: outcome(it) for other, it in tasks.items() if not it.is_group}


def _line_span(text: str, line: int, count: int = 1) -> tuple[int, int]:
    lines = text.split("\n")
    start = sum(map(len, lines[: line - 1])) + line - 1
    return start, start + len("\n".join(lines[line - 1 : line - 1 + count]))


def _status_edits(text: str, task: Task, status: str) -> Iterator[str]:
    """For JSON and YAML: the text with one status changed, the nearest to the task first."""
    start, end = _line_span(text, task.line)
    place = max(text.find(task.title[:40], start, end), start)  # a whole list may be on one line
    passes = 'false, "status": "cancelled"' if status == CANCELLED else "false"
    for found in sorted(
        _STATUS.finditer(text), key=lambda it: (bool(it[2]) and status == CANCELLED, abs(it.start() - place))
    ):
        group = 1 if found[1] else 2
        yield text[: found.start(group)] + (status if found[1] else passes) + text[found.end(group) :]


def _markdown_edits(text: str, task: Task, state: TaskState) -> Iterator[str]:
    """The text with one mark changed on the task's line or just below, or else with a word added to it."""
    own = [mark for mark, meaning in legend_of(text).items() if meaning is state]
    start, end = _line_span(text, task.line)
    marks = list(_MARK.finditer(text, start, _line_span(text, task.line, MOST_LINES_BELOW)[1]))

    def changed(found: re.Match[str]) -> Iterator[str]:
        for mark in _marks_like(found, state, own, task):
            yield text[: found.start()] + mark + text[found.end() :]

    for found in (it for it in marks if it.start() < end):
        yield from changed(found)
    line = text[start:end]
    if state is CANCELLED and (item := _ITEM.fullmatch(line)):
        # Where `[-]` means something else, the task loses its box, so that no tool takes it up.
        yield f"{text[:start]}{item[1]}~~{item[2]}~~ (cancelled){item[3]}{text[end:]}"
    for found in (it for it in marks if it.start() >= end and task.detail):
        yield from changed(found)
    if state is CANCELLED:
        end -= line.endswith("\r")
        yield f"{text[:end]} (cancelled){text[end:]}"


def _marks_like(found: re.Match[str], state: TaskState, own: list[str], task: Task) -> list[str]:
    """What may stand for `state` in the place of this mark. `own` is from the file's legend."""
    if found["box"]:
        return [*(mark for mark in own if len(mark) > 1), "[ ]" if state is OPEN else "[-]"]
    if found["word"]:
        english = state.value if state is CANCELLED else "planned" if task.has_hidden_id else "pending"
        return [english if found["word"].isascii() else "待办" if state is OPEN else "已取消"]
    space = " " * found["symbol"].startswith(" ")
    symbols = [space + mark for mark in own if len(mark) == 1]
    if state is CANCELLED:
        return [*symbols, f"{space}(cancelled)", f"{space}cancelled"]
    is_last = not found.string[found.end() :].partition("\n")[0].strip()
    return [*[""] * is_last, *symbols, f"{space}⏳"]
