"""Starting and stopping autopilot from a screen.

The form names the run's terms, warns of what would end the night early, and remembers its answers. The
questions after it let a paused run go on, or end a run at once, after its task, or on quitting.
"""

import contextlib
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from rich.text import Text

from sessionwatch.autopilot.terms import Term, slow_terms, terms_of
from sessionwatch.control.engine import Engine, View
from sessionwatch.journal.file import project_key
from sessionwatch.model.actions import Action
from sessionwatch.model.gauges import Band, brief_span_text, span_text
from sessionwatch.model.orders import Request, Status
from sessionwatch.model.run import Bounds, RunStatus, parse_percent, parse_span, parse_time_of_day
from sessionwatch.model.text import Message, Refusal, Words, cannot_write, clean, msg
from sessionwatch.state import load, save, state_file
from sessionwatch.ui.dashboard import Dashboard
from sessionwatch.ui.look import Look, fill, wrap
from sessionwatch.ui.screens import GuardedApp, in_background
from sessionwatch.ui.sheet_host import SheetHost
from sessionwatch.ui.sheets import NOT_NOW, Answer, Entry, Prompt, Question, paragraphs

LONGEST_ANSWER = 500
STOPS_AFTER = 6


class _Field(NamedTuple):
    label: Message
    parse: Callable[[str], object]
    """Raises Refusal."""
    asks: Message | None = None
    """None for a switch."""


def _parse_count(text: str) -> int:
    if not (text.isdecimal() and len(text) <= 6 and int(text)):
        raise Refusal(msg("{text} is not a whole number from 1 up", text=text))
    return int(text)


_FIELDS = {
    "until": _Field(
        msg("stop at"),
        lambda text: parse_time_of_day(text, time.time()),
        msg("A time of day, such as 07:30."),
    ),
    "seconds": _Field(msg("stop after"), parse_span, msg("A length of time, such as 8h.")),
    "max_seven_day": _Field(
        msg("stop at 7d"),
        parse_percent,
        msg("The percentage of the weekly allowance to stop at, such as 80."),
    ),
    "check": _Field(
        msg("check"), str, msg("A command that must pass after each task. It is saved in your config.")
    ),
    "is_fresh": _Field(msg("context"), lambda text: text == "on"),
    "tasks": _Field(msg("most tasks"), _parse_count, msg("How many tasks to stop after, such as 1.")),
    "on_dialog": _Field(msg("dialogs"), lambda text: "decline" if text == "decline" else "wait"),
    "commits": _Field(msg("commit"), lambda text: text == "on"),
    "branch": _Field(msg("branch"), str, msg("A new branch for this run's commits, such as night.")),
}
"""By the names in `Bounds`. Each is set by the digit of its place."""


class AutopilotForm:
    """Answers are kept as they were typed, so that 07:30 means the next 07:30 on any later night.

    They go to the state folder as soon as they are given. The check is a command, so it goes to the user's
    config, and is never read from the state folder. A branch is for one run.
    """

    def __init__(self, screen: SheetHost, start: Callable[[Bounds], None]) -> None:
        assert isinstance(screen.app, GuardedApp)
        self._screen, self._start = screen, start
        self._project, self._rules = screen.view.snapshot.project, screen.look.settings.autopilot
        # In the folder of the user's choices for a project, which are not pruned by age.
        self._file = state_file("lists", f"autopilot-{project_key(self._project)}")
        # Answers given since the monitor started hold even if they could not be saved.
        self._given = screen.app.form_answers.setdefault(self._project, {})
        self._answers = dict(_recall(self._file)) | self._given
        self._slow: dict[tuple[bool, str | None], list[Term]] = {}
        """The terms for which git and the desktop had to be asked, by the answers that they depend on."""

    def start(self) -> None:
        self._start(self._bounds())
        self._given.pop("branch", None)

    def ask(self, *, is_confirmed: bool = False) -> None:
        """A run that commits starts only once the form has named the hooks that it will run."""
        screen, bounds = self._screen, self._bounds()
        if is_confirmed and not bounds.commits:
            self.start()
            return
        basis = bounds.commits, bounds.branch

        def add(terms: list[Term]) -> None:
            self._slow[basis] = terms
            if screen.sheet is question and (terms or bounds.commits):
                self.ask()

        start = self.ask if bounds.commits and basis not in self._slow else self.start
        answers = {"y": Answer(start, msg("start")), "n": NOT_NOW}
        answers |= {str(key): Answer(partial(self._edit, name)) for key, name in enumerate(_FIELDS, 1)}
        screen.open(question := Question(msg("Autopilot"), self._body, answers))
        if basis not in self._slow:
            in_background(screen, partial(slow_terms, screen.view.snapshot, bounds), add)

    def _bounds(self) -> Bounds:
        given = {name: text for name, text in self._answers.items() if text or name == "check"}
        bounds = Bounds(**{name: _FIELDS[name].parse(text) for name, text in given.items()})  # type: ignore[arg-type]
        return bounds if bounds.commits else bounds._replace(branch=None)

    def _text(self, name: str) -> str:
        from_config = {"check": self._rules.check_for(self._project), "on_dialog": self._rules.on_dialog}
        return self._answers.get(name, from_config.get(name) or "")

    def _body(self, look: Look, view: View, width: int) -> list[Text]:
        yellow, muted, bounds = look.styles.bands[Band.YELLOW], look.styles.muted, self._bounds()
        terms = terms_of(view.snapshot, look.settings, bounds, is_quick=True)
        lines = wrap(look.text(msg("Work through the list without you?")), width)
        terms += self._slow.get((bounds.commits, bounds.branch), ())
        for text, is_warning in sorted(terms, key=lambda it: not it.is_warning):
            mark = look.sign("! ", yellow) if is_warning else look.sign("· ", muted)
            lines += wrap(look.text(text, yellow if is_warning else None), width, mark)
        lines.append(Text())
        labels = [
            look.heading(f"{key} ") + look.text(field.label) for key, field in enumerate(_FIELDS.values(), 1)
        ]
        column = max(label.cell_len for label in labels) + 2
        for label, name in zip(labels, _FIELDS, strict=True):
            value, remark = self._shown(name, bounds)
            parts = look.text(value, look.styles.strong), look.text(remark, muted)
            lines += wrap(Text(" ").join(filter(None, parts)), width, fill(look, label, column))
        if look.settings.is_max_steps_set:
            steps = msg("Your config allows {steps} steps.", steps=look.settings.max_steps)
            lines += wrap(look.text(steps, muted), width)
        return [*lines, Text(), *wrap(look.text(msg("Press a digit to change its answer."), muted), width)]

    def _shown(self, name: str, bounds: Bounds) -> tuple[Words, Words]:
        """An answer, and what it comes to."""
        text = clean(self._text(name))
        if name == "on_dialog" and text == "decline":
            return msg("decline"), msg("after {span}", span=brief_span_text(self._rules.dialog_wait))
        if name == "on_dialog":
            return "", msg("wait for you")
        if name == "is_fresh":
            return (msg("clear when full"), "") if bounds.is_fresh else ("", msg("compact when full"))
        if name == "commits":
            return (msg("each task"), "") if bounds.commits else ("", msg("no"))
        if name == "branch":
            return (text, "") if bounds.branch else ("", msg("this one"))
        if name == "until" and bounds.until:
            return text, msg("in {span}", span=span_text(bounds.until - time.time()))
        if name == "max_seven_day" and bounds.max_seven_day:
            return f"{bounds.max_seven_day}%", ""
        return text, "" if text else msg("none") if name == "check" else msg("no limit")

    def _edit(self, name: str, text: str | None = None) -> None:
        field, now = _FIELDS[name], self._text(name)
        if field.asks:
            entry = Entry(field.label, now if text is None else text, max(LONGEST_ANSWER, len(now)))
            body = paragraphs(field.asks, msg("Leave it empty for none."))
            self._screen.open(Prompt(entry, partial(self._set, name), body=body))
        elif name != "on_dialog":
            self._set(name, "" if now == "on" else "on")
        else:
            self._set(name, "wait" if now == "decline" else "decline")

    def _set(self, name: str, text: str) -> None:
        text = text.strip()
        try:
            if text:
                _FIELDS[name].parse(text)
        except Refusal as refusal:
            self._edit(name, text)
            self._screen.flash(refusal.reason, Status.FAILED)
            return
        if text != self._text(name):
            self._answers[name] = self._given[name] = text
            if name != "branch":
                remember = partial(_remember, self._project, self._file, name, text)
                in_background(self._screen, remember, refused=self._warn_unsaved, in_order=True)
        if name == "branch" and text:
            self._set("commits", "on")
        else:
            self.ask()

    def _warn_unsaved(self, refusal: Refusal) -> None:
        reason = msg("This holds only until you quit: {reason}", reason=refusal.reason)
        self._screen.flash(reason, Status.FAILED)


def _recall(file: str) -> Iterator[tuple[str, str]]:
    """The stored answers that still make sense."""
    for name, text in load(file).items():
        if name in _FIELDS and name not in ("check", "branch") and isinstance(text, str) and text:
            with contextlib.suppress(Refusal):
                _FIELDS[name].parse(text)
                yield name, text


def _remember(project: Path, file: str, name: str, text: str) -> None:
    if name == "check":
        from sessionwatch.config.saving import save_project_check

        save_project_check(project, text)
        return
    try:
        save(file, load(file) | {name: text})
    except OSError as error:
        raise Refusal(cannot_write(file, error.strerror)) from None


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
    answers = {"y": Answer(stop, msg("stop now")), "l": Answer(lambda: None, msg("after this task"))}
    answers[screen.look.settings.keys[Action.AUTOPILOT]] = Answer(stop)
    screen.open(question := _StopQuestion(msg("Stop autopilot"), body, answers))
    screen.later("stop", STOPS_AFTER, time_out)


def ask_before_quitting(dashboard: Dashboard, engine: Engine) -> None:
    def handed_over(failure: Message | None) -> None:
        if failure:
            dashboard.flash(failure, Status.FAILED)
        else:
            dashboard.app.exit()

    def leave_running() -> None:
        if not dashboard.view.is_run_here:
            dashboard.app.exit()
            return
        dashboard.flash(msg("Moving autopilot to the background…"), Status.WAITING)
        in_background(dashboard, engine.leave_autopilot_running, handed_over)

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
    dashboard.open(Question(msg("Quit"), body, answers))
