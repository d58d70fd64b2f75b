"""Claude Code's `Connection`: what `setup` changes, and what `doctor` checks.

The set-up is a status line and optional hooks in its settings, and the mod beside them.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from sessionwatch.agents.claude.mod.installation import Installation
from sessionwatch.agents.claude.mod.mailbox import Mailbox, Pulse
from sessionwatch.agents.claude.sessions import live_sessions, session_path
from sessionwatch.agents.claude.settings import (
    STATUS_LINE,
    Override,
    find_overrides,
    has_hooks,
    has_status_line,
    our_words,
)
from sessionwatch.agents.claude.setup import as_setup_edits, plan_change, read_settings
from sessionwatch.agents.extras import FAIL, NOTE, OK, Finding, SetupEdit, SetupPlan
from sessionwatch.bridge.record import claude_home
from sessionwatch.config.settings import load_settings
from sessionwatch.config.values import Settings
from sessionwatch.model.agent import Agent
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import Message, Refusal, msg
from sessionwatch.state import read_json, string
from sessionwatch.system.processes import Process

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
    installation = Installation(home, load_settings().wording.values())
    edits = as_setup_edits(plan_change(home, hooks=hooks, undo=undo))
    if undo:
        removes_mod = mod and not hooks and installation.is_ours
        return SetupPlan([*edits, _removal(installation)] if removes_mod else edits, [])
    warnings = [it.reason for it in _overrides(agent, project) if mod or it.hides_status_line]
    if mod and installation.is_foreign:
        warnings.append(_not_ours(installation))
    elif mod and installation.outdated():
        edits.append(_installing(installation))
    return SetupPlan(edits, warnings)


def plan_mending() -> list[SetupEdit]:
    home = _home(None)
    installation = Installation(home, load_settings().wording.values())
    edits = as_setup_edits(plan_change(home, adds=False))
    return [*edits, _installing(installation)] if installation.is_ours and installation.outdated() else edits


def _installing(installation: Installation) -> SetupEdit:
    folder = installation.folder
    title = msg(
        "Install the mod, a plugin that takes prompts without typing and reads the gauges, in {folder}.",
        folder=folder,
    )
    if installation.is_ours:
        title = msg("Update the mod in {folder}.", folder=folder)
    return SetupEdit(title, (), installation.install, _RELOAD)


def _removal(installation: Installation) -> SetupEdit:
    title = msg("Remove the mod from {folder}.", folder=installation.folder)
    return SetupEdit(title, (), installation.remove, _RELOAD)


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
    words, remedy = our_words(settings.get("statusLine"), STATUS_LINE), _run_setup(home)
    if not has_status_line(settings):
        yield Finding(FAIL, msg("the status line is not connected in {folder}", folder=home), remedy)
    elif words and os.path.isabs(words[0]) and not os.access(words[0], os.X_OK):
        yield Finding(FAIL, msg("the status line runs {program}, which is gone", program=words[0]), remedy)
    elif _needs_mending(home):
        yield Finding(
            NOTE, msg("the lines in {folder} are from another release or place", folder=home), remedy
        )
    else:
        yield Finding(OK, msg("the status line is connected in {folder}", folder=home))
    if has_hooks(settings):
        yield Finding(OK, msg("the hooks are installed"))
    elif not Installation(home).is_ours:
        yield Finding(
            NOTE,
            msg("the agent is not told how full its context and usage limits are"),
            msg("Optional: sessionwatch setup --hooks."),
        )


def _needs_mending(home: Path) -> bool:
    try:
        return plan_change(home, adds=False).is_needed
    except Refusal:
        return False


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
