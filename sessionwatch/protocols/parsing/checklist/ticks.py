"""The commonest edit changes nothing but marks. It is applied to the tree in place of a new scan."""

from bisect import bisect_right
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

from sessionwatch.core.patterns import pattern
from sessionwatch.core.tasks import Task
from sessionwatch.protocols.parsing.checklist.labels import read_label
from sessionwatch.protocols.parsing.checklist.marks import SYMBOL, Evidence, Marks
from sessionwatch.protocols.parsing.checklist.nodes import group_state

MOST_TICKS = 20

_MARK = rf"\[[^\]]\]|{SYMBOL}"
_MARKED_ITEM = pattern(rf"( *[-*+] )({_MARK})( .*)")
_COMPLICATION = pattern(rf"{_MARK}|<!--|-->|\|")


class Dialect(NamedTuple):
    marks: Marks
    has_legend: bool


def with_ticks(tasks: tuple[Task, ...], old: str, new: str, dialect: Dialect) -> tuple[Task, ...] | None:
    """What a scan of `new` would give, or None if only a scan can tell. Other branches stay as they are."""
    old_lines, new_lines = old.split("\n"), new.split("\n")
    if len(old_lines) != len(new_lines):
        return None
    changed = [index for index, line in enumerate(new_lines) if line != old_lines[index]]
    if len(changed) > MOST_TICKS:
        return None
    ticked: tuple[Task, ...] | None = tasks
    for index in changed:
        ticked = ticked and _ticked(ticked, index + 1, old_lines[index], new_lines[index], dialect)
    return ticked or None


def _ticked(
    tasks: tuple[Task, ...], line: int, old: str, new: str, dialect: Dialect
) -> tuple[Task, ...] | None:
    index = bisect_right(tasks, line, key=attrgetter("line")) - 1
    if index < 0:
        return None
    branch = tasks[index]
    if branch.line == line and not branch.is_group:
        task = _remarked(branch, old, new, dialect)
    elif old.strip() not in branch.detail and (children := _ticked(branch.children, line, old, new, dialect)):
        task = replace(
            branch, children=children, state=group_state(children) if branch.is_group else branch.state
        )
    else:
        return None
    return (*tasks[:index], task, *tasks[index + 1 :]) if task else None


def _remarked(task: Task, old: str, new: str, dialect: Dialect) -> Task | None:
    before, after = _MARKED_ITEM.fullmatch(old), _MARKED_ITEM.fullmatch(new)
    if not (before and after) or before.group(1, 3) != after.group(1, 3) or _COMPLICATION.search(after[3]):
        return None
    was, now = (read_label((item[2] + item[3]).strip(), dialect.marks) for item in (before, after))
    is_plain = was.state is task.state and was.evidence >= Evidence.LEADING_EMOJI
    # With another mark, a line with no id could become part of a legend.
    if (
        not is_plain
        or now.state is None
        or now._replace(state=was.state) != was
        or (dialect.has_legend and not was.id)
    ):
        return None
    return replace(task, state=now.state)
