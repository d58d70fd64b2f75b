"""The user's own repository, as `commit` reads and writes it.

Only `Checkout.commit` runs their hooks and their signing, and only `to_working` and `store` run their
filters. Every other question goes through the guarded git of `system.git`. Paths start at the checkout's top.
"""

import contextlib
import hashlib
import os
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from sessionwatch.model.decoding import mask_secrets
from sessionwatch.model.text import Message, Refusal, cannot_write, clean, msg, shorten
from sessionwatch.restore.disk import checkout_around
from sessionwatch.restore.process import join_records, split_records
from sessionwatch.system.git import git_command

FILE, PROGRAM, LINK, FOLDER, SUBMODULE = "100644", "100755", "120000", "040000", "160000"
REFLOG_ACTION = "sessionwatch"
"""Each of our commits has it in the reflog, so that none is taken for the agent's."""
PATIENCE = 600.0
"""Seconds. With nobody at a terminal, this is how long hooks may take."""
SIGNS_WITHIN = 60.0
MAX_ARGUMENTS = 300

_HOOKS = (
    "pre-commit",
    "prepare-commit-msg",
    "commit-msg",
    "post-commit",
    "reference-transaction",
    "post-index-change",
)
_HOOK_RECIPES = (
    ".husky/*",
    "*lefthook*.*ml",
    ".pre-commit-config.y*ml",
    ".lintstagedrc*",
    "lint-staged.config.*",
)
"""What the usual hook managers read to learn what to run."""
_NAME_PROGRAMS = ("core.hookspath", "core.fsmonitor", "hook.", "filter.", "gpg.")
_OVERRIDDEN = ("core.hookspath", "core.fsmonitor")
"""By the guarded git with which we read the config."""
_UNDER_WAY = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisect",
}
_OTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_WAYS_TO_ASK = ("DISPLAY", "WAYLAND_DISPLAY", "GPG_TTY", "SSH_ASKPASS", "GIT_ASKPASS")


class Entry(NamedTuple):
    """A path's place in a tree or in the index."""

    mode: str
    blob: str


class Hooks(NamedTuple):
    """What a commit would run. Two are equal only while nothing of that has changed."""

    names: tuple[str, ...] = ()
    digest: str = ""


class Checkout:
    """One checkout or worktree. Every method blocks, and raises Refusal if git fails."""

    def __init__(self, folder: Path) -> None:
        if not (top := checkout_around(folder)):
            raise Refusal(msg("{folder} is not in a git repository", folder=folder))
        self.top = top

    def run(
        self, *arguments: str, given: bytes = b"", index: Path | None = None, may_fail: bool = False
    ) -> bytes:
        command, environment = git_command(self.top, *arguments)
        try:
            done = subprocess.run(
                command, input=given, capture_output=True, env=_pointed(environment, index), timeout=PATIENCE
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise Refusal(msg("git failed: {error}", error=error)) from None
        if done.returncode and not may_fail:
            raise Refusal(msg("git failed: {error}", error=_last_words(done.stderr)))
        return done.stdout

    def text(self, *arguments: str, may_fail: bool = False) -> str:
        return os.fsdecode(self.run(*arguments, may_fail=may_fail)).removesuffix("\n")

    def records(self, *arguments: str, paths: Collection[str]) -> Iterator[str]:
        """The output of a command that was given `-z`, for any number of paths."""
        names = sorted(paths)
        for start in range(0, len(names), MAX_ARGUMENTS):
            some = names[start : start + MAX_ARGUMENTS]
            yield from split_records([self.run("--literal-pathspecs", *arguments, "--", *some)])

    @cached_property
    def config(self) -> dict[str, str]:
        words = split_records([self.run("config", "--list", "--show-scope", "-z")])
        rows = ((scope, *row.partition("\n")) for scope, row in zip(words, words, strict=True))
        return {
            name: value if has_value else "true"
            for scope, name, has_value, value in rows
            if not (scope == "command" and name in _OVERRIDDEN)
        }

    def is_on(self, setting: str, default: str = "false") -> bool:
        return self.config.get(setting, default).lower() not in ("false", "no", "off", "0", "")

    @cached_property
    def folders(self) -> tuple[Path, Path]:
        """Git's folder for this checkout, and the one that all worktrees share."""
        own, common = self.text("rev-parse", "--git-dir", "--git-common-dir").split("\n")
        return self.top / own, self.top / common

    def head(self) -> str | None:
        """None before the first commit."""
        return self.text("rev-parse", "--verify", "--quiet", "HEAD", may_fail=True) or None

    def branch(self) -> str | None:
        """None if HEAD is detached."""
        return self.text("symbolic-ref", "--quiet", "HEAD", may_fail=True).removeprefix("refs/heads/") or None

    def has_branch(self, name: str) -> bool:
        return bool(self.text("rev-parse", "--verify", "--quiet", f"refs/heads/{name}", may_fail=True))

    def entries(self, commit: str | None, paths: Collection[str], *options: str) -> dict[str, Entry]:
        rows = (
            it.partition("\t")
            for it in (self.records("ls-tree", "-z", *options, commit, paths=paths) if commit else ())
        )
        return {path: Entry(about[:6], about.rpartition(" ")[2]) for about, _, path in rows}

    def staged(self, paths: Collection[str]) -> dict[str, Entry]:
        rows = (it.partition("\t") for it in self.records("ls-files", "-z", "--stage", paths=paths))
        return {path: Entry(*about.split(" ")[:2]) for about, _, path in rows}

    def hidden(self, paths: Collection[str]) -> set[str]:
        """Those whose edits the user has told git to overlook, with skip-worktree or assume-unchanged."""
        return {row[2:] for row in self.records("ls-files", "-z", "-v", paths=paths) if row[0] in "Ssh"}

    def stage(self, entries: Mapping[str, Entry | None], index: Path | None = None) -> None:
        """In the user's index, or in `index`. None removes a path."""
        nothing = Entry("0", "0" * (64 if self.config.get("extensions.objectformat") == "sha256" else 40))
        rows = sorted(" ".join(entry or nothing) + f"\t{path}" for path, entry in entries.items())
        if rows:
            self.run("update-index", "-z", "--index-info", given=join_records(rows), index=index)

    def read(self, blobs: Iterable[str]) -> dict[str, bytes]:
        asked, found, start = list(dict.fromkeys(blobs)), dict[str, bytes](), 0
        given = "".join(f"{blob}\n" for blob in asked).encode()
        output = self.run("cat-file", "--batch=%(objectsize)", given=given) if asked else b""
        for blob in asked:
            size = output[start : output.index(b"\n", start)]
            if not size.isdigit():
                raise Refusal(msg("git failed: {error}", error=_last_words(size)))
            start += len(size) + 1
            found[blob], start = output[start : start + int(size)], start + int(size) + 1
        return found

    def ignored(self, paths: Collection[str]) -> set[str]:
        given = join_records(f"./{path}" for path in paths)
        output = self.run("check-ignore", "-z", "--stdin", given=given, may_fail=True) if paths else b""
        return {path.removeprefix("./") for path in split_records([output])}

    def attributes(self, paths: Collection[str]) -> dict[str, dict[str, str]]:
        """For each path, those of its attributes that are set or unset."""
        words = split_records([self.run("check-attr", "-z", "--all", "--stdin", given=join_records(paths))])
        found: dict[str, dict[str, str]] = {path: {} for path in paths}
        for path, name, value in zip(words, words, words, strict=True):
            found[path][name] = value
        return found

    def to_working(self, path: str, blob: str) -> bytes:
        """The content as a checkout would write it, through the user's filters."""
        return self.run("cat-file", "--filters", f"--path={path}", blob)

    def blob_of(self, path: str, content: bytes, *, is_stored: bool = False) -> str:
        """What `git add` would make of this content, through the user's filters."""
        command = ("hash-object", *["-w"] * is_stored, "--stdin", f"--path={path}")
        return self.run(*command, given=content).decode().strip()

    def store(self, contents: Sequence[bytes]) -> list[str]:
        """Exactly as they are, and all in one process."""
        with _scratch() as scratch:
            files = [scratch / str(number) for number in range(len(contents))]
            for file, content in zip(files, contents, strict=True):
                file.write_bytes(content)
            given = b"".join(bytes(file) + b"\n" for file in files)
            return (
                self.run("hash-object", "-w", "--no-filters", "--stdin-paths", given=given).decode().split()
            )

    def hooks(self) -> Hooks:
        named = self.config.get("core.hookspath")
        folder = self.top / os.path.expanduser(named) if named else self.folders[1] / "hooks"
        scripts = [it for name in _HOOKS if (it := folder / name).is_file() and os.access(it, os.X_OK)]
        names = [it.name for it in scripts]
        names += (key[5:-6] for key, event in self.config.items() if key[:5] == "hook." and event in _HOOKS)
        digest = hashlib.sha256(
            ascii([it for it in self.config.items() if it[0].startswith(_NAME_PROGRAMS)]).encode()
        )
        recipes = (it for pattern in _HOOK_RECIPES for it in self.top.glob(pattern))
        for file in sorted({*folder.glob("*"), *recipes}) if names else ():
            with contextlib.suppress(OSError):
                digest.update(os.fsencode(file.name) + file.read_bytes() if file.is_file() else b"")
        return Hooks(tuple(names), digest.hexdigest())

    def require_ready(self, branch: str | None) -> None:
        """Raises Refusal unless commits can be made here, on `branch` if that is given."""
        for name, operation in _UNDER_WAY.items():
            if (self.folders[0] / name).exists():
                raise Refusal(
                    msg("a git {operation} is under way; finish it or abort it first", operation=operation)
                )
        if self.run("ls-files", "--unmerged"):
            raise Refusal(msg("git has conflicts that are not resolved; see git status"))
        if not self.text("var", "GIT_COMMITTER_IDENT", may_fail=True):
            raise Refusal(msg("git does not know who you are; set user.name and user.email with git config"))
        if branch is None or branch == self.branch():
            return
        if (
            branch.startswith("-")
            or "\0" in branch
            or self.text("check-ref-format", "--branch", branch, may_fail=True) != branch
            or not branch
        ):
            raise Refusal(msg("git does not allow {branch} as the name of a branch", branch=branch))
        if self.has_branch(branch):
            raise Refusal(msg("there is already a branch {branch}; choose another name", branch=branch))

    def commit(self, message: str, index: Path, *, has_terminal: bool, lock: int | None) -> None:
        """The user's own `git commit`, of `index`. Git shares `lock`, in case it outlives this process."""
        environment = _pointed(os.environ, index) | {"GIT_REFLOG_ACTION": REFLOG_ACTION}
        with _scratch() as scratch, (scratch / "said").open("w+b") as said:
            (scratch / "message").write_bytes(message.encode(errors="replace"))
            options = ["-c", "i18n.commitEncoding=UTF-8"]
            if not has_terminal:
                environment = {name: it for name, it in environment.items() if name not in _WAYS_TO_ASK}
                environment |= {"SSH_ASKPASS_REQUIRE": "never", "GIT_TERMINAL_PROMPT": "0"}
                options += self._without_pinentry(scratch)
            command = ["git", *options, "-C", str(self.top), "commit", "--quiet", "--cleanup=whitespace"]
            process = subprocess.Popen(
                [*command, f"--file={scratch}/message"],
                stdin=None if has_terminal else subprocess.DEVNULL,
                stdout=None if has_terminal else said,
                stderr=None if has_terminal else said,
                env=environment,
                start_new_session=not has_terminal,
                pass_fds=[] if lock is None else [lock],
            )
            status = self._await(process, has_terminal=has_terminal)
            said.seek(0)
            if status and has_terminal:
                raise Refusal(msg("git or one of its hooks refused the commit"))
            if status:
                raise Refusal(
                    msg("git or one of its hooks refused the commit: {said}", said=_last_words(said.read()))
                )

    def _await(self, process: "subprocess.Popen[bytes]", *, has_terminal: bool) -> int:
        try:
            return process.wait(None if has_terminal else PATIENCE if self._has_hooks else SIGNS_WITHIN)
        except subprocess.TimeoutExpired:
            raise Refusal(
                msg("git did not finish the commit; a hook or signing may be waiting for input")
            ) from None
        finally:
            if process.poll() is None:  # on SIGTERM git removes its locks
                process.terminate() if has_terminal else os.killpg(process.pid, signal.SIGTERM)
                process.wait()

    @cached_property
    def _has_hooks(self) -> bool:
        return bool(self.hooks().names)

    def _without_pinentry(self, scratch: Path) -> list[str]:
        """Unless gpg forbids it, its agent asks for a passphrase on a terminal or display of its own."""
        program = self.config.get("gpg.openpgp.program") or self.config.get("gpg.program", "gpg")
        if not self.is_on("commit.gpgsign") or os.path.basename(program) not in ("gpg", "gpg2"):
            return []
        wrapper = scratch / "gpg"
        wrapper.write_text(f'#!/bin/sh\nexec {shlex.quote(program)} --pinentry-mode error "$@"\n')
        wrapper.chmod(0o700)
        return ["-c", f"gpg.openpgp.program={wrapper}"]


def commit_hooks(project: Path) -> Hooks:
    """No hooks, outside a repository."""
    try:
        return Checkout(project).hooks()
    except Refusal:
        return Hooks()


def why_cannot_commit(project: Path, branch: str | None = None) -> Message | None:
    try:
        Checkout(project).require_ready(branch)
    except Refusal as refusal:
        return refusal.reason
    return None


@contextlib.contextmanager
def _scratch() -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory(prefix="sessionwatch-") as folder:
            yield Path(folder)
    except OSError as error:
        raise Refusal(cannot_write(error.filename or tempfile.gettempdir(), error.strerror)) from None


def _pointed(environment: Mapping[str, str], index: Path | None) -> dict[str, str]:
    """At this checkout, even if we were started by a hook of another."""
    own = {name: it for name, it in environment.items() if name not in _OTHER_REPOSITORY}
    return own | ({"GIT_INDEX_FILE": str(index)} if index else {})


def _last_words(output: bytes) -> str:
    lines = [
        it for it in map(clean, mask_secrets(output[-4000:].decode(errors="replace"))[0].split("\n")) if it
    ]
    return shorten(" / ".join(lines[-4:]), 400)
