"""Three-way merges: carry the change from `base` to `wanted` into `now`, or return None for a conflict."""

from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from typing import TypeAlias

from sessionwatch.restore.process import GitFailed
from sessionwatch.restore.repository import Repository

Resolver: TypeAlias = Callable[[bytes, bytes, bytes], bytes | None]
"""Takes `base`, `now` and `wanted`. It is asked only when all three differ."""


def merge_with_git(repository: Repository, base: bytes, now: bytes, wanted: bytes) -> bytes | None:
    """For code, where changes to neighbouring lines are too close to trust. Binary files conflict."""
    sides = {"merge-now": now, "merge-base": base, "merge-wanted": wanted}
    try:
        for name, content in sides.items():
            repository.save(name, content)
        return repository.run("merge-file", "--stdout", *sides)
    except GitFailed:
        return None
    finally:
        for name in sides:
            (repository.folder / name).unlink(missing_ok=True)


def merge_lines(base: bytes, now: bytes, wanted: bytes) -> bytes | None:
    """For lists, where each line stands alone: only two changes to the same line or gap conflict."""
    sides = base, now, wanted
    if any(b"\0" in side for side in sides):
        return None
    # Adding a line after one that has no line ending is not a change to that one.
    ending = b"\r\n" if b"\r\n" in now else b"\n"
    is_open = [bool(side) and not side.endswith(b"\n") for side in sides]
    old, ours, theirs = (
        (side + ending * it).splitlines(True) for side, it in zip(sides, is_open, strict=True)
    )
    merged: list[bytes] = []
    reached, last_gap = 0, None
    for start, end, lines in sorted({*_edits(old, ours), *_edits(old, theirs)}):
        if start < reached or start == end == last_gap:
            return None
        merged += [*old[reached:start], *lines]
        reached, last_gap = end, start if start == end else None
    text = b"".join(merged + old[reached:])
    stays_open = is_open[2] if is_open[1] == is_open[0] else is_open[1]
    return text.removesuffix(ending) if stays_open else text


def _edits(old: list[bytes], new: list[bytes]) -> Iterator[tuple[int, int, tuple[bytes, ...]]]:
    """Ranges of `old`, each with the lines that take its place."""
    for kind, start, end, first, last in SequenceMatcher(None, old, new).get_opcodes():
        if end - start == last - first:
            pairs = zip(range(start, end), new[first:last], strict=True)
            yield from ((at, at + 1, (line,)) for at, line in pairs if line != old[at])
        elif kind != "equal":
            yield start, end, tuple(new[first:last])
