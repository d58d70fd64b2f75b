"""A source taken apart, and the document that begins from it."""

from typing import NamedTuple

from sessionwatch.core.progress import Document
from sessionwatch.protocols.files.source import Source
from sessionwatch.protocols.parsing.markdown.blocks import Finding, split_blocks
from sessionwatch.protocols.parsing.markdown.header import Header, read_header
from sessionwatch.protocols.parsing.markdown.outline import Part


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
    return Document(source.file, source.path, source.modified, source.text)
