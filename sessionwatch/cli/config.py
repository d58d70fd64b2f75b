"""`sessionwatch config`."""

import json
import time
from collections.abc import Iterator, Mapping

import click

from sessionwatch.cli.check import report
from sessionwatch.cli.options import with_scope, with_settings
from sessionwatch.config.settings import ANY_PROTOCOL, Settings, config_file
from sessionwatch.config.themes import load_themes
from sessionwatch.core.gauges import GaugeName, Threshold
from sessionwatch.core.text import clean
from sessionwatch.monitor.project_reader import ProjectReader
from sessionwatch.monitor.scope import Scope

_REMARKS = {"max_steps": "  # once it is in your config, it also ends a run that is making progress"}


@click.command("config")
@with_scope(pane=False)
@with_settings()
def command(scope: Scope, settings: Settings) -> None:
    """Print the config file's path and the settings in force, as TOML."""
    themes, project = load_themes(settings), ProjectReader(scope.project(), scope.files, settings)
    thresholds = project.thresholds(project.read(time.time()))
    click.echo(f"# {clean(str(config_file()))}{'' if config_file().exists() else ' (not there yet)'}")
    if project.settings_file.exists():
        click.echo(f"# {clean(str(project.settings_file))}")
    for title, values in _tables(settings._replace(theme=themes.chosen), thresholds):
        if title:
            click.echo(f"\n[{title}]")
        for key, value in values.items():
            click.echo(f"{key} = {_toml(value)}{_REMARKS.get(key, '')}")
    report([*settings.problems, *themes.problems, *project.own_settings.problems], settings, err=True)


def _toml(value: object) -> str:
    return json.dumps("" if value is None else value, ensure_ascii=False)


def _tables(
    settings: Settings, thresholds: Mapping[GaugeName, Threshold]
) -> Iterator[tuple[str, dict[str, object]]]:
    look = {"theme": settings.theme, "language": settings.language, "ascii": settings.ascii}
    yield "", {**look, "channel": "keys" if settings.keys_only else "auto"}
    for name, threshold in thresholds.items():
        yield f"thresholds.{name}", {"yellow": threshold.yellow, "red": threshold.red}
    yield "alerts", {**settings.alerts._asdict(), "events": sorted(settings.alerts.events)}
    autopilot = settings.autopilot._asdict()
    checks = autopilot.pop("project_checks")
    yield "autopilot", {"max_steps": settings.max_steps, **autopilot}
    for folder, check in checks.items():
        yield f"projects.{_toml(folder)}", {"check": check}
    yield "keys", {action.value: key for action, key in settings.keys.items()}
    for protocol in dict.fromkeys(protocol for protocol, _ in settings.wording):
        words: dict[str, object] = {
            action: it for (scope, action), it in settings.wording.items() if scope == protocol
        }
        yield "wording" if protocol == ANY_PROTOCOL else f"wording.{protocol}", words
