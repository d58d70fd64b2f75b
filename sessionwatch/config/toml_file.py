"""A TOML file whose mistakes are reported one by one, so that the rest of it still counts."""

import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from sessionwatch.model.decoding import decode, encoding_of
from sessionwatch.model.text import Message, Problem, Words, msg

T = TypeVar("T")
MAX_BYTES = 64 << 10
MAX_PROBLEMS = 20
MAX_SHOWN = 60
# tomllib needs memory by the square of a dotted key's parts, and Python cannot print a longer number.
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_TOO_LONG = (
    rf"(?m)(?:^|[{{,])[ \t]*+\[{{0,2}}[ \t]*+(?:{_KEY_PART}\.[ \t]*+){{20}}"
    r"|(?<!\w)[0-9][0-9a-fA-Fxo_]{3000}"
)


class Disallowed(Exception):
    def __init__(self, allowed: Words) -> None:
        self.allowed = allowed


class TomlFile:
    def __init__(self, path: Path, shown_as: str | None = None) -> None:
        self._name = shown_as or str(path)
        self._text = ""
        self.problems: list[Problem] = []
        self.guess: Problem | None = None
        """Among the problems, the one that only names a guessed encoding."""
        self.root = Table(self, "", self._load(path))

    def _load(self, path: Path) -> dict[str, Any]:
        try:
            if not path.is_file() or path.stat().st_size > MAX_BYTES:
                raise ValueError(msg("not a text file of at most 64 kB"))
            self._text, damaged_line = decode(content := path.read_bytes())
            if (encoding := encoding_of(content)) and not encoding.startswith("utf"):
                guess = msg(
                    "Not UTF-8, so it is read as {encoding}. If it looks garbled, save it as UTF-8",
                    encoding=encoding,
                )
                self.guess = Problem(self._name, 1, guess)
                self.problems.append(self.guess)
            if damaged_line:
                damage = msg("Some bytes are not valid {encoding} text", encoding="UTF-8")
                self.problems.append(Problem(self._name, damaged_line, damage))
            if found := re.search(_TOO_LONG, self._text):
                line_number = self._text.count("\n", 0, found.end()) + 1
                self.problems.append(
                    Problem(self._name, line_number, msg("a key or a number is far too long"))
                )
                return {}
            return tomllib.loads(self._text)
        except (OSError, ValueError, RecursionError) as error:
            line = re.search(r"at line (\d+)", str(error))
            reason = msg("cannot be read: {reason}", reason=getattr(error, "strerror", None) or error.args[0])
            self.problems.append(Problem(self._name, int(line[1]) if line else 1, reason))
            return {}

    def report(self, key: str, message: Message) -> None:
        if len(self.problems) < MAX_PROBLEMS:
            self.problems.append(Problem(self._name, self._line_of(key), message))
        elif len(self.problems) == MAX_PROBLEMS:
            self.problems.append(Problem(self._name, self._line_of(key), msg("more problems from here on")))

    def _line_of(self, key: str) -> int:
        """tomllib keeps no positions, so look for each part of the dotted key in turn."""
        position = 0
        text = re.sub(r"(?m)^[ \t]*#.*", "", self._text)
        for part in key[: 4 * MAX_SHOWN].split("."):
            found = re.compile(rf"(?<![\w-]){re.escape(part)}[\"']?[ \t]*[=.\]]").search(text, position)
            position = found.start() if found else position
        return text.count("\n", 0, position) + 1


class Table:
    def __init__(self, file: TomlFile, prefix: str, values: dict[str, Any]) -> None:
        self._file, self._prefix, self._values = file, prefix, values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def allow(self, keys: Iterable[str]) -> None:
        allowed = list(keys)
        for key in self._values:
            if key not in allowed:
                name = self._prefix + key[:MAX_SHOWN]
                problem = msg(
                    "{key} is not a setting here; allowed: {allowed}", key=name, allowed=", ".join(allowed)
                )
                self._file.report(name, problem)

    def get(self, key: str, read: Callable[[Any], T], default: T) -> T:
        if key not in self._values:
            return default
        try:
            return read(self._values[key])
        except Disallowed as error:
            self.reject(key, error.allowed)
            return default

    def reject(self, key: str, allowed: Words) -> None:
        name, value = self._prefix + key, repr(self._values.get(key))[:MAX_SHOWN]
        problem = msg("{key} cannot be {value}; allowed: {allowed}", key=name, value=value, allowed=allowed)
        self._file.report(name, problem)

    def report(self, key: str, problem: Message) -> None:
        self._file.report(self._prefix + key, problem)

    def table(self, key: str, keys: Iterable[str] | None = None) -> "Table":
        """The table under `key`, which may hold only `keys`, or anything if they are not given."""
        child = Table(self._file, f"{self._prefix}{key}.", self.get(key, _table, {}))
        if keys is not None:
            child.allow(keys)
        return child


def _table(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise Disallowed(msg("a table"))
    return value


def boolean(value: object) -> bool:
    if not isinstance(value, bool):
        raise Disallowed("true, false")
    return value


def one_of(*choices: str) -> Callable[[object], str]:
    def read(value: object) -> str:
        if not isinstance(value, str) or value.lower() not in choices:
            raise Disallowed(", ".join(choices))
        return value.lower()

    return read
