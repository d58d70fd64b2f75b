"""What would end a night early, said before the user leaves."""

from collections.abc import Iterator

from sessionwatch.config.settings import Settings
from sessionwatch.control.automating.dialogs import why_cannot_decline
from sessionwatch.core.advice import with_no_task_to_take
from sessionwatch.core.agent import AgentState
from sessionwatch.core.gauges import Band, whole
from sessionwatch.core.message import Message, msg
from sessionwatch.core.run import Bounds
from sessionwatch.core.snapshot import Snapshot


def forewarnings(snapshot: Snapshot, settings: Settings, bounds: Bounds) -> Iterator[Message]:
    progress, used = snapshot.progress, snapshot.seven_day.reading.percent
    yield from _about_dialogs(snapshot, (bounds.on_dialog or settings.autopilot.on_dialog) == "decline")
    if progress.work is None:
        yield msg("There is no list of tasks to work through.")
    elif progress.work.current is None:
        yield with_no_task_to_take(snapshot).text
    elif (
        settings.is_max_steps_set
        and (left := progress.work.tally.total - progress.work.tally.done) >= settings.max_steps
    ):
        yield msg(
            "{tasks} tasks are left, and max_steps allows {steps} steps.",
            tasks=left,
            steps=settings.max_steps,
        )
    is_at_bound = (
        used is not None and bounds.max_seven_day is not None and whole(used) >= bounds.max_seven_day
    )
    if is_at_bound or snapshot.seven_day.band is Band.RED:
        yield msg("7d is already too high, so the run would wrap up at once.")
    elif snapshot.five_hour.band is Band.RED:
        yield msg("5h is high, so the run would begin by waiting for its reset.")
    if progress.save_file:
        yield msg("Saves will go to {file}.", file=progress.save_file)


def _about_dialogs(snapshot: Snapshot, declines: bool) -> Iterator[Message]:
    session = snapshot.session
    if declines and (reason := why_cannot_decline(snapshot)):
        yield msg("Dialogs cannot be declined, so the run would wait at one: {reason}", reason=reason)
    if session.mode_warning:
        yield session.mode_warning
    elif (mode := session.asks_permission) and not declines:
        yield msg("The permission mode ({mode}) can ask, and the run would wait for you there.", mode=mode)
    if snapshot.state is AgentState.WAITING:
        yield msg("The agent is waiting for your answer.")
