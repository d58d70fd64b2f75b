"""Limits on YAML, checked before it is loaded. A few megabytes of it can take gigabytes of memory."""

from typing import Any

from sessionwatch.core.message import msg
from sessionwatch.protocols.files.findings import Finding

MAX_VALUES = 20_000
MAX_NESTING = 64

_TOO_DEEP = msg("The YAML is nested more than 64 levels deep, so it is not read")


def base_loader() -> Any:
    """The loader that keeps every scalar as text: libyaml's, which is far faster, if PyYAML has it."""
    import yaml

    return getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def beyond_limits(text: str, most_values: int = MAX_VALUES) -> Finding | None:
    """The line at which a limit is passed. It reads no further, and leaves bad syntax to the loader."""
    import yaml

    values = depth = 0
    try:
        for event in yaml.parse(text, base_loader()):
            values += isinstance(event, yaml.NodeEvent)
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            line = event.start_mark.line + 1 if event.start_mark else 1
            if depth > MAX_NESTING:
                return line, _TOO_DEEP
            if values > most_values:
                count = f"{most_values:,}"
                return line, msg("The YAML has more than {count} values, so it is not read", count=count)
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        # libyaml looks ahead along a line, and may reach a limit of its own before it reports anything.
        if "nesting depth" in str(error) and (mark := getattr(error, "problem_mark", None)):
            return mark.line + 1, _TOO_DEEP
    return None
