"""Tasks while they are being put together, before they are frozen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from operator import is_not
from textwrap import dedent

from sessionwatch.core.tasks import Task, TaskState
from sessionwatch.protocols.parsing.checklist.ids import is_lettered
from sessionwatch.protocols.parsing.checklist.marks import (
    ACTIVE,
    BLOCKED,
    CANCELLED,
    DONE,
    FINISHED,
    OPEN,
    Evidence,
)
from sessionwatch.protocols.parsing.checklist.stances import Stance
from sessionwatch.protocols.parsing.markdown.blocks import BlockKind


@dataclass(slots=True, eq=False)
class Node:
    kind: BlockKind
    line: int
    title: str
    id: str | None = None
    state: TaskState | None = None
    evidence: Evidence = Evidence.NONE
    hours: float | None = None
    numbered: bool = False
    comment: str = ""
    end: int = 0
    """The last line that belongs to it."""
    children: list["Node"] = field(default_factory=list)
    is_group: bool = False
    is_summary: bool = False
    detail: str = ""
    waits_for: tuple[str, ...] = ()
    failed_attempts: tuple[str, ...] = ()
    is_linked: bool = False
    stance: Stance | None = None
    is_step: bool = False
    """Numbered in words, as in `Phase 2`."""
    is_title: bool = False
    is_label: bool = False
    """A line of text that serves as a heading."""
    is_struck: bool = False
    is_crossed: bool = False
    is_task: bool = False
    holds_tasks: bool = False
    folded: str = ""
    """Its title as it is compared, once that has been needed."""
    frozen: Task | None = None
    question: str | None = None
    awaited: tuple["Node | str", ...] = ()
    """The tasks, or other things, that its `Waits for:` lines name. `waits_for` comes from its comment."""
    is_optional: bool = False

    @property
    def is_identified(self) -> bool:
        return bool(self.id) or self.numbered

    @property
    def is_named(self) -> bool:
        """By more than a bare number, which any chapter or note may have."""
        return self.is_step or is_lettered(self.id)

    @property
    def finished(self) -> bool:
        return self.state in FINISHED


def flatten(nodes: Iterable[Node]) -> list[Node]:
    """Every node, in the file's order."""
    found = []
    for node in nodes:
        found.append(node)
        if node.children:
            found += flatten(node.children)
    return found


def task_nodes(nodes: Iterable[Node]) -> list[Node]:
    return [node for node in flatten(nodes) if not node.is_group]


def fill_details(nodes: Iterable[Node], lines: Sequence[str]) -> None:
    """Gives each node the lines under it that belong to none of its children."""
    for node in nodes:
        if node.end <= node.line:
            continue
        own: list[str] = []
        position = node.line
        for child in node.children:
            own += lines[position : child.line - 1]
            position = max(child.line, child.end)
        own += lines[position : node.end]
        node.detail = dedent("\n".join(line.rstrip() for line in own if line.strip(" -|:"))).strip()
        fill_details(node.children, lines)


def freeze(nodes: Iterable[Node]) -> tuple[Task, ...]:
    return tuple(map(_task, nodes))


def _task(node: Node) -> Task:
    """The same task as last time, with its cached counts, unless a tick has changed it."""
    old, waits_for = node.frozen, node.waits_for
    if node.awaited:
        waits_for += tuple(it if isinstance(it, str) else it.title for it in node.awaited)
    children = freeze(node.children) if node.children else ()
    if (
        old
        and (node.is_group or old.state is node.state)
        and old.waits_for == waits_for
        and old.failed_attempts == node.failed_attempts
        and not (children and any(map(is_not, children, old.children)))
    ):
        return old
    stated = node.state if node.is_group and node.state in (ACTIVE, BLOCKED) else None
    node.frozen = Task(
        node.title,
        group_state(children, stated) if node.is_group else node.state or OPEN,
        node.line,
        node.id,
        None if node.is_group else node.hours,
        children,
        node.is_group,
        node.detail,
        waits_for,
        node.failed_attempts,
        node.is_linked,
        stated,
        question=node.question,
        is_optional=node.is_optional,
    )
    return node.frozen


def group_state(children: tuple[Task, ...], stated: TaskState | None = None) -> TaskState:
    states = _states_within(children) - {CANCELLED}
    if stated and OPEN in states:
        return stated
    if not states:
        return OPEN if any(task.is_spare for task in children) else CANCELLED
    if len(states) == 1:
        return states.pop()
    if ACTIVE in states or states == {DONE, OPEN}:
        return ACTIVE
    return BLOCKED


def _states_within(tasks: tuple[Task, ...]) -> set[TaskState]:
    states = {task.state for task in tasks if not task.is_spare}
    for task in tasks:
        if task.children and not task.is_group:
            states |= _states_within(task.children)
    return states
