"""The Textual app: joins the engine's thread to the screen and the keyboard."""

from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from textual import events, on
from textual.message import Message

from sessionwatch.config.themes import Themes
from sessionwatch.config.values import Settings
from sessionwatch.control.engine import Engine, View
from sessionwatch.model.agent import Agent
from sessionwatch.ui.dashboard import Dashboard
from sessionwatch.ui.look import Look
from sessionwatch.ui.screens import STYLES, GuardedApp, GuardedScreen, in_background

if TYPE_CHECKING:
    from sessionwatch.ui.commands import Commands

LOADS_REPORT_AFTER = 1.0


class ViewChanged(Message):
    def __init__(self, view: View) -> None:
        super().__init__()
        self.view = view

    def can_replace(self, message: Message) -> bool:
        return isinstance(message, ViewChanged)


class MonitorApp(GuardedApp):
    CSS_PATH = "app.tcss"

    def __init__(self, engine: Engine, settings: Settings, themes: Themes) -> None:
        look = Look(settings, themes.by_name[themes.chosen])
        super().__init__(look)
        self._engine, self._themes = engine, themes
        self.dashboard = Dashboard(engine.view, look, self._commands)
        self._loaded_for: object = None

    def _commands(self) -> "Commands":
        from sessionwatch.ui.commands import Commands

        return Commands(self.dashboard, self._engine, self._themes)

    def get_default_screen(self) -> Dashboard:
        return self.dashboard

    def on_ready(self) -> None:
        self._engine.start(self)
        self.keep_checking(self._check_engine)

    def _check_engine(self) -> bool:
        self.dashboard.show_stall(self._engine.stalled_for())
        return True

    def on_resize(self, event: events.Resize) -> None:
        self.dashboard.redraw(event.size)

    def key_taker(self, key: events.Key | None = None) -> GuardedScreen:
        # Once the review lies over the report, the user has shown that the report's key was meant.
        is_taken_back = key and len(self.screen_stack) == 2 and self.dashboard.takes_back(key)
        return self.dashboard if is_taken_back else super().key_taker()

    def _load_report_screen(self) -> None:
        """So that the key which opens it does not wait for its code. Most days there is no report."""
        for name in ("commands", "report"):
            import_module(f"sessionwatch.ui.{name}")
        if not self.stylesheet.has_source(str(STYLES)):
            self.stylesheet.read(STYLES)
            self.stylesheet.parse()
        view = self.dashboard.view
        if (report := view.report) and report.unread and report.changes:
            from sessionwatch.ui.review.opening import load_ahead

            lists = [document.file for document in view.snapshot.progress.documents]
            in_background(self.dashboard, partial(load_ahead, view.snapshot.project, report, lists))

    @on(ViewChanged)
    def _draw(self, message: ViewChanged) -> None:
        report = message.view.report
        if report and self._loaded_for != (state := (report.run, report.reason)):
            self._loaded_for = state
            self.set_timer(LOADS_REPORT_AFTER, self._load_report_screen)
        self.dashboard.follow(message.view)
        if self.screen is not self.dashboard and isinstance(self.screen, GuardedScreen):
            self.screen.follow(message.view)

    # The engine calls these on its own thread, so they only post messages.

    def show(self, view: View) -> None:
        self.post_message(ViewChanged(view))

    def offer_agents(self, agents: list[Agent]) -> None:
        from sessionwatch.ui.help import pick_agent

        self.call_later(pick_agent, self.dashboard, agents, self._engine.choose)

    def ring(self) -> None:
        self.call_later(self.bell)

    def copy(self, text: str) -> None:
        self.call_later(self.copy_to_clipboard, text)
