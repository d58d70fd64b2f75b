"""What the report and the diff share: a title, keys that pass through, and work off the UI thread."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from rich.text import Text

from sessionwatch.control.typing_guard import Press
from sessionwatch.core.actions import Action
from sessionwatch.core.message import Refusal, internal_error
from sessionwatch.core.orders import Status
from sessionwatch.ui.lines import spread
from sessionwatch.ui.look import Look
from sessionwatch.ui.screens import GuardedScreen, Lines
from sessionwatch.ui.sheet_host import SheetHost

Result = TypeVar("Result")
RunAction = Callable[..., None]
"""Takes an Action of the screen beneath, and `is_confirmed`."""


def in_background(screen: SheetHost, work: Callable[[], Result], then: Callable[[Result], object]) -> None:
    """`then` runs on the UI thread. A refusal is said on the screen instead."""

    async def run() -> None:
        try:
            result = await asyncio.to_thread(work)
        except Exception as error:  # or the key would seem to have done nothing
            screen.flash(error.reason if isinstance(error, Refusal) else internal_error(error), Status.FAILED)
        else:
            then(result)

    screen.run_worker(run())


class ReadingScreen(GuardedScreen):
    """A key that it has no use for closes it and goes to the screen beneath, so that stop still stops."""

    def __init__(self, look: Look, run: RunAction) -> None:
        super().__init__(look)
        self.head, self._run = Lines("head"), run

    def show_title(self, title: Text, aside: Text) -> None:
        look, width = self.look, self.app.size.width
        rule = look.sign("─" * width, look.styles.border)
        self.head.show([Text(" ") + spread(look, title, aside, width - 2), rule])

    def act(self, press: Press) -> None:
        action = self.keys.actions.get(press.key)
        if press.key == "q" or action in (Action.QUIT, Action.REPORT):
            self.leave()
        elif action:
            self.pass_on(action, is_confirmed=press.is_confirmed)

    def pass_on(self, action: Action, *, is_confirmed: bool = False) -> None:
        self.leave()
        self._run(action, is_confirmed=is_confirmed)
