"""`sessionwatch overview`."""

import click

from sessionwatch.cli.monitor import prepare_screen, run_screen
from sessionwatch.cli.options import with_settings
from sessionwatch.config.settings import Settings


@click.command("overview")
@with_settings(screen=True)
def command(settings: Settings, theme: str | None) -> None:
    """Show every agent, and which need you."""
    themes = prepare_screen(theme, settings)

    from sessionwatch.control.live_roster import LiveRoster
    from sessionwatch.ui.look import Look
    from sessionwatch.ui.overview.screen import Overview, OverviewApp

    app = OverviewApp(Overview(Look(settings, themes.by_name[themes.chosen]), LiveRoster(settings)))
    run_screen(app)
