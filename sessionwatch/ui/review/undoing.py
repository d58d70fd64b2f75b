"""Undo, drop and redo on screen: the preview, the choice of files, and the ways past a conflict.

Nothing here is written or sent without a `y`. Whatever blocks is done off the UI thread.
"""

import time
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from typing import TypeVar

from rich.text import Text

from sessionwatch.changes.revising import AgentMessage, take_out
from sessionwatch.changes.selection import Selection
from sessionwatch.changes.undoing.preview import preview_lines
from sessionwatch.changes.undoing.proposal import Conflict, Proposal
from sessionwatch.changes.undoing.undo import carry_out, propose_redo, propose_undo
from sessionwatch.changes.verdicts import set_verdict
from sessionwatch.control.engine import View
from sessionwatch.journal.changes import Certainty
from sessionwatch.journal.records import Verdict
from sessionwatch.model.gauges import Band
from sessionwatch.model.orders import Status
from sessionwatch.model.text import Message, Refusal, clean, msg
from sessionwatch.reports.task_lines import ReportLine
from sessionwatch.ui.look import Look, wrap
from sessionwatch.ui.menu import Form, Part, Switch
from sessionwatch.ui.report_rows import draw_line
from sessionwatch.ui.screens import in_background
from sessionwatch.ui.sheet_host import SheetHost
from sessionwatch.ui.sheets import NO, Answer, Body, Question, Sheet, explanation, yes_or_no
from sessionwatch.ui.task_menu import Send

MOST_FILES = 100
DOUBTS = {
    Certainty.MIXED: msg("someone else changed it too"),
    Certainty.DOUBTFUL: msg("may not be the agent's"),
}
Result = TypeVar("Result")


def ask_after(
    screen: SheetHost,
    work: Callable[[], Result],
    question: Callable[[Result], Sheet],
    refused: Callable[[Refusal], Sheet | None] = lambda _: None,
) -> None:
    """Works out a proposal and asks about it. A refusal gets a page, as it may be too long for one line."""

    def ask(sheet: Sheet) -> None:
        if screen.sheet or not screen.is_active:
            screen.end_flash()
            return  # the user has gone on, and a `y` that is meant for something else must not land here
        sheet.asked_at = time.monotonic()
        screen.open(sheet)

    def explain(refusal: Refusal) -> None:
        ask(refused(refusal) or explanation(msg("Not possible"), refusal.reason))

    if screen.look.settings.read_only:
        screen.flash(msg("That is off, since this monitor is read-only."), Status.FAILED)
    else:
        screen.flash(msg("Working out what would change…"), Status.WAITING, stays=True)
        in_background(screen, work, lambda it: ask(question(it)), refused=explain, in_order=True)


def report_body(lines: Iterable[ReportLine]) -> Body:
    kept = list(lines)
    return lambda look, _, width: [row for line in kept for row in draw_line(look, line, width)]


def send_question(message: AgentMessage, send: Callable[[], None], **others: Answer) -> Question:
    """Shows all of it, however long: the agent gets no word that the user could not read."""

    def body(look: Look, _: View, width: int) -> list[Text]:
        opening, *points = map(clean, message.text.split("\n"))
        rows = wrap(Text(opening, look.styles.muted if points else look.styles.text), width)
        for number, _space, point in (it.partition(" ") for it in points):
            rows += [Text(), *wrap(Text(point, look.styles.text), width, look.text(f"{number} "))]
        return rows

    return Question(msg("Send this to the agent?"), body, {"y": Answer(send, msg("send")), "n": NO, **others})


class Undoing:
    """One undo or drop, from the key to the outcome. For what is undone or shelved, it is the redo."""

    def __init__(
        self,
        screen: SheetHost,
        selection: Selection,
        request: Send,
        *,
        drops: bool = False,
        then: Callable[[], None] = lambda: None,
    ) -> None:
        """`then` is called once it is done, or has been left to the agent."""
        self._screen, self._selection, self._request = screen, selection, request
        self._drops, self._then = drops, then
        self._left_out: set[str] = set()
        self._named: set[str] = set()
        """The mixed and doubtful files that the user wants taken too."""

    def ask(self) -> None:
        selection, settings = self._selection, self._screen.look.settings
        if is_taken_out(selection) and not self._drops:
            propose = partial(propose_redo, selection.project, settings, selection)
        else:
            left_out, named = sorted(self._left_out), sorted(self._named)
            propose = partial(
                propose_undo, selection, settings, except_=left_out, also=named, drop=self._drops
            )
        ask_after(self._screen, propose, self._preview, self._conflict)

    def _preview(self, proposal: Proposal) -> Question:
        has_choice = len(proposal.files) > 1 or any(not it.is_taken for it in proposal.files)
        answers = yes_or_no(partial(self._carry_out, proposal))
        if has_choice and not proposal.is_redo:
            answers["c"] = Answer(partial(self._choose_files, proposal), msg("choose files"))
        return Question(proposal.question, report_body(preview_lines(proposal, MOST_FILES)), answers)

    def _choose_files(self, proposal: Proposal) -> None:
        taken = {it.path for it in proposal.files if it.is_taken}
        doubts = {it.path: DOUBTS[it.certainty] for it in proposal.files if it.certainty in DOUBTS}
        paths = list(dict.fromkeys(it.path for it in proposal.files))

        def parts(look: Look, _: View, width: int) -> Iterator[Part]:
            for path in paths:
                yield Switch(clean(path), path in taken, partial(taken.symmetric_difference_update, [path]))
                if doubt := doubts.get(path):
                    yield from wrap(look.text(doubt, look.styles.bands[Band.YELLOW]), width, Text("    "))

        def preview() -> None:
            self._named = taken & doubts.keys()
            self._left_out = {it for it in paths if it not in taken and it not in doubts}
            self.ask()

        answers = {"y": Answer(preview, msg("preview"))}
        self._screen.open(Form(msg("Files to take back"), parts, answers))

    def _conflict(self, refusal: Refusal) -> Question | None:
        if not isinstance(refusal, Conflict) or is_taken_out(self._selection):
            return None
        ways = msg("The agent can take it out and keep the later work. Or leave those files as they are.")
        body = report_body([ReportLine(refusal.reason), ReportLine(""), ReportLine(ways)])
        answers = {
            "a": Answer(self._by_agent, msg("ask the agent")),
            "l": Answer(partial(self._leave_out, refusal.paths), msg("leave them")),
            "n": NO,
        }
        return Question(msg("Later work is in the way"), body, answers)

    def _leave_out(self, paths: Collection[str]) -> None:
        self._left_out.update(paths)
        self._named.difference_update(paths)
        self.ask()

    def _by_agent(self) -> None:
        screen, selection = self._screen, self._selection
        shown, language = screen.view.snapshot.progress, screen.look.settings.language

        def send(message: AgentMessage) -> None:
            self._request(message.request)
            if self._drops:
                in_background(screen, partial(set_verdict, selection, Verdict.DROPPED), in_order=True)
            self._then()

        ask_after(
            screen,
            partial(take_out, selection, shown, language, drop=self._drops),
            lambda it: send_question(it, partial(send, it)),
        )

    def _carry_out(self, proposal: Proposal) -> None:
        def done(outcome: Message) -> None:
            self._screen.flash(outcome, Status.DELIVERED)
            self._then()

        work = partial(carry_out, proposal, self._screen.look.settings)
        in_background(self._screen, work, done, in_order=True)


def is_taken_out(selection: Selection) -> bool:
    return selection.is_undone or selection.is_shelved
