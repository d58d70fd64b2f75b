"""Tables whose rows are tasks."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from sessionwatch.core.tasks import TaskState
from sessionwatch.protocols.checklist.estimates import names_estimate, read_estimate
from sessionwatch.protocols.checklist.ids import is_lettered, split_id
from sessionwatch.protocols.checklist.labels import STATUS_NAMES, Label, read_label
from sessionwatch.protocols.checklist.marks import Evidence, Marks, word_state
from sessionwatch.protocols.markdown.blocks import Block
from sessionwatch.protocols.markdown.inline import plain

MAX_COLUMNS = 40

_CELL_BORDER = re.compile(r"(?<!\\)\|")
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
_DEPENDENCY = re.compile(r"依[赖賴]|前置|depend|\bdeps?\b|after|blocked by|requires")
_COUNT = re.compile(r"任[务務][数數]|[总總](?:任[务務]|[数數计計])|[数數]量|完成率|\b(?:total|count)\b")
_SUMMARY = re.compile(r"汇总|彙總|匯總|统计|統計|\b(?:summary|statistics)\b", re.IGNORECASE)


class Row(NamedTuple):
    line: int
    label: Label
    detail: str
    is_summary: bool


def is_table(rows: Sequence[Block]) -> bool:
    return len(rows) > 1 and "-" in rows[1].text and not rows[1].text.strip("|-: ")


def read_table(rows: Sequence[Block], heading: str, marks: Marks) -> Iterator[Row]:
    """The rows that are tasks. `rows` begins with the header and the rule under it."""
    header = [plain(cell)[:60] for cell in _cells(rows[0].text)]
    names = [name.casefold() for name in header]
    body = [(_cells(row.text) + [""] * len(names))[: len(names)] for row in rows[2:]]
    columns = [[plain(cells[index]) for cells in body[:20]] for index in range(len(names))]

    status = _status_column(names, columns, marks)
    estimate = next((index for index, name in enumerate(names) if names_estimate(name)), None)
    others = [
        index
        for index, name in enumerate(names)
        if index not in (status, estimate) and not _DEPENDENCY.search(name)
    ]
    id_columns = [i for i in others if names[i] in _ID_NAMES or _mostly(columns[i], _is_only_an_id)]
    # Beside a column of milestones, the task's own id is the one that does not repeat.
    identity = max(id_columns, key=lambda index: len(set(columns[index])), default=None)
    wordy = [index for index in others if index not in id_columns]
    title = next((index for index in wordy if names[index] in _TITLE_NAMES), wordy[0] if wordy else identity)
    if title is None:
        return
    has_counts = any(map(_COUNT.search, names))
    is_under_summary = _SUMMARY.search(heading[:100]) is not None
    inherited = word_state(heading[:40]) if status is None else None

    for row, cells in zip(rows[2:], body, strict=True):
        label = read_label(cells[title], marks)
        task_id = label.id
        if identity is not None and (cell := plain(cells[identity])).strip("-—"):
            task_id = split_id(cell)[0] or cell[:20]
            if label.id not in (None, task_id):
                label = label._replace(title=f"{label.id} {label.title}")
        state, evidence = label.state, label.evidence
        if status is not None:
            state, evidence = marks.read_status(plain(cells[status]))
            state = state or TaskState.OPEN
        elif not is_lettered(task_id):
            continue
        state = state or inherited
        if not state or not (task_id or label.title):
            continue
        hours = label.hours if estimate is None else read_estimate(names[estimate], plain(cells[estimate]))
        detail = "\n".join(
            f"{header[index]}: {plain(cell)}"
            for index, cell in enumerate(cells)
            if cell and index not in (identity, title, estimate)
        )
        is_summary = has_counts or (is_under_summary and not is_lettered(task_id))
        yield Row(row.line, Label(label.title, task_id, state, evidence, hours), detail, is_summary)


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
