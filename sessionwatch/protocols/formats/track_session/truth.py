"""Whether a session's header agrees with the project that it lies in, and with its own plan."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from sessionwatch.core.message import Problem, msg
from sessionwatch.core.progress import Document
from sessionwatch.core.text import shorten
from sessionwatch.protocols.files.project import Project
from sessionwatch.protocols.files.source import Source
from sessionwatch.protocols.parsing.markdown.header import MAX_HEADER_BYTES, Header, read_header


def header_problems(project: Project, plan: Document) -> Iterator[Problem]:
    header = project.parse(plan.path, _header)
    if plan.status == "completed" and (left := plan.tally.total - plan.tally.done):
        early = msg("The status is completed, but open tasks remain ({count})", count=left)
        yield Problem(plan.file, header.lines.get("status", 1), early)
    written = header.values.get("project", "")
    if plan.path.parent == project.root and (actual := other_name(project, written)):
        wrong = msg(
            "project: says {written}, but this project is {actual}",
            written=shorten(written),
            actual=shorten(actual),
        )
        yield Problem(plan.file, header.lines.get("project", 1), wrong)


def _header(source: Source) -> Header:
    return read_header(source.text[:MAX_HEADER_BYTES].split("\n", 200)[:200])


def other_name(project: Project, written: str) -> str | None:
    """The project's name, if that is clearly not the one written. A folder's name alone proves nothing."""
    folder = Path(os.path.realpath(project.root)).name
    if not written or _are_alike(written, folder):
        return None
    from sessionwatch.protocols.files.manifests import read_manifests

    names = [manifest.name for manifest in read_manifests(project) if manifest.name]
    if (git := project.find(".git")) is not None:
        # A worktree's `.git` is a file that names the main folder; a clone's config names its origin.
        names += folder, *project.parse(git / "config" if os.path.isdir(git) else git, _repository_names)
    return None if not names or any(_are_alike(written, name) for name in names) else names[0]


def _repository_names(source: Source) -> list[str]:
    places = re.findall(r"(?m)^ *(?:url ?=|gitdir:) *(.{1,500})$", source.text)
    return [re.split(r"/?\.git\b|/\.bare\b", place)[0].rstrip("/").rpartition("/")[2] for place in places]


def _are_alike(first: str, second: str) -> bool:
    """`My Shop` is `my-shop`, `@acme/my-shop` and `my-shop-v2`."""
    shorter, longer = sorted((re.sub(r"[\W_]", "", name.casefold()) for name in (first, second)), key=len)
    return shorter == longer or (len(shorter) > 2 and shorter in longer)
