"""What each action does on screen, and which ones ask before they reach the engine."""

import subprocess
import time
from collections.abc import Callable
from functools import partial

from rich.text import Text
from textual.app import SuspendNotSupported

from sessionwatch.config.themes import Themes
from sessionwatch.control.automating.autopilot import why_not
from sessionwatch.control.automating.cycle import CycleStep
from sessionwatch.control.controller import Request
from sessionwatch.control.engine import Engine
from sessionwatch.control.sending.availability import disabled, words_for
from sessionwatch.control.sending.notes import MAX_NOTE, NoteState
from sessionwatch.control.view import View
from sessionwatch.core.actions import ACTIONS, Action, Kind
from sessionwatch.core.advice import mixup
from sessionwatch.core.message import Message, msg
from sessionwatch.core.orders import Status
from sessionwatch.system.desktop import editor_command
from sessionwatch.ui import pickers
from sessionwatch.ui.connect import offer_to_connect
from sessionwatch.ui.dashboard import Dashboard
from sessionwatch.ui.details import draw_details
from sessionwatch.ui.help import draw_help
from sessionwatch.ui.lines import wrap
from sessionwatch.ui.look import Look
from sessionwatch.ui.sheets import Entry, Page, Prompt, Question


class Commands:
    def __init__(self, dashboard: Dashboard, engine: Engine, themes: Themes) -> None:
        self._dashboard, self._engine = dashboard, engine
        panes = dashboard.panes
        self._local: dict[Action, Callable[[], object]] = {
            Action.NOTE: self._write_note,
            Action.CHOOSE: engine.list_agents,
            Action.CONNECT: partial(offer_to_connect, dashboard),
            Action.DETAILS: self._show_details,
            Action.EDIT: self._edit,
            Action.FOLD: lambda: panes.focused.fold(time.monotonic()),
            Action.NEXT_PANE: panes.switch,
            Action.CURRENT: panes.go_to_current,
            Action.HIDE_DONE: panes.toggle_done,
            Action.FILTER: self._filter,
            Action.ZOOM: panes.toggle_zoom,
            Action.THEME: partial(pickers.pick_theme, dashboard, themes),
            Action.PALETTE: partial(pickers.pick_action, dashboard, self.run),
            Action.HELP: lambda: dashboard.open(Page(msg("Keys"), draw_help)),
            Action.QUIT: lambda: dashboard.app.exit(),
        }

    def run(self, action: Action, *, is_confirmed: bool = False) -> None:
        dashboard, spec = self._dashboard, ACTIONS[action]
        view = dashboard.view
        if reason := disabled(action, view.snapshot, read_only=dashboard.look.settings.read_only):
            dashboard.flash(msg("{action} is off: {reason}", action=spec.label, reason=reason), Status.FAILED)
            if (
                view.snapshot.choices
                and spec.kind is not Kind.STEERS
                and not dashboard.look.settings.read_only
            ):
                self._engine.list_agents()
        elif action in self._local:
            self._local[action]()
            dashboard.redraw()
        elif question := self._question(action, view, is_confirmed):
            dashboard.open(question)
        else:
            self._engine.request(Request(action))

    def _question(self, action: Action, view: View, is_confirmed: bool) -> Question | None:
        snapshot, send = view.snapshot, partial(self._send, action)
        if wrong := mixup(action, snapshot):
            instead = msg("Send {action} instead?", action=ACTIONS[wrong.instead].label)
            return _ask(msg("Wrong word"), [wrong.why, instead], partial(self._send, wrong.instead))
        if action is Action.CYCLE and view.cycle is CycleStep.UNSAVED:
            risk = msg("The save wrote nothing, so compacting may lose work. Compact anyway?")
            forget = partial(self._send, Action.CANCEL)
            return _ask(msg("Unsaved"), [risk], partial(send, is_forced=True), forget)
        if is_confirmed:
            return None
        if action is Action.FINISH:
            return _ask(
                msg("Finish"),
                [msg("Wrap up the session? This sends “{words}”.", words=words_for(action, snapshot))],
                send,
            )
        if action is Action.AUTOPILOT and not view.on_autopilot and not why_not(snapshot):
            terms = msg(
                "Follow the advice when the agent is idle, for up to {steps} steps? It answers no dialog.",
                steps=self._dashboard.look.settings.max_steps,
            )
            return _ask(msg("Autopilot"), [terms], send)
        return None

    def _send(self, action: Action, text: str = "", *, is_forced: bool = False) -> None:
        self._engine.request(Request(action, text, is_forced))

    def _write_note(self) -> None:
        def send(text: str) -> None:
            if text.strip():
                self._send(Action.NOTE, text)

        view = self._dashboard.view
        is_lost = view.notes and view.notes[-1].state is NoteState.WAITING and not view.is_note_under_way
        self._dashboard.open(
            Prompt(Entry(msg("Note"), view.notes[-1].text if is_lost else "", MAX_NOTE), send)
        )

    def _filter(self) -> None:
        dashboard, panes = self._dashboard, self._dashboard.panes

        def keep(query: str) -> None:
            panes.filter(query)
            # `/compact` typed in the wrong pane must not hide every task.
            if panes.query and not panes.has_rows:
                dashboard.flash(msg("No task matches “{query}”. Wrong pane?", query=panes.query))
                panes.filter("")

        dashboard.open(Prompt(Entry(msg("Filter"), panes.query, 100), keep, panes.filter))

    def _show_details(self) -> None:
        panes = self._dashboard.panes
        page = Page(msg("Details"), lambda look, view, width: draw_details(look, view, panes.selected, width))
        self._dashboard.open(page)

    def _edit(self) -> None:
        dashboard, outline = self._dashboard, self._dashboard.panes.focused
        if outline.document is None:
            dashboard.flash(msg("There is no file to open."))
            return
        if outline.document.is_agents_own:
            dashboard.flash(msg("The agent keeps this list itself, so there is no file to open."))
            return
        failure: Exception | None = None
        try:
            command = editor_command(outline.document.path, outline.selected.line if outline.selected else 1)
            with dashboard.app.suspend():
                try:
                    subprocess.run(command, check=False)
                except OSError as error:  # an error that left `suspend` would leave the screen off
                    failure = error
        except (ValueError, SuspendNotSupported) as error:
            failure = error
        if failure:
            dashboard.flash(msg("Cannot run $EDITOR: {reason}", reason=failure), Status.FAILED)


def _ask(
    title: Message, paragraphs: list[Message], yes: Callable[[], None], no: Callable[[], None] | None = None
) -> Question:
    def body(look: Look, _: View, width: int) -> list[Text]:
        return [line for paragraph in paragraphs for line in wrap(look.text(paragraph), width)]

    return Question(title, body, yes, no)
