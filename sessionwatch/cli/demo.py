"""`sessionwatch demo`."""

import click

from sessionwatch.cli.monitor import require_terminal, themes_with
from sessionwatch.cli.options import screen_flags, with_settings
from sessionwatch.config.settings import Settings
from sessionwatch.config.themes import bundled_folder
from sessionwatch.system import tmux


@click.command("demo")
@with_settings(screen=True)
def command(settings: Settings, theme: str | None) -> None:
    """Try the monitor beside a simulated agent. Needs no account."""
    from sessionwatch.demo.stage import run_demo

    if theme and not (bundled_folder() / f"{theme}.toml").is_file():
        themes_with(theme, settings)
        raise click.BadParameter("the demo has only the bundled themes", param_hint="--theme")
    tmux.require_installed()
    require_terminal()
    run_demo(settings.language, screen_flags(settings, theme))
