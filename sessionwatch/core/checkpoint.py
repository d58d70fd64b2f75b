"""Is my work saved?"""

from sessionwatch.core.actions import Action
from sessionwatch.core.conversation import Event, EventKind, ToolCall
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.core.work import changes_something, is_bookkeeping

CHECKPOINT_DUE = 30 * 60
WORK_WORTH_A_WARNING = 5 * 60
FILE_CLOCK_LAG = 0.02
LOOKS_AFTER_A_SAVE = 5
"""More than these are research, which a compaction would lose."""
_SAY_NOTHING_NEW = (
    Action.SAVE,
    Action.CYCLE,
    Action.FINISH,
    Action.DONE,
    Action.START,
    Action.CONTINUE,
    Action.RESUME,
    Action.STATUS,
    Action.STOP,
)


def is_overdue(snapshot: Snapshot) -> bool:
    """Counts the agent's working time, so a night's pause leaves nothing unsaved."""
    written_at = snapshot.progress.checkpoint_at
    return written_at is not None and snapshot.conversation.worked(written_at, snapshot.now) >= CHECKPOINT_DUE


def written_since(snapshot: Snapshot, prompt: Event) -> bool:
    written_at = snapshot.progress.checkpoint_at
    return written_at is not None and written_at >= prompt.at - FILE_CLOCK_LAG


def written_just_before(snapshot: Snapshot, prompt: Event) -> bool:
    """An agent that has just saved by itself finds nothing to write when asked to."""
    progress = snapshot.progress
    return progress.checkpoint_at is not None and snapshot.conversation.saved_just_before(
        prompt, progress.checkpoint_files, progress.checkpoint_at
    )


def calls_since_save(snapshot: Snapshot) -> list[ToolCall]:
    written_at = snapshot.progress.checkpoint_at or 0
    return [call for call in snapshot.conversation.tools if call.at > written_at + FILE_CLOCK_LAG]


def calls_beside_saving(snapshot: Snapshot) -> list[ToolCall]:
    return [
        it for it in calls_since_save(snapshot) if not is_bookkeeping(it, snapshot.progress.checkpoint_files)
    ]


def has_worked_since_save(snapshot: Snapshot) -> bool:
    calls, files = calls_beside_saving(snapshot), snapshot.progress.checkpoint_files
    return len(calls) > LOOKS_AFTER_A_SAVE or any(changes_something(call, files) for call in calls)


def is_saved(snapshot: Snapshot) -> bool:
    """Nothing has been done or said since the last save, and the transcript shows enough to be sure."""
    conversation, progress = snapshot.conversation, snapshot.progress
    written_at = progress.checkpoint_at
    if written_at is None:
        return False
    if has_worked_since_save(snapshot) or any(call.writes for call in calls_beside_saving(snapshot)):
        return False
    # A file that the user touched, or that git checked out, says nothing about the work before it.
    is_agents_save = any(begin <= written_at <= stop + 1 for begin, stop in conversation.work)
    is_seen_whole = any(call.at <= written_at + FILE_CLOCK_LAG for call in conversation.tools)
    prompts = (it for it in conversation.events if it.kind is EventKind.PROMPT and it.at > written_at)
    return (
        is_agents_save and is_seen_whole and all(snapshot.is_action(it, *_SAY_NOTHING_NEW) for it in prompts)
    )


def compacted_unsaved(snapshot: Snapshot) -> bool:
    """The latest compaction came with no save before it, and nothing has been saved since."""
    conversation, written_at = snapshot.conversation, snapshot.progress.checkpoint_at
    compaction = conversation.last(EventKind.COMPACTION)
    if compaction is None or written_at is None or written_at >= compaction.at:
        return False
    if conversation.worked(written_at, compaction.at) > WORK_WORTH_A_WARNING:
        return True
    prompt = conversation.last(EventKind.PROMPT, before=compaction)
    if prompt is None or written_since(snapshot, prompt):
        return False
    if not snapshot.is_action(prompt, Action.SAVE, Action.CYCLE):
        return True
    events = tuple(event for event in conversation.events if event.position < compaction.position)
    tools = tuple(call for call in conversation.tools if call.position < compaction.position)
    session = snapshot.session._replace(conversation=conversation._replace(events=events, tools=tools))
    return not (written_just_before(snapshot, prompt) or is_saved(snapshot._replace(session=session)))
