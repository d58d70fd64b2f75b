"""The overview: a row for each agent, and the keys that act on the selected one."""

import os
import time
from collections.abc import Callable, Sequence
from functools import partial

from rich.text import Text
from textual.app import ComposeResult

from sessionwatch.control.engine import View
from sessionwatch.control.overview import LiveRoster
from sessionwatch.model.actions import ACTIONS, Action
from sessionwatch.model.orders import Outcome, Request, Status
from sessionwatch.model.text import Message, Words, msg
from sessionwatch.monitor.monitor import disabled
from sessionwatch.monitor.roster import Listed
from sessionwatch.reports.report import Report, latest_run
from sessionwatch.ui.footer import label_of
from sessionwatch.ui.keys import Press, rows_moved
from sessionwatch.ui.look import Look, wrap
from sessionwatch.ui.notices import STALLED_AFTER, draw_notices, no_agent_hint, stall_notice
from sessionwatch.ui.overview_table import AgentTable, grid_of, heading_lines, place_name
from sessionwatch.ui.screens import STYLES, GuardedApp, GuardedScreen, WidgetScreen, in_background
from sessionwatch.ui.sheets import Question, finish_question, paragraphs, save_file_question, yes_or_no

REDRAW_AGES_EVERY = 30.0
_KEYS = (Action.STOP, Action.REPORT, Action.AUTOPILOT, Action.SAVE, Action.FINISH)


def _view(it: Listed, report: Report | None = None) -> View:
    return View(it.snapshot, on_autopilot=it.run is not None, run=it.run, report=report)


class Overview(WidgetScreen):
    MOST_FOOTER_ROWS = 2

    def __init__(
        self,
        look: Look,
        roster: LiveRoster,
        *,
        chosen: int | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        """`chosen`: the pid of the agent to select at first."""
        super().__init__(look)
        self.table = AgentTable(chosen, look.sign("▌", look.styles.accent))
        self._roster, self._clock = roster, clock
        self._agents: list[Listed] | None = None
        self._viewed: int | None = None
        self._reported: int | None = None
        """The pid of the agent whose report was opened last."""
        self._drawn_at = self._stalled_for = 0.0

    def compose(self) -> ComposeResult:
        yield from (self.head, self.table, self.foot)

    def on_mount(self) -> None:
        self._roster.start(
            self._from_thread(self._show), self._from_thread(partial(self.flash, status=Status.FAILED))
        )
        assert isinstance(self.app, GuardedApp)
        self.app.keep_checking(self._check)

    def on_unmount(self) -> None:
        self._roster.stop()

    def _from_thread(self, method: Callable[..., object]) -> Callable[..., None]:
        """For another thread to call."""

        def post(*arguments: object) -> None:
            self.call_later(method, *arguments)

        return post

    def _show(self, agents: list[Listed]) -> None:
        self._agents, self._stalled_for = agents, 0
        if viewed := next((it for it in agents if it.agent.pid == self._viewed), None):
            self._look_at(viewed)
        above, it = self.app.screen, next((it for it in agents if it.agent.pid == self._reported), None)
        if it and above is not self and isinstance(above, GuardedScreen):
            in_background(
                self, partial(latest_run, it.snapshot.project), lambda report: above.follow(_view(it, report))
            )
        self.redraw()

    def _check(self) -> bool:
        if not self.is_attached:
            return False
        seconds, clock = self._roster.stalled_for(), time.monotonic()
        before, self._stalled_for = self._stalled_for, seconds if seconds >= STALLED_AFTER else 0
        if before or self._stalled_for or clock - self._drawn_at >= REDRAW_AGES_EVERY:
            self.redraw()
        return True

    def redraw(self) -> None:
        look, agents, width, now = self.look, self._agents or [], self.app.size.width, self._clock()
        self._drawn_at = time.monotonic()
        if self._stalled_for:
            head = draw_notices(look, [stall_notice(look, self._stalled_for)], width)
        elif agents:
            head = [*heading_lines(look, agents, width, now), look.sign("─" * width, look.styles.border)]
        else:
            words = msg("Looking for agents…") if self._agents is None else no_agent_hint(anywhere=True)
            head = wrap(look.text(words, look.styles.muted), width - 1, Text(" "))
        self.head.show(head)
        self.table.visible = not self._stalled_for
        self.table.show(grid_of(look, agents, width, now))
        super().redraw()

    @property
    def _is_alone(self) -> bool:
        return self.app.screen_stack[0] is self

    def hints(self) -> Sequence[tuple[str, Words]]:
        look = self.look
        actions = [Action.REPORT] if look.settings.read_only else _KEYS
        chosen = next((it for it in self._agents or () if it.agent.pid == self.table.selected), None)
        sends = [
            (look.key(it), label_of(it, _view(chosen)) if chosen else ACTIONS[it].label) for it in actions
        ]
        if chosen and chosen.has_crashed:
            sends = [
                (look.key(Action.REPORT), ACTIONS[Action.REPORT].label),
                (look.key(Action.CANCEL), msg("dismiss")),
            ]
        leave = (look.key(Action.QUIT), ACTIONS[Action.QUIT].label if self._is_alone else msg("close"))
        return [("Enter", msg("go to it")), *sends, leave] if self._agents else [leave]

    def take_at_once(self, key: str) -> bool:
        if rows := rows_moved(key, self.keys.actions.get(key), self.table.page):
            self.table.move(rows)
            self.end_flash()
        elif key == "escape":
            self.leave()
        elif key != "enter":
            return False
        elif selected := self._selected():
            self._jump(selected)
        return True

    def act(self, press: Press) -> None:
        action = self.keys.actions.get(press.key)
        if action in (*_KEYS, Action.CANCEL) and action:
            self._run(action, is_confirmed=press.is_confirmed)
        elif press.key == "q" or action in (Action.QUIT, Action.OVERVIEW):
            self.leave()

    def _run(self, action: Action, *, is_confirmed: bool = False) -> None:
        if action not in (*_KEYS, Action.CANCEL) or not (it := self._selected()):
            return
        if action is Action.REPORT:
            in_background(self, partial(latest_run, it.snapshot.project), partial(self._open_report, it))
        elif action is Action.CANCEL:
            self._dismiss(it)
        elif it.has_crashed:
            self._tell(it, Outcome(Status.FAILED, msg("It has crashed."), 0))
        elif action is Action.AUTOPILOT and it.run and not self.look.settings.read_only:
            self._steer_run(it, is_confirmed)
        else:
            self._ask_or_send(it, action, is_confirmed)

    def _steer_run(self, it: Listed, is_confirmed: bool) -> None:
        from sessionwatch.ui.autopilot import steer_run

        def request(request: Request) -> None:
            if request.only_halts:
                self._roster.stop_run(it.agent, self._teller(it))
            else:
                self._roster.send(it, request, self._teller(it))

        self._look_at(it)
        steer_run(self, it.run, request, is_confirmed=is_confirmed)

    def _look_at(self, it: Listed) -> None:
        """Sheets are about this agent, and follow it for as long as it is listed."""
        self.view, self._viewed = _view(it), it.agent.pid

    def _dismiss(self, it: Listed) -> None:
        if it.has_crashed:
            self._roster.dismiss(it.agent)

    def _open_report(self, it: Listed, report: Report | None) -> None:
        from sessionwatch.ui.report import ReportScreen

        if report is None:
            self._tell(it, Outcome(Status.NOTICE, msg("Autopilot has not run in this project."), 0))
        elif self.is_active and not self.sheet:
            self._reported = it.agent.pid

            def request(request: Request) -> None:
                self._roster.send(
                    it, request, self._from_thread(lambda outcome: screen.flash(outcome.text, outcome.status))
                )

            screen = ReportScreen(self.look, _view(it, report), self._run, request)
            self.cover_with(screen)
            self._dismiss(it)

    def _offer_autopilot(self, it: Listed, is_confirmed: bool) -> None:
        from sessionwatch.ui.autopilot import AutopilotForm

        self._look_at(it)
        form = AutopilotForm(self, lambda bounds: self._roster.start_run(it, bounds, self._teller(it)))
        form.ask(is_confirmed=is_confirmed)

    def _selected(self) -> Listed | None:
        selected = next((it for it in self._agents or () if it.agent.pid == self.table.selected), None)
        if selected is None or self._stalled_for:
            self.flash(msg("No agent is selected."))
            return None
        return selected

    def _ask_or_send(self, it: Listed, action: Action, is_confirmed: bool) -> None:
        if reason := disabled(action, it.snapshot, read_only=self.look.settings.read_only):
            self.flash(
                msg("{action} is off: {reason}", action=ACTIONS[action].label, reason=reason), Status.FAILED
            )
        elif action is Action.AUTOPILOT:
            self._offer_autopilot(it, is_confirmed)
        elif action is Action.FINISH and not is_confirmed:
            self._ask(it, action, finish_question(it.snapshot))
        elif action is Action.SAVE and it.snapshot.progress.asks_save_file and not is_confirmed:
            self._ask(it, action, save_file_question(it.snapshot))
        else:
            self._send(it, action)

    def _ask(self, it: Listed, action: Action, question: Message) -> None:
        self._look_at(it)
        text = msg("{project}: {text}", project=place_name(it), text=question)
        self.open(
            Question(ACTIONS[action].label, paragraphs(text), yes_or_no(partial(self._send, it, action)))
        )

    def _send(self, it: Listed, action: Action) -> None:
        self._roster.send(it, Request(action), self._teller(it))

    def _teller(self, it: Listed) -> Callable[[Outcome], None]:
        """For the roster's thread to call with what came of a request."""
        return self._from_thread(partial(self._tell, it))

    def _tell(self, it: Listed, outcome: Outcome) -> None:
        text = msg("{project}: {text}", project=place_name(it), text=outcome.text)
        self.flash(text, outcome.status, stays=outcome.status in (Status.WAITING, Status.FAILED))

    def _jump(self, it: Listed) -> None:
        self._dismiss(it)
        if it.agent.pane is None:
            self._tell(it, Outcome(Status.FAILED, msg("the agent is not in a pane of this tmux"), 0))
        else:
            self._roster.jump(it.agent.pane, self._from_thread(self._after_jump))

    def _after_jump(self, failure: Message | None) -> None:
        if failure:
            self.flash(failure, Status.FAILED)
        elif not self._is_alone or "TMUX_PANE" not in os.environ:
            # A popup has no pane, and would hide the agent.
            self.leave()


class OverviewApp(GuardedApp):
    CSS_PATH = STYLES

    def __init__(self, overview: Overview) -> None:
        super().__init__(overview.look)
        self._overview = overview

    def get_default_screen(self) -> Overview:
        return self._overview
