"""Defaults, languages."""

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from sessionwatch.model.actions import DEFAULT_KEYS, Action, AlertKind, FileChoice, RuleFiles
from sessionwatch.model.gauges import GaugeName, Threshold
from sessionwatch.model.text import Message, Problem, Words

# SEAM What can be set, with its defaults. Other packages import these from `settings`, which loads them.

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


# SEAM English and Simplified Chinese.

LANGUAGES = ("en", "zh")
LOCALES = Path(__file__).parent / "locales"


def language_from_locale() -> str:
    names = ("LC_ALL", "LC_MESSAGES", "LANG")
    locale = next((os.environ[name] for name in names if os.environ.get(name)), "")
    return "zh" if locale.lower().startswith("zh") else "en"


@cache
def translations(language: str) -> Mapping[str, str]:
    """English template -> translation, from every file in the language's folder."""
    if language == "en":
        return {}
    import tomllib

    files = sorted((LOCALES / language).glob("*.toml"))
    return {key: text for file in files for key, text in tomllib.loads(file.read_text("utf-8")).items()}


def say(words: Words, language: str) -> str:
    return words.render(translations(language)) if isinstance(words, Message) else words


# SEAM Where each agent reads a project's rules. Apart from the drivers, which the hook and `init` do not
# SEAM load.

RULE_FILES = {
    "claude": RuleFiles(
        ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"), follows_imports=True, private="CLAUDE.local.md"
    ),
    "codex": RuleFiles(("AGENTS.md",), override="AGENTS.override.md", max_bytes=32 * 1024),
}
