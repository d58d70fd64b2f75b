"""What an undo or a redo will do, in the lines of a report, for the command and the screen to draw."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from sessionwatch.core.message import Message, msg
from sessionwatch.journal.report_lines import ReportLine, task_title
from sessionwatch.morning.undo import Proposal

_DOES = {
    "added": msg("bring back"),
    "deleted": msg("delete"),
    "modified": msg("change"),
}
_WHY_NOT_KEPT = {
    "large": msg("too large"),
    "unreadable": msg("not readable"),
    "special": msg("not a regular file"),
    "ignored": msg("ignored by git"),
}


def _named(paths: Sequence[str]) -> str:
    """A name that stands in many folders, such as `__pycache__`, is given once."""
    by_name = defaultdict[str, list[str]](list)
    for path in paths:
        by_name[PurePath(path).name].append(path)
    return ", ".join(
        f"{name} (x{len(alike)})" if len(alike) > 2 else ", ".join(alike) for name, alike in by_name.items()
    )


def preview_lines(proposal: Proposal, most_files: int | None = None) -> Iterator[ReportLine]:
    yield from (ReportLine(task_title(task), task=task) for task in proposal.tasks)
    for path, kind, added, removed in proposal.plan.changes[:most_files]:
        text = Message("{does} {file}", (("does", _DOES[kind]), ("file", path)))
        counts = None if added is None or removed is None else (added, removed)
        yield ReportLine(text, counts=counts, is_under=bool(proposal.tasks))
    if rest := len(proposal.plan.changes[most_files:]) if most_files else 0:
        yield ReportLine(msg("and {count} more", count=rest), tone="muted", is_under=True)
    yield from [ReportLine("")] * bool(proposal.plan.not_kept or proposal.remarks)
    for why, words in _WHY_NOT_KEPT.items():
        if paths := [path for path, cause in proposal.plan.not_kept if cause == why]:
            text = msg(
                "Left as it is, since no copy was kept ({why}): {files}", why=words, files=_named(paths)
            )
            yield ReportLine(text, tone="yellow")
    yield from map(ReportLine, proposal.remarks)
