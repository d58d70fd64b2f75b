"""Tables whose rows are tasks."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from sessionwatch.model.tasks import TaskState
from sessionwatch.model.text import pattern
from sessionwatch.tasks.checklist.labels import STATUS_NAMES, Label, read_label
from sessionwatch.tasks.checklist.marks import (
    Evidence,
    Marks,
    is_lettered,
    names_estimate,
    read_estimate,
    split_id,
    word_state,
)
from sessionwatch.tasks.markdown.blocks import Block, per_line
from sessionwatch.tasks.markdown.inline import plain

MAX_COLUMNS = 40
SAMPLED_ROWS = 50

_CELL_BORDER = pattern(r"(?<!\\)\|")
_ID_NAMES = (
    "id",
    "#",
    "no",
    "no.",
    "task id",
    "编号",
    "編號",
    "序号",
    "序號",
    "任务id",
    "任务 id",
    "任务编号",
)
_TITLE_NAMES = (
    "task",
    "title",
    "name",
    "item",
    "任务",
    "任務",
    "标题",
    "標題",
    "名称",
    "名稱",
    "任务名称",
    "内容",
)
_PROGRESS_NAMES = ("done", "progress", "完成", "进度", "進度")
_DEPENDENCY = pattern(r"依[赖賴]|前置|depend|\bdeps?\b|after|blocked by|requires")
_COUNT = pattern(r"任[务務][数數]|[总總](?:任[务務]|[数數计計])|[数數]量|完成率|\b(?:total|count)\b")
_FRACTION = pattern(r"\| *[0-9]{1,3} ?/ ?(?:[0-9]{1,3}|TBD|\?) *\|")
_SUMMARY = pattern(r"汇总|彙總|匯總|统计|統計|\b(?:summary|statistics)\b", re.IGNORECASE)


class TableRow(NamedTuple):
    line: int
    label: Label
    detail: str
    is_summary: bool


class _Layout(NamedTuple):
    """Which column holds what."""

    header: tuple[str, ...]
    title: int
    identity: int | None
    status: int | None
    estimate: int | None
    state_of_heading: TaskState | None
    """Under a heading such as `Done`, rows with ids need no status of their own."""


def is_table(rows: Sequence[Block]) -> bool:
    return len(rows) > 1 and "-" in rows[1].text and not rows[1].text.strip("|-: ")


def read_table(rows: Sequence[Block], heading: str, marks: Marks) -> Iterator[TableRow]:
    """The rows that may be tasks. `rows` begins with the header and the rule under it."""
    layout = _layout(rows, heading, marks)
    if layout is None:
        return
    has_counts = any(_COUNT.search(name.casefold()) for name in layout.header) or _has_fractions(rows)
    is_under_summary = _SUMMARY.search(heading[:100]) is not None
    for row in rows[2:]:
        if task := _read_row(row.text, layout, marks):
            label, detail = task
            is_loose = not is_lettered(label.id) and (is_under_summary or layout.status is None)
            yield TableRow(row.line, label, detail, has_counts or is_loose)


def _has_fractions(rows: Sequence[Block]) -> bool:
    """A column of `2/3` sums up tasks that are listed elsewhere."""
    return all(_FRACTION.search(row.text) for row in rows[2 : 2 + SAMPLED_ROWS])


def _layout(rows: Sequence[Block], heading: str, marks: Marks) -> _Layout | None:
    header = tuple(plain(cell)[:60] for cell in _cells(rows[0].text))
    names = [name.casefold() for name in header]
    sample = [_padded(row.text, len(names)) for row in rows[2 : 2 + SAMPLED_ROWS]]
    columns = [[plain(cells[index]) for cells in sample] for index in range(len(names))]

    status = _status_column(names, columns, marks)
    estimate = next((i for i, name in enumerate(names) if i != status and names_estimate(name)), None)
    others = [
        i for i, name in enumerate(names) if i not in (status, estimate) and not _DEPENDENCY.search(name)
    ]
    id_columns = [i for i in others if names[i] in _ID_NAMES or _mostly(columns[i], _is_only_an_id)]
    # Beside a column of milestones, the task's own id is the one that does not repeat.
    identity = max(id_columns, key=lambda index: len(set(columns[index])), default=None)
    wordy = [index for index in others if index not in id_columns]
    title = next((index for index in wordy if names[index] in _TITLE_NAMES), wordy[0] if wordy else identity)
    if title is None:
        return None
    return _Layout(header, title, identity, status, estimate, word_state(heading[:40]))


@per_line
def _read_row(text: str, layout: _Layout, marks: Marks) -> tuple[Label, str] | None:
    header, title, identity, status, estimate, state_of_heading = layout
    cells = _padded(text, len(header))
    label = read_label(cells[title], marks)
    task_id, words, state, evidence = label.id, label.title, label.state, label.evidence
    if identity is not None and (cell := plain(cells[identity])).strip("-—"):
        task_id = split_id(cell)[0] or cell[:20]
        if label.id not in (None, task_id):
            words = f"{label.id} {words}"
    if status is not None:
        state, evidence = marks.read_status(plain(cells[status]))
        state = state or TaskState.OPEN
    elif is_lettered(task_id):
        state = state or state_of_heading
    if not (task_id or words):
        return None
    hours = label.hours if estimate is None else read_estimate(header[estimate], plain(cells[estimate]))
    rest = (index for index, cell in enumerate(cells) if cell and index not in (identity, title, estimate))
    detail = "\n".join(f"{header[index]}: {plain(cells[index])}" for index in rest)
    return Label(words, task_id, state, evidence, hours), detail


def _padded(text: str, width: int) -> list[str]:
    return (_cells(text) + [""] * width)[:width]


def _cells(text: str) -> list[str]:
    cells = _CELL_BORDER.split(text.removeprefix("|"), MAX_COLUMNS)[:MAX_COLUMNS]
    if len(cells) > 1 and not cells[-1]:
        cells.pop()
    return [cell.strip().replace("\\|", "|") for cell in cells]


def _status_column(names: list[str], columns: list[list[str]], marks: Marks) -> int | None:
    """The column named so or, failing that, the only one made of marks: several make a comparison."""

    def is_mark(cell: str) -> bool:
        return bool(word_state(cell) or (len(cell) <= 3 and marks.read_status(cell)[1] > Evidence.WORD))

    has_ids = any(_mostly(column, _is_only_an_id) for column in columns)
    for wanted in (STATUS_NAMES, _PROGRESS_NAMES):
        for index, name in enumerate(names):
            is_certain = has_ids and wanted is STATUS_NAMES
            if name in wanted and (is_certain or any(marks.read_status(cell)[0] for cell in columns[index])):
                return index
    marked = [index for index, column in enumerate(columns) if _mostly(column, is_mark)]
    return marked[0] if len(marked) == 1 else None


def _is_only_an_id(cell: str) -> bool:
    task_id, rest = split_id(cell)
    return is_lettered(task_id) and (not rest or (rest[0] in "(（" and len(rest) <= 8))


def _mostly(cells: list[str], test: Callable[[str], bool]) -> bool:
    filled = [cell for cell in cells if cell]
    return 2 * sum(map(test, filled)) > len(filled)
