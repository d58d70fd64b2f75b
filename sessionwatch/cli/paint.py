"""Colour in a command's output. click leaves it out where that is no terminal."""

import os

import click


def paint(text: str, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    if os.environ.get("NO_COLOR") or not text or not (colour or bold or dim):
        return text
    return click.style(text, fg=colour, bold=bold or None, dim=dim or None)


def paint_counts(added: int, removed: int) -> str:
    """Lines added and removed, leaving out a zero."""
    parts = (paint(f"+{added}", "green") if added else "", paint(f"-{removed}", "red") if removed else "")
    return " ".join(filter(None, parts))
