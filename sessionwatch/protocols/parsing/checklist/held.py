"""Gives each task of a Markdown list the question or the wait that is written on or under it."""

from bisect import bisect_right
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from sessionwatch.protocols.parsing.checklist.labels import STATUS_NAMES
from sessionwatch.protocols.parsing.checklist.marks import BLOCKED, OPEN
from sessionwatch.protocols.parsing.checklist.nodes import Node, flatten
from sessionwatch.protocols.parsing.holds import (
    Hold,
    TaskIndex,
    may_hold,
    names_no_task,
    opens_hold,
    read_hold,
    split_hold,
)
from sessionwatch.protocols.parsing.markdown.blocks import CODE, HEADING, ROW, TEXT, Block
from sessionwatch.protocols.parsing.markdown.inline import plain, split_field

_LINE = attrgetter("line")


class HeldLines(NamedTuple):
    claimed: frozenset[int] = frozenset()
    """Lines that belong to a task, so that a question there is not the whole file's."""
    involved: frozenset[int] = frozenset()
    """Lines where a tick may change what is held up, and so needs a new scan."""


def apply_holds(roots: list[Node], blocks: Sequence[Block]) -> HeldLines:
    """Changes the nodes in place. What is written under a finished task is over."""
    hints = [block for block in blocks if block.kind is not CODE and may_hold(block.text)]
    if not hints:
        return HeldLines()
    nodes = flatten(roots)
    owners = dict.fromkeys(filter(None, (_owner(roots, block.line) for block in hints)))
    involved = {nodes[at - 1].line for block in hints if (at := bisect_right(nodes, block.line, key=_LINE))}
    own = {task: _own_blocks(task, blocks) for task in owners if not task.is_group}
    # Every title loses its hold before any title is looked up.
    holds = {task: read_hold([*_on_own_line(task, below), *below[1:]]) for task, below in own.items()}
    index = TaskIndex([node for node in nodes if not node.is_group])
    for task, hold in holds.items():
        involved.add(task.line)
        if not task.finished:
            involved.update(other.line for other in _apply(task, hold, index))
    return HeldLines(frozenset(block.line for below in own.values() for block in below), frozenset(involved))


def _owner(nodes: list[Node], line: int) -> Node | None:
    """The innermost entry that the line lies in."""
    at = bisect_right(nodes, line, key=_LINE)
    if not at or line > max(nodes[at - 1].line, nodes[at - 1].end):
        return None
    return _owner(nodes[at - 1].children, line) or nodes[at - 1]


def _own_blocks(task: Node, blocks: Sequence[Block]) -> list[Block]:
    """Its own line first, then those under it that are not its children's."""
    start, end = (bisect_right(blocks, line, key=_LINE) for line in (task.line - 1, max(task.line, task.end)))
    own = [block for block in blocks[start:end] if not _owner(task.children, block.line)]
    if task.kind is HEADING:
        # A heading's span runs on into the sections under it, such as a `Needs you` for the whole file.
        return own[: next((at for at, block in enumerate(own) if at and block.kind is HEADING), len(own))]
    return own


def _on_own_line(task: Node, own: list[Block]) -> list[Block]:
    """The holds in its title, its row's cells and its status line. The title loses its own."""
    texts = []
    title, hold = split_hold(task.title)
    if own and hold and f"`{hold[:4]}" not in own[0].text:
        task.title, texts = title, [hold]
    if task.kind is ROW:
        fields = task.detail.split("\n")
    else:
        fields = [plain(block.text) for block in own[1:] if block.kind is not CODE and may_hold(block.text)]
    for text in fields:
        name, value = split_field(text) or ("", "")
        if name in STATUS_NAMES or (task.kind is ROW and opens_hold(value)):
            texts.append(split_hold(value)[1] or value * opens_hold(value))
    return [Block(TEXT, -1, 0, text) for text in texts if text]


def _apply(task: Node, hold: Hold, index: TaskIndex[Node]) -> list[Node]:
    """Returns the tasks that it names."""
    named, unknown = [], []
    for words in hold.waits:
        found = [other for other in index.named(words) if other is not task]
        named += found
        if not found and (task.state is BLOCKED or names_no_task(words)):
            unknown.append(words)
    task.question = hold.question
    task.awaited = (*(other for other in named if not other.finished), *unknown)
    if hold.question or unknown:
        task.state = BLOCKED
    elif named and task.state is BLOCKED:
        task.state = OPEN
    return named
