"""What autopilot says where a bare keyword would not do."""

from sessionwatch.control.automating.pilot import Autopilot
from sessionwatch.core.masking import mask_command
from sessionwatch.core.message import Message, msg

MAX_COMMAND = 150

NO_APPROVAL = msg(
    "Nobody is here, and this message approves nothing. If you have a real question, record it beside its "
    "task, mark that task blocked, and take a task that does not depend on it."
)
NEXT_TASK = msg("Otherwise go on with the next open task.")
NUDGE = msg(
    "Your last turns changed no file. Take the next open task, do it and tick it. "
    "If you cannot, write down why and mark it blocked."
)


def failed_check(pilot: Autopilot) -> Message:
    """No output is pasted: it could say anything, and the agent can run the command itself."""
    command = mask_command("; ".join(filter(str.strip, (pilot.check_command or "").splitlines())))
    command = command if len(command) <= MAX_COMMAND else f"{command[:MAX_COMMAND]}..."
    if pilot.check.status is None:
        return msg(
            "The check `{command}` timed out. Find the cause and fix it before you go on.", command=command
        )
    return msg(
        "The check `{command}` failed with exit status {status}. Run it, and fix the cause before you go on.",
        command=command,
        status=pilot.check.status,
    )


def reread() -> Message:
    return msg(
        "You reported on a task that is in no progress file. Reread the files, and go on from what they say."
    )


def one_after_another(first: Message | str, second: Message) -> Message:
    return msg("{first} {second}", first=first, second=second)
