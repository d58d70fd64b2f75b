"""What `sessionwatch claude` and `sessionwatch codex` offer the first time: set-up, and recording turns.

Each is asked once, whatever the answer. After an upgrade or a move, mending the set-up is offered once more.
"""

import contextlib
import sys
from functools import partial

import click

from sessionwatch import __version__, state
from sessionwatch.agents.driver import Driver
from sessionwatch.agents.registry import DRIVERS
from sessionwatch.cli.options import echo, in_words
from sessionwatch.config.settings import config_file, load_settings
from sessionwatch.model.text import Message, Refusal, msg
from sessionwatch.tasks.locate import Scope

INTERRUPTED = 130
_RECORDING = "record_turns"


def make_offers(kind: str) -> None:
    """After a failure the agent starts all the same. Ctrl+C exits, and leaves the offer for next time."""
    for offer in (partial(_offer_setup, DRIVERS[kind]), _offer_recording):
        try:
            offer()
        except Refusal as refusal:
            echo(msg("sessionwatch: {text}", text=refusal.reason), err=True)


def offer_to_return() -> bool:
    """Only the user knows whether the terminal that seems to show their agent is still there."""
    echo(msg("An agent is running in this folder, in an ssh session that may have dropped."))
    return _agrees(msg("Return to it? Answer n to start another."))


def _offer_setup(driver: Driver) -> None:
    """It is remembered for each config folder, with the release and the place of the package."""
    if (home := driver.home_to_set_up()) is None:
        return
    offer, release = f"setup {home}", f"{__version__} {sys.prefix}"
    asked_by = _answers().get(offer)
    if asked_by == release or (connection := driver.connection()) is None:
        return
    if edits := connection.plan_mending():
        question = msg("Update it?")
        echo(msg("sessionwatch's set-up in {folder} is from another release or place.", folder=home))
    elif asked_by is None and (edits := connection.plan_setup(None, Scope().project()).edits):
        question = msg("Set it up?")
        echo(
            msg(
                "To read the gauges and send prompts, sessionwatch adds a status line and a small plugin to "
                "{folder}. Your own status line stays, and `sessionwatch setup --undo` removes both.",
                folder=home,
            )
        )
    if edits and _agrees(question):
        for backup in (backup for edit in edits for backup in edit.apply()):
            echo(msg("Backup: {file}", file=backup))
    elif edits:
        echo(msg("Left as it is. You can run `sessionwatch setup` at any time."))
    _remember(offer, release)


def _offer_recording() -> None:
    if load_settings().record_turns is not None or _RECORDING in _answers():
        return
    from sessionwatch.config.saving import save_record_turns

    echo(
        msg(
            "To give each turn a diff and an undo, sessionwatch can keep copies of the project's files in "
            "{folder}. They stay on this machine, and `sessionwatch forget` deletes them.",
            folder=state.state_root(),
        )
    )
    is_wanted = _agrees(msg("Record turns?"))
    try:
        save_record_turns(is_wanted)
    except Refusal:
        _remember(_RECORDING, "")  # a config that cannot be written must not bring the question every day
        raise
    if not is_wanted:
        echo(msg("Nothing is copied. To change that, set `record_turns` in {file}.", file=config_file()))


def _agrees(question: Message) -> bool:
    try:
        return click.confirm(in_words(question), default=True)
    except click.Abort:
        click.echo()
        sys.exit(INTERRUPTED)


def _answers() -> dict[str, object]:
    return state.load(state.state_file("offers", "answered"))


def _remember(offer: str, release: str) -> None:
    with contextlib.suppress(OSError):
        state.save(state.state_file("offers", "answered"), {**_answers(), offer: release})
