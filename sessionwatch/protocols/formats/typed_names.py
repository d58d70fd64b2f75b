"""Names as they may be typed to an agent.

A cloned repository chooses its files' names, and the agent takes what we type for the user's words.
So a name that is not one of ours is typed only as a date stamp or a short slug, and otherwise as `*`.
"""

from collections.abc import Iterable
from pathlib import Path

from sessionwatch.core.patterns import pattern
from sessionwatch.protocols.workflows.table import WORKFLOWS

MAX_WORDS = 4
MAX_LETTERS = 24
MAX_DEPTH = 5
MAX_PATH = 64

_OURS = frozenset(
    {part.lower() for workflow in WORKFLOWS for place in workflow.places for part in place.split("/")}
    | {"session", "session_state.md", "handoff.md", "timeline.md", "files.md", "session_progress.md"}
    | {"claude.md", "claude.local.md", ".claude", "agents.md", "agents.override.md"}
)
_STAMP = pattern(r"[0-9]{8}_[0-9]{6}")
_SLUG = pattern(r"[A-Za-z0-9][A-Za-z0-9-]{0,39}")
_WORD = pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SUFFIXES = (".plan.md", ".md", ".markdown", ".txt", ".json", ".jsonl", ".yaml", ".yml")


def typed_slugs(names: Iterable[str]) -> dict[str, str]:
    """For one sentence. The names share one allowance, since several short slugs could spell an order."""
    typed: dict[str, str] = {}
    spent: list[str] = []
    for name in dict.fromkeys(names):
        words = spent + _WORD.findall(name)
        is_short = len(words) <= MAX_WORDS and len("".join(words)) <= MAX_LETTERS
        if is_short and (_SLUG.fullmatch(name) or _STAMP.fullmatch(name)):
            typed[name], spent = name, words
        else:
            typed[name] = "*"
    return typed


def typed_paths(paths: Iterable[Path], root: Path) -> list[str]:
    """For one sentence. Those outside the project are left out."""
    inside = [list(map(_split, path.relative_to(root).parts)) for path in paths if root in path.parents]
    slugs = typed_slugs(variable for parts in inside for variable, _ in parts if variable)
    typed = []
    for parts in inside:
        path = "/".join(slugs.get(variable, "") + fixed for variable, fixed in parts)
        variable, fixed = parts[-1]
        is_short = len(parts) <= MAX_DEPTH and len(path) <= MAX_PATH
        typed.append(path if is_short else f"**/{'*' * bool(variable)}{fixed}")
    return list(dict.fromkeys(typed))


def _split(name: str) -> tuple[str, str]:
    """The part of a name that the repository chose, and the part that is ours."""
    if name.isascii() and name.lower() in _OURS:
        return "", name
    suffix = next((suffix for suffix in _SUFFIXES if name.endswith(suffix)), "")
    return name.removesuffix(suffix), suffix
