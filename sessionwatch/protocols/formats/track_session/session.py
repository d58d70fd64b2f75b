"""The text of `SESSION_PROGRESS.md`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from sessionwatch.core.message import Problem, msg
from sessionwatch.core.progress import Document
from sessionwatch.protocols.files.source import Source
from sessionwatch.protocols.formats.plan_file import first_unfinished, next_items
from sessionwatch.protocols.formats.track_session.bench import read_bench_note
from sessionwatch.protocols.formats.track_session.dependencies import check_id, link_tasks
from sessionwatch.protocols.parsing.active import mark_active
from sessionwatch.protocols.parsing.checklist.nodes import Node, freeze, task_nodes
from sessionwatch.protocols.parsing.checklist.scanner import scan
from sessionwatch.protocols.parsing.markdown.blocks import CODE, Finding
from sessionwatch.protocols.parsing.markdown.header import Header
from sessionwatch.protocols.parsing.markdown.inline import attributes, shorten
from sessionwatch.protocols.parsing.markdown.outline import Part, says_nothing, sections
from sessionwatch.protocols.parsing.page import ParsedFile, document_of, page_of

STATUSES = ("in-progress", "paused", "completed", "blocked")

_HEADER_KEYS = ("schema:", "session_id:", "project:")


@dataclass(frozen=True, slots=True)
class TrackedSession:
    document: Document | None = None
    problems: tuple[Problem, ...] = ()
    roadmap_ref: str | None = None
    last_updated: str | None = None
    last_updated_line: int = 1


def parse_session(source: Source) -> TrackedSession:
    if not source.is_readable:
        return TrackedSession(None, source.problems(source.findings))
    page = page_of(source)
    header = page.header
    body, findings = _first_session(page)
    roots, has_plan, scan_findings = _read_plan(body, page)
    tasks = task_nodes(roots)
    current = body.part("current status", "当前状态")
    failed = body.part("failed attempts", "失败的尝试", "失败尝试")
    completed = body.part("completed work", "已完成的工作")
    bench = read_bench_note(body)

    first_lines: dict[str, int] = {}
    findings += page.findings + scan_findings + bench.findings
    findings += link_tasks(tasks, first_lines, needs_ids=has_plan and bool(header.end))
    findings += [*_tie_to_tasks([failed, completed], tasks, first_lines), *_check_header(header, tasks)]
    if has_plan:
        mark_active(tasks, current.field("working on", "正在进行", "正在处理"))

    document = replace(
        document_of(source),
        tasks=freeze(roots),
        status=shorten(header.values.get("status", "").lower()) or None,
        needs_you=bench.needs_you,
        next_step=current.field("next", "下一步") or bench.next or first_unfinished(next_items(body)),
        branch=header.values.get("branch") or None,
        acted_on=bench.acted_on,
        sections=sections(
            (msg("Bench note"), bench.lines),
            (msg("Current status"), current.lines),
            (msg("Decisions"), body.part("decisions", "决策").lines),
            (msg("Failed attempts"), failed.lines),
            (msg("Completed work"), completed.lines),
            (msg("Verification"), list(_verification(body))),
            (msg("Session"), [f"{name}: {value}" for name, value in header.values.items()]),
        ),
    )
    reference = header.values.get("roadmap_ref", "")
    return TrackedSession(
        document,
        source.problems(findings),
        None if says_nothing(reference) or _is_list(reference) else shorten(reference),
        shorten(header.values.get("last_updated", "")) or None,
        header.lines.get("last_updated", 1),
    )


def _first_session(page: ParsedFile) -> tuple[Part, list[Finding]]:
    """A rule followed by a header's first key begins another session. Any other rule is only a rule."""
    blocks = page.body.blocks
    for index, block in enumerate(blocks):
        is_key = block.text.startswith(_HEADER_KEYS) and block.kind is not CODE
        if is_key and block.line > 1 and page.lines[block.line - 2].rstrip() == "---":
            stacked = block.line - 1, msg("Another session is stacked here; only the first is read")
            return replace(page.body, blocks=blocks[:index]), [stacked]
    return page.body, []


def _read_plan(body: Part, page: ParsedFile) -> tuple[list[Node], bool, list[Finding]]:
    """The tasks, and whether they come from `## Plan` rather than from a free-form file."""
    plans = [plan for plan in body.parts("plan", "计划") if plan.level <= 2]
    roots, findings, _ = scan([block for plan in plans for block in plan.blocks], page.lines)
    if roots or (plans and page.header.end):
        return roots, True, findings
    roots, findings, _ = scan(body.blocks, page.lines)
    return roots, False, findings


def _tie_to_tasks(parts: list[Part], tasks: list[Node], first_lines: dict[str, int]) -> Iterator[Finding]:
    """Checks the comments of failed attempts and completed work, and gives each task its failures."""
    failures: dict[str, list[str]] = {}
    for entry in (entry for part in parts for entry in part.entries if entry.comment):
        found = attributes(entry.comment)
        if "id" in found:
            yield from check_id(found["id"], entry.line, first_lines)
        for name in ("task", "ref"):
            value = found.get(name, "")
            if _is_list(value):
                yield (
                    entry.line,
                    msg("{name} takes one id, not a list: {value}", name=f"{name}:", value=shorten(value)),
                )
            elif not says_nothing(value):
                yield from check_id(value, entry.line, {})
        for task_id in found.get("task", "").replace(",", " ").split():
            failures.setdefault(task_id, []).append(entry.text)
    for task in tasks if failures else ():
        task.failed_attempts = tuple(failures.pop(task.id or "", ()))


def _is_list(value: str) -> bool:
    return any(separator in value for separator in ",， [")


def _check_header(header: Header, tasks: list[Node]) -> Iterator[Finding]:
    status, line = header.values.get("status", ""), header.lines.get("status", 1)
    if "status" in header.values and status.lower() not in STATUSES:
        yield (
            line,
            msg(
                "Unknown status {status}; use in-progress, paused, completed or blocked",
                status=shorten(status),
            ),
        )
    if status.lower() == "in-progress" and tasks and all(task.finished for task in tasks):
        yield line, msg("Every task is ticked, but the status is still in-progress; set it to completed")
    if _is_list(reference := header.values.get("roadmap_ref", "")):
        many = msg("{name} takes one id, not a list: {value}", name="roadmap_ref", value=shorten(reference))
        yield header.lines.get("roadmap_ref", 1), many


def _verification(body: Part) -> Iterator[str]:
    """Each sub-heading with what it lists. One that lists only `None` is left out."""
    for results in body.parts("verification results", "验证结果"):
        yield from (line for line in results.opening.lines if not says_nothing(line))
        for part in results.parts():
            if lines := [f"  {line}" for line in part.lines if not says_nothing(line)]:
                yield from (part.title, *lines)
