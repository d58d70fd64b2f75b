"""`sessionwatch split`."""

import os
import sys

import click

from sessionwatch.agents.registry import config_variables
from sessionwatch.cli.monitor import themes_with
from sessionwatch.cli.options import screen_flags, with_scope, with_settings
from sessionwatch.config.settings import Settings
from sessionwatch.core.message import Refusal, msg
from sessionwatch.monitor.scope import Scope
from sessionwatch.system import tmux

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
def command(scope: Scope, settings: Settings, theme: str | None, size: int | None, below: bool) -> None:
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
