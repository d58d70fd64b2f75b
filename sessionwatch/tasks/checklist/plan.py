"""The checklists of session files and roadmaps, and `Parsed`, which every reader of a list returns.

A session file keeps its tasks under `Plan`, and names the active one in a line such as `Working on: …`.
A roadmap item keeps its id, status and dependencies in a comment.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from sessionwatch.model.progress import Document
from sessionwatch.model.tasks import Task
from sessionwatch.model.text import Problem, msg, pattern, shorten
from sessionwatch.model.waits import Waits
from sessionwatch.tasks.checklist.marks import ACTIVE, BLOCKED, OPEN
from sessionwatch.tasks.checklist.nodes import (
    UNFINISHED,
    Node,
    Repeats,
    Stance,
    flatten,
    freeze,
    stance_of,
    task_nodes,
)
from sessionwatch.tasks.checklist.scanner import Dialect, changed_lines, read_tick, scan
from sessionwatch.tasks.checklist.selection import COMMENT_STATES
from sessionwatch.tasks.files.source import Finding
from sessionwatch.tasks.markdown.blocks import HEADING, Block
from sessionwatch.tasks.markdown.inline import attributes
from sessionwatch.tasks.markdown.outline import Part

_HEAD_END = pattern(r"[:：(（]| [-–—] ")
_WORD = pattern(r"[\w.-]+", re.ASCII)

MOST_DEPENDENCIES = 100

_DASH = pattern(" [-–—] ")


class PlanPart:
    """The tasks under a session file's `Plan` heading, kept from one reading to the next.

    An agent ticks a task and rewrites its notes in one edit. The notes are short and are read afresh;
    the plan may be long, and is scanned again only if more than its marks has changed.
    """

    def __init__(self, blocks: Sequence[Block], lines: list[str], *, has_heading: bool) -> None:
        """With no heading, the blocks are the whole of a free-form file."""
        self.has_heading = has_heading
        self.roots, self.findings, self._dialect = scan(
            blocks, lines, None, Stance.TASKS if has_heading else None
        )
        self._nodes = flatten(self.roots)
        self.tasks = [node for node in self._nodes if not node.is_group]
        self._written = {task.line: task.state for task in self.tasks}
        self._by_line = {task.line: task for task in self.tasks}
        self._marked: list[int] = []
        self._blocks, self._lines = blocks, _span(blocks, lines)
        self._repeats = Repeats(self._nodes)

    def follow(self, blocks: Sequence[Block], lines: list[str]) -> bool:
        """Takes on the new text if it differs only by ticks."""
        span = _span(blocks, lines)
        changed, moved = changed_lines(self._lines, span), changed_lines(self._blocks, blocks)
        if changed is None or moved is None or not blocks:
            return False
        ticks = {blocks[0].line + at: read_tick(self._lines[at], span[at], self._dialect) for at in changed}
        if not self._dialect.quoted.isdisjoint(ticks):
            return False
        if any(self._blocks[at].line != blocks[at].line or blocks[at].line not in ticks for at in moved):
            return False
        if not all(states and self._written.get(line) is states[0] for line, states in ticks.items()):
            return False
        written = self._written | {line: states[1] for line, states in ticks.items() if states}
        open_lines = (line for line, state in written.items() if not (state and state.finished))
        if self._dialect.may_change_what_is_uncounted(ticks, open_lines):
            return False
        self._written = written
        for line in (*ticks, *self._marked):
            self._by_line[line].state = self._written[line]
        self._blocks, self._lines, self._marked = blocks, span, []
        return True

    @property
    def claimed(self) -> frozenset[int]:
        """The lines whose questions belong to a task."""
        return self._dialect.claimed

    def mark_active(self, named: str | None) -> None:
        if chosen := mark_active(self._nodes, named):
            self._marked.append(chosen.line)

    def freeze(self) -> tuple[Task, ...]:
        return freeze(self.roots)

    def uncounted(self, body: Part, lines: list[str], known: Sequence[Part]) -> list[int]:
        """Lines of open work within the plan, or in a chapter that is none of the `known` ones."""
        found = set(self._dialect.uncounted)
        known_lines = {part.line for part in known}
        for chapter in _chapters(body) if self.has_heading else ():
            stance = stance_of(chapter.title)
            if chapter.line not in known_lines and stance is not Stance.ASIDE:
                roots, _, dialect = scan(
                    [Block(HEADING, chapter.line, 2, chapter.title), *chapter.blocks], lines
                )
                left = (task for task in task_nodes(roots) if not task.finished)
                found.update(
                    task.line for task in left if stance in UNFINISHED or not self._repeats.has(task)
                )
                found.update(dialect.uncounted)
        return sorted(found)


class Parsed(NamedTuple):
    """One list as it was read. Readers report faults here, and never raise them."""

    document: Document | None = None
    """None if the file could not be read at all."""
    problems: tuple[Problem, ...] = ()
    dialect: Dialect | None = None
    """How a Markdown file's marks were read. With it, a later tick is applied without a new scan."""
    plan: PlanPart | None = None
    """A session file's scanned plan, which is kept for the same purpose."""


def read_plan_part(
    plans: Sequence[Part], body: Part, lines: list[str], earlier: PlanPart | None = None
) -> PlanPart:
    """The tasks in `plans` or, with none, in the whole body. `earlier` may be changed and returned."""
    blocks = list(chain.from_iterable(plan.blocks for plan in plans)) if plans else body.blocks
    if earlier and earlier.has_heading == bool(plans) and earlier.follow(blocks, lines):
        return earlier
    return PlanPart(blocks, lines, has_heading=bool(plans))


def _span(blocks: Sequence[Block], lines: list[str]) -> list[str]:
    return lines[blocks[0].line - 1 : blocks[-1].line] if blocks else []


def _chapters(body: Part) -> Iterator[Part]:
    outermost = body.parts()
    for part in outermost:
        yield from part.parts() if part.level == 1 and len(outermost) == 1 else [part]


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
    named = ((task, found.get("depends", "").split(",")[:MOST_DEPENDENCIES]) for task, found in items)
    waits = Waits((task, filter(None, map(by_id.get, map(str.strip, names)))) for task, names in named)
    for task, _ in items:
        task.waits_for = waits.titles(task)
    return findings + [(task.line, circle) for task, circle in waits.circles()]
