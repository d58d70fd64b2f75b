"""session-memory: a folder of notes for each conversation, in English or Chinese.

`session_state.md` has the plan, the blockers and where the work stands. The other three files add details.
"""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sessionwatch.model.actions import Action, FileChoice
from sessionwatch.model.progress import Document, Progress, ProtocolTraits, Section, Wording
from sessionwatch.model.text import Problem, Words, clean, msg, pattern
from sessionwatch.tasks.checklist.holds import is_a_need, read_needs, with_questions
from sessionwatch.tasks.checklist.plan import Parsed, PlanPart, read_plan_part
from sessionwatch.tasks.files.project import Project, modified
from sessionwatch.tasks.files.recency import newest_folder
from sessionwatch.tasks.files.source import Source
from sessionwatch.tasks.markdown.blocks import ITEM, TEXT
from sessionwatch.tasks.markdown.inline import says_nothing
from sessionwatch.tasks.markdown.outline import Part, document_of, page_of, sections, with_uncounted
from sessionwatch.tasks.protocols.base import ProgressProtocol
from sessionwatch.tasks.workflows.markdown import first_unfinished
from sessionwatch.tasks.workflows.reading import read_list
from sessionwatch.tasks.workflows.wording import sentences, typed_paths

NEXT_ACTIONS = ("next actions", "next action", "next steps", "下一步")

TIMELINE_ENTRIES = 20

STATE = "session_state.md"
RESUME_ORDER = ("handoff.md", STATE, "timeline.md", "files.md")

_STAMPED_FOLDER = pattern(r"[0-9]{8}_[0-9]{6}")


def parse_state(source: Source, earlier: PlanPart | None = None) -> Parsed:
    if not source.is_readable:
        return Parsed(None, source.problems(source.findings))
    page = page_of(source)
    body = page.body
    plans = body.parts("plan", "计划", "計劃", "計畫")
    plan = read_plan_part(plans, body, page.lines, earlier)
    subtask = body.part("current subtask", "当前子任务", "當前子任務")
    plan.mark_active(subtask.first_entry)
    blocking = body.part("blockers", "blocker", "阻碍", "阻礙", "阻塞")
    blockers = _real_blockers(blocking)
    upcoming = body.part(*NEXT_ACTIONS)
    branch = body.opening.field("branch", "分支")
    document = replace(
        document_of(source, page),
        tasks=plan.freeze(),
        next_step=first_unfinished(upcoming),
        branch=None if not branch or says_nothing(branch) else re.split("[ (（,，]", branch)[0] or None,
        sections=sections(
            (msg("Goal"), body.part("goal", "goals", "目标", "目標").lines),
            (msg("Current subtask"), subtask.lines),
            (msg("Current status"), body.part("current status", "当前状态", "當前狀態").lines),
            (msg("Plan"), [] if plan.roots else [line for part in plans for line in part.lines]),
            (msg("Blockers"), blockers),
            (msg("Next actions"), upcoming.lines),
            (msg("Assumptions"), body.part("assumptions", "假设", "假設").lines),
            (msg("Loaded skills"), body.part("loaded skills", "已加载的技能", "已載入的技能").lines),
            (msg("Session"), [entry.text for entry in body.opening.entries if entry.kind in (ITEM, TEXT)]),
        ),
    )
    document = with_questions(document, blockers or read_needs(body, plan.claimed)[0])
    uncounted = plan.uncounted(body, page.lines, [*plans, upcoming, blocking])
    document = with_uncounted(document, uncounted, page.lines)
    return Parsed(document, source.problems(page.findings + plan.findings), plan=plan)


def _real_blockers(part: Part) -> list[str]:
    entries = [entry for entry in part.entries if entry.kind in (ITEM, TEXT)]
    margin = min((entry.depth for entry in entries), default=0)
    struck = {block.line for block in part.blocks if block.text.startswith("~~")}
    outermost = (entry for entry in entries if entry.depth == margin and entry.line not in struck)
    return [entry.text for entry in outermost if is_a_need(entry.text)]


class MemoryNotes(NamedTuple):
    """What one of the other three files adds to the session's state."""

    sections: tuple[Section, ...]
    next_step: str | None = None


def _parse_handoff(source: Source) -> MemoryNotes:
    body = page_of(source).body
    upcoming = body.part(*NEXT_ACTIONS)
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


NOTE_READERS = {"handoff.md": _parse_handoff, "timeline.md": _parse_timeline, "files.md": _parse_files}
FILES = (STATE, *NOTE_READERS)


def current_folder(project: Project) -> Path | None:
    """None if `session/` is only someone's code package."""
    folder = newest_folder(project, "session", FILES)
    if folder and (project.find(STATE, folder) or _STAMPED_FOLDER.match(folder.name)):
        return folder
    return None


def _files(project: Project, folder: Path | None) -> dict[str, Path]:
    return {name: path for name in FILES if folder and (path := project.find(name, folder))}


def _plan(project: Project) -> Path | None:
    return next(iter(_files(project, current_folder(project)).values()), None)


def _claim(project: Project, named_plan: Path | None) -> float | None:
    if named_plan:
        return float("inf") if named_plan.name.casefold() == STATE else None
    return max(map(modified, _files(project, current_folder(project)).values()), default=None)


def _read(project: Project, choice: FileChoice) -> Progress:
    folder = choice.plan.parent if choice.plan else current_folder(project)
    paths = _files(project, folder) | ({STATE: choice.plan} if choice.plan else {})
    state = project.parse(paths[STATE], parse_state, amend=_amend) if STATE in paths else Parsed()
    others = {name: project.load(path) for name, path in paths.items() if name != STATE}
    readable = {name: source for name, source in others.items() if source.is_readable}
    notes = [project.parse(source.path, NOTE_READERS[name]) for name, source in readable.items()]
    if folder and (extras := _extra_files(project, folder, paths)):
        notes.append(MemoryNotes(sections((msg("Other files"), extras))))
    base = state.document or next((document_of(source) for source in readable.values()), None)
    notices = tuple(notice for source in readable.values() for notice in source.notices)
    plan = (
        project.remember("memory", (base, notes, notices), lambda: _with_notes(base, notes, notices))
        if base
        else None
    )
    todo = read_list(project, choice.todo)
    problems: list[Problem] = [
        problem for source in others.values() for problem in source.problems(source.findings)
    ]
    written = {name: source.path for name, source in readable.items()}
    written |= {STATE: state.document.path} if state.document else {}
    return Progress(
        plan=plan,
        todo=todo.document,
        problems=(*state.problems, *problems, *todo.problems),
        wording=_wording(project, folder),
        checkpoint_files=tuple(written[name] for name in RESUME_ORDER if name in written),
    )


def _amend(earlier: Parsed, _old: Source, new: Source) -> Parsed:
    return parse_state(new, earlier.plan)


def _extra_files(project: Project, folder: Path, known: dict[str, Path]) -> list[str]:
    """Such as `experiments.tsv`. They are named, and not read."""
    usual = {path.name for path in known.values()}
    return [clean(name) for name in project.listing(folder).values() if name not in usual and name[0] != "."]


def _wording(project: Project, folder: Path | None) -> dict[Action, Wording]:
    [name] = typed_paths([folder] if folder else [], project.root) or ["*"]
    place: Words = msg("the newest session/*/ folder") if "*" in name else f"{name}/"
    resume = msg(
        "Read handoff.md, session_state.md, then timeline.md in {folder}, check git status and carry on.",
        folder=place,
    )
    return sentences(msg("the notes in {folder}", folder=place)) | {Action.RESUME: Wording(resume)}


def _with_notes(state: Document, notes: list[MemoryNotes], notices: tuple[Problem, ...]) -> Document:
    next_step = next((note.next_step for note in notes if note.next_step), state.next_step)
    added = tuple(section for note in notes for section in note.sections)
    return replace(
        state,
        next_step=next_step,
        sections=state.sections + added,
        notices=tuple(dict.fromkeys(state.notices + notices)),
    )


PROTOCOL = ProgressProtocol(
    "session-memory",
    _claim,
    _read,
    templates=tuple(f"session/*/{name}" for name in FILES),
    traits=ProtocolTraits(works_through_plan=True, times_checkpoints=True),
    plan=_plan,
)
