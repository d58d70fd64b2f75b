"""JSON and YAML from a project: with line numbers, and with nothing trusted about their shape."""

import json
from functools import cache
from typing import Any

from sessionwatch.core.masking import mask_secrets
from sessionwatch.core.message import Message, msg
from sessionwatch.core.patterns import pattern
from sessionwatch.core.text import clean, clean_block
from sessionwatch.protocols.files.source import Source
from sessionwatch.protocols.parsing.markdown.header import MAX_HEADER_BYTES
from sessionwatch.protocols.parsing.yaml_limits import MAX_VALUES, base_loader, beyond_limits

MAX_TITLE = 500
MAX_DETAIL = 2000
MAX_NAMES = 50

_SHORTEST_SECRET = 16
_LINE_KEY = "\0line"
_NAMING_KEY = pattern(r'"(?<!\\")(?=(?:id|title)" *:)')
_HEADER = pattern(r"\s*+---[ ]*\n")
_HEADER_END = pattern(r"(?m)^(?:---|\.\.\.) *$")


class BadData(Exception):
    def __init__(self, line: int, message: Message) -> None:
        self.finding = line, message


class LocatedText(str):
    """A YAML scalar, which knows its line."""

    line = 1


def load_json(text: str, first_line: int = 1) -> object:
    """The json module keeps no positions, so each object with an id or a title is given its line."""
    rows = (
        _NAMING_KEY.sub(rf'"\\u0000line":{line},"', row) if '"id"' in row or '"title"' in row else row
        for line, row in enumerate(text.split("\n"), first_line)
    )
    try:
        return json.loads("\n".join(rows), strict=False)
    except (ValueError, RecursionError) as error:
        line = min(getattr(error, "lineno", 1), text.rstrip().count("\n") + 1)
        raise BadData(first_line + line - 1, msg("Not valid JSON from here on")) from None


def load_yaml(text: str, most_values: int = MAX_VALUES) -> object:
    """Every scalar stays text. An alias is shared and never copied."""
    import yaml

    if finding := beyond_limits(text, most_values):
        raise BadData(*finding)
    try:
        return yaml.load(text, _loader())
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        line = min(mark.line if mark else 0, text.rstrip().count("\n")) + 1
        raise BadData(line, msg("Not valid YAML from here on")) from None


@cache
def _loader() -> Any:
    import yaml

    def construct_scalar(_: object, node: yaml.ScalarNode) -> LocatedText:
        text = LocatedText(node.value)
        text.line = node.start_mark.line + 1
        return text

    return type("LocatingLoader", (base_loader(),), {"construct_scalar": construct_scalar})


def split_header(source: Source) -> tuple[str, str] | None:
    """The YAML header, on its own lines, and the text after it."""
    opening = _HEADER.match(source.text)
    if opening is None:
        return None
    line = opening[0].count("\n")
    end = _HEADER_END.search(source.text, opening.end())
    if end is None:
        raise BadData(line, msg("The YAML header has no closing ---"))
    header = source.text[opening.end() : end.start()]
    if len(header.encode()) > MAX_HEADER_BYTES:
        raise BadData(line, msg("The YAML header is larger than 64 kB, so it is not read"))
    return "\n" * line + header, source.text[end.end() :]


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
