"""Keeps the index in step with ignore rules that change, and with the files that are exempt from them."""

import itertools
import os
import zlib
from collections.abc import Iterator

from sessionwatch.restore import ignoring
from sessionwatch.restore.index import Index
from sessionwatch.restore.process import read_records
from sessionwatch.system.files import signature


class Selection:
    """Which files belong in a point: what git does not ignore, what the project tracks anyway, and `named`.

    Matching every file against every rule is slow, so it is done only when the answer can have changed.
    """

    def __init__(self, index: Index, named: set[str]) -> None:
        self._index, self._named = index, named
        self._repository, self._project = index.repository, index.project
        self._root = ignoring.repository_root(self._project)
        self._outside_rules = ignoring.outside_rules(self._project, self._root)
        self.options = ["--exclude-standard"]
        """For `git ls-files`."""
        if index.state_folder:
            self.options.append(f"--exclude=/{ignoring.escape(index.state_folder)}")
        self.write_rules()
        # After a commit this is the slowest question of all, so git works on it beside the scan.
        self._staged = _digest(self._root and ignoring.index_signature(self._root))
        self._answer = self._ask_project() if index.memory.get("staged") != self._staged else None

    def exempt(self) -> Iterator[str]:
        """The files to record even if they are ignored."""
        return itertools.chain(self._named, read_records(self._repository.folder / "tracked"))

    def write_rules(self) -> bytes:
        """Gives the store's git the rules that it would not find by itself."""
        index = self._index
        index.nested = {it for it in index.nested if os.path.exists(self._project / it / ".git")}
        nested = (rule for it in sorted(index.nested) for rule in ignoring.nested_rules(self._project, it))
        rules = os.fsencode("\n".join([*self._outside_rules, *nested]))
        self._repository.save("exclude", rules)
        return rules

    def review(self) -> int | None:
        """Brings `exempt` up to date. Returns a digest of the selection, unless that is already applied."""
        index, project, memory = self._index, self._project, self._index.memory
        rule_files = {path: it for path in sorted(index.rule_files) if (it := signature(project / path))}
        index.rule_files = set(rule_files)
        rules = _digest(self.write_rules(), rule_files)
        nested = [ignoring.index_signature(project / it) for it in sorted(index.nested)]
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
        with open(folder / "tracked.new", "wb") as file:
            for path in itertools.chain(self._answer or self._ask_project(), self._ask_nested()):
                file.write(record := os.fsencode(path) + b"\0")
                digest = zlib.crc32(record, digest)
        os.replace(file.name, folder / "tracked")
        return digest

    def _ask_project(self) -> Iterator[str]:
        is_cancelled = self._repository.is_cancelled
        return ignoring.tracked_but_ignored(self._project, is_cancelled) if self._root else iter(())

    def _ask_nested(self) -> Iterator[str]:
        repository = self._repository
        for folder in sorted(self._index.nested):
            checkout = self._project / folder
            outer = ignoring.rules_reaching(checkout, self._project, self._outside_rules)
            repository.save("outer-rules", os.fsencode("\n".join(outer)))
            # Asked apart, because an exception in one set of rules would hide a match in the other.
            for rules in (None, repository.folder / "outer-rules"):
                for path in ignoring.tracked_but_ignored(checkout, repository.is_cancelled, rules):
                    yield f"{folder}/{path}"


def _digest(*values: object) -> int:
    return zlib.crc32(ascii(values).encode())
