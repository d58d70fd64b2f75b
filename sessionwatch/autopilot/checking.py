"""Sees that a task ends whole or not at all: finished and green, or on the shelf.

`next_chore` says what has to happen in the project before the agent gets more work. `Run` does it, and
reports back through `checked`, `shelved`, `came_back` and `committed`.
"""

from typing import NamedTuple

from sessionwatch.autopilot import account
from sessionwatch.autopilot.exchange import Chore, ChoreKind, Keys, joined, without
from sessionwatch.autopilot.parking import park, unpark
from sessionwatch.autopilot.state import Autopilot, Check, Commits, Ending, ParkedFor
from sessionwatch.changes.recording.recorder import Tree
from sessionwatch.journal import records
from sessionwatch.journal.changes import OwnerKind
from sessionwatch.model.actions import AlertKind
from sessionwatch.model.decoding import mask_command
from sessionwatch.model.run import EndReason
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.task_keys import ready_units
from sessionwatch.model.text import Message, msg
from sessionwatch.monitor.attention import Alert

MAX_FAILURES = 3
"""The agent gets a turn to mend each but the last."""
MAX_SHELVED_IN_A_ROW = 3
CANNOT_RUN = (126, 127)
"""What a shell returns for a command that is not executable, or not there."""


class Prospect(NamedTuple):
    """What the run would do if no chore came first."""

    task: int | None = None
    """The one that it would hand over."""
    can_prompt: bool = False


def next_chore(pilot: Autopilot, snapshot: Snapshot, tree: Tree, prospect: Prospect) -> Autopilot:
    """Sets `chore` if one is due, or ends the run if the check fails and nothing more can be done."""
    if pilot.chore or (pilot.account.missing and prospect.can_prompt):
        return pilot
    pilot = _stop_waiting_if_done(_with_checks_own_changes(pilot, snapshot, tree))
    check, left = pilot.check, _left_behind(pilot, snapshot, prospect.task)
    if check.until is not None and _is_out_of_reach(pilot, check.until, snapshot):
        keys = joined(check.suspects, account.descendants(pilot.account, check.until))
        return _shelve(pilot.change(check._replace(until=None, is_due=True)), keys, snapshot)
    if left and (prospect.task or check.failures):
        return _shelve(pilot, left, snapshot, has_failed_check=bool(check.failures))
    if check.until is not None:
        return pilot
    if _needs_check(pilot, snapshot, tree, left):
        chore = Chore(ChoreKind.CHECK, joined(check.unproven, left))
        return pilot.change(check._replace(is_due=False))._replace(chore=chore)
    if check.failures:
        return _after_failure(pilot, snapshot, prospect)
    commits = pilot.commits
    if commits.is_on and not check.was_failing and (commits.due or (commits.has_saves and not prospect.task)):
        return pilot._replace(chore=Chore(ChoreKind.COMMIT, commits.due))
    return pilot


def _name_of(tree: Tree, snapshot: Snapshot) -> str:
    """With no restore points, any turn may have changed the tree."""
    return tree.id or str(snapshot.place)


def _with_checks_own_changes(pilot: Autopilot, snapshot: Snapshot, tree: Tree) -> Autopilot:
    """What a passing check wrote, as a formatter does, needs no second run."""
    check = pilot.check
    if check.passed_at == snapshot.place:
        check = check._replace(
            passed_on=(*check.passed_on, _name_of(tree, snapshot)), work_count=tree.work_count
        )
    return pilot.change(check._replace(passed_at=None))


def _stop_waiting_if_done(pilot: Autopilot) -> Autopilot:
    until = pilot.check.until
    if until is None or not pilot.account.done.issuperset(account.descendants(pilot.account, until)):
        return pilot
    return pilot.change(pilot.check._replace(until=None, is_due=True))


def _is_out_of_reach(pilot: Autopilot, key: int, snapshot: Snapshot) -> bool:
    """The task that the check waits for will not be done in this run."""
    work, aside = (
        snapshot.progress.work,
        {*pilot.queue.parked, *pilot.queue.blocked, *pilot.account.withdrawn},
    )
    waited_for = set(account.descendants(pilot.account, key)) - pilot.account.done
    return not (waited_for <= account.open_units(work).keys() - aside and ready_units(work).keys() - aside)


def _left_behind(pilot: Autopilot, snapshot: Snapshot, task: int | None) -> Keys:
    """The tasks whose unfinished work is in the tree, though the run has turned away from them.

    That goes for a task that the agent cancelled or deleted too. What the user withdrew is theirs to judge.
    """
    shelf, still_open = pilot.shelf, account.open_units(snapshot.progress.work)
    going_on = shelf.came_back if task in shelf.came_back else (task,) if task else ()
    if pilot.check.taken_out and pilot.check.failures:  # shelving did not help, so this may be the cause
        going_on = ()
    owed = {*still_open, *account.unfinished(pilot.account)}
    may_go_on = still_open.keys() - {*pilot.queue.parked, *pilot.queue.blocked}
    return tuple(
        key for key in without(shelf.in_tree, going_on) if key in owed and (task or key not in may_go_on)
    )


def _needs_check(pilot: Autopilot, snapshot: Snapshot, tree: Tree, left: Keys) -> bool:
    check = pilot.check
    if not pilot.rules.check or check.is_due or check.failures:
        return bool(pilot.rules.check) and check.is_due
    if account.is_complete(pilot, snapshot):
        return _name_of(tree, snapshot) not in check.passed_on
    has_changed = tree.id is None or tree.work_count != check.work_count
    is_unknown = has_changed and _name_of(tree, snapshot) not in check.passed_on
    return bool(left or check.stuck_with) and is_unknown and not check.was_failing


def _after_failure(pilot: Autopilot, snapshot: Snapshot, prospect: Prospect) -> Autopilot:
    """Leaves the state as it is if the agent is to mend the check."""
    check = pilot.check
    if check.stuck_with:
        return _blame(pilot, check.stuck_with, snapshot)
    if check.taken_out and not check.unproven:
        return pilot._replace(chore=Chore(ChoreKind.PUT_BACK, check.taken_out))
    if prospect.can_prompt and check.failures < MAX_FAILURES and check.question is None:
        return pilot
    if check.unproven:
        return _shelve(pilot, check.suspects or check.unproven, snapshot, has_failed_check=True)
    text = msg("the check failed three times in a row") if prospect.can_prompt else msg("the check fails")
    if check.question:
        text = msg("the check fails, and the agent asks: {question}", question=mask_command(check.question))
    return pilot.end(EndReason.CHECK_FAILED, text)


def _blame(pilot: Autopilot, keys: Keys, snapshot: Snapshot) -> Autopilot:
    name = account.name_of(pilot, keys[-1], snapshot)
    text = msg("the check fails with the work on {task}, which was not shelved", task=name.label)
    return pilot._replace(ended=pilot.ended or Ending(EndReason.CHECK_FAILED, text, blamed=name))


def _shelve(pilot: Autopilot, keys: Keys, snapshot: Snapshot, *, has_failed_check: bool = False) -> Autopilot:
    keys = tuple(
        key for key in keys if key in pilot.account.done or key in pilot.shelf.in_tree or has_failed_check
    )
    pilot = pilot._replace(chore=Chore(ChoreKind.SHELVE, keys, has_failed_check))
    return pilot if pilot.rules.settings.shelve and keys else not_shelved(pilot, snapshot)


def checked(
    pilot: Autopilot, status: int | None, output: str, tree: Tree | None, snapshot: Snapshot
) -> Autopilot:
    """`status` is None after a timeout. `tree` is what it ran on, or None if the agent worked meanwhile."""
    pilot, chore = _chore_over(pilot, snapshot)
    before, command = pilot.check, mask_command(pilot.rules.check or "")
    was_failing = status != 0 and (before.is_first or before.was_failing)
    if status == 0:
        text, check = msg("the check passed"), _after_pass(before, tree, snapshot)
    else:
        text = (
            msg("the check timed out")
            if status is None
            else msg("the check failed with {status}", status=status)
        )
        if before.is_first:
            text = msg("{failure} before any work was done", failure=text)
        elif was_failing:
            text = msg("{failure}, as it did before this task", failure=text)
        # One that fails through no task's fault only has to pass at the end.
        counts = not was_failing or account.is_complete(pilot, snapshot)
        check = before._replace(
            is_first=False, was_failing=was_failing, failures=before.failures + counts, status=status
        )
    record = records.Checked(
        command,
        status,
        is_at_start=before.is_first,
        was_failing=was_failing,
        tree=tree and tree.id,
        output=output if status != 0 else None,
        keys=chore.keys,
        is_after_shelving=bool(before.taken_out) and not chore.keys,
    )
    pilot = pilot.change(check).note(text, record)
    if before.is_first and status in CANNOT_RUN:
        text = msg("the check `{command}` cannot be run (exit {status})", command=command, status=status)
        return pilot.end(EndReason.CHECK_FAILED, text)
    if before.is_first and was_failing:  # the user may be just about to leave
        text = msg("The check fails already, so it protects no task until it has passed.")
        return pilot.alert(Alert(AlertKind.AUTOPILOT, text, is_urgent=True))
    if check.shelved_in_a_row >= MAX_SHELVED_IN_A_ROW:
        return pilot.end(
            EndReason.CHECK_FAILED, msg("three tasks in a row failed the check, and were shelved")
        )
    return pilot


def _after_pass(before: Check, tree: Tree | None, snapshot: Snapshot) -> Check:
    in_a_row = (
        before.shelved_in_a_row + 1 if before.taken_out else 0 if before.unproven else before.shelved_in_a_row
    )
    check = Check(is_due=before.is_due, shelved_in_a_row=in_a_row)
    if tree is None:
        return check
    return check._replace(
        passed_on=(_name_of(tree, snapshot),), passed_at=snapshot.place, work_count=tree.work_count
    )


def shelved(pilot: Autopilot, snapshot: Snapshot, *, still_ticked: Keys, had_work: bool) -> Autopilot:
    """The work of the chore's tasks is out of the tree, or there was none."""
    pilot, chore = _chore_over(pilot, snapshot)
    keys, check, shelf = chore.keys, pilot.check, pilot.shelf
    for key in keys:
        if key in pilot.account.done:
            pilot = account.count_open(pilot, key, snapshot)
        if key not in pilot.queue.parked and key not in pilot.queue.blocked and key in check.unproven:
            pilot = park(pilot, key, ParkedFor.CHECK, check.question, snapshot)
    check = check._replace(unproven=without(check.unproven, keys), suspects=without(check.suspects, keys))
    if chore.has_failed_check:
        check = check._replace(is_due=True, failures=0, question=None, has_named_no_task=False)
        check = check._replace(taken_out=joined(check.taken_out, keys))
    shelf = shelf._replace(
        in_tree=without(shelf.in_tree, keys), still_ticked=joined(shelf.still_ticked, still_ticked)
    )
    if had_work:
        shelf = shelf._replace(kept=shelf.kept.union(keys))
    # Were a background job to wake the agent now, its work would be no part of what is on the shelf.
    turn = pilot.turn._replace(owner=OwnerKind.OTHER, task=None) if pilot.turn.task in keys else pilot.turn
    return pilot.change(check, shelf, turn)


def not_shelved(pilot: Autopilot, snapshot: Snapshot) -> Autopilot:
    """The work of the chore's tasks has to stay, so the run goes on only if the check passes with it."""
    pilot, chore = _chore_over(pilot, snapshot)
    check, shelf = pilot.check, pilot.shelf
    stuck_with = () if check.was_failing else joined(check.stuck_with, chore.keys)
    pilot = pilot.change(
        check._replace(stuck_with=stuck_with), shelf._replace(in_tree=without(shelf.in_tree, chore.keys))
    )
    if chore.has_failed_check and check.question:
        pilot = park(pilot, chore.keys[-1], ParkedFor.CHECK, check.question, snapshot)
    return _blame(pilot, chore.keys, snapshot) if chore.has_failed_check else pilot


def came_back(pilot: Autopilot, snapshot: Snapshot, *, keys: Keys, patch: str | None) -> Autopilot:
    """The work on `keys` is in the tree again. If it did not fit, they are none, and it lies in `patch`."""
    pilot, chore = _chore_over(pilot, snapshot)
    shelf, gone = pilot.shelf, joined(chore.keys, keys)
    shelf = shelf._replace(kept=shelf.kept.difference(gone))
    if chore.kind is ChoreKind.PUT_BACK:
        return _acquit(pilot.change(shelf), chore.keys if patch is None else keys, snapshot)
    # A test that was shelved with this task is taken next, while their work is here.
    others = tuple(key for key in without(keys, chore.keys) if key not in pilot.queue.blocked)
    for key in others:
        pilot = unpark(pilot, key, snapshot)
    return pilot.change(
        shelf._replace(
            in_tree=joined(shelf.in_tree, keys), came_back=keys, is_back_untold=bool(keys), patch=patch
        ),
        pilot.queue._replace(wanted=joined(chore.keys, others, pilot.queue.wanted)),
    )


def _acquit(pilot: Autopilot, keys: Keys, snapshot: Snapshot) -> Autopilot:
    """The check fails without these tasks' work too. From here on it is blamed on no task."""
    for key in keys:
        if pilot.queue.parked.get(key, (None,))[0] is ParkedFor.CHECK:
            pilot = account.count_done(unpark(pilot, key, snapshot), key, snapshot)
            pilot = pilot.change(
                pilot.commits._replace(due=joined(pilot.commits.due, [key] * pilot.commits.is_on))
            )
        else:
            pilot = pilot.change(pilot.shelf._replace(in_tree=joined(pilot.shelf.in_tree, [key])))
    name = account.name_of(pilot, pilot.check.taken_out[-1], snapshot)
    text = msg("the check fails without the work on {task} too, so no task is blamed", task=name.label)
    return pilot.note(text, records.Warned("check-unstable")).change(
        Check(was_failing=True, status=pilot.check.status),
        pilot.shelf._replace(still_ticked=without(pilot.shelf.still_ticked, keys)),
    )


def committed(pilot: Autopilot, snapshot: Snapshot, *, failure: Message | None, is_final: bool) -> Autopilot:
    """What was not committed is left for the user's review. `is_final` stops all committing."""
    pilot, chore = _chore_over(pilot, snapshot)
    commits = pilot.commits._replace(due=without(pilot.commits.due, chore.keys))
    commits = commits if chore.keys else commits._replace(has_saves=False)
    pilot = pilot.change(Commits() if is_final else commits)
    if failure is None:
        return pilot
    if not chore.keys:
        text = msg("the saves were not committed: {reason}", reason=failure)
        return pilot.note(text, records.Warned("not-committed"))
    name = account.name_of(pilot, chore.keys[-1], snapshot)
    if is_final:
        text = msg("the run stopped committing at {task}: {reason}", task=name.label, reason=failure)
        return pilot.note(text, records.Warned("commits-stopped", task=name))
    text = msg("{task} was not committed: {reason}", task=name.label, reason=failure)
    return pilot.note(text, records.Warned("not-committed", task=name))


def _chore_over(pilot: Autopilot, snapshot: Snapshot) -> tuple[Autopilot, Chore]:
    """It may have changed files, so the tree has to be looked at again."""
    assert pilot.chore
    wait, turn = pilot.wait._replace(ended_at=snapshot.clock), pilot.turn
    if pilot.chore.kind in (ChoreKind.SHELVE, ChoreKind.BRING_BACK, ChoreKind.PUT_BACK):
        turn = turn._replace(
            active_at=snapshot.clock
        )  # the list may have changed too, and is read a little later
    return pilot.change(wait, turn)._replace(chore=None), pilot.chore
