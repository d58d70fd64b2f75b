"""`sessionwatch claude` and `sessionwatch codex`: start the agent with the monitor beside it.

Every argument is the agent's. Outside tmux both run on a server of our own (`own_tmux.py`). Inside tmux the
window is split, and the agent runs right here. A command that opens no conversation is simply run.
"""

import contextlib
import os
import sys
import zlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, NoReturn

import click

from sessionwatch.cli.options import echo
from sessionwatch.model.text import Message, Refusal, msg

if TYPE_CHECKING:
    from sessionwatch.cli.own_tmux import Launch


class AgentCommand(click.Command):
    """A command with no options of its own. click's parser would take `--help` and drop `--`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.params["arguments"] = args
        return []


@click.command("claude", cls=AgentCommand)
def claude_command(arguments: list[str]) -> None:
    """Start Claude Code with the monitor beside it."""
    launch("claude", arguments)


@click.command("codex", cls=AgentCommand)
def codex_command(arguments: list[str]) -> None:
    """Start Codex with the monitor beside it."""
    launch("codex", arguments)


def launch(kind: str, arguments: Sequence[str]) -> NoReturn:
    """Exits with the agent's own status. `kind` is also the name of its program."""
    import shutil

    from sessionwatch.agents.registry import DRIVERS
    from sessionwatch.cli.agent_pane import NOT_STARTED
    from sessionwatch.cli.offers import make_offers
    from sessionwatch.system import tmux

    command = [kind, *arguments]
    if shutil.which(kind) is None:
        _warn(
            msg(
                "{program} is not on your PATH; install {agent} first",
                program=kind,
                agent=DRIVERS[kind].TITLE,
            )
        )
        sys.exit(NOT_STARTED)
    if not (os.isatty(0) and os.isatty(1) and DRIVERS[kind].opens_conversation(arguments)):
        _run_alone(command)
    if tmux.program() is None:
        _warn(msg("tmux is not installed, so run `sessionwatch` in a second terminal for the monitor"))
        make_offers(kind)
        _run_alone(command)
    _run_with_monitor(command)


def _run_with_monitor(command: list[str]) -> NoReturn:
    from sessionwatch.cli import own_tmux
    from sessionwatch.cli.offers import make_offers
    from sessionwatch.cli.screens import monitor_command

    wanted = own_tmux.Launch(command[0], os.path.realpath("."), zlib.crc32(ascii(command).encode()))
    try:
        if server := _left_running(wanted, command[1:]):
            own_tmux.return_to(server)
        else:
            make_offers(wanted.kind)
            if pane := _own_pane():
                _run_in_this_window(command, pane)
            server = own_tmux.start(wanted, command, monitor_command("--pane", own_tmux.AGENT_PANE))
    except own_tmux.CannotStart as error:
        if server:
            raise Refusal(msg("tmux: {reason}", reason=error)) from None
        _warn(_no_monitor(msg("tmux: {reason}", reason=error)))
        _run_alone(command)
    if ending := own_tmux.take_ending(server):
        _show_last_lines(ending.last_lines)
        sys.exit(ending.status)
    if not own_tmux.is_running(server):
        raise Refusal(msg("the agent's tmux server has ended, and the agent with it"))
    echo(
        msg(
            "The agent is still running. Run `sessionwatch {program}` here to return to it.",
            program=command[0],
        )
    )
    sys.exit(0)


def _left_running(wanted: "Launch", arguments: Sequence[str]) -> str | None:
    """The server of an agent here whose terminal was closed, unless the arguments ask for something new."""
    from sessionwatch.agents.registry import DRIVERS
    from sessionwatch.cli.offers import offer_to_return
    from sessionwatch.cli.own_tmux import left_running

    here = [it for it in left_running() if (it.launch.kind, it.launch.folder) == (wanted.kind, wanted.folder)]
    fitting = [it for it in here if it.launch == wanted]
    if not arguments or DRIVERS[wanted.kind].only_resumes(arguments):
        fitting += here
    found = min(fitting, key=lambda it: it.is_shown_over_ssh, default=None)
    return found.server if found and (not found.is_shown_over_ssh or offer_to_return()) else None


def _own_pane() -> str | None:
    """None outside tmux, and in an editor's terminal that has only inherited tmux's variables."""
    from sessionwatch.system import processes, tmux

    with contextlib.suppress(tmux.TmuxError):
        if pane := processes.pane_of(os.getpid(), tmux.list_panes(everywhere=False)):
            return pane.id
    return None


def _run_in_this_window(command: list[str], pane: str) -> NoReturn:
    """The monitor that is opened here is also closed when the agent exits."""
    import signal
    import subprocess

    from sessionwatch.cli.agent_pane import exit_status, is_awaited_by_a_run
    from sessionwatch.cli.screens import monitor_room, open_monitor
    from sessionwatch.system import tmux
    from sessionwatch.tasks.locate import Scope

    size, is_below = monitor_room()
    try:
        monitor = open_monitor(Scope(pane=pane), size=size, below=is_below)
    except Refusal as refusal:
        _warn(_no_monitor(refusal.reason))
        monitor = None
    if monitor is None:
        _run_alone(command)
    for from_the_keyboard in (signal.SIGINT, signal.SIGQUIT):
        signal.signal(from_the_keyboard, lambda *_: None)  # the agent gets it too, and decides
    agent = subprocess.Popen(command, close_fds=False)
    signal.signal(signal.SIGTERM, lambda number, _: agent.send_signal(number))
    status = exit_status(agent.wait())
    if not is_awaited_by_a_run(status):
        with contextlib.suppress(tmux.TmuxError):  # the user has closed it
            tmux.run("kill-pane", "-t", monitor)
    sys.exit(status)


def _run_alone(command: list[str]) -> NoReturn:
    from sessionwatch.cli.agent_pane import become

    try:
        become(command, dict(os.environ))
    except OSError as error:
        raise Refusal(
            msg("cannot run {program}: {reason}", program=command[0], reason=error.strerror)
        ) from None


def _show_last_lines(lines: str) -> None:
    """They come from tmux's picture of the pane, so they hold colours and no other escape sequence."""
    from sessionwatch.agents.terminal import plain_rows

    used = [index for index, row in enumerate(plain_rows(lines)) if row.strip()]
    if used:
        click.echo("\n".join(row.rstrip() for row in lines.split("\n")[used[0] : used[-1] + 1]) + "\x1b[0m")


def _no_monitor(reason: Message) -> Message:
    return msg(
        "the monitor could not open ({reason}); run `sessionwatch` in a second terminal", reason=reason
    )


def _warn(text: Message) -> None:
    echo(msg("sessionwatch: {text}", text=text), err=True)
