"""How a Codex process was started: its command line, over its `config.toml`."""

import os
from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from sessionwatch.agents.arguments import option_values
from sessionwatch.agents.codex.rollouts import codex_home
from sessionwatch.bridge.store import number, table
from sessionwatch.core.message import Message, msg
from sessionwatch.system.files import Signature, open_to_read, signature
from sessionwatch.system.processes import Process, named

# Homebrew links `codex` to a file such as `codex-aarch64-apple-darwin`, by which macOS names the process.
PROCESS_NAMES: tuple[str, ...] = ("codex", "codex-aarch64-*", "codex-x86_64-*")
_NOT_INTERACTIVE = {
    *("app-server", "exec-server", "mcp", "mcp-server", "remote-control"),
    *("exec", "e", "review", "queue", "sandbox", "login", "doctor", "update"),
}
_NEVER_ASKS = {"--dangerously-bypass-approvals-and-sandbox", "--yolo", "--approve-for-me"}
_NAME_ITEMS = ("thread", "thread-title", "thread-name")


class CodexSettings(NamedTuple):
    shows_names: bool = True
    """The terminal's title or the status line has the thread's name."""
    enter_submits: bool = True
    compaction_limit: float | None = None
    """In tokens."""
    asks_permission: str | None = None


def start_folder(process: Process) -> Path | None:
    """None for a process with no screen, such as the daemon."""
    arguments, folder = process.arguments()[1:], process.folder()
    if folder is None or _NOT_INTERACTIVE.intersection(arguments[:1]):
        return None
    return Path(os.path.realpath(folder.joinpath(*option_values(arguments, "-C", "--cd")[:1])))


def clients_using(homes: Collection[Path]) -> list[tuple[Process, Path]]:
    """Each Codex on a terminal whose home is one of these, inside tmux or not, with its folder."""
    clients: dict[int, tuple[Process, Path]] = {}
    # A wrapper script can have the same name as the program that it starts.
    for process in sorted(named(PROCESS_NAMES), key=lambda it: it.started_at() or 0):
        folder = start_folder(process)
        if folder and home_of(process) in homes and (terminal := process.terminal_session()):
            clients.setdefault(terminal, (process, folder))
    return list(clients.values())


def runs_elsewhere(arguments: Sequence[str]) -> bool:
    """Its threads are on a server, and leave no rollout here."""
    return any(argument.partition("=")[0] in ("--remote", "--cloud") for argument in arguments)


def home_of(process: Process) -> Path:
    return process.config_folder("CODEX_HOME", ".codex") or codex_home()


def asking_policy(values: dict[str, Any]) -> str | None:
    """The name of the approval policy, unless it never asks the user."""
    policy = values.get("approval_policy", "on-request")
    if policy == "never" or values.get("approvals_reviewer") not in (None, "user"):
        return None
    return policy if policy in ("on-request", "on-failure", "untrusted") else "granular"


def mode_warning(policy: str | None, *, is_planning: bool) -> Message | None:
    """What in Codex's mode would hold up an unattended run. `policy` is from `asking_policy`."""
    if is_planning:
        return msg(
            "Codex is in Plan mode: it changes no files, and waits for you to approve its plan. "
            "Press Shift+Tab in its pane to leave that mode."
        )
    if policy is None:
        return None
    return msg(
        "Codex can stop to ask for permission (approval policy: {policy}). "
        "Start it with `-a never` so that it does not ask, or have autopilot decline dialogs.",
        policy=policy,
    )


def read_settings(home: Path, arguments: Sequence[str]) -> CodexSettings:
    profiles = [f"{name}.config.toml" for name in option_values(arguments, "-p", "--profile")]
    files = tuple((home / name, signature(home / name)) for name in ("config.toml", *profiles))
    return _settings(files, tuple(arguments))


@lru_cache(maxsize=32)
def _settings(files: tuple[tuple[Path, Signature], ...], arguments: tuple[str, ...]) -> CodexSettings:
    values: dict[str, Any] = {}
    for path, _ in files:
        values |= _flat(_parse(_read(path)))
    for override in option_values(arguments, "-c", "--config"):
        key, _, value = override.partition("=")
        values |= _flat({key.strip(): _parse(f"value = {value}").get("value", value.strip())})
    for policy in option_values(arguments, "-a", "--ask-for-approval"):
        values["approval_policy"] = policy
    places = [values.get(key, _NAME_ITEMS) for key in ("tui.terminal_title", "tui.status_line")]
    submit = values.get("tui.keymap.composer.submit", values.get("tui.keymap.global.submit", "enter"))
    return CodexSettings(
        shows_names=any(item in _NAME_ITEMS for place in places for item in _listed(place)),
        enter_submits=any(str(key).lower() in ("enter", "return") for key in _listed(submit)),
        compaction_limit=number(values.get("model_auto_compact_token_limit")),
        asks_permission=None if _NEVER_ASKS.intersection(arguments) else asking_policy(values),
    )


def _read(path: Path) -> str:
    try:
        with open_to_read(path) as file:
            return file.read().decode("utf-8-sig", "replace")
    except (OSError, ValueError):
        return ""


def _parse(text: str) -> dict[str, Any]:
    """Codex does not start on a broken file, and names the fault itself."""
    import tomllib

    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError):
        return {}


def _flat(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """With dotted keys, as `-c` takes them. A table stays under its own key as well."""
    flat = {prefix + key: value for key, value in values.items()}
    for key, value in values.items():
        if prefix.count(".") < 3:
            flat |= _flat(table(value), f"{prefix}{key}.")
    return flat


def _listed(value: object) -> Sequence[object]:
    return value if isinstance(value, list | tuple) else [value]
