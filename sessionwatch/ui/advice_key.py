"""What the advice key does now, and since when the user can have known that."""

from typing import NamedTuple

from sessionwatch.core.actions import Action
from sessionwatch.core.agent import Agent
from sessionwatch.core.message import Message

TIME_TO_NOTICE = 0.6
"""A key pressed this soon after one offer has replaced another was meant for the earlier one."""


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
