"""Whether an entry only names again what the file lists elsewhere."""

from functools import cached_property

from sessionwatch.core.patterns import pattern
from sessionwatch.protocols.parsing.checklist.ids import is_lettered
from sessionwatch.protocols.parsing.checklist.nodes import Node

_STEP = pattern(r"(phase|step|stage|task|milestone|sprint|阶段|階段|步骤|步驟|任务|任務) ?([0-9][0-9.]*)\W*")
_DESCRIPTION = pattern(r" [-–—] | ?[(（]")


class Repeats:
    def __init__(self, listed: list[Node]) -> None:
        self._listed = listed

    def has(self, node: Node) -> bool:
        return not self._names.isdisjoint(_names_of(node))

    @cached_property
    def _names(self) -> set[str]:
        return {name for node in self._listed for name in _names_of(node)}


def _names_of(node: Node) -> list[str]:
    """`Phase 2: Roof - keeps rain out` is known as `phase 2` and as `roof`."""
    title = node.title[:200].casefold()
    names = [str(node.id)] if is_lettered(node.id) else []
    if step := _STEP.match(title):
        names.append(f"{step[1]} {step[2].rstrip('.')}")
        title = title[step.end() :]
    title = _DESCRIPTION.split(title, 1)[0].strip(" .。")
    return [*names, title] if title else names
