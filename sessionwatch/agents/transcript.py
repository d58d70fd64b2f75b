"""Follows a transcript of any size: the tail first, then only what is appended."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import BinaryIO, Generic, TypeVar

from sessionwatch.agents.digest import Digest
from sessionwatch.core.conversation import Conversation
from sessionwatch.system.files import Signature, open_to_read, signature
from sessionwatch.system.lines import line_start, lines_with, parse, whole_lines

TAIL = 64 << 10
READ_BEFORE_TAIL = 512 << 10
SKIMMED = 4 << 20
FAR_SEARCH_LIMIT = 64 << 20
LONGEST_TAIL = 64 << 20
AUTO_SEARCH_STEP = 4 << 20
AUTO_SEARCH_LIMIT = 256 << 20
_FINGERPRINT = 64

D = TypeVar("D", bound=Digest)


class Transcript(Generic[D]):
    """Reads one JSON-lines file into a Digest, for a follower.

    The first `refresh` reads only the tail, which is enough for the gauges. Each later one reads what was
    appended, and a further part of the past while `is_searching`. A file that was replaced is read afresh.
    """

    def __init__(self, path: Path, new_digest: Callable[[], D]) -> None:
        self.path = path
        self._new_digest = new_digest
        self._signature: Signature = None
        self._forget()

    def _forget(self) -> None:
        self.digest = self._new_digest()
        self.conversation = Conversation()
        self._offset = self._unsearched = self._search_floor = 0
        self._last_bytes = b""
        self._far_landmarks: tuple[bytes, ...] = ()
        self._has_unread_past = False
        self._unskimmed_tail = 0
        """Where the tail begins, until the lines before it have been skimmed."""

    @property
    def is_searching(self) -> bool:
        """The tail is enough for the gauges. The last prompt, `auto on` and more may lie further back."""
        return bool(self._unskimmed_tail or (self._sought and self._unsearched > self._search_floor))

    @property
    def compactions(self) -> int | None:
        """None unless the whole transcript has been counted."""
        return None if self._has_unread_past or self.is_searching else len(self.digest.compactions)

    @property
    def _sought(self) -> tuple[bytes, ...]:
        return self._far_landmarks + (b'"auto o',) * (self.digest.auto is None)

    def refresh(self) -> Conversation:
        """What the file shows now. One that cannot be read shows an empty conversation."""
        current = signature(self.path)
        if current == self._signature and not self.is_searching:
            return self.conversation
        self._signature = current
        try:
            with open_to_read(self.path) as file:
                self._read(file, os.fstat(file.fileno()).st_size)
        except (OSError, ValueError):
            self._forget()
        if self.digest.auto is None and not self._unsearched:
            self.digest.auto = False
        self.conversation = self.digest.conversation()
        return self.conversation

    def _read(self, file: BinaryIO, size: int) -> None:
        if self._bytes_before(file, self._offset) != self._last_bytes or size - self._offset > LONGEST_TAIL:
            self._forget()  # truncated, replaced, or far ahead of us
        if self._offset == 0:
            self._skip_to_tail(file, size)
        elif self._unskimmed_tail:
            self._skim(file)
        elif self.is_searching:
            self._search_further(file)
        for position, line in whole_lines(file, self._offset, size):
            self._offset = position
            if line:
                self.digest.add(parse(line), position)
            else:
                self.digest.miss_line()
        self._last_bytes = self._bytes_before(file, self._offset)

    def _bytes_before(self, file: BinaryIO, offset: int) -> bytes:
        begin = max(offset - _FINGERPRINT, 0)
        return os.pread(file.fileno(), offset - begin, begin)

    def _skip_to_tail(self, file: BinaryIO, size: int) -> None:
        start, end = max(size - TAIL, 0), size
        while start and size - start < LONGEST_TAIL and not self._has_reply(file, start, end):
            start, end = max(start - (size - start), 0), start
        self._offset = self._unskimmed_tail = self._unsearched = line_start(file, start) if start else 0
        self._search_floor = max(size - AUTO_SEARCH_LIMIT, 0)
        self._far_landmarks = self.digest.FAR_LANDMARKS if size <= FAR_SEARCH_LIMIT else ()
        self._has_unread_past = size > SKIMMED and not self._far_landmarks
        self.digest.auto = None

    def _skim(self, file: BinaryIO) -> None:
        """The tail is then read again, so that the digest gets its lines in order."""
        start = max(self._unskimmed_tail - READ_BEFORE_TAIL, 0)
        self.digest, self._offset, self._unskimmed_tail = self._new_digest(), line_start(file, start), 0
        self._unsearched = max(self._offset - SKIMMED, 0)
        for position, line in lines_with(file, self.digest.LANDMARKS, self._unsearched, self._offset):
            self.digest.is_skimming = True
            self.digest.add(parse(line), position)
        self.digest.end_skim()

    def _has_reply(self, file: BinaryIO, start: int, end: int) -> bool:
        return self._digest_of(file, [self.digest.REPLY], start, end).replied_at is not None

    def _search_further(self, file: BinaryIO) -> None:
        start = max(self._unsearched - AUTO_SEARCH_STEP, 0)
        self.digest.inherit(self._digest_of(file, self._sought, start, self._unsearched + _FINGERPRINT))
        self._unsearched = start

    def _digest_of(self, file: BinaryIO, markers: Sequence[bytes], start: int, end: int) -> D:
        digest = self._new_digest()
        for position, line in lines_with(file, markers, start, end):
            digest.add(parse(line), position)
        return digest
