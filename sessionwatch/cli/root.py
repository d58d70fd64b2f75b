"""The command line: the monitor, and the commands beside it."""

import importlib
from typing import Any

import click

from sessionwatch import __version__
from sessionwatch.cli.options import echo, in_words, with_scope, with_settings
from sessionwatch.config.values import Settings
from sessionwatch.model.text import Refusal
from sessionwatch.tasks.locate import Scope

SECTIONS = {
    "Watch and steer": {
        "claude": ("launch", "Start Claude Code with the monitor beside it."),
        "codex": ("launch", "Start Codex with the monitor beside it."),
        "split": ("screens", "Open the monitor beside this tmux pane."),
        "demo": ("screens", "Try the monitor beside a simulated agent."),
        "status": ("status", "Print one reading."),
        "overview": ("screens", "Show every agent, and which need you."),
        "send": ("send", "Do what a key of the monitor does."),
    },
    "Leave it working": {
        "autopilot": ("autopilot", "Keep the agent working through its list."),
        "answer": ("send", "Answer a parked task's question."),
        "task": ("send", "Choose the next task, skip one or add one."),
        "report": ("report", "Say what a run did, and why it ended."),
        "log": ("log", "Print what was sent, and what was seen."),
    },
    "Review": {
        "turns": ("turns", "List your recorded turns."),
        "diff": ("changes", "Print what a task, a turn or a run changed."),
        "commit": ("commit", "Make one commit for each task."),
        "revise": ("send", "Send a finished task back with a comment."),
        "undo": ("changes", "Take back what one task or turn changed."),
        "recover": ("changes", "Bring back a lost progress file."),
        "forget": ("changes", "Delete a project's restore points, notes and journal."),
    },
    "Set up": {
        "setup": ("setup", "Connect the agent to the monitor."),
        "doctor": ("setup", "Check the set-up, and say how to fix it."),
        "init": ("project", "Write a protocol's progress files."),
        "check": ("project", "Report problems in the progress files."),
        "config": ("project", "Print the settings in force."),
    },
}
"""Each command, the module that holds its function `<name>_command`, and its line in `--help`."""
COMMANDS = {name: module for section in SECTIONS.values() for name, (module, _) in section.items()}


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

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """From the table, since click would import every command to ask for its line."""
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(9), line) for name, (_, line) in section.items()])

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
