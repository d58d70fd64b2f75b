"""Which entries are tasks, which are groups, and which are only commentary."""

from sessionwatch.protocols.parsing.checklist.ids import is_lettered, parent_id
from sessionwatch.protocols.parsing.checklist.marks import ACTIVE, BLOCKED, CANCELLED, DONE, OPEN, Evidence
from sessionwatch.protocols.parsing.checklist.nodes import Node, flatten
from sessionwatch.protocols.parsing.checklist.repeats import Repeats
from sessionwatch.protocols.parsing.checklist.stances import Stance
from sessionwatch.protocols.parsing.checklist.uncounted import find_plain_bullets, find_uncounted
from sessionwatch.protocols.parsing.checklist.unmarked import (
    STATE_UNDER,
    count_chapters,
    count_sections,
    count_series,
)
from sessionwatch.protocols.parsing.markdown.blocks import HEADING, ITEM, ROW
from sessionwatch.protocols.parsing.markdown.inline import attributes

COMMENT_STATES = {
    "idea": OPEN,
    "planned": OPEN,
    "in-progress": ACTIVE,
    "done": DONE,
    "blocked": BLOCKED,
    "cancelled": CANCELLED,
}


def select_tasks(
    roots: list[Node],
    uncounted: list[Node] | None = None,
    stance: Stance | None = None,
    *,
    is_todo_file: bool = False,
) -> list[Node]:
    """The tasks and the groups above them. Open work that is neither is added to `uncounted`."""
    everything = flatten(roots)
    for node in everything:
        if node.comment and node.kind is ITEM:
            _apply_comment(node)
    _mark_summary_rows(everything)
    is_formal = _is_formal(everything)
    has_boxes = any(node.evidence is Evidence.CHECKBOX for node in everything)
    root = Node(HEADING, 0, "", children=roots, stance=stance)
    _mark_tasks(root, is_formal, has_boxes)
    count_series(root, is_formal=is_formal)
    _mark_holders(root)
    repeats = Repeats([node for node in everything if node.is_task or node.holds_tasks])
    count_sections(root, repeats, is_formal=is_formal)
    if not _mark_holders(root):
        count_chapters(root)
        _mark_holders(root)
    if uncounted is not None:
        bullets = find_plain_bullets(root, repeats) if is_todo_file and root.holds_tasks else ()
        uncounted += sorted({*find_uncounted(root, repeats), *bullets}, key=lambda node: node.line)
    return _kept(roots)


def _apply_comment(node: Node) -> None:
    """`<!-- id:r_k8x2m status:planned -->` makes a task of an item with no checkbox."""
    found = attributes(node.comment)
    task_id = found.get("id", "")
    if not task_id or (node.evidence < Evidence.CHECKBOX and task_id.startswith("f_")):
        return
    if node.id:
        node.title = f"{node.id} {node.title}"
    node.id = task_id
    if node.evidence < Evidence.CHECKBOX:
        node.state = COMMENT_STATES.get(found.get("status", "").lower()) or node.state or OPEN
        node.evidence = Evidence.CHECKBOX


def _mark_summary_rows(everything: list[Node]) -> None:
    """A row only sums up what has its own heading or item elsewhere."""
    rows = [node for node in everything if node.kind is ROW]
    if not rows:
        return
    spelled_out: set[str] = set()
    for node in everything:
        if node.kind is not ROW and is_lettered(node.id) and _holds_a_state(node):
            spelled_out.update((node.id or "", parent_id(node.id) if node.kind is HEADING else ""))
    # Milestones with their counts are the plan, where the file lists nothing else.
    stands_alone = not any(
        node.state and not node.is_summary and node.kind is not HEADING for node in everything
    )
    repeats = Repeats([node for node in everything if node.kind is not ROW and _lists_work(node)])
    for row in rows:
        if is_lettered(row.id):
            row.is_summary = row.id in spelled_out or (row.is_summary and not stands_alone)
        elif row.state and not row.is_summary:
            row.is_summary = repeats.has(row)


def _lists_work(node: Node) -> bool:
    is_entry = node.state is not None and (node.kind is ITEM or node.is_identified)
    return is_entry or any(child.state and child.kind is not ROW for child in node.children)


def _holds_a_state(node: Node) -> bool:
    return node.state is not None or any(map(_holds_a_state, node.children))


def _is_formal(everything: list[Node]) -> bool:
    """Whether the file marks its tasks with checkboxes or ids, which makes bare emoji commentary."""
    dotted = 0
    for node in everything:
        if node.state is None or node.is_summary:
            continue
        if node.evidence is Evidence.CHECKBOX:
            return True
        if node.kind is HEADING:
            if is_lettered(node.id) and not any(map(_holds_a_state, node.children)):
                return True
        elif is_lettered(node.id):
            return True
        elif parent_id(node.id):
            dotted += 1
    # One dotted number is more likely a version.
    return dotted > 1


def _mark_tasks(parent: Node, is_formal: bool, has_boxes: bool) -> None:
    # `Status: meter installed` is a task's state only where the headings beside it have real ones.
    is_series = not has_boxes and any(node.evidence > Evidence.UNCLEAR for node in parent.children)
    for node in parent.children:
        if node.children:
            _mark_tasks(node, is_formal, has_boxes)
        is_note = (
            node.kind is HEADING and node.evidence is Evidence.UNCLEAR and not (is_series or node.is_named)
        )
        node.is_task = not is_note and _is_task(node, is_formal, has_boxes)
        parent.holds_tasks |= node.is_task or node.holds_tasks


def _mark_holders(parent: Node) -> bool:
    below = [_mark_holders(node) for node in parent.children if node.children]
    parent.holds_tasks = any(below) or any(node.is_task for node in parent.children)
    return parent.holds_tasks


def _is_task(node: Node, is_formal: bool, has_boxes: bool) -> bool:
    if node.state is None or node.is_summary:
        return False
    if node.kind is ROW:
        return bool(node.id) or not is_formal or node.evidence is Evidence.CHECKBOX
    if node.evidence is Evidence.CHECKBOX:
        return node.kind is ITEM or not node.holds_tasks
    if node.kind is HEADING:
        is_marked = node.is_identified and node.evidence > Evidence.NONE
        return is_marked and not (node.holds_tasks or node.stance in STATE_UNDER)
    # Beside checkboxes, a list's own numbers only order some notes.
    is_identified = (node.is_step or bool(node.id)) if has_boxes else node.is_identified
    if node.evidence is Evidence.LEADING_EMOJI:
        return is_identified or not is_formal
    return is_identified and not node.holds_tasks


def _kept(nodes: list[Node]) -> list[Node]:
    kept = [node for node in nodes if node.is_task or node.holds_tasks]
    for node in kept:
        if node.children:
            node.children = _kept(node.children)
        if not node.is_task:
            node.is_group = True
            node.state = node.state or (STATE_UNDER.get(node.stance) if node.stance else None)
    return kept
