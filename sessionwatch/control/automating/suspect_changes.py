"""Changes that could make a check pass for the wrong reason. They go in the report, and decide nothing."""

import os
import re
from collections.abc import Iterator, Sequence

from sessionwatch.core.message import Message, msg
from sessionwatch.restore.values import FileChange

_RECIPES = {
    "make": ("Makefile", "makefile", "GNUmakefile"),
    "just": ("justfile", "Justfile"),
    "tox": ("tox.ini",),
    "nox": ("noxfile.py",),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("package.json",)),
}
"""Where the script is that these programs run."""
_TEST_FILE = r"(?i)(?:^|/)(?:tests?|specs?|__tests__)/|(?:^|/)test_[^/]*$|[._-](?:test|spec)s?\.\w+$"


def suspect_changes(changes: Sequence[FileChange], check: str | None) -> Iterator[tuple[str, str, Message]]:
    """What each is about, its file, and its line for the report."""
    words = {os.path.normpath(word) for word in re.findall(r"[^\s;&|()<>'\"=]+", check or "")}
    scripts = words.union(*(_RECIPES.get(word, ()) for word in words))
    for change in changes:
        if change.path in scripts and change.kind != "added":
            yield (
                "check-script",
                change.path,
                msg("{file}, which the check uses, was changed", file=change.path),
            )
        elif change.kind == "deleted" and re.search(_TEST_FILE, change.path):
            yield "tests-deleted", change.path, msg("the test file {file} was deleted", file=change.path)
