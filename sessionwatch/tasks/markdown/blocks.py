"""Lines sorted into blocks: headings, list items, table rows, code and text. `split_blocks` is the way in."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from functools import lru_cache, wraps
from typing import Concatenate, NamedTuple, ParamSpec, TypeVar

from sessionwatch.model.text import msg, pattern
from sessionwatch.tasks.files.source import Finding

Rest = ParamSpec("Rest")
Meaning = TypeVar("Meaning")

REMEMBERED_LINES = 12_000
LONGEST_LINE = 400

MOST_TRIES = 10
EXAMPLE_LANGUAGES = ("md", "markdown")

# Fences, and the tasks that a stray one could hide.
_FENCE = pattern(r"[ >\u00a0\u3000]*+(?:(`{3,}+)([^`]*+)|(~{3,}+)([^~]*+))$")
_TASK_ITEM = r" *+(?:[-*+]|[0-9]{1,4}[.)]) *+(?:\[.\]|[✅⏳🔄⬜⛔])"
_LISTED_TASK = pattern(_TASK_ITEM)
# A task may also be a heading, a table's row or a `Status:` line.
_ANY_TASK = pattern(
    rf"(?i){_TASK_ITEM}|(?:##| *+\||\W{{0,4}}status\b).*?"
    r"(?:\[ \]|[✅⏳🔄⬜⛔]|\b(?:done|todo|pending|in.progress|blocked)\b|完成|待办|[待未]开始|进行中)"
)

_BULLET = pattern(
    r"[-*+•－](?:\s+|(?=[\[［【✅⏳🔄]))|([0-9]{1,4})(?:[.)](?:\s+|(?=[\[［✅⏳🔄]))|[、．）]\s*)"
)
_HEADING = pattern(r"(#{1,6})(?:\s+|(?<=##)(?!#)|(?=[^\x00-\x7f]))")
_RUN = 64
_MARGIN = " >\u00a0\u3000"
_BULLET_STARTS = frozenset("-*+•－0123456789")


class BlockKind(Enum):
    HEADING = auto()
    ITEM = auto()
    ROW = auto()
    CODE = auto()
    TEXT = auto()


HEADING, ITEM, ROW, CODE, TEXT = BlockKind


class Block(NamedTuple):
    kind: BlockKind
    line: int
    depth: int
    """A heading's level, or the indent of anything else."""
    text: str
    comment: str = ""
    """What the line's HTML comments say. For code, the language that its fence names."""
    numbered: bool = False


def per_line(read: Callable[Concatenate[str, Rest], Meaning]) -> Callable[Concatenate[str, Rest], Meaning]:
    """Remembers a pure function of one line, since a tick leaves every other line as it was.

    Callers share its results, and must not change them.
    """
    remembered: Callable[..., Meaning] = lru_cache(REMEMBERED_LINES)(read)

    @wraps(read)
    def read_line(text: str, /, *rest: Rest.args, **named: Rest.kwargs) -> Meaning:
        return (remembered if len(text) <= LONGEST_LINE else read)(text, *rest, **named)

    return read_line


def split_blocks(lines: Sequence[str], start: int = 0) -> tuple[list[Block], list[Finding]]:
    """A fence or comment that never closes is reported and read as text, so that it hides no task."""
    blocks: list[Block] = []
    unclosed: dict[str, Finding] = {}
    fences: dict[int, int] | None = None
    index = start
    while index < len(lines):
        if index % _RUN == 0 and (run := _plain_run(lines, index)) is not None:
            blocks += run
            index += _RUN
            continue
        raw = lines[index]
        index += 1
        text = raw.lstrip(_MARGIN)
        if not text:
            continue
        first = text[0]
        if first in "`~" and is_fence(text):
            fences = pair_fences(lines, index - 1) if fences is None else fences
            if (end := fences.get(index - 1)) is not None:
                language = text.strip("`~ ").lower()
                blocks += (Block(CODE, at + 1, _indent(raw), lines[at], language) for at in range(index, end))
                index = end + 1
                continue
            unclosed.setdefault(first, (index, msg("This code fence is never closed")))
        elif first == "<" and text.startswith("<!--") and "-->" not in text:
            if (end := _comment_end(lines, index)) is not None:
                index = end + 1
                continue
            unclosed.setdefault(first, (index, msg("This HTML comment is never closed")))
        elif first == "=" and not text.strip("= ") and _is_text_above(blocks, index):
            blocks[-1] = blocks[-1]._replace(kind=HEADING, depth=1)
            continue
        if block := _block(raw, index):
            blocks.append(block)
    return blocks, list(unclosed.values())


def _comment_end(lines: Sequence[str], start: int) -> int | None:
    """None if another comment begins first: the next `-->` is then that one's."""
    for at in range(start, len(lines)):
        before, end, _ = lines[at].partition("-->")
        if "<!--" in before:
            return None
        if end:
            return at
    return None


def _block(raw: str, line: int) -> Block | None:
    if not (found := _classify(raw.lstrip(_MARGIN))):
        return None
    kind, level, words, comment, numbered = found
    return Block(kind, line, level or _indent(raw), words, comment, numbered)


def _plain_run(lines: Sequence[str], start: int) -> tuple[Block, ...] | None:
    """After a tick, most of a long plan stands where it stood, and is taken a run of lines at a time."""
    run = tuple(lines[start : start + _RUN])
    is_kept = len(run) == _RUN and sum(map(len, run)) <= _RUN * LONGEST_LINE
    return _reader_at(start)(run, start) if is_kept else None


@lru_cache(maxsize=128)
def _reader_at(start: int) -> Callable[[tuple[str, ...], int], tuple[Block, ...] | None]:
    """Remembers the last few runs at one place, so that the versions left by each tick do not pile up."""
    return lru_cache(maxsize=3)(_read_run)


def _read_run(run: tuple[str, ...], start: int) -> tuple[Block, ...] | None:
    """None if the meaning of one of its lines depends on another line."""
    if any(raw.lstrip(_MARGIN).startswith(("```", "~~~", "<!--", "=")) for raw in run):
        return None
    return tuple(block for line, raw in enumerate(run, start + 1) if (block := _block(raw, line)))


def _indent(raw: str) -> int:
    margin = len(raw) - len(raw.lstrip(_MARGIN))
    return margin + raw.count("\u3000", 0, margin)


def _is_text_above(blocks: list[Block], line: int) -> bool:
    return bool(blocks) and blocks[-1].kind is TEXT and blocks[-1].line == line - 1


@per_line
def _classify(text: str) -> tuple[BlockKind, int, str, str, bool] | None:
    """A block's kind, heading level, text, comment and whether it is numbered."""
    comment = ""
    if "<!--" in text:
        text, comment = _lift_comments(text)
    text = text.strip()
    if not text.strip("-*_ ") and not comment:
        return None
    first = text[:1]
    if first in _BULLET_STARTS and (bullet := _BULLET.match(text)):
        return ITEM, 0, text[bullet.end() :], comment, bullet[1] is not None
    if first == "#" and (hashes := _HEADING.match(text)):
        title = text[hashes.end() :]
        closed = title.rstrip("#")
        return HEADING, len(hashes[1]), closed.rstrip() if closed[-1:] == " " else title, comment, False
    return (ROW if "|" in text else TEXT, 0, text, comment, False) if text else None


def _lift_comments(text: str) -> tuple[str, str]:
    kept, comments, position = [], [], 0
    while (start := text.find("<!--", position)) >= 0 and (end := text.find("-->", start + 4)) >= 0:
        if text[start - 1 : start] == "`":
            kept.append(text[position : end + 3])
        else:
            kept.append(text[position:start])
            comments.append(text[start + 4 : end])
        position = end + 3
    return "".join(kept) + text[position:], " ".join(comments).strip()


class Fence(NamedTuple):
    at: int
    marks: str
    language: str
    is_cut_off: bool
    """It is indented under a task, and the next task begins before any other fence."""

    @property
    def is_example(self) -> bool:
        """A block that calls itself Markdown is meant to hold tasks."""
        return self.language.lower() in EXAMPLE_LANGUAGES


def is_fence(line: str) -> bool:
    return _FENCE.match(line) is not None


def pair_fences(lines: Sequence[str], start: int) -> dict[int, int]:
    """The index of each opening fence from `start` on, with that of its closing one.

    One missing or stray fence puts all the later ones out of step, so that tasks would be taken for code.
    When the fences do not pair up, the one to blame is the one whose removal hides the fewest tasks.
    """
    fences = list(_fences(lines, start))
    pairs, faults = _pair_around_faults(fences)
    if not faults:
        return pairs
    tasks = [at for at in range(start, len(lines)) if _ANY_TASK.match(lines[at])]

    def hidden(opening: int, closing: int) -> int:
        return bisect_left(tasks, closing) - bisect_left(tasks, opening)

    suspects = [it for it in fences if it.at in pairs and hidden(it.at, pairs[it.at]) and not it.is_example]
    tries = (
        _pair_around_faults([it for it in fences if it is not blamed]) for blamed in suspects[:MOST_TRIES]
    )
    others = (tried for tried, left in tries if left < faults)
    return min((pairs, *others), key=lambda tried: sum(hidden(*pair) for pair in tried.items()))


def _fences(lines: Sequence[str], start: int) -> Iterator[Fence]:
    found = {
        at: match
        for at in range(start, len(lines))
        if ("```" in lines[at] or "~~~" in lines[at]) and (match := _FENCE.match(lines[at]))
    }
    for (at, match), end in zip(found.items(), [*found, len(lines)][1:], strict=True):
        indent = _leading_spaces(lines[at])
        is_cut_off = indent > 1 and any(
            _leading_spaces(line) < indent - 1 and _LISTED_TASK.match(line) for line in lines[at:end]
        )
        yield Fence(at, match[1] or match[3], (match[2] or match[4] or "").strip(), is_cut_off)


def _leading_spaces(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _pair_around_faults(fences: list[Fence]) -> tuple[dict[int, int], int]:
    """The pairs, and how many fences found no partner."""
    pairs, unclosed = _pair(fences)
    if not unclosed:
        return pairs, 0
    # An unclosed `~~~` has swallowed the backtick fences after it, which may pair up without it.
    return _pair([fence for fence in fences if fence not in unclosed])[0], len(unclosed)


def _pair(fences: list[Fence]) -> tuple[dict[int, int], set[Fence]]:
    """A fence that names a language never closes a block. Inside one, it opens another."""
    pairs: dict[int, int] = {}
    opened: list[Fence] = []
    for fence in fences:
        if opened and not fence.marks.startswith(opened[-1].marks):
            continue
        if opened and not fence.language:
            pairs[opened.pop().at] = fence.at
        elif fence.is_example or not fence.is_cut_off:
            opened.append(fence)
    return pairs, set(opened)
