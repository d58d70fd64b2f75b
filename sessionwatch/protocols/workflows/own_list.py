"""The list that the agent's client keeps, which fills the Todo pane where no file does."""

from dataclasses import replace

from sessionwatch.core.choice import Remembered
from sessionwatch.core.message import Message, msg
from sessionwatch.core.progress import Document, Progress
from sessionwatch.core.tasks import walk

OWN_KEY = "/own"
"""No path inside a project begins with a slash."""


def why_it_wins(own: Document, todo: Document | None) -> Message | None:
    """Against a list that the user did not ask for."""
    if todo is None:
        return msg("the project has no todo file")
    if own.tasks and not (todo.tasks or todo.is_partial):
        return msg("{file} has no tasks", file=todo.file)
    if todo.is_complete and own.tally.done < own.tally.total and own.modified > todo.modified:
        return msg("{file} is finished, and the agent has begun more", file=todo.file)
    return None


def with_own_list(progress: Progress, own: Document, remembered: Remembered) -> Progress:
    """It covers the job in hand, so its end is not the end of a plan that has more in it."""
    plan = progress.plan
    plan_leads = (
        plan is not None
        and own.is_complete
        and not plan.is_complete
        and remembered.picked.get("todo") != OWN_KEY
        and not _is_copy(plan, own, remembered)
    )
    return replace(progress, todo=own, plan_leads=plan_leads)


def _is_copy(plan: Document, own: Document, remembered: Remembered) -> bool:
    """What a save wrote down of the list, and nobody has ticked since."""
    if plan.file == remembered.save_file and plan.tally.total <= own.tally.total:
        return True
    titles = {task.title.casefold() for task in walk(own.tasks)}
    left = (task for task in walk(plan.tasks) if not (task.is_group or task.state.finished))
    return not plan.is_partial and all(task.title.casefold() in titles for task in left)
