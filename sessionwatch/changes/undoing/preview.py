"""What an undo or a redo will do, in the lines of a report, for the command and the screen to draw."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from sessionwatch.changes.undoing.proposal import Part, Proposal
from sessionwatch.journal.changes import Certainty
from sessionwatch.model.text import Message, msg
from sessionwatch.reports.task_lines import ReportLine

MOST_CALLS = 5
MOST_NAMES = 12
_DOES = {"added": msg("bring back"), "deleted": msg("delete"), "modified": msg("change")}
_WHY_NOT_KEPT = {
    "large": msg("too large"),
    "unreadable": msg("not readable"),
    "special": msg("not a regular file"),
    "ignored": msg("ignored by git"),
}


def preview_lines(proposal: Proposal, most_files: int | None = None) -> Iterator[ReportLine]:
    yield from map(ReportLine, proposal.titles)
    for part in proposal.parts:
        yield ReportLine(msg("in {folder}", folder=part.root), tone="muted")
        for path, kind, added, removed in part.plan.changes[:most_files]:
            text = Message("{does} {file}", (("does", _DOES[kind]), ("file", path)))
            counts = None if added is None or removed is None else (added, removed)
            yield ReportLine(text, counts=counts, is_under=True)
        if rest := len(part.plan.changes[most_files:]) if most_files else 0:
            yield ReportLine(msg("and {count} more", count=rest), tone="muted", is_under=True)
    notes = [
        *(ReportLine(text, tone="yellow") for part in proposal.parts for text in _left(part)),
        *(ReportLine(text, tone="muted") for part in proposal.parts for text in _details(part)),
        *map(ReportLine, proposal.remarks),
    ]
    yield from [ReportLine(""), *notes] if notes else ()


def _left(part: Part) -> Iterator[Message]:
    """All that stays of the change, and why."""
    plan = part.plan
    left = {it: list[str]() for it in Certainty}
    for file in part.files:
        if not file.is_taken and file.path not in plan.held:
            left[file.certainty].append(file.path)
    if files := _named(left[Certainty.SURE]):
        yield msg("Left out, as you asked: {files}", files=files)
    if files := _named(left[Certainty.MIXED]):
        yield msg(
            "Someone else wrote in these too, so only what is surely the agent's goes: {files}", files=files
        )
    if files := _named(left[Certainty.DOUBTFUL]):
        yield msg("Left, since it is not sure that the agent changed them: {files}", files=files)
    if files := _named(plan.held):
        yield msg("Left, since they may hold the only copy of something that was moved: {files}", files=files)
    if files := _named(plan.still_staged):
        yield msg("Still staged in git, where it cannot be taken out exactly: {files}", files=files)
    for why, words in _WHY_NOT_KEPT.items():
        if files := _named([path for path, cause in plan.not_kept if cause == why]):
            yield msg("Left as it is, since no copy was kept ({why}): {files}", why=words, files=files)


def _details(part: Part) -> Iterator[Message]:
    plan = part.plan
    if files := _named(plan.gone):
        yield msg("Already without this change: {files}", files=files)
    if (files := _named([step.path for step in plan.staged])) and plan.redoes:
        yield msg("Staged again in git: {files}", files=files)
    elif files:
        yield msg("Its lines are also unstaged in git: {files}", files=files)
    # Whatever anyone else saved during a shell call cannot be told from the call's own work.
    by_call = defaultdict[str, list[str]](list)
    for change in plan.changes:
        if call := part.calls.get(change.path):
            by_call[call].append(change.path)
    for call, paths in [*by_call.items()][:MOST_CALLS]:
        yield msg("Changed while `{command}` ran: {files}", command=call, files=_named(paths))
    if files := _named([path for paths in [*by_call.values()][MOST_CALLS:] for path in paths]):
        yield msg("Changed while other commands ran: {files}", files=files)


def _named(paths: Sequence[str]) -> str:
    """A name that stands in many folders, such as `__pycache__`, is given once."""
    by_name = defaultdict[str, list[str]](list)
    for path in paths:
        by_name[PurePath(path).name].append(path)
    names = [
        f"{name} (x{len(alike)})" if len(alike) > 2 else ", ".join(alike) for name, alike in by_name.items()
    ]
    return ", ".join([*names[:MOST_NAMES], *[f"(+{len(names) - MOST_NAMES})"] * (len(names) > MOST_NAMES)])
