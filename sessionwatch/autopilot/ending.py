"""What the last journal entries of a run say, for the report."""

from sessionwatch.autopilot import account
from sessionwatch.autopilot.state import Autopilot, Ending
from sessionwatch.autopilot.turns import last_message
from sessionwatch.changes.recording.recorder import Tree
from sessionwatch.journal import records
from sessionwatch.model.agent import ActivityKind, AgentState
from sessionwatch.model.run import EndReason
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import msg, shorten


def with_last_notes(pilot: Autopilot, tree: Tree, snapshot: Snapshot) -> Autopilot:
    """The warnings that only the end can tell, and what became of each task."""
    check = pilot.check
    # A pass says nothing of later work. A change to the list alone is not worth a warning.
    if check.passed_on and tree.work_count != check.work_count and check.passed_at != snapshot.place:
        text = msg("files have changed since the check last passed")
        pilot = pilot.note(text, records.Warned("check-outdated"))
    if (due := pilot.commits.due) and not pilot.is_writing:  # a slow commit is left to finish
        names = shorten("; ".join(account.name_of(pilot, key, snapshot).label for key in due), 300)
        is_unproven = check.was_failing or check.unproven
        reason = msg("the check has not passed") if is_unproven else msg("the run ended first")
        text = msg("not committed, because {reason}: {tasks}", tasks=names, reason=reason)
        pilot = pilot.note(text, records.Warned("not-committed"))
    for key in account.ticked_but_shelved(pilot, snapshot.progress.work):
        name = account.name_of(pilot, key, snapshot)
        text = msg("{task} is ticked in the list, but it failed the check and is not done", task=name.label)
        pilot = pilot.note(text, records.Warned("false-tick", task=name))
    for old, new in account.retitled(pilot, snapshot):
        text = msg("the task “{old}” now reads “{new}”", old=old.label, new=new.label)
        pilot = pilot.note(text, records.Warned("retitled"))
    fates = tuple(account.fates(pilot, snapshot))
    text = msg(
        "{done} of {count} tasks are done",
        done=len(pilot.account.done),
        count=sum(not it.into for it in fates),
    )
    return pilot.note(text, records.Account(fates)) if fates else pilot


def last_entry(pilot: Autopilot, ending: Ending, snapshot: Snapshot) -> records.RunEnded:
    activity, settled = snapshot.session.activity, pilot.account.settled
    limit = snapshot.conversation.limit if ending.reason is EndReason.QUOTA else None
    lost = tuple(it.label for it in account.lost_tasks(pilot, snapshot))
    return records.RunEnded(
        ending.reason,
        last_message(snapshot),
        needs_you=tuple(it for document in snapshot.progress.documents for it in document.general_questions),
        is_at_dialog=snapshot.state is AgentState.WAITING,
        dialog=activity.text if activity and activity.kind is ActivityKind.ASKING else "",
        limit=str(limit.name) if limit and limit.name else None,
        resets_at=limit.resets_at if limit else None,
        usage=records.Usage.of(snapshot),
        lost=lost,
        list=settled.file if lost and settled else None,
        list_tree=pilot.account.whole_in if lost else None,
        blamed=ending.blamed,
    )
