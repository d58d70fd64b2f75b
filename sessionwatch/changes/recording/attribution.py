"""Shares out the difference between two restore points among those who made it.

Each changed file gets a history: its writes in order, each with its writer and, where we saw it, what the
file then held. Trees are composed from those, so that each Change holds one owner's lines and no others.
"""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

from sessionwatch.agents.windows import fingerprint
from sessionwatch.changes.recording.timeline import Party, Writers
from sessionwatch.journal.changes import MAX_FILES, Certainty, Change, ChangedFile, Owner
from sessionwatch.model.saving import FILE_CLOCK_LAG
from sessionwatch.restore.comparing import read_blobs, steps_between, versions_in
from sessionwatch.restore.process import FileStep, Version, folders_of
from sessionwatch.restore.store import RestorePoints
from sessionwatch.system import git
from sessionwatch.system.writes import Content, Write, changed_at

MAX_MERGED_FILES = 200
"""No more than these are read from the project's commits. Further ones count as mixed."""
MAX_WIPED_FILES = 200
LATER = Party(Owner(), Certainty.DOUBTFUL)
"""Stands for the writes that are left to the next stretch."""
_LFS_POINTER = b"version https://git-lfs"


class Stretch(NamedTuple):
    """The time between two restore points."""

    before: str
    after: str
    since: float
    """When the first point was begun. Earlier writes are in it."""
    scanned_at: float
    """When the second was begun. Later writes may or may not be in it."""
    ended_at: float
    """When the second was ready. Later writes are not in it."""
    until: float
    """The writes from here on are left to the next stretch, since their owner is not yet known."""


class _Edit(NamedTuple):
    """A write to one file, or several in a row by one party."""

    at: float
    party: Party
    content: bytes | str | Content = Content.UNKNOWN
    """What it left. A string names a point that holds it."""
    call: str = ""


class Attribution:
    """Works out one stretch. It blocks, and raises StoreError."""

    def __init__(
        self, points: RestorePoints, stretch: Stretch, writers: Writers, seen: Mapping[str, list[Write]]
    ) -> None:
        """`seen` is from the `WriteLog`."""
        self._points, self._stretch, self._writers, self._seen = points, stretch, writers, seen
        self._blobs_read = 0

    def changes(self, steps: Sequence[FileStep], arrivals: Sequence[git.Arrival]) -> tuple[list[Change], str]:
        """In order, and the tree that they lead to: the second point, less what is left to later."""
        histories = {step.path: self._history(step, arrivals) for step in steps}
        histories |= self._wiped(self._seen.keys() - histories.keys())
        layers, tree = _in_layers(histories, self._writers.other), self._stretch.before
        changes: list[Change] = []
        for number, (party, edits) in enumerate(layers, 1):
            if party == LATER:
                return changes, tree
            files = {path: _source(edit.content) for path, edit in edits.items()}
            after = self._stretch.after if number == len(layers) else self._points.compose(tree, files)
            calls = {path: edit.call for path, edit in edits.items()}
            changes += filter(None, [change_between(self._points, tree, after, party, calls)])
            tree = after
        return changes, self._stretch.after

    def _wiped(self, unchanged: Collection[str]) -> Iterator[tuple[str, list[_Edit]]]:
        """Files that are alike in both points only because the agent took away what someone had written."""
        root, seen = self._points.project, self._seen
        rewritten = (path for path in sorted(unchanged) if len(seen[path]) > 1)
        found = (path for path in rewritten if _ends_others_work([self._edit(path, it) for it in seen[path]]))
        if not (contested := list(islice(found, MAX_WIPED_FILES))):
            return
        with self._points.reading(self._stretch.after) as repository:
            versions = versions_in(repository, self._stretch.after, contested)
        for path in contested:
            if (version := versions.get(path)) or _would_be_recorded(root, path):
                history = self._history(FileStep(path, version, version), ())
                if _ends_others_work(history):
                    yield path, history

    def _history(self, step: FileStep, arrivals: Sequence[git.Arrival]) -> list[_Edit]:
        """One edit for each run of writes by one party. The last leaves the file as the stretch does."""
        stretch = self._stretch
        edits = sorted(self._edits(step), key=lambda it: it.at)
        if len({it.party for it in edits}) > 1:
            edits = self._effective(edits, step)
        edits[-1] = edits[-1]._replace(content=stretch.after)
        history = _told_apart(edits)
        brought = [it for it in arrivals if step.path in it.files]
        if brought and (own := [it for it in history if not it.party.is_other and it.party != LATER]):
            found = self._around_arrivals(step, own[0], brought) if len(history) == 1 else None
            party = LATER if history[-1].party == LATER else Party(own[-1].party.owner, Certainty.MIXED)
            return found or [own[-1]._replace(party=party, content=stretch.after)]
        return history

    def _edits(self, step: FileStep) -> list[_Edit]:
        """From file events, the file's own time, and the file tools that name it. There is at least one."""
        stretch, path = self._stretch, step.path
        earliest = stretch.since - FILE_CLOCK_LAG
        writes = [it for it in self._seen.get(path, ()) if earliest <= it.at <= stretch.ended_at]
        is_watched = bool(writes)
        if not (step.new or (writes and writes[-1].content is Content.GONE)):  # it went with its folder
            written_at = writes[-1].at if writes else earliest
            moves = (it for folder in folders_of(path) for it in self._seen.get(folder, ()))
            writes += [it for it in moves if it.content is Content.GONE and it.at >= written_at][:1]
        last = changed_at(self._points.project / path) if writes else self._last_write(path)
        if last is not None and last <= stretch.ended_at and all(last > it.at for it in writes):
            writes.append(Write(last))
        calls = [
            it for it in self._writers.file_calls(path) if stretch.since <= it.start <= stretch.scanned_at
        ]
        for call in calls:
            if not any(call.start - FILE_CLOCK_LAG <= it.at <= call.end for it in writes):
                writes.append(Write(min(call.end, stretch.ended_at)))
        edits = [self._edit(path, it) for it in writes]
        if calls and not is_watched:
            edits += self._found_by_tools(step)
        if not edits and last is not None:  # it has been written again, which hides the write that we want
            party, label = self._writers.of(path, last)
            party = party if party.is_other else Party(party.owner, Certainty.DOUBTFUL)
            return [_Edit(last, party, call=label)]
        return edits or [_Edit(stretch.since, self._writers.other)]

    def _edit(self, path: str, write: Write) -> _Edit:
        party, call = (LATER, "") if write.at >= self._stretch.until else self._writers.of(path, write.at)
        return _Edit(write.at, party, write.content, call)

    def _last_write(self, path: str) -> float | None:
        """A file that was deleted, or moved with its folder, has no time of its own. Its folder has."""
        times = (changed_at(self._points.project / it) for it in (path, *folders_of(path), ""))
        return next((at for at in times if at and at >= self._stretch.since - FILE_CLOCK_LAG), None)

    def _found_by_tools(self, step: FileStep) -> Iterator[_Edit]:
        """Someone else has been at a file if a file tool found it other than the agent had left it."""
        before, since = self._read(step.old), self._stretch.since
        expected = fingerprint(before) if isinstance(before, bytes) else None
        for call in self._writers.file_calls(step.path):
            if since <= call.start <= self._stretch.scanned_at:
                # A new file in a new folder is never watched, and its formatter is no stranger.
                is_own = step.old is None and self._writers.ran_a_command(since, call.start)
                if call.found not in (None, expected) and not is_own:
                    yield _Edit(call.start - FILE_CLOCK_LAG, self._writers.other)
                expected, since = call.left, call.end

    def _effective(self, edits: list[_Edit], step: FileStep) -> list[_Edit]:
        """Without the writes that changed nothing, as an editor's save may, or that came too late."""
        held, after, found = self._read(step.old), self._read(step.new), list[_Edit]()
        for edit in edits:
            if edit.at > self._stretch.scanned_at and held == after:
                break
            if edit.content is Content.UNKNOWN or edit.content != held:
                found.append(edit)
                held = edit.content if not isinstance(edit.content, str) else Content.UNKNOWN
        while (
            len(found) > 1
            and found[-1].content not in (after, Content.UNKNOWN)
            and found[-1].at > self._stretch.scanned_at
        ):
            found.pop()
        return found or edits[-1:]

    def _around_arrivals(
        self, step: FileStep, own: _Edit, arrivals: Sequence[git.Arrival]
    ) -> list[_Edit] | None:
        """The agent's edits before and after each merge, and between them what that brought in."""
        history: list[_Edit] = []
        held: bytes | str | Content = self._stretch.before
        for arrival in arrivals:
            old, new = (self._committed(blob, step) for blob in arrival.files[step.path])
            if Content.UNKNOWN in (old, new) or (old != held and not arrival.is_complete):
                return None
            history += [own._replace(content=old)] * (old != held)
            history.append(_Edit(own.at, self._writers.other, new))
            held = new
        return history + [own] * (held != self._stretch.after)

    def _committed(self, blob: str | None, step: FileStep) -> bytes | str | Content:
        """A version from the project's commits, as the working tree would hold it."""
        sides = {self._stretch.before: step.old, self._stretch.after: step.new}
        for tree, version in sides.items():
            if blob == (version and version.blob):
                return tree
        if blob is None:
            return Content.GONE
        self._blobs_read += 1
        content = git.read_blob(self._points.project, blob) if self._blobs_read <= MAX_MERGED_FILES else None
        if content is None or content.startswith(_LFS_POINTER):
            return Content.UNKNOWN
        known = {tree: it for tree, version in sides.items() if isinstance(it := self._read(version), bytes)}
        if b"\r\n" not in content and any(b"\r\n" in it and b"\0" not in it for it in known.values()):
            content = content.replace(b"\n", b"\r\n")
        return next((tree for tree, it in known.items() if it == content), content)

    def _read(self, version: Version | None) -> bytes | Content:
        with self._points.reading() as repository:
            return b"".join(read_blobs(repository, [version])) if version else Content.GONE


def _ends_others_work(edits: Sequence[_Edit]) -> bool:
    return not edits[-1].party.is_other and any(it.party.is_other for it in edits)


def _would_be_recorded(root: Path, path: str) -> bool:
    """For a file that came and went between two points. An editor's hidden and backup files do that too."""
    name = os.path.basename(path)
    if name.startswith((".", "#")) or name.endswith("~") or os.path.lexists(root / path):
        return False
    return git.git_folder(root) is not None and not git.is_ignored(root, path)


def _told_apart(edits: Sequence[_Edit]) -> list[_Edit]:
    """One edit for each run of a party's writes. A run whose result we did not see is mixed with the next."""
    history: list[_Edit] = []
    for party, group in groupby(edits, lambda it: it.party):
        run = list(group)
        edit = run[-1]._replace(at=run[0].at, call=next((it.call for it in reversed(run) if it.call), ""))
        if history and history[-1].content is Content.UNKNOWN:
            unseen = history.pop()
            edit = edit._replace(
                at=unseen.at, party=_both(unseen.party, party), call=edit.call or unseen.call
            )
        history.append(edit)
    return history


def _both(first: Party, second: Party) -> Party:
    if second == LATER:  # the next stretch would take the first one's lines for the second's
        return first if first.is_other else LATER
    if first.owner == second.owner:  # a background job had a part in it
        return Party(
            first.owner, Certainty.MIXED if first.certainty is Certainty.MIXED else Certainty.DOUBTFUL
        )
    return Party(first.owner if second.is_other else second.owner, Certainty.MIXED)


def _in_layers(histories: Mapping[str, list[_Edit]], other: Party) -> list[tuple[Party, dict[str, _Edit]]]:
    """As few layers as keep each file's edits in order, each of one party. Other people's come first."""
    edits = sorted((it for history in histories.values() for it in history), key=lambda it: it.at)
    parties = dict.fromkeys([other, *(it.party for it in edits if it.party != LATER)])
    layers: list[tuple[Party, dict[str, _Edit]]] = [(party, {}) for party in parties]
    later: dict[str, _Edit] = {}
    for path, history in histories.items():
        index = 0
        for edit in history:
            if edit.party == LATER:
                later[path] = edit
                continue
            index = next((at for at in range(index, len(layers)) if layers[at][0] == edit.party), len(layers))
            layers += [(edit.party, {})] * (index == len(layers))
            layers[index][1][path] = edit
    return [layer for layer in (*layers, (LATER, later)) if layer[1]]


def _source(content: bytes | str | Content) -> bytes | str | None:
    return None if isinstance(content, Content) else content


def changed_files(points: RestorePoints, before: str, after: str) -> list[FileStep]:
    if before == after:
        return []
    with points.reading(before, after) as repository:
        return steps_between(repository, before, after)


def change_between(
    points: RestorePoints, before: str, after: str, party: Party, calls: Mapping[str, str]
) -> Change | None:
    changed = points.changes(before, after)
    listed = tuple(ChangedFile(it.path, it.added, it.removed) for it in changed[:MAX_FILES])
    named = {it.path: calls[it.path] for it in listed if calls.get(it.path)}
    return Change(points.project, before, after, *party, listed, len(changed), named) if changed else None
