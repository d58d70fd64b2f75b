"""JSON, YAML and YAML headers from a project: with line numbers, and with nothing trusted about their shape.

A header has two ways in. `read_header` forgives a broken one, and `split_header` raises `BadData`.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from sessionwatch.model.decoding import mask_secrets
from sessionwatch.model.text import Message, clean, clean_block, msg, pattern, shorten
from sessionwatch.tasks.files.source import Finding, Source

MAX_VALUES = 20_000
MAX_NESTING = 64

_NOT_YAML = msg("Not valid YAML from here on")
_NOT_CLOSED = msg("The YAML header has no closing ---")
_TOO_LARGE = msg("The YAML header is larger than 64 kB, so it is not read")
_TOO_DEEP = msg("The YAML is nested more than 64 levels deep, so it is not read")

MAX_HEADER_BYTES = 64 * 1024

_KEY = pattern(r"([A-Za-z_][\w-]{0,40}) ?:(.*)")
_PLAIN_VALUE = pattern(r"(?: ++\w(?:[^:]|:(?! |$))*+)?")

MAX_TITLE = 500
MAX_DETAIL = 2000
MAX_NAMES = 50

_SHORTEST_SECRET = 16
_LINE_KEY = "\0line"
_NAMING_KEY = pattern(r'"(?<!\\")(?=(?:id|title)" *:)')
_HEADER = pattern(r"\s*+---[ ]*\n")
_HEADER_END = pattern(r"(?m)^(?:---|\.\.\.) *$")


class BadData(Exception):
    """A fault in a JSON or YAML file, with its line."""

    def __init__(self, line: int, message: Message) -> None:
        self.finding = line, message


class TooMuchData(BadData):
    """It may be well formed, but is beyond our limits."""


class LocatedText(str):
    """A YAML scalar, which knows its line."""

    line = 1


def load_json(text: str) -> object:
    """The json module keeps no positions, so each object with an id or a title is given its line."""
    rows = (
        _NAMING_KEY.sub(rf'"\\u0000line":{line},"', row) if '"id"' in row or '"title"' in row else row
        for line, row in enumerate(text.split("\n"), 1)
    )
    try:
        return json.loads("\n".join(rows), strict=False)
    except (ValueError, RecursionError) as error:
        line = min(getattr(error, "lineno", 1), text.rstrip().count("\n") + 1)
        raise BadData(line, msg("Not valid JSON from here on")) from None


def load_yaml(text: str, most_values: int = MAX_VALUES) -> object:
    """Every scalar stays text, so `no` and `1.10` are as written. An alias is shared, never copied."""
    import yaml

    try:
        _check_size(text, most_values)
        return yaml.load(text, _loader())
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        line = min(mark.line if mark else 0, text.rstrip().count("\n")) + 1
        # libyaml looks ahead along a line, and may reach a limit of its own before it reports anything.
        if "nesting depth" in str(error):
            raise TooMuchData(line, _TOO_DEEP) from None
        raise BadData(line, _NOT_YAML) from None


def _check_size(text: str, most_values: int) -> None:
    """A few megabytes of YAML can take gigabytes to load, so it is first read as a stream."""
    import yaml

    values = depth = 0
    for event in yaml.parse(text, _loader()):
        values += isinstance(event, yaml.NodeEvent)
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        line = event.start_mark.line + 1 if event.start_mark else 1
        if depth > MAX_NESTING:
            raise TooMuchData(line, _TOO_DEEP)
        if values > most_values:
            count = f"{most_values:,}"
            raise TooMuchData(
                line, msg("The YAML has more than {count} values, so it is not read", count=count)
            )


@cache
def _loader() -> Any:
    """It builds on libyaml's, which is far faster, if PyYAML has that."""
    import yaml

    def construct_scalar(_: object, node: yaml.ScalarNode) -> LocatedText:
        text = LocatedText(node.value)
        text.line = node.start_mark.line + 1
        return text

    return type(
        "LocatingLoader",
        (getattr(yaml, "CBaseLoader", yaml.BaseLoader),),
        {"construct_scalar": construct_scalar},
    )


def line_of(value: object, default: int = 1) -> int:
    """Of a YAML scalar, or of an object from either format."""
    if isinstance(value, dict):
        value = value.get(_LINE_KEY) or next(iter(value), None)
    return value.line if isinstance(value, LocatedText) else value if type(value) is int else default


def words(value: object) -> str:
    """One clean line. An escape can spell a control character or a secret that the file's text does not."""
    if isinstance(value, str) and len(value) < _SHORTEST_SECRET:
        return clean(value)
    return clean(paragraphs(value))[:MAX_TITLE]


def paragraphs(*values: object) -> str:
    """Clean text, from values that are text or lists of it."""
    flat = (item for value in values for item in (value[:MAX_NAMES] if isinstance(value, list) else [value]))
    texts = [
        str(item)[: 2 * MAX_DETAIL] for item in flat if isinstance(item, str) or type(item) in (int, float)
    ]
    return mask_secrets(clean_block("\n".join(texts)[: 2 * MAX_DETAIL]))[0].strip()[:MAX_DETAIL]


def names(value: object) -> list[str]:
    """The ids in a list, or a lone one."""
    listed = value[:MAX_NAMES] if isinstance(value, list) else [value]
    return [name for item in listed if not isinstance(item, list) and (name := words(item))]


def split_header(source: Source) -> tuple[str, str] | None:
    """The YAML header, on its own lines, and the text after it."""
    opening = _HEADER.match(source.text)
    if opening is None:
        return None
    line = opening[0].count("\n")
    end = _HEADER_END.search(source.text, opening.end())
    if end is None:
        raise BadData(line, _NOT_CLOSED)
    header = source.text[opening.end() : end.start()]
    if len(header.encode()) > MAX_HEADER_BYTES:
        raise TooMuchData(line, _TOO_LARGE)
    return "\n" * line + header, source.text[end.end() :]


@dataclass(frozen=True, slots=True)
class Header:
    values: Mapping[str, str] = field(default_factory=dict)
    """All text, as written. A list is joined with commas."""
    lines: Mapping[str, int] = field(default_factory=dict)
    end: int = 0
    """The number of lines before the body."""
    findings: tuple[Finding, ...] = ()


def read_header(lines: Sequence[str]) -> Header:
    """A broken header is reported, and whatever looks like `name: value` in it is still read."""
    filled = (index for index, line in enumerate(lines) if line.strip())
    opening = next(filled, None)
    if opening is None or lines[opening].rstrip() != "---":
        return Header()
    first = next((lines[index] for index in filled if not lines[index].startswith("#")), "")
    if not _KEY.match(first):
        return Header()
    end, is_closed = _find_end(lines, opening + 1)
    inside = [line.rstrip() for line in lines[opening + 1 : end]]
    text = "\n".join(inside)
    if len(text.encode()) > MAX_HEADER_BYTES:
        return Header(end=end + is_closed, findings=((opening + 1, _TOO_LARGE),))

    keys = {line: key for line, row in enumerate(inside, opening + 2) if (key := _KEY.match(row))}
    written = {key[1]: key[2].partition(" #")[0].rstrip() for key in keys.values()}
    values = {name: clean(value[:1000]).strip("\"'") for name, value in written.items()}
    findings: tuple[Finding, ...] = ()
    if not is_closed:
        findings = ((opening + 1, _NOT_CLOSED),)
    elif len(keys) < len(inside) or not all(map(_PLAIN_VALUE.fullmatch, written.values())):
        # Importing YAML costs more than all the rest of a reading, and a plain header needs none of it.
        try:
            values = _header_values(text)
        except BadData as error:
            line, fault = error.finding
            broken = msg("The header is not valid YAML: {text}", text=shorten(inside[line - 1]))
            findings = ((opening + 1 + line, fault if isinstance(error, TooMuchData) else broken),)
    return Header(values, {key[1]: line for line, key in keys.items()}, end + is_closed, findings)


def _find_end(lines: Sequence[str], start: int) -> tuple[int, bool]:
    """A header that is left open ends at its first blank line, heading or task."""
    gap = None
    for index in range(start, len(lines)):
        line = lines[index].rstrip()
        if line in ("---", "..."):
            return index, True
        is_body = line.startswith(("## ", "- [", "* ["))
        if gap is None and (is_body or not line):
            gap = index
        if is_body:
            break
    return len(lines) if gap is None else gap, False


def _header_values(text: str) -> dict[str, str]:
    loaded = load_yaml(text)
    if not isinstance(loaded, dict):
        raise BadData(1, _NOT_YAML)
    return {clean(str(name)[:100]): _as_text(value) for name, value in loaded.items()}


def _as_text(value: object) -> str:
    """Nested values are never expanded: a few aliases can stand for gigabytes."""
    if isinstance(value, list):
        return "[" + ", ".join(shorten(clean(item[:99])) for item in value[:9] if isinstance(item, str)) + "]"
    return clean(value[:1000]) if isinstance(value, str) else "…"
