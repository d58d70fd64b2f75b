"""session-memory: a folder of notes for each conversation, in English or Chinese."""

from dataclasses import replace
from pathlib import Path

from sessionwatch.core.actions import Action
from sessionwatch.core.choice import FileChoice
from sessionwatch.core.message import Problem, Words, msg
from sessionwatch.core.patterns import pattern
from sessionwatch.core.progress import Customs, Document, Progress, Wording
from sessionwatch.core.text import clean
from sessionwatch.protocols.files.newest import newest_folder
from sessionwatch.protocols.files.project import Project, modified
from sessionwatch.protocols.files.source import Source
from sessionwatch.protocols.formats.protocol import Protocol
from sessionwatch.protocols.formats.sentences import sentences
from sessionwatch.protocols.formats.session_memory.notes import NOTE_READERS, TIMELINE_ENTRIES, MemoryNotes
from sessionwatch.protocols.formats.session_memory.state import parse_state
from sessionwatch.protocols.formats.typed_names import typed_paths
from sessionwatch.protocols.parsing.markdown.outline import sections
from sessionwatch.protocols.parsing.page import document_of
from sessionwatch.protocols.workflows.parsed import Parsed
from sessionwatch.protocols.workflows.reading import read_list

__all__ = ["FILES", "PROTOCOL", "STATE", "TIMELINE_ENTRIES", "MemoryNotes", "current_folder"]

STATE = "session_state.md"
FILES = (STATE, *NOTE_READERS)
RESUME_ORDER = ("handoff.md", STATE, "timeline.md", "files.md")

_STAMPED_FOLDER = pattern(r"[0-9]{8}_[0-9]{6}")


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


PROTOCOL = Protocol(
    "session-memory",
    _claim,
    _read,
    templates=tuple(f"session/*/{name}" for name in FILES),
    customs=Customs(works_through_plan=True, times_checkpoints=True),
    plan=_plan,
)
