"""Running an app without a terminal."""

import asyncio

from textual.events import Key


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
