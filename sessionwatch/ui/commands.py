"""What each action does on screen, and which ones ask before they reach the engine."""

import subprocess
import time
from collections.abc import Callable
from functools import partial

from textual.app import SuspendNotSupported

from sessionwatch.config.themes import Themes
from sessionwatch.control.automating.cycle import CycleStep
from sessionwatch.control.engine import Engine
from sessionwatch.control.request import Request
from sessionwatch.control.sending.notes import MAX_NOTE, NoteState
from sessionwatch.control.view import View
from sessionwatch.core.actions import ACTIONS, Action, Kind
from sessionwatch.core.advice import mixup
from sessionwatch.core.message import Message, msg
from sessionwatch.core.orders import Status
from sessionwatch.core.run import Bounds
from sessionwatch.system.desktop import editor_command
from sessionwatch.ui import lists, pickers
from sessionwatch.ui.connect import offer_to_connect
from sessionwatch.ui.dashboard import Dashboard
from sessionwatch.ui.details import draw_details
from sessionwatch.ui.footer import why_off
from sessionwatch.ui.help import draw_help
from sessionwatch.ui.questions import finish_question
from sessionwatch.ui.sheets import Entry, Page, Prompt, Question, paragraphs


class Commands:
    def __init__(self, dashboard: Dashboard, engine: Engine, themes: Themes) -> None:
        self._dashboard, self._engine = dashboard, engine
        panes = dashboard.panes
        self._local: dict[Action, Callable[[], object]] = {
            Action.NOTE: self._write_note,
            Action.CHOOSE: engine.list_agents,
            Action.CONNECT: partial(offer_to_connect, dashboard),
            Action.DETAILS: self._show_details,
            Action.REPORT: self._show_report,
            Action.OVERVIEW: self._show_overview,
            Action.PICK_LIST: partial(lists.pick_list, dashboard),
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
            Action.QUIT: self._quit,
        }

    def run(self, action: Action, *, is_confirmed: bool = False) -> None:
        dashboard, spec = self._dashboard, ACTIONS[action]
        view, dashboard.awaited = dashboard.view, None
        if reason := why_off(dashboard.look, view, action):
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
        elif _saves(action, view) and view.snapshot.progress.asks_save_file and not is_confirmed:
            lists.ask_save_file(dashboard, partial(self._ask_or_send, action, is_confirmed))
        else:
            self._ask_or_send(action, is_confirmed)

    def _ask_or_send(self, action: Action, is_confirmed: bool) -> None:
        dashboard, view = self._dashboard, self._dashboard.view
        is_start = action is Action.AUTOPILOT and not view.on_autopilot
        if question := self._question(action, view, is_confirmed):
            dashboard.open(question)
        elif is_start and not is_confirmed:
            from sessionwatch.ui.autopilot import offer_autopilot

            offer_autopilot(dashboard, self._start_autopilot)
        else:
            self._engine.request(Request(action, only_halts=action is Action.AUTOPILOT and not is_start))

    def _start_autopilot(self, bounds: Bounds) -> None:
        self._engine.request(Request(Action.AUTOPILOT, bounds=bounds))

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
            return _ask(msg("Finish"), [finish_question(snapshot)], send)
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

    def _quit(self) -> None:
        if self._dashboard.view.run and not self._dashboard.look.settings.read_only:
            from sessionwatch.ui.autopilot import ask_before_quitting

            ask_before_quitting(self._dashboard, self._engine)
        else:
            self._dashboard.app.exit()

    def _show_report(self) -> None:
        from sessionwatch.ui.report import ReportScreen

        dashboard, look = self._dashboard, self._dashboard.look
        if dashboard.view.report:
            dashboard.cover_with(ReportScreen(look, dashboard.view, self.run))
        else:
            dashboard.flash(msg("Autopilot has not run in this project."))

    def _show_overview(self) -> None:
        from sessionwatch.control.live_roster import LiveRoster
        from sessionwatch.ui.overview.screen import Overview

        look, agent = self._dashboard.look, self._dashboard.view.snapshot.agent
        # A key pressed without looking still reaches the agent beside this monitor.
        self._dashboard.cover_with(Overview(look, LiveRoster(look.settings), chosen=agent and agent.pid))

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
            task = outline.selected
            command = editor_command((task and task.path) or outline.document.path, task.line if task else 1)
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
    title: Message, texts: list[Message], yes: Callable[[], None], no: Callable[[], None] | None = None
) -> Question:
    return Question(title, paragraphs(*texts), yes, no)


def _saves(action: Action, view: View) -> bool:
    is_start = action is Action.AUTOPILOT and not view.on_autopilot
    return is_start or action in (Action.SAVE, Action.CYCLE, Action.FINISH)
