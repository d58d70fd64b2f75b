"""Every kind of list that is looked for."""

from typing import NamedTuple

from sessionwatch.core.progress import ListPane
from sessionwatch.core.tasks import TaskState

TODOLIST = "docs/todolist.md"
MARKDOWN = "Markdown"
LAST = 9


class Pointer(NamedTuple):
    """A file in which a workflow names its current list."""

    file: str
    target: str
    """The list, with {} for what the file says."""
    key: str | None = None
    """Where it is JSON or YAML: the key of what it says."""


class Workflow(NamedTuple):
    """One tool's way of keeping a list, as a line of `WORKFLOWS`.

    `finding.py` looks in its places and nowhere else, `choosing.py` picks among the lists that were found,
    and `reading.py` reads the winner. We only ever read a list; the agent is the one that changes it.
    """

    name: str
    """Shown in the list picker, and typed to the agent."""
    places: tuple[str, ...]
    """Paths from the project's root. A `*` stands for any name.
    With a second `*` or a closing `/`, a whole folder is one list."""
    reader: str | None = None
    """The module that reads it, as this package's docstring describes. None for one Markdown file."""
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
    optional: str = ""
    """A pattern for the line of a task or heading that the workflow lets be left undone."""


_FEATURE = Pointer(".specify/feature.json", "{}/tasks.md", "feature_directory")
_ACTIVE_PLAN = Pointer(".planning/.active_plan", ".planning/{}/task_plan.md")
_BACKLOG_FOLDER = Pointer("backlog.config.yml", "{}/tasks", "backlog_directory")
_BEGUN, _QUEUED = ("[-]", TaskState.ACTIVE), ("[~]", TaskState.OPEN)
# OpenSpec takes every mark but `x` for unfinished.
_NO_DASH = (("[-]", TaskState.OPEN),)
_WISHES = r"(?i)#+ *(?:optional|future|future enhancements|nice to have) *$"
_PARKED_PHASE = r"\W*(?:\[.\]\W*)?Phase 999\b"
KIRO = Workflow(
    "Kiro", (".kiro/specs/*/tasks.md",), rank=1, marks=(_BEGUN, _QUEUED), optional=r" *[-*+] \[.\]\\?\* "
)
OPENSPEC = Workflow("OpenSpec", ("openspec/changes/*/tasks.md",), rank=1, marks=_NO_DASH)

WORKFLOWS = (
    Workflow(MARKDOWN, ("docs/project-status.md",), rank=0, pane="plan"),
    Workflow("planning-with-files", ("task_plan.md",), rank=1, pane="plan"),
    Workflow(MARKDOWN, ("PLAN.md",), rank=2, pane="plan"),
    Workflow("planning-with-files", (".planning/*/task_plan.md",), pane="plan", pointer=_ACTIVE_PLAN),
    Workflow(MARKDOWN, (TODOLIST,), rank=0),
    Workflow("spec-kit", ("specs/*/tasks.md",), rank=1, pointer=_FEATURE),
    KIRO,
    OPENSPEC,
    Workflow(MARKDOWN, ("TODO.md",), rank=2),
    Workflow(MARKDOWN, ("ROADMAP.md",), rank=3),
    Workflow(MARKDOWN, ("tasks/todo.md",)),
    Workflow("OpenSpec", ("openspec/changes/*/*/tasks.md",), "nested"),
    Workflow("spec-workflow-mcp", (".spec-workflow/specs/*/tasks.md",), marks=(_BEGUN,)),
    Workflow("GSD", (".planning/ROADMAP.md",), is_edited_by_hand=False, optional=_PARKED_PHASE),
    Workflow("ExecPlans", (".agent/plans/*.md",)),
    Workflow("superpowers", ("docs/superpowers/plans/*.md", "docs/plans/*.md")),
    Workflow("Ralph", ("IMPLEMENTATION_PLAN.md",)),
    Workflow("Ralph", ("fix_plan.md", ".ralph/fix_plan.md"), optional=_WISHES),
    Workflow("Ralph", ("prd.json", "scripts/ralph/prd.json", ".agents/tasks/*.json"), "ralph"),
    Workflow("Cursor", (".cursor/plans/*.plan.md",), "cursor"),
    Workflow("BMAD", ("_bmad-output/implementation-artifacts/sprint-status.yaml",), "bmad"),
    Workflow("Task Master", (".taskmaster/tasks/tasks.json",), "task_master", programs=("task-master", "tm")),
    Workflow(
        "Backlog.md",
        ("backlog/tasks/", ".backlog/tasks/"),
        "backlog",
        pointer=_BACKLOG_FOLDER,
        programs=("backlog",),
    ),
    Workflow("Beads", (".beads/issues.jsonl",), "beads", programs=("bd", "br")),
)
