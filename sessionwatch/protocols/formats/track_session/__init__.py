"""track-session: one `SESSION_PROGRESS.md` at the root, beside an optional `ROADMAP.md`."""

import os
from dataclasses import replace
from pathlib import Path

from sessionwatch.core.actions import Action
from sessionwatch.core.choice import FileChoice
from sessionwatch.core.message import Problem, Words, msg
from sessionwatch.core.progress import Customs, Document, Progress, Wording
from sessionwatch.core.tasks import walk
from sessionwatch.protocols.files.project import Project, modified
from sessionwatch.protocols.files.source import shown_name
from sessionwatch.protocols.formats.protocol import Protocol
from sessionwatch.protocols.formats.sentences import sentences
from sessionwatch.protocols.formats.track_session.freshness import days_stale, stamp_problems
from sessionwatch.protocols.formats.track_session.live import is_beyond_recovery, naming_subagents
from sessionwatch.protocols.formats.track_session.session import TrackedSession, amend_session, parse_session
from sessionwatch.protocols.formats.track_session.truth import header_problems
from sessionwatch.protocols.parsing.markdown.outline import sections
from sessionwatch.protocols.workflows.reading import read_list
from sessionwatch.protocols.workflows.task_file import read_todo

PROGRESS = "SESSION_PROGRESS.md"
ROADMAP = "ROADMAP.md"
NEXT_FEATURE = "/track-roadmap resume"
SEARCHED_SUBFOLDERS = 30

_NOT_SOURCE_FOLDERS = frozenset({"node_modules", "vendor", "venv", "build", "dist", "target", "__pycache__"})
_SENTENCES = sentences(PROGRESS)
_SAVE = Wording("/track-session save", _SENTENCES[Action.CYCLE].text, pauses=True)
_WORDING = _SENTENCES | {
    Action.SAVE: _SAVE,
    Action.CYCLE: _SAVE,
    Action.START: Wording("/track-session", _SENTENCES[Action.START].text),
    Action.DONE: Wording("/track-session", _SENTENCES[Action.DONE].text),
    Action.CONTINUE: Wording("continue"),
    Action.RESUME: Wording("/track-session resume", _SENTENCES[Action.RESUME].text),
    Action.VERIFY: Wording("/track-session verify", _SENTENCES[Action.VERIFY].text),
}


def _claim(project: Project, named_plan: Path | None) -> float | None:
    if named_plan is None:
        path = project.find(PROGRESS)
        return modified(path) if path else None
    is_ours = named_plan.name.casefold() == PROGRESS.casefold()
    return float("inf") if is_ours or "cc-dash/session@" in project.load(named_plan).text[:500] else None


def _read(project: Project, choice: FileChoice) -> Progress:
    path = choice.plan or project.find(PROGRESS)
    session = project.parse(path, parse_session, amend=amend_session) if path else TrackedSession()
    roadmap_path = project.find(ROADMAP)
    todo = read_list(project, choice.todo, linked_id=session.roadmap_ref)
    plan, problems = session.document, session.problems
    if plan:
        roadmap = (
            read_todo(project, roadmap_path, session.roadmap_ref).document if session.roadmap_ref else None
        )
        linked = project.remember("linked", (roadmap, session.roadmap_ref), lambda: _linked(session, roadmap))
        plan = _with_context(project, plan, linked)
        problems += (
            *stamp_problems(project, session),
            *header_problems(project, plan),
            *_second_copies(project, plan),
        )
    return Progress(
        plan=plan,
        todo=todo.document,
        problems=problems + todo.problems,
        wording=naming_subagents(_WORDING, project.context.session.jobs),
        checkpoint_files=(plan.path,) if plan else (),
    )


def _linked(session: TrackedSession, roadmap: Document | None) -> tuple[Words, ...]:
    if not session.roadmap_ref:
        return ()
    item = next((task for task in walk(roadmap.tasks if roadmap else ()) if task.is_linked), None)
    if item is None:
        return (msg("{id} is not in {file}", id=session.roadmap_ref, file=ROADMAP),)
    return f"{item.title} ({item.id})", *item.detail.splitlines()


def _with_context(project: Project, plan: Document, linked: tuple[Words, ...]) -> Document:
    """Adds the sections that depend on more than the file."""
    days, session = days_stale(plan, project.now), project.context.session
    is_over = plan.status == "completed" and plan.tally.done == plan.tally.total
    ended = msg("This session has ended. {command} chooses the next feature.", command=NEXT_FEATURE)
    lost = msg(
        "The shell wrote {file} last, so recover cannot rebuild that change. Ask the agent to read the file.",
        file=plan.file,
    )
    before = sections(
        (msg("Completed"), [ended] * is_over),
        (msg("Stale"), [msg("No change for {days} days", days=days)] if days else []),
        (msg("Recovery"), [lost] * is_beyond_recovery(plan, session.conversation.tools)),
    )

    def build() -> Document:
        shown = before + plan.sections + sections((msg("Roadmap item"), linked))
        return replace(plan, sections=shown, next_step=NEXT_FEATURE if is_over else plan.next_step)

    return project.remember("session in context", (plan, linked, before), build)


def _second_copies(project: Project, plan: Document) -> tuple[Problem, ...]:
    if plan.path.parent != project.root:
        return ()
    folders = [
        folder for folder in project.subfolders(project.root) if folder.name not in _NOT_SOURCE_FOLDERS
    ]
    copies = [folder / PROGRESS for folder in folders[:SEARCHED_SUBFOLDERS]]
    project.sources.update(copies)
    second = msg("A second {file}; only the one at the project's root is read", file=PROGRESS)
    return tuple(
        Problem(shown_name(copy, project.root), 1, second)
        for copy in copies
        if os.path.isfile(copy) and os.path.realpath(copy) != os.path.realpath(plan.path)
    )


PROTOCOL = Protocol(
    "track-session",
    _claim,
    _read,
    templates=(PROGRESS,),
    customs=Customs(works_through_plan=True, after_completion=NEXT_FEATURE),
    plan=lambda project: project.find(PROGRESS),
    todo=ROADMAP,
)
