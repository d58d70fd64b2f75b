"""track-session: one `SESSION_PROGRESS.md` at the root, beside an optional `ROADMAP.md`.

`track_file.py` parses the file. This adds what depends on more than its text: whether it is stale, whether
its header agrees with the project, and what the running conversation has done.
"""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from sessionwatch.model.actions import Action, FileChoice
from sessionwatch.model.agent import Job, ToolCall
from sessionwatch.model.progress import Document, Progress, ProtocolTraits, Wording
from sessionwatch.model.tasks import walk
from sessionwatch.model.text import Problem, Words, msg, shorten
from sessionwatch.tasks.files.project import Project, modified
from sessionwatch.tasks.files.source import Source, shown_name
from sessionwatch.tasks.markdown.data import MAX_HEADER_BYTES, Header, read_header
from sessionwatch.tasks.markdown.inline import read_stamp
from sessionwatch.tasks.markdown.outline import sections
from sessionwatch.tasks.protocols.base import ProgressProtocol
from sessionwatch.tasks.protocols.track_file import TrackedSession, amend_session, parse_session
from sessionwatch.tasks.workflows.choosing import CLOCK_SLACK
from sessionwatch.tasks.workflows.markdown import read_todo
from sessionwatch.tasks.workflows.reading import read_list
from sessionwatch.tasks.workflows.wording import sentences, typed_slugs

DAY = 24 * 3600
STALE_DAYS = 7
STAMP_SLACK = 15 * 60
COPY_SECONDS = 5

MOST_NAMED = 3
LONGEST_COMMAND = 1000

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


def days_stale(plan: Document, now: float) -> int:
    """0 while the file is fresh, and for a session that has ended."""
    days = int((now - plan.modified) // DAY)
    return days if days >= STALE_DAYS and plan.status != "completed" else 0


def stamp_problems(project: Project, session: TrackedSession) -> tuple[Problem, ...]:
    plan, written = session.document, session.last_updated
    if not plan or not written:
        return ()
    stamp = read_stamp(written)
    if stamp is None:
        message = msg("last_updated is not a date and time: {value}", value=written)
    elif stamp.seconds - project.now > (STAMP_SLACK if stamp.has_zone else DAY):
        message = msg("last_updated is in the future: {value}", value=written)
    elif plan.modified - stamp.seconds > (DAY if stamp.has_zone else 2 * DAY) and project.remember(
        "was edited", (plan.path, plan.modified), lambda: _was_edited_here(project, plan.path)
    ):
        message = msg("last_updated is far behind the file's last change: {value}", value=written)
    else:
        return ()
    return (Problem(plan.file, session.last_updated_line, message),)


def _was_edited_here(project: Project, path: Path) -> bool:
    """A clone, a checkout or a copy gives a file a new time without anyone having written to it."""
    from sessionwatch.system.git import file_status

    changes = file_status(path)
    if changes is not None and not changes:
        return False
    if changes and changes[0] not in "?!A":
        return True
    # With no commit to compare it to, it counts as a copy if it is as old as everything beside it.
    names = list(project.listing(path.parent).values())[:50]
    others = [modified(path.parent / name) for name in names if name != path.name and name[0] != "."]
    return not others or any(abs(when - modified(path)) > COPY_SECONDS for when in others)


def naming_subagents(wording: dict[Action, Wording], jobs: Sequence[Job]) -> dict[Action, Wording]:
    """A save pauses the agent but not its subagents, so the file has to record them."""
    # A model chose these names, perhaps from what the repository told it.
    names = ["-".join(job.name.split()) for job in jobs if job.is_subagent]
    if not names:
        return wording
    slugs = typed_slugs(names[:MOST_NAMED])
    more = len(names) - MOST_NAMED
    listed = ", ".join(slugs[name] for name in names[:MOST_NAMED]) + f", +{more}" * (more > 0)

    def extended(words: Words) -> Words:
        return msg("{words} (subagents still running: {names})", words=words, names=listed)

    save = wording[Action.SAVE]
    save = save._replace(text=extended(save.text), sentence=extended(save.sentence or save.text))
    return wording | {Action.SAVE: save, Action.CYCLE: save}


def is_beyond_recovery(plan: Document, calls: Sequence[ToolCall]) -> bool:
    """The shell wrote the file last, and the agent has not had its text since."""
    for call in reversed(calls):
        if call.path.endswith(f"/{plan.path.name}"):
            return False
        if plan.path.name in call.command and _writes(call.command[:LONGEST_COMMAND], plan.path.name):
            return plan.modified >= call.at - CLOCK_SLACK
    return False


def _writes(command: str, file: str) -> bool:
    name = re.escape(file)
    shapes = (
        rf"(?:> *|\btee +(?:-a +)?|\b(?:mv|cp) +(?:-\w+ +)?\S+ +)\S*{name}",
        rf"\b(?:sed|perl) +(?:-\w+ +)*(?:-\w*i|--in-place).*{name}",
        r"\b(?:python3?|node|ruby)\b(?s:.*)write",
    )
    return any(re.search(shape, command) for shape in shapes)


def header_problems(project: Project, plan: Document) -> Iterator[Problem]:
    header = project.parse(plan.path, _header)
    if plan.status == "completed" and (left := plan.tally.total - plan.tally.done):
        early = msg("The status is completed, but open tasks remain ({count})", count=left)
        yield Problem(plan.file, header.lines.get("status", 1), early)
    written = header.values.get("project", "")
    if plan.path.parent == project.root and (actual := other_name(project, written)):
        wrong = msg(
            "project: says {written}, but this project is {actual}",
            written=shorten(written),
            actual=shorten(actual),
        )
        yield Problem(plan.file, header.lines.get("project", 1), wrong)


def _header(source: Source) -> Header:
    return read_header(source.text[:MAX_HEADER_BYTES].split("\n", 200)[:200])


def other_name(project: Project, written: str) -> str | None:
    """The project's name, if that is clearly not the one written. A folder's name alone proves nothing."""
    folder = Path(os.path.realpath(project.root)).name
    if not written or _are_alike(written, folder):
        return None
    from sessionwatch.tasks.files.manifests import read_manifests

    names = [manifest.name for manifest in read_manifests(project) if manifest.name]
    if (git := project.find(".git")) is not None:
        # A worktree's `.git` is a file that names the main folder; a clone's config names its origin.
        names += folder, *project.parse(git / "config" if os.path.isdir(git) else git, _repository_names)
    return None if not names or any(_are_alike(written, name) for name in names) else names[0]


def _repository_names(source: Source) -> list[str]:
    places = re.findall(r"(?m)^ *(?:url ?=|gitdir:) *(.{1,500})$", source.text)
    return [re.split(r"/?\.git\b|/\.bare\b", place)[0].rstrip("/").rpartition("/")[2] for place in places]


def _are_alike(first: str, second: str) -> bool:
    """`My Shop` is `my-shop`, `@acme/my-shop` and `my-shop-v2`."""
    shorter, longer = sorted((re.sub(r"[\W_]", "", name.casefold()) for name in (first, second)), key=len)
    return shorter == longer or (len(shorter) > 2 and shorter in longer)


PROTOCOL = ProgressProtocol(
    "track-session",
    _claim,
    _read,
    templates=(PROGRESS,),
    traits=ProtocolTraits(works_through_plan=True, after_completion=NEXT_FEATURE),
    plan=lambda project: project.find(PROGRESS),
    todo=ROADMAP,
)
