"""Running an app without a terminal."""

import asyncio

from rich.text import Text
from textual.events import Key

from sessionwatch.ui.details import details_parts

EVENING = 1_799_964_000.0


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


async def press(pilot, keys, condition):
    """Characters that arrive together, however busy the machine is. Then waits for what they should do."""
    for key in keys:
        pilot.app.post_message(Key(key, key))
    await until(condition)


def run(app, story, size=(44, 24)):
    async def drive():
        async with app.run_test(size=size) as pilot:
            await story(pilot, app.screen)

    asyncio.run(drive())


def text_of(dashboard):
    lines = (line.plain for panel in dashboard.panels.values() for line in panel.lines)
    return " ".join(" ".join(lines).replace("│", " ").replace("▌", " ").split())


def screen_text(app, size=(44, 24), press=()):
    found = []

    async def story(pilot, dashboard):
        await pilot.press(*press)
        found.append(text_of(dashboard))

    run(app, story, size)
    return found[0]


def shown(app):
    """The words on the screen that is on top."""
    widgets = (it for it in app.screen.query("Lines, Rows, Panel") if it.display)
    rows = [widget.render_line(y).text for widget in widgets for y in range(widget.size.height)]
    return " ".join(" ".join(rows).replace("│", " ").split())


async def see(pilot, keys, *texts):
    """Presses keys one at a time, and waits for these words."""
    for key in keys.split():
        await pilot.press(key)
    try:
        await until(lambda: all(text in shown(pilot.app) for text in texts))
    except TimeoutError:
        raise AssertionError(shown(pilot.app)) from None


async def open_report(pilot):
    await see(pilot, "R")
    await until(lambda: getattr(pilot.app.screen, "report", None))
    await until(lambda: pilot.app.screen.report.is_seen)


def draw_details(look, view, selected, width):
    """The details as plain lines, with every section unfolded."""
    parts = details_parts(look, view, selected, width)
    return [line for it in parts for line in ([it] if isinstance(it, Text) else it.lines)]
