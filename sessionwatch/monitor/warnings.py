"""Faults in the monitor's own footing, which the user can mend."""

import os
from collections.abc import Iterable

from sessionwatch.agents.channel import ChannelFacts
from sessionwatch.bridge.store import is_full, state_root
from sessionwatch.core.gauges import Gap, Reading
from sessionwatch.core.message import Message, msg
from sessionwatch.core.snapshot import Phrase


def unrecorded_warning(context: Reading) -> Message | None:
    """A full disk looks just like a status line that is not connected, but `setup` would not mend it."""
    if context.gap is not Gap.NOT_CONNECTED:
        return None
    if is_full() or (os.path.isdir(state_root()) and not os.access(state_root(), os.W_OK)):
        return msg("ctx is unknown because {folder} is full or read-only.", folder=state_root())
    return None


def unlisted_command_warning(channel: ChannelFacts | None, phrases: Iterable[Phrase]) -> Message | None:
    """For a slash command that came into the user's config after `setup` wrote the mod's list."""
    if channel is None or channel.commands is None:
        return None
    commands = (phrase.idle.split()[0] for phrase in phrases if phrase.idle.startswith("/"))
    unlisted = next((it for it in commands if it[1:] not in channel.commands), None)
    if unlisted is None:
        return None
    return msg("Run sessionwatch setup to let its mod for Claude Code run {command}.", command=unlisted)
