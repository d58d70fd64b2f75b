"""The `sessionwatch` command."""

import importlib
from typing import Any

import click

from sessionwatch import __version__
from sessionwatch.core.message import Refusal

COMMANDS = ("init", "recover")


class LazyGroup(click.Group):
    """Imports a command's module only when it runs, and turns a refusal into one line and status 1."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"sessionwatch.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Refusal as refusal:
            click.echo(f"sessionwatch: {refusal}", err=True)
            ctx.exit(1)


@click.group(cls=LazyGroup)
@click.version_option(__version__, message="sessionwatch %(version)s")
def main() -> None:
    """Watch a coding agent from the tmux pane beside it."""
