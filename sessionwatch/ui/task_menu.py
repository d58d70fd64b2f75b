"""What the user can ask for about one task, in the details and in the report.

The agent edits the list, so each choice ends in a note with the task attached. None sends at once: it
takes a line of text, or asks first.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from rich.text import Text

from sessionwatch.control.engine import View
from sessionwatch.model.actions import Action, Steer
from sessionwatch.model.orders import Request
from sessionwatch.model.task_keys import identities
from sessionwatch.model.tasks import Task, TaskState
from sessionwatch.model.text import MAX_TYPED, Message, clean, msg, typeable
from sessionwatch.ui.look import Look, wrap, wrapped
from sessionwatch.ui.menu import Choice, Menu, Part
from sessionwatch.ui.screens import GuardedApp
from sessionwatch.ui.sheet_host import SheetHost
from sessionwatch.ui.sheets import Body, Entry, Prompt, Question, yes_or_no
from sessionwatch.ui.tasks import question_lines

if TYPE_CHECKING:
    from sessionwatch.reports.tasks import RunTask

LONGEST_TEXT = MAX_TYPED - 250
"""The rest of one prompt is for the words that go around it."""
Send = Callable[[Request], None]


class About(NamedTuple):
    """The task that a choice is about."""

    key: int | None
    """As in `model.task_keys.identities`. None for a heading, or a task of another list than the agent's."""
    label: str
    question: str = ""


def work_tasks(view: View) -> dict[int, Task]:
    """The tasks that can be steered, by their keys."""
    work = view.snapshot.progress.work
    return identities(work.tasks) if work else {}


def open_task_menu(screen: SheetHost, request: Send, worked: "RunTask", own: Sequence[Choice] = ()) -> None:
    """Offers the screen's `own` choices, and those that apply to a run's task as the list has it now."""
    question = worked.question if worked.why == "question" and not worked.answer else None

    def parts(look: Look, view: View, width: int) -> Iterator[Part]:
        task = work_tasks(view).get(worked.key)
        about = About(worked.key, worked.label, question or (task and task.question) or "")
        yield from (*_describing(about)(look, view, width), Text())
        yield from task_choices(screen, request, about, task, own)

    screen.open(Menu(msg("Task"), parts))


def task_choices(
    screen: SheetHost, request: Send, about: About, task: Task | None, own: Sequence[Choice]
) -> list[Choice]:
    """An answer comes first, since the task waits for it. `task` is what the list holds under `about.key`."""
    choices = [*own, *_steering_choices(screen, request, about, task)]
    is_open = task and about.key is not None and not task.state.finished
    if task and is_open and _can_steer(screen) and (about.question or task.state is TaskState.BLOCKED):
        choices.insert(0, Choice(msg("Answer it"), partial(answer_task, screen, request, *about)))
    return choices


def _can_steer(screen: SheetHost) -> bool:
    return not screen.look.settings.read_only and screen.view.snapshot.progress.work is not None


def _steering_choices(screen: SheetHost, request: Send, about: About, task: Task | None) -> Iterator[Choice]:
    def ask(steer: Steer, title: Message, question: Message) -> None:
        send = partial(request, Request(Action.NOTE, steer=steer, task=about.key))
        screen.open(Question(title, _describing(about._replace(question=""), question), yes_or_no(send)))

    view = screen.view
    if not _can_steer(screen):
        return
    if task and about.key is not None and not task.state.finished:
        question = (
            msg("Have autopilot take this task next?") if view.run else msg("Tell the agent to do this task?")
        )
        yield Choice(msg("Do it next"), partial(ask, Steer.NEXT, msg("Do it next"), question))
        question = msg("Have autopilot's next run pass this task over? It stays on the list.")
        if view.run:
            question = msg("Have this run pass the task over? It stays on the list.")
        yield Choice(msg("Skip it"), partial(ask, Steer.SKIP, msg("Skip it"), question))
    yield Choice(msg("Add a task"), partial(_add_task, screen, request))


def answer_task(screen: SheetHost, request: Send, key: int | None, label: str, question: str = "") -> None:
    """Opens a field for the answer, under the task and its question."""
    note = Request(Action.NOTE, steer=Steer.ANSWER, task=key)
    _write(screen, request, note, msg("Answer"), _describing(About(key, label, question)))


def _add_task(screen: SheetHost, request: Send) -> None:
    body = _describing(About(None, ""), msg("The agent will add it to the list, in the list's own style."))
    _write(screen, request, Request(Action.NOTE, steer=Steer.ADD), msg("New task"), body)


def _write(screen: SheetHost, request: Send, note: Request, title: Message, body: Body) -> None:
    """Text that was cancelled, or that never became a note, is offered again when this is next opened."""
    assert isinstance(screen.app, GuardedApp)
    drafts, name = screen.app.drafts, (screen.view.snapshot.project, note)

    def keep(text: str) -> None:
        drafts[name] = text

    def send(text: str) -> None:
        keep(text)
        if text.strip():
            request(note._replace(text=text))

    draft = drafts.get(name, "")
    is_taken = any(typeable(draft) in it.text for it in screen.view.notes[-20:])
    entry = Entry(title, "" if is_taken else draft, LONGEST_TEXT, is_draft=True)
    screen.open(Prompt(entry, send, body=body, on_dismiss=keep))


def _describing(about: About, words: Message | None = None) -> Body:
    def body(look: Look, _: View, width: int) -> list[Text]:
        label = look.text(clean(about.label), look.styles.strong)
        lines = wrapped(look, label, width, 3) if label else []
        return [
            *lines,
            *question_lines(look, about.question, width),
            *(wrap(look.text(words), width) if words else ()),
        ]

    return body
