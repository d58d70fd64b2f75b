"""One client's mailbox: a private folder with the mod's heartbeat, a bell, our orders and their receipts.

Whatever can write there speaks as the user. `Pulse` tells from it whether the mod is at work in an agent.
"""

import contextlib
import json
import os
import stat
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from sessionwatch.agents.claude.sessions import SessionFile, conversation_session
from sessionwatch.agents.claude.under_way import target_of
from sessionwatch.agents.driver import ChannelFacts
from sessionwatch.model.agent import Agent
from sessionwatch.model.text import msg
from sessionwatch.state import files_by_age, is_full, number, read_json, state_folder, string, table

PROTOCOL = 1
REVISION = 2
"""Of the mod that this release installs. The first, which names none, only sends, holds and ends turns."""
MAIL = "mail"
FRESH_FOR = 60.0
"""Four of the mod's heartbeats."""
COLLECT_TIMEOUT = 10.0
RECEIPT_TIMEOUT = 10.0

NOT_COLLECTED, NO_RECEIPT = "not collected", "no receipt"
MOD_FOLDER = "skills/sessionwatch"
COMMANDS_FILE = "commands.json"
"""The slash commands that the mod may run, and the hook's path. It lies with the mod's own files and only
`setup` writes it, so that whatever can leave an order in the mailbox cannot also allow it."""
NAME = "mod"
GRACE = 30.0
NO_MOD = msg("sessionwatch's mod is not running in Claude Code; run `sessionwatch doctor` to see why")
OLD_MOD = msg("sessionwatch's mod is out of date; run `sessionwatch setup`, then type /reload-plugins")


class Heartbeat(NamedTuple):
    """The mod's state, which it writes at each change and every 15 seconds."""

    load: str
    """Names one load of the mod in one process."""
    loaded_at: float
    written_at: float
    turn: str | None
    is_stopped: bool
    window_tokens: float | None
    scale_tokens: float | None
    """What the status line calls 100%."""
    threshold_tokens: float | None
    """Where the client compacts by itself; None if it never does."""
    is_current: bool
    """It can do all that this release asks of a mod."""
    dialog: str | None
    """Names the dialog in front, if the mod could refuse it."""
    asking: tuple[str, str] | None
    """The tool and the target of the first call that needs permission. It is there before the dialog is."""
    is_menu_open: bool
    """The usage-limit menu."""

    @property
    def compacts_at(self) -> float | None:
        threshold, scale = self.threshold_tokens, self.scale_tokens
        return 100 * threshold / scale if threshold and scale and 0 < threshold <= scale else None


class ModAnswer(NamedTuple):
    result: str
    reason: str = ""


class Mailbox:
    """Our end of it. An order is a file; the mod renames it to take it, and leaves a receipt beside it."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.folder = Path(state_folder(MAIL), str(pid))

    def is_private(self) -> bool:
        try:
            statuses = [os.lstat(self.folder), os.lstat(self.folder.parent)]
        except OSError:
            return False
        return all(
            stat.S_ISDIR(it.st_mode) and it.st_uid == os.getuid() and not it.st_mode & 0o077
            for it in statuses
        )

    def heartbeat(self) -> Heartbeat | None:
        """The latest, however old, while a mod that speaks our protocol listens at a private mailbox."""
        if not self.is_private() or not self._ring(b""):
            return None
        path = self.folder / "heartbeat"
        content = read_json(path)
        try:
            written_at = path.stat().st_mtime
        except OSError:
            return None
        if content.get("protocol") != PROTOCOL:
            return None
        call = table(content.get("asking"))
        return Heartbeat(
            load=string(content.get("load")),
            loaded_at=(number(content.get("loadedAt")) or 0) / 1000,
            written_at=written_at,
            turn=string(content.get("turn")) or None,
            is_stopped=content.get("isStopped") is True,
            window_tokens=number(content.get("window")),
            scale_tokens=number(content.get("scale")),
            threshold_tokens=number(content.get("threshold")),
            is_current=(number(content.get("revision")) or 1) >= REVISION,
            dialog=string(table(content.get("dialog")).get("id")) or None,
            asking=(string(call["tool"]), target_of(table(call.get("input")))) if "tool" in call else None,
            is_menu_open=content.get("isMenuOpen") is True,
        )

    def post(self, heartbeat: Heartbeat, order: Mapping[str, object], lasts: float | None = None) -> str:
        """Leaves an order for the load that wrote this heartbeat, and returns its name. Raises OSError."""
        self._sweep()
        name = f"{time.monotonic_ns():020}-{os.getpid()}"
        expires = (time.time() + (lasts or COLLECT_TIMEOUT)) * 1000
        self.put(f"{name}.order", {**order, "load": heartbeat.load, "expires": expires})
        self._ring(f"{name}\n".encode())
        return name

    def await_answer(self, name: str) -> ModAnswer:
        """Waits for an order's receipt. An order that the mod does not take in time is withdrawn."""
        self.await_receipt(name, COLLECT_TIMEOUT)
        with contextlib.suppress(OSError):
            (self.folder / f"{name}.order").unlink()
            return ModAnswer(NOT_COLLECTED)
        self.await_receipt(name, RECEIPT_TIMEOUT)
        content = self.take_receipt(name)
        return ModAnswer(string(content.get("result")) or NO_RECEIPT, string(content.get("reason")))

    def await_receipt(self, name: str, seconds: float) -> None:
        receipt, deadline = self.folder / f"{name}.receipt", time.monotonic() + seconds
        while not receipt.exists() and time.monotonic() < deadline and self._ring(b""):
            time.sleep(0.02)

    def take_receipt(self, name: str) -> dict[str, Any]:
        """Reads and removes it. Empty if there is none yet."""
        content = read_json(self.folder / f"{name}.receipt")
        for ending in ("receipt", "taken") if content else ():
            with contextlib.suppress(OSError):
                (self.folder / f"{name}.{ending}").unlink()
        return content

    def has_order(self, name: str) -> bool:
        """Whether a receipt for it can still come."""
        return any(os.path.exists(self.folder / f"{name}.{ending}") for ending in ("order", "taken"))

    def _ring(self, sound: bytes) -> bool:
        """Whether the mod listens: a pipe with no reader cannot be opened. With no sound, nothing wakes."""
        try:
            bell = os.open(self.folder / "bell", os.O_WRONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
        except OSError:
            return False
        try:
            if sound:
                with contextlib.suppress(OSError):  # the order is then not collected
                    os.write(bell, sound)
            return stat.S_ISFIFO(os.fstat(bell).st_mode)
        finally:
            os.close(bell)

    def put(self, name: str, content: object) -> None:
        """Writes a file atomically. Raises OSError."""
        temporary = self.folder / f"{name}.{os.getpid()}.tmp"
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
            json.dump(content, file)
        temporary.replace(self.folder / name)

    def _sweep(self) -> None:
        """Removes what nobody waited for, or what a sender that died left."""
        for modified, path in files_by_age(str(self.folder)):
            if "." in os.path.basename(path) and time.time() - modified > FRESH_FOR:
                with contextlib.suppress(OSError):
                    os.unlink(path)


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


class Contact(NamedTuple):
    """A mod that is listening, and the conversation that it is in."""

    session: SessionFile
    mailbox: Mailbox
    heartbeat: Heartbeat


class Pulse:
    """Claude Code's `ChannelProbe`. It is cheap enough for every look at the agent."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._fresh_at = float("-inf")

    def contact(self) -> Contact | None:
        """The mod of the process that has the conversation, while its heartbeat is fresh."""
        session = conversation_session(self._agent.home, self._agent.pid)
        if session is None or is_full():  # an order is a file, so on a full disk the keys must carry a stop
            return None
        mailbox = Mailbox(session.pid)
        heartbeat = mailbox.heartbeat()
        if heartbeat is None:
            return None
        if time.time() - heartbeat.written_at < FRESH_FOR:
            self._fresh_at = time.monotonic()
        # When the machine wakes or its clock is set, the last heartbeat looks old until the next.
        return Contact(session, mailbox, heartbeat) if time.monotonic() - self._fresh_at < GRACE else None

    def facts(self) -> ChannelFacts | None:
        contact = self.contact()
        if contact is None:
            return None
        commands = allowed_commands(self._agent.home) if contact.heartbeat.is_current else None
        return ChannelFacts(NAME, contact.heartbeat.compacts_at, commands)
