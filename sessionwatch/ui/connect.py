"""`sessionwatch setup`, from inside the monitor."""

import asyncio
from collections.abc import Sequence

from rich.text import Text

from sessionwatch.agents.connection import SetupEdit
from sessionwatch.agents.registry import connections
from sessionwatch.control.view import View
from sessionwatch.core.gauges import Band
from sessionwatch.core.message import Message, Refusal, msg
from sessionwatch.core.orders import Status
from sessionwatch.ui.dashboard import Dashboard
from sessionwatch.ui.lines import wrap
from sessionwatch.ui.look import Look
from sessionwatch.ui.sheets import Question


def offer_to_connect(dashboard: Dashboard) -> None:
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


_DIFF_BANDS = {"+": Band.GREEN, "-": Band.RED}
