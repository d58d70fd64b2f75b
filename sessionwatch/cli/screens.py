"""Commands that open a screen."""

import gc
import os
import sys
from typing import TYPE_CHECKING, NoReturn

import click

from sessionwatch.agents.registry import config_variables
from sessionwatch.cli.options import screen_flags, with_scope, with_settings
from sessionwatch.config.themes import Themes, bundled_folder, load_themes
from sessionwatch.config.values import Settings
from sessionwatch.model.text import Refusal, msg
from sessionwatch.system import tmux
from sessionwatch.system.desktop import exit_on_hangup
from sessionwatch.tasks.locate import Scope

if TYPE_CHECKING:
    from sessionwatch.ui.screens import GuardedApp

# SEAM `sessionwatch` with no command.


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


# SEAM `sessionwatch split`.

# A new pane gets the tmux server's environment, not ours.
_HANDED_ON = (
    "HOME",
    *config_variables().values(),
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "NO_COLOR",
    "EDITOR",
)


@click.command("split")
@with_scope()
@with_settings(screen=True)
@click.option("--size", type=click.IntRange(1), help="Columns, or with --below rows. Default: 44, or 10.")
@click.option("--below", is_flag=True, help="A short strip under this pane instead.")
def split_command(scope: Scope, settings: Settings, theme: str | None, size: int | None, below: bool) -> None:
    """Open the monitor beside this pane, keeping the focus here."""
    themes_with(theme, settings)
    tmux.require_installed()
    if not tmux.is_inside():
        raise Refusal(msg("not inside tmux; start tmux, run your agent there, and try again"))
    files = scope.files
    named = {"-C": scope.folder and scope.folder.resolve(), "--pane": scope.pane}
    named |= {"--plan": files.plan, "--todo": files.todo, "--protocol": files.protocol}
    flags = [str(word) for flag, value in named.items() if value for word in (flag, value)]
    target = scope.pane or os.environ.get("TMUX_PANE")
    words = (
        *("split-window", "-d", "-v" if below else "-h", "-l", str(size or (10 if below else 44))),
        *(("-t", target) if target else ()),
        *("-c", tmux.literal(str(scope.project()))),
        *(f"-e{name}={os.environ[name]}" for name in _HANDED_ON if name in os.environ),
        *(sys.executable, "-P", "-m", "sessionwatch", *flags, *screen_flags(settings, theme)),
    )
    try:
        tmux.run(*map(tmux.argument, words))
    except tmux.TmuxError as error:
        raise Refusal(msg("tmux: {reason}", reason=error)) from None


# SEAM `sessionwatch demo`.


@click.command("demo")
@with_settings(screen=True)
def demo_command(settings: Settings, theme: str | None) -> None:
    """Try the monitor beside a simulated agent. Needs no account."""
    from sessionwatch.demo.stage import run_demo

    if theme and not (bundled_folder() / f"{theme}.toml").is_file():
        themes_with(theme, settings)
        raise click.BadParameter("the demo has only the bundled themes", param_hint="--theme")
    tmux.require_installed()
    require_terminal()
    run_demo(settings.language, screen_flags(settings, theme))


# SEAM `sessionwatch overview`.


@click.command("overview")
@with_settings(screen=True)
def overview_command(settings: Settings, theme: str | None) -> None:
    """Show every agent, and which need you."""
    themes = prepare_screen(theme, settings)

    from sessionwatch.control.overview import LiveRoster
    from sessionwatch.ui.look import Look
    from sessionwatch.ui.overview import Overview, OverviewApp

    app = OverviewApp(Overview(Look(settings, themes.by_name[themes.chosen]), LiveRoster(settings)))
    run_screen(app)
