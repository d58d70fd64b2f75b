"""Claude Code's settings as values: our status line and hooks in them, and what overrides those.

Our lines outlive the package. If it is moved or uninstalled, the user's own status line still shows, and the
hook does nothing. `setup.py` writes the file.
"""

import copy
import json
import os
import re
import shlex
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sessionwatch.agents.terminal import option_values
from sessionwatch.bridge.record import means_on
from sessionwatch.bridge.statusline import PASS_ON, WRAP
from sessionwatch.model.text import Message, Refusal, msg
from sessionwatch.state import read_json, string, table
from sessionwatch.system.files import working_tree_of
from sessionwatch.system.processes import Process

STATUS_LINE = "sessionwatch-statusline"
HOOK = "sessionwatch-hook"
HOOK_EVENTS = ("UserPromptSubmit", "PostToolUse", "SessionStart")
HOOK_TIMEOUT = 5
_WHOLE_SHELL = ("Bash", "Bash(*)", "Bash(:*)")
_RULE = r"[^\s,(]+(?:\([^)]*\))?"
_MANAGED = "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
_PLUGIN_ID = "sessionwatch@skills-dir"
_SWITCHES = {"--safe-mode": "CLAUDE_CODE_SAFE_MODE", "--bare": "CLAUDE_CODE_SIMPLE"}
_SILENTLY = "2>/dev/null || true"

ClaudeSettings = dict[str, Any]


def program_path(name: str, entry: object = None) -> str:
    """Absolute, because the agent's PATH may lack it, and a version manager's shim is slow.

    The path in `entry` is kept if it leads to the same program, as the link that pipx makes does.
    """
    written = (our_words(entry, name) or [""])[0]
    scripts = (
        sysconfig.get_path("scripts"),
        sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user")),
    )
    for folder in (os.path.dirname(os.path.abspath(sys.argv[0])), *scripts):
        if os.access(path := os.path.join(folder, name), os.X_OK):
            return written if os.path.isabs(written) and _is_same(written, path) else path
    raise Refusal(msg("{program} is not installed beside sessionwatch; install it again", program=name))


def our_words(entry: object, program: str) -> list[str] | None:
    """The words of a status line's or hook's command, if it is a call of our program."""
    try:
        words = shlex.split(string(table(entry).get("command")))
    except ValueError:
        return None
    words = words[1:] if words[:1] == ["{"] else words
    return words if words and os.path.basename(words[0]) == program else None


def has_status_line(settings: ClaudeSettings) -> bool:
    """Also true where the user has put our program in a command of their own."""
    return STATUS_LINE in string(table(settings.get("statusLine")).get("command"))


def has_hooks(settings: ClaudeSettings, events: Sequence[str] = HOOK_EVENTS) -> bool:
    return all(_our_hooks(table(settings.get("hooks")).get(event)) for event in events)


def with_status_line(settings: ClaudeSettings) -> ClaudeSettings:
    entry = settings.get("statusLine") or {}
    is_command = isinstance(entry, dict) and entry.get("type", "command") == "command"
    if not (is_command and isinstance(entry.get("command", ""), str)):
        raise Refusal(msg("statusLine is not a command, so it cannot be wrapped"))
    if has_status_line(settings) and _wrapped(entry) is None:
        return settings
    original = _wrapped(entry) if has_status_line(settings) else entry.get("command")
    command = shlex.quote(program_path(STATUS_LINE, entry))
    if original:
        # If our program cannot start, `cat` passes the input on in its place.
        command = f"{{ {command} {PASS_ON} 2>/dev/null || cat; }} | sh -c {_quote(original)}"
    return {**settings, "statusLine": {**entry, "type": "command", "command": command}}


def without_status_line(settings: ClaudeSettings) -> ClaudeSettings:
    entry = table(settings.get("statusLine"))
    original = _wrapped(entry)
    if original is None:
        if has_status_line(settings):
            raise Refusal(
                msg("statusLine calls {program} in a command of your own; edit it", program=STATUS_LINE)
            )
        return settings
    # The client requires a command, so an entry that holds the user's options keeps an empty one.
    if original or entry.keys() - {"type", "command"}:
        return {**settings, "statusLine": {**entry, "command": original}}
    return {key: value for key, value in settings.items() if key != "statusLine"}


def with_hooks(settings: ClaudeSettings, events: Sequence[str] = HOOK_EVENTS) -> ClaudeSettings:
    changed = copy.deepcopy(settings)
    hooks = changed.setdefault("hooks", {})
    for event in events:
        if not isinstance(hooks, dict) or not isinstance(hooks.setdefault(event, []), list):
            raise Refusal(msg("hooks.{event} is not a list of hooks", event=event))
        if not _our_hooks(hooks[event]):
            hooks[event].append({"hooks": [{"type": "command", "command": HOOK, "timeout": HOOK_TIMEOUT}]})
        for hook in _our_hooks(hooks[event]):
            hook["command"] = f"{shlex.quote(program_path(HOOK, hook))} {_SILENTLY}"
    return changed


def without_hooks(settings: ClaudeSettings) -> ClaudeSettings:
    """Also removes whatever is empty only because ours has gone."""
    changed = copy.deepcopy(settings)
    hooks = table(changed.get("hooks"))
    for event, groups in list(hooks.items()):
        for group in list(groups) if _our_hooks(groups) else ():
            if ours := _our_hooks([group]):
                group["hooks"] = [hook for hook in group["hooks"] if hook not in ours]
                if not group["hooks"]:
                    groups.remove(group)
            if not groups:
                del hooks[event]
    if not hooks and table(settings.get("hooks")):
        del changed["hooks"]
    return changed


def _our_hooks(groups: object) -> list[dict[str, Any]]:
    lists = (table(group).get("hooks") for group in groups) if isinstance(groups, list) else ()
    return [hook for hooks in lists if isinstance(hooks, list) for hook in hooks if our_words(hook, HOOK)]


def _wrapped(entry: ClaudeSettings) -> str | None:
    """The user's command inside ours: empty if there is none, None if the line is not as we write it."""
    match our_words(entry, STATUS_LINE):
        case [_]:
            return ""
        case [_, flag, "2>/dev/null", "||", "cat;", "}", "|", "sh", "-c", original] if flag == PASS_ON:
            return original
        case [_, flag, original] if flag == WRAP:
            return original
    return None


def _quote(command: str) -> str:
    """Double quotes where they are safe and single ones would chop the command up."""
    if "'" in command and not set(command) & set('"$`\\!'):
        return f'"{command}"'
    return "'" + command.replace("'", "'\\''") + "'"


class Override(NamedTuple):
    reason: Message
    remedy: Message
    hides_status_line: bool = True
    stops_mod: bool = True


class _Layer(NamedTuple):
    source: Path | str
    settings: ClaudeSettings
    is_managed: bool = False


def find_overrides(home: Path, project: Path, client: Process | None = None) -> list[Override]:
    layers = _layers(home, project, client)
    return [*(_flags(client) if client else ()), *_other_status_line(layers[:-1]), *_switches(layers)]


def settings_in_force(home: Path, project: Path, client: Process) -> list[ClaudeSettings]:
    """The strongest first."""
    return [layer.settings for layer in _layers(home, project, client)]


def starting_mode(home: Path, project: Path, client: Process) -> str:
    """The permission mode that a flag or a setting names. Empty if the client's own default holds."""
    if "--dangerously-skip-permissions" in (arguments := client.arguments()):
        return "bypassPermissions"
    stated = (table(it.get("permissions")) for it in settings_in_force(home, project, client))
    flagged = option_values(arguments, "--permission-mode")[-1:]
    return next(filter(None, (*flagged, *(string(it.get("defaultMode")) for it in stated))), "")


def allowed_work(home: Path, project: Path, client: Process) -> tuple[bool, bool]:
    """Whether the rules allow every shell command, and whether they allow any edits."""
    stated = [table(it.get("permissions")) for it in settings_in_force(home, project, client)]
    flagged = option_values(client.arguments(), "--allowedTools", "--allowed-tools", takes_several=True)

    def rules(kind: str) -> list[object]:
        return [rule for it in stated if isinstance(listed := it.get(kind), list) for rule in listed]

    allowed = [*rules("allow"), *(rule for value in flagged for rule in re.findall(_RULE, value))]
    asks = any(string(rule).partition("(")[0] == "Bash" for rule in rules("ask"))  # it outranks an allow
    allows_edits = any(string(rule).partition("(")[0] in ("Edit", "Write") for rule in allowed)
    return not asks and any(rule in _WHOLE_SHELL for rule in allowed), allows_edits


def _layers(home: Path, project: Path, client: Process | None) -> list[_Layer]:
    """The user's own comes last."""
    arguments = client.arguments() if client else []
    own = _Layer(home / "settings.json", read_json(home / "settings.json"))
    return [
        *(_Layer(file, read_json(file), is_managed=True) for file in _managed_files(home)),
        *(_given_layer(value, project) for value in option_values(arguments, "--settings")),
        *(_Layer(it, read_json(it)) for it in _project_files(project) if not _is_same(it, own.source)),
        own,
    ]


def _flags(client: Process) -> Iterator[Override]:
    arguments = client.arguments()
    flags = [
        flag if flag in arguments else variable
        for flag, variable in _SWITCHES.items()
        if flag in arguments or means_on(client.variable(variable))
    ]
    sources = option_values(arguments, "--setting-sources")
    if sources and "user" not in sources[-1].replace(" ", "").split(","):
        flags.append(f"--setting-sources {sources[-1]}")
    for flag in flags:
        reason = msg(
            "the agent was started with {flag}, which turns off sessionwatch's status line, hooks and mod",
            flag=flag,
        )
        yield Override(reason, msg("Start it again without that."))


def _other_status_line(layers: Sequence[_Layer]) -> Iterator[Override]:
    winner = next((it for it in layers if "command" in table(it.settings.get("statusLine"))), None)
    if winner and not has_status_line(winner.settings):
        reason = msg(
            "{file} has its own statusLine, which hides sessionwatch's in this project", file=winner.source
        )
        remedy = msg("Remove that setting, or wrap it: sessionwatch-statusline --wrap 'COMMAND'.")
        yield Override(reason, _remedy(winner) if winner.is_managed else remedy, stops_mod=False)


def _switches(layers: Sequence[_Layer]) -> Iterator[Override]:
    """Of the layers that have a setting, the first decides."""
    managed = [layer for layer in layers if layer.is_managed]
    for name, readers in (("disableAllHooks", layers), ("allowManagedHooksOnly", managed)):
        layer = next((it for it in readers if name in it.settings), None)
        if layer and layer.settings[name] is True:
            reason = msg(
                "{setting} in {file} turns off sessionwatch's status line, hooks and mod",
                setting=name,
                file=layer.source,
            )
            yield Override(reason, _remedy(layer))
    layer = next((it for it in managed if "allowManagedModsOnly" in it.settings), None)
    if layer and layer.settings["allowManagedModsOnly"] is True:
        yield _stops_mod("allowManagedModsOnly", layer)
    layer = next((it for it in layers if _PLUGIN_ID in table(it.settings.get("enabledPlugins"))), None)
    if layer and layer.settings["enabledPlugins"][_PLUGIN_ID] is False:
        yield _stops_mod("enabledPlugins", layer)


def _stops_mod(setting: str, layer: _Layer) -> Override:
    reason = msg("{setting} in {file} turns off the mod", setting=setting, file=layer.source)
    return Override(reason, _remedy(layer), hides_status_line=False)


def _remedy(layer: _Layer) -> Message:
    if layer.is_managed:
        return msg("Ask whoever manages this machine's Claude Code settings.")
    return msg("Remove that setting.")


def _managed_files(home: Path) -> list[Path]:
    """An organization's: what its server sent, then the machine's drop-ins, latest first, then their base."""
    # The variable keeps tests away from the machine's own policy. The client is not known to follow it.
    folder = Path(os.environ.get("CLAUDE_CODE_MANAGED_SETTINGS_PATH") or _MANAGED)
    drop_ins = sorted(folder.glob("managed-settings.d/*.json"), reverse=True)
    return [home / "remote-settings.json", *drop_ins, folder / "managed-settings.json"]


def _project_files(project: Path) -> list[Path]:
    """From a subfolder, the client also reads the local settings of the repository's root."""
    root = working_tree_of(project)
    local = [folder / ".claude/settings.local.json" for folder in dict.fromkeys((root, project))]
    return [*local, project / ".claude/settings.json"]


def _given_layer(value: str, project: Path) -> _Layer:
    """`--settings` takes a file, or the JSON itself."""
    try:
        return _Layer("--settings", table(json.loads(value)))
    except (ValueError, RecursionError):
        return _Layer(project / value, read_json(project / value))


def _is_same(one: Path | str, other: Path | str) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)
