"""A source taken apart, and the document that begins from it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from sessionwatch.core.message import msg
from sessionwatch.core.progress import Document
from sessionwatch.core.text import shorten
from sessionwatch.protocols.files.findings import Finding
from sessionwatch.protocols.files.source import Source
from sessionwatch.protocols.parsing.markdown.blocks import split_blocks
from sessionwatch.protocols.parsing.markdown.header import Header, read_header
from sessionwatch.protocols.parsing.markdown.outline import Part, sections

SHOWN_UNCOUNTED = 20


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


def document_of(source: Source) -> Document:
    return Document(
        source.file,
        source.path,
        source.modified,
        source.text,
        is_partial=source.is_damaged,
        notices=source.notices,
    )


def with_uncounted(document: Document, uncounted: Sequence[int], lines: Sequence[str]) -> Document:
    """Marks it as partial, and shows the lines that are the reason."""
    if not uncounted:
        return document
    quoted = [f"{line}: {shorten(lines[line - 1].strip(), 200)}" for line in uncounted[:SHOWN_UNCOUNTED]]
    shown = sections((msg("Open work that is not counted"), quoted))
    return replace(document, is_partial=True, sections=shown + document.sections)
