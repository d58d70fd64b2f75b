"""What a protocol has to provide."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sessionwatch.core.choice import FileChoice
from sessionwatch.core.message import Problem
from sessionwatch.core.progress import Customs, Document, Progress
from sessionwatch.protocols.files.project import Project
from sessionwatch.protocols.parsing.checklist.ticks import Dialect
from sessionwatch.protocols.parsing.plan_part import PlanPart


class Parsed(NamedTuple):
    """A file's document, which is None if it cannot be read, and its problems."""

    document: Document | None = None
    problems: tuple[Problem, ...] = ()
    dialect: Dialect | None = None
    """How its marks were read, where a mere tick can be applied to it."""
    plan: PlanPart | None = None
    """Kept for the next reading."""


@dataclass(frozen=True, slots=True)
class Protocol:
    name: str
    claim: Callable[[Project, Path | None], float | None]
    """When its plan was last written, or None if the project (or the plan that the user named) is not its."""
    read: Callable[[Project, FileChoice], Progress]
    """The choice has the lists that won, as absolute paths. With no plan, the protocol takes its own."""
    templates: tuple[str, ...]
    """What `init` writes, each from `templates/<language>/<its name>.in`."""
    customs: Customs = field(default_factory=Customs)
    plan: Callable[[Project], Path | None] = lambda project: None
    """Its plan, where the project has one."""
    todo: str | None = None
    """The list that goes with its plan."""


def files_of(*documents: Document | None) -> tuple[Path, ...]:
    return tuple(path for it in documents if it for path in it.parts or [it.path])
