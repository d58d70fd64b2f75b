"""What autopilot makes of a send that failed, a cycle that stopped, and a check that has ended. All pure."""

from sessionwatch.control.automating.cycle import Cycle, CycleStep
from sessionwatch.control.automating.next_move import is_complete, name_of
from sessionwatch.control.automating.state import Autopilot, Check, Tree
from sessionwatch.control.sending.send import Send
from sessionwatch.core.agent import AgentState
from sessionwatch.core.conversation import EventKind
from sessionwatch.core.masking import mask_command
from sessionwatch.core.message import Message, msg
from sessionwatch.core.orders import Obstacle
from sessionwatch.core.run import EndReason
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.journal.entries import EntryKind

MAX_FAILED_SENDS = 3
CANNOT_RUN = (126, 127)
"""What a shell returns for a command that is not executable, or not there."""
_EXPLAIN_A_STOPPED_CYCLE = (
    *(EventKind.ERROR, EventKind.LIMIT, EventKind.COMPACTION),
    *(EventKind.WAKE, EventKind.PROMPT, EventKind.QUEUED),
)


def send_failed(pilot: Autopilot, send: Send, snapshot: Snapshot) -> Autopilot:
    assert send.failure
    if pilot.wrapping_up and pilot.wrapping_up.reason is EndReason.NO_STATE:
        return pilot  # it tries again, and then ends with the reason that it has
    if send.obstacle is Obstacle.STOPPED_BY_YOU:
        return pilot.end(EndReason.USER, send.failure)
    if send.obstacle in (None, Obstacle.NOT_COLLECTED, Obstacle.GONE):
        # Nothing arrived, and a crash shows only in the next snapshot.
        return _came_to_nothing(pilot, send.failure).change(turn={"active_at": snapshot.clock + 2})
    return pilot if send.obstacle is Obstacle.LIMITED else pilot.end(EndReason.UNDELIVERED, send.failure)


def _came_to_nothing(pilot: Autopilot, why: Message) -> Autopilot:
    """The turn that it should have begun does not count."""
    pilot = pilot.change(
        trouble={"failed_sends": pilot.trouble.failed_sends + 1},
        steps={"last": None, "cycled_on": None, "has_finished_list": False},
        turn={"is_briefed": False},
        losses={"is_told": False},
    )
    pilot = pilot._replace(wrapping_up=pilot.wrapping_up and pilot.wrapping_up._replace(is_finish_sent=False))
    return pilot.end(EndReason.UNDELIVERED, why) if pilot.trouble.failed_sends >= MAX_FAILED_SENDS else pilot


def cycle_stopped(pilot: Autopilot, cycle: Cycle, why: Message, snapshot: Snapshot) -> Autopilot:
    """What `advance` deals with by itself, such as an error, is no reason to give up."""
    if cycle.step is CycleStep.UNSAVED:
        return pilot.end(EndReason.UNSAVED, why)
    if not pilot.trouble.is_overflow_mended and pilot.steps.last:
        return pilot  # `next_move` ends the run, with the true reason
    if snapshot.is_left_unanswered:
        return pilot.end(EndReason.USER, msg("you interrupted the turn"))
    is_explained = any(it.kind in _EXPLAIN_A_STOPPED_CYCLE for it in snapshot.events_after(cycle.place))
    if is_explained or snapshot.agent is None or snapshot.state in (AgentState.LIMITED, AgentState.BUSY):
        return pilot.change(steps={"cycled_on": None})
    return _came_to_nothing(pilot, why)


def checked(pilot: Autopilot, status: int | None, tree: Tree | None, snapshot: Snapshot) -> Autopilot:
    """`status` is None after a timeout. `tree` is what it ran on, or None if the agent worked meanwhile."""
    before, command = pilot.check, pilot.rules.check or ""
    was_failing = status != 0 and (before.is_first or before.was_failing)
    failure = (
        msg("the check timed out") if status is None else msg("the check failed with {status}", status=status)
    )
    if status == 0:
        text, check = msg("the check passed"), Check()
        if tree:
            name = name_of(tree, snapshot)
            check = Check(passed_on=(name,), passed_at=snapshot.place, work_count=tree.work_count)
    else:
        # A check that was failing before the run is no one task's fault. It has to pass at the end.
        counts = not was_failing or is_complete(pilot, snapshot)
        text = msg("{failure}, as it did before the run", failure=failure) if was_failing else failure
        text = msg("{failure} before any work was done", failure=failure) if before.is_first else text
        check = Check(was_failing=was_failing, failures=before.failures + counts, status=status)
    pilot = pilot._replace(check=check._replace(is_due=before.is_due)).change(
        wait={"ended_at": snapshot.clock}
    )
    values = {
        "is_at_start": before.is_first or None,
        "was_failing": was_failing or None,
        "tree": tree and tree.id,
    }
    pilot = pilot.note(snapshot, EntryKind.CHECK, text, command=command, status=status, **values)
    if before.is_first and status in CANNOT_RUN:
        text = msg(
            "the check `{command}` cannot be run (exit {status})",
            command=mask_command(command),
            status=status,
        )
        return pilot.end(EndReason.CHECK_FAILED, text)
    return pilot
