"""Which list to show, and which file a first save should go to."""

import asyncio
from collections.abc import Callable
from functools import partial

from rich.text import Text

from sessionwatch.control.view import View
from sessionwatch.core.message import Refusal, msg
from sessionwatch.core.orders import Status
from sessionwatch.core.progress import FoundList
from sessionwatch.core.text import clean
from sessionwatch.monitor.remembered import remember_list, remember_save_file
from sessionwatch.ui.dashboard import Dashboard
from sessionwatch.ui.look import Look
from sessionwatch.ui.questions import save_file_question
from sessionwatch.ui.sheets import Answer, Entry, Option, Picker, Prompt, Question, paragraphs

LONGEST_NAME = 200


def pick_list(dashboard: Dashboard) -> None:
    project, lists = dashboard.view.snapshot.project, dashboard.view.snapshot.progress.lists

    async def remember(found: FoundList | None) -> None:
        try:
            await asyncio.to_thread(remember_list, project, found)
        except Refusal as refusal:
            dashboard.flash(refusal.reason, Status.FAILED)

    def choose(found: FoundList | None) -> None:
        dashboard.run_worker(remember(found))

    def options(look: Look, _: View) -> list[Option]:
        muted = look.styles.muted
        found = [
            Option(
                look.sign("● " if it.is_shown else "○ ", look.styles.accent) + look.text(clean(it.file)),
                look.text(it.workflow, muted),
                partial(choose, it),
            )
            for it in lists
        ]
        forget = Option(Text("  ") + look.text(msg("Let sessionwatch choose")), Text(), partial(choose, None))
        return found + [forget] * any(it.is_picked for it in lists)

    if lists:
        dashboard.open(Picker(msg("Task list"), options))
    else:
        dashboard.flash(msg("No list was found in this project."))


def ask_save_file(dashboard: Dashboard, go_on: Callable[[], None]) -> None:
    """A question first, and not a field, which would swallow a stop that is pressed without looking."""
    project, suggested = dashboard.view.snapshot.project, dashboard.view.snapshot.progress.save_file or ""

    def agree() -> None:
        # The words stay the same, so they need not wait for this to be remembered.
        dashboard.run_worker(
            partial(remember_save_file, project, suggested), thread=True, exit_on_error=False
        )
        go_on()

    async def remember(name: str) -> None:
        try:
            await asyncio.to_thread(remember_save_file, project, name)
        except Refusal as refusal:
            dashboard.awaited = None
            type_name(name)
            dashboard.flash(refusal.reason, Status.FAILED)

    def use(name: str) -> None:
        if name.strip():
            dashboard.awaited = lambda view: not view.snapshot.progress.asks_save_file, go_on
            dashboard.run_worker(remember(name))

    def type_name(name: str = suggested) -> None:
        dashboard.open(Prompt(Entry(msg("File"), name, LONGEST_NAME), use))

    body = paragraphs(save_file_question(dashboard.view.snapshot))
    dashboard.open(
        Question(msg("First save"), body, agree, others={"e": Answer(type_name, msg("another file"))})
    )
