"""The last lines of a screen: what came of the last key, and the keys that matter now.

The advice key does whatever is offered beside it, so `AdviceInSight` knows since when that could be seen.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from rich.text import Text

from sessionwatch.control.engine import View
from sessionwatch.model.actions import ACTIONS, Action
from sessionwatch.model.agent import Agent
from sessionwatch.model.gauges import Band, clock_text
from sessionwatch.model.orders import Outcome, Status
from sessionwatch.model.text import Message, Words, msg
from sessionwatch.monitor.monitor import disabled
from sessionwatch.system.tmux import hop_key
from sessionwatch.ui.look import Look, cut, spread, wrap

TIME_TO_NOTICE = 0.6
"""A key pressed this soon after one offer has replaced another was meant for the earlier one."""
OUTCOME_LINES = 3
_MARKS = {
    Status.WAITING: ("…", Band.YELLOW),
    Status.SENT: ("→", Band.UNKNOWN),
    Status.DELIVERED: ("✓", Band.GREEN),
    Status.FAILED: ("✗", Band.RED),
    Status.NOTICE: ("·", Band.UNKNOWN),
}
_FOOTER = (
    *(Action.SAVE, Action.STOP, Action.FINISH, Action.CYCLE, Action.AUTOPILOT, Action.DETAILS),
    *(Action.NOTE, Action.OVERVIEW, Action.REPORT, Action.FILTER, Action.THEME, Action.QUIT),
)


class Offer(NamedTuple):
    action: Action
    label: Message
    agent: Agent | None
    question: str = ""
    """If it offers to answer a question."""


class AdviceInSight:
    """The dashboard tells it what each frame offers. The key asks it what the user saw."""

    def __init__(self) -> None:
        self.offer: Offer | None = None
        self._last: Offer | None = None
        self._changed_at = self._seen_from = 0.0

    def show(self, offer: Offer | None, now: float) -> None:
        if offer == self.offer:
            return
        if self.offer:
            self._last, self._changed_at = self.offer, now
        is_another = offer and self._last and offer != self._last
        self.offer = offer
        self._seen_from = max(now, self._changed_at + TIME_TO_NOTICE) if is_another else now

    def was_seen_at(self, moment: float) -> bool:
        return moment >= self._seen_from


def outcome_parts(look: Look, outcome: Outcome) -> tuple[Text, Text]:
    """Its mark and its words."""
    mark, band = _MARKS[outcome.status]
    style = look.styles.bands[band]
    return look.sign(f"{mark} ", style), look.text(outcome.text, None if band is Band.UNKNOWN else style)


def draw_outcome(look: Look, view: View, flash: Outcome | None, width: int, height: int) -> list[Text]:
    """A long reason takes more lines."""
    now, room, muted = view.snapshot.now, width - 2, look.styles.muted
    outcome = flash or waiting_outcome(view) or _latest(view)
    problems = len(view.snapshot.problems)
    count = msg("{count} problems", count=problems) if problems > 1 else msg("1 problem")
    corner = look.text(count if problems else "", muted)
    if outcome is None:
        return [Text(" ") + spread(look, Text(), corner, room)]
    mark, words = outcome_parts(look, outcome)
    if outcome.status is not Status.WAITING and not flash:
        words += look.text(f" {clock_text(outcome.at, now)}", muted)
    lines, limit = wrap(words, room, mark), min(height, OUTCOME_LINES)
    if problems and lines[-1].cell_len + corner.cell_len >= room:
        lines.append(Text())
    if len(lines) > limit:
        lines[limit - 1 :], corner = [lines[limit - 1] + " " + lines[limit][mark.cell_len :]], Text()
    lines[-1] = spread(look, lines[-1], corner, room)
    return [Text(" ") + line for line in lines]


def _latest(view: View) -> Outcome | None:
    """Not the end of a run, while the notice above the tasks says that."""
    unread = view.report.unread if view.report else None
    if not view.log or (unread and any(it == unread.text for _, it in view.log[-1].text.values)):
        return None
    return view.log[-1]


def waiting_outcome(view: View) -> Outcome | None:
    if view.waiting is None:
        return None
    action, obstacle = view.waiting
    text = msg("{action} is waiting: {reason}", action=ACTIONS[action].label, reason=obstacle.value)
    return Outcome(Status.WAITING, text, view.snapshot.now)


def why_off(look: Look, view: View, action: Action) -> Message | None:
    """A run can be stopped even where its agent is out of reach, as after a crash."""
    is_read_only, is_stop = look.settings.read_only, ACTIONS[action].halts or action is Action.AUTOPILOT
    return (
        None
        if view.run and is_stop and not is_read_only
        else disabled(action, view.snapshot, read_only=is_read_only)
    )


def main_hints(look: Look, view: View, advised: Offer | None = None) -> list[tuple[str, Words]]:
    """The advice key stands in for the key of whatever it now does."""
    is_waiting = view.waiting or (view.cycle and not view.cycle.is_over)
    first = [Action.CANCEL] * bool(is_waiting) + [Action.AUTOPILOT] * view.on_autopilot
    rest = [it for it in _FOOTER if not advised or advised.question or it is not advised.action]
    rest = [it for it in rest if view.report or it is not Action.REPORT]
    usable = [
        action
        for action in dict.fromkeys((*first, *[Action.ADVICE] * bool(advised), *rest, Action.HELP))
        if look.key(action) and not why_off(look, view, action)
    ]
    hints: list[tuple[str, Words]] = [
        (look.key(action), advised.label if advised and action is Action.ADVICE else label_of(action, view))
        for action in usable
    ]
    # Someone who does not know tmux must always be able to find the way back to the agent.
    return [(key, msg("switch pane")), *hints] if (key := hop_key()) else hints


def label_of(action: Action, view: View) -> Message:
    phrase = view.snapshot.phrases.get(action)
    if action is Action.SAVE and phrase and phrase.pauses:
        return msg("save+pause")
    if action is Action.AUTOPILOT and view.on_autopilot:
        return msg("go on") if view.run and view.run.is_paused_by_user else msg("autopilot off")
    return ACTIONS[action].label


def draw_footer(
    look: Look, hints: Sequence[tuple[str, Words]], width: int, *, is_right: bool, height: int = 1
) -> list[Text]:
    """As many as fit, and always the last. They keep to the bottom row until it is full."""
    return _footer(look, tuple(hints), width, is_right, height)


@lru_cache(maxsize=1)
def _footer(
    look: Look, hints: Sequence[tuple[str, Words]], width: int, is_right: bool, height: int
) -> list[Text]:
    *parts, last = [look.hint(key, label) for key, label in hints]
    lines = []
    if height > 1:
        count = 0 if _fitting([*parts, last], width) > len(parts) else _fitting(parts, width)
        lines.append(Text(" ") + Text("  ").join(parts[:count]))
        parts = parts[count:]
    elif _fitting([last, *parts], width) <= 3 <= len(parts):
        last = last[: len(hints[-1][0])]  # three keys matter more than the word for help
    line = Text("  ").join([*parts[: max(_fitting([last, *parts], width) - 1, 0)], last])
    return [*lines, cut(look, Text(" " * max((width - 1 - line.cell_len) * is_right, 1)) + line, width)]


def _fitting(parts: Sequence[Text], width: int) -> int:
    return sum(end <= width + 1 for end in accumulate(part.cell_len + 2 for part in parts))
