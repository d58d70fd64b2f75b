"""What the last journal entries of a run say, for the report."""

from sessionwatch.control.automating.review import KEPT_OF_MESSAGE
from sessionwatch.control.automating.state import Autopilot, Tree
from sessionwatch.core.activity import ActivityKind
from sessionwatch.core.agent import AgentState
from sessionwatch.core.message import msg
from sessionwatch.core.run import EndReason
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.journal.entries import EntryKind, usage_values


def with_last_warnings(pilot: Autopilot, tree: Tree, snapshot: Snapshot) -> Autopilot:
    """A pass says nothing of later work. A change to the list alone is not worth a warning."""
    check = pilot.check
    if check.passed_on and tree.work_count != check.work_count and check.passed_at != snapshot.place:
        text = msg("files have changed since the check last passed")
        return pilot.note(snapshot, EntryKind.WARNING, text, about="check-outdated")
    return pilot


def end_values(pilot: Autopilot, snapshot: Snapshot) -> dict[str, object]:
    reason, activity, losses = pilot.ended and pilot.ended.reason, snapshot.session.activity, pilot.losses
    limit = snapshot.conversation.limit if reason is EndReason.QUOTA else None
    values = {
        "reason": reason,
        "last_message": (snapshot.conversation.last_message or "")[-KEPT_OF_MESSAGE:],
        "needs_you": [it for document in snapshot.progress.documents for it in document.general_questions],
        "is_at_dialog": snapshot.state is AgentState.WAITING or None,
        "dialog": activity.text if activity and activity.kind is ActivityKind.ASKING else None,
        "limit": limit and limit.name and str(limit.name),
        "resets_at": limit and limit.resets_at,
        **usage_values(snapshot),
    }
    if reason is EndReason.TASKS_LOST:
        lost = losses.missing or losses.removed
        values |= {"lost": [it.label for it in lost], "list": lost[0].file, "list_tree": losses.tree}
    return values
