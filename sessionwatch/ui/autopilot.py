"""The questions about autopilot: within which bounds to start it, and what becomes of it on quitting."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from rich.text import Text

from sessionwatch.control.automating.autopilot import why_not
from sessionwatch.control.automating.forewarning import forewarnings
from sessionwatch.control.engine import Engine
from sessionwatch.control.request import Request
from sessionwatch.control.view import View
from sessionwatch.core.actions import Action
from sessionwatch.core.gauges import Band
from sessionwatch.core.message import Message, Refusal, Words, msg
from sessionwatch.core.orders import Status
from sessionwatch.core.run import Bounds, parse_percent, parse_span, parse_time_of_day
from sessionwatch.core.text import clean
from sessionwatch.ui.dashboard import Dashboard
from sessionwatch.ui.lines import fill, wrap
from sessionwatch.ui.look import Look
from sessionwatch.ui.sheets import Answer, Entry, Prompt, Question, paragraphs

LONGEST_BOUND = 500


class _Field(NamedTuple):
    label: Message
    example: Message
    parse: Callable[[str], object]


_FIELDS = {
    "until": _Field(msg("until"), msg("such as 07:30"), lambda text: parse_time_of_day(text, time.time())),
    "seconds": _Field(msg("for"), msg("such as 8h"), parse_span),
    "max_seven_day": _Field(msg("max 7d"), msg("such as 80"), parse_percent),
    "check": _Field(msg("check"), msg("a command"), str),
}
"""By the names in `Bounds`. Each is set by the digit of its place."""
_FRESH_KEY = str(len(_FIELDS) + 1)


def offer_autopilot(dashboard: Dashboard, start: Callable[[Bounds], None]) -> None:
    if why_not(dashboard.view.snapshot, dashboard.look.settings.autopilot):
        start(Bounds())  # for the engine to refuse, with the reason
    else:
        _BoundsForm(dashboard, start).ask()


class _BoundsForm:
    def __init__(self, dashboard: Dashboard, start: Callable[[Bounds], None]) -> None:
        self._dashboard, self._start = dashboard, start
        self._bounds = Bounds()
        self._typed = dict.fromkeys(_FIELDS, "")

    def ask(self) -> None:
        start = partial(self._start, self._bounds)
        others = {str(key): Answer(partial(self._edit, name)) for key, name in enumerate(_FIELDS, 1)}
        others |= {_FRESH_KEY: Answer(self._toggle_fresh), "y": Answer(start, msg("start"))}
        self._dashboard.open(Question(msg("Autopilot"), self._body, start, others=others))

    def _body(self, look: Look, view: View, width: int) -> list[Text]:
        yellow, settings = look.styles.bands[Band.YELLOW], look.settings
        warnings = forewarnings(view.snapshot, settings, self._bounds)
        lines = [
            line for it in warnings for line in wrap(look.text(it, yellow), width, look.sign("! ", yellow))
        ]
        terms = msg(
            "Work through the list, for up to {steps} steps? It answers no dialog.", steps=settings.max_steps
        )
        lines += wrap(look.text(terms), width)
        typed: dict[str, Words] = {
            **self._typed,
            "check": self._typed["check"] or settings.autopilot.check or "",
        }
        rows = [(field.label, typed[name], field.example) for name, field in _FIELDS.items()]
        rows.append((msg("fresh"), msg("clear, not compact") if self._bounds.is_fresh else "", msg("off")))
        labels = [look.hint(str(key), label) for key, (label, _, _) in enumerate(rows, 1)]
        column = max(label.cell_len for label in labels) + 2
        for label, (_, value, unset) in zip(labels, rows, strict=True):
            shown = look.text(clean(look.say(value)), look.styles.strong) or look.text(
                unset, look.styles.muted
            )
            lines += wrap(shown, width, fill(look, label, column))
        return lines

    def _edit(self, name: str, text: str | None = None) -> None:
        entry = Entry(_FIELDS[name].label, self._typed[name] if text is None else text, LONGEST_BOUND)
        self._dashboard.open(Prompt(entry, partial(self._set, name)))

    def _set(self, name: str, text: str) -> None:
        """An empty text lifts the bound."""
        try:
            value: Any = _FIELDS[name].parse(text.strip()) if text.strip() else None
        except Refusal as refusal:
            self._edit(name, text)
            self._dashboard.flash(refusal.reason, Status.FAILED)
            return
        self._typed[name], self._bounds = text.strip(), self._bounds._replace(**{name: value})
        self.ask()

    def _toggle_fresh(self) -> None:
        self._bounds = self._bounds._replace(is_fresh=not self._bounds.is_fresh)
        self.ask()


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
