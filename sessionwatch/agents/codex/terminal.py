"""How a Codex process was started, and what its pane shows.

Its settings are its command line over its `config.toml`. Its screen is read from `capture-pane -e`. The
prompt box is ruled, shaded or bare, by what Codex knows of the terminal. So the box is found by its marker
and its place: lowest on the screen, with one empty row between it and the footer.
"""

import os
import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from sessionwatch.agents.codex.rollouts import codex_home
from sessionwatch.agents.terminal import UNSEEN, Cell, option_values, plain_rows, styled_rows, typed_text
from sessionwatch.model.agent import Activity, ActivityKind
from sessionwatch.model.text import Message, msg
from sessionwatch.state import number, table
from sessionwatch.system.files import Signature, open_to_read, signature
from sessionwatch.system.processes import Process, named

# Homebrew links `codex` to a file such as `codex-aarch64-apple-darwin`, by which macOS names the process.
PROCESS_NAMES: tuple[str, ...] = ("codex", "codex-aarch64-*", "codex-x86_64-*")
JOB_WORDS = {
    *("app-server", "exec-server", "mcp", "mcp-server", "remote-control", "-h", "--help", "-V", "--version"),
    *("exec", "e", "review", "queue", "sandbox", "login", "logout", "doctor", "update", "plugin", "help"),
    *("completion", "debug", "features", "archive", "unarchive", "delete", "apply"),
    *("migrate-rollouts", "migrate-nfs-db"),
}
"""The commands and flags with which it does a job and opens no conversation."""
_NEVER_ASKS = {"--dangerously-bypass-approvals-and-sandbox", "--yolo", "--approve-for-me"}
_NAME_ITEMS = ("thread", "thread-title", "thread-name")

_MARKERS = ("›", "»")
_RULE = "──"
_DIVIDER = "│"
_SPARKLES = "⠁⠂⠄⠈⠐⠠⡀⢀"
"""They drift over an empty box, in colour."""
_PLACEHOLDER = r"Ask (?:Codex|anything)"
"""Of the main conversation. A side chat, a subagent's view and a question each have another."""
_OTHER_CONVERSATION = (
    r"Ask a follow-up|Viewing sub-agent|Side from"
    r"|· (?:`/root/|(?!Main )[A-Z]\w+ \[(?:default|explorer|worker)\])"
)
"""Codex names a subagent by its place under the main agent, which it calls `root`. That is no folder."""
_OTHER_MODE = r"reverse-i-search|enter to confirm|Waiting for startup"
_MENU_CURSOR = r" {0,4}› \d{1,2}\. "
_STATUS = r"(?:[•◦] )?(\S.*?) \((?:\d+[hms] )+• \S+ to "
_STATUS_ROWS = 12
_FOOTER_ROWS = 5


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
    if folder is None or JOB_WORDS.intersection(arguments[:1]):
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


class CodexScreen(NamedTuple):
    draft: str | None = None
    """None unless keys go to the main conversation's prompt box."""
    footer: tuple[str, ...] = ()
    """The rows under that box."""
    activity: Activity | None = None
    """A dialog, or the status row of a running turn. Its text is as shown, not yet masked."""
    shows_other_conversation: bool = False

    @property
    def may_be_starting(self) -> bool:
        """The box is drawn before there is a thread to give it a status line."""
        return self.footer == ("? for shortcuts",)


@lru_cache(maxsize=4)
def read_screen(screen: str) -> CodexScreen:
    rows = plain_rows(screen.rstrip("\n"))
    halves = [row.rpartition(_DIVIDER) for row in rows]
    # A side chat opens to the right of the conversation.
    is_split = all(divider for _, divider, _ in halves)
    if is_split:
        rows = [left for left, _, _ in halves]
    seen = _read_rows(screen, rows)
    if is_split and seen == CodexScreen():
        return CodexScreen(shows_other_conversation="Side chat" in halves[0][2])
    return seen


def _read_rows(screen: str, rows: list[str]) -> CodexScreen:
    lines = [re.sub(f"[{_SPARKLES}]", " ", row).rstrip() for row in rows]
    in_margin = (index for index, line in enumerate(lines) if line[:1].strip() and not line.startswith(_RULE))
    top = max(in_margin, default=0)
    if (question := _question(lines, top)) is not None:
        return CodexScreen(activity=Activity(ActivityKind.ASKING, question))
    if not lines[top].startswith(_MARKERS):
        return CodexScreen()
    end, footer = _box_end(lines, top)
    box = [cells[: len(row)] for cells, row in zip(styled_rows(screen, top, end), rows[top:end], strict=True)]
    pen = box[0][0].pen
    # A sent prompt has the same marker, and so has a box without the keys: dim, or grey.
    if pen.is_dim or not (pen.is_bold or (lines[top - 1].startswith(_RULE) and not pen.colour)):
        return CodexScreen()
    box = [[cell for cell in row[2:] if not (cell.pen.colour and cell.character in _SPARKLES)] for row in box]
    hint = "".join(cell.character for row in box for cell in row if cell.pen.is_dim).strip()
    if re.search(_OTHER_CONVERSATION, " ".join((hint, *footer))):
        return CodexScreen(shows_other_conversation=True)
    draft = None if re.search(_OTHER_MODE, " ".join(footer)) else _draft(box, hint)
    return CodexScreen() if draft is None else CodexScreen(draft, footer, _status(lines[:top]))


def _box_end(lines: list[str], top: int) -> tuple[int, tuple[str, ...]]:
    last = max(index for index, line in enumerate(lines) if line)
    gaps = [index for index in range(top, last + 1) if not lines[index] or lines[index].startswith(_RULE)]
    footer = tuple(line.strip() for line in lines[gaps[-1] + 1 : last + 1]) if gaps else ()
    if not gaps or len(footer) > _FOOTER_ROWS or "↓" in footer:  # a tall draft pushes the footer out
        return last + 1, ()
    return gaps[-1], footer


def _draft(box: list[list[Cell]], hint: str) -> str | None:
    """Dim arrows say which way a draft has scrolled."""
    typed = typed_text(box)
    if "↓" in hint or ("↑" in hint and not typed):
        return typed.removesuffix(UNSEEN) + UNSEEN
    return typed if typed or not hint or re.match(_PLACEHOLDER, hint) else None


def _question(lines: list[str], top: int) -> str | None:
    """What a numbered menu asks, and the command that it is about."""
    cursor = next((index for index in range(top, len(lines)) if re.match(_MENU_CURSOR, lines[index])), None)
    if cursor is None or not re.search(r"(?i)\b(?:enter|esc)\b", " ".join(lines[cursor + 1 :])):
        return None
    above = [line.strip() for line in takewhile(lambda it: not it[:1].strip(), reversed(lines[:cursor]))]
    command = next((line[2:] for line in reversed(above) if line.startswith("$ ")), None)
    return command or next((line for line in above if line.endswith("?")), "")


def _status(above: list[str]) -> Activity | None:
    for index in reversed(range(max(len(above) - _STATUS_ROWS, 0), len(above))):
        if not (status := re.match(_STATUS, above[index])):
            continue
        if retry := re.match(r"Reconnecting\W*(\d{1,4})?", status[1]):
            detail = takewhile(lambda line: line.startswith("  "), above[index + 1 :])
            error = " ".join(line.strip(" └") for line in detail)
            return Activity(ActivityKind.RETRYING, error, attempt=int(retry[1]) if retry[1] else None)
        is_compacting = status[1].startswith("Compacting context")
        return Activity(ActivityKind.COMPACTING if is_compacting else ActivityKind.THINKING)
    return None
