"""What every reader of a list returns."""

from typing import NamedTuple

from sessionwatch.core.message import Problem
from sessionwatch.core.progress import Document
from sessionwatch.protocols.parsing.checklist.ticks import Dialect
from sessionwatch.protocols.parsing.plan_part import PlanPart


class Parsed(NamedTuple):
    """One list as it was read. Readers report faults here, and never raise them."""

    document: Document | None = None
    """None if the file could not be read at all."""
    problems: tuple[Problem, ...] = ()
    dialect: Dialect | None = None
    """How a Markdown file's marks were read. With it, a later tick is applied without a new scan."""
    plan: PlanPart | None = None
    """A session file's scanned plan, which is kept for the same purpose."""
