"""Carries out what the machine wants done in the project: the check, shelving, and commits.

These are the only ways in which a run itself touches the project. None of them holds up the thread that steps
the run, so a stop is heard at once.
"""

import re
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from sessionwatch.autopilot import checking
from sessionwatch.autopilot.exchange import Chore, ChoreKind, Keys, Past
from sessionwatch.autopilot.state import Autopilot
from sessionwatch.changes import revising
from sessionwatch.changes.recording.recorder import Tree
from sessionwatch.changes.undoing import shelf
from sessionwatch.model.agent import Place
from sessionwatch.model.decoding import MASK, mask_command
from sessionwatch.model.run import Bounds
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import Refusal, clean_block, shorten
from sessionwatch.system.commands import UserCommand

if TYPE_CHECKING:  # only a run that commits loads the code for that
    from sessionwatch.changes.committing.git_writer import Hooks

KEPT_LINES, LONGEST_LINE = 40, 300
QUICK = 0.05
"""Many chores are over this soon. A slower one is collected at a later step."""
COMMIT_ENDS_WITHIN = 3.0
"""At the end of a run. One that takes longer, for its hooks, is left to finish by itself."""

_Outcome: TypeAlias = Callable[[Autopilot, Snapshot], Autopilot]
"""Tells the machine how a chore went."""


def read_past(project: Path) -> Past:
    """Also puts back what a run that was killed had half shelved."""
    shelf.mend(project)
    return Past(shelf.shelved_keys(project), shelf.dropped_keys(project), revising.sent_back(project))


def hooks_for_commits(project: Path, bounds: Bounds) -> "Hooks | None":
    """Git's hooks as they are now, if the run is to commit. Raises Refusal if it could not."""
    if not bounds.commits:
        return None
    from sessionwatch.changes.committing.git_writer import commit_hooks, why_cannot_commit

    if reason := why_cannot_commit(project, bounds.branch):
        raise Refusal(reason)
    return commit_hooks(project)


class Chores:
    """Does one chore at a time. `Run` calls `collect` before the machine's step, and `start` after it."""

    def __init__(self, run_id: str, hooks: "Hooks | None") -> None:
        """`hooks` are git's as they were when a run that commits began."""
        self._run_id, self._hooks = run_id, hooks
        self._worker = ThreadPoolExecutor(1, "chore")
        self._work: Future[_Outcome] | None = None
        self.check: UserCommand | None = None
        self._check_began: tuple[Tree | None, Place | None] = None, None

    def start(self, pilot: Autopilot, snapshot: Snapshot, tree: Tree | None) -> None:
        chore, rules = pilot.chore, pilot.rules
        if chore is None or self.check or self._work:
            return
        if chore.kind is ChoreKind.CHECK:
            timeout = rules.settings.check_timeout
            self.check = UserCommand(rules.check or "", snapshot.project, timeout, keeps_output=True)
            self._check_began = tree, snapshot.place
            return
        does = {ChoreKind.SHELVE: self._shelve, ChoreKind.COMMIT: self._commit}.get(
            chore.kind, self._bring_back
        )
        self._work = self._worker.submit(does, pilot, chore, snapshot)
        wait([self._work], QUICK)

    def collect(self, pilot: Autopilot, snapshot: Snapshot) -> Autopilot:
        """Tells the machine of a chore that is over."""
        if (check := self.check) and check.poll():
            self.check, (tree, place) = None, self._check_began
            output = last_lines(check.output(), pilot.rules.check or "") if check.status != 0 else ""
            return checking.checked(
                pilot, check.status, output, tree if place == snapshot.place else None, snapshot
            )
        if (work := self._work) and work.done():
            self._work = None
            return work.result()(pilot, snapshot)
        return pilot

    def close(self, pilot: Autopilot, snapshot: Snapshot, *, is_handed_over: bool = False) -> Autopilot:
        """Stops the check, which is started again after a handover. Any other chore ends first."""
        if self.check:
            self.check.stop()
            self.check = None
        if self._work:
            is_commit = pilot.chore and pilot.chore.kind is ChoreKind.COMMIT
            wait([self._work], COMMIT_ENDS_WITHIN if is_commit and not is_handed_over else None)
        self._worker.shutdown(wait=False)
        return self.collect(pilot, snapshot)

    def _shelve(self, pilot: Autopilot, chore: Chore, snapshot: Snapshot) -> _Outcome:
        work, is_ticked = snapshot.progress.work, not pilot.account.done.isdisjoint(chore.keys)
        result = shelf.shelve(snapshot.project, self._run_id, chore.keys, work, unticks=is_ticked)
        if result.outcome is shelf.Outcome.STAYS:
            return checking.not_shelved
        had_work = result.outcome is shelf.Outcome.SHELVED
        return partial(checking.shelved, still_ticked=tuple(result.still_ticked), had_work=had_work)

    def _bring_back(self, _: Autopilot, chore: Chore, snapshot: Snapshot) -> _Outcome:
        back: Keys = ()
        patch, reticks = None, chore.kind is ChoreKind.PUT_BACK
        for key in reversed(chore.keys):  # the last that was taken out goes back first
            result = shelf.bring_back(
                snapshot.project, self._run_id, key, snapshot.progress.work, reticks=reticks
            )
            back += tuple(result.keys) if result.outcome is shelf.Outcome.BACK else ()
            patch = str(result.patch) if result.patch else patch
        return partial(checking.came_back, keys=back, patch=patch)

    def _commit(self, pilot: Autopilot, chore: Chore, snapshot: Snapshot) -> _Outcome:
        from sessionwatch.changes.committing.commit import commit_unattended

        assert self._hooks is not None
        branch = pilot.rules.bounds.branch
        failure = commit_unattended(snapshot.project, self._run_id, chore.keys, branch, self._hooks)
        return partial(
            checking.committed,
            failure=failure and failure.reason,
            is_final=bool(failure and failure.is_final),
        )


def last_lines(output: str, command: str) -> str:
    """The end of a check's output, safe to store and show. The command's own secrets are masked too."""
    masked = mask_command(command)
    for word in re.findall(r"[^\s='\";]{6,}", command):
        output = output if word in masked else output.replace(word, MASK)
    # A progress bar draws each state over the one before.
    lines = (line.rstrip("\r").rpartition("\r")[2] for line in output.rstrip().split("\n"))
    kept = mask_command(clean_block("\n".join(lines))).split("\n")[-KEPT_LINES:]
    return "\n".join(shorten(line, LONGEST_LINE) for line in kept)
