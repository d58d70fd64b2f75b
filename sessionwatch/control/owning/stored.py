"""Typed values in the state folder. A file that does not fit its type reads as missing."""

from typing import Any, TypeVar

T = TypeVar("T")


def to_json(value: object) -> Any:
    import msgspec  # only once something is sent

    return msgspec.to_builtins(value)


def from_json(content: object, kind: type[T]) -> T | None:
    import msgspec

    try:
        return msgspec.convert(content, kind)
    except (msgspec.ValidationError, RecursionError):
        return None
