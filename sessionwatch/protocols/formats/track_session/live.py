"""What the running conversation adds to a session's file."""

import re
from collections.abc import Sequence

from sessionwatch.core.actions import Action
from sessionwatch.core.activity import Job
from sessionwatch.core.conversation import ToolCall
from sessionwatch.core.message import Words, msg
from sessionwatch.core.progress import Document, Wording
from sessionwatch.protocols.formats.typed_names import typed_slugs
from sessionwatch.protocols.workflows.writes import CLOCK_SLACK

MOST_NAMED = 3
LONGEST_COMMAND = 1000


def naming_subagents(wording: dict[Action, Wording], jobs: Sequence[Job]) -> dict[Action, Wording]:
    """A save pauses the agent but not its subagents, so the file has to record them."""
    # A model chose these names, perhaps from what the repository told it.
    names = ["-".join(job.name.split()) for job in jobs if job.is_subagent]
    if not names:
        return wording
    slugs = typed_slugs(names[:MOST_NAMED])
    more = len(names) - MOST_NAMED
    listed = ", ".join(slugs[name] for name in names[:MOST_NAMED]) + f", +{more}" * (more > 0)

    def extended(words: Words) -> Words:
        return msg("{words} (subagents still running: {names})", words=words, names=listed)

    save = wording[Action.SAVE]
    save = save._replace(text=extended(save.text), sentence=extended(save.sentence or save.text))
    return wording | {Action.SAVE: save, Action.CYCLE: save}


def is_beyond_recovery(plan: Document, calls: Sequence[ToolCall]) -> bool:
    """The shell wrote the file last, and the agent has not had its text since."""
    for call in reversed(calls):
        if call.path.endswith(f"/{plan.path.name}"):
            return False
        if plan.path.name in call.command and _writes(call.command[:LONGEST_COMMAND], plan.path.name):
            return plan.modified >= call.at - CLOCK_SLACK
    return False


def _writes(command: str, file: str) -> bool:
    name = re.escape(file)
    shapes = (
        rf"(?:> *|\btee +(?:-a +)?|\b(?:mv|cp) +(?:-\w+ +)?\S+ +)\S*{name}",
        rf"\b(?:sed|perl) +(?:-\w+ +)*(?:-\w*i|--in-place).*{name}",
        r"\b(?:python3?|node|ruby)\b(?s:.*)write",
    )
    return any(re.search(shape, command) for shape in shapes)
