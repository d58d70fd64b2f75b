"""Which code fences belong together.

One missing or stray fence puts all the later ones out of step, so that tasks would be taken for code.
When the fences do not pair up, the one to blame is the one whose removal hides the fewest tasks.
"""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from sessionwatch.core.patterns import pattern

MOST_TRIES = 10

_FENCE = pattern(r"[ >\u00a0\u3000]*+(?:(`{3,}+)([^`]*+)|(~{3,}+)([^~]*+))$")
_TASK = pattern(r" *(?:[-*+]|[0-9]{1,4}[.)]) *(?:\[.\]|[✅⏳🔄⬜⛔])")


class Fence(NamedTuple):
    at: int
    marks: str
    language: str


def is_fence(line: str) -> bool:
    return _FENCE.match(line) is not None


def pair_fences(lines: Sequence[str], start: int) -> dict[int, int]:
    """The index of each opening fence from `start` on, with that of its closing one."""
    fences = [
        Fence(at, found[1] or found[3], (found[2] or found[4] or "").strip())
        for at in range(start, len(lines))
        if ("```" in lines[at] or "~~~" in lines[at]) and (found := _FENCE.match(lines[at]))
    ]
    pairs, faults = _pair_around_faults(fences)
    if not faults:
        return pairs
    tasks = [at for at in range(start, len(lines)) if _TASK.match(lines[at])]

    def hidden(opening: int, closing: int) -> int:
        return bisect_left(tasks, closing) - bisect_left(tasks, opening)

    # A block that calls itself Markdown is an example, and meant to hold tasks.
    suspects = [
        it
        for it in fences
        if it.at in pairs and hidden(it.at, pairs[it.at]) and it.language not in ("md", "markdown")
    ]
    tries = (
        _pair_around_faults([it for it in fences if it is not blamed]) for blamed in suspects[:MOST_TRIES]
    )
    others = (tried for tried, left in tries if left < faults)
    return min((pairs, *others), key=lambda tried: sum(hidden(*pair) for pair in tried.items()))


def _pair_around_faults(fences: list[Fence]) -> tuple[dict[int, int], int]:
    """The pairs, and how many fences found no partner."""
    pairs, unclosed = _pair(fences)
    if not unclosed:
        return pairs, 0
    # An unclosed `~~~` has swallowed the backtick fences after it, which may pair up without it.
    return _pair([fence for fence in fences if fence not in unclosed])[0], len(unclosed)


def _pair(fences: list[Fence]) -> tuple[dict[int, int], set[Fence]]:
    """A fence that names a language never closes a block. Inside one, it opens another."""
    pairs: dict[int, int] = {}
    opened: list[Fence] = []
    for fence in fences:
        if opened and not fence.marks.startswith(opened[-1].marks):
            continue
        if opened and not fence.language:
            pairs[opened.pop().at] = fence.at
        else:
            opened.append(fence)
    return pairs, set(opened)
