"""`sessionwatch` with no command."""

import gc
import os
import sys
from typing import TYPE_CHECKING, NoReturn

import click

from sessionwatch.config.settings import Settings
from sessionwatch.config.themes import Themes, load_themes
from sessionwatch.core.message import Refusal, msg
from sessionwatch.monitor.scope import Scope
from sessionwatch.system.terminal import exit_on_hangup

if TYPE_CHECKING:
    from sessionwatch.ui.screens import GuardedApp


def themes_with(flag: str | None, settings: Settings) -> Themes:
    themes = load_themes(settings)
    if flag and flag not in themes.by_name:
        faults = [
            f"{it.file}:{it.line}: {it.message}"
            for it in themes.problems
            if it.file.endswith(f"/{flag}.toml")
        ]
        reason = faults[0] if faults else f"{flag!r} is not one of {', '.join(themes.by_name)}"
        raise click.BadParameter(reason, param_hint="--theme")
    return themes._replace(chosen=flag or themes.chosen)


def require_terminal() -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise Refusal(msg("this needs a terminal; a script can use sessionwatch status"))


def prepare_screen(theme: str | None, settings: Settings) -> Themes:
    """Comes before Textual is imported."""
    themes = themes_with(theme, settings)
    require_terminal()
    _prepare_environment()
    gc.disable()  # starting up makes next to no garbage, and looking for it costs a tenth of the time
    return themes


def run_screen(app: "GuardedApp") -> NoReturn:
    exit_on_hangup()
    gc.freeze()
    gc.enable()
    app.run()
    sys.exit(app.return_code)


def run_monitor(scope: Scope, settings: Settings, theme: str | None) -> None:
    themes = prepare_screen(theme, settings)

    from sessionwatch.control.engine import Engine
    from sessionwatch.ui.app import MonitorApp

    settings = settings._replace(problems=(*settings.problems, *themes.problems))
    engine = Engine(scope, settings)
    try:
        run_screen(MonitorApp(engine, settings, themes))
    finally:
        engine.stop()


def _prepare_environment() -> None:
    """Textual reads these as it starts."""
    if not os.environ.get("NO_COLOR"):
        os.environ.pop("NO_COLOR", None)  # an empty one asks for nothing
    for size in ("COLUMNS", "LINES"):
        os.environ.pop(size, None)  # an inherited one is another pane's, and would outlast every resize
    if os.environ.get("TMUX"):
        # tmux takes any colour, whatever its TERM claims, and adapts it to the real terminal.
        os.environ.setdefault("TEXTUAL_COLOR_SYSTEM", "truecolor")
