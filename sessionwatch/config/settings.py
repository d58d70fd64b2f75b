"""The settings in force: defaults, then the user's file, then the project's, then flags.

The schema and the TOML parser are imported only when there is a file to read, which keeps start-up quick.
"""

import os
from collections.abc import Mapping
from pathlib import Path

from sessionwatch.config.values import (
    ANY_PROTOCOL,
    PROJECT_FILE,
    AlertSettings,
    AutopilotSettings,
    ProjectSettings,
    Settings,
    language_from_locale,
)
from sessionwatch.model.gauges import DEFAULT_THRESHOLDS, GaugeName, Threshold

__all__ = [
    "ANY_PROTOCOL",
    "PROJECT_FILE",
    "AlertSettings",
    "AutopilotSettings",
    "ProjectSettings",
    "Settings",
    "config_file",
    "config_folder",
    "load_project_settings",
    "load_settings",
    "thresholds_in_force",
]


def thresholds_in_force(
    settings: Settings, stated: Mapping[GaugeName, Threshold], own: ProjectSettings
) -> Mapping[GaugeName, Threshold]:
    """`stated` are those of the project's protocol file."""
    return {**DEFAULT_THRESHOLDS, **settings.thresholds, **stated, **own.thresholds}


def config_folder() -> Path:
    base = os.environ.get("XDG_CONFIG_HOME", "")
    return (Path(base) if os.path.isabs(base) else Path.home() / ".config") / "sessionwatch"


def config_file() -> Path:
    return config_folder() / "config.toml"


def load_settings() -> Settings:
    defaults = Settings(language=language_from_locale())
    if not os.path.lexists(config_file()):
        return defaults
    from sessionwatch.config.schema import read_user_file

    return read_user_file(config_file(), defaults)


def load_project_settings(project: Path) -> ProjectSettings:
    if not os.path.lexists(project / PROJECT_FILE):
        return ProjectSettings()
    from sessionwatch.config.schema import read_project_file

    return read_project_file(project)
