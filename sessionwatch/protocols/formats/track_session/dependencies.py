"""The plan's ids, and what each task waits for."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from sessionwatch.core.message import msg
from sessionwatch.core.patterns import pattern
from sessionwatch.core.text import shorten
from sessionwatch.protocols.files.findings import Finding
from sessionwatch.protocols.parsing.active import title_head
from sessionwatch.protocols.parsing.checklist.marks import CANCELLED, DONE, FINISHED
from sessionwatch.protocols.parsing.checklist.nodes import Node
from sessionwatch.protocols.parsing.line_cache import per_line
from sessionwatch.protocols.parsing.markdown.inline import attributes
from sessionwatch.protocols.parsing.roadmap import MOST_DEPENDENCIES

_VALID_ID = pattern(r"[tf]_[a-z0-9_-]{1,20}")
_OLDER_SUFFIX = pattern(r" ?\[(?:dependency|depends on): ?([^\[\]]{1,100})\]", re.IGNORECASE)


def check_id(value: str, line: int, first_lines: dict[str, int]) -> Iterator[Finding]:
    """Also records the id in `first_lines`."""
    if not _VALID_ID.fullmatch(value):
        yield line, msg("The id {id} must be t_ or f_ and 1 to 20 of a-z, 0-9, _ and -", id=shorten(value))
    if (first := first_lines.setdefault(value, line)) != line:
        yield line, msg("Duplicate id {id}, first used on line {line}", id=shorten(value), line=first)


class Links(NamedTuple):
    """All that no tick can change."""

    needs: dict[Node, list[Node]]
    first_lines: dict[str, int]
    findings: list[Finding]
    needs_ids: bool


def link_tasks(tasks: list[Node], first_lines: dict[str, int], *, needs_ids: bool) -> list[Finding]:
    """Reads the links and applies them at once."""
    links = read_links(tasks, first_lines, needs_ids=needs_ids)
    return links.findings + apply_links(links)


def read_links(tasks: list[Node], first_lines: dict[str, int], *, needs_ids: bool) -> Links:
    """The older form has no ids, and names a dependency in a suffix."""
    findings: list[Finding] = []
    by_id = {task.id: task for task in reversed(tasks) if task.id}
    needs = _older_dependencies(tasks)
    for task in tasks:
        task_id, is_valid, names = _read_comment(task.comment)
        if task_id is None:
            if needs_ids:
                findings.append((task.line, msg("No id: or dep: on the task {title}", title=_name(task))))
        elif not is_valid or first_lines.setdefault(task_id, task.line) != task.line:
            findings += check_id(task_id, task.line, first_lines)
        if task_id and not names:
            findings.append((task.line, msg("{id} has no dep:; write dep:none or dep:t_…", id=_name(task))))
        for name in names:
            if name in by_id:
                needs.setdefault(task, []).append(by_id[name])
            elif name.lower() != "none":
                dangling = msg(
                    "{id} depends on {dep}, which is not in the plan", id=_name(task), dep=shorten(name)
                )
                findings.append((task.line, dangling))
    # A circle needs at least one task that depends on itself or on a later one.
    if any(other.line >= task.line for task, needed in needs.items() for other in needed):
        findings += _circles(needs)
    return Links(needs, first_lines, findings, needs_ids)


@per_line
def _read_comment(comment: str) -> tuple[str | None, bool, tuple[str, ...]]:
    """A task's id, whether that is valid, and what its `dep:` names."""
    found = attributes(comment)
    names = tuple(islice(dict.fromkeys(found.get("dep", "").replace(",", " ").split()), MOST_DEPENDENCIES))
    return found.get("id"), _VALID_ID.fullmatch(found.get("id", "")) is not None, names


def apply_links(links: Links) -> list[Finding]:
    """Fills in `waits_for` from the tasks' present states."""
    findings = []
    for task, needed in links.needs.items():
        task.waits_for = ()
        for other in needed:
            if other.state in FINISHED:
                continue
            if task.state is DONE:
                early = msg(
                    "{id} is ticked, but its dependency {dep} is open", id=_name(task), dep=_name(other)
                )
                findings.append((task.line, early))
            elif task.state is not CANCELLED:
                task.waits_for += (other.title,)
    return findings


def _name(task: Node) -> str:
    return shorten(task.id or task.title)


def _older_dependencies(tasks: list[Node]) -> dict[Node, list[Node]]:
    named = {}
    for task in tasks:
        if "]" in task.title and (suffix := _OLDER_SUFFIX.search(task.title)):
            task.title = (task.title[: suffix.start()] + task.title[suffix.end() :]).strip()
            named[task] = suffix[1].split(",")
    by_head = {title_head(task.title): task for task in reversed(tasks)} if named else {}
    return {
        task: [other for name in names if (other := by_head.get(title_head(name))) and other is not task]
        for task, names in named.items()
    }


def _circles(needs: dict[Node, list[Node]]) -> Iterator[Finding]:
    """A depth-first search without recursion, since a chain can be as long as the plan."""
    visited: set[Node] = set()
    for start in needs:
        if start in visited:
            continue
        visited.add(start)
        trail, positions, pending = [start], {start: 0}, [iter(needs[start])]
        while trail:
            other = next(pending[-1], None)
            if other is None:
                del positions[trail.pop()]
                pending.pop()
            elif other in positions:
                members = trail[positions[other] : positions[other] + 8]
                yield (
                    other.line,
                    msg("Circular dependency: {ids}", ids=" → ".join(map(_name, [*members, other]))),
                )
            elif other not in visited:
                visited.add(other)
                positions[other] = len(trail)
                trail.append(other)
                pending.append(iter(needs.get(other, ())))
