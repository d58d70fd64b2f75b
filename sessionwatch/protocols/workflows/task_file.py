"""Any Markdown file of tasks."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from sessionwatch.core.message import msg
from sessionwatch.core.patterns import pattern
from sessionwatch.core.progress import Document
from sessionwatch.core.text import shorten
from sessionwatch.protocols.files.findings import Finding
from sessionwatch.protocols.files.project import Project
from sessionwatch.protocols.files.source import Source
from sessionwatch.protocols.parsing.checklist.nodes import Node, freeze, task_nodes
from sessionwatch.protocols.parsing.checklist.scanner import scan
from sessionwatch.protocols.parsing.checklist.ticks import Dialect, with_ticks
from sessionwatch.protocols.parsing.holds import opens_hold
from sessionwatch.protocols.parsing.markdown.blocks import HEADING, ITEM, TEXT, Block
from sessionwatch.protocols.parsing.needs import read_needs, with_questions
from sessionwatch.protocols.parsing.page import ParsedFile, document_of, page_of, with_uncounted
from sessionwatch.protocols.parsing.roadmap import read_roadmap_items
from sessionwatch.protocols.workflows.parsed import Parsed
from sessionwatch.protocols.workflows.table import KIRO, MARKDOWN, Workflow

_UNIQUE_ID = pattern(r"T-?[0-9]|r_")


def read_todo(
    project: Project, path: Path | None, linked_id: str | None = None, workflow: Workflow | None = None
) -> Parsed:
    """`workflow` is the one whose place the file lies in, which may have marks of its own."""
    return project.parse(path, parse_todo, linked_id, workflow, amend=amend_ticks) if path else Parsed()


def parse_todo(source: Source, linked_id: str | None, workflow: Workflow | None = None) -> Parsed:
    if not source.is_readable:
        return Parsed(None, source.problems(source.findings))
    page = page_of(source)
    roots, findings, dialect = scan_page(source, page, workflow)
    tasks = task_nodes(roots)
    findings += read_roadmap_items(tasks, linked_id) + _repeated_ids(tasks)
    document = replace(document_of(source), tasks=freeze(roots))
    document, dialect = with_remarks(document, page, dialect)
    return Parsed(document, source.problems(findings), dialect)


def with_remarks(
    document: Document, page: ParsedFile, dialect: Dialect, quoted: Iterable[Block] = ()
) -> tuple[Document, Dialect]:
    """Adds what any list may hold beside its tasks. `quoted` is what the document already shows of it."""
    asked, asking = read_needs(page.body, dialect.claimed)
    document = with_uncounted(with_questions(document, asked), dialect.uncounted, page.lines)
    return document, dialect._replace(quoted=dialect.quoted.union(it.line for it in (*quoted, *asking)))


def amend_ticks(parsed: Parsed, old: Source, new: Source) -> Parsed | None:
    if not (parsed.document and parsed.dialect and new.is_readable) or old.findings != new.findings:
        return None
    tasks = with_ticks(parsed.document.tasks, old.text, new.text, parsed.dialect)
    if not tasks:
        return None
    return parsed._replace(
        document=replace(parsed.document, modified=new.modified, text=new.text, tasks=tasks)
    )


def scan_page(
    source: Source, page: ParsedFile, workflow: Workflow | None = None
) -> tuple[list[Node], list[Finding], Dialect]:
    is_kiro = any(part.casefold() == ".kiro" for part in source.path.parts)  # even if named as the plan
    workflow = workflow or (KIRO if is_kiro else Workflow(MARKDOWN, ()))
    name = source.path.stem.casefold()
    roots, findings, dialect = scan(
        page.body.blocks,
        page.lines,
        dict(workflow.marks),
        is_todo_file=name == "todo",
        optional=workflow.optional,
    )
    if (
        name in ("todo", "todolist")
        and not roots
        and sum(block.kind is ITEM for block in page.body.blocks) > 1
    ):
        # The file's name serves as its heading.
        listed = (
            block._replace(depth=block.depth + 1)
            for block in page.body.blocks
            if block.kind in (HEADING, ITEM)
            or (block.kind is TEXT and (block.depth or opens_hold(block.text)))
        )
        roots, findings, dialect = scan([Block(HEADING, 0, 1, "Todo"), *listed], page.lines)
    return roots, page.findings + findings, dialect


def _repeated_ids(tasks: list[Node]) -> list[Finding]:
    """Plain numbers may start again under each heading; `T1.2.3` and `r_k8x2m` may not."""
    first_lines: dict[str, int] = {}
    findings = []
    for task in tasks:
        if not task.id or not _UNIQUE_ID.match(task.id):
            continue
        if (first := first_lines.setdefault(task.id, task.line)) != task.line:
            repeated = msg("Duplicate id {id}, first used on line {line}", id=shorten(task.id), line=first)
            findings.append((task.line, repeated))
    return findings
