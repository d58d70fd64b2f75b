"""Which list an agent wrote last, going by its tool calls and the files' times."""

import os
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from sessionwatch.core.conversation import ToolCall
from sessionwatch.protocols.files.project import Project, modified
from sessionwatch.protocols.workflows.finding import Candidate, list_at

CLOCK_SLACK = 1
COMMAND_SECONDS = 120


def written_lists(project: Project, found: Sequence[Candidate]) -> list[Candidate]:
    """The latest first, each with the time of the call. An edit that was refused changed no file."""
    calls = project.context.session.conversation.tools
    written = []
    for path, at in {call.path: call.at for call in calls if call.writes and call.path}.items():
        if known := _list_edited(path, project.root):
            project.sources.add(Path(path))  # the call is recorded before the file changes
            if modified(Path(path)) >= at - CLOCK_SLACK:
                written.append(known._replace(at=at))
    for candidate in found if calls else ():
        written += (candidate._replace(at=at) for at in _commands(project, candidate, calls))
    return sorted(written, key=lambda candidate: (-candidate.at, candidate.workflow.rank))


@lru_cache(maxsize=512)
def _list_edited(path: str, root: Path) -> Candidate | None:
    return list_at(Path(path), root) or list_at(Path(os.path.realpath(path)), root)


def _commands(project: Project, candidate: Candidate, calls: Sequence[ToolCall]) -> list[float]:
    """Those just before its change that name it or its program. An MCP tool's call names nothing."""
    name, programs = str(candidate.path.relative_to(project.root)), set(candidate.workflow.programs)
    naming = [it for it in calls if it.command and (name in it.command or programs & _words(it.command))]
    unnamed = [it for it in calls if not (it.command or it.path)] if programs else []
    changed = candidate.at
    if naming and programs and os.path.isdir(candidate.path):
        # Editing a file in place leaves its folder's time as it was.
        project.sources.update(files := project.files(candidate.path, ".md"))
        changed = max([changed, *map(modified, files)])
    return [it.at for it in (*naming, *unnamed) if -CLOCK_SLACK <= changed - it.at <= COMMAND_SECONDS]


@lru_cache(maxsize=256)
def _words(command: str) -> frozenset[str]:
    return frozenset(re.findall(r"[\w-]+", command))
