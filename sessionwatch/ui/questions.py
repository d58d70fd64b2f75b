"""What the monitor and the overview both ask before they send."""

from sessionwatch.control.sending.availability import words_for
from sessionwatch.core.actions import Action
from sessionwatch.core.message import Message, msg
from sessionwatch.core.snapshot import Snapshot


def finish_question(snapshot: Snapshot) -> Message:
    return msg("Wrap up the session? This sends “{words}”.", words=words_for(Action.FINISH, snapshot))


def save_file_question(snapshot: Snapshot) -> Message:
    return msg(
        "There is no progress file yet. Have the agent save to {file}?", file=snapshot.progress.save_file
    )
