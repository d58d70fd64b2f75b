"""What holds work up: a question for the user, or another task that it waits for.

Autopilot asks the agent to write `Needs you:` and `Waits for:`. Left to itself, an agent writes `BLOCKED:`,
`Question:` or `阻塞：`, so those are read too. `read_hold` reads the lines of one task, and `read_needs` what
the whole file asks.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Generic, NamedTuple

from sessionwatch.model.progress import Document
from sessionwatch.model.tasks import walk
from sessionwatch.model.text import pattern, shorten
from sessionwatch.model.waits import Entry
from sessionwatch.tasks.checklist.labels import read_label
from sessionwatch.tasks.checklist.marks import marks_with
from sessionwatch.tasks.markdown.blocks import CODE, HEADING, ITEM, TEXT, Block
from sessionwatch.tasks.markdown.inline import plain, says_nothing
from sessionwatch.tasks.markdown.outline import Part

LONGEST_NEED = 1000
MOST_PLACES = 20
MOST_QUESTIONS = 50

# What the whole file asks.
NEEDS_YOU = (
    r"(?:needs?[ -]you(?:r (?:input|decision|attention))?"
    r"|[需等待]要?[你您](?:来|來)?(?:[决決]定|[确確][认認]|[处處]理)?)"
)
_ASKS = pattern(rf"(?i)[^\w`\"“]{{0,6}}{NEEDS_YOU}[*_ ]{{0,3}}(?:[:：][*_ ]{{0,3}}|$)")
_SETTLED = pattern(r"(?i)\W{0,3}(?:(?:resolved|answered)\b|已解[决決除]|已[答回][复覆答])")

LONGEST_LINE = 2000
MOST_LINES = 200
MOST_SEARCHES = 50

# What holds up one task.
_WAITS = r"wait(?:s|ing) (?:for|on)|blocked (?:by|on)|等待"
_ASIDE = r"(?: ?[(（][^()（）]{1,40}[)）])?"
_STUCK = rf"{NEEDS_YOU}|blocked|[已被]?阻塞"
_NAME = (
    rf"(?:(?P<waits>{_WAITS})|(?P<stuck>{_STUCK})"
    r"|blocker|(?:open )?questions?|阻塞原因|[提疑][问問]|待[确確][认認])"
    rf"{_ASIDE}[*_\]】]{{0,3}} ?[:：][*_]{{0,3}} ?"
)
_OPENING = pattern(rf"(?i)(?!\[.\])[^\w`\"“~]{{0,6}}_{{0,2}}{_NAME}")
# Within a line it must stand apart: `Show that it needs you: a badge` asks nothing.
_WITHIN = pattern(rf"(?:^|(?<=[^\w\s`\"“'/-])|(?<= -)|(?<= )(?=[A-Z]|[^ -~])) ?(?i:{_NAME})")
_HINT = pattern(r"(?i)need|block|question|wait|[你您]|阻塞|[问問]|等待|待[确確]")
_ANSWERED = r"(?:answer(?:ed)?|resolved|unblocked|已?(?:[答回][复覆答]|解[决決除])|答)"
_ANSWER = pattern(rf"(?i)(?:^|[^\w\s] ?){_ANSWERED}{_ASIDE}[:：] ?\S")
_OTHER_FIELD = pattern(r"[^:：]{1,24}(?::(?: |$)|：)|\[.\]")
_WORD = pattern(r"[A-Za-z0-9][\w.-]*", re.ASCII)
_ONLY_NUMBERS = pattern(r"(?i)(?:tasks?|任[务務]|and|[\d\s#.,，、和])+")
_TITLE_HEAD = pattern(r"[:：(（]| [-–—] ")


class Hold(NamedTuple):
    question: str | None = None
    waits: tuple[str, ...] = ()
    """What follows each `Waits for:`, as it was written."""


NO_HOLD = Hold()


def read_hold(blocks: Sequence[Block]) -> Hold:
    """From the lines that belong to one task. An answer settles the questions above it."""
    questions: list[str] = []
    waits: list[str] = []
    for text in _paragraphs(blocks[-MOST_LINES:]):
        if found := _OPENING.match(text):
            said = text[found.end() :]
            # `BLOCKED: Waits for: T2` says the same as its second half.
            if inner := _OPENING.match(said):
                found, said = inner, said[inner.end() :]
            if found["waits"]:
                waits += [said] * is_a_need(said)
            elif not _ANSWER.search(said):
                questions.append(said)
        elif _ANSWER.match(text):
            questions.clear()
    return Hold(joined_needs(questions, " "), tuple(waits))


def _paragraphs(blocks: Sequence[Block]) -> Iterator[str]:
    """Each line in plain words. A hold comes with the lines that it wraps onto, or the list under it."""
    first, last, text = None, 0, ""
    for block in blocks:
        if block.kind in (CODE, HEADING) or "~~" in block.text[:30] or block.text[:1] == "`":
            continue
        words = plain(block.text[:LONGEST_LINE])
        if first and block.line == last + 1 and _continues(first, text, block, words):
            text = f"{text} {words}"[:LONGEST_LINE]
        else:
            yield text
            first, text = block if opens_hold(words) else None, words
        last = block.line
    yield text


def _continues(first: Block, text: str, block: Block, words: str) -> bool:
    if _OTHER_FIELD.match(words) or block.depth < first.depth:
        return False
    if block.kind is ITEM:
        return block.depth > first.depth or (first.kind is TEXT and text.endswith((":", "：")))
    # After a whole sentence, a new line is another remark.
    return not (
        text.endswith(tuple("?？.。")) or says_nothing(re.split("[:：]", text, maxsplit=1)[-1] or "x")
    )


def may_hold(text: str) -> bool:
    """A quick test that spares most lines a closer look."""
    return (":" in text or "：" in text) and _HINT.search(text) is not None


def opens_hold(text: str) -> bool:
    """Whether the line begins with one of the names, and so is no task of its own."""
    return _OPENING.match(text) is not None


def split_hold(text: str) -> tuple[str, str]:
    """A task's own line, or its status, as the part before a hold and the hold. Takes plain text."""
    found = _WITHIN.search(text[:LONGEST_LINE]) if may_hold(text) else None
    # A task that is called `Question: which felt?` is there to be worked on.
    if found is None or not (found.start() or found["stuck"]):
        return text, ""
    before, hold = text[: found.start()].rstrip(" ,，;；-–—|·"), text[found.start() :].strip()
    if before.endswith(("(", "（", "[")):
        before, hold = before[:-1].rstrip(), hold.rstrip(")）]")
    return before or text, hold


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


class TaskIndex(Generic[Entry]):
    """Finds the tasks that some words name: by their ids, else by a title."""

    def __init__(self, tasks: Sequence[Entry]) -> None:
        self._tasks = tasks
        self._searches = 0

    def by_id(self, words: str) -> list[Entry]:
        """A bare number counts only where the words are nothing but numbers."""
        names = (word.rstrip(".-").lower() for word in _WORD.findall(words))
        takes_numbers = _ONLY_NUMBERS.fullmatch(_TITLE_HEAD.split(words, 1)[0]) is not None
        wanted = dict.fromkeys(name for name in names if takes_numbers or not name.isdigit())
        return [self._ids[name] for name in wanted if name in self._ids]

    def named(self, words: str) -> list[Entry]:
        text = _folded(words)
        if text in self._titles:
            return [self._titles[text]]
        if found := self.by_id(words):
            return found
        self._searches += 1
        titles = self._titles if self._searches <= MOST_SEARCHES and len(text) > 3 else {}
        quoted = [title for title in titles if len(title) > 3 and title in text]
        whole = [title for title in quoted if not any(title in other for other in quoted if other != title)]
        begun = [title for title in titles if title.startswith(text) and not title[len(text)].isdigit()]
        return [titles[title] for title in whole or (begun if len(begun) == 1 else ())]

    @cached_property
    def _ids(self) -> dict[str, Entry]:
        return {task.id.lower(): task for task in reversed(self._tasks) if task.id}

    @cached_property
    def _titles(self) -> dict[str, Entry]:
        return {_folded(task.title): task for task in reversed(self._tasks)}


def _folded(text: str) -> str:
    return text.strip(" .。\"'“”「」<>").casefold()


def names_no_task(words: str) -> bool:
    """For words that matched none. `the vendor's reply` holds a task up; `T9`, which is gone, does not."""
    return not any(character.isdigit() for character in words)
