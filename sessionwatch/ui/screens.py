"""What all screens share, and the app that hands them their keys.

`GuardedScreen` passes every key through the typing guard. The main screen extends it and draws its own
panels. The others are made of Textual's widgets, and extend `WidgetScreen`, which draws their last lines.
"""

import asyncio
import contextlib
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import ClassVar, TypeVar

from rich.text import Text
from textual import events
from textual.app import App, SuspendNotSupported
from textual.binding import Binding, BindingType
from textual.geometry import Region
from textual.widget import Widget

from sessionwatch.control.engine import View
from sessionwatch.model.actions import Action
from sessionwatch.model.orders import Status
from sessionwatch.model.text import Refusal, Words, internal_error, msg
from sessionwatch.system.desktop import editor_command
from sessionwatch.ui.footer import OUTCOME_LINES, draw_footer, outcome_parts, waiting_outcome
from sessionwatch.ui.keys import GuardedKeys, Press
from sessionwatch.ui.layout import ONE_ROW_FOOTER, Panel
from sessionwatch.ui.look import Look, css_colour, wrapped
from sessionwatch.ui.sheet_host import SheetHost
from sessionwatch.ui.sheets import Sheet

CHECK_STALL_EVERY = 2.0
STYLES = Path(__file__).with_suffix(".tcss")
Result = TypeVar("Result")
RunAction = Callable[..., None]
"""Takes an Action of the screen beneath, and `is_confirmed`."""


class GuardedScreen(SheetHost):
    """Its widgets never have the focus: every key comes through `take`, and so past the typing guard.

    An open sheet gets the keys first. One that the sheet has no use for reaches `act`.
    """

    def __init__(self, look: Look) -> None:
        super().__init__(look)
        self.keys = GuardedKeys(
            self, look.settings.keys, at_once=self._at_once, act=self._act, complain=self.flash
        )

    def take(self, event: events.Key) -> bool:
        """False leaves the key to Textual."""
        self.touch_sheet()
        if self.field:
            return self.type_key(event)
        self.keys.take(event)
        return True

    def _at_once(self, key: str) -> bool:
        return self.steer_sheet(key, self.keys.actions.get(key)) if self.sheet else self.take_at_once(key)

    def _act(self, press: Press) -> None:
        if not self.answer_sheet(press.key, self.keys.actions.get(press.key), self.keys.pressed_at):
            self.act(press)

    def take_at_once(self, key: str) -> bool:
        """A key that sends nothing, and so need not wait to be judged. False for any other."""
        raise NotImplementedError

    def act(self, press: Press) -> None:
        """A key that has stood alone."""
        raise NotImplementedError

    def follow(self, view: View) -> None:
        """The monitor has news."""

    @property
    def guarded_app(self) -> "GuardedApp":
        assert isinstance(self.app, GuardedApp)
        return self.app

    def cover_with(self, screen: "GuardedScreen") -> None:
        self.close()
        self.guarded_app.open(screen)

    def edit(self, path: Path, line: int) -> None:
        """Hands the terminal to the user's editor until that exits."""
        failure: Exception | None = None
        try:
            command = editor_command(path, line)
            with self.app.suspend():
                try:
                    subprocess.run(command, check=False)
                except OSError as error:  # an error that left `suspend` would leave the screen off
                    failure = error
        except (ValueError, SuspendNotSupported) as error:
            failure = error
        if failure:
            self.flash(msg("Cannot run $EDITOR: {reason}", reason=failure), Status.FAILED)

    def leave(self) -> None:
        if self.app.screen_stack[0] is self:
            self.app.exit()
        elif self.app.screen is self:
            self.app.pop_screen()


class Lines(Widget):
    """Lines that are already fitted to its width."""

    ALLOW_SELECT = False

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self.lines: list[Text] = []

    def show(self, lines: list[Text]) -> None:
        if lines != self.lines:
            self.lines, self.styles.height = lines, len(lines)
            self.refresh()

    def render(self) -> Text:
        return Text("\n", no_wrap=True).join(self.lines)


class WidgetScreen(GuardedScreen):
    """A subclass composes `head`, its own widgets and `foot`, where outcomes and key hints are shown."""

    CSS_PATH = STYLES
    AUTO_FOCUS = ""
    MOST_FOOTER_ROWS = 1

    def __init__(self, look: Look) -> None:
        super().__init__(look)
        self.set_class(look.settings.ascii, "ascii")
        self.head, self.foot = Lines("head"), Lines("foot")

    def open(self, sheet: Sheet) -> None:
        if not self.panels:
            self.panels = {name: Panel(name) for name in ("sheet", "outcome")}
            self.mount_all(self.panels.values())
        super().open(sheet)

    def _act(self, press: Press) -> None:
        """A key that the open sheet has no use for closes it first."""
        if not self.answer_sheet(press.key, self.keys.actions.get(press.key), self.keys.pressed_at):
            self.close()
            self.act(press)

    def on_click(self, event: events.Click) -> None:
        if self.sheet and event.widget is self.panels["sheet"]:
            self.click_sheet(self.panels["sheet"].area, event.screen_y)

    def hints(self) -> Sequence[tuple[str, Words]]:
        raise NotImplementedError

    def redraw(self) -> None:
        look, width, lines = self.look, self.app.size.width, []
        if self.flashed:
            mark, words = outcome_parts(look, self.flashed)
            parts = wrapped(look, words, width - 4, OUTCOME_LINES)
            lines = [Text(" ") + (Text("  ") if index else mark) + it for index, it in enumerate(parts)]
        is_narrow = width < ONE_ROW_FOOTER and self.app.size.height >= 20 and not self.sheet
        rows = self.MOST_FOOTER_ROWS if is_narrow else 1
        outcome = Region(0, self.app.size.height - 1 - max(len(lines), 1), width, 1)
        drawn = self.overlays(self.app.size, int(outcome.y > 4), outcome)
        hints = [hint for hint in (self.sheet.hints if self.sheet else self.hints()) if hint[0]]
        footer = draw_footer(look, hints, width, is_right=False, height=rows)
        # The field takes the outcome line, so what would be said there goes below it.
        self.foot.show([Text(), *(lines or footer)] if self.field else [*(lines or [Text()]), *footer])
        for name, panel in self.panels.items():
            panel.show(*drawn.get(name, (Region(), [])), look.styles.base)

    def on_resize(self) -> None:
        self.redraw()


class ReadingScreen(WidgetScreen):
    """The report or the review. It lies over another screen, to which it passes at least the stop keys."""

    def __init__(self, look: Look, view: View, run: RunAction) -> None:
        super().__init__(look)
        self.view, self._run = view, run

    def follow(self, view: View) -> None:
        before, self.view = self.view, view
        if view.log and view.log[-1:] != before.log[-1:]:
            self.flash(view.log[-1].text, view.log[-1].status, stays=view.log[-1].status is Status.FAILED)
        elif view.waiting != before.waiting and (waiting := waiting_outcome(view)):
            self.flash(waiting.text, waiting.status)

    def pass_on(self, action: Action, *, is_confirmed: bool = False) -> None:
        self.leave()
        self._run(action, is_confirmed=is_confirmed)


class GuardedApp(App[None], inherit_bindings=False):
    TITLE = "sessionwatch"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = None
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", priority=True)]

    def __init__(self, look: Look) -> None:
        self._colours = look.theme
        self.drafts: dict[object, str] = {}
        """Text that was typed and may be wanted again, by what it was for."""
        self.form_answers: dict[Path, dict[str, str]] = {}
        """What the autopilot form has been told for each project since the app started."""
        self.saving = asyncio.Lock()
        """Held by work that must not overtake other such work, as when answers are written to disk."""
        # Our themes bring their own colours, and may want the terminal's.
        super().__init__(ansi_color=True)

    def get_css_variables(self) -> dict[str, str]:
        ours = {f"our-{name}": css_colour(colour) for name, colour in self._colours._asdict().items()}
        return super().get_css_variables() | ours

    def open(self, screen: GuardedScreen) -> None:
        if screen.look.theme != self._colours:
            self._colours = screen.look.theme
            self.refresh_css(animate=False)
        self.push_screen(screen)

    def keep_checking(self, check: Callable[[], bool]) -> None:
        """Until it returns False. One of Textual's timers would cost an idle screen several times as much."""
        if self.is_running and check():
            asyncio.get_running_loop().call_later(CHECK_STALL_EVERY, self.keep_checking, check)

    def key_taker(self, key: events.Key | None = None) -> GuardedScreen:
        assert isinstance(self.screen, GuardedScreen)
        return self.screen

    async def on_event(self, event: events.Event) -> None:
        """Keys are taken as they arrive. Through the widgets' queues, one could overtake another."""
        if isinstance(event, events.Paste):
            self.key_taker().paste(event.text)
        elif not (isinstance(event, events.Key) and self._is_taken(event)):
            await super().on_event(event)

    def _is_taken(self, event: events.Key) -> bool:
        return not event.is_forwarded and event.key != "ctrl+c" and self.key_taker(event).take(event)


def in_background(
    screen: SheetHost,
    work: Callable[[], Result],
    then: Callable[[Result], object] = lambda _: None,
    *,
    refused: Callable[[Refusal], object] | None = None,
    in_order: bool = False,
) -> None:
    """`then` or `refused` runs on the UI thread, if the screen is still there. Any other failure is said.

    Work `in_order` waits for all such work before it, and is done even if the screen closes meanwhile.
    """
    app = screen.app
    assert isinstance(app, GuardedApp)

    async def run() -> None:
        try:
            async with app.saving if in_order else contextlib.nullcontext():
                result = await asyncio.to_thread(work)
        except Exception as error:  # or the key would seem to have done nothing
            shown = screen if screen in app.screen_stack else app.key_taker()
            if not isinstance(error, Refusal):
                shown.flash(internal_error(error), Status.FAILED)
            elif refused and shown is screen:
                refused(error)
            else:
                shown.flash(error.reason, Status.FAILED)
        else:
            if screen in app.screen_stack:
                then(result)

    (app if in_order else screen).run_worker(run())
