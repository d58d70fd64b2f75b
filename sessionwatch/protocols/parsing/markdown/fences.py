"""Which code fences belong together.

One missing or stray fence puts all the later ones out of step, so that tasks would be taken for code.
When the fences do not pair up, the one to blame is the one whose removal hides the fewest tasks.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sessionwatch.core.patterns import pattern

MOST_TRIES = 10

_FENCE = pattern(r"[ >\u00a0\u3000]*+(?:(`{3,}+)([^`]*+)|(~{3,}+)([^~]*+))$")
_TASK_ITEM = r" *+(?:[-*+]|[0-9]{1,4}[.)]) *+(?:\[.\]|[✅⏳🔄⬜⛔])"
_LISTED_TASK = pattern(_TASK_ITEM)
# A task may also be a heading, a table's row or a `Status:` line.
_ANY_TASK = pattern(
    rf"(?i){_TASK_ITEM}|(?:##| *+\||\W{{0,4}}status\b).*?"
    r"(?:\[ \]|[✅⏳🔄⬜⛔]|\b(?:done|todo|pending|in.progress|blocked)\b|完成|待办|[待未]开始|进行中)"
)


class Fence(NamedTuple):
    at: int
    marks: str
    language: str
    is_cut_off: bool
    """It is indented under a task, and the next task begins before any other fence."""

    @property
    def is_example(self) -> bool:
        """A block that calls itself Markdown is meant to hold tasks."""
        return self.language in ("md", "markdown")


def is_fence(line: str) -> bool:
    return _FENCE.match(line) is not None


def pair_fences(lines: Sequence[str], start: int) -> dict[int, int]:
    """The index of each opening fence from `start` on, with that of its closing one."""
    fences = list(_fences(lines, start))
    pairs, faults = _pair_around_faults(fences)
    if not faults:
        return pairs
    tasks = [at for at in range(start, len(lines)) if _ANY_TASK.match(lines[at])]

    def hidden(opening: int, closing: int) -> int:
        return bisect_left(tasks, closing) - bisect_left(tasks, opening)

    suspects = [it for it in fences if it.at in pairs and hidden(it.at, pairs[it.at]) and not it.is_example]
    tries = (
        _pair_around_faults([it for it in fences if it is not blamed]) for blamed in suspects[:MOST_TRIES]
    )
    others = (tried for tried, left in tries if left < faults)
    return min((pairs, *others), key=lambda tried: sum(hidden(*pair) for pair in tried.items()))


def _fences(lines: Sequence[str], start: int) -> Iterator[Fence]:
    found = {
        at: match
        for at in range(start, len(lines))
        if ("```" in lines[at] or "~~~" in lines[at]) and (match := _FENCE.match(lines[at]))
    }
    for (at, match), end in zip(found.items(), [*found, len(lines)][1:], strict=True):
        indent = _indent(lines[at])
        is_cut_off = indent > 1 and any(
            _indent(line) < indent - 1 and _LISTED_TASK.match(line) for line in lines[at:end]
        )
        yield Fence(at, match[1] or match[3], (match[2] or match[4] or "").strip(), is_cut_off)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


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
        elif fence.is_example or not fence.is_cut_off:
            opened.append(fence)
    return pairs, set(opened)
