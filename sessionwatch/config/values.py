"""What can be set, with its defaults, and the languages that we speak. `settings.py` loads the files."""

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from sessionwatch.model.actions import DEFAULT_KEYS, Action, AlertKind, FileChoice, RuleFiles
from sessionwatch.model.gauges import GaugeName, Threshold
from sessionwatch.model.text import Message, Problem, Words
from sessionwatch.system.files import working_tree_of

PROJECT_FILE = ".sessionwatch.toml"
ANY_PROTOCOL = "*"
LONGEST_POINTER = 8192
LANGUAGES = ("en", "zh")
LOCALES = Path(__file__).parent / "locales"
RULE_FILES = {
    "claude": RuleFiles(
        ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"), follows_imports=True, private="CLAUDE.local.md"
    ),
    "codex": RuleFiles(("AGENTS.md",), override="AGENTS.override.md", max_bytes=32 * 1024),
}
"""Where each agent reads a project's rules. The hook and `init` need this, and do not load the drivers."""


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
    shelve: bool = True
    """Take the work of a parked or failing task out of the project, and keep it for later."""
    project_checks: Mapping[str, str] = {}
    """A project's absolute path -> its own check, which takes the place of `check` there."""

    def check_for(self, project: Path) -> str | None:
        """A worktree with no table of its own has the check of the repository's first checkout."""
        shared = self.project_checks.get(str(main_checkout(project)), self.check)
        return self.project_checks.get(str(project), shared) or None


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
    record_turns: bool | None = None
    """Keep a diff and an undo for each turn by day. None until the user has answered the offer."""


class ProjectSettings(NamedTuple):
    """All that a cloned repository may choose. None of it is typed or run."""

    files: FileChoice = FileChoice()
    thresholds: Mapping[GaugeName, Threshold] = {}
    problems: tuple[Problem, ...] = ()


def main_checkout(project: Path) -> Path:
    """The same folder in the repository's first checkout, if `project` is in a git worktree. Else `project`.

    The first checkout must name the worktree in turn, so a folder cannot claim another project's settings.
    """
    top = working_tree_of(project)
    if (own := _path_in(top / ".git")) and _path_in(own / "gitdir") == (top / ".git").resolve():
        common = own.parent.parent
        first = common.parent if common.name == ".git" else common  # a bare repository has no checkout
        if own.parent.name == "worktrees" and not own.is_relative_to(top.resolve()):
            return first / project.relative_to(top)
    return project


def _path_in(file: Path) -> Path | None:
    """Where one of git's one-line pointer files leads."""
    try:
        if file.is_file() and file.stat().st_size < LONGEST_POINTER:
            named = os.fsdecode(file.read_bytes()).removeprefix("gitdir: ").rstrip("\r\n")
            return Path(os.path.realpath(file.parent / named))
    except (OSError, ValueError):
        pass
    return None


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
