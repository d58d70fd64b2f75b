"""Which task a line such as `Working on: …` names."""

import re

from sessionwatch.core.patterns import pattern
from sessionwatch.protocols.parsing.checklist.marks import ACTIVE, BLOCKED, OPEN
from sessionwatch.protocols.parsing.checklist.nodes import Node, flatten

_HEAD_END = pattern(r"[:：(（]| [-–—] ")
_WORD = pattern(r"[\w.-]+", re.ASCII)


def title_head(title: str) -> str:
    """`phase 2` for `Phase 2: add the middleware`."""
    return _HEAD_END.split(title, 1)[0].strip(" .。").casefold()


def mark_active(tasks: list[Node], named: str | None) -> Node | None:
    """Marks the task that is named or else, unless the file marks one itself, the first that is ready."""
    candidates = [
        task for task in tasks if task.state in (OPEN, ACTIVE) and not (task.is_group or task.awaited)
    ]
    chosen = _find(candidates, named[:300]) if named else None
    if chosen is None and all(task.state is OPEN for task in candidates):
        under_way = [node for node in tasks if node.is_group and node.state is ACTIVE]
        chosen = _first_ready(under_way) or _first_ready(tasks)
    if chosen:
        chosen.state = ACTIVE
    return chosen


def _first_ready(nodes: list[Node]) -> Node | None:
    """`nodes` may list a node's children after it too. Each is looked at once."""
    seen: set[Node] = set()
    for node in nodes:
        if node not in seen and not (node.finished and not node.children):
            if ready := _ready_within(node):
                return ready
            seen.update(flatten(node.children))
    return None


def _ready_within(node: Node) -> Node | None:
    if node.state is BLOCKED or node.waits_for or node.awaited:
        return None
    below = next(filter(None, map(_ready_within, node.children)), None)
    return node if node.state is OPEN and not node.is_group and (below or not node.children) else below


def _find(tasks: list[Node], named: str) -> Node | None:
    ids = {word.rstrip(".") for word in _WORD.findall(named) if not word.rstrip(".").isdigit()}
    if by_id := next((task for task in tasks if task.id in ids), None):
        return by_id
    text, head = named.strip(" .。").casefold(), title_head(named)
    if exact := next((task for task in tasks if _folded(task) == text), None):
        return exact
    if quoted := [task for task in tasks if task.folded in text and _contains(text, task.folded)]:
        return max(quoted, key=lambda task: len(task.folded))
    within = next((task for task in tasks if text in task.folded and _contains(task.folded, text)), None)
    alike = (task for task in tasks if task.folded.startswith(head) and title_head(task.folded) == head)
    return within or (next(alike, None) if head else None)


def _folded(task: Node) -> str:
    task.folded = task.folded or task.title.strip(" .。").casefold()
    return task.folded


def _contains(text: str, words: str) -> bool:
    """As whole words, so that `Phase 1` is not found in `Phase 12`."""
    start = text.find(words)
    if start < 0 or len(words) < 2:
        return False
    neighbours = text[start - 1 : start] + text[start + len(words) : start + len(words) + 1]
    return not any(character.isascii() and character.isalnum() for character in neighbours)
