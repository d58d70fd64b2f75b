"""What the user's config.toml and a project's .sessionwatch.toml may say."""

import os
import re
from pathlib import Path

from sessionwatch.config.toml_file import Disallowed, Table, TomlFile, boolean, one_of
from sessionwatch.config.values import (
    ANY_PROTOCOL,
    LANGUAGES,
    PROJECT_FILE,
    AlertSettings,
    AutopilotSettings,
    ProjectSettings,
    Settings,
)
from sessionwatch.model.actions import ACTIONS, DEFAULT_KEYS, PROTOCOL_NAMES, Action, AlertKind, FileChoice
from sessionwatch.model.gauges import DEFAULT_THRESHOLDS, GaugeName, Threshold
from sessionwatch.model.text import MAX_TYPED, MODE_PREFIXES, msg, typeable

REWORDABLE = [
    action
    for action, spec in ACTIONS.items()
    if spec.sends and action not in (Action.AUTO, Action.NOTE, Action.INTERRUPT, Action.CLEAR)
]
_USER_KEYS = (
    *("theme", "language", "ascii", "thresholds", "keys", "wording"),
    *("alerts", "autopilot", "projects", "channel", "record_turns"),
)
_AUTOPILOT_KEYS = ("max_steps", *(name for name in AutopilotSettings._fields if name != "project_checks"))
MAX_NUMBER = 2**63 - 1
"""As in TOML itself."""
_GIVING_WAY = (Action.REPORT, Action.OVERVIEW, Action.PICK_LIST, Action.ADVICE, Action.DIFF, Action.UNDO)
"""A stored config may give their default keys to other actions, and then it wins."""
_NAMED_KEY = re.compile(r"ctrl\+[abd-gkln-z]|f[1-9]|f1[0-2]|space|tab|enter|backspace|delete|insert")
_TOKENS = re.compile(r"(\d{1,7}(?:\.\d{1,3})?) ?([km])", re.IGNORECASE)


def read_user_file(path: Path, defaults: Settings) -> Settings:
    file = TomlFile(path)
    root = file.root
    root.allow(_USER_KEYS)
    language = root.get("language", one_of("auto", *LANGUAGES), "auto")
    autopilot = root.table("autopilot", _AUTOPILOT_KEYS)
    max_steps = autopilot.get("max_steps", _count, None)
    return Settings(
        theme=root.get("theme", _name, defaults.theme),
        language=defaults.language if language == "auto" else language,
        ascii=root.get("ascii", boolean, defaults.ascii),
        thresholds=_thresholds(root),
        keys=_keys(root.table("keys", DEFAULT_KEYS)),
        wording=_wording(root.table("wording", [*REWORDABLE, *PROTOCOL_NAMES])),
        alerts=_alerts(root.table("alerts", AlertSettings._fields), defaults.alerts),
        max_steps=max_steps or defaults.max_steps,
        is_max_steps_set=max_steps is not None,
        keys_only=root.get("channel", one_of("auto", "keys"), "auto") == "keys",
        autopilot=_autopilot(autopilot, root.table("projects"), defaults.autopilot),
        record_turns=root.get("record_turns", boolean, defaults.record_turns),
        problems=tuple(file.problems),  # last, once every key has been read
    )


def read_project_file(project: Path) -> ProjectSettings:
    def inside(value: object) -> Path:
        is_name = isinstance(value, str) and value and "\0" not in value
        if not is_name or not Path(os.path.realpath(project / str(value))).is_relative_to(project.resolve()):
            raise Disallowed(msg("a file inside the project"))
        return Path(str(value))

    file = TomlFile(project / PROJECT_FILE, PROJECT_FILE)
    root = file.root
    root.allow(["protocol", "plan", "todo", "thresholds"])
    protocol = root.get("protocol", one_of(*PROTOCOL_NAMES), None)
    files = FileChoice(protocol, root.get("plan", inside, None), root.get("todo", inside, None))
    return ProjectSettings(files, _thresholds(root), tuple(file.problems))


def _thresholds(root: Table) -> dict[GaugeName, Threshold]:
    gauges, found = root.table("thresholds", GaugeName), {}
    for name, default in DEFAULT_THRESHOLDS.items():
        table = gauges.table(name, ["yellow", "red"])
        read = _percent_or_tokens if name is GaugeName.CTX else _percent
        yellow, yellow_in_tokens = table.get("yellow", read, (default.yellow, False))
        red, red_in_tokens = table.get("red", read, (default.red, False))
        if yellow_in_tokens != red_in_tokens or yellow > red:
            gauges.reject(name, msg("yellow no higher than red, both in percent or both in tokens"))
        elif list(table):
            found[name] = Threshold(yellow, red, red_in_tokens)
    return found


def _percent(value: object) -> tuple[int, bool]:
    digits = str(value).removesuffix("%").removesuffix(".0").strip()
    if not (digits.isascii() and digits.isdigit() and len(digits) <= 3 and 1 <= int(digits) <= 100):
        raise Disallowed(msg("a whole percentage from 1 to 100"))
    return int(digits), False


def _percent_or_tokens(value: object) -> tuple[int, bool]:
    if isinstance(value, int) and 1000 <= value <= MAX_NUMBER:
        return value, True
    if isinstance(value, str) and (match := _TOKENS.fullmatch(value)):
        return round(float(match[1]) * (1000 if match[2] in "kK" else 1_000_000)), True
    try:
        return _percent(value)
    except Disallowed:
        raise Disallowed(msg('a whole percentage from 1 to 100, or tokens such as "150k"')) from None


def _keys(table: Table) -> dict[Action, str]:
    keys = {action: table.get(action, _key, default) for action, default in DEFAULT_KEYS.items()}
    # Going back to a default can itself collide with another of the user's keys.
    while clashing := [
        (action, other)
        for action, key in keys.items()
        for other in keys
        if key != DEFAULT_KEYS[action] and key == keys[other] and other is not action
    ]:
        action, other = clashing[0]
        if other in _GIVING_WAY and keys[other] == DEFAULT_KEYS[other]:
            del keys[other]
        else:
            table.reject(action, msg("a key that is not already used for {action}", action=other))
            keys[action] = DEFAULT_KEYS[action]
    return keys


def _key(value: object) -> str:
    if isinstance(value, str) and len(value) == 1 and value.isprintable() and value not in " y":
        return value
    if isinstance(value, str) and _NAMED_KEY.fullmatch(value.lower()):
        return value.lower()
    raise Disallowed(msg('one character other than y, or a name such as "ctrl+s", "f5" or "space"'))


def _wording(table: Table) -> dict[tuple[str, Action], str]:
    tables = {ANY_PROTOCOL: table} | {name: table.table(name, REWORDABLE) for name in PROTOCOL_NAMES}
    return {
        (protocol, action): words
        for protocol, scope in tables.items()
        for action in REWORDABLE
        if (words := scope.get(action, _words, ""))
    }


def _words(value: object) -> str:
    words = typeable(value) if isinstance(value, str) else ""
    if not words or len(words) > MAX_TYPED or words.startswith(MODE_PREFIXES):
        raise Disallowed(
            msg(
                "1 to {limit} characters that do not begin with {prefixes}",
                limit=MAX_TYPED,
                prefixes=" ".join(MODE_PREFIXES),
            )
        )
    return words


def _alerts(table: Table, defaults: AlertSettings) -> AlertSettings:
    return AlertSettings(
        bell=table.get("bell", boolean, defaults.bell),
        tmux=table.get("tmux", boolean, defaults.tmux),
        desktop=table.get("desktop", boolean, defaults.desktop),
        events=table.get("events", _events, defaults.events),
        command=table.get("command", _command, defaults.command),
    )


def _autopilot(table: Table, projects: Table, defaults: AutopilotSettings) -> AutopilotSettings:
    return AutopilotSettings(
        max_quiet_turns=table.get("max_quiet_turns", _count, defaults.max_quiet_turns),
        max_turns_per_task=table.get("max_turns_per_task", _count, defaults.max_turns_per_task),
        on_needs_you=table.get("on_needs_you", one_of("stop", "park"), defaults.on_needs_you),
        check=table.get("check", _command, defaults.check),
        check_timeout=table.get("check_timeout", _count, defaults.check_timeout),
        restart=table.get("restart", _command, defaults.restart),
        on_dialog=table.get("on_dialog", one_of("wait", "decline"), defaults.on_dialog),
        dialog_wait=table.get("dialog_wait", _count, defaults.dialog_wait),
        restore_points=table.get("restore_points", boolean, defaults.restore_points),
        shelve=table.get("shelve", boolean, defaults.shelve),
        project_checks=_project_checks(projects),
    )


def project_folder(name: str) -> str | None:
    """The folder that a `[projects."..."]` table is about, or None if its name is no absolute path.

    A relative path would mean whichever project happened to be open.
    """
    path = "" if "\0" in name else os.path.expanduser(name)
    return os.path.realpath(path) if os.path.isabs(path) else None


def _project_checks(projects: Table) -> dict[str, str]:
    checks = {}
    for name in projects:
        check = projects.table(name, ["check"]).get("check", lambda value: _command(value) or "", None)
        if (folder := project_folder(name)) is None:
            projects.report(name, msg("{name} is not a project's full path, such as ~/src/blog", name=name))
        elif check is not None:
            checks[folder] = check
    return checks


def _command(value: object) -> str | None:
    if not isinstance(value, str) or "\0" in value:
        raise Disallowed(msg('a shell command, or "" for none'))
    return value.strip() or None


def _events(value: object) -> frozenset[AlertKind]:
    if not isinstance(value, list) or any(item not in list(AlertKind) for item in value):
        raise Disallowed(msg("a list of {names}", names=", ".join(AlertKind)))
    return frozenset(map(AlertKind, value))


def _name(value: object) -> str:
    if not isinstance(value, str) or not value:
        raise Disallowed(msg("the name of a theme"))
    return value


def _count(value: object) -> int:
    if not isinstance(value, int) or isinstance(value, bool) or not 1 <= value <= MAX_NUMBER:
        raise Disallowed(msg("a whole number from 1 up"))
    return value
