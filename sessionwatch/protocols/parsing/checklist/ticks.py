"""The commonest edit changes nothing but marks. It is applied to the tree in place of a new scan."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import compress, count
from operator import attrgetter, ne
from typing import NamedTuple

from sessionwatch.core.patterns import pattern
from sessionwatch.core.tasks import Task, TaskState, walk
from sessionwatch.protocols.parsing.checklist.labels import read_label
from sessionwatch.protocols.parsing.checklist.marks import SYMBOL, Evidence, Marks
from sessionwatch.protocols.parsing.checklist.nodes import group_state

MOST_TICKS = 20

_MARK = rf"\[[^\]]\]|{SYMBOL}"
_MARKED_ITEM = pattern(rf"( *(?:[-*+]|[0-9]{{1,4}}[.)]) )({_MARK})( .*)")
_COMMENT = pattern(r"(?<= )<!--[^<>]*-->")
_COMPLICATION = pattern(rf"{_MARK}|<!--|-->|\||(?i:needs?[ -]you)|[你您]")


class Dialect(NamedTuple):
    """What a scan learnt about the file as a whole."""

    marks: Marks
    has_legend: bool
    uncounted: tuple[int, ...] = ()
    """The lines of open work that could not be counted."""
    quoted: frozenset[int] = frozenset()
    """The lines where a tick changes more than one task: those shown elsewhere too, or part of a hold."""
    phases: tuple[range, ...] = ()
    """The lines of each phase that calls itself unfinished, which matters once its boxes are all ticked."""
    claimed: frozenset[int] = frozenset()
    """The lines whose questions belong to a task."""

    def may_change_what_is_uncounted(self, ticked: Collection[int], open_lines: Iterable[int]) -> bool:
        """`open_lines` are those of the tasks that are unfinished after the ticks."""
        phases = [phase for phase in self.phases if any(line in phase for line in ticked)]
        left = list(open_lines) if phases else []
        return any(sum(line in phase for line in left) <= len(ticked) for phase in phases)


def with_ticks(tasks: tuple[Task, ...], old: str, new: str, dialect: Dialect) -> tuple[Task, ...] | None:
    """What a scan of `new` would give, or None if only a scan can tell. Other branches stay as they are."""
    old_lines, new_lines = old.split("\n"), new.split("\n")
    changed = changed_lines(old_lines, new_lines)
    if changed is None or not dialect.quoted.isdisjoint(index + 1 for index in changed):
        return None
    ticked: tuple[Task, ...] | None = tasks
    for index in changed:
        ticked = ticked and _ticked(ticked, index + 1, old_lines[index], new_lines[index], dialect)
    open_lines = (it.line for it in walk(ticked or ()) if not (it.is_group or it.state.finished))
    needs_scan = dialect.may_change_what_is_uncounted([index + 1 for index in changed], open_lines)
    return None if needs_scan else ticked or None


def changed_lines(old: Sequence[object], new: Sequence[object]) -> list[int] | None:
    """Their indexes, or None if the edit is more than a few ticks could be."""
    if len(old) != len(new):
        return None
    changed = list(compress(count(), map(ne, old, new)))
    return changed if len(changed) <= MOST_TICKS else None


def _ticked(
    tasks: tuple[Task, ...], line: int, old: str, new: str, dialect: Dialect
) -> tuple[Task, ...] | None:
    index = bisect_right(tasks, line, key=attrgetter("line")) - 1
    if index < 0:
        return None
    branch = tasks[index]
    if branch.line == line and not branch.is_group:
        # A comment may hold dependencies, and the tasks that wait would have to change too.
        states = None if "<!--" in new else read_tick(old, new, dialect)
        task = replace(branch, state=states[1]) if states and states[0] is branch.state else None
    elif old.strip() not in branch.detail and (children := _ticked(branch.children, line, old, new, dialect)):
        state = group_state(children, branch.stated) if branch.is_group else branch.state
        task = replace(branch, children=children, state=state)
    else:
        return None
    return (*tasks[:index], task, *tasks[index + 1 :]) if task else None


def read_tick(old: str, new: str, dialect: Dialect) -> tuple[TaskState, TaskState] | None:
    """A task's state before and after, if nothing else about its line has changed."""
    before, after = _MARKED_ITEM.fullmatch(old), _MARKED_ITEM.fullmatch(new)
    if not (before and after) or before.group(1, 3) != after.group(1, 3):
        return None
    words = _COMMENT.sub("", after[3], 1)
    if _COMPLICATION.search(words):
        return None
    was, now = (read_label((item[2] + words).strip(), dialect.marks) for item in (before, after))
    least = Evidence.LEADING_EMOJI if words == after[3] else Evidence.CHECKBOX
    if not (was.state and now.state) or was.evidence < least or now._replace(state=was.state) != was:
        return None
    # With another mark, a line with no id could become part of a legend.
    return None if dialect.has_legend and not was.id else (was.state, now.state)
