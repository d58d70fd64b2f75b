"""Questions about the set-up: the list to show, the file to save to, recording turns, connecting a client."""

from collections.abc import Callable
from functools import partial

from rich.text import Text

from sessionwatch.agents.extras import SetupEdit
from sessionwatch.agents.registry import connections
from sessionwatch.control.engine import View
from sessionwatch.model.gauges import Band
from sessionwatch.model.orders import Status
from sessionwatch.model.progress import FoundList
from sessionwatch.model.text import Message, Refusal, clean, msg
from sessionwatch.monitor.project import remember_list, remember_save_file
from sessionwatch.ui.dashboard import Dashboard
from sessionwatch.ui.look import Look, wrap
from sessionwatch.ui.screens import in_background
from sessionwatch.ui.sheets import (
    Answer,
    Entry,
    Option,
    Picker,
    Prompt,
    Question,
    paragraphs,
    save_file_question,
    yes_or_no,
)
from sessionwatch.ui.turns import OFFER

LONGEST_NAME = 200
_DIFF_BANDS = {"+": Band.GREEN, "-": Band.RED}


def pick_list(dashboard: Dashboard) -> None:
    project, lists = dashboard.view.snapshot.project, dashboard.view.snapshot.progress.lists

    def choose(found: FoundList | None) -> None:
        in_background(dashboard, partial(remember_list, project, found))

    def options(look: Look, _: View) -> list[Option]:
        muted = look.styles.muted
        found = [
            Option(
                look.sign("● " if it.is_shown else "○ ", look.styles.accent) + look.text(clean(it.file)),
                look.text(it.workflow, muted),
                partial(choose, it),
            )
            for it in lists
        ]
        forget = Option(Text("  ") + look.text(msg("Let sessionwatch choose")), Text(), partial(choose, None))
        return found + [forget] * any(it.is_picked for it in lists)

    if lists:
        dashboard.open(Picker(msg("Task list"), options))
    else:
        dashboard.flash(msg("No list was found in this project."))


def ask_save_file(dashboard: Dashboard, go_on: Callable[[], None]) -> None:
    """A question first, and not a field, which would swallow a stop that is pressed without looking."""
    project, suggested = dashboard.view.snapshot.project, dashboard.view.snapshot.progress.save_file or ""

    def agree() -> None:
        # The words stay the same, so they need not wait for this to be remembered.
        dashboard.run_worker(
            partial(remember_save_file, project, suggested), thread=True, exit_on_error=False
        )
        go_on()

    def use(name: str) -> None:
        def ask_again(refusal: Refusal) -> None:
            dashboard.awaited = None
            type_name(name)
            dashboard.flash(refusal.reason, Status.FAILED)

        if name.strip():
            dashboard.awaited = lambda view: not view.snapshot.progress.asks_save_file, go_on
            in_background(dashboard, partial(remember_save_file, project, name), refused=ask_again)

    def type_name(name: str = suggested) -> None:
        dashboard.open(Prompt(Entry(msg("File"), name, LONGEST_NAME), use))

    body = paragraphs(save_file_question(dashboard.view.snapshot))
    answers = yes_or_no(agree) | {"e": Answer(type_name, msg("another file"))}
    dashboard.open(Question(msg("First save"), body, answers))


def offer_to_record(dashboard: Dashboard, record: Callable[[bool], None]) -> None:
    """Either answer is saved. Closing the question leaves it open for another day."""
    body = paragraphs(
        OFFER,
        msg(
            "This keeps copies of your projects' files on this machine, apart from those that git ignores. "
            "sessionwatch forget deletes them."
        ),
    )
    answers = yes_or_no(partial(record, True), partial(record, False))
    dashboard.open(Question(msg("Record turns?"), body, answers))


def offer_to_connect(dashboard: Dashboard) -> None:
    """`sessionwatch setup`, from inside the monitor."""
    snapshot = dashboard.view.snapshot
    agent = snapshot.agent

    def plan() -> tuple[list[SetupEdit], list[Message]]:
        plans = [it.plan_setup(agent, snapshot.project) for it in connections(agent)]
        return [edit for it in plans for edit in it.edits], [text for it in plans for text in it.warnings]

    def ask(planned: tuple[list[SetupEdit], list[Message]]) -> None:
        edits, warnings = planned

        def body(look: Look, _: View, width: int) -> list[Text]:
            bands = look.styles.bands
            paragraphs = [look.text(msg("Change these? A backup is kept."))]
            paragraphs += (look.text(warning, bands[Band.YELLOW]) for warning in warnings)
            for edit in edits:
                paragraphs += (Text(), look.text(edit.title))
                paragraphs += (
                    look.text(it, bands[_DIFF_BANDS.get(it[:1], Band.UNKNOWN)]) for it in edit.diff
                )
            return [line for paragraph in paragraphs for line in wrap(paragraph, width)]

        def write() -> None:
            for edit in edits:
                edit.apply()

        def done(_: None) -> None:
            step = next((edit.next_step for edit in edits if edit.next_step), None)
            text = msg("Connected. {step}", step=step) if step else msg("Connected.")
            dashboard.flash(text, Status.DELIVERED)

        if edits:
            agree = partial(in_background, dashboard, write, done)
            dashboard.open(Question(msg("Connect the agent"), body, yes_or_no(agree)))
        elif warnings:
            dashboard.flash(warnings[0], Status.FAILED)
        else:
            dashboard.flash(msg("Already connected. If no reading comes, run sessionwatch doctor."))

    in_background(dashboard, plan, ask)
