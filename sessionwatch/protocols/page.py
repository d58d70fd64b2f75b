"""A source taken apart, and the document that begins from it."""

from typing import NamedTuple

from sessionwatch.core.progress import Document
from sessionwatch.protocols.markdown.blocks import Finding, split_blocks
from sessionwatch.protocols.markdown.header import Header, read_header
from sessionwatch.protocols.markdown.outline import Part
from sessionwatch.protocols.source import Source


class Page(NamedTuple):
    """Many times the size of the text, so nothing keeps it."""

    lines: list[str]
    header: Header
    body: Part
    findings: list[Finding]


def page_of(source: Source) -> Page:
    lines = source.text.split("\n")
    header = read_header(lines)
    blocks, findings = split_blocks(lines, header.end)
    return Page(lines, header, Part("", 1, 0, blocks), [*source.findings, *header.findings, *findings])


def document_of(source: Source) -> Document:
    return Document(source.file, source.path, source.modified, source.text)
