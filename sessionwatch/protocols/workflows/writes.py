"""Which list an agent wrote last, going by its tool calls and the files' times."""

import os
import re
from collections.abc import Iterator, Sequence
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
    edits = {call.path: call.at for call in calls if call.writes and call.path}
    written = [
        known._replace(at=at)
        for path, at in edits.items()
        if (known := _list_edited(path, project.root)) and modified(Path(path)) >= at - CLOCK_SLACK
    ]
    for candidate in found if calls else ():
        written += (candidate._replace(at=at) for at in _commands(candidate, calls, project.root))
    return sorted(written, key=lambda candidate: (-candidate.at, candidate.workflow.rank))


@lru_cache(maxsize=512)
def _list_edited(path: str, root: Path) -> Candidate | None:
    return list_at(Path(path), root) or list_at(Path(os.path.realpath(path)), root)


def _commands(candidate: Candidate, calls: Sequence[ToolCall], root: Path) -> Iterator[float]:
    """Those just before its change that name it or its program. An MCP tool's call names nothing."""
    programs = candidate.workflow.programs
    for call in calls:
        if call.path or not -CLOCK_SLACK <= candidate.at - call.at <= COMMAND_SECONDS:
            continue
        runs_program = programs and (
            not call.command or set(programs) & set(re.findall(r"[\w-]+", call.command))
        )
        if runs_program or str(candidate.path.relative_to(root)) in call.command:
            yield call.at
