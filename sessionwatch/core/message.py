"""Words for the user, kept apart from their values until a language is chosen."""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from sessionwatch.core.text import clean


class Message(NamedTuple):
    """The English template is also the key of its translations."""

    template: str
    values: tuple[tuple[str, "Message | str"], ...] = ()

    def render(self, translations: Mapping[str, str]) -> str:
        template = translations.get(self.template, self.template)
        return template.format_map(
            {
                name: value.render(translations) if isinstance(value, Message) else clean(value)
                for name, value in self.values
            }
        )

    def __str__(self) -> str:
        return self.render({})


Words: TypeAlias = Message | str
"""A plain `str` is never translated."""


def msg(template: str, /, **values: object) -> Message:
    """Pass a literal template: a test collects them all and looks for their translations."""
    return Message(
        template,
        tuple((name, value if isinstance(value, Message) else str(value)) for name, value in values.items()),
    )


class Refusal(Exception):
    """Something we will not or cannot do, with the reason in the user's terms."""

    def __init__(self, reason: Message) -> None:
        super().__init__(str(reason))
        self.reason = reason


class Problem(NamedTuple):
    """Something wrong in a file. `line` is 1 when it concerns the whole file."""

    file: str
    line: int
    message: Message
