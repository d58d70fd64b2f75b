"""The last touches to a tree's shape: no title at its top, and dotted ids as branches."""

from itertools import groupby

from sessionwatch.protocols.parsing.checklist.ids import parent_id
from sessionwatch.protocols.parsing.checklist.nodes import Node
from sessionwatch.protocols.parsing.markdown.blocks import HEADING


def shape(roots: list[Node]) -> list[Node]:
    while len(roots) == 1 and _is_title(roots[0]):
        roots = roots[0].children
    dotted = sum(1 for node in roots if parent_id(node.id))
    if 2 * dotted > len(roots) and not any(node.children for node in roots):
        return _branch_by_id(_nest_by_id(roots), 1)
    return _nest_by_id(roots)


def _is_title(node: Node) -> bool:
    return node.is_group and node.kind is HEADING and not node.id and not node.numbered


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
