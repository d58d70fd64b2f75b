"""The command line: the monitor, and the commands beside it."""

import importlib
from typing import Any

import click

from sessionwatch import __version__
from sessionwatch.cli.options import echo, in_words, with_scope, with_settings
from sessionwatch.config.values import Settings
from sessionwatch.model.text import Refusal
from sessionwatch.tasks.locate import Scope

COMMANDS = {
    "claude": "launch",
    "codex": "launch",
    "split": "screens",
    "demo": "screens",
    "status": "status",
    "overview": "screens",
    "send": "send",
    "autopilot": "autopilot",
    "answer": "send",
    "task": "send",
    "report": "report",
    "diff": "changes",
    "undo": "changes",
    "revise": "send",
    "commit": "commit",
    "turns": "turns",
    "forget": "changes",
    "log": "log",
    "setup": "setup",
    "doctor": "setup",
    "init": "project",
    "check": "project",
    "recover": "changes",
    "config": "project",
}
"""Each command, and the module that holds its function, `<name>_command`."""


class LazyGroup(click.Group):
    """Imports a command's module only when it runs, and turns a refusal into one line and status 1."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"sessionwatch.cli.{COMMANDS[cmd_name]}")
        found: click.Command = getattr(module, f"{cmd_name}_command")
        return found

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Refusal as refusal:
            echo(f"sessionwatch: {in_words(refusal.reason)}", err=True)
            ctx.exit(1)


@click.group(
    cls=LazyGroup, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]}
)
@with_scope()
@with_settings(screen=True)
@click.version_option(__version__, message="sessionwatch %(version)s")
def command(scope: Scope, settings: Settings, theme: str | None) -> None:
    """Watch a coding agent from the tmux pane beside it.

    With no command, this opens the monitor. Press ? there for the keys.
    """
    context = click.get_current_context()
    if context.invoked_subcommand is None:
        from sessionwatch.cli.screens import run_monitor

        run_monitor(scope, settings, theme)
    elif any(context.params.values()):
        raise click.UsageError(f"options go after the command: sessionwatch {context.invoked_subcommand} ...")
