"""Open work that is written in no countable form. While there is any, a list is not complete."""

from collections.abc import Iterator

from sessionwatch.core.patterns import pattern
from sessionwatch.protocols.parsing.checklist.marks import ACTIVE, BLOCKED, DONE, Evidence
from sessionwatch.protocols.parsing.checklist.nodes import Node, flatten
from sessionwatch.protocols.parsing.checklist.repeats import Repeats
from sessionwatch.protocols.parsing.checklist.stances import UNFINISHED, Stance, stance_of
from sessionwatch.protocols.parsing.markdown.blocks import HEADING, ITEM, TEXT, BlockKind
from sessionwatch.protocols.parsing.markdown.inline import split_field
from sessionwatch.protocols.parsing.markdown.nothing import says_no_work
from sessionwatch.protocols.parsing.needs import is_a_need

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
