"""Themes: small TOML files of colours. The user's own override the bundled ones."""

import contextlib
import re
from pathlib import Path
from typing import NamedTuple

from sessionwatch.config.settings import config_file, config_folder
from sessionwatch.config.toml_file import Disallowed, TomlFile, one_of
from sessionwatch.config.values import Settings
from sessionwatch.model.text import Problem, msg
from sessionwatch.state import load, save, state_file, string

DEFAULT_THEME = "dark"
_ANSI = r"default|(bright_)?(black|red|green|yellow|blue|magenta|cyan|white)"
_COLOUR = re.compile(f"#[0-9a-f]{{6}}|{_ANSI}")


class Theme(NamedTuple):
    background: str = "default"
    text: str = "default"
    muted: str = "default"
    border: str = "default"
    accent: str = "default"
    selection: str = "default"
    green: str = "default"
    yellow: str = "default"
    red: str = "default"


class Themes(NamedTuple):
    by_name: dict[str, Theme]
    chosen: str
    problems: tuple[Problem, ...]


def bundled_folder() -> Path:
    """Inside the package when installed from a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    return package / "_themes" if (package / "_themes").is_dir() else package.parent / "themes"


def load_themes(settings: Settings) -> Themes:
    themes: dict[str, Theme] = {}
    problems: list[Problem] = []
    for folder in (bundled_folder(), config_folder() / "themes"):
        for path in sorted(folder.glob("*.toml")):
            file = TomlFile(path)
            theme = _read(file, themes, path.stem)
            problems += file.problems
            if not file.problems:
                themes[path.stem] = theme
    if settings.theme and settings.theme not in themes:
        reason = msg(
            "{key} cannot be {value}; allowed: {allowed}",
            key="theme",
            value=repr(settings.theme),
            allowed=", ".join(themes),
        )
        problems.append(Problem(str(config_file()), 1, reason))
    # A choice made on screen holds until the config names another theme.
    picked = load(_choice_file())
    remembered = string(picked.get("name")) if picked.get("over") == settings.theme else None
    chosen = next(name for name in (remembered, settings.theme, DEFAULT_THEME) if name in themes)
    return Themes(themes, chosen or DEFAULT_THEME, tuple(problems))


def remember_theme(name: str, settings: Settings) -> None:
    with contextlib.suppress(OSError):  # the theme still applies until we exit
        save(_choice_file(), {"name": name, "over": settings.theme})


def _choice_file() -> str:
    return state_file("choices", "theme")


def _read(file: TomlFile, known: dict[str, Theme], name: str) -> Theme:
    root = file.root
    root.allow(["base", *Theme._fields])
    base = root.get("base", one_of(*known), name if name in known else DEFAULT_THEME)
    defaults = known.get(base, Theme())
    return Theme(*(root.get(key, _colour, default) for key, default in defaults._asdict().items()))


def _colour(value: object) -> str:
    colour = str(value).lower()
    if re.fullmatch("#[0-9a-f]{3}", colour):
        return "#" + "".join(digit * 2 for digit in colour[1:])
    if not _COLOUR.fullmatch(colour):
        raise Disallowed(msg('"#rrggbb", "default", or a terminal colour such as "green" or "bright_red"'))
    return colour
