"""The longest message that a review can send arrives whole through the keys."""

import pytest

from sessionwatch.changes.revising import MAX_POINTS
from sessionwatch.model.actions import Action
from sessionwatch.model.orders import Order, Phrase

pytestmark = pytest.mark.agents


@pytest.mark.parametrize("size", [(140, 40), (80, 24)])
def test_it_is_typed_into_claude_code(claude, monkeypatch, size):
    claude.start(size=size)
    points = (f"{it}. `src/a.py:{it}`, at `@cache ⏎ def f($x): # /* ! */`: 用分页。" for it in range(1, 100))
    text = f"n_abcde: {' '.join(points)}"[: MAX_POINTS + 400].strip()
    assert claude.guard(monkeypatch).submit(Order(Action.NOTE, Phrase(text, text))) == text
    claude.hears(text)
