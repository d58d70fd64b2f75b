"""`sessionwatch claude` and `sessionwatch codex`: start the agent."""

import os

import click


def _command(kind: str) -> click.Command:
    @click.command(kind, context_settings={"ignore_unknown_options": True}, add_help_option=False)
    @click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
    def command(arguments: tuple[str, ...]) -> None:
        """Start this agent."""
        os.execvp(kind, [kind, *arguments])

    return command


claude_command, codex_command = _command("claude"), _command("codex")
