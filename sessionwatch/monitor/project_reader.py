"""A project's settings and progress files, read together."""

from collections.abc import Mapping
from pathlib import Path

from sessionwatch.config.settings import (
    PROJECT_FILE,
    ProjectSettings,
    Settings,
    load_project_settings,
    thresholds_in_force,
)
from sessionwatch.core.agent import Session
from sessionwatch.core.choice import FileChoice
from sessionwatch.core.gauges import GaugeName, Threshold
from sessionwatch.core.progress import Progress
from sessionwatch.monitor.steady import SteadyProgress
from sessionwatch.protocols.reader import ProgressReader
from sessionwatch.system.files import Signature, signature


class ProjectReader:
    def __init__(self, root: Path, flags: FileChoice, settings: Settings) -> None:
        self.root = root
        self.settings_file = root / PROJECT_FILE
        self._flags, self._settings = flags, settings
        self._signature: Signature = None
        self._use(ProjectSettings())

    def _use(self, own: ProjectSettings) -> None:
        self.own_settings = own
        flags, files = self._flags, own.files
        choice = FileChoice(
            flags.protocol or files.protocol, flags.plan or files.plan, flags.todo or files.todo
        )
        self.steady = SteadyProgress(ProgressReader(self.root, choice))

    def read(self, now: float, session: Session | None = None, kind: str | None = None) -> Progress:
        if (current := signature(self.settings_file)) != self._signature:
            self._signature = current
            self._use(load_project_settings(self.root))
        return self.steady.read(now)

    def thresholds(self, progress: Progress) -> Mapping[GaugeName, Threshold]:
        return thresholds_in_force(self._settings, progress.thresholds, self.own_settings)
