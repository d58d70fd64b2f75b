"""Whether a prompt box shows our words, as far as a terminal can show them.

A box wraps and scrolls. tmux leaves out what it cannot measure, such as a new emoji, and then whatever
was in those cells before shows through.
"""

import unicodedata

from sessionwatch.agents.prompt_box import UNSEEN

_CELLS = 2
"""The most that one character takes."""


def shows_all(draft: str, text: str) -> bool:
    """All of `text` and nothing else, or its end in a box that has scrolled."""
    if text.startswith("/") and " " not in text:
        draft = draft.partition("  ")[0]  # after the cursor comes a hint of the command's arguments
    shown = _squeezed(draft)
    if not shown or UNSEEN in shown:
        return False
    has_scrolled = "\n" in draft
    reached = {0}
    for character in reversed(_squeezed(text)):
        reached = _step(reached, character, shown)
        if has_scrolled and len(shown) in reached:
            return True
    return len(shown) in reached


def shows_more(draft: str, text: str) -> bool:
    """All of `text`, and something else."""
    shown, ours = _squeezed(draft), _squeezed(text)
    return ours in shown and ours != shown


def _step(reached: set[int], character: str, shown: str) -> set[int]:
    """`reached` holds how many of the last characters of `shown` may be accounted for so far."""
    if _is_measurable(character):
        return {count + 1 for count in reached if count < len(shown) and shown[-1 - count] == character}
    return {count + cells for count in reached for cells in range(_CELLS + 1) if count + cells <= len(shown)}


def _is_measurable(character: str) -> bool:
    """Every terminal knows the letters, digits and punctuation of an old Unicode."""
    return character.isascii() or unicodedata.ucd_3_2_0.category(character)[0] in "LNP"


def _squeezed(text: str) -> str:
    return "".join(unicodedata.normalize("NFC", text).split())
