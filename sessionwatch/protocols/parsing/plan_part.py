"""The tasks under a session file's `Plan` heading, kept from one reading to the next.

An agent ticks a task and rewrites its notes in one edit. The notes are short and are read afresh;
the plan may be long, and is scanned again only if more than its marks has changed.
"""

from collections.abc import Iterator, Sequence
from itertools import chain

from sessionwatch.core.tasks import Task
from sessionwatch.protocols.parsing.active import mark_active
from sessionwatch.protocols.parsing.checklist.nodes import flatten, freeze, task_nodes
from sessionwatch.protocols.parsing.checklist.repeats import Repeats
from sessionwatch.protocols.parsing.checklist.scanner import scan
from sessionwatch.protocols.parsing.checklist.stances import UNFINISHED, Stance, stance_of
from sessionwatch.protocols.parsing.checklist.ticks import changed_lines, read_tick
from sessionwatch.protocols.parsing.markdown.blocks import HEADING, Block
from sessionwatch.protocols.parsing.markdown.outline import Part


class PlanPart:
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
