"""The list of slash commands that the mod may run.

It lies with the mod's own files and only `setup` writes it, so that whatever can leave an order in the
mailbox cannot also allow it.
"""

from pathlib import Path

from sessionwatch.bridge.store import read_json

MOD_FOLDER = "skills/sessionwatch"
COMMANDS_FILE = "commands.json"


def allowed_commands(home: Path) -> frozenset[str]:
    """The names, with no slash, for the mod that is installed in this config folder."""
    return read_commands(home / MOD_FOLDER)


def read_commands(folder: Path) -> frozenset[str]:
    names = read_json(folder / COMMANDS_FILE).get("commands")
    return frozenset(map(str, names if isinstance(names, list) else ()))


def split_command(text: str) -> tuple[str, str]:
    """The name and the arguments of `/name arguments`."""
    name, _, arguments = text.removeprefix("/").partition(" ")
    return name, arguments
