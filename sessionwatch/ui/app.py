"""The Textual app: joins the engine's thread to the screen and the keyboard."""

from functools import cached_property

from textual import events, on
from textual.message import Message

from sessionwatch.config.settings import Settings
from sessionwatch.config.themes import Themes
from sessionwatch.control.engine import Engine
from sessionwatch.control.view import View
from sessionwatch.core.agent import Agent
from sessionwatch.ui.dashboard import Dashboard
from sessionwatch.ui.look import Look
from sessionwatch.ui.screens import GuardedApp, GuardedScreen, KeyTaker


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
        self.dashboard = Dashboard(engine.view, look)

    @cached_property
    def _keyboard(self) -> KeyTaker:
        """Imported with the first key, so that the first frame does not wait for it."""
        from sessionwatch.ui.commands import Commands
        from sessionwatch.ui.keyboard import Keyboard

        return Keyboard(self.dashboard, Commands(self.dashboard, self._engine, self._themes))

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

    def key_taker(self) -> KeyTaker:
        return self._keyboard if self.screen is self.dashboard else super().key_taker()

    @on(ViewChanged)
    def _draw(self, message: ViewChanged) -> None:
        self.dashboard.show(message.view)
        if isinstance(self.screen, GuardedScreen):
            self.screen.follow(message.view)

    # The engine calls these on its own thread, so they only post messages.

    def show(self, view: View) -> None:
        self.post_message(ViewChanged(view))

    def offer_agents(self, agents: list[Agent]) -> None:
        from sessionwatch.ui.pickers import pick_agent

        self.call_later(pick_agent, self.dashboard, agents, self._engine.choose)

    def ring(self) -> None:
        self.call_later(self.bell)

    def copy(self, text: str) -> None:
        self.call_later(self.copy_to_clipboard, text)
