"""Which entries are tasks, which are groups, and which are only commentary.

`select_tasks` first takes those with a mark of their own. It then adds those that get a state from where they
stand: in a series, under a heading such as `Remaining`, or as a heading such as `Task 3`.
"""

from collections.abc import Iterator

from sessionwatch.model.tasks import TaskState, heading_name
from sessionwatch.tasks.checklist.marks import (
    ACTIVE,
    BLOCKED,
    CANCELLED,
    DONE,
    OPEN,
    Evidence,
    is_lettered,
    parent_id,
)
from sessionwatch.tasks.checklist.nodes import UNFINISHED, Node, Repeats, Stance, flatten
from sessionwatch.tasks.checklist.prose import find_plain_bullets, find_uncounted
from sessionwatch.tasks.markdown.blocks import HEADING, ITEM, ROW, TEXT, BlockKind
from sessionwatch.tasks.markdown.inline import attributes, says_no_work

STATE_UNDER = {
    Stance.DONE: DONE,
    Stance.OPEN: OPEN,
    Stance.NEXT: OPEN,
    Stance.ACTIVE: ACTIVE,
    Stance.BLOCKED: BLOCKED,
}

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
    _count_series(root, is_formal=is_formal)
    _mark_holders(root)
    repeats = Repeats([node for node in everything if node.is_task or node.holds_tasks])
    _count_sections(root, repeats, is_formal=is_formal)
    _mark_holders(root)
    _mark_task_headings(root, repeats)
    if not _mark_holders(root):
        _count_chapters(root)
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
    if node.is_struck and node.state is CANCELLED:
        return True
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


def _count_series(parent: Node, *, is_formal: bool) -> None:
    """In a series where finished entries get a mark, the ones without are open: `Phase 1 ✅`, `Phase 2`."""
    for node in parent.children:
        if node.children and not node.is_task:
            _count_series(node, is_formal=is_formal)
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


def _series(node: Node) -> tuple[BlockKind, str] | None:
    """Plainly numbered headings make no series: they may be a document's chapters."""
    if node.kind is ROW:
        return None
    if is_lettered(node.id):
        return node.kind, str(node.id)[0]
    if node.is_step:
        return node.kind, "step"
    return (ITEM, "number") if node.kind is ITEM and node.is_identified else None


def _count_sections(root: Node, repeats: Repeats, *, is_formal: bool) -> None:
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


def _mark_task_headings(parent: Node, repeats: Repeats, state: TaskState = OPEN) -> bool:
    """Finds headings such as `Task 3`, and returns whether there is one. Of nested ones, the inner counts.

    The boxes under one are its steps. With none it is a task by itself, in the `state` of its section.
    """
    has_one = False
    for node in parent.children:
        if (
            node.kind is not HEADING
            or node.is_task
            or (node.stance is Stance.ASIDE and not _names_task(node))
        ):
            continue
        is_done = node.stance is Stance.DONE or node.state is DONE
        if _mark_task_headings(node, repeats, DONE if is_done else state):
            has_one = True
        elif not _names_task(node) or (node.is_title and len(parent.children) == 1):
            continue
        elif node.holds_tasks and not _has_only_remarks(node):
            node.has_steps = _are_steps(node)
            has_one |= node.has_steps
        # With no boxes, `Iteration 2` heads a log, and is not `is_step`.
        elif node.is_step and not node.is_label and (node.holds_tasks or not repeats.has(node)):
            _count(node, state)
            has_one = True
    return has_one


def _names_task(heading: Node) -> bool:
    return bool(heading_name(heading.title)) or str(heading.id).startswith("T")


def _has_only_remarks(heading: Node) -> bool:
    """Its steps are unmarked lines such as `Step 2`, so a bullet such as `✅ passes` is what one expects."""
    below = flatten(heading.children)
    has_plain_steps = any(node.is_step and node.state is None for node in below)
    return has_plain_steps and all(
        it.evidence is Evidence.LEADING_EMOJI and not it.is_named for it in below if it.is_task
    )


def _are_steps(heading: Node) -> bool:
    """Under `T1`, boxes with ids of their own, such as `T1.1`, are tasks."""
    boxes = [node for node in flatten(heading.children) if node.evidence is Evidence.CHECKBOX]
    return bool(boxes) and not (heading.id and any(node.id for node in boxes))


def _count_chapters(root: Node) -> None:
    """For a file with no other tasks, whose chapters are ticked off: `## Roof ✅`."""
    title = next((node for node in root.children if node.is_title), root)
    chapters = [node for node in title.children if node.kind is HEADING and not node.stance]
    for node in chapters if _mostly_worded(chapters) else ():
        _count(node, OPEN)


def _count(node: Node, state: TaskState) -> None:
    """What lies under it describes it."""
    node.is_task, node.is_summary, node.holds_tasks = True, False, False
    node.state = DONE if node.is_struck else node.state or state
    for below in flatten(node.children):
        below.is_task = below.holds_tasks = False


def _is_worded(node: Node) -> bool:
    return Evidence.WORD <= node.evidence <= Evidence.EMOJI


def _mostly_worded(nodes: list[Node]) -> bool:
    worded = sum(map(_is_worded, nodes))
    return worded > 1 and 2 * worded >= len(nodes)


def _kept(nodes: list[Node]) -> list[Node]:
    kept = [node for node in nodes if node.is_task or node.holds_tasks]
    for node in kept:
        if node.children:
            node.children = _kept(node.children)
        if not node.is_task:
            node.is_group = True
            node.state = node.state or (STATE_UNDER.get(node.stance) if node.stance else None)
    return kept
