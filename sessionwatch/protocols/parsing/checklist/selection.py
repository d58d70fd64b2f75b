"""Which entries are tasks, which are groups, and which are only commentary."""

from sessionwatch.protocols.parsing.checklist.ids import is_lettered, parent_id
from sessionwatch.protocols.parsing.checklist.marks import ACTIVE, BLOCKED, CANCELLED, DONE, OPEN, Evidence
from sessionwatch.protocols.parsing.checklist.nodes import Node, flatten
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


def select_tasks(roots: list[Node]) -> list[Node]:
    """The tasks and the groups above them."""
    everything = flatten(roots)
    for node in everything:
        if node.comment and node.kind is ITEM:
            _apply_comment(node)
    _mark_summary_rows(everything)
    return _kept(roots, _is_formal(everything))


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
    for row in rows:
        if is_lettered(row.id):
            row.is_summary = row.id in spelled_out or (row.is_summary and not stands_alone)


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


def _kept(nodes: list[Node], is_formal: bool) -> list[Node]:
    kept = []
    for node in nodes:
        if node.children:
            node.children = _kept(node.children, is_formal)
        if _is_task(node, is_formal):
            kept.append(node)
        elif node.children:
            node.is_group = True
            kept.append(node)
    return kept


def _is_task(node: Node, is_formal: bool) -> bool:
    if node.state is None or node.is_summary:
        return False
    if node.kind is ROW:
        return bool(node.id) or not is_formal or node.evidence is Evidence.CHECKBOX
    is_identified = bool(node.id) or node.numbered
    if node.kind is HEADING:
        is_marked = node.evidence is Evidence.CHECKBOX or (is_identified and node.evidence > Evidence.NONE)
        return is_marked and not node.children
    if node.evidence is Evidence.CHECKBOX:
        return True
    if node.evidence is Evidence.LEADING_EMOJI:
        return is_identified or not is_formal
    return is_identified and not node.children
