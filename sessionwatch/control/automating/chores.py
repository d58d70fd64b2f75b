"""What a run does outside its state machine: git, the check, a restart, and keeping the machine awake."""

from collections.abc import Mapping
from pathlib import Path

from sessionwatch.agents.registry import config_variable
from sessionwatch.control.automating import autopilot as piloting
from sessionwatch.control.automating.listening import with_restart_due
from sessionwatch.control.automating.pilot import Autopilot
from sessionwatch.control.journal import Journal
from sessionwatch.core.agent import Agent
from sessionwatch.core.message import msg
from sessionwatch.core.snapshot import Snapshot
from sessionwatch.core.worktree import TreeState
from sessionwatch.journal.entries import EntryKind
from sessionwatch.journal.runs import RunLock
from sessionwatch.system import git, tmux
from sessionwatch.system.awake import Awake
from sessionwatch.system.commands import UserCommand

MAX_FILES = 200
LOOKS_FOR_PANE_EVERY = 3.0


class Chores:
    def __init__(self, journal: Journal, run_id: str, snapshot: Snapshot, tree: TreeState | None) -> None:
        self._journal = journal
        self._lock, self._awake = RunLock(run_id), Awake()
        self._project: Path = snapshot.project
        self._tree = tree
        self._files: list[str] = []
        self._agent: Agent | None = None
        self._config_folder: Mapping[str, str] = {}
        self._check: UserCommand | None = None
        self._restarted_in: str | None = None
        self._looked_at = 0.0

    def keep_awake(self) -> bool:
        return self._awake.begin()

    def read_tree(self, snapshot: Snapshot) -> TreeState | None:
        """Also journals the commits since the last call, and keeps the names of the changed files."""
        project, before, tree = snapshot.project, self._tree, git.tree_state(snapshot.project)
        if tree and before and project == self._project and tree != before:
            for commit, subject in git.commits_between(project, before.head, tree.head):
                self._journal.record_commit(commit, subject)
            self._files += git.files_between(project, before, tree)
        if tree or project != self._project:
            self._project, self._tree = project, tree
        return tree

    def take_files(self) -> list[str] | None:
        files, self._files = self._files, []
        return files[:MAX_FILES] or None

    def attend(self, pilot: Autopilot, snapshot: Snapshot) -> Autopilot:
        if snapshot.agent and snapshot.agent != self._agent:
            self._agent, self._config_folder = snapshot.agent, config_variable(snapshot.agent)
        if pilot.check.is_due and (command := pilot.check_command):
            self._check = self._check or UserCommand(command, snapshot.project, pilot.rules.check_timeout)
            if self._check.poll():
                pilot, self._check = piloting.checked(pilot, self._check.status, snapshot), None
        if pilot.crash is None:
            self._restarted_in = None
        elif pilot.crash.is_restart_due:
            pilot = self._restart(pilot, pilot.crash.session_id or "", snapshot)
        elif self._has_restart_failed(snapshot):
            pilot, self._restarted_in = with_restart_due(pilot), None
        return pilot

    def _restart(self, pilot: Autopilot, session_id: str, snapshot: Snapshot) -> Autopilot:
        agent, command = self._agent, pilot.rules.restart or ""
        pilot = pilot._replace(
            restarts=pilot.restarts + 1, crash=pilot.crash and pilot.crash._replace(is_restart_due=False)
        )
        self._looked_at = snapshot.clock
        try:
            self._restarted_in = tmux.open_pane(
                agent.pane if agent else None,
                agent.folder if agent else snapshot.project,
                command,
                {"SESSIONWATCH_SESSION_ID": session_id, **self._config_folder},
            )
        except tmux.TmuxError as error:
            return pilot.note(snapshot, EntryKind.FAILED, msg("the restart failed: {reason}", reason=error))
        text = msg("ran the restart command in pane {pane}", pane=self._restarted_in)
        return pilot.note(snapshot, EntryKind.NOTICE, text)

    def _has_restart_failed(self, snapshot: Snapshot) -> bool:
        """Only a closed pane says so. A second client beside a slow one would share its conversation."""
        if self._restarted_in is None or snapshot.clock - self._looked_at < LOOKS_FOR_PANE_EVERY:
            return False
        self._looked_at = snapshot.clock
        try:
            return all(pane.id != self._restarted_in for pane in tmux.list_panes())
        except tmux.TmuxError:
            return False

    def close(self, *, is_handed_over: bool = False) -> None:
        if self._check:
            self._check.stop()
        self._awake.end()
        self._lock.release(is_handed_over=is_handed_over)
