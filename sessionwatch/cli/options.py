"""What the commands share: their common options, and printing in the user's language and in colour."""

import functools
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from sessionwatch.config.settings import load_settings
from sessionwatch.config.values import LANGUAGES, Settings, say
from sessionwatch.model.actions import PROTOCOL_NAMES, FileChoice
from sessionwatch.model.text import Words
from sessionwatch.tasks.locate import Scope

Command = Callable[..., None]
SETTINGS_KEY = "sessionwatch.settings"

folder_option = click.option(
    "-C",
    "folder",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The project's folder.",
)


def _pane_id(_: click.Context, __: click.Parameter, value: str | None) -> str | None:
    if value and re.fullmatch(r"[0-9]+:%[0-9]+", value):  # on the server of a `sessionwatch claude`
        return value
    if value is not None and not re.fullmatch(r"%?[0-9]+", value):
        raise click.BadParameter(f"{value!r} is not a pane id such as %3; `tmux list-panes` shows them")
    return value and f"%{value.lstrip('%')}"


_PANE = click.option("--pane", metavar="ID", callback=_pane_id, help="The agent's tmux pane, such as %3.")
_FILES = (
    click.option("--plan", metavar="FILE", type=click.Path(path_type=Path), help="The Plan pane's file."),
    click.option("--todo", metavar="FILE", type=click.Path(path_type=Path), help="The Todo pane's file."),
    click.option("--protocol", type=click.Choice(PROTOCOL_NAMES), help="Default: told from the files."),
)
_LANGUAGE = click.option(
    "--lang", type=click.Choice(LANGUAGES), help="Default: the config's, else the locale's."
)
_ASCII = click.option("--ascii", is_flag=True, help="Draw with ASCII only.")
_SCREEN = (
    click.option(
        "--theme", metavar="NAME", help="dark, light, terminal, high-contrast, colour-blind or your own."
    ),
    click.option("--read-only", is_flag=True, help="Show everything and send nothing."),
)


def with_scope(*, pane: bool = True, files: bool = True) -> Callable[[Command], Command]:
    """Adds `-C`, `--pane`, `--plan`, `--todo` and `--protocol`, and passes them on as `scope`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(
            folder: Path | None, plan: Path | None = None, todo: Path | None = None, **rest: Any
        ) -> None:
            choice = FileChoice(rest.pop("protocol", None), _located(plan, folder), _located(todo, folder))
            command(scope=Scope(folder, rest.pop("pane", None), choice), **rest)

        return _decorated(wrapper, [folder_option, *[_PANE] * pane, *(_FILES if files else ())])

    return decorate


def with_settings(*, ascii: bool = False, screen: bool = False) -> Callable[[Command], Command]:
    """Adds `--lang` and its like, and passes on the `settings` in force."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(lang: str | None, **rest: Any) -> None:
            settings = load_settings()
            is_ascii = rest.pop("ascii", False)
            settings = settings._replace(
                language=lang or ("en" if is_ascii else settings.language),
                ascii=is_ascii or settings.ascii,
                read_only=rest.pop("read_only", False),
            )
            click.get_current_context().meta[SETTINGS_KEY] = settings
            command(settings=settings, **rest)

        return _decorated(wrapper, [_LANGUAGE, *[_ASCII] * (ascii or screen), *(_SCREEN if screen else ())])

    return decorate


def screen_flags(settings: Settings, theme: str | None) -> list[str]:
    """The flags that give another monitor the same settings."""
    switches = {"--ascii": settings.ascii, "--read-only": settings.read_only, f"--theme={theme}": theme}
    return [f"--lang={settings.language}", *(flag for flag, is_set in switches.items() if is_set)]


def _decorated(command: Command, options: list[Callable[[Command], Command]]) -> Command:
    return functools.reduce(lambda inner, option: option(inner), reversed(options), command)


def _located(file: Path | None, folder: Path | None) -> Path | None:
    """From `-C` as git would, else from here if it is here, else from the project."""
    # A shell leaves the `~` of `--todo=~/plan.md` as it is.
    file = file and Path(os.path.expanduser(file))
    if file is None or folder:
        return file
    return file.absolute() if file.exists() else file


def in_words(words: Words) -> str:
    """In the language that the running command was given."""
    settings = click.get_current_context().meta.get(SETTINGS_KEY) or load_settings()
    return say(words, settings.language)


def echo(words: Words = "", *, err: bool = False) -> None:
    click.echo(in_words(words), err=err)


def paint(text: str, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    """click leaves the colour out where the output is no terminal."""
    if os.environ.get("NO_COLOR") or not text or not (colour or bold or dim):
        return text
    return click.style(text, fg=colour, bold=bold or None, dim=dim or None)


def paint_counts(added: int, removed: int) -> str:
    """Lines added and removed, leaving out a zero."""
    parts = (paint(f"+{added}", "green") if added else "", paint(f"-{removed}", "red") if removed else "")
    return " ".join(filter(None, parts))
