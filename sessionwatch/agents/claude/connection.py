"""`setup` and `doctor`."""

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from sessionwatch.agents.claude import settings as lines
from sessionwatch.agents.claude.mod.mailbox import (
    COMMANDS_FILE,
    MOD_FOLDER,
    Mailbox,
    Pulse,
    read_commands,
    split_command,
)
from sessionwatch.agents.claude.sessions import live_sessions, session_path
from sessionwatch.agents.claude.settings import Override, find_overrides
from sessionwatch.agents.claude.setup import apply_change, back_up, plan_change, read_file, read_settings
from sessionwatch.agents.extras import FAIL, NOTE, OK, Finding, SetupEdit, SetupPlan
from sessionwatch.bridge.record import claude_home
from sessionwatch.config.settings import load_settings
from sessionwatch.config.values import Settings
from sessionwatch.model.agent import Agent
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import Message, Refusal, cannot_write, msg
from sessionwatch.state import read_json, string
from sessionwatch.system.files import replace_file
from sessionwatch.system.processes import Process

# SEAM The mod's copy in Claude Code's config folder. It is a copy so that it needs nothing of sessionwatch.

SOURCE = Path(__file__).parent / "mod" / "plugin"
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
        return (json.dumps({"commands": commands}, indent=2) + "\n").encode()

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


# SEAM Connecting Claude Code: the status line and hooks in its settings, and the mod beside them.

FIRST_WITH_MODS = "2.1.287"
_RELOAD = msg("In a Claude Code that is already running, type /reload-plugins.")
_OLD_MOD_LACKS = msg(
    "the agent runs the mod of an earlier release, which sends but cannot decline dialogs, "
    "keep the limit menu shut, read the gauges or guide a compaction"
)


def plan_setup(
    agent: Agent | None, project: Path, *, hooks: bool = False, mod: bool = True, undo: bool = False
) -> SetupPlan:
    """With `undo`, `hooks` means the hooks alone."""
    home = _home(agent)
    edits, installation = [], Installation(home, load_settings().wording.values())
    change = plan_change(home, hooks=hooks, undo=undo)
    if change.is_needed:
        title = msg("Changes to {file}:", file=change.path)
        edits.append(SetupEdit(title, change.diff(), lambda: list(filter(None, [apply_change(change)]))))
    if undo:
        removes_mod = mod and not hooks and installation.is_ours
        return SetupPlan([*edits, _removal(installation)] if removes_mod else edits, [])
    warnings = [it.reason for it in _overrides(agent, project) if mod or it.hides_status_line]
    if mod and installation.is_foreign:
        warnings.append(_not_ours(installation))
    elif mod and installation.outdated():
        edits.append(_installing(installation))
    return SetupPlan(edits, warnings)


def _installing(installation: Installation) -> SetupEdit:
    folder = installation.folder
    title = msg(
        "Install the mod, a plugin that takes prompts without typing and reads the gauges, in {folder}:",
        folder=folder,
    )
    if installation.is_ours:
        title = msg("Update the mod in {folder}:", folder=folder)
    return SetupEdit(title, [f"+ {name}" for name in installation.outdated()], installation.install, _RELOAD)


def _removal(installation: Installation) -> SetupEdit:
    title = msg("Remove the mod from {folder}:", folder=installation.folder)
    return SetupEdit(title, [f"- {name}" for name in installation.present()], installation.remove, _RELOAD)


def diagnose(snapshot: Snapshot, settings: Settings) -> Iterator[Finding]:
    agent = snapshot.agent
    home, overrides = _home(agent), _overrides(agent, snapshot.project)
    yield from _check_settings(home)
    contact = Pulse(agent).contact() if agent else None
    for override in overrides:
        if contact and contact.heartbeat.is_current and not override.stops_mod:
            yield Finding(
                OK, msg("another status line hides sessionwatch's, so the gauges come from the mod")
            )
        else:
            yield Finding(FAIL if override.hides_status_line else NOTE, override.reason, override.remedy)
    if settings.keys_only:
        yield Finding(NOTE, msg('the mod is turned off by channel = "keys" in your config'))
        return
    installation = Installation(home, settings.wording.values())
    installed = _check_installation(installation, _run_setup(home))
    yield installed
    if contact and not contact.heartbeat.is_current:
        yield Finding(NOTE, _OLD_MOD_LACKS, _RELOAD if installed.level is OK else _run_setup(home))
    elif agent and installed.level is OK and not any(override.stops_mod for override in overrides):
        yield _check_heartbeat(agent, installation)


def _check_settings(home: Path) -> Iterator[Finding]:
    try:
        settings = read_settings(home)
    except Refusal as refusal:
        yield Finding(FAIL, refusal.reason, msg("Fix the file, then run sessionwatch setup."))
        return
    words, remedy = lines.our_words(settings.get("statusLine"), lines.STATUS_LINE), _run_setup(home)
    if not lines.has_status_line(settings):
        yield Finding(FAIL, msg("the status line is not connected in {folder}", folder=home), remedy)
    elif words and os.path.isabs(words[0]) and not os.access(words[0], os.X_OK):
        yield Finding(FAIL, msg("the status line runs {program}, which is gone", program=words[0]), remedy)
    else:
        yield Finding(OK, msg("the status line is connected in {folder}", folder=home))
    if lines.has_hooks(settings):
        yield Finding(OK, msg("the hooks are installed"))
    else:
        yield Finding(
            NOTE,
            msg("the agent is not told how full its context and usage limits are"),
            msg("Optional: sessionwatch setup --hooks."),
        )


def _check_installation(installation: Installation, remedy: Message) -> Finding:
    folder = installation.folder
    if installation.is_foreign:
        return Finding(NOTE, _not_ours(installation), msg("Move that folder, then run sessionwatch setup."))
    if not installation.is_ours:
        return Finding(
            NOTE, msg("the mod is not installed, so sending needs tmux and an empty prompt"), remedy
        )
    try:
        if installation.outdated():
            return Finding(FAIL, msg("the mod in {folder} is outdated or was changed", folder=folder), remedy)
    except Refusal as refusal:
        return Finding(FAIL, refusal.reason, msg("Fix the file, then run sessionwatch setup."))
    return Finding(OK, msg("the mod is installed in {folder}", folder=folder))


def _check_heartbeat(agent: Agent, installation: Installation) -> Finding:
    if contact := Pulse(agent).contact():
        if contact.heartbeat.loaded_at < installation.installed_at():
            return Finding(NOTE, msg("the agent still runs an earlier mod"), _RELOAD)
        return Finding(OK, msg("the mod answers, so prompts are sent without typing"))
    version = string(read_json(session_path(agent.home, agent.pid)).get("version"))
    if [] < _numbers(version) < _numbers(FIRST_WITH_MODS):
        too_old = msg(
            "Claude Code {version} is too old for the mod, so prompts are typed through tmux", version=version
        )
        return Finding(
            NOTE, too_old, msg("Update Claude Code to {version} or later.", version=FIRST_WITH_MODS)
        )
    mailbox = Mailbox(agent.pid)
    if os.path.lexists(mailbox.folder) and not mailbox.is_private():
        reason = msg(
            "other users can reach {folder}, from which the mod takes prompts, so it is not used",
            folder=mailbox.folder,
        )
        return Finding(FAIL, reason, _RELOAD)
    remedy = msg(
        "Type /reload-plugins in the agent, and check that it has the same XDG_STATE_HOME as this shell."
    )
    return Finding(NOTE, msg("the mod does not answer, so prompts are typed through tmux"), remedy)


def _home(agent: Agent | None) -> Path:
    return agent.home if agent else Path(claude_home())


def _overrides(agent: Agent | None, project: Path) -> list[Override]:
    if agent:
        return find_overrides(agent.home, agent.folder, Process(agent.pid))
    # Wherever in the project a client runs, or would if it were started here.
    home, here = _home(None), Process(os.getpid()).folder() or project
    running = [(Path(session.folder), process) for session, process in live_sessions(home)]
    places = [(project, None), (here, None), *running]
    found = (
        find_overrides(home, folder, client) for folder, client in places if folder.is_relative_to(project)
    )
    return list(dict.fromkeys(override for overrides in found for override in overrides))


def _run_setup(home: Path) -> Message:
    if home == Path(claude_home()):
        return msg("Run sessionwatch setup.")
    return msg("Run sessionwatch setup with CLAUDE_CONFIG_DIR={folder}.", folder=home)


def _not_ours(installation: Installation) -> Message:
    return msg(
        "{folder} was not made by sessionwatch, so it is left alone and there is no mod",
        folder=installation.folder,
    )


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d{1,9}", version)]
