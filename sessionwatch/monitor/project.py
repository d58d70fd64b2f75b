"""The project's half of a snapshot: its lists and settings, and what the state folder remembers of them.

The user's picks and the agents' last writes are stored, so every monitor of a project shows the same lists.
"""

import contextlib
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from sessionwatch.config.settings import load_project_settings, thresholds_in_force
from sessionwatch.config.values import PROJECT_FILE, RULE_FILES, ProjectSettings, Settings
from sessionwatch.journal.file import project_key
from sessionwatch.model.actions import FileChoice, Remembered
from sessionwatch.model.agent import Session
from sessionwatch.model.gauges import GaugeName, Threshold
from sessionwatch.model.progress import Document, FoundList, Progress
from sessionwatch.model.run import Worktree
from sessionwatch.model.text import Problem, Refusal, cannot_write, msg
from sessionwatch.state import load, number, path_string, save, state_file, table
from sessionwatch.system.files import Signature, signature
from sessionwatch.tasks.files.project import NO_CONTEXT, ReadingContext, is_inside
from sessionwatch.tasks.pinning import PinnedList
from sessionwatch.tasks.reader import ProgressReader
from sessionwatch.tasks.workflows.wording import is_ordinary_path

SETTLE = 0.3
LONGEST_HOLD = 2.0

_NO_SESSION = Session()


class ProjectReader:
    """Reads a project's settings and progress files, together with what is remembered of it."""

    def __init__(self, root: Path, flags: FileChoice, settings: Settings) -> None:
        self.root = root
        self.settings_file = root / PROJECT_FILE
        self.own_settings = ProjectSettings()
        self._settings = settings
        self._signature: Signature = None
        self._choices_file, self._writes_file = map(Path, state_files(root))
        self._state_signatures = signature(self._choices_file), signature(self._writes_file)
        self._remembered = recall(root)
        self._session_id: str | None = None
        self._own_writes: dict[str, tuple[str, float]] = {}
        self._use(flags)

    def _use(self, flags: FileChoice) -> None:
        self._flags, self._reader = flags, ProgressReader(self.root, flags)
        self.steady = SteadyProgress(self._reader)

    def read(
        self,
        now: float,
        session: Session = _NO_SESSION,
        kind: str | None = None,
        pinned: PinnedList | None = None,
    ) -> Progress:
        """`kind` is the agent's, which decides where its rules are."""
        if (current := signature(self.settings_file)) != self._signature:
            self._signature, self.own_settings = current, load_project_settings(self.root)
        if session.id != self._session_id:
            self._session_id, self._own_writes = session.id, {}
        remembered = self._recall()
        context = ReadingContext(
            session,
            # Two agents in one project may each work on a list of their own.
            remembered._replace(written={**remembered.written, **self._own_writes}),
            self.own_settings.files,
            tuple(RULE_FILES.values()),
            RULE_FILES.get(kind or ""),
        )
        if pinned:
            pinned.follow(self.root, self._reader.read(now, context._replace(pin=pinned.pin)))
        progress = self.steady.read(now, context._replace(pin=pinned.pin if pinned else None))
        self._keep_writes(remembered.written)
        return replace(progress, sources=progress.sources | {self._choices_file})

    def _recall(self) -> Remembered:
        signatures = signature(self._choices_file), signature(self._writes_file)
        if signatures != self._state_signatures:
            earlier, self._remembered = self._remembered, recall(self.root)
            if signatures[0] != self._state_signatures[0] and earlier.save_file == self._remembered.save_file:
                self._yield_to_picks()
            self._state_signatures = signatures
        return self._remembered

    def _yield_to_picks(self) -> None:
        """A pick made while we run is a later word than our flags."""
        flags, picked = self._flags, self._remembered.picked
        flags = flags._replace(protocol=None, plan=None) if "plan" in picked else flags
        flags = flags._replace(todo=None) if "todo" in picked else flags
        if flags != self._flags:
            self._use(flags)

    def _keep_writes(self, stored: Mapping[str, tuple[str, float]]) -> None:
        seen = {pane: it for pane, it in self._reader.written.items() if it != self._own_writes.get(pane)}
        self._own_writes |= seen
        if later := {pane: it for pane, it in seen.items() if it[1] > stored.get(pane, ("", 0.0))[1]}:
            remember_writes(self.root, {**stored, **later})

    def thresholds(self, progress: Progress) -> Mapping[GaugeName, Threshold]:
        return thresholds_in_force(self._settings, progress.thresholds, self.own_settings)


def branch_problems(progress: Progress, worktree: Worktree | None) -> list[Problem]:
    plan = progress.plan
    # A detached HEAD, as in a rebase, is on no branch.
    if not (plan and plan.branch and worktree) or worktree.branch in (plan.branch, "HEAD"):
        return []
    lines = enumerate(plan.text.split("\n"), 1)
    line = next((number for number, text in lines if plan.branch in text), 1)
    problem = msg(
        "the file names the branch {recorded}, but git is on {actual}",
        recorded=plan.branch,
        actual=worktree.branch,
    )
    return [Problem(plan.file, line, problem)]


class SteadyProgress:
    """Hides the moment in which a file is half written or briefly gone.

    A reading that has lost something must last a moment before it shows. Any other shows at once.
    """

    def __init__(self, reader: ProgressReader) -> None:
        self._reader = reader
        self._shown: Progress | None = None
        self._doubted: Progress | None = None
        self._doubted_since = self._unchanged_since = 0.0

    @property
    def is_settling(self) -> bool:
        return self._doubted is not None

    def read(self, now: float, context: ReadingContext = NO_CONTEXT) -> Progress:
        progress = self._reader.read(now, context)
        shown, doubted = self._shown, self._doubted
        is_comparable = shown and shown.pinned == progress.pinned
        if (
            shown
            and is_comparable
            and (_has_shrunk(shown.plan, progress.plan) or _has_shrunk(shown.todo, progress.todo))
        ):
            if doubted is None:
                self._doubted_since = now
            if doubted is None or doubted.documents != progress.documents:
                self._unchanged_since = now
            if abs(now - self._unchanged_since) < SETTLE and (
                abs(now - self._doubted_since) < LONGEST_HOLD or not _has_tasks(progress)
            ):
                self._doubted = progress
                return shown
        self._shown, self._doubted = progress, None
        return progress


def _has_tasks(progress: Progress) -> bool:
    return bool(progress.documents) and all(document.tasks for document in progress.documents)


def _has_shrunk(before: Document | None, after: Document | None) -> bool:
    if before is None or before is after:
        return False
    return (
        after is None
        or after.path != before.path
        or (after.is_partial and not before.is_partial)
        or after.tally.total < before.tally.total
        or after.text.count("\n") < before.text.count("\n")
    )


def state_files(project: Path) -> tuple[str, str]:
    """The user's choices and the agents' writes, apart, so that a monitor never overwrites a choice."""
    key = project_key(Path(os.path.realpath(project)))
    return state_file("lists", key), state_file("written", key)


def recall(project: Path) -> Remembered:
    chosen, written = map(load, state_files(project))
    writes = {pane: table(write) for pane, write in table(written.get("lists")).items()}
    save_file = path_string(chosen.get("save_file"))
    return Remembered(
        {pane: key for pane, value in table(chosen.get("picked")).items() if (key := path_string(value))},
        {pane: (path_string(it.get("key")), number(it.get("at")) or 0.0) for pane, it in writes.items()},
        save_file if is_ordinary_path(save_file) else None,
    )


def remember_list(project: Path, found: FoundList | None) -> None:
    """None forgets the user's picks."""
    _choose(project, picked={**recall(project).picked, found.pane: found.key} if found else {})


def remember_save_file(project: Path, name: str) -> str:
    """Returns the name as a save will type it."""
    path = Path(os.path.abspath(project / os.path.expanduser(path_string(name.strip()))))
    if not (path.is_relative_to(project) and is_inside(path, project)):
        raise Refusal(msg("{file} is outside the project", file=name))
    if os.path.isdir(path):
        raise Refusal(msg("Name a file, such as PLAN.md, and not a folder"))
    relative = str(path.relative_to(project))
    if not is_ordinary_path(relative):
        raise Refusal(msg("A file's name may have up to 56 letters, digits, dots, slashes, _ and -"))
    if path.suffix.lower() != ".md":
        raise Refusal(msg("Progress is saved as Markdown, so the name must end in .md"))
    _choose(project, save_file=relative)
    return relative


def remember_writes(project: Path, written: Mapping[str, tuple[str, float]]) -> None:
    """Without a state folder, a write still counts for as long as the monitor runs."""
    lists = {pane: {"key": key, "at": at} for pane, (key, at) in written.items()}
    with contextlib.suppress(OSError):
        save(state_files(project)[1], {"lists": lists})


def _choose(project: Path, **changes: Any) -> None:
    path = state_files(project)[0]
    try:
        save(path, load(path) | changes)
    except OSError as error:
        raise Refusal(cannot_write(path, error.strerror)) from None
