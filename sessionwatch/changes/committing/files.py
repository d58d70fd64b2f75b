"""The files that a commit is made from: what each went through, what HEAD holds, and what is in git already.

Restore points hold files as they lie in the working tree, and git holds them filtered. Here HEAD's files are
brought into the store in their working form, so that undo's merge can put recorded edits onto them.
"""

import os
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from sessionwatch.changes.committing.git_writer import FILE, FOLDER, LINK, PROGRAM, SUBMODULE, Checkout, Entry
from sessionwatch.journal.archive import entries_in
from sessionwatch.journal.changes import Change
from sessionwatch.journal.entries import JournalEntry
from sessionwatch.journal.history import history_of
from sessionwatch.journal.records import Judged
from sessionwatch.journal.turns import read_turns, turn_entries
from sessionwatch.restore.comparing import raw_steps, read_blobs
from sessionwatch.restore.disk import Disk
from sessionwatch.restore.left_out import covering
from sessionwatch.restore.merging import merge_steps
from sessionwatch.restore.process import FileStep, Version, folders_of, split_records
from sessionwatch.restore.repository import Repository

MAX_COMMITS = 300
"""How many of the latest commits are searched for work that is in git already."""
CLOCKS_DIFFER_BY = 86400
_MODES = (FILE, PROGRAM, LINK)
_FILTERING = ("filter", "ident", "working-tree-encoding")


class Edit(NamedTuple):
    """What one Change did to one file."""

    number: int
    """The Change's place in the history."""
    old: Version | None
    new: Version | None


class EditedFile(NamedTuple):
    """A file with some edits made on it."""

    version: Version | None
    lacked_lines: bool = False
    """Some of what they delete was not there."""


class FileCommit(NamedTuple):
    """What a commit did to one file."""

    hash: str
    at: int
    old: Entry | None
    new: Entry | None


class CommitFiles:
    """The history of one folder beside its checkout. The caller holds the store's lock.

    Paths start at the checkout's top. With `runs_filters` off, no program of the user's is started.
    """

    def __init__(
        self, project: Path, store: Repository, history: Sequence[Change], *, runs_filters: bool
    ) -> None:
        self._project, self.store, self._runs_filters = project, store, runs_filters
        self.checkout = checkout = Checkout(history[0].root)
        self.history, self._disk = history, Disk(checkout.top)
        self.prefix = "".join(f"{name}/" for name in history[0].root.relative_to(checkout.top).parts)
        self.edits = defaultdict[str, list[Edit]](list)
        """For each file, oldest first."""
        for number, (name, old, new) in raw_steps(store, [it.span for it in history]):
            self.edits[self.prefix + name].append(Edit(number, old, new))
        self.commit = checkout.head()
        self.entries: dict[str, Entry] = {}
        self.staged: dict[str, Entry] = {}
        self.head: dict[str, Version | None] = {}
        """The files that `load` has read, and that can be committed."""
        self.foreign: list[str] = []
        """Those that belong to a submodule, or to another repository inside this one."""
        self._attributes: dict[str, dict[str, str]] = {}
        self._trees = [tree for change in self.history for tree in change.span]
        self._texts: dict[str, bytes] = {}

    def load(self, numbers: Collection[int]) -> None:
        """Reads HEAD's side of the files that these Changes touch."""
        self._forget_unrecorded(numbers)
        paths = {path for path, edits in self.edits.items() if any(it.number in numbers for it in edits)}
        folders = {folder for path in paths for folder in folders_of(path)}
        found = self.checkout.entries(self.commit, paths | folders, "-t")
        replaced = [path for path in paths if path in found and found[path].mode == FOLDER]
        found |= self.checkout.entries(self.commit, replaced, "-r")
        self.entries = {path: it for path, it in found.items() if it.mode in _MODES}
        foreign = {path for path, it in found.items() if it.mode == SUBMODULE}
        foreign |= {it for it in folders if os.path.lexists(self.checkout.top / it / ".git")}
        self.foreign = sorted(path for path in paths if not foreign.isdisjoint((path, *folders_of(path))))
        paths -= {*self.foreign, *self.checkout.hidden(paths)}
        paths -= self.checkout.ignored(
            [it for it in paths - self.entries.keys() if not self._is_beyond_link(it)]
        )
        self._attributes, self.staged = self.checkout.attributes(paths), self.checkout.staged(paths)
        wanted = (
            it for path in paths for it in self.edits[path] if it.number in numbers or self._converts(path)
        )
        self.texts(version for edit in wanted for version in edit[1:])
        blobs = self.checkout.read(self.entries[path].blob for path in paths & self.entries.keys())
        self.head = {path: self._imported(path, self.entries.get(path), blobs) for path in sorted(paths)}

    def _forget_unrecorded(self, numbers: Collection[int]) -> None:
        """A file that a point left out, such as one that grew too large, only seems to come or go."""
        sides = defaultdict[str, dict[str, Edit]](dict)
        for path, edit in ((path, it) for path, edits in self.edits.items() for it in edits):
            if edit.number in numbers and not (edit.old and edit.new):
                sides[self.history[edit.number].span[bool(edit.old)]][path.removeprefix(self.prefix)] = edit
        for tree, edits in sides.items():
            for name in covering(self.store, tree, edits):
                self.edits[self.prefix + name].remove(edits[name])

    def _is_beyond_link(self, path: str) -> bool:
        return any(os.path.islink(self.checkout.top / folder) for folder in folders_of(path))

    def _is_filtered(self, path: str) -> bool:
        return any(self._attributes[path].get(name, "unset") != "unset" for name in _FILTERING)

    def _converts(self, path: str) -> bool:
        """Whether git may change the file's bytes on the way in, if only its line endings."""
        attributes = self._attributes[path]
        text = attributes.get("text", attributes.get("crlf"))
        is_text = text != "unset" and bool(
            text or "eol" in attributes or self.checkout.is_on("core.autocrlf")
        )
        return is_text or self._is_filtered(path)

    def _imported(self, path: str, entry: Entry | None, blobs: Mapping[str, bytes]) -> Version | None:
        """One of git's versions of a file, as the working tree would have held it."""
        if entry is None or entry.mode not in _MODES:
            return None
        content = blobs[entry.blob]
        if entry.mode != LINK and self._converts(path):
            recorded = list(self.texts(it for edit in self.edits[path] for it in edit[1:]).values())
            if self._is_filtered(path) and self._runs_filters:
                # A filter can drop things, such as a notebook's outputs, that no checkout would bring back.
                same = (it for it in recorded if self.checkout.blob_of(path, it) == entry.blob)
                content = next(same, None) or self.checkout.to_working(path, entry.blob)
            elif b"\r" in content and self._attributes[path].get("text") != "set":
                self._attributes[path] = {"text": "unset"}  # git leaves alone a file that has such endings
            elif recorded and b"\r\n" in recorded[-1] and b"\0" not in content:
                same = (it for it in recorded if it.replace(b"\r\n", b"\n") == content)
                content = next(same, None) or content.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
        self._texts[blob := self.store.write_blob(content)] = content
        return Version.from_git(blob, entry.mode)

    def needs_filters(self, path: str, content: bytes) -> bool:
        """Whether this content must go through `git add`'s conversions."""
        return self._is_filtered(path) or (self._converts(path) and b"\r" in content)

    def texts(self, versions: Iterable[Version | None]) -> dict[str, bytes]:
        """Their contents by blob, read at most once."""
        asked = {it.blob: it for it in versions if it}
        if unread := {blob: it for blob, it in asked.items() if blob not in self._texts}:
            self._texts.update(zip(unread, read_blobs(self.store, unread.values()), strict=True))
        return {blob: self._texts[blob] for blob in asked}

    def text(self, version: Version | None) -> bytes:
        return self.texts([version])[version.blob] if version else b""

    def working(self, path: str) -> bytes | None:
        """What the working tree holds now, under exactly this spelling."""
        file = self.checkout.top / path
        if not self._disk.may_have(path):
            return None
        try:
            if file.is_symlink():
                return os.readlink(bytes(file))
            return file.read_bytes() if file.is_file() else None
        except OSError:
            return None

    def put(self, path: str, base: Version | None, edits: Iterable[Edit]) -> EditedFile | None:
        """None is a conflict."""
        name = path.removeprefix(self.prefix)
        steps = [FileStep(name, it.old, it.new) for it in edits]
        if not steps:
            return EditedFile(base)
        merged = merge_steps(self.store, steps, {name: base} if base else {}, self._trees)
        was_absent = steps[0].old not in (None, base) and base in (None, steps[-1].new)
        return (
            None
            if merged.conflicts
            else EditedFile(merged.versions[name], was_absent or bool(merged.missing.get(name)))
        )

    def in_git(self, paths: Collection[str], numbers: Collection[int]) -> set[tuple[str, int]]:
        """The edits of these files and Changes that a commit which HEAD leads to has taken.

        HEAD alone cannot tell, since later commits may have rewritten those lines.
        """
        began_at, ours = self._past
        made = self._commits(paths, min((began_at[it] for it in numbers), default=0))
        others = [it for commits in made.values() for it in commits if it.hash not in ours]
        blobs = self.checkout.read(entry.blob for it in others for entry in (it.old, it.new) if entry)
        found: set[tuple[str, int]] = set()
        for path, commit in ((path, it) for path, commits in made.items() for it in commits):
            edits = [it for it in self.edits[path] if it.number in numbers and (path, it.number) not in found]
            if commit.hash in ours:
                taken = [it for it in edits if self.history[it.number].span in ours[commit.hash]]
            elif taken := [it for it in edits if began_at[it.number] < commit.at + 1]:
                old, new = (self._imported(path, it, blobs) for it in (commit.old, commit.new))
                taken = list(self._taken(path, taken, old, new))
            found.update((path, it.number) for it in taken)
        return found

    @cached_property
    def _past(self) -> tuple[list[float], dict[str, set[tuple[str, ...]]]]:
        """When the run or turn of each Change began, and the spans in each commit that we have made."""
        runs, starts, ours = (
            history_of(self._project),
            dict[object, float](),
            defaultdict[str, set[tuple[str, ...]]](set),
        )
        judged: list[JournalEntry] = []
        for run in {it.owner.run for it in self.history if it.owner.run}:
            lines = runs.lines_of(run)
            starts.update((run, it.at) for it in entries_in(lines[:1]))
            judged += entries_in([line for line in lines if b'"spans": ' in line])
        if any(it.owner.turn for it in self.history):
            judged += (entries := turn_entries(self._project))
            starts |= {turn.number: turn.at for turn in read_turns(entries)}
        for record in (it.read(Judged) for it in judged):
            if record and record.commit:
                ours[record.commit].update(record.spans)
        return [starts.get(it.owner.turn or it.owner.run, it.at) for it in self.history], ours

    def _taken(
        self, path: str, edits: list[Edit], old: Version | None, new: Version | None
    ) -> Iterator[Edit]:
        """Those of `edits` that a commit took when it changed the file from `old` to `new`."""
        blobs = [it and it.blob for edit in self.edits[path] for it in edit[1:]]
        if new is None or new.blob in blobs:  # it took the file as it stood at some moment
            since = blobs.index(old and old.blob) if (old and old.blob) in blobs else 0
            moments = (at for at, blob in enumerate(blobs) if at >= since and blob == (new and new.blob))
            yield from (it for it in self.edits[path][: (next(moments, 0) + 1) // 2] if it in edits)
            return
        for _, group in groupby(edits, lambda it: self.history[it.number].owner):
            own = list(group)
            if self._holds(path, new, own) and not self._holds(path, old, own):
                yield from own

    def _holds(self, path: str, version: Version | None, edits: list[Edit]) -> bool:
        """Whether they can be taken out of it, and give it again when they are put back."""
        without = self.put(path, version, (Edit(it.number, it.new, it.old) for it in reversed(edits)))
        if without is None or without.lacked_lines or without.version == version:
            return False
        again = self.put(path, without.version, edits)
        return again is not None and again.version == version

    def _commits(self, paths: Collection[str], since: float) -> dict[str, list[FileCommit]]:
        """For each of these files, oldest first."""
        made = defaultdict[str, list[FileCommit]](list)
        if not (self.commit and paths):
            return made
        options = (
            "-z",
            "--raw",
            "--root",
            "--no-abbrev",
            "--no-renames",
            "--no-relative",
            "--no-color",
            "--no-notes",
        )
        window = (
            f"--max-count={MAX_COMMITS}",
            f"--max-age={int(min(since, time.time()) - CLOCKS_DIFFER_BY)}",
            "--reverse",
            "--format=%H %ct",
        )
        records, commit, at = (
            split_records([self.checkout.run("log", *options, *window, self.commit, "--")]),
            "",
            "",
        )
        for record in (it.lstrip("\n") for it in records):
            if not record.startswith(":"):
                commit, at = record.split(" ")
            elif (path := next(records)) in paths:
                old, new = sides_of(record)
                if all(it is None or it.mode in _MODES for it in (old, new)):
                    made[path].append(FileCommit(commit, int(at), old, new))
        return made


def sides_of(header: str) -> tuple[Entry | None, Entry | None]:
    """Before and after, from a line of git's raw diff."""
    old_mode, new_mode, old, new, _ = header.rpartition(":")[2].split(" ")
    return (Entry(old_mode, old) if int(old_mode) else None, Entry(new_mode, new) if int(new_mode) else None)
