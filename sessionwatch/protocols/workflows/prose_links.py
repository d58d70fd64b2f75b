"""Dependencies given in words: spec-kit's `(depends on T012)`, GSD's `Depends on: Phase 1`."""

from dataclasses import replace

from sessionwatch.core.patterns import pattern
from sessionwatch.core.tasks import Task, walk
from sessionwatch.protocols.workflows.parsed import Parsed

MOST_DEPENDENCIES = 50

_NAME = r"(?:T[0-9]{2,5}|Phase [0-9]{1,3}(?:\.[0-9]{1,3})?)\b"
_NAMES = pattern(_NAME)
_IN_TITLE = pattern(r"\([Dd]epends on:? ([^()]{1,300})")
_BELOW = pattern(r"(?m)^\**Depends on[*:]+ (.{1,300})")


def with_prose_links(parsed: Parsed) -> Parsed:
    document = parsed.document
    if document is None or "epends on" not in document.text:
        return parsed
    # A phase may be there twice: as a checkbox, and as the heading over its plans and its dependencies.
    bearers: dict[str, Task] = {}
    needs: dict[str, list[str]] = {}
    for task in walk(document.tasks):
        if name := _name_of(task):
            bearers.setdefault(name, task)
            if said := _IN_TITLE.search(task.title) or _BELOW.search(task.detail):
                needs.setdefault(name, _NAMES.findall(said[1])[:MOST_DEPENDENCIES])

    def linked(task: Task) -> Task:
        name = _name_of(task)
        others = (bearers.get(other) for other in needs.get(name, ()) if other != name)
        waits_for = tuple(
            it.title for it in others if it and not it.state.finished and not task.state.finished
        )
        if not (waits_for or task.children):
            return task
        return replace(
            task, waits_for=task.waits_for or waits_for, children=tuple(map(linked, task.children))
        )

    return parsed._replace(document=replace(document, tasks=tuple(map(linked, document.tasks))))


def _name_of(task: Task) -> str:
    found = _NAMES.match(task.label)
    return found[0] if found else ""
