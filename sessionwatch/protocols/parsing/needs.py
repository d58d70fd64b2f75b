"""What a file asks of its user: a `Needs you:` line, or the list under such a heading."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import islice

from sessionwatch.core.patterns import pattern
from sessionwatch.core.progress import Document
from sessionwatch.core.tasks import walk
from sessionwatch.core.text import shorten
from sessionwatch.protocols.parsing.checklist.labels import read_label
from sessionwatch.protocols.parsing.checklist.marks import marks_with
from sessionwatch.protocols.parsing.markdown.blocks import CODE, HEADING, ITEM, TEXT, Block
from sessionwatch.protocols.parsing.markdown.nothing import says_nothing
from sessionwatch.protocols.parsing.markdown.outline import Part

LONGEST_NEED = 1000
MOST_PLACES = 20
MOST_QUESTIONS = 50

NEEDS_YOU = (
    r"(?:needs?[ -]you(?:r (?:input|decision|attention))?"
    r"|[需等待]要?[你您](?:来|來)?(?:[决決]定|[确確][认認]|[处處]理)?)"
)
_ASKS = pattern(rf"(?i)[^\w`\"“]{{0,6}}{NEEDS_YOU}[*_ ]{{0,3}}(?:[:：][*_ ]{{0,3}}|$)")
_SETTLED = pattern(r"(?i)\W{0,3}(?:(?:resolved|answered)\b|已解[决決除]|已[答回][复覆答])")


def joined_needs(texts: Iterable[str], separator: str = "; ") -> str | None:
    """Those that ask for something, on one line of bounded length."""
    return shorten(separator.join(dict.fromkeys(filter(is_a_need, texts))), LONGEST_NEED) or None


def is_a_need(text: str) -> bool:
    label = read_label(text, marks_with())
    is_ticked = label.state and label.state.finished and not text.startswith(label.title[:1])
    return not (is_ticked or says_nothing(text) or _SETTLED.match(text))


def asked_in(text: str) -> str | None:
    """What follows `Needs you:`, if the text begins so."""
    found = _ASKS.match(text)
    return text[found.end() :] if found else None


def read_needs(body: Part, claimed: Collection[int] = ()) -> tuple[list[str], list[Block]]:
    """What is asked apart from the `claimed` lines, which are tasks' own, and the blocks that say it."""
    places = list(_places(body, claimed))
    asked = [text for place in places for text in _texts(place) if is_a_need(text)]
    return asked, [block for place in places for block in place]


def with_questions(document: Document, general: Iterable[str], separator: str = "; ") -> Document:
    """Gives it the questions that belong to no task, and sums up those and its tasks' in `needs_you`."""
    questions = tuple(shorten(text, LONGEST_NEED) for text in islice(dict.fromkeys(general), MOST_QUESTIONS))
    of_tasks = (task.question for task in walk(document.tasks) if task.question)
    needs_you = joined_needs([*questions, *islice(of_tasks, MOST_QUESTIONS)], separator)
    return replace(document, general_questions=questions, needs_you=needs_you)


def _places(body: Part, claimed: Collection[int]) -> Iterator[list[Block]]:
    blocks = body.blocks
    starts = [
        index
        for index, block in enumerate(blocks)
        if block.kind is not CODE and _ASKS.match(block.text) and block.line not in claimed
    ]
    for start in starts[:MOST_PLACES]:
        place = [blocks[start]]
        for block in blocks[start + 1 : start + 50]:
            if not _belongs(block, place):
                break
            place.append(block)
        yield place


def _belongs(block: Block, place: list[Block]) -> bool:
    first = place[0]
    if block.kind is HEADING or first.kind is HEADING:
        return block.kind is not HEADING
    if first.kind is ITEM:
        return block.depth > first.depth
    is_adjacent = block.line == place[-1].line + 1
    if is_adjacent and _ASKS.match(block.text):
        return False
    return is_adjacent or (len(place) == 1 and block.kind is ITEM and not asked_in(first.text))


def _texts(place: list[Block]) -> list[str]:
    first, *rest = Part("", 1, 0, place).entries
    if said := asked_in(first.text):
        return [] if (asked_in(place[0].text) or "").startswith("~~") else [said]
    struck = {block.line for block in place if block.text.startswith("~~")}
    listed = [entry for entry in rest if entry.kind is ITEM] or [e for e in rest if e.kind is TEXT][:1]
    margin = min((entry.depth for entry in listed), default=0)
    asked = (entry for entry in listed if entry.depth == margin and entry.line not in struck)
    return [entry.text.removeprefix("[ ] ") for entry in asked]
