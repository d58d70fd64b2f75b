"""Whether a session is stale, and whether its `last_updated` can be believed."""

from pathlib import Path

from sessionwatch.core.message import Problem, msg
from sessionwatch.core.progress import Document
from sessionwatch.protocols.files.project import Project, modified
from sessionwatch.protocols.formats.track_session.session import TrackedSession
from sessionwatch.protocols.parsing.stamps import read_stamp

DAY = 24 * 3600
STALE_DAYS = 7
CLOCK_SLACK = 15 * 60
COPY_SECONDS = 5


def days_stale(plan: Document, now: float) -> int:
    """0 while the file is fresh, and for a session that has ended."""
    days = int((now - plan.modified) // DAY)
    return days if days >= STALE_DAYS and plan.status != "completed" else 0


def stamp_problems(project: Project, session: TrackedSession) -> tuple[Problem, ...]:
    plan, written = session.document, session.last_updated
    if not plan or not written:
        return ()
    stamp = read_stamp(written)
    if stamp is None:
        message = msg("last_updated is not a date and time: {value}", value=written)
    elif stamp.seconds - project.now > (CLOCK_SLACK if stamp.has_zone else DAY):
        message = msg("last_updated is in the future: {value}", value=written)
    elif plan.modified - stamp.seconds > (DAY if stamp.has_zone else 2 * DAY) and project.remember(
        "was edited", (plan.path, plan.modified), lambda: _was_edited_here(project, plan.path)
    ):
        message = msg("last_updated is far behind the file's last change: {value}", value=written)
    else:
        return ()
    return (Problem(plan.file, session.last_updated_line, message),)


def _was_edited_here(project: Project, path: Path) -> bool:
    """A clone, a checkout or a copy gives a file a new time without anyone having written to it."""
    from sessionwatch.system.git import file_status

    changes = file_status(path)
    if changes is not None and not changes:
        return False
    if changes and changes[0] not in "?!A":
        return True
    # With no commit to compare it to, it counts as a copy if it is as old as everything beside it.
    names = list(project.listing(path.parent).values())[:50]
    others = [modified(path.parent / name) for name in names if name != path.name and name[0] != "."]
    return not others or any(abs(when - modified(path)) > COPY_SECONDS for when in others)
