"""What the review screen works through: tasks or turns, each with its verdict, its diff and its comments."""

import contextlib
import re
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from sessionwatch.changes.patches import PatchLine, lines_for_review, path_in
from sessionwatch.changes.revising import new_since_sent_back
from sessionwatch.changes.selection import Selection, of_run, of_task, of_turn
from sessionwatch.changes.verdicts import Comment
from sessionwatch.journal.changes import Change
from sessionwatch.journal.records import Verdict
from sessionwatch.journal.turns import Turn
from sessionwatch.model.gauges import tokens_text
from sessionwatch.model.text import Refusal, Words, clean, msg, shorten
from sessionwatch.reports.net_change import NetChange
from sessionwatch.reports.report import Report
from sessionwatch.reports.task_lines import CLOSING_WORDS, ReportLine, duration, joined, task_lines
from sessionwatch.ui.review.diff_lines import CODE, Diff
from sessionwatch.ui.review.syntax import lexer_for
from sessionwatch.ui.review.undoing import DOUBTS

DIFFS_KEPT = 3
MOST_AHEAD = 20_000
"""Changed lines. A longer diff is not worth its memory until it is asked for."""
_read: dict[Hashable, Diff] = {}
"""The latest diffs. Restore points never change, so these cannot go stale."""
_MARK = re.compile(r"\[.\]|[✅🔄🚧⏳⬜⛔]")
_UNFINISHED = ("[ ]", "[~]", "[/]", "🔄", "🚧", "⏳", "⬜")


class Item(NamedTuple):
    selection: Selection
    about: tuple[ReportLine, ...] = ()
    """What is said above its diff."""
    verdict: Verdict | None = None
    is_finished: bool = False
    """Its work is whole and in the tree, so it can be kept or sent back."""

    @property
    def name(self) -> tuple[tuple[int, ...], int | None]:
        """Holds while its other fields change."""
        return self.selection.keys, self.selection.turn

    @property
    def is_left(self) -> bool:
        """It waits for a verdict. A turn needs none."""
        return self.is_finished and self.verdict is None and self.selection.turn is None

    @property
    def has_rounds(self) -> bool:
        return new_since_sent_back(self.selection) != self.selection.changes


def task_items(project: Path, report: Report) -> list[Item]:
    """Tasks that share a Change are one item."""
    items: dict[tuple[int, ...], Item] = {}
    for task in report.tasks:
        if task.is_done or task.every_change or task.unsure:
            selection = of_task(project, report, task)
            # The diff itself names the files.
            _, *about = task_lines(replace(task, change=NetChange(), unsure=()), report)
            is_finished = task.is_done and not (task.is_undone or task.is_shelved or task.later_run)
            items.setdefault(selection.keys, Item(selection, (*about,), task.verdict, is_finished))
    return list(items.values())


def run_item(project: Path, report: Report) -> list[Item]:
    return [Item(of_run(project, report))]


def turn_items(project: Path, turns: Iterable[Turn]) -> list[Item]:
    """Newest first."""
    return [_turn_item(project, turn) for turn in turns][::-1]


def _turn_item(project: Path, turn: Turn) -> Item:
    tokens = msg("{tokens} tokens", tokens=tokens_text(turn.tokens)) if turn.tokens else ""
    words = shorten(clean(turn.last_message), CLOSING_WORDS)
    selection, is_finished = of_turn(project, turn), not (turn.is_undone or turn.is_under_way)
    about = (
        ReportLine(selection.caveat or "", tone="yellow"),
        ReportLine(msg("Undone.") if turn.is_undone else "", tone="yellow"),
        ReportLine(joined([duration(turn.seconds) if turn.seconds else "", tokens]), tone="muted"),
        ReportLine(msg("“{words}”", words=words) if words else "", tone="muted"),
    )
    return Item(selection, tuple(it for it in about if it.text), turn.verdict, is_finished)


def read_diff(selection: Selection, lists: Collection[str], *, is_whole: bool = False) -> Diff:
    """Blocks, unless it `is_read`. The `lists` come after the code, and last what may not be the agent's."""
    own = selection.changes if is_whole else new_since_sent_back(selection)
    if known := _read.get(name := _name(selection, own)):
        return known
    patch = lines_for_review(selection._replace(changes=own), lists) if own else []
    diff = Diff(_without_ticks(patch, lists, selection) if selection.tasks else patch)
    for certainty, doubt in DOUBTS.items():
        if changes := tuple(it for it in selection.unsure if it.certainty is certainty):
            diff.add(lines_for_review(selection._replace(changes=changes), lists), doubt)
    for oldest in list(_read)[: 1 - DIFFS_KEPT]:
        _read.pop(oldest, None)
    _read[name] = diff
    return diff


def is_read(selection: Selection) -> bool:
    return _name(selection, new_since_sent_back(selection)) in _read


def read_ahead(selection: Selection, lists: Collection[str]) -> None:
    """Blocks. So that the key which wants this diff waits neither for git nor for a lexer."""
    if sum((it.added or 0) + (it.removed or 0) for one in selection.changes for it in one.files) < MOST_AHEAD:
        with contextlib.suppress(Refusal):  # it is said when the diff is wanted
            for file in read_diff(selection, lists).files:
                lexer_for(file.path)


def _name(selection: Selection, own: Sequence[Change]) -> Hashable:
    return selection.keys, *((it.root, it.span, it.certainty) for it in (*own, *selection.unsure))


def _without_ticks(patch: list[PatchLine], lists: Collection[str], selection: Selection) -> list[PatchLine]:
    """Every task marks its list, which is no news. Any other edit to a list is. The lists come last."""
    endings = tuple(f"/{it}" for it in lists)
    questions = [it.question for it in selection.tasks if it.question]
    starts = [at for at, it in enumerate(patch) if it.role == "file"]
    for start, stop in reversed([*pairwise([*starts, len(patch)])][1:]):
        is_list = f"/{path_in(patch[start].text)}".endswith(endings)
        if is_list and _is_only_marked(patch[start:stop], questions):
            patch = patch[:start] + patch[stop:]
    return patch


def _is_only_marked(patch: Sequence[PatchLine], questions: Sequence[str]) -> bool:
    """One entry was finished or parked with its question, and others were at most begun."""
    removed = [it.text[1:] for it in patch if it.role == "removed"]
    added = [it.text[1:] for it in patch if it.role == "added"]
    added = [it for it in added if it.partition(":")[2].strip() not in questions]
    if [_MARK.sub("", it, count=1) for it in removed] != [_MARK.sub("", it, count=1) for it in added]:
        return False
    before, after = (
        sum(not ((mark := _MARK.search(it)) and mark[0] in _UNFINISHED) for it in side)
        for side in (removed, added)
    )
    return bool(added) and before == 0 and after <= 1


def comment_on(diff: Diff, selected: range) -> Comment:
    """With no text yet. It is about the selected code, else about the file, else about everything."""
    if selected.start == 0 and len(selected) == 1:
        return Comment("")
    file = diff.file_at(selected[-1])
    lines = [diff.lines[at] for at in selected if at in diff.lines_of(file) and diff.lines[at].kind in CODE]
    lines = [it for it in lines if it.kind != "removed"] or lines
    if not lines:
        return Comment("", diff.files[file].path)
    code, is_removed = "\n".join(it.text for it in lines), lines[0].kind == "removed"
    return Comment("", diff.files[file].path, lines[0].number, lines[-1].number, is_removed, code)


def place_of(diff: Diff, comment: Comment) -> int:
    """The line that it stands under. If its code has gone, that is the file's heading, or else the top."""
    files = [place for place, file in enumerate(diff.files) if file.path == comment.path]
    kinds = ("removed",) if comment.is_removed_side else ("added", "same")
    side = [at for file in files for at in diff.lines_of(file) if diff.lines[at].kind in kinds]
    first = comment.code.partition("\n")[0]
    alike = [at for at in side if diff.lines[at].text == first] if comment.first_line else []
    if not alike:
        return diff.files[files[0]].start if files else 0
    start = min(alike, key=lambda at: abs(diff.lines[at].number - comment.first_line))
    last = diff.lines[start].number + comment.last_line - comment.first_line
    return next((at for at in side if at >= start and diff.lines[at].number == last), start)


def remark(diff: Diff, comment: Comment, place: int) -> Words:
    """A comment as it is shown at `place`."""
    if comment.path and (not place or (comment.first_line and diff.lines[place].kind == "file")):
        where = f"{comment.path}:{comment.first_line}" if comment.first_line else comment.path
        return msg("{text} (on {place}, which is not shown here)", text=comment.text, place=where)
    if comment.last_line > comment.first_line:
        return msg(
            "{first}-{last}: {text}", first=comment.first_line, last=comment.last_line, text=comment.text
        )
    return comment.text


def line_now(path: Path, number: int, text: str) -> int:
    """Where a line of the diff is in the file now, since later work moves it."""
    try:
        lines = path.read_text(errors="replace").split("\n")
    except OSError:
        return number
    alike = [at for at, line in enumerate(lines, 1) if text.strip() and line.split() == text.split()]
    return min(alike, key=lambda at: abs(at - number), default=max(number, 1))


def next_left(items: Sequence[Item], at: int) -> int | None:
    """The next one that waits for a verdict, going round."""
    return next((it for it in (*range(at + 1, len(items)), *range(at)) if items[it].is_left), None)
