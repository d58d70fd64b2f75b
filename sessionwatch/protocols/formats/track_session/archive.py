"""Puts a finished session aside, to make room for the next."""

import os
import re
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

from sessionwatch.core.message import Message, Refusal, msg
from sessionwatch.protocols.files.project import Project
from sessionwatch.protocols.files.source import Source, load_source
from sessionwatch.protocols.formats.track_session import PROGRESS
from sessionwatch.protocols.formats.track_session.session import parse_session
from sessionwatch.protocols.parsing.page import page_of
from sessionwatch.system.files import create_file
from sessionwatch.system.git import is_ignored


def finished_session(root: Path, may_take_paused: Callable[[Message], bool] | None = None) -> Source:
    """Refuses unless the project has a session that has ended, or a paused one that the user gives up."""
    path = Project(root).find(PROGRESS)
    if path is None:
        raise Refusal(msg("There is no {file} to archive", file=PROGRESS))
    source = load_source(path, root)
    plan = parse_session(source).document
    if plan is None:
        raise Refusal(msg("Cannot archive {file}: {cause}", file=source.file, cause=source.findings[0][1]))
    total, done, _ = plan.tally
    if plan.status == "completed" or plan.is_complete:
        return source
    facts = {"file": source.file, "done": done, "total": total}
    if plan.status != "paused" or may_take_paused is None:
        raise Refusal(
            msg(
                "{file} is not finished ({done} of {total} tasks); set it to completed or paused first",
                **facts,
            )
        )
    if not may_take_paused(msg("{file} is paused, with {done} of {total} tasks done. Archive it?", **facts)):
        raise Refusal(msg("Kept {file}, and wrote nothing", file=source.file))
    return source


def archive(root: Path, source: Source) -> Iterator[Message]:
    project, topic = Project(root), _topic(source)
    names = (f"SESSION_ARCHIVE_{topic}{f'-{number}' if number > 1 else ''}.md" for number in count(1))
    name = next(name for name in names if project.find(name) is None)
    try:
        # Creating it first fails if the name was taken meanwhile; a bare rename would overwrite.
        create_file(root / name, b"")
        os.replace(source.path, root / name)
    except OSError as error:
        raise Refusal(msg("Cannot archive {file}: {cause}", file=source.file, cause=error.strerror)) from None
    yield msg("Moved {file} to {archive}", file=source.file, archive=name)
    hides_session, hides_archive = is_ignored(root, source.path.name), is_ignored(root, name)
    if hides_session and not hides_archive:
        yield msg(
            "Warning: git ignores {file} but not {archive}; add SESSION_ARCHIVE_*.md to .gitignore",
            file=source.file,
            archive=name,
        )
    elif hides_archive and not hides_session:
        yield msg(
            "Warning: git ignores {archive} but not {file}, so the archive will not be committed",
            file=source.file,
            archive=name,
        )


def _topic(source: Source) -> str:
    """`checkout` for the session `s_2026-09-22_checkout`."""
    header = page_of(source).header.values
    named = re.sub(r"^s_(?:[0-9-]{10}_)?", "", header.get("session_id", "")) or header.get("project", "")
    return re.sub(r"[^\w]+", "-", named)[:40].strip("-") or "session"
