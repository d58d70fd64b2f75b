"""`sessionwatch setup`, from inside the monitor."""

import asyncio
from pathlib import Path

from rich.text import Text

from sessionwatch.bridge.record import claude_home
from sessionwatch.control.view import View
from sessionwatch.core.gauges import Band
from sessionwatch.core.message import Refusal, msg
from sessionwatch.core.orders import Status
from sessionwatch.ui.dashboard import Dashboard
from sessionwatch.ui.lines import wrap
from sessionwatch.ui.look import Look
from sessionwatch.ui.sheets import Question


def offer_to_connect(dashboard: Dashboard) -> None:
    from sessionwatch.agents.claude.setup import Change, apply_change, obstructions, plan_change

    snapshot = dashboard.view.snapshot
    home = snapshot.agent.home if snapshot.agent else Path(claude_home())
    project = snapshot.agent.folder if snapshot.agent else snapshot.project

    async def ask() -> None:
        try:
            change = await asyncio.to_thread(plan_change, home)
        except Refusal as refusal:
            dashboard.flash(refusal.reason, Status.FAILED)
            return
        warnings = await asyncio.to_thread(obstructions, home, project)

        def body(look: Look, _: View, width: int) -> list[Text]:
            bands = look.styles.bands
            paragraphs = [
                look.text(msg("Change {file}? A backup is kept.", file=change.path)),
                *(look.text(warning, bands[Band.YELLOW]) for warning in warnings),
                *(look.text(line, bands[_DIFF_BANDS.get(line[:1], Band.UNKNOWN)]) for line in change.diff()),
            ]
            return [line for paragraph in paragraphs for line in wrap(paragraph, width)]

        def agree() -> None:
            dashboard.run_worker(write(change))

        if change.is_needed:
            dashboard.open(Question(msg("Connect the status line"), body, agree))
        elif warnings:
            dashboard.flash(warnings[0], Status.FAILED)
        else:
            dashboard.flash(msg("Already connected. If no reading comes, run sessionwatch doctor."))

    async def write(change: Change) -> None:
        try:
            await asyncio.to_thread(apply_change, change)
        except Refusal as refusal:
            dashboard.flash(refusal.reason, Status.FAILED)
        else:
            dashboard.flash(msg("Connected."), Status.DELIVERED)

    dashboard.run_worker(ask())


_DIFF_BANDS = {"+": Band.GREEN, "-": Band.RED}
