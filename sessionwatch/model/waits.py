"""What each task still waits for. Every format finds its own links, and hands them to `Waits`."""

from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from typing import Generic, Protocol, TypeVar

from sessionwatch.model.text import Message, msg, shorten

MOST_CIRCLES = 10
MOST_NAMED = 9


class Listed(Protocol):
    """A task, or a node or record on its way to being one."""

    @property
    def id(self) -> str | None: ...

    @property
    def title(self) -> str: ...

    @property
    def line(self) -> int: ...


Entry = TypeVar("Entry", bound=Listed)


class Waits(Generic[Entry]):
    """Takes each task with those that it depends on. A link is dropped once either end `is_over`."""

    def __init__(
        self,
        needs: Iterable[tuple[Entry, Iterable[Entry]]],
        is_over: Callable[[Entry], bool] = attrgetter("is_over"),
    ) -> None:
        # Two tasks may be equal, so they go by identity.
        self._links = {
            id(task): (task, [other for other in others if not is_over(other)])
            for task, others in needs
            if not is_over(task)
        }

    def awaited_by(self, task: Entry) -> list[Entry]:
        link = self._links.get(id(task))
        return link[1] if link else []

    def titles(self, task: Entry) -> tuple[str, ...]:
        """The value for its `Task.waits_for`."""
        return tuple([other.title or other.id or "" for other in self.awaited_by(task)])

    def circles(self) -> Iterator[tuple[Entry, Message]]:
        """For each circle of tasks that wait for one another: one of them, and what to tell the user."""
        links = self._links
        # A circle needs at least one task that depends on itself or on a later one.
        if all(other.line < task.line for task, others in links.values() for other in others):
            return
        from graphlib import CycleError, TopologicalSorter

        graph = {key: list(map(id, others)) for key, (_, others) in links.items()}
        for _ in range(MOST_CIRCLES):
            try:
                TopologicalSorter(graph).prepare()
            except CycleError as error:
                members = [links[key][0] for key in reversed(error.args[1][1:])]
            else:
                return
            first = members.index(min(members, key=attrgetter("line")))
            members = [*members[first:], *members[: first + 1]]
            ids = " → ".join(shorten(task.id or task.title) for task in members[:MOST_NAMED])
            yield members[0], msg("Circular dependency: {ids}", ids=ids)
            del graph[id(members[0])]
