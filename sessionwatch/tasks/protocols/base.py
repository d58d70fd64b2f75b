"""The seam for a protocol: a set of progress files, with the words that make an agent save and resume them.

To add one, write a module in this package with a `PROTOCOL` in it (`generic.py` is the plainest), and add
its name to `PROTOCOL_NAMES` in `model/actions.py`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from sessionwatch.model.actions import FileChoice
from sessionwatch.model.progress import Document, Progress, ProtocolTraits
from sessionwatch.tasks.files.project import Project


@dataclass(frozen=True, slots=True)
class ProgressProtocol:
    """How to recognise and read one protocol.

    `ProgressReader` asks every protocol's `claim` at each reading, and calls `read` on the winner.
    `sessionwatch init` uses `templates`. The functions run whenever a watched file changes, so they must
    be quick and must never write. They reach files only through the `Project`, which remembers what has
    not changed and records what to watch.
    """

    name: str
    """What the user gives to `--protocol`."""
    claim: Callable[[Project, Path | None], float | None]
    """Takes the plan that the user named, if any. Returns when this protocol's plan was last written,
    or None if the project does not follow it. The latest claim wins."""
    read: Callable[[Project, FileChoice], Progress]
    """Takes the lists that fill the panes, as absolute paths; with no plan there, it finds its own.
    Returns them with the words for each action. A bad file is reported in `problems`, never raised."""
    templates: tuple[str, ...]
    """The files that `init` writes, each from `templates/<language>/<its name>.in`."""
    traits: ProtocolTraits = field(default_factory=ProtocolTraits)
    plan: Callable[[Project], Path | None] = lambda project: None
    """Finds its plan file, which the list picker offers. Returns None where the project has none."""
    todo: str | None = None
    """The usual place of the list that goes with its plan."""


def files_of(*documents: Document | None) -> tuple[Path, ...]:
    """The files that these lists were read from."""
    return tuple(path for it in documents if it for path in it.parts or [it.path])
