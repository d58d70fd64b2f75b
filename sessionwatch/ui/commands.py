"""What each action does on the main screen, and which ones ask before they reach the engine."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from sessionwatch.autopilot.machine import why_not
from sessionwatch.config.themes import Themes
from sessionwatch.control.engine import Engine, View
from sessionwatch.model.actions import ACTIONS, Action, Kind
from sessionwatch.model.orders import CycleStep, Request, Status
from sessionwatch.model.tasks import Task
from sessionwatch.model.text import msg
from sessionwatch.monitor.advice import mixup
from sessionwatch.sending.notes import MAX_NOTE, NoteState
from sessionwatch.ui.choosing import ask_save_file, offer_to_connect, offer_to_record, pick_list
from sessionwatch.ui.dashboard import Dashboard
from sessionwatch.ui.details import details_parts
from sessionwatch.ui.footer import why_off
from sessionwatch.ui.help import draw_help, pick_action, pick_theme
from sessionwatch.ui.look import Look
from sessionwatch.ui.menu import Choice, Menu, Part
from sessionwatch.ui.sheets import Entry, Page, Prompt, Question, finish_question, paragraphs, yes_or_no

if TYPE_CHECKING:
    from sessionwatch.journal.turns import Turn
    from sessionwatch.ui.review.opening import Reviewing


class Commands:
    def __init__(self, dashboard: Dashboard, engine: Engine, themes: Themes) -> None:
        self._dashboard, self._engine = dashboard, engine
        panes = dashboard.panes
        self._local: dict[Action, Callable[[], object]] = {
            Action.ADVICE: lambda: None,  # it came through another screen, which hid the advice
            Action.NOTE: self._write_note,
            Action.CHOOSE: engine.list_agents,
            Action.CONNECT: partial(offer_to_connect, dashboard),
            Action.DETAILS: self._show_details,
            Action.REPORT: self._show_report,
            Action.DIFF: lambda: self._with_turn(self._reviewing().review_turn),
            Action.UNDO: lambda: self._with_turn(self._reviewing().undo_turn),
            Action.OVERVIEW: self._show_overview,
            Action.PICK_LIST: partial(pick_list, dashboard),
            Action.EDIT: self._edit,
            Action.FOLD: lambda: panes.focused.fold(time.monotonic()),
            Action.NEXT_PANE: panes.switch,
            Action.CURRENT: panes.go_to_current,
            Action.HIDE_DONE: panes.toggle_done,
            Action.FILTER: self._filter,
            Action.ZOOM: panes.toggle_zoom,
            Action.THEME: partial(pick_theme, dashboard, themes),
            Action.PALETTE: partial(pick_action, dashboard, self.run),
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
            ask_save_file(dashboard, partial(self._ask_or_send, action, is_confirmed))
        else:
            self._ask_or_send(action, is_confirmed)

    def take_advice(self, pressed_at: float) -> None:
        """Only the advice that was in sight when the key went down, and still is."""
        dashboard, offer = self._dashboard, self._dashboard.advice.offer
        if dashboard.sheet:
            dashboard.close()
        elif not dashboard.advice.was_seen_at(pressed_at):
            dashboard.flash(msg("The advice has just changed, so nothing was sent."))
        elif offer is None:
            dashboard.flash(msg("There is no advice to take now."))
        elif offer.question:
            self._answer(offer.question)
        else:
            self.run(offer.action)

    def _answer(self, question: str) -> None:
        from sessionwatch.ui.task_menu import answer_task, work_tasks

        for key, task in work_tasks(self._dashboard.view).items():
            if task.question and task.question in question:
                answer_task(self._dashboard, self._engine.request, key, task.label, task.question)
                return
        self._write_note()

    def _ask_or_send(self, action: Action, is_confirmed: bool) -> None:
        if question := self._question(action, self._dashboard.view, is_confirmed):
            self._dashboard.open(question)
        elif action is not Action.AUTOPILOT:
            self._send(action)
        elif self._dashboard.view.on_autopilot:
            from sessionwatch.ui.autopilot import steer_run

            steer_run(
                self._dashboard, self._dashboard.view.run, self._engine.request, is_confirmed=is_confirmed
            )
        else:
            self._start_run(is_confirmed)

    def _start_run(self, is_confirmed: bool) -> None:
        from sessionwatch.ui.autopilot import AutopilotForm

        dashboard, request = self._dashboard, self._engine.request
        form = AutopilotForm(dashboard, lambda bounds: request(Request(Action.AUTOPILOT, bounds=bounds)))
        # What rules a run out is left for the engine to refuse, with its reason.
        if why_not(dashboard.view.snapshot, dashboard.look.settings.autopilot):
            form.start()
        else:
            form.ask(is_confirmed=is_confirmed)

    def _question(self, action: Action, view: View, is_confirmed: bool) -> Question | None:
        snapshot, send = view.snapshot, partial(self._send, action)
        if wrong := mixup(action, snapshot):
            instead = msg("Send {action} instead?", action=ACTIONS[wrong.instead].label)
            answers = yes_or_no(partial(self._send, wrong.instead))
            return Question(msg("Another key fits"), paragraphs(wrong.why, instead), answers)
        if action is Action.CYCLE and view.cycle is CycleStep.UNSAVED:
            risk = msg("The save wrote nothing, so compacting may lose work. Compact anyway?")
            answers = yes_or_no(partial(send, is_forced=True), partial(self._send, Action.CANCEL))
            return Question(msg("Unsaved"), paragraphs(risk), answers)
        if action is Action.FINISH and not is_confirmed:
            return Question(msg("Finish"), paragraphs(finish_question(snapshot)), yes_or_no(send))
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
        def parts(look: Look, view: View, width: int) -> Iterator[Part]:
            selected = self._dashboard.panes.selected
            choices = self._task_choices(selected[1] if selected else None)
            return details_parts(look, view, selected, width, choices)

        self._dashboard.open(Menu(msg("Details"), parts, fills_screen=True))

    def _task_choices(self, task: Task | None) -> list[Choice]:
        from sessionwatch.ui.task_menu import About, task_choices, work_tasks

        dashboard = self._dashboard
        key = next((key for key, it in work_tasks(dashboard.view).items() if it is task), None)
        about = About(key, task.label, task.question or "") if task else About(None, "")
        report = dashboard.view.report
        worked = next((it for it in report.tasks if it.key == key), None) if report else None
        changes = self._reviewing().choices(report, worked) if report and worked else []
        return task_choices(dashboard, self._engine.request, about, task, changes)

    def _reviewing(self) -> "Reviewing":
        from sessionwatch.ui.review.opening import Reviewing

        return Reviewing(self._dashboard, self.run, self._engine.request)

    def _with_turn(self, do: "Callable[[Turn], None]") -> None:
        dashboard = self._dashboard
        if turn := dashboard.selected_turn:
            do(turn)
        elif dashboard.view.records_turns or dashboard.look.settings.read_only:
            dashboard.flash(dashboard.view.turns_failure or msg("No turn has been recorded yet."))
        else:
            offer_to_record(dashboard, self._engine.record_turns)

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
            dashboard.cover_with(ReportScreen(look, dashboard.view, self.run, self._engine.request))
        else:
            dashboard.flash(msg("Autopilot has not run in this project."))

    def _show_overview(self) -> None:
        from sessionwatch.control.overview import LiveRoster
        from sessionwatch.ui.overview import Overview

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
        task = outline.selected
        dashboard.edit((task and task.path) or outline.document.path, task.line if task else 1)


def _saves(action: Action, view: View) -> bool:
    is_start = action is Action.AUTOPILOT and not view.on_autopilot
    return is_start or action in (Action.SAVE, Action.CYCLE, Action.FINISH)
