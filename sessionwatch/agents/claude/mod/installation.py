"""The mod's copy in Claude Code's config folder. It is a copy so that it needs nothing of sessionwatch."""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path

from sessionwatch.agents.claude.mod.mailbox import COMMANDS_FILE, MOD_FOLDER, read_commands, split_command
from sessionwatch.agents.claude.settings import HOOK, program_path
from sessionwatch.agents.claude.setup import back_up, read_file
from sessionwatch.model.text import Refusal, cannot_write, msg
from sessionwatch.state import read_json
from sessionwatch.system.files import replace_file

SOURCE = Path(__file__).parent / "plugin"
_SCRIPTS = tuple(sorted(f"hooks/{path.name}" for path in SOURCE.glob("hooks/*.js")))
_ENTRY = ("hooks/register.js", "hooks/hooks.json", ".claude-plugin/plugin.json")
FILES = (COMMANDS_FILE, "hooks/listen.sh", *(name for name in _SCRIPTS if name not in _ENTRY), *_ENTRY)
"""What makes a client load the rest comes last, so that it never loads half a mod."""
RECORD = ".sessionwatch-files.json"
"""Marks the folder as ours, and holds a digest of each file as we wrote it."""


class Installation:
    """`wording` is the user's own words for actions. The slash commands among them join the mod's list."""

    def __init__(self, home: Path, wording: Iterable[str] = ()) -> None:
        self._home = home
        self.folder = home / MOD_FOLDER
        self._own_commands = {split_command(text)[0] for text in wording if text.startswith("/")}

    @property
    def is_ours(self) -> bool:
        return os.path.isfile(self.folder / RECORD)

    @property
    def is_foreign(self) -> bool:
        """Something of the same name that we did not put there. An empty folder is nobody's."""
        try:
            return not self.is_ours and bool(os.listdir(self.folder))
        except OSError:
            return os.path.lexists(self.folder)

    def present(self) -> list[str]:
        return [name for name in FILES if os.path.lexists(self.folder / name)]

    def outdated(self) -> list[str]:
        """The files that are missing, or differ from this release's."""
        return [name for name in FILES if read_file(self.folder / name) != self._content(name)]

    def installed_at(self) -> float:
        """A client loads the mod afresh only when its JavaScript has changed."""
        try:
            return max((self.folder / name).stat().st_mtime for name in _SCRIPTS)
        except OSError:
            return 0

    def install(self) -> list[Path]:
        """Returns the backups of files that the user had changed."""
        if self.is_foreign:
            raise Refusal(msg("{file} changed meanwhile; nothing was written", file=self.folder))
        names = self.outdated()
        contents = {name: self._content(name) for name in FILES}
        contents[RECORD] = json.dumps({name: _digest(it) for name, it in contents.items()}).encode()
        try:
            backups = self._back_up_changes(names)
            for name in (RECORD, *names):
                (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                replace_file(self.folder / name, contents[name])
        except OSError as error:
            raise self._failure(error) from None
        return backups

    def remove(self) -> list[Path]:
        """Files that the user has added stay, and so does their folder."""
        try:
            backups = self._back_up_changes(self.present())
            for name in (*reversed(FILES), RECORD):
                (self.folder / name).unlink(missing_ok=True)
        except OSError as error:
            raise self._failure(error) from None
        for folder in (
            self.folder / "hooks",
            self.folder / ".claude-plugin",
            self.folder,
            self.folder.parent,
        ):
            with contextlib.suppress(OSError):
                folder.rmdir()
        return backups

    def _content(self, name: str) -> bytes:
        if name != COMMANDS_FILE:
            return (SOURCE / name).read_bytes()
        commands = sorted(read_commands(SOURCE) | self._own_commands)
        hook = os.path.realpath(program_path(HOOK))
        return (json.dumps({"commands": commands, "hook": hook}, indent=2) + "\n").encode()

    def _back_up_changes(self, names: list[str]) -> list[Path]:
        written = read_json(self.folder / RECORD)
        contents = {name: read_file(self.folder / name) for name in names}
        return [
            back_up(self._home / os.path.basename(name), content)
            for name, content in contents.items()
            if content is not None and _digest(content) != written.get(name)
        ]

    def _failure(self, error: OSError) -> Refusal:
        return Refusal(cannot_write(self.folder, error.strerror))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
