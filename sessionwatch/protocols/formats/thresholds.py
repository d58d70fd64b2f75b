"""The table of thresholds in a project's protocol file."""

import re
from collections.abc import Iterator, Sequence

from sessionwatch.core.gauges import GaugeName, Threshold
from sessionwatch.core.message import Problem, msg
from sessionwatch.core.patterns import pattern
from sessionwatch.protocols.files.project import Project
from sessionwatch.protocols.files.source import Source

DEFINITION = "docs/process/session-protocol.md"

_GAUGE = pattern(r"(?<![a-z0-9])(ctx|5h|7d)(?![a-z])", re.IGNORECASE | re.ASCII)
_BOUND = pattern(
    r"(?:([<＜≤]=?|[>＞≥]=?) ?|(?<![0-9.])([0-9]{1,3}) ?[%％]? ?[-–—~～至到] ?)([0-9]{1,3})(?![0-9.]) ?[%％]?"
)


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
