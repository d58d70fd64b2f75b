"""Which slash commands Claude Code has: its skills and commands, and those of its plugins."""

import glob
import os
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from sessionwatch.agents.arguments import option_values
from sessionwatch.bridge.store import path_string, read_json, table, tables

LOOK_AGAIN_AFTER = 2.0


class Skills:
    def __init__(self, home: Path, arguments: Sequence[str] = (), started_in: Path | None = None) -> None:
        """`arguments` are the client's own, whose folders are relative to `started_in`."""
        self._home = home
        start = started_in or Path()
        values_of = partial(option_values, arguments, takes_several=True)
        self._given = [start / it for it in values_of("--plugin-dir")]
        self._given += [start / it / ".claude" for it in values_of("--add-dir")]
        self._answers: dict[tuple[str, Path], tuple[float, bool]] = {}

    def has(self, name: str, folder: Path) -> bool:
        """`folder` is where the client works."""
        asked_at, answer = self._answers.get((name, folder), (float("-inf"), False))
        if time.monotonic() - asked_at >= LOOK_AGAIN_AFTER:
            files = (f"skills/{name}/SKILL.md", f"commands/{name}.md")
            answer = any(os.path.isfile(root / file) for root in self._roots(folder) for file in files)
            self._answers[name, folder] = time.monotonic(), answer
        return answer

    def _roots(self, folder: Path) -> Iterator[Path]:
        own = [self._home, *_project_folders(folder)]
        yield from own
        yield from self._given
        for root in own:
            yield from (root / it for it in _plugins_among_skills(root))
        yield from self._installed_plugins(own, folder)

    def _installed_plugins(self, own: list[Path], folder: Path) -> Iterator[Path]:
        enabled: dict[str, object] = {}
        for root in (own[0], *reversed(own[1:])):
            for file in ("settings.json", "settings.local.json"):
                enabled |= table(read_json(root / file).get("enabledPlugins"))
        plugins = table(read_json(self._home / "plugins/installed_plugins.json").get("plugins"))
        for name, copies in plugins.items():
            for copy in tables(copies) or [table(copies)]:
                path, project = path_string(copy.get("installPath")), path_string(copy.get("projectPath"))
                if path and enabled.get(name) is not False and folder.is_relative_to(project or folder):
                    yield Path(path)


def _project_folders(folder: Path) -> Iterator[Path]:
    """`.claude` in each folder up to the repository's root. The client's worktrees add their parent's."""
    for level in (folder, *folder.parents):
        yield level / ".claude"
        if os.path.lexists(level / ".git") and level.parent.parts[-2:] != (".claude", "worktrees"):
            return


def _plugins_among_skills(root: Path) -> list[str]:
    return [os.path.dirname(it) for it in glob.glob("skills/*/.claude-plugin", root_dir=root)]
