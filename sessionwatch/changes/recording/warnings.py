"""What a task did to the tree that the user should look at. It goes in the report, and decides nothing.

Ignored files and those over 20 MB are in no Change. `RestorePoints.left_out` lists them.
"""

import difflib
import os
import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from sessionwatch.changes.recording.timeline import Writers
from sessionwatch.journal.changes import Change, Owner, OwnerKind
from sessionwatch.model.text import Message, msg
from sessionwatch.restore.comparing import read_blobs, versions_in
from sessionwatch.restore.process import FileStep, Version
from sessionwatch.restore.store import RestorePoints
from sessionwatch.system import git
from sessionwatch.system.writes import changed_at

MAX_COMPARED = 100
"""Files of one Change."""
MAX_COMPARED_BYTES = 1 << 20
MAX_IGNORED = 500
_LINES_TRIED = 20
_ALIKE = 0.7
_RECIPES = {
    "make": ("Makefile", "makefile", "GNUmakefile"),
    "just": ("justfile", "Justfile"),
    "tox": ("tox.ini",),
    "nox": ("noxfile.py",),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("package.json",)),
}
"""Where the script is that these programs run."""
_TEST_FILE = (
    r"(?i:(?:^|/)(?:tests?|specs?|__tests__)/|(?:^|/)(?:test_[^/]*|tests\.py)$|[._-](?:test|spec)s?\.\w+$)"
    r"|Tests?\.\w+$"
)
_SKIPS = (
    rb"(?:unittest|pytest|mark)\.(?:skip|xfail|expectedFailure)|@skip|\.skipTest\("
    rb"|\b(?:it|test|describe|context|suite|this)\.(?:skip|fixme|only)\b|\bx(?:it|test|describe)\b ?[('\"]"
    rb"|\b[tb]\.Skip(?:f|Now)?\(|#\[ignore|@(?:Disabled|Ignore)\b|\[Ignore|\bSkip ?= ?\""
    rb"|markTestSkipped|GTEST_SKIP|\bDISABLED_|XCTSkip|(?m:^\s*skip(?: ['\"]|$))"
)
"""How the usual test frameworks switch a test off."""
_GENERATED = (
    r"(?i)\.(?:log|py[co]|[oad]|so|dll|exe|class|out|tmp|sw.|pid|lock|map|tsbuildinfo|lcov|prof)$"
    r"|-(?:wal|shm|journal)$|cache|coverage|junit|\.DS_Store$|-env\.d\.ts$|(?:^|/)\.(?:claude|codex|beads)/"
)
"""Ignored files that programs rewrite all the time."""


class Concern(NamedTuple):
    """A warning that is still to be journaled."""

    about: str
    """Its kind, such as `test-skipped`. `report --json` shows it."""
    file: str
    """Relative to the project."""
    text: Message
    owner: Owner


def ignored_files(points: RestorePoints, tree: str) -> list[str]:
    """Those that a person may have written, such as `.env`. No restore point has a copy of them."""
    paths = (it.path for it in points.left_out(tree) if it.why == "ignored" and not it.path.endswith("/"))
    kept = [it for it in paths if not re.search(_GENERATED, it)][:MAX_IGNORED]
    return [it for it in kept if os.path.isfile(points.project / it)]


def overwritten(ignored: Sequence[str], writers: Writers, project: Path, since: float) -> Iterator[Concern]:
    for path in ignored:
        at = changed_at(writers.root / path) or 0
        if at >= since and not any(it.start <= at <= it.end for it in writers.timeline.commands):
            party, file = writers.of(path, at)[0], os.path.relpath(writers.root / path, project)
            if not party.is_other:
                text = msg(
                    "{file} was overwritten. Git ignores it, so undo has no copy: "
                    "get it back from a backup or your editor's history",
                    file=file,
                )
                yield Concern("ignored-overwritten", file, text, party.owner)


class Inspection:
    """Looks at one Change of a task. It blocks, and raises StoreError."""

    def __init__(self, change: Change, project: Path, task: str, lists: Collection[Path]) -> None:
        """`task` is what the user would call it in a command. `lists` are the progress files."""
        self._change, self._project, self._task = change, project, task
        self._points = RestorePoints(change.root)
        steps = self._points.steps(*change.span)
        moves = _moves(steps)
        self._deleted = {it.path for it in steps if it.new is None} - moves.keys()
        skipped = {self._points.name_of(it) for it in lists}
        texts = ((it.path, moves.get(it.path, it.path)) for it in change.files if it.added is not None)
        now_at = dict([it for it in texts if skipped.isdisjoint(it)][:MAX_COMPARED])
        self._before = self._contents(change.before, [*now_at])
        after = self._contents(change.after, [*{*now_at.values()}])
        self._after = {path: after[new] for path, new in now_at.items() if new in after}
        """By the path that a file had before, so that a moved one is compared with itself."""

    def weakened_checks(self, check: str | None) -> Iterator[Concern]:
        """What could make a check pass for the wrong reason."""
        words = {os.path.normpath(word) for word in re.findall(r"[^\s;&|()<>'\"=]+", check or "")}
        scripts = words.union(*(_RECIPES.get(word, ()) for word in words))
        for path in sorted(self._before.keys() | self._deleted):
            file, is_test = self._name(path), re.search(_TEST_FILE, path)
            before, after = (len(re.findall(_SKIPS, it.get(path, b""))) for it in (self._before, self._after))
            if file in scripts:
                text = msg("{file}, which the check uses, was changed", file=file)
                yield Concern("check-script", file, text, self._change.owner)
            elif is_test and path in self._deleted:
                yield self._concern("tests-deleted", path, msg("the test file {file} was deleted", file=file))
            elif (is_test or path.endswith(".rs")) and after > before:
                yield self._concern("test-skipped", path, msg("a test in {file} is now skipped", file=file))

    def wiped_work(self, earlier: Sequence[Change], head: str | None) -> Iterator[Concern]:
        """Files that have lost all that an earlier task, or the user since commit `head`, had added to them.

        Lines that were reworded or moved are not lost.
        """
        added = set[bytes]().union(
            *(_lines(it) - _lines(self._before.get(path)) for path, it in self._after.items())
        )
        shrunk = [
            path for path, it in self._before.items() if _lines(it) - _lines(self._after.get(path)) - added
        ]
        committed = git.committed_files(self._change.root, shrunk, head) if head else {}
        for path in shrunk:
            before, after, file = _lines(self._before[path]), _lines(self._after.get(path)), self._name(path)
            by_task = self._added_by_tasks(path, earlier)
            shares = [
                ("work-wiped", it) for keys, it in by_task.items() if not {*keys} & {*self._change.owner.keys}
            ]
            if path in committed:
                shares.append(("edit-wiped", before.difference(_lines(committed[path]), *by_task.values())))
            for about, lines in shares:
                if _are_lost(lines & before, after | added, after - before):
                    text = msg("an earlier task's work in {file} was wiped", file=file)
                    if about == "edit-wiped":
                        text = msg("an uncommitted edit of {file} was wiped", file=file)
                    yield self._concern(about, path, text)

    def _added_by_tasks(self, path: str, earlier: Sequence[Change]) -> dict[tuple[int, ...], set[bytes]]:
        found: dict[tuple[int, ...], set[bytes]] = {}
        for change in earlier:
            is_related = change.root == self._change.root and any(it.path == path for it in change.files)
            if is_related and change.owner.kind is OwnerKind.TASK and all(map(self._points.has, change.span)):
                before, after = (_lines(self._points.read(tree, path)) for tree in change.span)
                found.setdefault(change.owner.keys, set()).update(after - before)
        return found

    def _concern(self, about: str, path: str, what: Message) -> Concern:
        command = shlex.join(["sessionwatch", "undo", self._task, "--only", self._name(path)])
        text = msg("{what}. To get it back: {command}", what=what, command=command)
        return Concern(about, self._name(path), text, self._change.owner)

    def _name(self, path: str) -> str:
        return os.path.relpath(self._change.root / path, self._project)

    def _contents(self, tree: str, paths: Sequence[str]) -> dict[str, bytes]:
        with self._points.reading(tree) as repository:
            versions = versions_in(repository, tree, paths)
            contents = read_blobs(repository, versions.values())
            return {path: it[:MAX_COMPARED_BYTES] for path, it in zip(versions, contents, strict=True)}


def _moves(steps: Sequence[FileStep]) -> dict[str, str]:
    """Where each deleted file went: to a new one of its type, with its bytes or else its name.

    A test that moves to where no runner looks has been deleted.
    """

    def marks(path: str, version: Version) -> list[tuple[str, str, bool]]:
        is_test = bool(re.search(_TEST_FILE, path))
        return [(it, os.path.splitext(path)[1], is_test) for it in (version.blob, os.path.basename(path))]

    new = {mark: it.path for it in steps if it.new and not it.old for mark in marks(it.path, it.new)}
    gone = ((it.path, marks(it.path, it.old)) for it in steps if it.old and not it.new)
    return {path: to for path, own in gone if (to := next(filter(None, map(new.get, own)), None))}


def _lines(content: bytes | None) -> set[bytes]:
    """Those that say something, without their spaces."""
    return {b"".join(it.split()) for it in (content or b"").splitlines() if re.search(rb"[\w\x80-\xff]", it)}


def _are_lost(lines: set[bytes], remaining: set[bytes], new: set[bytes]) -> bool:
    if not lines or lines & remaining:
        return False
    candidates = [it[:200] for it in sorted(new)[: 10 * _LINES_TRIED]]
    return not any(
        difflib.get_close_matches(it[:200], candidates, 1, _ALIKE) for it in sorted(lines)[:_LINES_TRIED]
    )
