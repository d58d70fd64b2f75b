"""A commit's subject and body, from a task's title and the agent's closing words.

Both are outside text. Git and the places where commits end up act on some of what a message says, so no
title or reply may be able to add an author, a patch, an order for a rebase, or a secret.
"""

import re
import textwrap

from sessionwatch.changes.selection import Selection
from sessionwatch.config.settings import load_settings
from sessionwatch.config.values import say
from sessionwatch.journal.turns import turns_of
from sessionwatch.model.decoding import mask_secrets
from sessionwatch.model.text import clean, clean_block, shorten
from sessionwatch.reports.tasks import RunTask

MAX_SUBJECT = 100
WIDTH = 72
_ORDER_TO_REBASE = re.compile(r"^(fixup|squash|amend)!")
_ORDER_TO_CI = re.compile(r"\[((?:skip|no) (?:ci|actions)|(?:ci|actions) skip)\]", re.IGNORECASE)
_READ_BY_GIT = re.compile(r"\s*(?:---|diff -|Index: |From [0-9a-f]{40}|# -+ >8|\w+(?:-\w+)+\s*:)")
"""The start of a patch or a mail, which `git am` would act on, and a trailer such as `Signed-off-by:`."""


def message_for(selection: Selection) -> tuple[str, str]:
    """The subject and the body."""
    if selection.turn is not None:
        turn = next(it for it in turns_of(selection.project) if it.number == selection.turn)
        title, words = selection.prompt[:1].upper() + selection.prompt[1:], turn.last_message
    else:
        title = "; ".join(filter(None, map(_title, selection.tasks)))
        words = "\n\n".join(dict.fromkeys(it.last_message for it in selection.tasks if it.last_message))
    subject = _ORDER_TO_REBASE.sub(
        r"\1", _harmless(clean(title or say(selection.title, load_settings().language)))
    )
    lines = (
        wrapped for line in _harmless(clean_block(words)).strip().split("\n") for wrapped in _wrapped(line)
    )
    return shorten(subject, MAX_SUBJECT), "\n".join(
        f"> {it}" if _READ_BY_GIT.match(it) else it for it in lines
    )


def _title(task: RunTask) -> str:
    """Without the id or `Task 3`, which mean nothing outside the list."""
    name = task.name or ""
    return (
        task.label[len(name) :].lstrip(" :：.-–—") or task.label
        if task.label.startswith(name) and name
        else task.label
    )


def _harmless(text: str) -> str:
    return _ORDER_TO_CI.sub(r"(\1)", mask_secrets(text)[0])


def _wrapped(line: str) -> list[str]:
    """Git wraps nothing, and an agent writes a paragraph on one line."""
    indent = " " * (len(line) - len(line.lstrip(" -*")))
    return textwrap.wrap(
        line, WIDTH, subsequent_indent=indent[:8], break_long_words=False, break_on_hyphens=False
    ) or [""]
