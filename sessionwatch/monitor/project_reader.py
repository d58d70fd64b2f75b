"""A project's settings and progress files, read together with what is remembered of it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from sessionwatch.agents.rule_files import RULE_FILES
from sessionwatch.config.settings import (
    PROJECT_FILE,
    ProjectSettings,
    Settings,
    load_project_settings,
    thresholds_in_force,
)
from sessionwatch.core.agent import Session
from sessionwatch.core.choice import FileChoice, Remembered
from sessionwatch.core.gauges import GaugeName, Threshold
from sessionwatch.core.progress import Progress
from sessionwatch.monitor.remembered import recall, remember_writes, state_files
from sessionwatch.monitor.steady import SteadyProgress
from sessionwatch.protocols.context import ReadingContext
from sessionwatch.protocols.reader import ProgressReader
from sessionwatch.system.files import Signature, signature

_NO_SESSION = Session()


class ProjectReader:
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

    def read(self, now: float, session: Session = _NO_SESSION, kind: str | None = None) -> Progress:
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
        progress = self.steady.read(now, context)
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
