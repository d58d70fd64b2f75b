"""Syntax colour for a diff, by Pygments, worked out only for the lines that come into sight."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import takewhile
from pathlib import PurePosixPath
from typing import Any

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class, get_all_lexers
from pygments.token import Token
from rich.style import Style

from sessionwatch.ui.look import Look, blend
from sessionwatch.ui.review.diff_lines import CODE, Diff

LONGEST_COLOURED = 500
"""Some lexers take seconds over a line of minified code."""
LEAD, STRETCH = 30, 160
"""After a jump, lexing begins `LEAD` lines above what is wanted. It is given `STRETCH` lines at a time."""
_QUOTES = '"""'
Colours = list[tuple[int, int, Style]]


@cache
def _languages() -> dict[str, list[str]]:
    """By file name or `*.suffix`. Pygments' own search compiles a pattern for each of its 900 names."""
    found = defaultdict[str, list[str]](list)
    for language, _, patterns, _ in get_all_lexers(plugins=False):
        for pattern in patterns:
            found[pattern].append(language)
    return found


@cache
def _lexer(pattern: str) -> Lexer | None:
    classes = [it for it in map(find_lexer_class, _languages().get(pattern, ())) if it]
    # Of a language and its dialects, the plain one has the shortest name.
    best = max(classes, key=lambda it: (it.priority, -len(it.name)), default=None)
    return best() if best else None


def lexer_for(path: str) -> Lexer | None:
    """The first call for a language compiles its patterns, so make that one off the UI thread."""
    file = PurePosixPath(path)
    return _lexer(file.name if file.name in _languages() else f"*{file.suffix}")


def _palette(look: Look) -> dict[Any, Style]:
    """From the theme's few colours. Plain red and green are left to mean removed and added."""
    theme, styles = look.theme, look.styles

    def mixed(base: str, colour: str, fallback: str) -> Style:
        return Style(color=blend(base, colour, 0.5) or ("default" if theme.accent == "default" else fallback))

    keyword, name = mixed(theme.accent, theme.red, "bright_blue"), mixed(theme.accent, theme.green, "cyan")
    literal = Style(color=theme.yellow)
    return {
        Token.Comment: styles.muted + Style(italic=True),
        Token.Comment.Preproc: keyword,
        Token.String.Doc: styles.muted + Style(italic=True),
        Token.Keyword: keyword,
        Token.Keyword.Type: name,
        Token.Operator.Word: keyword,
        Token.Literal.String: literal,
        Token.Literal.Number: mixed(theme.yellow, theme.red, "yellow"),
        Token.Name.Function: styles.accent,
        Token.Name.Class: styles.accent,
        Token.Name.Tag: styles.accent,
        Token.Name.Attribute: name,
        Token.Name.Builtin: name,
        Token.Name.Decorator: name,
        Token.Name.Exception: name,
        Token.Generic.Heading: styles.heading,
        Token.Generic.Subheading: styles.heading,
        Token.Generic.Strong: styles.strong,
    }


class Colouring:
    """The old and the new side of a hunk are lexed apart, each as far as it has been looked at."""

    def __init__(self, look: Look, diff: Diff) -> None:
        self._diff = diff
        self._styles: dict[Any, Style | None] = {**_palette(look)}
        self._lexers: dict[int, Lexer | None] = {}
        self._found: dict[int, Colours] = {}
        self._under_way: dict[bool, tuple[range, Iterator[tuple[int, Colours]]]] = {}

    def prepare(self, files: range) -> None:
        """Blocks. Until then, the lines of these files have no colour."""
        for file in files:
            self._lexers[file] = lexer_for(self._diff.files[file].path)

    def of(self, index: int) -> Colours:
        """For a line of code."""
        lexer = self._lexers.get(self._diff.file_at(index))
        if lexer is None or index in self._found:
            return self._found.get(index, [])
        is_old = self._diff.lines[index].kind == "removed"
        ahead, lexed = self._under_way.get(is_old, (range(0), iter(())))
        if index not in ahead[: 2 * LEAD]:
            ahead = self._stretch(index)
            lexed = self._lex(lexer, ahead, is_old)
        # A lexer that fails on odd text costs only the colour.
        with contextlib.suppress(Exception):
            for at, colours in lexed:
                if (self._diff.lines[at].kind == "removed") is is_old:
                    self._found.setdefault(at, colours)
                if at >= index:
                    break
        self._under_way[is_old] = range(index + 1, ahead.stop), lexed
        return self._found.setdefault(index, [])

    def _stretch(self, index: int) -> range:
        lines, start = self._diff.lines, max(self._diff.hunk_at(index), index - LEAD)
        most = range(start, min(start + STRETCH, len(lines)))
        return most[: sum(1 for _ in takewhile(lambda at: lines[at].kind in (*CODE, "unended"), most))]

    def _lex(self, lexer: Lexer, stretch: range, is_old: bool) -> Iterator[tuple[int, Colours]]:
        lines, kinds = self._diff.lines, ("same", "removed" if is_old else "added")
        side = [at for at in stretch if lines[at].kind in kinds]
        texts = [lines[at].text if len(lines[at].text) <= LONGEST_COLOURED else "" for at in side]
        opening = _QUOTES if lines[side[0]].number > 1 and _begins_in_a_string(texts) else ""
        places, colours, column = iter(side), Colours(), -len(opening)
        for _, token, text in lexer.get_tokens_unprocessed(opening + "\n".join(texts) + "\n"):
            for rank, part in enumerate(text.split("\n")):
                if rank:
                    yield next(places, stretch.stop - 1), colours
                    colours, column = [], 0
                if part and (style := self._style(token)):
                    colours.append((max(column, 0), column + len(part), style))
                column += len(part)

    def _style(self, token: Any) -> Style | None:
        if token not in self._styles:
            self._styles[token] = self._style(token.parent) if token.parent else None
        return self._styles[token]


def _begins_in_a_string(texts: list[str]) -> bool:
    """A hunk often begins inside a docstring, whose closing quotes would turn the code after it into one."""
    for before, text in zip(["", *texts], texts, strict=False):
        if text.count(_QUOTES) % 2:
            lead, _, rest = text.strip().partition(_QUOTES)
            opens = lead.rstrip("rfb ").endswith(("=", "(", ",", "return")) or before.endswith((":", "("))
            return not (rest.strip(",)") or opens)
    return False
