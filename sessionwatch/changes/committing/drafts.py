"""Works out what each commit holds: HEAD's files with one task's edits put onto them, and nothing else.

It changes nothing in the project. Where a file needs the user's decision, it is left out and a `Question` is
recorded. Where a task cannot stand without another, it raises `MissingWork`.
"""

import posixpath
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import groupby
from typing import NamedTuple

from sessionwatch.changes.committing.files import CommitFiles, Edit, EditedFile
from sessionwatch.changes.committing.git_writer import FILE, PROGRAM
from sessionwatch.changes.committing.traces import changes_words, shows_in, with_items_as_found
from sessionwatch.changes.selection import Selection
from sessionwatch.journal.changes import Certainty, Change, Owner, OwnerKind
from sessionwatch.model.decoding import mask_secrets
from sessionwatch.model.text import Message, Words, msg
from sessionwatch.restore.process import Version, folders_of

_SECRET_NAMES = (
    *(".env", ".env.*", "*.env", ".envrc", ".netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd"),
    *(".git-credentials", "credentials", "credentials.json", "credentials.y*ml", "client_secret*.json"),
    *("secrets.json", "secrets.y*ml", "secrets.toml", "service-account*.json", "*.tfstate", "*.tfvars"),
    *("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "*.pem", "*.key", "*.p12", "*.pfx", "*.jks"),
    *("*.keystore", "*.kdbx", "*.ppk"),
)
_SAMPLE_WORDS = frozenset(("example", "sample", "template", "dist"))


class Part(NamedTuple):
    """The Changes that go into one commit, by their places in the history."""

    selection: Selection
    """With no task and no turn, it stands for the saves."""
    numbers: tuple[int, ...]


class NewFile(NamedTuple):
    """A file as a commit is to hold it."""

    content: bytes
    """As it would lie in the working tree."""
    mode: str
    needs_filters: bool


class Contents(NamedTuple):
    """What one commit changes. None deletes a file."""

    part: Part
    files: Mapping[str, NewFile | None]
    spans: tuple[tuple[str, str], ...]
    later_versions: Mapping[str, frozenset[bytes]]
    """What each file has held since. An index that has one of these has this commit's lines already."""


class Question(NamedTuple):
    """About one file, which stays out unless the user says yes."""

    path: str
    text: Message
    left_out: Message
    """What is said of the file while it stays out."""
    is_required: bool = False
    """The commit cannot be made without it."""


class MissingWork(Exception):
    """A part's edits of a file rest on work that is not committed. With no `owners`, it is the user's."""

    def __init__(self, part: Part, path: str, owners: Sequence[Owner]) -> None:
        super().__init__(path)
        self.part, self.path, self.owners = part, path, owners


class Drafter:
    """Makes the `Contents` of one commit after another."""

    def __init__(
        self,
        files: CommitFiles,
        in_git: Collection[tuple[str, int]],
        include: Collection[str],
        is_list: Callable[[str], bool],
    ) -> None:
        self._files, self._include, self._is_list = files, include, is_list
        self._taken = set(in_git)
        self._used: set[int] = set()
        """The Changes that the present commit takes from."""
        self.now = dict(files.head)
        """The files as the commits so far leave them."""
        self._withheld: set[str] = set()
        self.questions: dict[str, Question] = {}
        self._put_off: set[tuple[str, int]] = set()
        """Edits of lists that did not fit. The saves try them again, after the parked tasks' marks."""
        self._gone: set[str] = set()

    @property
    def remarks(self) -> Iterator[Message]:
        for path in sorted(self._gone):
            yield msg("Left out, since the working tree no longer has that change: {file}", file=path)
        for path in sorted({path for path, _ in self._put_off - self._taken}):
            yield msg(
                "Some edits of {file} stay uncommitted, since git lacks the lines that they change.",
                file=path,
            )

    def contents(self, part: Part) -> Contents:
        made: dict[str, Version | None] = {}
        self._used.clear()
        for path in (it for it in self.now if it not in self._withheld):
            edits = [it for it in self._open_edits(path) if it.number in part.numbers]
            if is_saves(part.selection):
                again = [it for it in self._open_edits(path) if (path, it.number) in self._put_off]
                edits = self._with_marks(path, sorted({*edits, *again}))
            elif edits and (left := part.selection.left_by_undo):
                is_left = path.removeprefix(self._files.prefix) in left
                edits = edits if is_left or self._is_list(path) else []
            if (
                edits
                and not self._has_gone(path, edits[0].number)
                and (result := self._result(part, path, edits))
            ):
                made[path] = result.version
        made = {path: it for path, it in made.items() if it != self.now[path]}
        self._files.texts(made.values())
        made = {path: it for path, it in made.items() if not self._is_secret(path, it)}
        self.now |= made
        self._require_room(part, made)
        spans = tuple(self._files.history[number].span for number in sorted(self._used))
        files = {path: it and self._new_file(path, it) for path, it in made.items()}
        return Contents(
            part, files, spans, {path: self._later(path, part) for path in made if self._is_staged(path)}
        )

    def _open_edits(self, path: str) -> list[Edit]:
        return [it for it in self._files.edits.get(path, ()) if (path, it.number) not in self._taken]

    def _change(self, edit: Edit) -> Change:
        return self._files.history[edit.number]

    def _with_marks(self, path: str, edits: list[Edit]) -> list[Edit]:
        """The saves' edits, and the marks of parked and dropped tasks if they give the list as it stands."""
        saved = [it for it in edits if self._change(it).owner.kind is OwnerKind.SAVE]
        if saved == edits or not self._is_list(path):
            return saved
        result = self._files.put(path, self.now[path], edits)
        return edits if result and self._files.text(result.version) == self._files.working(path) else saved

    def _has_gone(self, path: str, first: int) -> bool:
        """Someone has thrown the agent's work on the file away, and a commit would bring it back.

        The file is then as HEAD has it, or has been edited since and shows no trace of that work.
        """
        files, head, working = self._files, self._files.head[path], self._files.working(path)
        agents = [it for it in files.edits[path] if self._change(it).owner.kind is not OwnerKind.OTHER]
        last, now = agents[-1].new, self.now[path]
        if working == (files.text(head) if head else None):
            is_gone = (last and last.blob) != (head and head.blob)
        elif working is None or now is None or working == files.text(last):
            is_gone = False
        else:
            since = [(files.text(old), files.text(new)) for number, old, new in agents if number >= first]
            is_gone = changes_words(since) and not any(shows_in(working, files.text(now), it) for it in since)
        if is_gone:
            self._gone.add(path)
        return is_gone

    def _result(self, part: Part, path: str, edits: list[Edit]) -> EditedFile | None:
        """The file with these edits made. None if it stays as it is."""
        for change in (it for it in map(self._change, edits) if not it.is_sure):
            self.questions.setdefault(path, _unsure_question(path, change.certainty, part.selection.name))
        edits = [it for it in edits if self._change(it).is_sure or path in self._include]
        if not edits:
            return None
        result = self._files.put(path, self.now[path], edits)
        needed = self._needed(path, edits) if result is None or result.lacked_lines else []
        owners = [
            it
            for it in dict.fromkeys(self._change(it).owner for it in needed)
            if it.kind is not OwnerKind.SAVE
        ]
        if needed and not owners:  # a save is nobody's work to keep or drop, so it comes along
            edits = sorted([*needed, *edits])
            result = self._files.put(path, self.now[path], edits)
        elif (owners or result is None or self._was_marked_between(path, edits)) and (
            is_saves(part.selection) or self._is_list(path)
        ):
            return self._what_fits(path, edits)
        elif owners:
            raise MissingWork(part, path, owners)
        elif result is None:
            result = self._with_users_edits(part, path, edits)
        self._take(path, edits if result else [])
        return result

    def _take(self, path: str, edits: list[Edit]) -> None:
        self._taken.update((path, it.number) for it in edits)
        self._used.update(it.number for it in edits)

    def _needed(self, path: str, edits: list[Edit]) -> list[Edit]:
        """The fewest of the agent's earlier edits with which these fit. Empty if none would help."""

        def helps(others: Iterable[Edit]) -> bool:
            result = self._files.put(path, self.now[path], sorted([*others, *edits]))
            return result is not None and not result.lacked_lines

        earlier = self._earlier(path, edits)
        groups = [list(group) for _, group in groupby(earlier, lambda it: self._change(it).owner)]
        if alone := next((group for group in reversed(groups) if helps(group)), None):
            return alone
        if not (earlier and helps(earlier)):
            return []
        for group in groups:
            if helps(fewer := [it for it in earlier if it not in group]):
                earlier = fewer
        return earlier

    def _earlier(self, path: str, edits: list[Edit]) -> list[Edit]:
        """The agent's other edits of the file that came before the last of these, and are not committed."""
        others = (it for it in self._open_edits(path) if it.number < edits[-1].number and it not in edits)
        return [
            it
            for it in others
            if self._change(it).is_sure and self._change(it).owner.kind is not OwnerKind.OTHER
        ]

    def _was_marked_between(self, path: str, edits: list[Edit]) -> bool:
        versions = [self.now[path], *(it.new for it in edits)]
        return any(self._caught_up(it, edit) != it for it, edit in zip(versions, edits, strict=False))

    def _caught_up(self, version: Version | None, edit: Edit) -> Version | None:
        """The list with the items that `edit` marks as it found them, as after an answer or a review."""
        texts = [self._files.text(it) for it in (version, edit.old, edit.new)]
        if not version or (text := with_items_as_found(*texts)) == texts[0]:
            return version
        return version._replace(blob=self._files.store.write_blob(text))

    def _what_fits(self, path: str, edits: list[Edit]) -> EditedFile:
        """A list never holds up the work. Its ticks go in one by one, as far as git has their lines."""
        result = EditedFile(self.now[path])
        for edit in edits:
            if fitted := self._files.put(path, self._caught_up(result.version, edit), [edit]):
                result = fitted
                self._take(path, [edit])
            else:
                self._put_off.add((path, edit.number))
        return result

    def _with_users_edits(self, part: Part, path: str, edits: list[Edit]) -> EditedFile | None:
        """The file as the task left it. Its lines cannot go in without lines that are not surely its own."""
        name = part.selection.name
        self.questions[path] = Question(
            path,
            msg(
                "{what} changed lines of yours in {file} that are not committed. Commit your edits with it?",
                file=path,
                what=name,
            ),
            msg(
                "{what} cannot be committed without your own uncommitted edits of {file}",
                what=name,
                file=path,
            ),
            is_required=True,
        )
        if path not in self._include:
            return None
        self._taken |= self._files.in_git([path], [it.number for it in self._files.edits[path]])
        owners = dict.fromkeys(self._change(it).owner for it in self._earlier(path, edits))
        since = [
            it
            for it in self._files.edits[path]
            if it.number > edits[-1].number and (path, it.number) in self._taken
        ]
        if owners or not (result := self._files.put(path, edits[-1].new, since)):
            raise MissingWork(part, path, list(owners))
        return result

    def _is_secret(self, path: str, version: Version | None) -> bool:
        """Asks about a file that looks like one. True if it stays out, which it then does for good."""
        if version is None:
            return False
        old, new = (self._files.text(it) for it in (self.now[path], version))
        known = set(old.splitlines())
        added = b"\n".join(line for line in new.splitlines() if line not in known)
        if not (
            (self.now[path] is None and _has_secret_name(path))
            or mask_secrets(added.decode(errors="replace"))[1]
        ):
            return False
        self.questions[path] = Question(
            path,
            msg("{file} looks like a secret, or holds one. Commit it all the same?", file=path),
            msg("Left out, since it looks like a secret: {file}", file=path),
            is_required=path in self.questions and self.questions[path].is_required,
        )
        if path not in self._include:
            self._withheld.add(path)
        return path in self._withheld

    def _require_room(self, part: Part, made: Mapping[str, Version | None]) -> None:
        """Git would silently remove a file to make way for a folder of its name, and the other way round."""
        present = {path for path in (*self._files.entries, *self.now) if self.now.get(path, True)}
        inside = {folder: path for path in present for folder in folders_of(path)}
        for path in (path for path, it in made.items() if it):
            if other := inside.get(path) or next((it for it in folders_of(path) if it in present), None):
                owners = dict.fromkeys(self._change(it).owner for it in self._open_edits(other)[-1:])
                raise MissingWork(part, other, [it for it in owners if it.kind is not OwnerKind.OTHER])

    def _new_file(self, path: str, version: Version) -> NewFile:
        content, mode, entry = self._files.text(version), version.git_mode, self._files.entries.get(path)
        is_file = mode in (FILE, PROGRAM)
        if is_file and not self._files.checkout.is_on("core.filemode", "true"):
            mode = entry.mode if entry else FILE
        return NewFile(content, mode, is_file and self._files.needs_filters(path, content))

    def _is_staged(self, path: str) -> bool:
        return self._files.staged.get(path) != self._files.entries.get(path)

    def _later(self, path: str, part: Part) -> frozenset[bytes]:
        edits = self._files.edits[path]
        last = max(it.number for it in edits if it.number in {*part.numbers, *self._used})
        versions = [
            *(it.new for it in edits if it.number >= last),
            *(it.old for it in edits if it.number > last),
        ]
        return frozenset([*self._files.texts(versions).values(), self._files.working(path) or b""])


def is_saves(selection: Selection) -> bool:
    return not selection.tasks and selection.turn is None


def orders_to_try(parts: Sequence[Part]) -> list[list[Part]]:
    """The parts by when each began, by when each ended, and last in rounds, just as the work was done.

    These differ only where a task was taken up again after another.
    """
    work = [it for it in parts if not is_saves(it.selection)]
    saves = [it for it in parts if is_saves(it.selection)]
    steps = sorted((number, place) for place, part in enumerate(work) for number in part.numbers)
    rounds = [
        Part(work[place].selection, tuple(number for number, _ in own))
        for place, own in groupby(steps, lambda it: it[1])
    ]
    by_start, by_end = sorted(work, key=lambda it: it.numbers[0]), sorted(work, key=lambda it: it.numbers[-1])
    return [order + saves for order in ([rounds] if len(rounds) == len(work) else [by_start, by_end, rounds])]


def _unsure_question(path: str, certainty: Certainty, name: Words) -> Question:
    if certainty is Certainty.MIXED:
        text = msg("{what} and someone else both changed {file}. Commit all of that?", what=name, file=path)
    else:
        text = msg("{file} changed during {what}, perhaps not by the agent. Commit it?", what=name, file=path)
    return Question(path, text, msg("Left out, since it may not be the agent's alone: {file}", file=path))


def _has_secret_name(path: str) -> bool:
    name = posixpath.basename(path).lower()
    return _SAMPLE_WORDS.isdisjoint(name.split(".")) and any(fnmatchcase(name, it) for it in _SECRET_NAMES)
