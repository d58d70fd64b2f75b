"""The commands that open a screen: the monitor itself, `split`, `demo` and `overview`."""

import gc
import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, NoReturn

import click

from sessionwatch.cli.options import echo, screen_flags, with_scope, with_settings
from sessionwatch.config.values import Settings
from sessionwatch.model.text import Refusal, msg
from sessionwatch.tasks.locate import Scope

if TYPE_CHECKING:
    from sessionwatch.config.themes import Themes
    from sessionwatch.ui.screens import GuardedApp

WIDTH, STRIP_HEIGHT = 44, 10
_HANDED_ON = ("HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "NO_COLOR", "EDITOR")
"""A new pane gets the tmux server's environment, not ours."""
_OUR_NAMES = ("sessionwatch", "[Pp]ython*")


def run_monitor(scope: Scope, settings: Settings, theme: str | None) -> None:
    """`sessionwatch` with no command."""
    themes = _prepare_screen(theme, settings)

    from sessionwatch.control.engine import Engine
    from sessionwatch.ui.app import MonitorApp

    settings = settings._replace(problems=(*settings.problems, *themes.problems))
    engine = Engine(scope, settings)
    try:
        _run_screen(MonitorApp(engine, settings, themes))
    finally:
        engine.stop()


@click.command("split")
@with_scope()
@with_settings(screen=True)
@click.option("--size", type=click.IntRange(1), help="Columns, or with --below rows. Default: 44, or 10.")
@click.option("--below", is_flag=True, help="A short strip under this pane instead.")
def split_command(scope: Scope, settings: Settings, theme: str | None, size: int | None, below: bool) -> None:
    """Open the monitor beside this pane, keeping the focus here."""
    from sessionwatch.system import tmux

    _themes_with(theme, settings)
    tmux.require_installed()
    if not tmux.is_inside():
        raise Refusal(msg("not inside tmux; run `sessionwatch claude` or `sessionwatch codex` to start both"))
    # tmux would cover the pane with whatever a key binding prints.
    if (
        not open_monitor(scope, screen_flags(settings, theme), size, below=below)
        and "TMUX_PANE" in os.environ
    ):
        echo(msg("This window already has a monitor."))


@click.command("demo")
@with_settings(screen=True)
def demo_command(settings: Settings, theme: str | None) -> None:
    """Try the monitor beside a simulated agent. Needs no account."""
    from sessionwatch.config.themes import bundled_folder
    from sessionwatch.demo.stage import run_demo
    from sessionwatch.system import tmux

    if theme and not (bundled_folder() / f"{theme}.toml").is_file():
        _themes_with(theme, settings)
        raise click.BadParameter("the demo has only the bundled themes", param_hint="--theme")
    tmux.require_installed()
    _require_terminal()
    run_demo(settings.language, screen_flags(settings, theme))


@click.command("overview")
@with_settings(screen=True)
def overview_command(settings: Settings, theme: str | None) -> None:
    """Show every agent, and which need you."""
    themes = _prepare_screen(theme, settings)

    from sessionwatch.control.overview import LiveRoster
    from sessionwatch.ui.look import Look
    from sessionwatch.ui.overview import Overview, OverviewApp

    app = OverviewApp(Overview(Look(settings, themes.by_name[themes.chosen]), LiveRoster(settings)))
    _run_screen(app)


def monitor_command(*flags: str) -> list[str]:
    """-P keeps a cloned repository's own `json.py` from being imported."""
    return [sys.executable, "-P", "-m", "sessionwatch", *flags]


def monitor_room() -> tuple[int, bool]:
    """The size of a monitor that leaves the agent most of this terminal, and whether it must go below."""
    columns, rows = os.get_terminal_size()
    return (min(WIDTH, columns * 3 // 8), False) if columns >= 80 else (min(STRIP_HEIGHT, rows // 3), True)


def open_monitor(
    scope: Scope, flags: Sequence[str] = (), size: int | None = None, *, below: bool = False
) -> str | None:
    """Splits the scope's pane, or else ours. Returns the new pane, or None if the window has a monitor."""
    from sessionwatch.agents.registry import config_variables
    from sessionwatch.system import tmux

    files = scope.files
    named = {"-C": scope.folder and scope.folder.resolve(), "--pane": scope.pane and tmux.own_id(scope.pane)}
    named |= {"--plan": files.plan, "--todo": files.todo, "--protocol": files.protocol}
    own_flags = [str(word) for flag, value in named.items() if value for word in (flag, value)]
    target = scope.pane or os.environ.get("TMUX_PANE")
    variables = (*_HANDED_ON, *config_variables().values())
    words = (
        *("split-window", "-d", "-P", "-F", "#{pane_id}", "-v" if below else "-h"),
        *("-l", str(size or (STRIP_HEIGHT if below else WIDTH))),
        *(("-t", target) if target else ()),
        *("-c", tmux.literal(str(scope.project()))),
        *(f"-e{name}={os.environ[name]}" for name in variables if name in os.environ),
        *monitor_command(*own_flags, *flags),
    )
    try:
        return None if _has_monitor(scope.pane) else tmux.run(*map(tmux.argument, words)).strip()
    except tmux.TmuxError as error:
        raise Refusal(msg("tmux: {reason}", reason=error)) from None


def _has_monitor(named: str | None) -> bool:
    """In the named pane's window, or else in ours. One that was opened for another pane does not count."""
    from sessionwatch.agents.terminal import option_values
    from sessionwatch.system import processes, tmux

    panes = tmux.list_panes()
    window = next((it.window for it in panes if it.id == named), None) or tmux.own_window(panes)
    for process, _ in processes.running_in([it for it in panes if it.window == window], _OUR_NAMES):
        words = process.arguments()
        start = next(
            (at for at, word in enumerate(words[:4]) if os.path.basename(word) == "sessionwatch"), None
        )
        flags = None if start is None else words[start + 1 :]
        if flags is not None and all(word.startswith("-") for word in flags[:1]):
            watched = [f"%{it.lstrip('%')}" for it in option_values(flags, "--pane")]
            if not (named and watched) or tmux.own_id(named) in watched:
                return True
    return False


def _themes_with(flag: str | None, settings: Settings) -> "Themes":
    from sessionwatch.config.themes import load_themes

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


def _require_terminal() -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise Refusal(msg("this needs a terminal; a script can use sessionwatch status"))


def _prepare_screen(theme: str | None, settings: Settings) -> "Themes":
    """Comes before Textual is imported."""
    themes = _themes_with(theme, settings)
    _require_terminal()
    _prepare_environment()
    gc.disable()  # starting up makes next to no garbage, and looking for it costs a tenth of the time
    return themes


def _run_screen(app: "GuardedApp") -> NoReturn:
    from sessionwatch.system.desktop import exit_on_hangup

    exit_on_hangup()
    gc.freeze()
    gc.enable()
    app.run()
    sys.exit(app.return_code)


def _prepare_environment() -> None:
    """Textual reads these as it starts."""
    if not os.environ.get("NO_COLOR"):
        os.environ.pop("NO_COLOR", None)  # an empty one asks for nothing
    for size in ("COLUMNS", "LINES"):
        os.environ.pop(size, None)  # an inherited one is another pane's, and would outlast every resize
    if os.environ.get("TMUX"):
        # tmux takes any colour, whatever its TERM claims, and adapts it to the real terminal.
        os.environ.setdefault("TEXTUAL_COLOR_SYSTEM", "truecolor")
