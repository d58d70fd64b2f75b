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


def cannot_write(file: object, reason: Words | None) -> Message:
    return msg("cannot write {file}: {reason}", file=file, reason=reason)


def internal_error(error: Exception) -> Message:
    return msg("internal error: {error}", error=repr(error))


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

    @property
    def located(self) -> Message:
        return msg("{file}: {problem}", file=f"{self.file}:{self.line}", problem=self.message)
