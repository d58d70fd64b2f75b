"""What can be set, with its defaults. Other packages import these from `settings`, which loads them."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from sessionwatch.core.actions import DEFAULT_KEYS, Action
from sessionwatch.core.alert_kinds import AlertKind
from sessionwatch.core.choice import FileChoice
from sessionwatch.core.gauges import GaugeName, Threshold
from sessionwatch.core.message import Problem

PROJECT_FILE = ".sessionwatch.toml"
ANY_PROTOCOL = "*"


class AlertSettings(NamedTuple):
    bell: bool = True
    tmux: bool = True
    desktop: bool = False
    events: frozenset[AlertKind] = frozenset(AlertKind)
    command: str | None = None


class AutopilotSettings(NamedTuple):
    max_quiet_turns: int = 3
    """Turns in a row with no progress."""
    max_turns_per_task: int = 10
    """Turns in a row with no task finished."""
    on_needs_you: str = "park"
    check: str | None = None
    check_timeout: int = 900
    restart: str | None = None
    on_dialog: str = "wait"
    dialog_wait: int = 120
    """Seconds that a dialog stays open before a run that may decline it does."""
    restore_points: bool = True
    project_checks: Mapping[str, str] = {}
    """A project's absolute path -> its own check, which takes the place of `check` there."""

    def check_for(self, project: Path) -> str | None:
        return self.project_checks.get(str(project), self.check) or None


class Settings(NamedTuple):
    theme: str | None = None
    """None leaves it to the remembered choice."""
    language: str = "en"
    ascii: bool = False
    read_only: bool = False
    thresholds: Mapping[GaugeName, Threshold] = {}
    keys: Mapping[Action, str] = DEFAULT_KEYS
    wording: Mapping[tuple[str, Action], str] = {}
    """(protocol, action) -> the user's own words."""
    alerts: AlertSettings = AlertSettings()
    max_steps: int = 100
    problems: tuple[Problem, ...] = ()
    keys_only: bool = False
    """Never use an agent's own channel."""
    autopilot: AutopilotSettings = AutopilotSettings()
    is_max_steps_set: bool = False
    """The user chose `max_steps`. The default limit counts only steps since the last finished task."""


class ProjectSettings(NamedTuple):
    """All that a cloned repository may choose. None of it is typed or run."""

    files: FileChoice = FileChoice()
    thresholds: Mapping[GaugeName, Threshold] = {}
    problems: tuple[Problem, ...] = ()
