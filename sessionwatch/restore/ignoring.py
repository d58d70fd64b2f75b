"""Which files belong in a point: the project's ignore rules, in a form that the store's git can use.

The store's git reads each `.gitignore` inside the project by itself. The other rules are gathered here and
rewritten to start from the project: the user's global excludes, each repository's `info/exclude`, and any
`.gitignore` above the project. `IndexFilter` keeps the store's index in step as they change.
"""

import contextlib
import itertools
import os
import re
import zlib
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from sessionwatch.restore.disk import HISTORIES, checkout_around
from sessionwatch.restore.index import Index
from sessionwatch.restore.process import GitFailed, read_records, split_records, stream
from sessionwatch.system.files import Signature, open_to_read, replacing, signature
from sessionwatch.system.git import git_command, run_git

TIMEOUT = 10.0
MAX_RULE_BYTES = 1 << 20


def repository_root(project: Path) -> Path | None:
    """The checkout whose rules apply. One that ignores the whole project does not count."""
    root = checkout_around(project)
    if root is None or root == project:
        return root
    is_ignored = run_git(project.parent, "check-ignore", "--", f"./{project.name}", timeout=TIMEOUT)
    return None if is_ignored else root


def index_signature(checkout: Path) -> Signature:
    """Differs once the checkout tracks other files."""
    return signature(_git_folder(checkout) / "index")


def is_worktree(checkout: Path) -> bool:
    """Whether `git worktree add` made it."""
    return os.path.isfile(checkout / ".git") and os.path.exists(_git_folder(checkout) / "commondir")


def tracked_count(checkout: Path) -> int:
    """From the header of its index."""
    try:
        with open_to_read(_git_folder(checkout) / "index") as file:
            return int.from_bytes((file.read(12) or b"")[8:])
    except (OSError, ValueError):
        return 0


def outside_rules(project: Path, root: Path | None) -> list[str]:
    """The rules that reach the project from outside its own files, weakest first."""
    named = run_git(project, "config", "--path", "-z", "--get", "core.excludesFile", timeout=TIMEOUT)
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    rules = _lines((root or project) / os.fsdecode(named[:-1]) if named else config / "git/ignore")
    return rules_reaching(project, root, rules + _private_rules(root)) if root else rules


def nested_rules(project: Path, nested: str) -> Iterator[str]:
    """The `info/exclude` of a repository inside the project."""
    for rule in _private_rules(project / nested):
        sign, parts, end = _parse(rule)
        yield f"{sign}/{escape(nested)}/{'/'.join(parts)}{end}"


def rules_reaching(folder: Path, top: Path, rules: list[str]) -> list[str]:
    """Rewrites `rules`, which start from `top`, and each `.gitignore` on the way, to start from `folder`."""
    for name in folder.relative_to(top).parts:
        parsed = map(_parse, rules + _lines(top / ".gitignore"))
        rules = [
            f"{sign}/{'/'.join(rest)}{end}" for sign, parts, end in parsed for rest in _enter(parts, name)
        ]
        top /= name
    return rules


def tracked_but_ignored(
    checkout: Path, is_cancelled: Callable[[], bool], rules: Path | None = None
) -> Iterator[str]:
    """The files that a checkout tracks although `rules` match them, or else its own. Git starts at once."""
    option = f"--exclude-from={rules}" if rules else "--exclude-standard"
    command, environment = git_command(checkout, "ls-files", "-z", "--cached", "--ignored", option)
    output = stream(command, environment, Path("/"), is_cancelled)

    def paths() -> Iterator[str]:
        with contextlib.suppress(GitFailed):  # a broken repository, or another user's, tracks nothing
            yield from split_records(output)

    return paths()


def escape(path: str) -> str:
    """A pattern for this path. No rule can hold a line break, so any character stands for one."""
    return re.sub(r"[\\*?\[ ]", r"\\\g<0>", path).replace("\n", "?")


def _git_folder(checkout: Path) -> Path:
    """In a submodule or a linked worktree, `.git` is a file that names it."""
    named = _lines(checkout / ".git") if os.path.isfile(checkout / ".git") else []
    return checkout / (named[0].removeprefix("gitdir: ") if named else ".git")


def _private_rules(checkout: Path) -> list[str]:
    folder = _git_folder(checkout)
    shared = _lines(folder / "commondir")
    return _lines(folder / (shared[0] if shared else "") / "info/exclude")


def _parse(rule: str) -> tuple[str, list[str], str]:
    """Its `!`, the names that it matches from its own folder down, and its closing slash."""
    sign = "!" if rule.startswith("!") else ""
    pattern = re.sub(r"(?<!\\) +$", "", rule.removeprefix(sign))
    end = "/" if pattern.endswith("/") else ""
    pattern = pattern.removesuffix(end)
    return sign, pattern.removeprefix("/").split("/") if "/" in pattern else ["**", pattern], end


def _enter(parts: list[str], name: str) -> Iterator[list[str]]:
    """What is left of a pattern inside the folder `name`."""
    first, *rest = parts
    if first == "**":
        yield parts
        if rest:
            yield from _enter(rest, name)
    elif rest and fnmatchcase(name, re.sub(r"\\(.)", r"[\1]", first.replace("[^", "[!"))):
        yield rest


def _lines(path: Path) -> list[str]:
    """Without blank lines and comments. Empty for a file that cannot be read."""
    try:
        with open_to_read(path) as file:
            text = os.fsdecode(file.read(MAX_RULE_BYTES) or b"").removeprefix("\ufeff")
    except (OSError, ValueError):
        return []
    return [line for line in re.split("\r?\n", text) if line.strip() and not line.startswith("#")]


class IndexFilter:
    """Which files belong in a point: what git does not ignore, what the project tracks anyway, and `named`.

    Matching every file against every rule is slow, so it is done only when the answer can have changed.
    """

    def __init__(self, index: Index, named: set[str]) -> None:
        self._index, self._named = index, named
        self._repository, self._project = index.repository, index.project
        self._root = repository_root(self._project)
        self._outside_rules = outside_rules(self._project, self._root)
        self.options = ["--exclude-standard", *(f"--exclude={name}/" for name in HISTORIES)]
        """For `git ls-files`."""
        if index.disk.state_folder:
            self.options.append(f"--exclude=/{escape(index.disk.state_folder)}")
        self.write_rules()
        # After a commit this is the slowest question of all, so git works on it beside the scan.
        self._staged = _digest(self._root and index_signature(self._root))
        self._answer = self._ask_project() if index.memory.get("staged") != self._staged else None

    def exempt(self) -> Iterator[str]:
        """The files to record even if they are ignored."""
        return itertools.chain(self._named, read_records(self._repository.folder / "tracked"))

    def write_rules(self) -> bytes:
        """Gives the store's git the rules that it would not find by itself."""
        index = self._index
        index.nested = {it for it in index.nested if os.path.exists(self._project / it / ".git")}
        nested = (rule for it in sorted(index.nested) for rule in nested_rules(self._project, it))
        rules = os.fsencode("\n".join([*self._outside_rules, *nested]))
        self._repository.save("exclude", rules)
        return rules

    def review(self) -> int | None:
        """Brings `exempt` up to date. Returns a digest of the selection, unless that is already applied."""
        index, project, memory = self._index, self._project, self._index.memory
        rule_files = {path: it for path in sorted(index.rule_files) if (it := signature(project / path))}
        index.rule_files = set(rule_files)
        rules = _digest(self.write_rules(), rule_files, self.options)
        nested = [index_signature(project / it) for it in sorted(index.nested)]
        if memory.get("tracking") != (tracking := _digest(rules, self._staged, nested)):
            memory |= {"tracked": self._list_tracked(), "tracking": tracking, "staged": self._staged}
        selection = _digest(rules, memory["tracked"], sorted(self._named))
        return None if memory.get("selection") == selection else selection

    def drop_ignored(self) -> None:
        exempt = set(self.exempt())
        matching = self._index.git("ls-files", "-z", "--cached", "--ignored", *self.options)
        self._index.drop([path for path in matching if path not in exempt])

    def _list_tracked(self) -> int:
        """Writes down the files that are tracked though ignored, and returns a digest of their names."""
        folder, digest = self._repository.folder, 0
        with replacing(folder / "tracked", is_durable=False) as file:
            for path in itertools.chain(self._answer or self._ask_project(), self._ask_nested()):
                file.write(record := os.fsencode(path) + b"\0")
                digest = zlib.crc32(record, digest)
        return digest

    def _ask_project(self) -> Iterator[str]:
        is_cancelled = self._repository.is_cancelled
        return tracked_but_ignored(self._project, is_cancelled) if self._root else iter(())

    def _ask_nested(self) -> Iterator[str]:
        repository = self._repository
        for folder in sorted(self._index.nested):
            checkout = self._project / folder
            outer = rules_reaching(checkout, self._project, self._outside_rules)
            repository.save("outer-rules", os.fsencode("\n".join(outer)))
            # Asked apart, because an exception in one set of rules would hide a match in the other.
            for rules in (None, repository.folder / "outer-rules"):
                for path in tracked_but_ignored(checkout, repository.is_cancelled, rules):
                    yield f"{folder}/{path}"


def _digest(*values: object) -> int:
    return zlib.crc32(ascii(values).encode())
