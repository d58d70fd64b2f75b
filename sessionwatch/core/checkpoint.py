"""Is my work saved?"""

from sessionwatch.core.actions import Action
from sessionwatch.core.conversation import Event, EventKind
from sessionwatch.core.snapshot import Snapshot

CHECKPOINT_DUE = 30 * 60
WORK_WORTH_A_WARNING = 5 * 60
FILE_CLOCK_LAG = 0.02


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
    return not (
        snapshot.is_action(prompt, Action.SAVE, Action.CYCLE) and written_just_before(snapshot, prompt)
    )
