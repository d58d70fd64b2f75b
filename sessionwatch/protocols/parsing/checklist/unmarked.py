"""Tasks that have no mark of their own, and take their state from where they stand."""

from collections.abc import Iterator

from sessionwatch.core.tasks import TaskState
from sessionwatch.protocols.parsing.checklist.ids import is_lettered
from sessionwatch.protocols.parsing.checklist.marks import ACTIVE, BLOCKED, DONE, OPEN, Evidence
from sessionwatch.protocols.parsing.checklist.nodes import Node, flatten
from sessionwatch.protocols.parsing.checklist.repeats import Repeats
from sessionwatch.protocols.parsing.checklist.stances import UNFINISHED, Stance
from sessionwatch.protocols.parsing.markdown.blocks import HEADING, ITEM, ROW, TEXT, BlockKind
from sessionwatch.protocols.parsing.markdown.nothing import says_no_work

STATE_UNDER = {
    Stance.DONE: DONE,
    Stance.OPEN: OPEN,
    Stance.NEXT: OPEN,
    Stance.ACTIVE: ACTIVE,
    Stance.BLOCKED: BLOCKED,
}


def count_sections(root: Node, repeats: Repeats, *, is_formal: bool) -> None:
    """Counts what is listed under `Remaining` and, to match it, what is listed under `Completed`."""
    sections = list(_sections(root))
    has_marks = root.holds_tasks
    counts_open_work = by_headings = False
    for section, stance in sections:
        if stance is Stance.DONE:
            continue
        entries = list(_entries(section))
        # Beside marked tasks, a `Next steps` list tends to repeat them in other words.
        if stance is Stance.NEXT and has_marks:
            entries = [entry for entry in entries if entry.kind is HEADING and not is_formal]
        entries = [entry for entry in entries if not (entry.holds_tasks or repeats.has(entry))]
        is_emptied = all(says_no_work(node.title) for node in section.children)
        counts_open_work |= bool(entries) or (is_emptied and not has_marks and stance is Stance.OPEN)
        by_headings |= any(entry.kind is HEADING for entry in entries)
        for entry in entries:
            _count(entry, STATE_UNDER[stance])
    # Alone, a list of what was done is a log, and says nothing of what is left.
    if counts_open_work and not is_formal:
        done = (entry for section, stance in sections if stance is Stance.DONE for entry in _entries(section))
        for entry in done:
            if by_headings or not entry.holds_tasks:
                _count(entry, DONE)


def _sections(parent: Node) -> Iterator[tuple[Node, Stance]]:
    for node in parent.children:
        if node.stance in STATE_UNDER and node.stance:
            yield node, node.stance
        if node.children and node.stance is not Stance.ASIDE:
            yield from _sections(node)


def _entries(section: Node) -> Iterator[Node]:
    """Its numbered headings, else its outermost items, else its headings over prose."""
    is_mixed = any(node.is_task for node in section.children)
    for node in section.children:
        if node.is_task or node.stance or node.kind is TEXT or (node.is_summary and node.state):
            continue
        if node.kind is not HEADING:
            if not (is_mixed or node.holds_tasks or says_no_work(node.title)):
                yield node
        elif node.is_identified and not any(c.kind is HEADING and c.is_identified for c in node.children):
            yield node
        elif section.is_title and section.holds_tasks:
            continue
        elif any(child.kind is not TEXT for child in node.children):
            yield from _entries(node)
        elif not node.is_label and not any(says_no_work(each.title) for each in (node, *node.children)):
            yield node


def _count(node: Node, state: TaskState) -> None:
    """What lies under it describes it."""
    node.is_task, node.is_summary, node.holds_tasks = True, False, False
    node.state = DONE if node.is_struck else node.state or state
    for below in flatten(node.children):
        below.is_task = below.holds_tasks = False


def count_series(parent: Node, *, is_formal: bool) -> None:
    """In a series where finished entries get a mark, the ones without are open: `Phase 1 ✅`, `Phase 2`."""
    for node in parent.children:
        if node.children and not node.is_task:
            count_series(node, is_formal=is_formal)
    if all(node.is_task for node in parent.children):
        return
    if not is_formal:
        _count_trailing_statuses(parent)
    counted = {_series(node) for node in parent.children if node.is_task and node.evidence} - {None}
    state = DONE if parent.stance is Stance.DONE or parent.state is DONE else OPEN
    for node in parent.children if counted else ():
        if not (node.is_task or node.holds_tasks or node.stance) and _series(node) in counted:
            _count(node, state)


def _count_trailing_statuses(parent: Node) -> None:
    """`- Pour the base - done` is a task where most of its list is written so."""
    items = [node for node in parent.children if node.kind is ITEM and not node.stance]
    is_plan = parent.stance is Stance.TASKS or parent.stance in UNFINISHED
    if _mostly_worded(items) or (is_plan and any(map(_is_worded, items))):
        for node in items:
            if not (node.is_task or node.holds_tasks or says_no_work(node.title)):
                _count(node, DONE if parent.stance is Stance.DONE else OPEN)


def count_chapters(root: Node) -> None:
    """For a file with no other tasks, whose chapters are ticked off: `## Roof ✅`."""
    title = next((node for node in root.children if node.is_title), root)
    chapters = [node for node in title.children if node.kind is HEADING and not node.stance]
    for node in chapters if _mostly_worded(chapters) else ():
        _count(node, OPEN)


def _is_worded(node: Node) -> bool:
    return Evidence.WORD <= node.evidence <= Evidence.EMOJI


def _mostly_worded(nodes: list[Node]) -> bool:
    worded = sum(map(_is_worded, nodes))
    return worded > 1 and 2 * worded >= len(nodes)


def _series(node: Node) -> tuple[BlockKind, str] | None:
    """Plainly numbered headings make no series: they may be a document's chapters."""
    if node.kind is ROW:
        return None
    if is_lettered(node.id):
        return node.kind, str(node.id)[0]
    if node.is_step:
        return node.kind, "step"
    return (ITEM, "number") if node.kind is ITEM and node.is_identified else None
