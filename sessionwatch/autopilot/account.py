"""What becomes of each task in the run's list.

Ticks are counted as soon as they show. All else is settled when the agent is at rest, since a list in the
middle of an edit can look like anything. A task that is gone has heirs if it was reworded or split, and is
otherwise lost.
"""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches

from sessionwatch.autopilot.exchange import Keys, joined, without
from sessionwatch.autopilot.state import Account, Autopilot, ParkedFor
from sessionwatch.journal import records
from sessionwatch.journal.changes import OwnerKind
from sessionwatch.journal.records import Fate, TaskFate, TaskName, Usage
from sessionwatch.model.progress import Document
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.task_keys import keyed_tasks, units
from sessionwatch.model.tasks import Task, TaskState, walk
from sessionwatch.model.text import msg
from sessionwatch.tasks.workflows.marking import task_reference

MAX_COMPARED = 200
"""Titles are compared in pairs. More new ones than this are no rewording."""
LIKENESS = 0.75


def open_units(work: Document | None) -> dict[int, Task]:
    """The tasks that a run would have to account for if it began now."""
    return {key: it for key, it in units(work).items() if not (it.state.finished or it.is_spare)}


def opening_account(work: Document | None, dropped: frozenset[int]) -> Account:
    known, stamp = {key: it for key, it in open_units(work).items() if key not in dropped}, _stamp_of(work)
    return Account(
        known, withdrawn=dropped, finished=_closed_boxes(work), stamp=stamp, settled=work, settled_stamp=stamp
    )


def name_of(pilot: Autopilot, key: int | None, snapshot: Snapshot) -> TaskName:
    """As the list has it now, or else as the run first saw it."""
    task = keyed_tasks(snapshot.progress.work).get(key or 0) or pilot.account.known.get(key or 0)
    return TaskName.of(task, key)


def _stamp_of(work: Document | None) -> int:
    return hash((work.file, work.modified, work.text, work.task_states)) if work else 0


def _closed_boxes(work: Document | None) -> frozenset[int]:
    return frozenset(key for key, task in keyed_tasks(work).items() if task.state.finished)


def follow_ticks(pilot: Autopilot, snapshot: Snapshot) -> Autopilot:
    """Counts and journals each task that has been ticked since the last reading."""
    work, account = snapshot.progress.work, pilot.account
    if _stamp_of(work) == account.stamp:
        return pilot
    ticked, closed = _newly_ticked(pilot, work), _closed_boxes(work) - account.finished
    for key in ticked:
        pilot = _await_proof(count_done(pilot, key, snapshot), key, snapshot)
    if closed.intersection(ticked):
        pilot = pilot.with_fresh_steps().change(pilot.effort._replace(given_up_in_a_row=0))
    turn, just_done = pilot.turn, {**account.just_done, **{key: keyed_tasks(work)[key] for key in ticked}}
    return pilot.change(
        pilot.account._replace(
            stamp=_stamp_of(work), finished=account.finished | closed, just_done=just_done
        ),
        turn._replace(ticked=joined(turn.ticked, ticked), has_closed_box=turn.has_closed_box or bool(closed)),
    )


def _newly_ticked(pilot: Autopilot, work: Document | None) -> Keys:
    account, now = pilot.account, units(work)
    shelved = ticked_but_shelved(pilot, work)
    ticked = {
        key: task
        for key, task in now.items()
        if task.state is TaskState.DONE and key not in account.done and key not in shelved
        if key in account.known or key not in account.finished
    }
    if new := {key: task for key, task in ticked.items() if key not in account.known}:
        # A finished task that was only reworded looks new.
        before = {**units(account.settled), **account.just_done}.items()
        gone = {key: it for key, it in before if key not in now and key in account.finished}
        return without(tuple(ticked), joined(*_find_heirs(gone, new, work).values()))
    return tuple(ticked)


def ticked_but_shelved(pilot: Autopilot, work: Document | None) -> Keys:
    """The tasks that failed the check and were set aside, and that the list shows as done all the same."""
    failed = {key for key, (why, _) in pilot.queue.parked.items() if why is ParkedFor.CHECK}
    ticked = (key for key, task in units(work).items() if key in failed and task.state is TaskState.DONE)
    return without(tuple(ticked), pilot.account.done)


def count_done(pilot: Autopilot, key: int, snapshot: Snapshot) -> Autopilot:
    name, account = name_of(pilot, key, snapshot), pilot.account
    pilot = pilot.note(msg("done: {task}", task=name.label), records.Ticked(name, Usage.of(snapshot)))
    return pilot.change(account._replace(done=account.done | {key}))


def count_open(pilot: Autopilot, key: int, snapshot: Snapshot) -> Autopilot:
    """For a task that was counted as done. If the check never passed with its work, that is unfinished."""
    name, account, commits = name_of(pilot, key, snapshot), pilot.account, pilot.commits
    in_tree = joined(pilot.shelf.in_tree, [key] * (key in pilot.check.unproven))
    return pilot.note(msg("open again: {task}", task=name.label), records.Unticked(name)).change(
        account._replace(done=account.done - {key}),
        commits._replace(due=without(commits.due, [key])),
        pilot.shelf._replace(in_tree=in_tree),
    )


def _await_proof(pilot: Autopilot, key: int, snapshot: Snapshot) -> Autopilot:
    """The check has to pass before the task is whole. What the user had the agent do is not ours to judge."""
    check, turn, commits, shelf = pilot.check._replace(is_due=True), pilot.turn, pilot.commits, pilot.shelf
    pilot = pilot.change(check, shelf._replace(in_tree=without(shelf.in_tree, [key])))
    if turn.owner is OwnerKind.OTHER:
        return pilot
    if pilot.rules.check and not check.was_failing:
        is_suspect = check.until is None or key in descendants(pilot.account, check.until)
        suspects = joined(check.suspects, [key] * is_suspect)
        check = check._replace(unproven=joined(check.unproven, [key]), suspects=suspects)
    # An agent that goes on to further tasks by itself no longer works on the one that it was given.
    if turn.owner is OwnerKind.TASK and turn.task not in open_units(snapshot.progress.work):
        turn = turn._replace(task=key)
    return pilot.change(check, turn, commits._replace(due=joined(commits.due, [key] * commits.is_on)))


def settle(pilot: Autopilot, snapshot: Snapshot, tree: str | None, *, is_agents_doing: bool) -> Autopilot:
    """Compares the list with how it stood when the agent was last at rest. `tree` is the latest point."""
    work = snapshot.progress.work
    if _stamp_of(work) != pilot.account.settled_stamp:
        now = units(work)
        for key in (it for it in now if it in pilot.account.done and now[it].state is not TaskState.DONE):
            pilot = count_open(pilot, key, snapshot)
        if is_agents_doing:  # it is asked, once each time, to open a shelved task that it has ticked again
            again = without(ticked_but_shelved(pilot, work), ticked_but_shelved(pilot, pilot.account.settled))
            pilot = pilot.change(pilot.shelf._replace(still_ticked=joined(pilot.shelf.still_ticked, again)))
        earlier_heirs, pilot = pilot.account.heirs, pilot.change(_settled(pilot, work, is_agents_doing))
        for key in without(tuple(pilot.account.heirs), earlier_heirs):
            pilot = _pass_to_heirs(pilot, key, snapshot)
        if work and pilot.account.settled and work.file != pilot.account.settled.file:
            pilot = pilot.note(msg("the list has moved to {file}", file=work.file), records.Terms(work.file))
        account = pilot.account
        pilot = pilot.change(account._replace(settled=work or account.settled, settled_stamp=_stamp_of(work)))
    account = pilot.account
    is_whole = tree not in (None, account.whole_in) and not lost_tasks(pilot, snapshot)
    return pilot.change(account._replace(whole_in=tree)) if is_whole else pilot


def _settled(pilot: Autopilot, work: Document | None, is_agents_doing: bool) -> Account:
    account, now, before = pilot.account, units(work), units(pilot.account.settled)
    explained = account.done | account.withdrawn | account.heirs.keys()
    gone = {
        key: before.get(key, it)
        for key, it in account.known.items()
        if key not in now and key not in explained
    }
    owed = {**account.just_done, **open_units(work)}
    new = {key: it for key, it in owed.items() if key not in account.known and key not in account.withdrawn}
    heirs = _find_heirs(gone, {key: it for key, it in new.items() if key not in before}, work)
    inherited = joined(*heirs.values())
    # A task that was finished before the run and is open again, as one that was sent back, is not added.
    added = [key for key in new if key not in inherited and key not in before]

    lost = without(tuple(gone), heirs)
    just_lost = [key for key in lost if key in before and key not in account.lost]
    withdrawn, missing = account.withdrawn, account.missing if lost else ()
    if pilot.wait.user_typed_at is not None:  # while the run is paused, the list is the user's to change
        withdrawn, lost = withdrawn.union(just_lost), without(lost, just_lost)
    elif is_agents_doing and account.settled:
        missing += tuple(task_reference(account.settled, before[key]) for key in just_lost)
    if (
        not is_agents_doing or pilot.turn.owner is OwnerKind.OTHER
    ):  # the user may cancel a task, or retitle it
        withdrawn |= _cancelled(now) - _cancelled(before)
        new |= {
            key: it
            for key, it in now.items()
            if key in account.known and key in before and it.title != before[key].title
        }
    return account._replace(
        known={**account.known, **new},
        added=account.added.union(added),
        heirs={key: it for key, it in {**account.heirs, **heirs}.items() if key not in now},
        just_done={},
        withdrawn=withdrawn,
        lost=lost,
        missing=missing,
    )


def _cancelled(tasks: Mapping[int, Task]) -> set[int]:
    return {key for key, task in tasks.items() if task.state is TaskState.CANCELLED}


def _pass_to_heirs(pilot: Autopilot, key: int, snapshot: Snapshot) -> Autopilot:
    """The first heir takes over the task's work. An only one also keeps its turns, and stays parked."""
    heirs, effort, queue, shelf = pilot.account.heirs[key], pilot.effort, pilot.queue, pilot.shelf
    old, new = name_of(pilot, key, snapshot), tuple(name_of(pilot, it, snapshot) for it in heirs)
    text = msg("{task} has become {tasks}", task=old.label, tasks="; ".join(it.label for it in new))
    in_tree = without(joined(heirs[0] if it == key else it for it in shelf.in_tree), pilot.account.done)
    pilot = pilot.note(text, records.Replaced(old, new)).change(shelf._replace(in_tree=in_tree))
    if len(heirs) > 1:
        return pilot
    return pilot.change(
        effort._replace(task=heirs[0]) if effort.task == key else effort,
        queue._replace(parked={heirs[0] if it == key else it: why for it, why in queue.parked.items()}),
    )


def _find_heirs(gone: Mapping[int, Task], new: Mapping[int, Task], work: Document | None) -> dict[int, Keys]:
    """Each new task is the heir of one task at most, and the surer signs go first."""
    heirs: dict[int, Keys] = {}
    unclaimed = dict(list(new.items())[:MAX_COMPARED])
    for find in (_its_parts, _with_its_id, _with_its_title, _with_a_like_title):
        for key, old in gone.items():
            if unclaimed and key not in heirs and (found := find(old, unclaimed, work)):
                heirs[key] = found
                unclaimed = {other: it for other, it in unclaimed.items() if other not in found}
    return heirs


def _its_parts(old: Task, new: Mapping[int, Task], work: Document | None) -> Keys:
    """It has become a parent, or a heading."""
    tasks = walk(work.tasks if work else ())
    parents = (it for it in tasks if it.children and (it.title == old.title or (old.id and it.id == old.id)))
    below = {id(it) for it in walk(parents)}
    return tuple(key for key, it in new.items() if id(it) in below)


def _with_its_id(old: Task, new: Mapping[int, Task], _: Document | None) -> Keys:
    """T3a and T3.1 are parts of T3, and T31 is not."""
    ends = {
        key: it.id[len(old.id) :] for key, it in new.items() if old.id and it.id and it.id.startswith(old.id)
    }
    return tuple(key for key, end in ends.items() if end and not end[0].isdigit())


def _with_its_title(old: Task, new: Mapping[int, Task], _: Document | None) -> Keys:
    return tuple(key for key, it in new.items() if old.title and old.title in it.title)


def _with_a_like_title(old: Task, new: Mapping[int, Task], _: Document | None) -> Keys:
    keys = {it.title: key for key, it in new.items()}
    return tuple(keys[title] for title in get_close_matches(old.title, keys, 1, LIKENESS))


def descendants(account: Account, key: int) -> Keys:
    """The tasks that now stand for this one: itself, unless it was reworded or split."""
    heirs = account.heirs.get(key)
    return joined(*(descendants(account, it) for it in heirs)) if heirs else (key,)


def unfinished(account: Account) -> Keys:
    """The tasks that keep the run from being complete."""
    return without(tuple(account.known), account.done | account.withdrawn | account.heirs.keys())


def is_complete(pilot: Autopilot, snapshot: Snapshot) -> bool:
    """Every task is ticked. The list itself may have been put away since."""
    account, work = pilot.account, snapshot.progress.work
    if (list_ := work or account.settled) is None or list_.is_partial or unfinished(account):
        return False
    return open_units(work).keys() <= account.withdrawn and not lost_tasks(pilot, snapshot)


def fates(pilot: Autopilot, snapshot: Snapshot) -> Iterator[TaskFate]:
    """One row for each task that the run has known."""
    account, now = pilot.account, units(snapshot.progress.work)
    for key in account.known:
        name, into = name_of(pilot, key, snapshot), account.heirs.get(key, ())
        yield TaskFate(name.label, key, name.id, _fate(pilot, key, now.get(key)), into, key in account.added)


def _fate(pilot: Autopilot, key: int, task: Task | None) -> Fate:
    account, parked = pilot.account, pilot.queue.parked.get(key)
    if key in account.done:
        return Fate.DONE
    if heirs := account.heirs.get(key):
        return Fate.REWORDED if len(heirs) == 1 else Fate.SPLIT
    if key in account.withdrawn or (parked and parked[0] is ParkedFor.SKIPPED):
        return Fate.SKIPPED
    if task is None:
        return Fate.LOST
    if task.state is TaskState.CANCELLED:
        return Fate.CANCELLED
    return Fate.PARKED if parked or key in pilot.queue.blocked else Fate.OPEN


def retitled(pilot: Autopilot, snapshot: Snapshot) -> Iterator[tuple[Task, Task]]:
    """The tasks that have kept their id but no longer say what they said: each as it was, and as it is."""
    now = units(snapshot.progress.work)
    titles = {task.title for task in now.values()}  # a list that was only renumbered still has them all
    for key, old in pilot.account.known.items():
        if (task := now.get(key)) and old.title not in task.title and old.title not in titles:
            yield old, task


def lost_tasks(pilot: Autopilot, snapshot: Snapshot) -> list[Task]:
    """Those that are gone, and those whose id now stands for something unrelated."""
    replaced = (old for old, new in retitled(pilot, snapshot) if not _words(old.title) & _words(new.title))
    return [*(pilot.account.known[key] for key in pilot.account.lost), *replaced]


def _words(title: str) -> set[str]:
    """The stems of its longer words, and each Chinese character."""
    return set(re.findall(r"[一-鿿]|\b[^\W一-鿿]{4}", title.casefold())) or set(title.casefold().split())
