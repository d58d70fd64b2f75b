"""A patch as a reviewer reads it: numbered lines, files and hunks, and the words that changed in a line."""

import hashlib
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

from sessionwatch.changes.patches import PatchLine, path_in
from sessionwatch.model.text import Message, msg

LONGEST_COMPARED = 400
"""Comparing words takes time by the square of a line's length."""
MOST_PAIRED = 12
"""In a longer run of changed lines, a line is compared only with the one at its own place."""
ALIKE = 0.5
_WORD = re.compile(r"[A-Za-z0-9_]+|\s+|.")
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)\S* @@ ?(.*)")
_CAME_OR_WENT = re.compile(r"(new|deleted) file mode (\d+)\nindex (\w+)\.\.(\w+)")
_NOTES = {
    "new file mode 120000": msg("link"),
    "new file": msg("new file"),
    "deleted file": msg("deleted"),
    "new mode": msg("permissions changed"),
    "GIT binary": msg("binary"),
    "Binary files": msg("binary"),
}
Kind = Literal["intro", "gap", "file", "hunk", "added", "removed", "same", "unended"]
CODE: tuple[Kind, ...] = ("added", "removed", "same")
Spans = list[tuple[int, int]]


class Line(NamedTuple):
    kind: Kind
    text: str = ""
    number: int = 0
    """In the file as it was for a removed line, else as it became."""


class File(NamedTuple):
    start: int
    """The index of its heading among the diff's lines."""
    path: str
    added: int = 0
    removed: int = 0
    notes: tuple[Message, ...] = ()
    digest: str = ""
    """Changes whenever the file does."""
    doubt: Message | None = None
    """Why this part may not be the agent's."""


class Diff:
    """Its first line stands for whatever the screen says above the files."""

    def __init__(self, patch: Sequence[PatchLine] = ()) -> None:
        self.lines, self.files = [Line("intro")], list[File]()
        self.hunks: list[int] = []
        """The index of the first line of each."""
        self._runs: list[int] = []
        """The index of the first line of each run of removed and added lines."""
        self._words: dict[int, Spans] = {}
        self.add(patch)

    def add(self, patch: Sequence[PatchLine], doubt: Message | None = None) -> None:
        starts = [index for index, line in enumerate(patch) if line.role == "file"]
        files = [
            (path_in(patch[start].text), patch[start + 1 : stop])
            for start, stop in pairwise([*starts, len(patch)])
        ]
        moves = _moves(files)
        for path, lines in files:
            if path in moves:
                self._add_file(path, [it for it in lines[:2] if it.text.startswith("index ")], doubt)
                self.files[-1] = self.files[-1]._replace(notes=(moves[path],))
            else:
                self._add_file(path, lines, doubt)

    def _add_file(self, path: str, patch: Sequence[PatchLine], doubt: Message | None) -> None:
        lines, notes, blob = self.lines, list[Message](), ""
        lines += [Line("gap")] * bool(self.files)
        start, old, new, added, removed = len(lines), 0, 0, 0, 0
        lines.append(Line("file", path))
        for role, text in patch:
            if role == "same":
                lines.append(Line(role, text[1:], new))
                old, new = old + 1, new + 1
            elif role == "added":
                if lines[-1].kind not in ("added", "removed", "unended"):
                    self._runs.append(len(lines))
                lines.append(Line(role, text[1:], new))
                new, added = new + 1, added + 1
            elif role == "removed":
                if lines[-1].kind != "removed":
                    self._runs.append(len(lines))
                lines.append(Line(role, text[1:], old))
                old, removed = old + 1, removed + 1
            elif role == "hunk" and (found := _HUNK.match(text)):
                old, new = int(found[1]), int(found[2])
                lines += [Line(role, found[3])] * (len(lines) > start + 1)
                self.hunks.append(len(lines))
            elif text.startswith("\\"):
                lines += [Line("unended")] * (msg("link") not in notes)
            elif text.startswith("index "):
                blob = text.partition("..")[2].partition(" ")[0]
            else:
                notes += (note for prefix, note in _NOTES.items() if text.startswith(prefix))
        if added and added == removed and _looks_unchanged(patch):
            notes.append(msg("only invisible changes"))
        digest = blob or hashlib.sha256("".join(text for _, text in patch).encode()).hexdigest()
        self.files.append(File(start, path, added, removed, (*notes,), digest, doubt))

    def file_at(self, index: int) -> int:
        """The place in `files` of the one that holds this line. Above them all, of the first."""
        return max(bisect_right(self.files, index, key=lambda it: it.start) - 1, 0)

    def lines_of(self, file: int) -> range:
        """Below its heading."""
        stop = self.files[file + 1].start - 1 if file + 1 < len(self.files) else len(self.lines)
        return range(self.files[file].start + 1, stop)

    def hunk_at(self, index: int) -> int:
        """The first line of the hunk that holds this line of code."""
        return self.hunks[bisect_right(self.hunks, index) - 1]

    def first_changes(self) -> list[int]:
        """The first changed line of each hunk."""
        places = (bisect_right(self._runs, start - 1) for start in self.hunks)
        return [self._runs[place] for place in places if place < len(self._runs)]

    def changed_words(self, index: int) -> Spans:
        """Where an added or removed line differs from its counterpart. Empty if it has none."""
        if index not in self._words:
            removed, added = self._run_at(index)
            if max(len(removed), len(added)) <= MOST_PAIRED:
                self._pair(removed, added)
            else:
                place = index - (removed.start if index in removed else added.start)
                self._pair(removed[place : place + 1], added[place : place + 1])
        return self._words.setdefault(index, [])

    def _run_at(self, index: int) -> tuple[range, range]:
        """Its removed lines, and its added ones."""
        lines, start = self.lines, self._runs[bisect_right(self._runs, index) - 1]
        rest = range(
            start, len(lines) if start == self._runs[-1] else self._runs[bisect_right(self._runs, index)]
        )
        middle = start + bisect_right(rest, False, key=lambda at: lines[at].kind != "removed")
        first = middle + (middle < len(lines) and lines[middle].kind == "unended")
        stop = first + bisect_right(range(first, rest.stop), False, key=lambda at: lines[at].kind != "added")
        return range(start, middle), range(first, stop)

    def _pair(self, removed: range, added: range) -> None:
        """Each removed line goes with the next added line that is like it."""
        self._words |= {index: [] for index in (*removed, *added)}
        for old in removed:
            for place, new in enumerate(added):
                if spans := _differences(self.lines[old].text, self.lines[new].text):
                    self._words[old], self._words[new] = spans
                    added = added[place + 1 :]
                    break

    def matching(self, query: str, among: Iterable[int]) -> Iterator[int]:
        """Capitals count only if the query has one."""
        lines, is_exact = self.lines, query != query.lower()
        for index in among:
            kind, text, _ = lines[index]
            if query in (text if is_exact else text.lower()) and kind != "hunk":
                yield index


def _moves(files: Sequence[tuple[str, Sequence[PatchLine]]]) -> dict[str, Message]:
    """Git shows a file that only moved as deleted and new. These get a note instead of their lines."""
    deleted, made = {}, {}
    for path, lines in files:
        header = "\n".join(it.text for it in lines[:2])
        if lines[2:] and (found := _CAME_OR_WENT.fullmatch(header)):
            change, mode, before, after = found.groups()
            if change == "new":
                made[mode, after] = path
            else:
                deleted[mode, before] = path
    notes = {}
    for content in deleted.keys() & made.keys():
        notes[made[content]] = msg("moved from {path}", path=deleted[content])
        notes[deleted[content]] = msg("moved to {path}", path=made[content])
    return notes


def _looks_unchanged(patch: Sequence[PatchLine]) -> bool:
    """Both sides are drawn alike, as when only line ends or tabs have changed."""
    before = (text[1:] for role, text in patch if role in ("same", "removed"))
    after = (text[1:] for role, text in patch if role in ("same", "added"))
    return all(old == new for old, new in zip(before, after, strict=True))


def places_of(query: str, text: str) -> Spans:
    """Where `Diff.matching` finds it."""
    flags = re.IGNORECASE if query == query.lower() else 0
    return [found.span() for found in re.finditer(re.escape(query), text, flags)] if query else []


def _differences(old: str, new: str) -> tuple[Spans, Spans] | None:
    """None if the two have little in common, since marking nearly every word helps nobody."""
    if max(len(old), len(new)) > LONGEST_COMPARED or not (old.strip() and new.strip()):
        return None
    words = _WORD.findall(old), _WORD.findall(new)
    matcher = SequenceMatcher(None, *words, autojunk=False)
    if matcher.quick_ratio() < ALIKE:
        return None
    changes = [it for it in matcher.get_opcodes() if it[0] != "equal"]
    before = _spans(words[0], [(it[1], it[2]) for it in changes])
    after = _spans(words[1], [(it[3], it[4]) for it in changes])
    kept = len(old.strip()) - sum(len(old[start:stop].strip()) for start, stop in before)
    return (before, after) if 2 * kept >= ALIKE * (len(old.strip()) + len(new.strip())) else None


def _spans(words: list[str], changed: Spans) -> Spans:
    """From places among the words to places in the line. A single space does not part two spans."""
    offsets, spans = [0, *accumulate(map(len, words))], Spans()
    for first, last in changed:
        if first < last and spans and offsets[first] - spans[-1][1] == 1 and words[first - 1] == " ":
            spans[-1] = spans[-1][0], offsets[last]
        elif first < last:
            spans.append((offsets[first], offsets[last]))
    return spans
