"""A setting for the mod that lapses by itself once the process that made it has gone."""

import contextlib
import time
from collections.abc import Mapping

from sessionwatch.agents.claude.mod.mailbox import Mailbox


class Lease:
    """A file in the mailbox with an expiry. It outlives a reload of the mod, which an order does not."""

    def __init__(self, name: str, lasts: float) -> None:
        self._name, self._lasts = name, lasts
        self._mailbox: Mailbox | None = None
        self._terms: Mapping[str, object] | None = None
        self._written_at = 0.0

    def is_due(self, terms: Mapping[str, object]) -> bool:
        """Whether the terms have changed, or a quarter of the lease's time has passed."""
        return terms != self._terms or time.monotonic() - self._written_at >= self._lasts / 4

    def keep(self, mailbox: Mailbox, terms: Mapping[str, object]) -> None:
        """Writes the lease if that is due. Raises OSError."""
        if self._mailbox and self._mailbox.folder != mailbox.folder:
            self.end()  # the conversation has moved to another process
        if self.is_due(terms):
            mailbox.put(self._name, {**terms, "until": (time.time() + self._lasts) * 1000})
            self._mailbox, self._terms, self._written_at = mailbox, terms, time.monotonic()

    def end(self) -> None:
        if self._mailbox:
            with contextlib.suppress(OSError):
                (self._mailbox.folder / self._name).unlink()
        self._mailbox = self._terms = None
