"""Steers a run from the screen: lets it go on, or ends it at once, after its task, or on quitting."""

import asyncio
from collections.abc import Callable

from sessionwatch.control.engine import Engine
from sessionwatch.control.request import Request
from sessionwatch.core.actions import Action
from sessionwatch.core.message import msg
from sessionwatch.core.orders import Status
from sessionwatch.core.run import RunStatus
from sessionwatch.ui.dashboard import Dashboard
from sessionwatch.ui.sheet_host import SheetHost
from sessionwatch.ui.sheets import Answer, Question, paragraphs

STOPS_AFTER = 6


class _StopQuestion(Question):
    """Leaving it unanswered, in any way, is a yes: the key that opened it meant stop."""

    def dismiss(self) -> None:
        if not self.is_answered:
            self.answers["y"].give()


def steer_run(
    screen: SheetHost, run: RunStatus | None, request: Callable[[Request], None], *, is_confirmed: bool
) -> None:
    """What the autopilot key does during a run: it lets a paused one go on, and stops any other."""
    if run and run.is_paused_by_user:
        request(Request(Action.AUTOPILOT, resumes=True))
    elif run and run.task and not (run.is_last_task or is_confirmed):
        _offer_to_stop(screen, run, request)
    else:
        request(Request(Action.AUTOPILOT, only_halts=True))


def _offer_to_stop(screen: SheetHost, run: RunStatus, request: Callable[[Request], None]) -> None:
    """Stops the run within a few seconds, unless the user chooses to let it finish the present task."""

    def stop() -> None:
        if screen.view.run and screen.view.run.id == run.id:
            request(Request(Action.AUTOPILOT, only_halts=True))

    def time_out() -> None:
        if screen.sheet is question:
            screen.close()

    # Asked for first, so that no further task can begin while the question is open.
    request(Request(Action.AUTOPILOT, stops_after_task=True))
    body = paragraphs(
        msg("Autopilot stops in {seconds} seconds, unless you let it finish this task.", seconds=STOPS_AFTER)
    )
    question = _StopQuestion(msg("Stop autopilot"), body, stop)
    question.answers = {"y": Answer(stop), "l": Answer(lambda: None)}
    question.answers[screen.look.settings.keys[Action.AUTOPILOT]] = Answer(stop)
    question.hints = [("y", msg("stop now")), ("l", msg("after this task"))]
    screen.open(question)
    screen.later("stop", STOPS_AFTER, time_out)


def ask_before_quitting(dashboard: Dashboard, engine: Engine) -> None:
    async def hand_over() -> None:
        if failure := await asyncio.to_thread(engine.leave_autopilot_running):
            dashboard.flash(failure, Status.FAILED)
        else:
            dashboard.app.exit()

    def leave_running() -> None:
        if not dashboard.view.is_run_here:
            dashboard.app.exit()
            return
        dashboard.flash(msg("Moving autopilot to the background…"), Status.WAITING)
        dashboard.run_worker(hand_over())

    def stop() -> None:
        dashboard.awaited = lambda view: view.run is None, dashboard.app.exit
        if dashboard.view.run:
            engine.request(Request(Action.AUTOPILOT, only_halts=True))
        else:
            dashboard.app.exit()

    answers = {
        "y": Answer(stop, msg("stop it")),
        "l": Answer(leave_running, msg("leave it running")),
        "n": Answer(lambda: None),
    }
    body = paragraphs(msg("Autopilot is running. Stop it, or leave it running in the background?"))
    dashboard.open(Question(msg("Quit"), body, stop, others=answers))
