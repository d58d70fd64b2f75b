"""Takes a change out of the project's git index too, so that the next `git commit` does not bring it back.

Only the change's own lines are unstaged. The index's contents are copied to the store and merged there, and
git is run as `system.git` runs it, so no filter or hook of the project's starts.
"""

import contextlib
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from sessionwatch.model.text import Refusal, msg
from sessionwatch.restore.comparing import narrowed, read_blobs
from sessionwatch.restore.disk import checkout_around
from sessionwatch.restore.merging import merge_steps
from sessionwatch.restore.process import (
    LINK,
    FileStep,
    GitFailed,
    Version,
    join_records,
    split_records,
    stream,
)
from sessionwatch.restore.repository import Repository
from sessionwatch.system.git import git_command


class Staging:
    """The index of the repository around `project`, and of each one inside it. The caller holds the lock."""

    def __init__(self, repository: Repository, project: Path) -> None:
        self._repository, self._project = repository, project

    def unstaging(self, steps: Sequence[FileStep], history: Sequence[str]) -> tuple[list[FileStep], set[str]]:
        """What the index must do for `steps`, which reverse a change. Also the files where that cannot be."""
        staged: dict[str, Version] = {}
        committed: dict[str, Version] = {}
        differing, known = set[str](), set[str]()
        for checkout, names in self._by_checkout(step.path for step in steps).items():
            index, head = _index(checkout, names), _head(checkout, names)
            changed = {name for name in names if index.get(name) != head.get(name)}
            differing.update(names[name] for name in changed)
            known.update(names[name] for name in (*index, *head))
            for entries, versions in ((index, staged), (head, committed)):
                versions |= {names[it]: self._copy(checkout, entries[it]) for it in changed & entries.keys()}
        own = [self._as_staged(step, staged) for step in steps if step.path in differing]
        forwards = [FileStep(path, new, old) for path, old, new in reversed(own)]
        in_head = merge_steps(self._repository, forwards, committed, history).versions
        # What has been committed stays, and its reversal is left unstaged like any other edit.
        own = [it for it in own if it.path not in in_head or in_head[it.path] != committed.get(it.path)]
        merged = merge_steps(self._repository, own, staged, history)
        wanted = {
            path: version if path in staged else version and committed.get(path)
            for path, version in merged.versions.items()
        }
        # A staged file that is renamed back stays staged, or the next commit would lack it under any name.
        leaving = {it.blob for path, it in staged.items() if wanted.get(path, it) is None}
        returning = (it for it in steps if leaving and not it.old and it.path not in known)
        for path, _, version in (self._as_staged(it, staged) for it in returning):
            if version and version.blob in leaving:
                wanted[path] = version
        result = (FileStep(path, staged.get(path), wanted[path]) for path in sorted(wanted))
        return [step for step in result if step.old != step.new], merged.conflicts

    def committed(self, steps: Sequence[FileStep], since: float) -> list[str]:
        """The files in which HEAD has something that `steps` take back, from a commit after that time."""
        recent: set[str] = set()
        versions: dict[str, Version] = {}
        for checkout, names in self._by_checkout(step.path for step in steps).items():
            asked = ("log", "-z", "--format=", "--name-only", "--no-renames", f"--since=@{int(since)}")
            with contextlib.suppress(GitFailed):  # before the first commit
                touched = names.keys() & split_records(
                    [_git(checkout, *asked, "HEAD", "--", *narrowed(names))]
                )
                recent.update(names[name] for name in touched)
                versions |= {
                    names[it]: self._copy(checkout, entry) for it, entry in _head(checkout, touched).items()
                }
        own = [self._as_staged(step, versions) for step in steps if step.path in recent]
        undone = merge_steps(self._repository, own, versions, ()).versions
        return sorted(path for path in recent if path not in undone or undone[path] != versions.get(path))

    def fitting(self, steps: Sequence[FileStep]) -> list[FileStep]:
        """Those that start from what the index holds now."""
        staged = {
            names[name]: self._copy(checkout, entry)
            for checkout, names in self._by_checkout(step.path for step in steps).items()
            for name, entry in _index(checkout, names).items()
        }
        return [step for step in steps if staged.get(step.path) == step.old]

    def write(self, steps: Sequence[FileStep]) -> None:
        """Raises Refusal if git will not, as while another git is at work."""
        wanted = {step.path: step.new for step in steps}
        for checkout, names in self._by_checkout(wanted).items():
            try:
                entries = [self._entry(checkout, name, wanted[path]) for name, path in names.items()]
                _git(checkout, "update-index", "-z", "--index-info", given=join_records(sorted(entries)))
            except GitFailed as error:
                reason = msg("git could not update what is staged: {error}", error=error.cause)
                raise Refusal(msg("nothing was changed: {reason}", reason=reason)) from None

    def _entry(self, checkout: Path, name: str, version: Version | None) -> str:
        """A line for `update-index`. One that removes a file sorts first, and needs an id of any object."""
        content = b"".join(read_blobs(self._repository, [version])) if version else b""
        blob = _git(checkout, "hash-object", "-w", "--no-filters", "--stdin", given=content).decode().strip()
        return f"{version.git_mode if version else 0} {blob}\t{name}"

    def _copy(self, checkout: Path, entry: Version) -> Version:
        """Takes a file from the project's git into the store."""
        content = _git(checkout, "cat-file", "blob", entry.blob)
        return entry._replace(blob=self._repository.write_blob(content))

    def _as_staged(self, step: FileStep, staged: Mapping[str, Version]) -> FileStep:
        """With git's modes, and with its line endings where it converts those of the working file."""
        now = staged.get(step.path)
        has_crlf = now and b"\r\n" in b"".join(read_blobs(self._repository, [now]))

        def convert(version: Version | None) -> Version | None:
            if not version or version.mode == LINK:
                return version
            content = b"".join(read_blobs(self._repository, [version]))
            content = content if has_crlf or b"\0" in content else content.replace(b"\r\n", b"\n")
            return Version(self._repository.write_blob(content), int(version.git_mode[3:], 8))

        return FileStep(step.path, convert(step.old), convert(step.new))

    def _by_checkout(self, paths: Iterable[str]) -> dict[Path, dict[str, str]]:
        """For each repository, its names for some of `paths`, each with that path."""
        found = defaultdict[Path, dict[str, str]](dict)
        for path in paths:
            if checkout := checkout_around((self._project / path).parent):
                found[checkout][str((self._project / path).relative_to(checkout))] = path
        return found


def _index(checkout: Path, names: Collection[str]) -> dict[str, Version]:
    """A file that is being merged has no entry, here or in `_head`, that undo could work from."""
    rows = _rows(checkout, names, "ls-files", "--stage")
    return {
        name: it
        for name, (mode, blob, stage) in rows
        if stage == "0" and (it := Version.from_git(blob, mode))
    }


def _head(checkout: Path, names: Collection[str]) -> dict[str, Version]:
    rows = _rows(checkout, names, "ls-tree", "-r", "HEAD")
    return {name: it for name, (mode, _, blob) in rows if (it := Version.from_git(blob, mode))}


def _rows(checkout: Path, names: Collection[str], command: str, *options: str) -> list[tuple[str, list[str]]]:
    """Without submodules. Empty before the first commit, and in a repository that git will not read."""
    try:
        output = _git(checkout, command, "-z", *options, "--", *narrowed(names))
    except GitFailed:
        return []
    rows = (record.partition("\t") for record in split_records([output]))
    return [(name, head.split(" ")) for head, _, name in rows if name in names and head[:6] != "160000"]


def _git(checkout: Path, *arguments: str, given: bytes = b"") -> bytes:
    command, environment = git_command(checkout, "--literal-pathspecs", *arguments)
    return b"".join(stream(command, environment, Path(os.sep), lambda: False, given))
