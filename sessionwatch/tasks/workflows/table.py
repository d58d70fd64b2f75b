"""Every kind of list that is looked for, and where it is kept.

`find_lists` looks only in these places, with a few stats and listings and never a scan.
"""

from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from sessionwatch.model.progress import ListPane
from sessionwatch.model.tasks import TaskState
from sessionwatch.tasks.files.project import Project, modified
from sessionwatch.tasks.files.recency import Written, by_age

TODOLIST = "docs/todolist.md"
MARKDOWN = "Markdown"
LAST = 9
_BEGUN, _QUEUED = ("[-]", TaskState.ACTIVE), ("[~]", TaskState.OPEN)
# OpenSpec takes every mark but `x` for unfinished.
_NO_DASH = (("[-]", TaskState.OPEN),)
_WISHES = r"(?i)#+ *(?:optional|future|future enhancements|nice to have) *$"
_PARKED_PHASE = r"\W*(?:\[.\]\W*)?Phase 999\b"
_BEADS_RECORDS = tuple(
    f".beads/{name}"
    for name in ("*.jsonl", "*.db*", "*-state.json", "*.lock", "last-touched", "*dolt*", "backup/*", ".br_*")
)

MOST_OLDER = 200


class Pointer(NamedTuple):
    """A file in which a workflow names its current list."""

    file: str
    target: str
    """The list, with {} for what the file says."""
    key: str | None = None
    """Where it is JSON or YAML: the key of what it says."""


class Workflow(NamedTuple):
    """One tool's way of keeping a list, as a line of `WORKFLOWS`.

    `find_lists` looks in its places and nowhere else, `choosing.py` picks among the lists that were found,
    and `reading.py` reads the winner. We only ever read a list; the agent is the one that changes it.
    """

    name: str
    """Shown in the list picker, and typed to the agent."""
    places: tuple[str, ...]
    """Paths from the project's root. A `*` stands for any name.
    With a second `*` or a closing `/`, a whole folder is one list."""
    reader: str | None = None
    """The function that reads it, as `module:name` in this package. None for one Markdown file."""
    rank: int = LAST
    """When nothing says which list is meant, the lowest rank wins, and within a rank the newest."""
    pane: ListPane = "todo"
    pointer: Pointer | None = None
    programs: tuple[str, ...] = ()
    """The commands through which an agent changes it, where it is not meant to edit the file."""
    marks: tuple[tuple[str, TaskState], ...] = ()
    """The checkboxes to which it gives a meaning of its own."""
    is_edited_by_hand: bool = True
    """False where the workflow's rules forbid an agent to edit the Markdown itself."""
    is_scratch: bool = False
    """Agents make it for one job. Once it is finished, it gives way as one of the `LAST` rank does."""
    records: tuple[str, ...] = ()
    """Patterns for the files that the tool writes from its own database. An edit to them would not last."""
    optional: str = ""
    """A pattern for the line of a task or heading that the workflow lets be left undone."""


_FEATURE = Pointer(".specify/feature.json", "{}/tasks.md", "feature_directory")
_ACTIVE_PLAN = Pointer(".planning/.active_plan", ".planning/{}/task_plan.md")
_BACKLOG_FOLDER = Pointer("backlog.config.yml", "{}/tasks", "backlog_directory")
KIRO = Workflow(
    "Kiro", (".kiro/specs/*/tasks.md",), rank=1, marks=(_BEGUN, _QUEUED), optional=r" *[-*+] \[.\]\\?\* "
)
OPENSPEC = Workflow("OpenSpec", ("openspec/changes/*/tasks.md",), rank=1, marks=_NO_DASH)

WORKFLOWS = (
    Workflow(MARKDOWN, ("docs/project-status.md",), rank=0, pane="plan"),
    Workflow("planning-with-files", ("task_plan.md",), rank=1, pane="plan", is_scratch=True),
    Workflow(MARKDOWN, ("PLAN.md",), rank=2, pane="plan"),
    Workflow("planning-with-files", (".planning/*/task_plan.md",), pane="plan", pointer=_ACTIVE_PLAN),
    Workflow(MARKDOWN, (TODOLIST,), rank=0),
    Workflow("spec-kit", ("specs/*/tasks.md",), rank=1, pointer=_FEATURE),
    KIRO,
    OPENSPEC,
    Workflow(MARKDOWN, ("TODO.md",), rank=2),
    Workflow(MARKDOWN, ("ROADMAP.md",), rank=3),
    Workflow(MARKDOWN, ("tasks/todo.md",)),
    Workflow("OpenSpec", ("openspec/changes/*/*/tasks.md",), "folder_lists:read_nested"),
    Workflow("spec-workflow-mcp", (".spec-workflow/specs/*/tasks.md",), marks=(_BEGUN,)),
    Workflow("GSD", (".planning/ROADMAP.md",), is_edited_by_hand=False, optional=_PARKED_PHASE),
    Workflow("ExecPlans", (".agent/plans/*.md",)),
    Workflow("superpowers", ("docs/superpowers/plans/*.md", "docs/plans/*.md")),
    Workflow("Ralph", ("IMPLEMENTATION_PLAN.md",)),
    Workflow("Ralph", ("fix_plan.md", ".ralph/fix_plan.md"), optional=_WISHES),
    Workflow(
        "Ralph", ("prd.json", "scripts/ralph/prd.json", ".agents/tasks/*.json"), "data_lists:read_ralph"
    ),
    Workflow("Cursor", (".cursor/plans/*.plan.md",), "data_lists:read_cursor"),
    Workflow("BMAD", ("_bmad-output/implementation-artifacts/sprint-status.yaml",), "data_lists:read_bmad"),
    Workflow(
        "Task Master",
        (".taskmaster/tasks/tasks.json",),
        "data_lists:read_task_master",
        programs=("task-master", "tm"),
    ),
    Workflow(
        "Backlog.md",
        ("backlog/tasks/", ".backlog/tasks/"),
        "folder_lists:read_backlog",
        pointer=_BACKLOG_FOLDER,
        programs=("backlog",),
    ),
    Workflow(
        "Beads", (".beads/issues.jsonl",), "beads:read_beads", programs=("bd", "br"), records=_BEADS_RECORDS
    ),
)


class Candidate(NamedTuple):
    path: Path
    workflow: Workflow
    at: float = 0.0
    """When it last changed."""


class Candidates(NamedTuple):
    latest: list[Candidate]
    """In the order in which they win: by rank, then the newest first."""
    older: list[Candidate]
    """The rest, where one place holds many."""


def find_lists(project: Project) -> Candidates:
    found = Candidates([], [])
    for workflow in WORKFLOWS:
        for place in workflow.places:
            if "*" in place:
                _add_matches(project, workflow, place, found)
            elif path := project.find(place.rstrip("/")):
                found.latest.append(Candidate(path, workflow, modified(path)))
    found.latest.sort(key=lambda candidate: (candidate.workflow.rank, -candidate.at))
    return found


def _add_matches(project: Project, workflow: Workflow, place: str, found: Candidates) -> None:
    parent, _, rest = place.partition("/*")
    if (folder := project.find(parent)) is None:
        return
    is_nested = "*" in rest

    def contents(project: Project, entry: Path) -> list[Path]:
        if is_nested:
            return nested_files(project, entry, rest.rpartition("/")[2])
        return list(filter(None, [project.find(rest[1:], entry)])) if rest[0] == "/" else [entry]

    def candidates(writes: list[Written]) -> list[Candidate]:
        return [Candidate(it.entry if is_nested else it.file, workflow, it.at) for it in writes[:MOST_OLDER]]

    entries = project.subfolders(folder) if rest[0] == "/" else project.files(folder, rest)
    latest, older = by_age(project, place, entries, contents)
    found.latest.extend(candidates(latest))
    found.older.extend(project.remember(("older", place), older, lambda: candidates(older)))


def is_tool_record(name: str) -> bool:
    """Whether the file at this relative path is a tool's own record, and so no part of a task's change."""
    places = (place for workflow in WORKFLOWS for place in workflow.records)
    return any(fnmatchcase(f"/{name}", f"*/{place}") for place in places)


def nested_files(project: Project, folder: Path, name: str) -> list[Path]:
    """The file of that name in each subfolder. An archive, or a folder with a list of its own, has none."""
    if folder.name.lower() == "archive" or project.find(name, folder):
        return []
    return [path for subfolder in project.subfolders(folder) if (path := project.find(name, subfolder))]


@lru_cache(maxsize=512)
def list_at(path: Path, root: Path) -> Candidate | None:
    """The list that this path is, or is a part of, going by its name alone."""
    parts = path.relative_to(root).parts if root in path.parents else ()
    for workflow in WORKFLOWS:
        for place in workflow.places:
            wanted = (f"{place}*.md" if place.endswith("/") else place).lower().split("/")
            size = len(wanted) - (2 if place.count("*") > 1 else place.endswith("/"))
            is_match = all(fnmatchcase(part.lower(), name) for part, name in zip(parts, wanted, strict=False))
            if is_match and len(parts) in (size, len(wanted)):
                return Candidate(root.joinpath(*parts[:size]), workflow)
    return None
