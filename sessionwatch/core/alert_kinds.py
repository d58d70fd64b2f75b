"""The events that can raise an alert, by the names that the config uses."""

from enum import StrEnum


class AlertKind(StrEnum):
    DIALOG = "dialog"
    NEEDS_YOU = "needs-you"
    RED = "red"
    LIMIT = "limit"
    RESET = "reset"
    AUTOPILOT = "autopilot"
    QUESTION = "question"
    HANG = "hang"
    LONG_TURN = "long-turn"
