"""The gauges, from what the status line and the mod recorded."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from sessionwatch.agents.claude.sessions import SessionFile
from sessionwatch.agents.transcript import recency
from sessionwatch.bridge.record import READINGS, has_quota, is_false_zero, load_record
from sessionwatch.model.agent import AgentState, Conversation, EventKind
from sessionwatch.model.gauges import Gap, GaugeName, Reading, checked_reading, plausible_time
from sessionwatch.state import files_by_age, load, number, path_string, state_folder, string, table
from sessionwatch.system.files import Signature, signature
from sessionwatch.tasks.locate import belongs_to

Record = dict[str, Any]
WINDOWS = (GaugeName.FIVE_HOUR, GaugeName.SEVEN_DAY)
SMALLEST_WINDOW = 100_000
USUAL_WINDOW = 200_000
KEPT_FOR_SUMMARY = 20_000
RECORDED_WITHIN = 10
"""Seconds from a reply to its record, on a slow machine."""


class Records:
    """The recorded conversations, newest first, each read only when it is needed and has changed."""

    def __init__(self) -> None:
        self.folder = Path(state_folder(READINGS))
        self._signature: Signature = None
        self._files: list[tuple[float, str]] = []
        self._loaded: dict[tuple[float, str], Record] = {}
        self._is_settled = False

    def refresh(self) -> None:
        current = signature(self.folder)
        # Two writes within one tick of the file clock leave one signature, so look once more.
        if current != self._signature or not self._is_settled:
            self._is_settled, self._signature = current == self._signature, current
            self._files = [file for file in files_by_age(str(self.folder)) if file[1].endswith(".json")]
            self._loaded = {file: self._loaded[file] for file in self._files[1:] if file in self._loaded}

    def _newest_first(self) -> Iterator[tuple[float, Record]]:
        for file in self._files:
            if file not in self._loaded:
                self._loaded[file] = load(file[1])
            yield file[0], self._loaded[file]

    def newest_in(self, project: Path) -> Record:
        """Prefers a conversation that has had a reply: the client also runs blank spare ones."""
        everything = (record for _, record in self._newest_first())
        records = (it for it in everything if belongs_to(path_string(it.get("project")), project))
        newest = next(records, {})
        if _is_blank(newest):
            newest = next((record for record in records if not _is_blank(record)), newest)
        return newest and (load_record(string(newest.get("session_id"))) or newest)

    def window(self, account: Path, name: GaugeName, now: float) -> Reading | None:
        """The account's reading that came with the most recent API activity."""
        best: Record = {}
        best_rank = 0.0
        for modified, record in self._newest_first():
            if modified + 1 < best_rank:
                break  # no activity is later than the file that records it
            window = table(record.get(name))
            rank = recency(plausible_time(window.get("at")), now)
            if rank > best_rank and record.get("account") == str(account):
                best, best_rank = window, rank
        return window_reading(best)


def _is_blank(record: Record) -> bool:
    return record.get("api_ms") == 0 or record.get("is_blank") is True


def is_outrun(
    context: Reading, replies: Sequence[tuple[float, int]], session: SessionFile | None, now: float
) -> bool:
    """Whether the transcript has a reply that should have been recorded by now, and has not.

    The status line may have been removed or hidden, or the state folder's disk be full. `replies` are the
    times and token counts of the latest ones.
    """
    if context.as_of is None or not replies or replies[-1][1] == context.tokens:
        return False
    missed = [at for at, tokens in replies if at > context.as_of and tokens != context.tokens]
    if session and len(missed) == 1:  # the status line does not run while that reply's dialog is open
        if session.state is AgentState.WAITING:
            return False
        if session.state is AgentState.BUSY:
            missed = [max(missed[0], session.state_since or 0)]
    return bool(missed) and missed[0] < now - RECORDED_WITHIN


def is_window_outrun(window: Reading, replies: Sequence[tuple[float, int]], now: float) -> bool:
    """The same for 5h or 7d, which every reply brings afresh."""
    return window.as_of is not None and any(window.as_of < at < now - RECORDED_WITHIN for at, _ in replies)


def window_reading(window: Record) -> Reading | None:
    at = plausible_time(window.get("at"))
    if at is None:
        return None
    return checked_reading(window.get("percent"), at, resets_at=plausible_time(window.get("resets_at")))


def context_reading(record: Record, conversation: Conversation) -> Reading:
    reading = _context_used(record, conversation)
    if override := number(record.get("compact_override")):
        # It is a share of the auto-compact window, less the room that the client keeps for the summary.
        window = (
            round(100 * reading.tokens / reading.percent, -5) if reading.tokens and reading.percent else 0
        )
        share = 1 - KEPT_FOR_SUMMARY / max(window or USUAL_WINDOW, SMALLEST_WINDOW)
        return reading.compacting_by(round(override * share, 1))
    return reading


def _context_used(record: Record, conversation: Conversation) -> Reading:
    if not record:
        return Reading(tokens=conversation.tokens, as_of=conversation.replied_at, gap=Gap.NOT_CONNECTED)
    recorded = table(record.get("ctx"))
    percent, at = recorded.get("percent"), plausible_time(recorded.get("at"))
    tokens = int(number(recorded.get("tokens")) or 0) or None
    if at is None or percent is None or (percent == 0 and not tokens):
        return Reading(gap=Gap.AWAITING_REPLY)
    is_latest_reply = tokens is not None and tokens == conversation.tokens
    if not is_latest_reply and (compaction := conversation.last(EventKind.COMPACTION)):
        is_repeat = conversation.tokens is None and tokens == conversation.tokens_before_compaction
        if at <= compaction.at or (tokens and is_repeat):
            return Reading(gap=Gap.AWAITING_REPLY)
    is_false = is_false_zero(percent, tokens, record.get("window"))
    return checked_reading(None if is_false else percent, at, tokens=tokens)


def all_readings(
    records: Records, record: Record, account: Path, conversation: Conversation, now: float
) -> dict[GaugeName, Reading]:
    context = context_reading(record, conversation)
    if has_quota(record) is False:  # an API key or a gateway, which may share a subscription's folder
        return {GaugeName.CTX: context, **dict.fromkeys(WINDOWS, Reading(gap=Gap.NOT_REPORTED))}
    gap = Gap.NOT_CONNECTED if not record else Gap.NOT_REPORTED if has_quota(record) else Gap.AWAITING_REPLY
    windows = {name: records.window(account, name, now) or Reading(gap=gap) for name in WINDOWS}
    return {GaugeName.CTX: context, **windows}
