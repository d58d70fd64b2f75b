"""From the blocks of a file to its tree of tasks. `scan` runs the package's steps in order.

The commonest edit changes nothing but marks. `with_ticks` applies it to the tree in place of a new scan.
"""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress, count, groupby
from operator import attrgetter, ne
from typing import NamedTuple

from sessionwatch.model.tasks import Task, TaskState, walk
from sessionwatch.model.text import pattern
from sessionwatch.tasks.checklist.labels import read_label, read_legends
from sessionwatch.tasks.checklist.marks import SYMBOL, Evidence, Marks, marks_with, parent_id
from sessionwatch.tasks.checklist.nesting import nest
from sessionwatch.tasks.checklist.nodes import Node, Stance, fill_details, flatten, group_state
from sessionwatch.tasks.checklist.prose import apply_holds, calls_itself_unfinished
from sessionwatch.tasks.checklist.selection import select_tasks
from sessionwatch.tasks.files.source import Finding
from sessionwatch.tasks.markdown.blocks import HEADING, Block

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


def scan(
    blocks: Sequence[Block],
    lines: Sequence[str],
    own_marks: Mapping[str, TaskState] | None = None,
    stance: Stance | None = None,
    *,
    is_todo_file: bool = False,
    optional: str = "",
) -> tuple[list[Node], list[Finding], Dialect]:
    """`own_marks` holds the marks that this kind of file uses differently. The file's own legend wins.

    `stance` is that of the heading which the blocks were taken from.
    `optional` is a pattern for the line of a task or heading that may be left undone, with all under it.
    """
    meanings, legend_lines, has_legend = read_legends(blocks)
    if legend_lines:
        blocks = [block for block in blocks if block.line not in legend_lines]
    marks = marks_with(tuple({**(own_marks or {}), **meanings}.items()))
    entries, findings = nest(blocks, marks)
    if optional:
        _mark_optional(entries, lines, re.compile(optional))
    uncounted: list[Node] = []
    roots = select_tasks(entries, uncounted, stance, is_todo_file=is_todo_file)
    fill_details(roots, lines)
    held = apply_holds(roots, blocks)
    phases = tuple(range(it.line, it.end + 1) for it in flatten(roots) if calls_itself_unfinished(it))
    left = tuple(node.line for node in uncounted)
    dialect = Dialect(marks, has_legend, left, held.involved, phases, held.claimed)
    return shape(roots), [*findings, *held.findings], dialect


def _mark_optional(nodes: list[Node], lines: Sequence[str], optional: re.Pattern[str]) -> None:
    for node in nodes:
        if node.line and optional.match(lines[node.line - 1]):
            node.stance = Stance.ASIDE
            for each in flatten([node]):
                each.is_optional = True
        else:
            _mark_optional(node.children, lines, optional)


def shape(roots: list[Node]) -> list[Node]:
    """Takes the title off the tree's top, and makes branches of dotted ids."""
    while len(roots) == 1 and _is_title(roots[0]):
        roots = roots[0].children
    dotted = sum(1 for node in roots if parent_id(node.id))
    if 2 * dotted > len(roots) and not any(node.children for node in roots):
        return _branch_by_id(_nest_by_id(roots), 1)
    return _nest_by_id(roots)


def _is_title(node: Node) -> bool:
    return node.is_group and node.kind is HEADING and not (node.id or node.numbered or node.has_steps)


def _nest_by_id(siblings: list[Node]) -> list[Node]:
    """Moves `2.1` under the `2` just before it."""
    kept: list[Node] = []
    trail: list[Node] = []
    for node in siblings:
        if node.children:
            node.children = _nest_by_id(node.children)
        if not node.id or "." not in node.id:
            trail.clear()
        while trail and not str(node.id).startswith(f"{trail[-1].id}."):
            trail.pop()
        (trail[-1].children if trail else kept).append(node)
        if node.id and len(trail) < 6:
            trail.append(node)
    return kept


def _branch_by_id(nodes: list[Node], parts: int) -> list[Node]:
    """Makes up the groups `T1` and `T1.2` for a flat list of ids such as `T1.2.3`."""

    def branch_of(node: Node) -> str:
        pieces = parent_id(node.id).split(".")
        return ".".join(pieces[:parts]) if len(pieces) >= parts and parts < 6 else ""

    runs = [(branch, list(members)) for branch, members in groupby(nodes, branch_of)]
    if len(runs) == 1 and runs[0][0]:
        return _branch_by_id(nodes, parts + 1)
    branched: list[Node] = []
    for branch, members in runs:
        if branch:
            children = _branch_by_id(members, parts + 1)
            branched.append(Node(HEADING, members[0].line, "", branch, children=children, is_group=True))
        else:
            branched += members
    return branched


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
        state = group_state(children, branch.stated, branch.has_steps) if branch.is_group else branch.state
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
