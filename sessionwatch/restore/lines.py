"""Follows each line of a file through its versions, so that one edit can be made on any of them.

A three-way merge sees only that two edits touch, and so refuses two lines that were appended one after the
other. Here every line that the file ever had keeps its identity and its place among the others. An edit is
then a set of lines that go and a set that come, and it conflicts only where those very lines were altered.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

_Range = tuple[int, int, int, int]
"""Where some lines start and end in an old version, and those that take their place in a new one."""

_CLOSES = re.compile(rb"[)\]}]|</|(?:end|fi|done|esac)\s*$")


class Merged(NamedTuple):
    content: bytes
    missing: tuple[bytes, ...] = ()
    """Lines that were to go, but had been deleted already. They may have moved to another place."""


def merge_lines(
    base: bytes, edits: Sequence[tuple[bytes, bytes]], history: Sequence[bytes] = ()
) -> Merged | None:
    """`base` with each (old, new) edit made on it in turn. None for a conflict, and for binary content.

    `history` has the file's known versions, oldest first. To take an edit out, give it as (new, old).
    """
    sides = [side for edit in edits for side in edit]
    if any(b"\0" in content for content in (base, *sides)):
        return None
    weave = _Weave(b"\r\n" if b"\r\n" in base else b"\n")
    for content in history:
        weave.add(content)
    for content in (*sides, base):
        weave.add_beside_nearest(content)
    present, is_open, missing = set(weave.versions[base]), _is_open(base), list[bytes]()
    for old, new in edits:
        if (gone := weave.edit(present, set(weave.versions[old]), set(weave.versions[new]))) is None:
            return None
        missing += gone
        is_open = _is_open(new) if is_open == _is_open(old) else is_open
    content = b"".join(line.text for line in weave.lines if line in present)
    return Merged(content.removesuffix(weave.ending) if is_open else content, tuple(missing))


def _is_open(content: bytes) -> bool:
    """Whether its last line has no line ending. Adding a line after that one does not alter it."""
    return bool(content) and not content.endswith(b"\n")


@dataclass(eq=False, slots=True)
class _Line:
    text: bytes
    born: int
    """The number of the version that first had it."""
    is_replacement: bool
    """Whether it took the place of the lines before it."""
    last_seen: int = 0
    """The number of the last version that had it."""


class _Weave:
    """Every line of every version, in one order that agrees with each version's own."""

    def __init__(self, ending: bytes) -> None:
        self.ending = ending
        self.lines: list[_Line] = []
        self.versions: dict[bytes, list[_Line]] = {}
        self._latest: list[_Line] = []
        self._guessed: set[int] = set()
        """The versions whose past is not known, so that a new line in one may be another's replacement."""

    def add(self, content: bytes) -> None:
        """As the successor of the version that was added last."""
        if content not in self.versions:
            self.versions[content] = self._successor(self._latest, self._split(content))
            for line in self.versions[content]:
                line.last_seen = len(self.versions)
        self._latest = self.versions[content]

    def add_beside_nearest(self, content: bytes) -> None:
        """For a version whose place in the history is not known.

        It follows the one that lacks fewest of its lines, since most such versions are left by an undo.
        """
        if self.versions and content not in self.versions:
            counts = Counter(self._split(content))

            def distance(version: list[_Line]) -> tuple[int, int]:
                return (counts - Counter(line.text for line in version)).total(), len(version)

            self._latest = min(reversed(self.versions.values()), key=distance)
            self._guessed.add(len(self.versions))
        self.add(content)

    def edit(self, present: set[_Line], old: set[_Line], new: set[_Line]) -> list[bytes] | None:
        """Changes `present` as `old` changed into `new`. Returns the missing lines. None is a conflict."""
        lines = [line for line in self.lines if line in present or line in old or line in new]
        runs = [list(run) for _, run in groupby(lines, lambda line: line in old and line in new)]
        missing: list[bytes] = []
        for number, run in enumerate(runs):
            going = [line for line in run if line in old and line not in new]
            coming = [line for line in run if line in new and line not in old and line not in present]
            absent = [line for line in going if line not in present]
            others = [line for line in run if line not in old and line not in new]
            if absent and (coming or any(it.is_replacement or it.born in self._guessed for it in others)):
                return None
            neighbours = [*(runs[number - 1][-1:] if number else ()), *(runs[number + 1 :] or [[]])[0][:1]]
            is_inside = len(neighbours) == 2 and neighbours[0].born == neighbours[1].born
            if coming and not going and is_inside and present.isdisjoint(neighbours):
                return None  # the block in which they belong is gone
            missing += (line.text for line in absent)
        if _borrows(new - old, present, lines):
            return None
        result = (present - (old - new)) | (new - old)
        if _is_orphaned(lines, present, result, present - old - new) or _is_orphaned(
            lines, new, result, new - old - present
        ):
            return None
        present -= old - new
        present |= new - old
        return missing

    def _split(self, content: bytes) -> list[bytes]:
        return (content + self.ending * _is_open(content)).splitlines(keepends=True)

    def _successor(self, old: list[_Line], texts: list[bytes]) -> list[_Line]:
        """Weaves in the lines that are new, and returns the lines of the new version."""
        differences = list(_differences(old, texts))
        present = set(old)
        by_first_text = defaultdict[bytes, list[list[_Line]]](list)
        for block in _blocks(line for line in self.lines if line not in present):
            by_first_text[block[0].text].append(block)
        for start, end, first, last in differences:
            some = [block for text in {*texts[first:last]} for block in by_first_text.get(text, ())]
            if start == end and (absent := _returning(some, texts[first:last])):
                self._make_way_back(absent, old, start, texts[first:last])
        place = {line: number for number, line in enumerate(self.lines)}
        woven: list[_Line] = []
        version: list[_Line] = []
        woven_to = kept_to = 0
        for start, end, first, last in differences:
            gap_start = place[old[start - 1]] + 1 if start else 0
            gap_end = place[old[end]] if end < len(old) else len(self.lines)
            gap, lines = self._fill(self.lines[gap_start:gap_end], old[start:end], texts[first:last])
            woven += [*self.lines[woven_to:gap_start], *gap]
            version += [*old[kept_to:start], *lines]
            woven_to, kept_to = gap_end, end
        self.lines = woven + self.lines[woven_to:]
        return version + old[kept_to:]

    def _make_way_back(self, absent: set[_Line], old: list[_Line], at: int, texts: list[bytes]) -> None:
        """Moves the `absent` lines that come back as `texts` into the gap before `old[at]`, if that can be.

        A line that was added while they were away could go before them or after, and we had to guess.
        """
        if len(absent) < len(texts):
            return
        for version in reversed(self.versions.values()):
            block = [line for line in version if line in absent]
            if [line.text for line in block] == texts:
                break
        else:
            return
        moving = set(block)
        seen_with = {
            it for version in self.versions.values() if not moving.isdisjoint(version) for it in version
        }
        rest = [line for line in self.lines if line not in moving]
        first, last = self.lines.index(block[0]), self.lines.index(block[-1]) + 1 - len(block)
        gap = rest.index(old[at - 1]) + 1 if at else 0, rest.index(old[at]) if at < len(old) else len(rest)
        to = min(max(first, gap[0]), gap[1])
        if seen_with.isdisjoint(rest[min(first, to) : max(last, to)]):
            self.lines = [*rest[:to], *block, *rest[to:]]

    def _fill(
        self, gap: list[_Line], going: list[_Line], texts: list[bytes]
    ) -> tuple[list[_Line], list[_Line]]:
        """Puts `texts` between two lines that stay. Returns the gap's lines, and those of the texts.

        Lines that stood in this gap before are the same lines again, as after an undo.
        """
        leaving, woven, lines = set(going), list[_Line](), list[_Line]()
        known = leaving | _returning(_blocks(line for line in gap if line not in leaving), texts)
        matcher = SequenceMatcher(None, [line.text if line in known else b"" for line in gap], texts)
        for kind, start, end, first, last in matcher.get_opcodes():
            part = gap[start:end]
            if kind == "equal":
                woven += part
                lines += part
                continue
            replaced = [line for line in part if line in leaving]
            born = [_Line(text, len(self.versions), bool(replaced)) for text in texts[first:last]]
            lines += born
            if len(replaced) == len(born):
                successors = dict(zip(replaced, born, strict=True))
                woven += (it for line in part for it in (line, successors.get(line)) if it)
                continue
            at = part.index(replaced[-1]) + 1 if replaced else 0
            while at < len(part) and part[at].is_replacement:
                at += 1
            woven += [*part[:at], *born, *part[at:]]
        return woven, lines


def _borrows(coming: set[_Line], present: set[_Line], lines: list[_Line]) -> bool:
    """Whether what is to come seems to be there in part, only because lines were taken for look-alikes."""
    if not (coming & present and coming - present):
        return False
    counts = Counter(line.text for line in lines)
    return all(counts[line.text] > 1 for line in coming & present)


def _blocks(absent: Iterable[_Line]) -> list[list[_Line]]:
    """Groups the lines that came together and went together."""
    blocks = defaultdict[tuple[int, int], list[_Line]](list)
    for line in absent:
        blocks[line.born, line.last_seen].append(line)
    return list(blocks.values())


def _returning(blocks: Iterable[list[_Line]], texts: list[bytes]) -> set[_Line]:
    """The lines of those blocks that `texts` bring back whole.

    Were single lines to return, a new function would borrow the blank lines and braces of an undone one.
    """
    returning: set[_Line] = set()
    for block in blocks:
        unread = iter(texts)
        if all(line.text in unread for line in block):
            returning.update(block)
    return returning


def _is_orphaned(lines: list[_Line], home: set[_Line], result: set[_Line], added: set[_Line]) -> bool:
    """Whether one of `added`, which is indented under some line in `home`, would be left without it."""
    if not added:
        return False
    standing = result | _replaced(lines, home, result)
    enclosing: list[tuple[int, _Line]] = []
    for line in lines:
        if line in home and (text := line.text.lstrip()):
            depth = len(line.text) - len(text)
            while enclosing and enclosing[-1][0] >= depth:
                enclosing.pop()
            if line in added and enclosing and enclosing[-1][1] not in standing:
                return True
            enclosing.append((depth, line))
    return False


def _replaced(lines: list[_Line], home: set[_Line], result: set[_Line]) -> set[_Line]:
    """The lines of `home` that have given way to others in `result`, as a function's reworded first line."""
    either = (line for line in lines if line in home or line in result)
    runs = (list(run) for _, run in groupby(either, lambda line: line in home and line in result))
    return {line for run in runs if not home.issuperset(run) for line in run}


def _differences(old: list[_Line], new: list[bytes]) -> Iterator[_Range]:
    """In order, and with at least one unchanged line between any two."""
    texts = [line.text for line in old]
    ranges = _changed_ranges(texts, new)
    floor = 0
    for number, (start, end, first, last) in enumerate(ranges):
        ceiling = ranges[number + 1][0] - 1 if number + 1 < len(ranges) else len(old)
        shift = 0
        if start == end or first == last:
            side, low, high = (new, first, last) if start == end else (texts, start, end)
            shifts = _shifts(side, low, high, floor - start, ceiling - end)
            seams = {it: _is_seam(old, start + it) + _is_seam(old, end + it) for it in shifts}
            _, _, shift = max((seams[it], _rank_as_start(side, low + it, high + it), it) for it in shifts)
        yield start + shift, end + shift, first + shift, last + shift
        floor = end + shift + 1


def _changed_ranges(old: list[bytes], new: list[bytes]) -> list[_Range]:
    """Most edits are small, so the lines that both begin and end with are kept from the slow comparison."""
    shortest = min(len(old), len(new))
    head = next((at for at in range(shortest) if old[at] != new[at]), shortest)
    tail = next((at for at in range(shortest - head) if old[-1 - at] != new[-1 - at]), shortest - head)
    matcher = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    return [
        (head + start, head + end, head + first, head + last)
        for kind, start, end, first, last in matcher.get_opcodes()
        if kind != "equal"
    ]


def _shifts(texts: list[bytes], start: int, end: int, least: int, most: int) -> range:
    """How far a block of added or removed lines can slide and still give the same text."""
    up = down = 0
    while up > least and texts[start + up - 1] == texts[end + up - 1]:
        up -= 1
    while down < most and texts[start + down] == texts[end + down]:
        down += 1
    return range(up, down + 1)


def _rank_as_start(texts: list[bytes], start: int, end: int) -> tuple[int, bool, bool]:
    """Highest where a person would begin these lines: far left, and after the end of something else.

    So a new function gets its own decorator or opening brace, and not its neighbour's.
    """
    first = next((texts[at] for at in range(start, end) if texts[at].strip()), b"")
    before = texts[start - 1] if start else b""
    is_after_an_end = not before.strip() or _depth(before) > _depth(first)
    return -_depth(first), is_after_an_end, not before.lstrip().startswith((b"@", b"#", b"//"))


def _depth(text: bytes) -> int:
    """A line that closes a block counts as inside it."""
    words = text.lstrip()
    return len(text) - len(words) + bool(_CLOSES.match(words))


def _is_seam(lines: list[_Line], at: int) -> bool:
    """Whether a cut here splits no block that one edit added, such as a function from its closing brace."""
    return not 0 < at < len(lines) or lines[at - 1].born != lines[at].born or lines[at].born == 0
