"""Codex's `Connection`. It needs none, but `setup --hooks` can give it a hook that tells it of an undo.

That is never done unasked, since Codex then opens a dialog at its next start. Its `hooks.json` has the shape
of Claude Code's settings, so the same code edits both.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from sessionwatch.agents.claude.settings import has_hooks, with_hooks, without_hooks
from sessionwatch.agents.claude.setup import as_setup_edits, plan_edit
from sessionwatch.agents.codex.rollouts import codex_home
from sessionwatch.agents.extras import NOTE, OK, Finding, SetupEdit, SetupPlan
from sessionwatch.config.values import Settings
from sessionwatch.model.agent import Agent
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import msg
from sessionwatch.state import read_json

EVENTS = ("UserPromptSubmit",)
_TRUST = msg("Codex will ask at its next start whether to trust the new hook.")


def plan_setup(
    agent: Agent | None, project: Path, *, hooks: bool = False, mod: bool = True, undo: bool = False
) -> SetupPlan:
    home = agent.home if agent else codex_home()
    file, has_hook = home / "hooks.json", _has_hook(home)
    if undo and has_hook:
        return SetupPlan(as_setup_edits(plan_edit(file, without_hooks)), [])
    if not undo and (has_hook or (hooks and home.is_dir())):
        return SetupPlan(as_setup_edits(plan_edit(file, partial(with_hooks, events=EVENTS)), _TRUST), [])
    return SetupPlan([], [])


def plan_mending() -> list[SetupEdit]:
    return list(plan_setup(None, Path()).edits)


def diagnose(snapshot: Snapshot, settings: Settings) -> Iterator[Finding]:
    if snapshot.agent and _has_hook(snapshot.agent.home):
        yield Finding(OK, msg("the hooks are installed"))
    elif snapshot.agent:
        unheard = msg("Codex hears of an undo only with a prompt that sessionwatch sends")
        yield Finding(NOTE, unheard, msg("Optional: sessionwatch setup --hooks."))


def _has_hook(home: Path) -> bool:
    return has_hooks(read_json(home / "hooks.json"), EVENTS)
