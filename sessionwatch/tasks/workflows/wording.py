"""What may be typed to an agent: names that are safe, and plain sentences for a project with no keywords.

A cloned repository chooses its files' names, and the agent takes what we type for the user's words.
So a name that is not one of ours is typed only as a date stamp or a short slug, and otherwise as `*`.
"""

import re
from collections.abc import Iterable
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from sessionwatch.model.actions import Action
from sessionwatch.model.text import Words, msg, pattern

if TYPE_CHECKING:  # `undo` needs only `typed_id`, and starts sooner without the readers
    from sessionwatch.model.progress import Wording

MAX_WORDS = 4
MAX_LETTERS = 24
MAX_DEPTH = 5
MAX_PATH = 64

_PROTOCOL_NAMES = (
    "session",
    "session_state.md",
    "handoff.md",
    "timeline.md",
    "files.md",
    "session_progress.md",
)
_RULE_NAMES = ("claude.md", "claude.local.md", ".claude", "agents.md", "agents.override.md")
_STAMP = pattern(r"[0-9]{8}_[0-9]{6}")
_SLUG = pattern(r"[A-Za-z0-9][A-Za-z0-9-]{0,39}")
_WORD = pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ID = pattern(
    r"(?:[A-Za-z]{1,8}-?)?[0-9]{1,5}(?:[.-][0-9]{1,3}){0,5}[a-z]?"  # 3, T1.2, BUG-01
    r"|[tr]_[a-z0-9]{5}"  # track-session
    r"|[A-Za-z]{1,12}-(?=[a-z]{0,7}[0-9])[a-z0-9]{3,8}(?:\.[0-9]{1,3}){0,3}"  # Beads
)
_HASH = pattern(r".+-([a-z0-9]{1,8}(?:\.[0-9]{1,3}){0,3})")
_PIECE = pattern(r"[0-9]{1,8}|[A-Za-z]+")
_USERS_PATH = pattern(r"/[\w./-]{1,120}")
_SUFFIXES = (".plan.md", ".md", ".markdown", ".txt", ".json", ".jsonl", ".yaml", ".yml")

_ORDINARY_PATH = pattern(r"[\w.][\w./-]{0,55}")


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


def typed_id(task_id: str | None) -> str | None:
    """The id, if it is at most one short word and a number."""
    return task_id if task_id and _ID.fullmatch(task_id) else None


def typed_hash(task_id: str | None) -> str | None:
    """`kqz` for `my-app-kqz`. Beads takes that for the whole id, whose other words the project chose."""
    found = _HASH.fullmatch(task_id or "")
    return found[1] if found else None


def typed_glob(path: Path, root: Path | None) -> str | None:
    """A path by which the agent can find one file among many like it. None if there is no safe one.

    A name that cannot be typed keeps its numbers and initials: `004-a*-p*-r*` for `004-add-password-reset`.
    With no `root` it lies outside the project, where only the user can have named it.
    """
    if root is None or root not in path.parents:
        return str(path) if _USERS_PATH.fullmatch(str(path)) else None
    [typed] = typed_paths([path], root)
    names, parts = path.relative_to(root).parts, typed.split("/")
    if parts[0] == "**":
        return typed
    return "/".join(
        _initials(name) + part[1:] if part[0] == "*" else part
        for name, part in zip(names, parts, strict=True)
    )


def _initials(name: str) -> str:
    variable = _split(name)[0]
    glob, position = "", 0
    for piece in islice(_PIECE.finditer(variable), MAX_WORDS):
        gap = variable[position : piece.start()]
        glob += (gap if gap in ("", "-") else "*") + (piece[0] if piece[0].isdigit() else f"{piece[0][0]}*")
        position = piece.end()
    return re.sub(r"\*+", "*", f"{glob}*")


def _split(name: str) -> tuple[str, str]:
    """The part of a name that the repository chose, and the part that is ours."""
    if name.isascii() and name.lower() in _our_names():
        return "", name
    suffix = next((suffix for suffix in _SUFFIXES if name.endswith(suffix)), "")
    return name.removesuffix(suffix), suffix


@cache
def _our_names() -> frozenset[str]:
    from sessionwatch.tasks.workflows.table import WORKFLOWS

    places = (
        part.lower() for workflow in WORKFLOWS for place in workflow.places for part in place.split("/")
    )
    return frozenset((*places, *_PROTOCOL_NAMES, *_RULE_NAMES))


def is_ordinary_path(name: str) -> bool:
    """Whether a name that the user wrote can be typed as it is. A repository's go through `typed_paths`."""
    return _ORDINARY_PATH.fullmatch(name) is not None


def sentences(files: Words) -> dict[Action, "Wording"]:
    """What each action types where a protocol has no word for it."""
    from sessionwatch.model.progress import Wording

    save = msg("Save your progress to {files} now, then carry on.", files=files)
    said = {
        Action.SAVE: save,
        Action.STOP: msg("Stop here and wait for my instructions."),
        Action.FINISH: msg("Wrap up: record what is done and next in {files}, then stop.", files=files),
        Action.STATUS: msg("Briefly report your progress against {files}.", files=files),
        Action.START: msg("Read {files} and start on what is next.", files=files),
        Action.DONE: msg("Record the finished work in {files}, then carry on.", files=files),
        Action.CONTINUE: msg("Continue with what is next in {files}.", files=files),
        Action.RESUME: msg("Reread {files}, say where the work stands and carry on.", files=files),
        Action.VERIFY: msg("Check that each task ticked in {files} is really done.", files=files),
    }
    pause = msg("Save your progress to {files} now, then pause and wait.", files=files)
    wording = {action: Wording(sentence) for action, sentence in said.items()}
    # A save that told the agent to carry on would leave no idle moment to compact in.
    return wording | {Action.CYCLE: Wording(pause, pause, pauses=True)}
