"""After a turn: did the work move, and what did the agent say?"""

from collections.abc import Mapping

from sessionwatch.control.automating.pilot import Autopilot, Headway
from sessionwatch.core.conversation import EventKind
from sessionwatch.core.ledger import Ledger, compare, substance
from sessionwatch.core.message import msg
from sessionwatch.core.replies import question_in, unknown_task_ids
from sessionwatch.core.run import EndReason
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.core.tasks import walk
from sessionwatch.core.work import changes_something, is_bookkeeping
from sessionwatch.core.worktree import TreeState
from sessionwatch.journal.entries import EntryKind, usage_values

MAX_QUESTIONS = 50


def baseline(snapshot: Snapshot, tree: TreeState | None) -> Headway:
    ledger, _ = compare(Ledger(), snapshot.progress.work)
    content = substance(snapshot.progress.documents)
    return Headway(str(snapshot.project), ledger, content, tree, snapshot.conversation.position)


def review(pilot: Autopilot, snapshot: Snapshot, tree: TreeState | None) -> Autopilot:
    before = pilot.headway
    ledger, changes = compare(before.ledger, snapshot.progress.work)
    content = substance(snapshot.progress.documents)
    has_moved = (
        changes.is_one_closed or content != before.substance or _has_tree_changed(before, tree, snapshot)
    )
    headway = before._replace(
        project=str(snapshot.project),
        ledger=ledger,
        substance=content,
        tree=tree or (before.tree if before.project == str(snapshot.project) else None),
        position=snapshot.conversation.position,
        is_turn_open=False,
        counts=False,
        quiet_turns=0 if has_moved else before.quiet_turns + before.counts,
        turns_without_task=0 if changes.is_one_closed else before.turns_without_task + before.counts,
        was_quiet=not has_moved and (before.counts or before.was_quiet),
        tasks_done=before.tasks_done + len(changes.ticked),
    )
    check = pilot.check
    if pilot.check_command and (changes.ticked or (check.failures and before.counts)):
        check = check._replace(is_due=True, has_passed=False)
    pilot = pilot._replace(headway=headway, check=check, mishaps=0 if has_moved else pilot.mishaps)
    return _read_last_message(pilot, snapshot) if before.position != headway.position else pilot


def _has_tree_changed(before: Headway, tree: TreeState | None, snapshot: Snapshot) -> bool:
    if before.project != str(snapshot.project):
        return True
    if tree is None or before.tree is None:  # with no git, the transcript has to tell
        files = snapshot.progress.checkpoint_files
        calls = (
            it
            for it in snapshot.conversation.tools
            if it.position > before.position and not is_bookkeeping(it, files)
        )
        return any(call.writes or (call.command and changes_something(call, files)) for call in calls)
    lists = [document.file for document in snapshot.progress.documents]

    def work_in(contents: Mapping[str, str]) -> dict[str, str]:
        """The lists are judged by what they say, so that unticking is no progress."""
        return {
            path: it
            for path, it in contents.items()
            if not any(f"/{path}".endswith(f"/{name}") for name in lists)
        }

    return tree.head != before.tree.head or work_in(tree.contents) != work_in(before.tree.contents)


def _read_last_message(pilot: Autopilot, snapshot: Snapshot) -> Autopilot:
    conversation = snapshot.conversation
    message, latest = conversation.last_message, conversation.events[-1:]
    was_cut_short = pilot.errors or any(event.kind is EventKind.LIMIT for event in latest)
    if was_cut_short and not message:
        return pilot  # whatever was asked before it still stands
    pilot = hear_question(pilot, message, snapshot)
    pilot = pilot._replace(last_message=message or pilot.last_message)
    pilot = pilot.note(
        snapshot, EntryKind.TURN, msg("a turn ended"), last_message=message, **usage_values(snapshot)
    )
    return _check_for_distortion(pilot, message, snapshot) if message else pilot


def hear_question(pilot: Autopilot, message: str | None, snapshot: Snapshot) -> Autopilot:
    question = question_in(message) if message else None
    if question or (message is None and not snapshot.conversation.is_new):
        pilot = pilot._replace(is_unapproved=True)
    return with_question(pilot, question, snapshot) if question else pilot


def with_question(pilot: Autopilot, question: str, snapshot: Snapshot) -> Autopilot:
    if question in pilot.questions:
        return pilot
    pilot = pilot._replace(questions=(*pilot.questions, question)[-MAX_QUESTIONS:])
    return pilot.note(
        snapshot, EntryKind.QUESTION, msg("The agent asks: {question}", question=question), question=question
    )


def _check_for_distortion(pilot: Autopilot, message: str, snapshot: Snapshot) -> Autopilot:
    documents = snapshot.progress.documents
    known = [task.id for document in documents for task in walk(document.tasks) if task.id]
    unknown = [it for it in unknown_task_ids(message, known) if not any(it in doc.text for doc in documents)]
    # A task that it has just finished and removed from the list was real.
    unknown = [it for it in unknown if not pilot.headway.ledger.has_known(it)][:3]
    if unknown and pilot.has_reread:
        text = msg("the agent reported again on {ids}, which no file has", ids=", ".join(unknown))
        return pilot.end(EndReason.DISTORTION, text)
    return pilot._replace(unknown_ids=tuple(unknown) or pilot.unknown_ids)
