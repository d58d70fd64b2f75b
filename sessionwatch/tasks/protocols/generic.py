"""Any project that follows none of the protocols: it has some workflow's list, the agent's own, or none."""

from pathlib import Path

from sessionwatch.model.actions import Action, FileChoice
from sessionwatch.model.progress import Progress, Wording
from sessionwatch.model.text import Words, msg
from sessionwatch.tasks.files.project import Project
from sessionwatch.tasks.protocols.base import ProgressProtocol, files_of
from sessionwatch.tasks.workflows.reading import read_list
from sessionwatch.tasks.workflows.table import list_at
from sessionwatch.tasks.workflows.wording import sentences, typed_paths

SAVE_FILE = "PLAN.md"
LONGEST_PAIR = 50

_WITH_NO_LIST = {
    Action.STATUS: Wording(msg("Briefly report your progress.")),
    Action.START: Wording(msg("Start on what is next.")),
    Action.CONTINUE: Wording(msg("Continue with what is next.")),
    Action.RESUME: Wording(msg("Say where the work stands and carry on.")),
    Action.VERIFY: Wording(msg("Check that what you reported as done is really done.")),
}
"""Only the actions that create the progress file name it."""


def _claim(project: Project, named_plan: Path | None) -> float:
    """Every project, but only when no other protocol wants it."""
    return float("-inf")


def _read(project: Project, choice: FileChoice) -> Progress:
    plan, todo = read_list(project, choice.plan, "plan"), read_list(project, choice.todo)
    readable = [document.path for document in (plan.document, todo.document) if document]
    paths = readable or [path for path in (choice.plan, choice.todo) if path]
    chosen = project.context.remembered.save_file
    save_file = None if paths else chosen or SAVE_FILE
    return Progress(
        plan=plan.document,
        todo=todo.document,
        problems=plan.problems + todo.problems,
        wording=sentences(save_file) | _WITH_NO_LIST if save_file else sentences(_named(project, paths)),
        checkpoint_files=files_of(plan.document, todo.document),
        save_file=save_file,
        asks_save_file=not (paths or chosen),
    )


def _named(project: Project, paths: list[Path]) -> Words:
    names = project.remember("typed", (paths, project.context.remembered), lambda: _names(project, paths))
    if len(names) == 2 and sum(len(str(name)) for name in names) <= LONGEST_PAIR:
        return msg("{first} and {second}", first=names[0], second=names[1])
    return names[-1]


def _names(project: Project, paths: list[Path]) -> list[Words]:
    # The last is named in any case, so it has the first call on the sentence's allowance of slugs.
    saved = project.context.remembered.save_file
    inside = [path for path in reversed(paths) if project.root in path.parents]
    typed = dict(zip(inside, typed_paths(inside, project.root), strict=False))
    names: list[Words] = []
    for path in paths:
        known, name = list_at(path, project.root), typed.get(path)
        if saved and path == project.root / saved:
            names.append(saved)
        elif known and known.workflow.programs:
            names.append(msg("the {workflow} tasks", workflow=known.workflow.name))
        elif name and "*" in name.rpartition("/")[2]:
            names.append(msg("your task list at {file}", file=name))
        elif name:
            names.append(name)
    return names or [msg("the plan file")]


def own_list_wording(progress: Progress) -> dict[Action, Wording]:
    """The work is in the agent's own list, and only a save or a wrap-up goes to a file."""
    said = {
        Action.STATUS: msg("Briefly report your progress against your task list."),
        Action.START: msg("Start on what is next in your task list."),
        Action.DONE: msg("Mark the finished work in your task list, then carry on."),
        Action.CONTINUE: msg("Continue with what is next in your task list."),
        Action.VERIFY: msg("Check that each task marked done in your task list is really done."),
    }
    if progress.save_file:
        said[Action.RESUME] = msg("Look over your task list, say where the work stands and carry on.")
    return {**progress.wording, **{action: Wording(sentence) for action, sentence in said.items()}}


PROTOCOL = ProgressProtocol("generic", _claim, _read, templates=(SAVE_FILE, "TODO.md"))
