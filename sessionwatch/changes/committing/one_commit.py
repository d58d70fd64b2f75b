"""Makes one commit as the user's own `git commit` would, from an index of our own.

No working file is written. Afterwards the commit is checked, since a hook can add anything to it, and the
user's index is brought up to date, keeping what they had staged. What is about to be done is stored first,
so that the next `commit` can finish one that a kill cut short.
"""

import contextlib
import os
import shlex
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from sessionwatch import state
from sessionwatch.changes.committing.drafts import Contents, NewFile
from sessionwatch.changes.committing.files import sides_of
from sessionwatch.changes.committing.git_writer import REFLOG_ACTION, SUBMODULE, Checkout, Entry
from sessionwatch.changes.committing.index import await_index, staged_already, update_index
from sessionwatch.changes.committing.traces import is_tidying, takes_from
from sessionwatch.changes.undoing.conflicts import listed
from sessionwatch.journal.changes import MAX_FILES, Change, ChangedFile, stored_change
from sessionwatch.journal.file import note, project_key
from sessionwatch.journal.records import Commit, Judged, Verdict
from sessionwatch.model.text import Message, Refusal, cannot_write, msg
from sessionwatch.monitor.owner_file import from_json, to_json
from sessionwatch.restore.process import split_records
from sessionwatch.restore.store import RestorePoints
from sessionwatch.system.locks import Lock, unlock

_Changed = dict[str, tuple[Entry | None, Entry | None]]


class Intent(NamedTuple):
    """The commit that is about to be made. It is stored by the position of its fields."""

    parent: str | None
    entries: tuple[tuple[str, Entry | None], ...]
    staged_already: tuple[str, ...]
    """Files of which the user's index holds this commit's lines, among later ones."""
    judged: Judged
    project: str
    run: str | None
    root: str
    point: str | None
    """The restore point from just before, if there are hooks."""
    at: float
    began: float
    """When the work began."""


class Committer:
    """Makes a series of commits on top of `head`."""

    def __init__(
        self, checkout: Checkout, head: str | None, *, has_terminal: bool, tell: Callable[[Message], None]
    ) -> None:
        self._checkout, self._head, self._has_terminal, self._tell = checkout, head, has_terminal, tell
        self._lock: int | None = None
        self._index = checkout.folders[0] / "sessionwatch-index"
        self._has_hooks = bool(checkout.hooks().names)
        self._is_index_current = False
        self._blobs: dict[bytes, str] = {}

    @contextlib.contextmanager
    def holding(self) -> Iterator[None]:
        """Commit only inside this. Raises Refusal if the checkout is no longer as it was."""
        checkout = self._checkout
        with _locked(checkout) as self._lock:
            checkout.require_ready(None)
            if checkout.head() != self._head or os.path.exists(_intent_file(checkout)):
                raise Refusal(msg("nothing was committed, since HEAD has moved meanwhile; try again"))
            await_index(checkout)
            try:
                yield
            finally:
                self._index.unlink(missing_ok=True)
                checkout.run("update-index", "-q", "--refresh", may_fail=True)

    def commit(self, contents: Contents, subject: str, body: str) -> tuple[Commit | None, set[str]]:
        """Returns the commit, and the files that a hook has changed in it. Raises Refusal."""
        checkout, selection = self._checkout, contents.part.selection
        try:
            self.store_ahead([contents])
            entries = {path: it and self._entry(path, it) for path, it in contents.files.items()}
            self._fill_index(entries)
            point = RestorePoints(selection.root).record().tree if self._has_hooks else None
            judged = Judged(
                Verdict.COMMITTED, selection.keys, selection.turn, None, None, subject, contents.spans
            )
            intent = Intent(
                self._head,
                tuple(entries.items()),
                staged_already(checkout, contents.later_versions),
                judged,
                str(selection.project),
                selection.run,
                str(selection.root),
                point,
                time.time(),
                selection.began or time.time(),
            )
            state.save(_intent_file(checkout), {"intent": to_json(intent)})
        except OSError as error:
            raise Refusal(cannot_write(error.filename or checkout.top, error.strerror)) from None
        try:
            message = f"{subject}\n\n{body}\n"
            checkout.commit(message, self._index, has_terminal=self._has_terminal, lock=self._lock)
        except BaseException as error:
            commit, _ = _settle(checkout, intent, self._tell, is_surely_ours=False)
            if point and not commit and isinstance(error, Refusal):
                self._adopt_tidying(contents, point)
            raise
        commit, rewritten = _settle(checkout, intent, self._tell, is_surely_ours=True)
        self._head = commit.hash if commit else self._head
        self._is_index_current = not self._has_hooks
        return commit, rewritten

    def _adopt_tidying(self, contents: Contents, before: str) -> None:
        """What a refusing hook has reformatted becomes a Change of the work's owner.

        Many hooks mend a file and then fail. Given the same lines again, they would fail for ever.
        """
        selection = contents.part.selection
        points, tidied = RestorePoints(selection.root), {}
        for name, old, new in points.steps(before, after := points.record().tree):
            file = contents.files.get(str((points.project / name).relative_to(self._checkout.top)))
            if file and old and new and is_tidying(points.content(old), points.content(new), file.content):
                tidied[name] = after
        if not (tidied and selection.changes):
            return
        after, owner = points.compose(before, tidied), selection.changes[-1].owner
        files = tuple(ChangedFile(it.path, it.added, it.removed) for it in points.changes(before, after))
        change = Change(selection.root, before, after, owner, files=files[:MAX_FILES], file_count=len(files))
        text = msg(
            "What the hooks reformatted in {files} now goes with this work; try again.",
            files=listed([*tidied]),
        )
        if note(selection.project, text, stored_change(change), owner.run):
            self._tell(text)

    def store_ahead(self, contents: Iterable[Contents]) -> None:
        """Stores the files of many commits with one process."""
        files = (it for one in contents for it in one.files.values() if it and not it.needs_filters)
        if new := list({it.content for it in files} - self._blobs.keys()):
            self._blobs.update(zip(new, self._checkout.store(new), strict=True))

    def _entry(self, path: str, file: NewFile) -> Entry:
        if file.needs_filters:
            return Entry(file.mode, self._checkout.blob_of(path, file.content, is_stored=True))
        return Entry(file.mode, self._blobs[file.content])

    def _fill_index(self, entries: Mapping[str, Entry | None]) -> None:
        if not self._is_index_current:
            for name in (self._index, f"{self._index}.lock"):
                Path(name).unlink(missing_ok=True)
            # The user's index knows which files are unchanged, which spares git from reading them all.
            with contextlib.suppress(FileNotFoundError):
                shutil.copy2(self._checkout.folders[0] / "index", self._index)
            self._checkout.run(
                "read-tree",
                *(("--reset", "-i", self._head) if self._head else ("--empty",)),
                index=self._index,
            )
        self._checkout.stage(entries, self._index)


def finish_interrupted(checkout: Checkout) -> list[Message]:
    """Settles a commit that a kill cut short. Returns what the user should know of it."""
    path, told = _intent_file(checkout), list[Message]()
    if not os.path.exists(path):
        return told
    with _locked(checkout):
        if intent := from_json(state.load(path).get("intent"), Intent):
            _settle(checkout, intent, told.append, is_surely_ours=False)
        Path(path).unlink(missing_ok=True)
    return told


def _settle(
    checkout: Checkout, intent: Intent, tell: Callable[[Message], None], *, is_surely_ours: bool
) -> tuple[Commit | None, set[str]]:
    """Checks what has become of an intent. Takes the commit back, or updates the index and the journal."""
    head, parents, changed = _last_commit(checkout, intent.parent)
    expected, done = dict(intent.entries), Path(_intent_file(checkout))
    rewritten = {
        path
        for path in (*expected, *changed)
        if path not in changed or path not in expected or changed[path][1] != expected[path]
    }
    _tell_of_hooks(intent, tell)
    if head is None or head == intent.parent or not (is_surely_ours or _is_ours(checkout, rewritten)):
        done.unlink(missing_ok=True)
        return None, set()
    reason, back_to = None, intent.parent
    if parents != [*filter(None, [intent.parent])] and not _is_our_move(_last_moves(checkout)[1]):
        reason, back_to = msg("someone else committed at the same moment"), parents[0]
    elif filled := sorted(
        it for it in rewritten if it in changed and _is_filled(checkout, intent, it, changed[it])
    ):
        reason = msg("a hook added changes that are not part of it, in {files}", files=", ".join(filled))
    if reason:
        move = ("HEAD", back_to, head) if back_to else ("-d", "HEAD", head)
        checkout.run("update-ref", "-m", f"{REFLOG_ACTION}: take back a commit", *move)
        done.unlink(missing_ok=True)
        raise Refusal(msg("the commit was taken back, since {reason}", reason=reason))
    update_index(checkout, changed, intent.staged_already, intent.began, tell)
    subject = intent.judged.subject or ""
    text = msg("committed {hash} {subject}", hash=head[:7], subject=subject)
    note(Path(intent.project), text, intent.judged._replace(commit=head), intent.run)
    done.unlink(missing_ok=True)
    tell(text)
    return Commit(head, subject), rewritten


def _last_commit(checkout: Checkout, since: str | None) -> tuple[str | None, list[str], _Changed]:
    """HEAD, its parents, and how it differs from `since`."""
    compare = ("diff-tree", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none")
    records = split_records(
        [checkout.run(*compare, "--root", "--always", "--parents", "HEAD", "--", may_fail=True)]
    )
    if not (commits := next(records, "").split()):
        return None, [], {}
    if since and commits[1:] != [since]:
        records = split_records([checkout.run(*compare, since, commits[0], "--", may_fail=True)])
    return (
        commits[0],
        commits[1:],
        {path: sides_of(header) for header, path in zip(records, records, strict=True)},
    )


def _is_ours(checkout: Checkout, rewritten: set[str]) -> bool:
    """After a kill, the user may have committed by hand."""
    last_move, _ = _last_moves(checkout)
    return _is_our_move(last_move) if last_move else not rewritten


def _last_moves(checkout: Checkout) -> list[str]:
    """What the reflog says of HEAD's last two moves, latest first. Empty words where it has none."""
    moves = checkout.text("log", "--walk-reflogs", "-2", "--format=%gs", "HEAD", "--", may_fail=True)
    return [*moves.split("\n"), ""][:2]


def _is_our_move(move: str) -> bool:
    """Also of a further commit that a hook makes."""
    return move.startswith(f"{REFLOG_ACTION}:")


def _is_filled(
    checkout: Checkout, intent: Intent, path: str, change: tuple[Entry | None, Entry | None]
) -> bool:
    """Whether a hook committed what someone else had in the working file. Reformatting is allowed."""
    wanted, got = dict(intent.entries).get(path, change[0]), change[1]
    if intent.point is None or any(it and it.mode == SUBMODULE for it in (wanted, got)):
        return True
    file = checkout.top / path
    working = RestorePoints(Path(intent.root)).read(intent.point, file)
    if working is None:  # the hook made it, unless it is a file of which the point has no copy
        return got is None or (os.path.lexists(file) and file.lstat().st_ctime < intent.at - 0.05)
    working_blob = checkout.blob_of(path, working)
    if wanted and working_blob == wanted.blob:
        return False
    if wanted is None or got is None or working_blob == got.blob or b"\0" in working:
        return True
    meant, made = (checkout.to_working(path, it.blob) for it in (wanted, got))
    return takes_from(working, meant, made)


def _tell_of_hooks(intent: Intent, tell: Callable[[Message], None]) -> None:
    if intent.point is None:
        return
    points = RestorePoints(Path(intent.root))
    with contextlib.suppress(Refusal):
        steps = points.changes(intent.point, points.record().tree)
        if paths := [it.path for it in steps if it.kind != "added"]:
            show = shlex.join(
                ["git", f"--git-dir={points.folder}", "show", f"{intent.point[:12]}:files/{paths[0]}"]
            )
            tell(
                msg(
                    "While the hooks ran, {files} changed. To see one as it was: {command}",
                    files=", ".join(paths[:8]),
                    command=show,
                )
            )


def _intent_file(checkout: Checkout) -> str:
    return state.state_file("commits", project_key(checkout.top))


@contextlib.contextmanager
def _locked(checkout: Checkout) -> Iterator[int | None]:
    """Keeps other commits of ours out of the checkout. Gives the lock's descriptor."""
    lock = Lock(f"commit-{project_key(checkout.top)}", None)
    if not lock.acquire():
        raise Refusal(msg("another sessionwatch commit is still at work here"))
    try:
        yield lock.descriptor
    finally:
        if lock.descriptor is not None:
            unlock(lock.descriptor)  # a program that a hook has left running still has the descriptor
        lock.release()
