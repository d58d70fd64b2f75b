"""Questions about the set-up: the list to show, the file to save to, recording turns, connecting a client."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial

from rich.text import Text

from sessionwatch.agents.extras import SetupEdit
from sessionwatch.agents.registry import connections
from sessionwatch.control.engine import View
from sessionwatch.model.gauges import Band
from sessionwatch.model.orders import Status
from sessionwatch.model.progress import FoundList
from sessionwatch.model.text import Message, Refusal, clean, msg
from sessionwatch.monitor.project import remember_list, remember_save_file
from sessionwatch.ui.dashboard import Dashboard
from sessionwatch.ui.look import Look, wrap
from sessionwatch.ui.sheets import (
    Answer,
    Entry,
    Option,
    Picker,
    Prompt,
    Question,
    paragraphs,
    save_file_question,
)
from sessionwatch.ui.turns import OFFER

LONGEST_NAME = 200
_DIFF_BANDS = {"+": Band.GREEN, "-": Band.RED}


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


def offer_to_record(dashboard: Dashboard, record: Callable[[bool], None]) -> None:
    """Either answer is saved. Closing the question leaves it open for another day."""
    body = paragraphs(
        OFFER,
        msg(
            "This keeps copies of your projects' files on this machine, apart from those that git ignores. "
            "sessionwatch forget deletes them."
        ),
    )
    dashboard.open(Question(msg("Record turns?"), body, partial(record, True), partial(record, False)))


def offer_to_connect(dashboard: Dashboard) -> None:
    """`sessionwatch setup`, from inside the monitor."""
    snapshot = dashboard.view.snapshot
    agent = snapshot.agent

    def plan() -> tuple[list[SetupEdit], list[Message]]:
        plans = [it.plan_setup(agent, snapshot.project) for it in connections(agent)]
        return [edit for it in plans for edit in it.edits], [text for it in plans for text in it.warnings]

    async def ask() -> None:
        try:
            edits, warnings = await asyncio.to_thread(plan)
        except Refusal as refusal:
            dashboard.flash(refusal.reason, Status.FAILED)
            return

        def body(look: Look, _: View, width: int) -> list[Text]:
            bands = look.styles.bands
            paragraphs = [look.text(msg("Change these? A backup is kept."))]
            paragraphs += (look.text(warning, bands[Band.YELLOW]) for warning in warnings)
            for edit in edits:
                paragraphs += (Text(), look.text(edit.title))
                paragraphs += (
                    look.text(it, bands[_DIFF_BANDS.get(it[:1], Band.UNKNOWN)]) for it in edit.diff
                )
            return [line for paragraph in paragraphs for line in wrap(paragraph, width)]

        def agree() -> None:
            dashboard.run_worker(write(edits))

        if edits:
            dashboard.open(Question(msg("Connect the agent"), body, agree))
        elif warnings:
            dashboard.flash(warnings[0], Status.FAILED)
        else:
            dashboard.flash(msg("Already connected. If no reading comes, run sessionwatch doctor."))

    async def write(edits: Sequence[SetupEdit]) -> None:
        try:
            for edit in edits:
                await asyncio.to_thread(edit.apply)
        except Refusal as refusal:
            dashboard.flash(refusal.reason, Status.FAILED)
            return
        step = next((edit.next_step for edit in edits if edit.next_step), None)
        dashboard.flash(msg("Connected. {step}", step=step) if step else msg("Connected."), Status.DELIVERED)

    dashboard.run_worker(ask())
