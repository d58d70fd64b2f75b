"""What a key, a command or a script asks for. It may be handed to another process."""

from typing import NamedTuple

from sessionwatch.core.actions import Action
from sessionwatch.core.run import Bounds
from sessionwatch.core.snapshot import Phrase
from sessionwatch.core.steering import Steer


class Request(NamedTuple):
    action: Action
    text: str = ""
    """A note's words. For CANCEL, the id of the one request to withdraw."""
    is_forced: bool = False
    """Overrides the resume/continue check, or confirms compacting unsaved work."""
    bounds: Bounds = Bounds()
    """For autopilot."""
    wait: float | None = None
    """How long it may wait for the way to clear. None waits as a key does."""
    id: str = ""
    phrase: Phrase | None = None
    """The asker's own words for the action, which follow its flags and language."""
    only_halts: bool = False
    """Cancels what is under way, and sends nothing."""
    steer: Steer | None = None
    """Makes a NOTE one about a task. `text` is then the answer, or the new task."""
    task: int | None = None
    """The task that `steer` is about, by its key in `core.ledger.identities`."""
    stops_after_task: bool = False
    """With AUTOPILOT: the run under way ends when its present task does."""
