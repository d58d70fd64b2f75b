"""Any Markdown file of tasks. Read as a plan, it also gives its next items, notes and date stamp."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from sessionwatch.model.progress import Document
from sessionwatch.model.text import msg, pattern, shorten
from sessionwatch.tasks.checklist.holds import opens_hold, read_needs, with_questions
from sessionwatch.tasks.checklist.labels import read_label
from sessionwatch.tasks.checklist.marks import marks_with
from sessionwatch.tasks.checklist.nodes import Node, freeze, task_nodes
from sessionwatch.tasks.checklist.plan import Parsed, read_roadmap_items
from sessionwatch.tasks.checklist.scanner import Dialect, scan, with_ticks
from sessionwatch.tasks.files.project import Project
from sessionwatch.tasks.files.source import Finding, Source
from sessionwatch.tasks.markdown.blocks import CODE, HEADING, ITEM, TEXT, Block
from sessionwatch.tasks.markdown.inline import plain, says_no_work, split_field
from sessionwatch.tasks.markdown.outline import (
    ParsedFile,
    Part,
    document_of,
    page_of,
    sections,
    with_uncounted,
)
from sessionwatch.tasks.workflows.table import KIRO, MARKDOWN, Workflow

_UNIQUE_ID = pattern(r"T-?[0-9]|r_")

# The headings and fields of a free-form plan.
_NEXT = ("next", "up next", "下一步", "待完成", "待续", "待續", "接下来", "接下來", "后续工作")
_NOTES = ("session notes", "session note", "notes", "会话备注", "會話備註", "备注", "備註")
_STAMP = (
    *("last session", "last updated", "updated", "session date"),
    *("最后会话", "最後會話", "上次会话", "会话日期", "最后更新", "最後更新", "更新时间", "更新日期"),
)
_SHOWN_LINES = 200


def read_todo(
    project: Project, path: Path | None, linked_id: str | None = None, workflow: Workflow | None = None
) -> Parsed:
    """`workflow` is the one whose place the file lies in, which may have marks of its own."""
    return project.parse(path, parse_todo, linked_id, workflow, amend=amend_ticks) if path else Parsed()


def read_plan(project: Project, path: Path | None) -> Parsed:
    return project.parse(path, parse_plan, amend=amend_ticks) if path else Parsed()


def parse_todo(source: Source, linked_id: str | None, workflow: Workflow | None = None) -> Parsed:
    if not source.is_readable:
        return Parsed(None, source.problems(source.findings))
    page = page_of(source)
    roots, findings, dialect = scan_page(source, page, workflow)
    tasks = task_nodes(roots)
    findings += read_roadmap_items(tasks, linked_id) + _repeated_ids(tasks)
    document = replace(document_of(source, page), tasks=freeze(roots))
    document, dialect = with_remarks(document, page, dialect)
    return Parsed(document, source.problems(findings), dialect)


def parse_plan(source: Source) -> Parsed:
    if not source.is_readable:
        return Parsed(None, source.problems(source.findings))
    page = page_of(source)
    roots, findings, dialect = scan_page(source, page)
    findings += read_roadmap_items(task_nodes(roots), None)
    upcoming = next_items(page.body)
    notes = page.body.parts(*_NOTES)
    stamp = _date_stamp(page.body)
    shown = sections(
        (msg("Next items"), upcoming.lines),
        *((part.title, part.lines) for part in notes),
        (msg("Last session"), [stamp] if stamp else []),
    )
    document = replace(
        document_of(source, page), tasks=freeze(roots), next_step=first_unfinished(upcoming), sections=shown
    )
    quoted = (block for part in (upcoming, *notes) for block in part.blocks)
    document, dialect = with_remarks(document, page, dialect, quoted)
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


def next_items(body: Part) -> Part:
    upcoming = body.part(*_NEXT)
    return replace(upcoming, blocks=upcoming.blocks[:_SHOWN_LINES])


def first_unfinished(part: Part) -> str | None:
    """The first list item that is still to do or, with no list, the first paragraph."""
    entries = [entry for entry in part.entries if entry.kind is ITEM]
    for entry in entries or [entry for entry in part.entries if entry.kind is TEXT]:
        label = read_label(entry.text, marks_with())
        is_aside = label.title.startswith(("(", "（")) and label.title.endswith((")", "）"))
        if not (is_aside or says_no_work(label.title) or (label.state and label.state.finished)):
            return f"{label.id or ''} {label.title}".strip()
    return None


def _date_stamp(body: Part) -> str | None:
    """It stands near the top or at the very end."""
    for block in (*body.blocks[:15], *body.blocks[-5:]):
        field = split_field(plain(block.text)) if block.kind is not CODE else None
        if field and field[0] in _STAMP and field[1]:
            return shorten(field[1], 200)
    return None
