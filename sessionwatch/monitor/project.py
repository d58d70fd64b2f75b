"""A project's settings and progress files, read together."""

from collections.abc import Mapping
from pathlib import Path

from sessionwatch.config.language import say
from sessionwatch.config.settings import (
    ANY_PROTOCOL,
    PROJECT_FILE,
    ProjectSettings,
    Settings,
    load_project_settings,
    thresholds_in_force,
)
from sessionwatch.core.actions import Action
from sessionwatch.core.choice import FileChoice
from sessionwatch.core.gauges import GaugeName, Threshold
from sessionwatch.core.progress import Progress, Wording
from sessionwatch.core.snapshot import Phrase
from sessionwatch.monitor.steady import SteadyProgress
from sessionwatch.protocols.reader import ProgressReader
from sessionwatch.system.files import Signature, signature


class Project:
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

    def read(self, now: float) -> Progress:
        if (current := signature(self.settings_file)) != self._signature:
            self._signature = current
            self._use(load_project_settings(self.root))
        return self.steady.read(now)

    def thresholds(self, progress: Progress) -> Mapping[GaugeName, Threshold]:
        return thresholds_in_force(self._settings, progress.thresholds, self.own_settings)


def phrases(progress: Progress, settings: Settings, *, has_skills: bool) -> dict[Action, Phrase]:
    """The exact words of each action that is offered here."""

    def own_words(action: Action) -> str | None:
        return settings.wording.get((progress.protocol, action)) or settings.wording.get(
            (ANY_PROTOCOL, action)
        )

    def phrase(action: Action, wording: Wording) -> Phrase:
        text = say(wording.text, settings.language)
        sentence = say(wording.sentence, settings.language) if wording.sentence else text
        if own := own_words(action):
            return Phrase(own, sentence if own.startswith("/") else own)
        if action is Action.CYCLE and (save := own_words(Action.SAVE)):
            return Phrase(save, sentence)
        return Phrase(sentence if text.startswith("/") and not has_skills else text, sentence, wording.pauses)

    offered = {**progress.wording, Action.COMPACT: Wording("/compact")}
    return {action: phrase(action, wording) for action, wording in offered.items()}
