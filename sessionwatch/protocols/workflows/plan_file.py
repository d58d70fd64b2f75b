"""A free-form plan: its tasks, next items, notes and date stamp."""

from dataclasses import replace
from pathlib import Path

from sessionwatch.core.message import msg
from sessionwatch.core.text import shorten
from sessionwatch.protocols.files.project import Project
from sessionwatch.protocols.files.source import Source
from sessionwatch.protocols.parsing.checklist.labels import read_label
from sessionwatch.protocols.parsing.checklist.marks import marks_with
from sessionwatch.protocols.parsing.checklist.nodes import freeze, task_nodes
from sessionwatch.protocols.parsing.markdown.blocks import CODE, ITEM, TEXT
from sessionwatch.protocols.parsing.markdown.inline import plain, split_field
from sessionwatch.protocols.parsing.markdown.nothing import says_no_work
from sessionwatch.protocols.parsing.markdown.outline import Part, sections
from sessionwatch.protocols.parsing.page import document_of, page_of
from sessionwatch.protocols.parsing.roadmap import read_roadmap_items
from sessionwatch.protocols.workflows.parsed import Parsed
from sessionwatch.protocols.workflows.task_file import amend_ticks, scan_page, with_remarks

_NEXT = ("next", "up next", "下一步", "待完成", "待续", "待續", "接下来", "接下來", "后续工作")
_NOTES = ("session notes", "session note", "notes", "会话备注", "會話備註", "备注", "備註")
_STAMP = (
    *("last session", "last updated", "updated", "session date"),
    *("最后会话", "最後會話", "上次会话", "会话日期", "最后更新", "最後更新", "更新时间", "更新日期"),
)
_SHOWN_LINES = 200


def read_plan(project: Project, path: Path | None) -> Parsed:
    return project.parse(path, parse_plan, amend=amend_ticks) if path else Parsed()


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
        document_of(source), tasks=freeze(roots), next_step=first_unfinished(upcoming), sections=shown
    )
    quoted = (block for part in (upcoming, *notes) for block in part.blocks)
    document, dialect = with_remarks(document, page, dialect, quoted)
    return Parsed(document, source.problems(findings), dialect)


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
