"""session-memory: a folder of notes for each conversation, in English or Chinese."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sessionwatch.core.choice import FileChoice
from sessionwatch.core.message import Problem, Words, msg
from sessionwatch.core.patterns import pattern
from sessionwatch.core.progress import Customs, Document, Progress, Section
from sessionwatch.protocols.files.newest import newest_folder
from sessionwatch.protocols.files.project import Project, modified
from sessionwatch.protocols.files.source import Source, shown_name
from sessionwatch.protocols.formats.plan_file import first_unfinished
from sessionwatch.protocols.formats.protocol import Parsed, Protocol
from sessionwatch.protocols.formats.sentences import is_ordinary_path, sentences
from sessionwatch.protocols.formats.task_file import find_todo, read_todo
from sessionwatch.protocols.parsing.active import mark_active
from sessionwatch.protocols.parsing.checklist.labels import read_label
from sessionwatch.protocols.parsing.checklist.marks import marks_with
from sessionwatch.protocols.parsing.checklist.nodes import freeze, task_nodes
from sessionwatch.protocols.parsing.checklist.scanner import scan
from sessionwatch.protocols.parsing.markdown.blocks import ITEM, TEXT
from sessionwatch.protocols.parsing.markdown.outline import Part, says_nothing, sections
from sessionwatch.protocols.parsing.page import document_of, page_of

STATE = "session_state.md"
TIMELINE_ENTRIES = 20

_STAMPED_FOLDER = pattern(r"[0-9]{8}_[0-9]{6}")
_NEXT_ACTIONS = ("next actions", "next action", "next steps", "下一步")
_NO_BLOCKER = pattern(
    r"\W{0,3}(?:resolved\b|已解[决決除]|no (?:known |current |active )?blockers?\b"
    r"|none(?: known| currently| yet| so far| at present| right now| for\b| ?[.,;:(—-])"
    r"|(?:暂无|未知|无|無)[，。；（(])",
    re.IGNORECASE,
)


class MemoryNotes(NamedTuple):
    """What one of the other three files adds to the session's state."""

    sections: tuple[Section, ...]
    next_step: str | None = None


def current_folder(project: Project) -> Path | None:
    """None if `session/` is only someone's code package."""
    folder = newest_folder(project, "session", FILES)
    if folder and (project.find(STATE, folder) or _STAMPED_FOLDER.match(folder.name)):
        return folder
    return None


def _files(project: Project, folder: Path | None) -> dict[str, Path]:
    return {name: path for name in FILES if folder and (path := project.find(name, folder))}


def _claim(project: Project, named_plan: Path | None) -> float | None:
    if named_plan:
        return float("inf") if named_plan.name.casefold() == STATE else None
    return max(map(modified, _files(project, current_folder(project)).values()), default=None)


def _read(project: Project, choice: FileChoice) -> Progress:
    folder = choice.plan.parent if choice.plan else current_folder(project)
    paths = _files(project, folder) | ({STATE: choice.plan} if choice.plan else {})
    state = project.parse(paths[STATE], _parse_state) if STATE in paths else Parsed()
    others = {name: project.load(path) for name, path in paths.items() if name != STATE}
    readable = {name: source for name, source in others.items() if source.is_readable}
    notes = [project.parse(source.path, _NOTE_READERS[name]) for name, source in readable.items()]
    base = state.document or next((document_of(source) for source in readable.values()), None)
    plan = project.remember("memory", (base, notes), lambda: _with_notes(base, notes)) if base else None
    todo = read_todo(project, find_todo(project, choice, paths.get(STATE)))
    problems: list[Problem] = [
        problem for source in others.values() for problem in source.problems(source.findings)
    ]
    written = [source.path for source in readable.values()]
    return Progress(
        plan=plan,
        todo=todo.document,
        problems=(*state.problems, *problems, *todo.problems),
        wording=sentences(_named(project, folder)),
        checkpoint_files=(state.document.path, *written) if state.document else tuple(written),
    )


def _named(project: Project, folder: Path | None) -> Words:
    name = shown_name(folder, project.root) if folder else ""
    if is_ordinary_path(name) and len(name) <= 36:
        return msg("the notes in {folder}/", folder=name)
    return msg("the notes in the newest session/*/ folder")


def _with_notes(state: Document, notes: list[MemoryNotes]) -> Document:
    next_step = next((note.next_step for note in notes if note.next_step), state.next_step)
    added = tuple(section for note in notes for section in note.sections)
    return replace(state, next_step=next_step, sections=state.sections + added)


def _parse_state(source: Source) -> Parsed:
    if not source.is_readable:
        return Parsed(None, source.problems(source.findings))
    page = page_of(source)
    body = page.body
    plans = body.parts("plan", "计划", "計劃", "計畫")
    blocks = [block for plan in plans for block in plan.blocks] if plans else body.blocks
    roots, findings, _ = scan(blocks, page.lines)
    subtask = body.part("current subtask", "当前子任务", "當前子任務")
    mark_active(task_nodes(roots), subtask.first_entry)
    blockers = _real_blockers(body.part("blockers", "blocker", "阻碍", "阻礙", "阻塞"))
    upcoming = body.part(*_NEXT_ACTIONS)
    branch = body.opening.field("branch", "分支")
    document = replace(
        document_of(source),
        tasks=freeze(roots),
        needs_you="; ".join(blockers) or None,
        next_step=first_unfinished(upcoming),
        branch=None if not branch or says_nothing(branch) else re.split("[ (（,，]", branch)[0] or None,
        sections=sections(
            (msg("Goal"), body.part("goal", "goals", "目标", "目標").lines),
            (msg("Current subtask"), subtask.lines),
            (msg("Current status"), body.part("current status", "当前状态", "當前狀態").lines),
            (msg("Plan"), [] if roots else [line for plan in plans for line in plan.lines]),
            (msg("Blockers"), blockers),
            (msg("Next actions"), upcoming.lines),
            (msg("Assumptions"), body.part("assumptions", "假设", "假設").lines),
            (msg("Loaded skills"), body.part("loaded skills", "已加载的技能", "已載入的技能").lines),
            (msg("Session"), [entry.text for entry in body.opening.entries if entry.kind in (ITEM, TEXT)]),
        ),
    )
    return Parsed(document, source.problems(page.findings + findings))


def _real_blockers(part: Part) -> list[str]:
    entries = [entry for entry in part.entries if entry.kind in (ITEM, TEXT)]
    margin = min((entry.depth for entry in entries), default=0)
    struck = {block.line for block in part.blocks if block.text.startswith("~~")}
    blockers = []
    for entry in entries:
        label = read_label(entry.text, marks_with())
        is_over = entry.line in struck or (label.state and label.state.finished)
        if entry.depth == margin and not (
            is_over or says_nothing(entry.text) or _NO_BLOCKER.match(entry.text)
        ):
            blockers.append(entry.text)
    return blockers


def _parse_handoff(source: Source) -> MemoryNotes:
    body = page_of(source).body
    upcoming = body.part(*_NEXT_ACTIONS)
    shown = sections(
        (msg("Resume from here"), body.part("resume from here", "从这里继续", "從這裡繼續").lines),
        (msg("Next actions"), upcoming.lines),
        (msg("Watch out"), body.part("watch outs", "watch out", "watch-outs", "注意事项", "注意事項").lines),
    )
    return MemoryNotes(shown or sections((msg("Handoff"), body.lines)), first_unfinished(upcoming))


def _parse_timeline(source: Source) -> MemoryNotes:
    """The latest entries, newest first."""
    body = page_of(source).body
    entries = [entry for part in body.parts() for entry in (part.parts() if part.level == 1 else [part])]
    lines = [
        line
        for entry in reversed(entries[-TIMELINE_ENTRIES:])
        for line in (entry.title, *(f"  {line}" for line in entry.lines))
    ]
    untimed = [] if entries else [entry.text for entry in body.entries if entry.kind in (ITEM, TEXT)]
    return MemoryNotes(sections((msg("Timeline"), lines or untimed[-TIMELINE_ENTRIES:])))


def _parse_files(source: Source) -> MemoryNotes:
    body = page_of(source).body
    return MemoryNotes(
        sections(
            (msg("Files changed"), body.part("changed", "已更改", "已修改").lines),
            (msg("Files generated"), body.part("generated", "已生成").lines),
            (msg("Files inspected"), body.part("inspected", "已检查", "已檢查").lines),
        )
    )


_NOTE_READERS = {"handoff.md": _parse_handoff, "timeline.md": _parse_timeline, "files.md": _parse_files}
FILES = (STATE, *_NOTE_READERS)
_PATTERNS = tuple(f"session/*/{name}" for name in FILES)

PROTOCOL = Protocol(
    "session-memory",
    _claim,
    _read,
    templates=_PATTERNS,
    customs=Customs(works_through_plan=True, times_checkpoints=True),
)
