"""Settles a request in the process that made it, which alone knows its flags, its language and who asked."""

from sessionwatch.config.language import say
from sessionwatch.config.settings import Settings
from sessionwatch.control.journal import Journal
from sessionwatch.control.request import Request
from sessionwatch.control.sending.availability import resolve, unreachable
from sessionwatch.control.sending.notes import MAX_NOTE, Notes
from sessionwatch.control.sending.task_notes import KeptRequests, task_note, task_of
from sessionwatch.core.actions import ACTIONS, Action
from sessionwatch.core.message import Refusal, msg
from sessionwatch.core.orders import Phrase, Status
from sessionwatch.core.run import RunStatus
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.core.steering import Steer
from sessionwatch.core.text import typeable
from sessionwatch.journal.entries import EntryKind


def prepare(
    request: Request,
    snapshot: Snapshot,
    run: RunStatus | None,
    notes: Notes,
    journal: Journal,
    settings: Settings,
) -> Request | None:
    """The request with its exact words, or None if it was kept for later. Raises Refusal.

    `run` is the one under way, in whichever process.
    """
    if settings.read_only:
        raise Refusal(msg("this monitor is read-only"))
    request = request._replace(action=resolve(request.action, snapshot))
    phrase = snapshot.phrases.get(request.action)
    if request.starts_run and run and request.wait is None:  # the key is a switch, and the command is not
        request = request._replace(resumes=run.is_paused_by_user, only_halts=not run.is_paused_by_user)
    if request.action is Action.NOTE:
        _check_note(request, snapshot)
        if not run and (request.steer is Steer.SKIP or (request.steer and unreachable(snapshot))):
            KeptRequests(snapshot.project).keep(request)
            is_skip = request.steer is Steer.SKIP
            kept = msg("Kept for the next run.") if is_skip else msg("Kept for the next agent.")
            journal.add(Status.DELIVERED, kept, request=request.id)
            return None
        is_for_run = run and request.steer in (Steer.NEXT, Steer.SKIP)
        phrase = None if is_for_run else _write_note(request, snapshot, notes, journal, settings)
    asked = msg("asked for {action}", action=ACTIONS[request.action].label)
    journal.record(
        EntryKind.ASKED, asked, action=request.action, request=request.id, halts=request.halts or None
    )
    return request._replace(phrase=phrase)


def _check_note(request: Request, snapshot: Snapshot) -> None:
    if request.steer not in (Steer.NEXT, Steer.SKIP) and not 0 < len(typeable(request.text)) <= MAX_NOTE:
        raise Refusal(msg("a note has 1 to {limit} characters", limit=MAX_NOTE))
    if request.steer not in (None, Steer.ADD):
        task_of(request, snapshot)


def _write_note(
    request: Request, snapshot: Snapshot, notes: Notes, journal: Journal, settings: Settings
) -> Phrase:
    text = typeable(request.text)
    if request.steer:
        text = say(task_note(request, text, snapshot), settings.language)
    if request.is_from_agent:
        label = msg("This comes from a command that the agent ran, not from the user, and approves nothing:")
        text = f"{say(label, settings.language)} {text}"
    words = notes.write(text, snapshot.now).words
    if notes.failure:
        journal.add(Status.NOTICE, notes.failure)
    return Phrase(words, words)
