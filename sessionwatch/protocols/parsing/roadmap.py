"""Roadmap items, which keep their id, status and dependencies in a comment."""

from sessionwatch.core.message import msg
from sessionwatch.core.patterns import pattern
from sessionwatch.core.text import shorten
from sessionwatch.protocols.files.findings import Finding
from sessionwatch.protocols.parsing.checklist.nodes import Node
from sessionwatch.protocols.parsing.checklist.selection import COMMENT_STATES
from sessionwatch.protocols.parsing.markdown.inline import attributes

MOST_DEPENDENCIES = 100

_DASH = pattern(" [-–—] ")


def read_roadmap_items(tasks: list[Node], linked_id: str | None) -> list[Finding]:
    """Splits `Name - description`, notes what each item waits for, and marks the linked one."""
    items = [
        (task, found) for task in tasks if task.comment and "status" in (found := attributes(task.comment))
    ]
    by_id = {task.id: task for task, _ in items}
    findings = []
    for task, found in items:
        task.title, *description = _DASH.split(task.title, 1)
        task.detail = "\n".join([*description, task.detail]).strip()
        task.is_linked = linked_id is not None and task.id == linked_id
        if found["status"].lower() not in COMMENT_STATES:
            unknown = msg(
                "Unknown status {status}; use idea, planned, in-progress or done",
                status=shorten(found["status"]),
            )
            findings.append((task.line, unknown))
    for task, found in items:
        needed = (by_id.get(name.strip()) for name in found.get("depends", "").split(",")[:MOST_DEPENDENCIES])
        if not task.finished:
            task.waits_for = tuple(other.title for other in needed if other and not other.finished)
    return findings
