"""The YAML header at the top of a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sessionwatch.core.message import msg
from sessionwatch.core.patterns import pattern
from sessionwatch.core.text import clean, shorten
from sessionwatch.protocols.files.findings import Finding
from sessionwatch.protocols.parsing.yaml_limits import base_loader, beyond_limits

MAX_HEADER_BYTES = 64 * 1024

_KEY = pattern(r"([A-Za-z_][\w-]{0,40}) ?:(.*)")
_PLAIN_VALUE = pattern(r"(?: ++\w(?:[^:]|:(?! |$))*+)?")


@dataclass(frozen=True, slots=True)
class Header:
    values: Mapping[str, str] = field(default_factory=dict)
    """All text, as written. A list is joined with commas."""
    lines: Mapping[str, int] = field(default_factory=dict)
    end: int = 0
    """The number of lines before the body."""
    findings: tuple[Finding, ...] = ()


def read_header(lines: Sequence[str], start: int = 0) -> Header:
    """A broken header is reported, and whatever looks like `name: value` in it is still read."""
    filled = (index for index in range(start, len(lines)) if lines[index].strip())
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
        too_long = opening + 1, msg("The YAML header is larger than 64 kB, so it is not read")
        return Header(end=end + is_closed, findings=(too_long,))

    keys = {line: key for line, row in enumerate(inside, opening + 2) if (key := _KEY.match(row))}
    written = {key[1]: key[2].partition(" #")[0].rstrip() for key in keys.values()}
    values = {name: clean(value[:1000]).strip("\"'") for name, value in written.items()}
    findings: tuple[Finding, ...] = ()
    if not is_closed:
        findings = ((opening + 1, msg("The YAML header has no closing ---")),)
    elif len(keys) < len(inside) or not all(map(_PLAIN_VALUE.fullmatch, written.values())):
        # Importing YAML costs more than all the rest of a reading, and a plain header needs none of it.
        if excess := beyond_limits(text):
            findings = ((opening + 1 + excess[0], excess[1]),)
        elif isinstance(parsed := _load_yaml(text), int):
            row = min(parsed, len(inside) - 1)
            broken = msg("The header is not valid YAML: {text}", text=shorten(inside[row]))
            findings = ((opening + 2 + row, broken),)
        else:
            values = parsed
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


def _load_yaml(text: str) -> dict[str, str] | int:
    """The values, or the index of the line at fault."""
    import yaml
    from frontmatter.default_handlers import YAMLHandler

    try:
        # The base loader keeps `no`, `1.10` and `12:30` as they were written.
        loaded = YAMLHandler().load(text, Loader=base_loader())
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        return int(mark.line) if mark else 0
    if not isinstance(loaded, dict):
        return 0
    return {clean(str(name)[:100]): _as_text(value) for name, value in loaded.items()}


def _as_text(value: object) -> str:
    """Nested values are never expanded: a few aliases can stand for gigabytes."""
    if isinstance(value, list):
        return "[" + ", ".join(shorten(clean(item[:99])) for item in value[:9] if isinstance(item, str)) + "]"
    return clean(value[:1000]) if isinstance(value, str) else "…"
