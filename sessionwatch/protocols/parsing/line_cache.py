"""After one tick, every other line of a file is as it was, so what it meant is remembered."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Concatenate, ParamSpec, TypeVar

Rest = ParamSpec("Rest")
Meaning = TypeVar("Meaning")

REMEMBERED_LINES = 12_000
LONGEST_LINE = 400


def per_line(read: Callable[Concatenate[str, Rest], Meaning]) -> Callable[Concatenate[str, Rest], Meaning]:
    """For a pure function of one line. Callers share its results, and must not change them."""
    remembered: Callable[..., Meaning] = lru_cache(REMEMBERED_LINES)(read)

    @wraps(read)
    def read_line(text: str, /, *rest: Rest.args, **named: Rest.kwargs) -> Meaning:
        return (remembered if len(text) <= LONGEST_LINE else read)(text, *rest, **named)

    return read_line
