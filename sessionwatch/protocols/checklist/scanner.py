"""From the blocks of a file to its tree of tasks."""

from collections.abc import Mapping, Sequence

from sessionwatch.core.tasks import TaskState
from sessionwatch.protocols.checklist.legend import read_legends
from sessionwatch.protocols.checklist.marks import marks_with
from sessionwatch.protocols.checklist.nesting import nest
from sessionwatch.protocols.checklist.nodes import Node, fill_details
from sessionwatch.protocols.checklist.selection import select_tasks
from sessionwatch.protocols.checklist.ticks import Dialect
from sessionwatch.protocols.checklist.tree import shape
from sessionwatch.protocols.markdown.blocks import Block, Finding


def scan(
    blocks: Sequence[Block], lines: Sequence[str], own_marks: Mapping[str, TaskState] | None = None
) -> tuple[list[Node], list[Finding], Dialect]:
    """`own_marks` holds the marks that this kind of file uses differently. The file's own legend wins."""
    meanings, legend_lines, has_legend = read_legends(blocks)
    if legend_lines:
        blocks = [block for block in blocks if block.line not in legend_lines]
    marks = marks_with(tuple({**(own_marks or {}), **meanings}.items()))
    entries, findings = nest(blocks, marks)
    roots = select_tasks(entries)
    fill_details(roots, lines)
    return shape(roots), findings, Dialect(marks, has_legend)
