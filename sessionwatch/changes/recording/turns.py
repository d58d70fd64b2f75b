"""Records a Change for each of the user's turns, with the same recorder as a run."""

import contextlib
import os
import re
import time
from pathlib import Path
from typing import TYPE_CHECKING

from sessionwatch.agents.transcript import ENDS_TURN
from sessionwatch.changes.untold import NEWS_ID
from sessionwatch.config.values import main_checkout
from sessionwatch.journal.changes import Owner, OwnerKind
from sessionwatch.journal.file import project_key
from sessionwatch.journal.turns import UserTurn, turns_of
from sessionwatch.journal.writer import Journal
from sessionwatch.model.agent import Event, EventKind, Place
from sessionwatch.model.decoding import mask_command
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import Message, clean, clean_block, msg, shorten
from sessionwatch.state import load, number, path_string, save, state_file, state_folder, string
from sessionwatch.system.locks import alone_in

if TYPE_CHECKING:
    from sessionwatch.changes.recording.recorder import ChangeRecorder

KEPT_OF_PROMPT = 120
KEPT_OF_MESSAGE = 1000
ASKED_TURN_COMES_WITHIN = 3600
_MASKED_OF_PROMPT = 8000


def record_next_turn(project: Path) -> None:
    """Has whoever watches the agent record its next turn, even if the user does not record turns.

    It blocks for a restore point, which the turn then starts from. Raises Refusal if that fails.
    """
    from sessionwatch.restore.store import RestorePoints, root_for

    points, began = RestorePoints(root_for(project)), time.time()
    asked = {"root": str(points.project), "tree": points.record().tree, "at": began}
    with contextlib.suppress(OSError):  # then there is no journal either
        save(_asked_file(project), asked)


def _asked_file(project: Path) -> str:
    return state_file("turns", f"{project_key(project)}-next")


class TurnRecorder:
    """`Controller` shows it each snapshot. It never waits for a restore point, except when it is closed.

    A turn is journaled when its prompt comes, and again once its Changes are.
    """

    def __init__(self, journal: Journal, *, is_wanted: bool) -> None:
        self._journal, self.is_wanted = journal, is_wanted
        self._recorder: ChangeRecorder | None = None
        self._before: Snapshot | None = None
        self._prompted_at = 0.0
        self._turn: UserTurn | None = None
        self._usage: tuple[int | None, float | None] = None, None
        """The context when the turn began, in tokens and in percent."""
        self._ended: list[tuple[float, UserTurn]] = []
        """When each turn ended whose Changes are not yet journaled."""
        self._ended_at: Place | None = None

    @property
    def is_busy(self) -> bool:
        return bool(self._recorder and self._recorder.is_busy)

    @property
    def failure(self) -> Message | None:
        """Why turns cannot be recorded here."""
        return self._recorder.failure if self._recorder else None

    def step(self, snapshot: Snapshot, *, is_ours: bool) -> None:
        """`is_ours` is false during a run, and while another process records this agent."""
        before = self._before
        has_same_agent = snapshot.agent and (
            not before or (before.agent and before.agent.name) == snapshot.agent.name
        )
        if not (is_ours and has_same_agent):
            self.close()
        if not (is_ours and snapshot.agent and (recorder := self._recorder or self._start(snapshot))):
            return
        for event in snapshot.events_after(self._before.place if self._before else Place()):
            if event.kind is EventKind.PROMPT and event.at >= self._prompted_at:
                self._begin_turn(event, snapshot, recorder)
        self._before = snapshot
        recorder.step(snapshot)
        if recorder.tree(snapshot) and snapshot.place != self._ended_at:
            self._end_turn(snapshot, snapshot.now, is_covered=True)
            self._ended_at = snapshot.place
            if not self.is_wanted and self._turn:
                self.close()
        self._journal_ended(recorder, recorder.trail.moment.now if recorder.trail.moment else 0)

    def close(self) -> None:
        """Journals what a turn that is still under way has done so far."""
        recorder, snapshot, self._recorder, self._before = self._recorder, self._before, None, None
        if recorder and snapshot and (self._ended or (self._turn and self._has_gone_on(snapshot))):
            recorder.finish(snapshot)
            if self._turn:
                self._turn = self._turn._replace(is_partial=self._turn.is_partial or not snapshot.is_at_rest)
            self._end_turn(snapshot, snapshot.now, is_covered=True)
            self._journal_ended(recorder, snapshot.now)
        elif recorder:
            recorder.close()
        self._turn = self._ended_at = None

    def _start(self, snapshot: Snapshot) -> "ChangeRecorder | None":
        asked = load(_asked_file(snapshot.project))
        asked_at = number(asked.get("at")) or 0
        is_asked = 0 <= snapshot.now + 1 - asked_at < ASKED_TURN_COMES_WITHIN
        if not (self.is_wanted or is_asked):
            return None
        from sessionwatch.changes.recording.recorder import ChangeRecorder, PointsSoFar
        from sessionwatch.changes.recording.stretches import Base

        trail, prompt = PointsSoFar(snapshot.project), snapshot.conversation.last(EventKind.PROMPT)
        self._prompted_at = prompt.at if prompt and _is_in_turn(snapshot) else snapshot.now
        if is_asked:
            trail.base = Base(Path(path_string(asked.get("root"))), string(asked.get("tree")), asked_at)
            trail.first, self._prompted_at = (trail.base.tree, asked_at), asked_at
        self._recorder = ChangeRecorder(self._journal, trail, None, is_enabled=True, is_run=False)
        return self._recorder

    def _begin_turn(self, prompt: Event, snapshot: Snapshot, recorder: "ChangeRecorder") -> None:
        before = self._before
        with contextlib.suppress(OSError):
            os.unlink(_asked_file(snapshot.project))
        if before:
            self._end_turn(before, prompt.at)
        self._prompted_at, self._turn, self._ended_at = prompt.at, None, None
        if prompt.text.startswith(NEWS_ID) or (recorder.failure and not recorder.trail.first):
            recorder.own(Owner(), since=prompt.at)  # our news of an undo must not become the last turn
            return
        # A monitor that was closed in mid-turn has given this turn its number.
        known = (it for it in turns_of(snapshot.project, 20) if it.conversation == snapshot.session.id)
        resumed = None if before else next((it for it in known if abs(it.at - prompt.at) < 0.001), None)
        key = resumed.number if resumed else _next_number(snapshot.project)
        self._turn = UserTurn(key, prompt.at, _first_words(prompt.text), is_partial=bool(resumed))
        recorder.trail.changes += resumed.changes if resumed else ()
        self._usage = (before.conversation.tokens, before.ctx.reading.percent) if before else (None, None)
        recorder.own(Owner(OwnerKind.TURN, turn=key), since=prompt.at)
        self._write(self._turn._replace(is_under_way=True))

    def _end_turn(self, snapshot: Snapshot, at: float, *, is_covered: bool = False) -> None:
        """`snapshot` is the last one of the turn. Without `is_covered`, its last point is still to come."""
        if not ((turn := self._turn) and self._has_gone_on(snapshot)):
            return
        conversation, (tokens, percent) = snapshot.conversation, self._usage
        last = conversation.events[-1].at if conversation.events and is_covered else at
        compaction = conversation.last(EventKind.COMPACTION)
        is_measured = not (compaction and compaction.at >= turn.began)
        now_tokens, now_percent = conversation.tokens, snapshot.ctx.reading.percent
        turn = turn._replace(
            seconds=round(max(last - turn.began, 0), 1),
            tokens=max(now_tokens - tokens, 0) if is_measured and now_tokens and tokens else None,
            ctx_used=round(max(now_percent - percent, 0), 1)
            if is_measured and now_percent and percent
            else None,
            last_message=(conversation.last_message or "")[-KEPT_OF_MESSAGE:],
        )
        self._ended.append((0 if is_covered else at, turn))

    def _has_gone_on(self, snapshot: Snapshot) -> bool:
        """A background job can wake the agent after a turn. /compact and /clear are no part of one."""
        if (ended_at := self._ended_at) is None:
            return True
        kinds = {it.kind for it in snapshot.events_after(ended_at)}
        return snapshot.session.id == ended_at.session_id and bool(kinds & {EventKind.WAKE, EventKind.TOOL})

    def _journal_ended(self, recorder: "ChangeRecorder", covered_until: float) -> None:
        trail = recorder.trail
        while self._ended and self._ended[0][0] <= covered_until:
            turn = self._ended.pop(0)[1]
            trail.changes = [it for it in trail.changes if (it.owner.turn or 0) >= turn.turn]
            count = sum(it.owner.turn == turn.turn for it in trail.changes)
            is_partial = turn.is_partial or turn.began <= recorder.missed_until or bool(recorder.failure)
            self._write(turn._replace(is_partial=is_partial, change_count=count))

    def _write(self, turn: UserTurn) -> None:
        self._journal.write(msg("turn {number}: {prompt}", number=turn.turn, prompt=turn.prompt), turn)


def _is_in_turn(snapshot: Snapshot) -> bool:
    """An agent is also not at rest while it starts, compacts or shows a menu."""
    latest = snapshot.conversation.last(EventKind.PROMPT, EventKind.WAKE, EventKind.TOOL, *ENDS_TURN)
    return not snapshot.is_at_rest and latest is not None and latest.kind not in ENDS_TURN


def _first_words(prompt: str) -> str:
    """On one line, masked, and without the id that a note of ours begins with."""
    words = re.sub(r"^n_[a-z0-9]{5}: ", "", prompt[:_MASKED_OF_PROMPT])
    return shorten(clean(mask_command(clean_block(words))), KEPT_OF_PROMPT)


def _next_number(project: Path) -> int:
    """All the agents of a repository and its worktrees count from one file."""
    path = state_file("turns", project_key(main_checkout(project)))
    found = max((it.number for it in turns_of(project, 20)), default=0) + 1
    with contextlib.suppress(OSError), alone_in(state_folder("turns")):
        found = max(found, int(number(load(path).get("last")) or 0) + 1)
        save(path, {"last": found})
    return found
