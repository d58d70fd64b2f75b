"""The Textual app: joins the engine's thread to the screen and the keyboard."""

import asyncio
from typing import ClassVar

from textual import events, on
from textual.app import App
from textual.binding import Binding, BindingType
from textual.message import Message

from sessionwatch.config.settings import Settings
from sessionwatch.config.themes import Themes
from sessionwatch.control.engine import Engine
from sessionwatch.control.view import View
from sessionwatch.core.agent import Agent
from sessionwatch.ui.commands import Commands
from sessionwatch.ui.dashboard import Dashboard
from sessionwatch.ui.keyboard import Keyboard
from sessionwatch.ui.look import Look
from sessionwatch.ui.pickers import pick_agent

CHECK_ENGINE_EVERY = 2.0


class ViewChanged(Message):
    def __init__(self, view: View) -> None:
        super().__init__()
        self.view = view

    def can_replace(self, message: Message) -> bool:
        return isinstance(message, ViewChanged)


class MonitorApp(App[None], inherit_bindings=False):
    TITLE = "sessionwatch"
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = None
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", priority=True)]

    def __init__(self, engine: Engine, settings: Settings, themes: Themes) -> None:
        # Our themes bring their own colours, and may want the terminal's.
        super().__init__(ansi_color=True)
        self._engine = engine
        self.dashboard = Dashboard(engine.view, Look(settings, themes.by_name[themes.chosen]))
        self._keyboard = Keyboard(self.dashboard, Commands(self.dashboard, engine, themes))

    def get_default_screen(self) -> Dashboard:
        return self.dashboard

    def on_ready(self) -> None:
        self._engine.start(self)
        self._check_engine()

    def _check_engine(self) -> None:
        """Not on one of Textual's timers, which would cost an idle screen several times as much."""
        if self.is_running:
            self.dashboard.show_stall(self._engine.stalled_for())
            asyncio.get_running_loop().call_later(CHECK_ENGINE_EVERY, self._check_engine)

    def on_resize(self, event: events.Resize) -> None:
        self.dashboard.redraw(event.size)

    async def on_event(self, event: events.Event) -> None:
        """Keys are taken as they arrive. Through the widgets' queues, one could overtake another."""
        if isinstance(event, events.Paste):
            self._keyboard.paste(event.text)
        elif not (isinstance(event, events.Key) and not event.is_forwarded and self._keyboard.take(event)):
            await super().on_event(event)

    @on(ViewChanged)
    def _draw(self, message: ViewChanged) -> None:
        self.dashboard.show(message.view)

    # The engine calls these on its own thread, so they only post messages.

    def show(self, view: View) -> None:
        self.post_message(ViewChanged(view))

    def offer_agents(self, agents: list[Agent]) -> None:
        self.call_later(pick_agent, self.dashboard, agents, self._engine.choose)

    def ring(self) -> None:
        self.call_later(self.bell)

    def copy(self, text: str) -> None:
        self.call_later(self.copy_to_clipboard, text)
