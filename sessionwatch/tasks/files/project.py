"""A project's files, found in any letter case and remembered until they change.

The gauges' thresholds are read here too, because the status bar needs them and no other reader.
"""

import os
import re
import time
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from sessionwatch.model.actions import FileChoice, Remembered, RuleFiles
from sessionwatch.model.agent import Session
from sessionwatch.model.gauges import GaugeName, Threshold
from sessionwatch.model.text import Problem, msg, pattern
from sessionwatch.system.files import signature
from sessionwatch.tasks.files.source import Source, load_source

if TYPE_CHECKING:  # the status bar reads thresholds, and must not load dataclasses
    from sessionwatch.model.progress import ListPin

Value = TypeVar("Value")

MAX_LISTED = 5000
# File times move in ticks of a few milliseconds, so a second write within one leaves the same signature.
SETTLED_NS = 20_000_000
_FILE_CLOCK_STEP = 2
_SERVER_CLOCK_LEAD = 300
_NO_LIST = pattern(r"(?i)\.|(?:readme|plans|_?(?:(?:exec)?plan[_-])?template)\.")

DEFINITION = "docs/process/session-protocol.md"

_GAUGE = pattern(r"(?<![a-z0-9])(ctx|5h|7d)(?![a-z])", re.IGNORECASE | re.ASCII)
_BOUND = pattern(
    r"(?:([<＜≤]=?|[>＞≥]=?) ?|(?<![0-9.])([0-9]{1,3}) ?[%％]? ?[-–—~～至到] ?)([0-9]{1,3})(?![0-9.]) ?[%％]?"
)


class ReadingContext(NamedTuple):
    session: Session = Session()
    remembered: Remembered = Remembered()
    settings: FileChoice = FileChoice()
    """What the project's own settings file names."""
    every_agents_rules: tuple[RuleFiles, ...] = ()
    this_agents_rules: RuleFiles | None = None
    pin: "ListPin | None" = None
    """The list that a run keeps to."""

    @property
    def essentials(self) -> object:
        """Without the parts of the session that no reading uses, and that change with every reply."""
        session = self.session
        return session.conversation.tools, session.jobs, session.own_list, self[1:]


NO_CONTEXT = ReadingContext()


class Project:
    """One project's files. Between `begin` and `end` it notes what a reading depends on, to be watched."""

    def __init__(self, root: Path, contents: Mapping[Path, bytes] | None = None) -> None:
        self.root = root
        self.contents = contents or {}
        """Bytes that are read in the place of some files' own."""
        self.now = 0.0
        self.context = NO_CONTEXT
        self.sources: set[Path] = set()
        """What the reading in hand has depended on."""
        self._is_reading = False
        self._kept: dict[Hashable, tuple[object, Any]] = {}
        self._earlier: dict[Hashable, tuple[Any, Any]] = {}

    def begin(self, now: float) -> None:
        """Starts a reading. Whatever it does not ask for again is forgotten."""
        self.now, self.sources, self._is_reading = now, set(), True
        self._earlier, self._kept = self._kept, {}

    def end(self) -> None:
        self._earlier, self._is_reading = {}, False

    def remember(self, key: Hashable, inputs: object, build: Callable[[], Value]) -> Value:
        """The very same value as last time, unless the inputs differ."""
        entry = self._kept.get(key) or self._earlier.get(key)
        if entry is None or entry[0] != inputs:
            entry = inputs, build()
        self._kept[key] = entry
        value: Value = entry[1]
        return value

    def version(self, path: Path) -> object:
        """Equal to an earlier version only if the file or folder has not changed since."""
        found = signature(path)
        return object() if found and 0 <= time.time_ns() - found[3] < SETTLED_NS else found

    def find(self, relative: str, within: Path | None = None) -> Path | None:
        """The file or folder of that name. The exact spelling wins over another letter case."""
        path = within or self.root
        for name in relative.split("/"):
            folder, path = path, _child(path, name)
            self.sources.add(path)
            if not os.path.lexists(path):
                self.sources.add(folder)
                if (actual := self.listing(folder).get(name.casefold())) is None:
                    return None
                path = _child(folder, actual)
                self.sources.add(path)
        return path

    def first(self, *relatives: str) -> Path | None:
        return next(filter(None, map(self.find, relatives)), None)

    def listing(self, folder: Path) -> dict[str, str]:
        """Names by their lower-case form."""
        if self._is_reading and (kept := self._kept.get(("listing", folder))):
            names: dict[str, str] = kept[1]
            return names
        return self.remember(("listing", folder), self.version(folder), lambda: _names(folder))

    def subfolders(self, folder: Path) -> list[Path]:
        self.sources.add(folder)
        return self.remember(("subfolders", folder), self.version(folder), lambda: _subfolders(folder))

    def files(self, folder: Path, suffix: str) -> list[Path]:
        """Its entries with this ending, apart from hidden ones and those that only explain the others."""

        def build() -> list[Path]:
            names = (entry.name for entry in _entries(folder) if entry.name.lower().endswith(suffix))
            return [folder / name for name in names if not _NO_LIST.match(name)]

        self.sources.add(folder)
        return self.remember(("files", folder, suffix), self.version(folder), build)

    def load(self, path: Path) -> Source:
        self.sources.add(path)
        return self.remember(
            ("source", path),
            self.version(path),
            lambda: load_source(path, self.root, self.contents.get(path)),
        )

    def parse(
        self,
        path: Path,
        parser: Callable[..., Value],
        *arguments: object,
        amend: Callable[[Value, Source, Source], Value | None] | None = None,
    ) -> Value:
        """`parser(source, *arguments)`, run again only when one of them has changed.

        `amend(value, old, new)` may make the last value fit a changed source more cheaply.
        """
        source, earlier = self.load(path), self._earlier.get((parser, path))

        def build() -> Value:
            if amend and earlier and earlier[0][1] == arguments:
                return amend(earlier[1], earlier[0][0], source) or parser(source, *arguments)
            return parser(source, *arguments)

        return self.remember((parser, path), (source, arguments), build)


def modified(path: Path | None) -> float:
    """0 for a file that is not there, or is dated in the future and would pass for the newest for ever."""
    try:
        status = os.stat(path or "")
    except (OSError, ValueError):
        return 0.0
    # Nobody can set a ctime, so one that agrees shows a file server whose clock runs a little ahead.
    is_really_written = abs(status.st_mtime - status.st_ctime) < _FILE_CLOCK_STEP
    slack = _SERVER_CLOCK_LEAD if is_really_written else _FILE_CLOCK_STEP
    return status.st_mtime if status.st_mtime <= time.time() + slack else 0.0


def is_inside(path: Path, root: Path) -> bool:
    """Also once links are followed."""
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(root))


@lru_cache(maxsize=1024)
def _child(folder: Path, name: str) -> Path:
    """Making and hashing a path costs more than asking whether it exists, and every reading asks the same."""
    return folder / name


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(islice(entries, MAX_LISTED), key=lambda entry: entry.name)
    except (OSError, ValueError):
        return []


def _names(folder: Path) -> dict[str, str]:
    return {entry.name.casefold(): entry.name for entry in _entries(folder)}


def _subfolders(folder: Path) -> list[Path]:
    visible = (entry for entry in _entries(folder) if not entry.name.startswith("."))
    return [folder / entry.name for entry in visible if _is_folder(entry)]


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False


def read_thresholds(project: Project) -> tuple[dict[GaugeName, Threshold], tuple[Problem, ...]]:
    """They hold for the project whichever plan is newest, so that a gauge's band never depends on that."""
    definition = project.find(DEFINITION)
    return project.parse(definition, parse_thresholds) if definition else ({}, ())


def parse_thresholds(source: Source) -> tuple[dict[GaugeName, Threshold], tuple[Problem, ...]]:
    """A gauge may have a row or a column. The first statement about each one counts."""
    thresholds: dict[GaugeName, Threshold] = {}
    findings = [] if source.is_readable else list(source.findings)
    stated: set[GaugeName] = set()
    for line, gauge, bounds in _statements(source.text.split("\n")):
        if gauge in stated or (threshold := _threshold(bounds)) is None:
            continue
        stated.add(gauge)
        if 0 < threshold.yellow <= threshold.red <= 100:
            thresholds[gauge] = threshold
        else:
            impossible = msg(
                "The {gauge} thresholds {yellow}% and {red}% must rise and lie within 100%",
                gauge=gauge,
                yellow=threshold.yellow,
                red=threshold.red,
            )
            findings.append((line, impossible))
    return thresholds, source.problems(findings)


def _statements(lines: Sequence[str]) -> Iterator[tuple[int, GaugeName, list[re.Match[str]]]]:
    for index, line in enumerate(lines):
        gauges = [GaugeName(name) for name in dict.fromkeys(map(str.lower, _GAUGE.findall(line[:500])))]
        if not gauges:
            continue
        bounds = _bounds(line)
        if len(gauges) == 1:
            yield index + 1, gauges[0], bounds
        elif not bounds:
            rows = [row for row in map(_bounds, lines[index + 1 : index + 8]) if len(row) == len(gauges)]
            for column, gauge in enumerate(gauges):
                yield index + 1, gauge, [row[column] for row in rows[:3]]


def _bounds(line: str) -> list[re.Match[str]]:
    return list(_BOUND.finditer(line[:500].replace("*", "").replace("&lt;", "<").replace("&gt;", ">")))


def _threshold(bounds: list[re.Match[str]]) -> Threshold | None:
    """From the yellow range or, with none, from the limits on either side of it."""
    if len(bounds) not in (2, 3):
        return None
    ranges = [bound for bound in bounds if bound[2] and bound[2] != "0" and bound[3] != "100"]
    if ranges:
        return Threshold(int(ranges[0][2]), int(ranges[0][3]))
    low, high = bounds[0], bounds[-1]
    if not (low[1] and high[1] and high[1][0] in ">＞≥"):
        return None
    return Threshold(int(low[3]) + (low[1] in ("≤", "<=")), int(high[3]) - (high[1] in ("≥", ">=")))
