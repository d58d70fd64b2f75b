"""Any file of tasks, and which one fills the Todo pane."""

from dataclasses import replace
from pathlib import Path

from sessionwatch.core.choice import FileChoice
from sessionwatch.core.message import msg
from sessionwatch.core.patterns import pattern
from sessionwatch.core.tasks import TaskState
from sessionwatch.protocols.files.newest import newest_folder
from sessionwatch.protocols.files.project import Project, modified
from sessionwatch.protocols.files.source import Source
from sessionwatch.protocols.formats.protocol import Parsed
from sessionwatch.protocols.parsing.checklist.nodes import Node, freeze, task_nodes
from sessionwatch.protocols.parsing.checklist.scanner import scan
from sessionwatch.protocols.parsing.checklist.ticks import Dialect, with_ticks
from sessionwatch.protocols.parsing.markdown.blocks import Finding
from sessionwatch.protocols.parsing.page import ParsedFile, document_of, page_of
from sessionwatch.protocols.parsing.roadmap import read_roadmap_items

TODOLIST = "docs/todolist.md"
SPEC_FOLDERS = ("specs", ".kiro/specs", "openspec/changes")

_KIRO = {"[-]": TaskState.ACTIVE}
_UNIQUE_ID = pattern(r"T-?[0-9]|r_")


def find_todo(
    project: Project, choice: FileChoice, plan: Path | None, own: Path | None = None
) -> Path | None:
    """`own` is the protocol's list, which comes after the todolist and before the generic ones."""
    if choice.todo:
        return choice.todo
    found = project.find(TODOLIST) or own or _newest_spec(project) or project.first("TODO.md", "ROADMAP.md")
    return None if found == plan else found


def _newest_spec(project: Project) -> Path | None:
    folders = (newest_folder(project, parent, ("tasks.md",)) for parent in SPEC_FOLDERS)
    lists = (project.find("tasks.md", folder) for folder in folders if folder)
    return max(lists, key=modified, default=None)


def read_todo(project: Project, path: Path | None, linked_id: str | None = None) -> Parsed:
    return project.parse(path, parse_todo, linked_id, amend=_amend) if path else Parsed()


def parse_todo(source: Source, linked_id: str | None) -> Parsed:
    if not source.is_readable:
        return Parsed(None, source.problems(source.findings))
    roots, findings, dialect = scan_page(source, page_of(source))
    tasks = task_nodes(roots)
    findings += read_roadmap_items(tasks, linked_id) + _repeated_ids(tasks)
    return Parsed(replace(document_of(source), tasks=freeze(roots)), source.problems(findings), dialect)


def _amend(parsed: Parsed, old: Source, new: Source) -> Parsed | None:
    if not (parsed.document and parsed.dialect and new.is_readable) or old.findings != new.findings:
        return None
    tasks = with_ticks(parsed.document.tasks, old.text, new.text, parsed.dialect)
    return parsed._replace(document=replace(document_of(new), tasks=tasks)) if tasks else None


def scan_page(source: Source, page: ParsedFile) -> tuple[list[Node], list[Finding], Dialect]:
    is_kiro = any(part.casefold() == ".kiro" for part in source.path.parts)
    roots, findings, dialect = scan(page.body.blocks, page.lines, _KIRO if is_kiro else None)
    return roots, page.findings + findings, dialect


def _repeated_ids(tasks: list[Node]) -> list[Finding]:
    """Plain numbers may start again under each heading; `T1.2.3` and `r_k8x2m` may not."""
    first_lines: dict[str, int] = {}
    findings = []
    for task in tasks:
        if not task.id or not _UNIQUE_ID.match(task.id):
            continue
        if (first := first_lines.setdefault(task.id, task.line)) != task.line:
            repeated = msg("Duplicate id {id}, first used on line {line}", id=task.id, line=first)
            findings.append((task.line, repeated))
    return findings
