"""Parses track-session's `SESSION_PROGRESS.md`.

Its bench note is a few lines for the user, and holds the only receipts for their notes.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from sessionwatch.model.progress import Document
from sessionwatch.model.tasks import LONGEST_TITLE
from sessionwatch.model.text import Problem, Words, msg, pattern, shorten
from sessionwatch.tasks.checklist.holds import asked_in, is_a_need, joined_needs, read_needs, with_questions
from sessionwatch.tasks.checklist.links import Links, apply_links, check_id, read_links
from sessionwatch.tasks.checklist.nodes import Node
from sessionwatch.tasks.checklist.plan import PlanPart, read_plan_part
from sessionwatch.tasks.files.source import Finding, Source
from sessionwatch.tasks.markdown.blocks import CODE
from sessionwatch.tasks.markdown.data import Header
from sessionwatch.tasks.markdown.inline import attributes, says_nothing, split_field
from sessionwatch.tasks.markdown.outline import (
    ParsedFile,
    Part,
    document_of,
    page_of,
    sections,
    with_uncounted,
)
from sessionwatch.tasks.workflows.markdown import first_unfinished, next_items

MOST_RECEIPTS = 200

_RECEIPT = pattern(r"(n_[a-z0-9]{5})(?: ?[,，] ?|$)(.*)")

STATUSES = ("in-progress", "paused", "completed", "blocked")

_OTHER_PARTS = ("bench note", "decisions", "决策", "verification results", "验证结果")
_HEADER_KEYS = ("schema:", "session_id:", "project:")


@dataclass(frozen=True, slots=True)
class TrackedSession:
    document: Document | None = None
    problems: tuple[Problem, ...] = ()
    roadmap_ref: str | None = None
    last_updated: str | None = None
    last_updated_line: int = 1
    kept: tuple[PlanPart, Links] | None = field(default=None, compare=False)
    """For the next reading."""


def parse_session(source: Source, earlier: TrackedSession | None = None) -> TrackedSession:
    if not source.is_readable:
        return TrackedSession(None, source.problems(source.findings))
    page = page_of(source)
    header = page.header
    body, findings = _first_session(page)
    plans = [plan for plan in body.parts("plan", "计划") if plan.level <= 2]
    plan, links = _read_plan(plans, body, page, earlier.kept if earlier else None)
    tasks = plan.tasks
    current = body.part("current status", "当前状态")
    failed = body.part("failed attempts", "失败的尝试", "失败尝试")
    completed = body.part("completed work", "已完成的工作")
    bench = read_bench_note(body)

    findings += page.findings + plan.findings + bench.findings + links.findings + apply_links(links)
    findings += _tie_to_tasks([failed, completed], tasks, dict(links.first_lines))
    findings += _check_header(header, tasks)
    if plan.has_heading:
        plan.mark_active(current.field("working on", "正在进行", "正在处理"))

    document = replace(
        document_of(source, page),
        tasks=plan.freeze(),
        status=shorten(header.values.get("status", "").lower()) or None,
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
    if bench.questions or header.end:
        document = with_questions(document, bench.questions, " ")
    else:
        document = with_questions(document, read_needs(body, plan.claimed)[0])
    reference = header.values.get("roadmap_ref", "")
    known = [*plans, current, failed, completed, *body.parts(*_OTHER_PARTS)]
    return TrackedSession(
        with_uncounted(document, plan.uncounted(body, page.lines, known), page.lines),
        source.problems(findings),
        None if says_nothing(reference) or _is_list(reference) else shorten(reference),
        shorten(header.values.get("last_updated", "")) or None,
        header.lines.get("last_updated", 1),
        (plan, links),
    )


def amend_session(earlier: TrackedSession, _old: Source, new: Source) -> TrackedSession:
    return parse_session(new, earlier)


def _first_session(page: ParsedFile) -> tuple[Part, list[Finding]]:
    """A rule followed by a header's first key begins another session. Any other rule is only a rule."""
    blocks = page.body.blocks
    if "---" not in map(str.rstrip, page.lines[page.header.end :]):
        return page.body, []
    for index, block in enumerate(blocks):
        is_key = block.text.startswith(_HEADER_KEYS) and block.kind is not CODE
        if is_key and block.line > 1 and page.lines[block.line - 2].rstrip() == "---":
            stacked = block.line - 1, msg("A second session begins here; only the first is read")
            return replace(page.body, blocks=blocks[:index]), [stacked]
    return page.body, []


def _read_plan(
    plans: list[Part], body: Part, page: ParsedFile, kept: tuple[PlanPart, Links] | None
) -> tuple[PlanPart, Links]:
    """A file with no header and nothing under `## Plan` is a free-form one."""
    has_header = bool(page.header.end)
    plan = read_plan_part(plans, body, page.lines, kept[0] if kept else None)
    if plans and not (plan.roots or has_header):
        plan = read_plan_part((), body, page.lines)
    needs_ids = plan.has_heading and has_header
    if kept and plan is kept[0]:
        if kept[1].needs_ids == needs_ids:
            return kept
        return _read_plan(plans, body, page, None)
    return plan, read_links(plan.tasks, {}, needs_ids=needs_ids)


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
        text = shorten(entry.text, LONGEST_TITLE)
        for task_id in found.get("task", "")[:500].replace(",", " ").split():
            failures.setdefault(task_id, []).append(text)
    for task in tasks:
        if task.failed_attempts or (failures and task.id in failures):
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


@dataclass(slots=True)
class BenchNote:
    next: str | None = None
    needs_you: str | None = None
    questions: tuple[str, ...] = ()
    acted_on: dict[str, str] = field(default_factory=dict)
    lines: list[Words] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


def read_bench_note(body: Part) -> BenchNote:
    note, needs = BenchNote(), []
    parts = body.parts("bench note")
    note.findings += ((part.line, msg("A second bench note; only the first is read")) for part in parts[1:])
    for entry in parts[0].entries if parts else ():
        label, value = split_field(entry.text) or ("", "")
        if label == "did":
            note.lines.append(msg("Did: {text}", text=value))
        elif label == "next":
            note.next = note.next or value
            note.lines.append(msg("Next: {text}", text=value))
        elif (asked := asked_in(entry.text)) is not None:
            if is_a_need(asked):
                needs.append(asked)
                note.lines.append(msg("Needs you: {text}", text=asked))
        elif label == "acted on" and (receipt := _RECEIPT.match(value)):
            note.acted_on[receipt[1]] = receipt[2]
            note.lines.append(msg("Acted on: {text}", text=value))
        else:
            if label == "acted on":
                why = msg(
                    "Acted on must begin with an id like n_ab12c and a comma: {text}", text=shorten(value)
                )
            else:
                why = msg(
                    "A bench line must be Did, Next, Needs you or Acted on: {text}", text=shorten(entry.text)
                )
            note.lines.append(entry.text)
            note.findings.append((entry.line, why))
    note.needs_you = joined_needs(needs, " ")
    note.questions = tuple(dict.fromkeys(needs))
    note.acted_on = dict(list(note.acted_on.items())[-MOST_RECEIPTS:])
    return note
