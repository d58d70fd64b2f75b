"""From the blocks of a file to its tree of tasks."""

import re
from collections.abc import Mapping, Sequence

from sessionwatch.core.tasks import TaskState
from sessionwatch.protocols.files.findings import Finding
from sessionwatch.protocols.parsing.checklist.held import apply_holds
from sessionwatch.protocols.parsing.checklist.legend import read_legends
from sessionwatch.protocols.parsing.checklist.marks import marks_with
from sessionwatch.protocols.parsing.checklist.nesting import nest
from sessionwatch.protocols.parsing.checklist.nodes import Node, fill_details, flatten
from sessionwatch.protocols.parsing.checklist.selection import select_tasks
from sessionwatch.protocols.parsing.checklist.stances import Stance
from sessionwatch.protocols.parsing.checklist.ticks import Dialect
from sessionwatch.protocols.parsing.checklist.tree import shape
from sessionwatch.protocols.parsing.checklist.uncounted import calls_itself_unfinished
from sessionwatch.protocols.parsing.markdown.blocks import Block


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
    return shape(roots), findings, dialect


def _mark_optional(nodes: list[Node], lines: Sequence[str], optional: re.Pattern[str]) -> None:
    for node in nodes:
        if node.line and optional.match(lines[node.line - 1]):
            node.stance = Stance.ASIDE
            for each in flatten([node]):
                each.is_optional = True
        else:
            _mark_optional(node.children, lines, optional)
