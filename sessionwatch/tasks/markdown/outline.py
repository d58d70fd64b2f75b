"""A Markdown file as parts under headings, and the `Document` that begins from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from sessionwatch.model.progress import Document, Section
from sessionwatch.model.text import Words, msg, pattern, shorten
from sessionwatch.tasks.files.source import Finding, Source
from sessionwatch.tasks.markdown.blocks import (
    CODE,
    EXAMPLE_LANGUAGES,
    HEADING,
    ITEM,
    ROW,
    TEXT,
    Block,
    per_line,
    split_blocks,
)
from sessionwatch.tasks.markdown.data import Header, read_header
from sessionwatch.tasks.markdown.inline import plain, says_nothing, split_field

LONGEST_ENTRY = 2000
MOST_LINES = 1000
MOST_SECTIONS = 50

SHOWN_UNCOUNTED = 20

_OPEN_BOX = pattern(r" *+(?:[-*+]|[0-9]{1,4}[.)]) *+(?:\[[ ~/>!]?\]|[⏳🔄⬜⛔]) *\S")


@dataclass(frozen=True)
class Part:
    title: str
    line: int
    level: int
    blocks: Sequence[Block]

    def parts(self, *names: str) -> list["Part"]:
        """The outermost parts whose heading begins with one of these lower-case names, or all of them."""
        found, resume = [], 0
        for position, (index, title) in enumerate(self._headings):
            if index < resume or (names and (index == self._title or not _is_named(title, names))):
                continue
            heading, resume = self.blocks[index], len(self.blocks)
            for later in range(position + 1, len(self._headings)):
                if self.blocks[self._headings[later][0]].depth <= heading.depth:
                    resume = self._headings[later][0]
                    break
            found.append(Part(title, heading.line, heading.depth, self.blocks[index + 1 : resume]))
        return found

    def part(self, *names: str) -> "Part":
        """The first such part, or an empty one."""
        return next(iter(self.parts(*names)), Part("", 1, 0, ()))

    @cached_property
    def _headings(self) -> list[tuple[int, str]]:
        return [
            (index, _entry_text(block.text, False))
            for index, block in enumerate(self.blocks)
            if block.kind is HEADING
        ]

    @cached_property
    def _title(self) -> int | None:
        """A file called `# Notes app` is not one long part named Notes."""
        top = [index for index, _ in self._headings if self.blocks[index].depth == 1]
        return top[0] if len(top) == 1 and len(self._headings) > 1 else None

    @cached_property
    def opening(self) -> "Part":
        """What comes before the first heading below the title."""
        end = next((index for index, _ in self._headings if self.blocks[index].depth > 1), len(self.blocks))
        return Part(self.title, self.line, self.level, self.blocks[:end])

    @cached_property
    def entries(self) -> list[Block]:
        """The blocks in plain words, with each wrapped list item or paragraph on one line."""
        return [
            Block(kind, line, depth, _entry_text(" ".join(texts), kind is CODE), comment, numbered)
            for (kind, line, depth, _, comment, numbered), texts in self._runs()
        ]

    def _runs(self) -> Iterator[tuple[Block, list[str]]]:
        first, texts = None, []
        for block in self.blocks:
            if first and _continues(first, len(texts), block):
                texts.append(block.text)
                continue
            if first:
                yield first, texts
            first, texts = block, [block.text]
        if first:
            yield first, texts

    @property
    def lines(self) -> tuple[str, ...]:
        return tuple(
            " " * min(entry.depth, 8) + entry.text if entry.kind is ITEM else entry.text
            for entry in self.entries
            if entry.text.strip("|-: ")
        )

    @property
    def first_entry(self) -> str | None:
        said = (entry.text for entry in self.entries if entry.kind in (ITEM, TEXT))
        return next((text for text in said if not says_nothing(text)), None)

    def field(self, *names: str) -> str | None:
        """The value of the first `Name: value` line with one of these lower-case names."""
        fields = (split_field(entry.text) for entry in self.entries if entry.kind is not CODE)
        return next((field[1] for field in fields if field and field[0] in names and field[1]), None)


class ParsedFile(NamedTuple):
    """Many times the size of the text, so nothing keeps it."""

    lines: list[str]
    header: Header
    body: Part
    findings: list[Finding]


def page_of(source: Source) -> ParsedFile:
    lines = source.text.split("\n")
    header = read_header(lines)
    blocks, findings = split_blocks(lines, header.end)
    return ParsedFile(lines, header, Part("", 1, 0, blocks), [*source.findings, *header.findings, *findings])


def document_of(source: Source, page: ParsedFile | None = None) -> Document:
    """A document with no tasks yet. Give the `page` of a Markdown list."""
    return Document(
        source.file,
        source.path,
        source.modified,
        source.text,
        is_partial=source.is_damaged,
        notices=source.notices,
        hidden=source.problems(_hidden_boxes(page.body.blocks)) if page else (),
    )


def _hidden_boxes(blocks: Sequence[Block]) -> Iterator[Finding]:
    """Two stray fences pair up as a code block would, so only the user can tell which it is."""
    code = (it for it in blocks if it.kind is CODE and it.comment not in EXAMPLE_LANGUAGES)
    # The lines of one code block follow each other, so they keep one distance from their count.
    for _, run in groupby(enumerate(code), lambda each: each[1].line - each[0]):
        lines = [block for _, block in run]
        if boxes := [block.line for block in lines if _OPEN_BOX.match(block.text)]:
            yield (
                boxes[0],
                msg(
                    "Open boxes between the fences on lines {first} and {last} are not counted ({count}). "
                    "Delete a stray fence, or name an example's language as markdown",
                    first=lines[0].line - 1,
                    last=lines[-1].line + 1,
                    count=len(boxes),
                ),
            )


def with_uncounted(document: Document, uncounted: Sequence[int], lines: Sequence[str]) -> Document:
    """Marks it as partial, and shows the lines that are the reason."""
    if not uncounted:
        return document
    quoted = [f"{line}: {shorten(lines[line - 1].strip(), 200)}" for line in uncounted[:SHOWN_UNCOUNTED]]
    shown = sections((msg("Open work that is not counted"), quoted))
    return replace(document, is_partial=True, sections=shown + document.sections)


@per_line
def _entry_text(text: str, is_code: bool) -> str:
    return shorten(text if is_code else plain(text[: 2 * LONGEST_ENTRY]), LONGEST_ENTRY)


def _continues(first: Block, length: int, block: Block) -> bool:
    if block.kind not in (TEXT, ROW) or first.kind not in (ITEM, TEXT) or block.line != first.line + length:
        return False
    if first.kind is ITEM:
        return block.depth > first.depth
    return block.kind is TEXT and not split_field(plain(block.text[:60]))


def _is_named(title: str, names: tuple[str, ...]) -> bool:
    """A heading may have an emoji or a number before its name, and anything but more letters after it."""
    start = next((index for index, character in enumerate(title[:12]) if character.isalpha()), 0)
    words = title[start : start + 40].casefold()
    return words.startswith(names) and any(
        words.startswith(name) and not (name.isascii() and words[len(name) :].removeprefix(".")[:1].isalnum())
        for name in names
    )


def sections(*candidates: tuple[Words, Sequence[Words]]) -> tuple[Section, ...]:
    """The sections that have something to show, each no longer than a screen can bear."""
    filled = [(title, lines) for title, lines in candidates if lines]
    return tuple(Section(title, _bounded(lines)) for title, lines in filled[:MOST_SECTIONS])


def _bounded(lines: Sequence[Words]) -> tuple[Words, ...]:
    """The middle goes, since a log may have its newest entry at either end."""
    if (extra := len(lines) - MOST_LINES) > 0:
        half = MOST_LINES // 2
        return *lines[:half], msg("… {count} more lines", count=extra), *lines[-half:]
    return tuple(lines)
