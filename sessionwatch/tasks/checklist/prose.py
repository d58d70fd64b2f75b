"""What the prose around a list's tasks adds to them.

`apply_holds` gives each task the question or the wait that is written on or under it. `find_uncounted` finds
open work that is written in no countable form. While there is any, a list is not complete.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from sessionwatch.model.text import pattern
from sessionwatch.model.waits import Waits
from sessionwatch.tasks.checklist.holds import (
    Hold,
    TaskIndex,
    is_a_need,
    may_hold,
    names_no_task,
    opens_hold,
    read_hold,
    split_hold,
)
from sessionwatch.tasks.checklist.labels import STATUS_NAMES
from sessionwatch.tasks.checklist.marks import ACTIVE, BLOCKED, DONE, OPEN, Evidence
from sessionwatch.tasks.checklist.nodes import UNFINISHED, Node, Repeats, Stance, flatten, stance_of
from sessionwatch.tasks.files.source import Finding
from sessionwatch.tasks.markdown.blocks import CODE, HEADING, ITEM, ROW, TEXT, Block, BlockKind
from sessionwatch.tasks.markdown.inline import plain, says_no_work, split_field

_LINE = attrgetter("line")

# A box that nobody explained or that was cut off, or an emoji that people use for waiting work.
_UNKNOWN_MARK = pattern(r"\[[^\]]?(?:\] |\]?$)|[🔜📋⏸⏭⭕◻□○⚪🟡🟠🔴🔨🔧🕐⌛]")
_HANDING_OVER = pattern(r"(?i)\b(?:a?wait(?:ing)?|ready (?:for|to)|hand[ -]?(?:off|over))\b|等待|等用户|交付")
_BLOCKERS = pattern(
    r"(?i)\W*(?:(?:current|open) )?(?:blockers?|blocking issues?|(?:当前)?阻[塞碍](?:问题|项)?)\W*$"
)
_HEADS_REMARKS = pattern(
    r"(?i)\b(?:review|summary|results?|decisions?|context|background|overview|about|status|goals?|scope"
    r"|rules?|conventions?|guidelines|principles|constraints|lessons|learn\w+|findings|verification|criteria"
    r"|log|changelog|changes|history|links?|usage|legend|limit\w*|questions|design|architecture|stack)\b"
    r"|[总總小][结結]|回[顾顧]|[结結]果|[决決]策|背景|概[述览覽]|目[标標]|[规規][则則范範]|[约約][定束]|[记記][录錄]"
    r"|日[志誌]|[验驗][证證收]|[链鏈]接|架[构構]"
)
_TELLS_OF_THE_PAST = pattern(r"(?i)\w{2,}(?<!e)ed\b|已")


class HeldLines(NamedTuple):
    claimed: frozenset[int] = frozenset()
    """Lines that belong to a task, so that a question there is not the whole file's."""
    involved: frozenset[int] = frozenset()
    """Lines where a tick may change what is held up, and so needs a new scan."""
    findings: tuple[Finding, ...] = ()


def apply_holds(roots: list[Node], blocks: Sequence[Block]) -> HeldLines:
    """Changes the nodes in place. What is written under a finished task is over."""
    hints = [block for block in blocks if block.kind is not CODE and may_hold(block.text)]
    if not hints:
        return HeldLines()
    nodes = flatten(roots)
    owners = dict.fromkeys(filter(None, (_owner(roots, block.line) for block in hints)))
    involved = {nodes[at - 1].line for block in hints if (at := bisect_right(nodes, block.line, key=_LINE))}
    own = {task: _own_blocks(task, blocks) for task in owners if task.has_steps or not task.is_group}
    # Every title loses its hold before any title is looked up.
    holds = {task: read_hold([*_on_own_line(task, below), *below[1:]]) for task, below in own.items()}
    index = TaskIndex([node for node in nodes if node.has_steps or not node.is_group])
    needs = {task: _apply(task, hold, index) for task, hold in holds.items() if not task.is_over}
    waits = Waits(needs.items())
    for task, named in needs.items():
        task.awaited = (*waits.awaited_by(task), *task.awaited)
        involved.update(other.line for other in flatten(named))
    involved.update(node.line for node in flatten(holds))
    claimed = frozenset(block.line for below in own.values() for block in below)
    return HeldLines(
        claimed, frozenset(involved), tuple((task.line, circle) for task, circle in waits.circles())
    )


def _owner(nodes: list[Node], line: int) -> Node | None:
    """The innermost entry that the line lies in."""
    at = bisect_right(nodes, line, key=_LINE)
    if not at or line > max(nodes[at - 1].line, nodes[at - 1].end):
        return None
    return _owner(nodes[at - 1].children, line) or nodes[at - 1]


def _own_blocks(task: Node, blocks: Sequence[Block]) -> list[Block]:
    """Its own line first, then those under it that are not its children's."""
    start, end = (bisect_right(blocks, line, key=_LINE) for line in (task.line - 1, max(task.line, task.end)))
    own = [block for block in blocks[start:end] if not _owner(task.children, block.line)]
    if task.kind is HEADING:
        # A heading's span runs on into the sections under it, such as a `Needs you` for the whole file.
        return own[: next((at for at, block in enumerate(own) if at and block.kind is HEADING), len(own))]
    return own


def _on_own_line(task: Node, own: list[Block]) -> list[Block]:
    """The holds in its title, its row's cells and its status line. The title loses its own."""
    texts = []
    title, hold = split_hold(task.title)
    if own and hold and f"`{hold[:4]}" not in own[0].text:
        task.title, texts = title, [hold]
    if task.kind is ROW:
        fields = task.detail.split("\n")
    else:
        fields = [plain(block.text) for block in own[1:] if block.kind is not CODE and may_hold(block.text)]
    for text in fields:
        name, value = split_field(text) or ("", "")
        if name in STATUS_NAMES or (task.kind is ROW and opens_hold(value)):
            texts.append(split_hold(value)[1] or value * opens_hold(value))
    return [Block(TEXT, -1, 0, text) for text in texts if text]


def _apply(task: Node, hold: Hold, index: TaskIndex[Node]) -> list[Node]:
    """Returns the tasks that it names."""
    named, unknown = [], []
    for words in hold.waits:
        found = [other for other in index.named(words) if other is not task]
        named += found
        if not found and (task.state is BLOCKED or names_no_task(words)):
            unknown.append(words)
    task.question = hold.question
    task.awaited = tuple(unknown)
    if hold.question or unknown:
        task.state = BLOCKED
    elif named and task.state is BLOCKED:
        task.state = OPEN
    return named


def find_plain_bullets(parent: Node, repeats: Repeats) -> Iterator[Node]:
    """In a file called TODO, a bullet is work unless its heading or its own words say otherwise."""
    for node in parent.children:
        if node.is_task or node.finished or node.stance in (Stance.ASIDE, Stance.DONE):
            continue
        if node.kind is HEADING:
            if node.is_title or not _HEADS_REMARKS.search(node.title[:200]):
                yield from find_plain_bullets(node, repeats)
        elif node.kind is ITEM and not (node.holds_tasks or _is_remark(node) or repeats.has(node)):
            yield node


def _is_remark(item: Node) -> bool:
    words = item.title
    return bool(
        item.is_struck or split_field(words) or says_no_work(words) or _TELLS_OF_THE_PAST.match(words)
    )


def find_uncounted(parent: Node, repeats: Repeats, stance: Stance | None = None) -> Iterator[Node]:
    """`stance` is that of the section which `parent` lies in."""
    stance = parent.stance or stance
    beside = {(node.kind, node.is_step) for node in parent.children if node.is_task or node.holds_tasks}
    for node in parent.children:
        if node.stance is Stance.ASIDE:
            continue
        is_counted = node.is_task or node.holds_tasks
        # Under `Remaining`, even the name of a ticked task says that something is left of it.
        if (
            (calls_itself_unfinished(node) and _has_only_finished_tasks(node))
            or _names_a_blocker(node)
            or (
                not is_counted
                and _is_open_work(node, stance, beside)
                and (stance in UNFINISHED or not repeats.has(node))
            )
        ):
            yield node
        elif node.children:
            # What stands under an entry describes it, and so does a chapter under the file's title.
            is_passed_on = (
                node.kind is HEADING
                and not (node.is_task or node.finished)
                and (stance is Stance.NEXT or not node.holds_tasks)
                and not (parent.is_title or stance is Stance.TASKS)
            )
            yield from find_uncounted(node, repeats, stance if is_passed_on else None)


def calls_itself_unfinished(node: Node) -> bool:
    """A phase whose heading or `Status:` line says that it is in progress or blocked."""
    return node.holds_tasks and not (node.is_task or node.is_title) and node.state in (ACTIVE, BLOCKED)


def _has_only_finished_tasks(node: Node) -> bool:
    return all(it.finished for it in flatten(node.children) if it.is_task)


def _names_a_blocker(node: Node) -> bool:
    if node.kind is not HEADING or node.holds_tasks or not _BLOCKERS.match(node.title):
        return False
    return any(is_a_need(it.title) for it in node.children if not (it.finished or it.is_struck))


def _is_open_work(node: Node, stance: Stance | None, beside: set[tuple[BlockKind, bool]]) -> bool:
    is_beside_tasks = node.kind is ITEM and any(kind is ITEM for kind, _ in beside)
    if is_beside_tasks and _UNKNOWN_MARK.match(node.title):
        return True
    if node.finished or node.is_struck or (node.stance and node.children) or says_no_work(node.title):
        return False
    # A cross as often means "wrong" or "we don't do this".
    if node.state and node.evidence >= Evidence.WORD and not (node.is_crossed or node.stance):
        return True
    if node.kind is HEADING:
        is_bare_step = node.is_step and (HEADING, True) in beside and stance is not Stance.DONE
        is_upcoming = node.is_identified and (stance is Stance.NEXT or stance in UNFINISHED)
        return (is_bare_step or is_upcoming) and not any(child.state is DONE for child in node.children)
    if field := split_field(node.title):
        if stance_of(field[0]) in UNFINISHED:
            return not says_no_work(field[1])
        if stance is not Stance.NEXT and beside:
            return False
    if node.kind is TEXT:
        is_next = stance is Stance.NEXT and not _HANDING_OVER.search(node.title[:200])
        return (is_next or stance in UNFINISHED) and not beside
    return (is_beside_tasks and stance is Stance.TASKS) or stance is Stance.NEXT or stance in UNFINISHED
