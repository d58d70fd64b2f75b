"""What Claude Code is doing at this moment, from its session file, its transcripts and its screen."""

import os
import re
import time
from pathlib import Path

from sessionwatch import state
from sessionwatch.agents.claude.digest import SUBAGENT_TOOLS, ClaudeDigest
from sessionwatch.agents.claude.sessions import SessionFile
from sessionwatch.agents.claude.under_way import UnderWay
from sessionwatch.agents.transcript import ENDS_TURN, idle_activity, shown
from sessionwatch.model.agent import Activity, ActivityKind, AgentState, Conversation, EventKind, Job
from sessionwatch.system import tmux
from sessionwatch.system.files import Signature, lines_with, open_to_read, parse, signature

SILENCE_BEFORE_A_LOOK = 5.0
LOOK_EVERY = 3.0
_CALLS_TAIL = 64 << 10
_RETRY_BANNER = r"(?i)[^\w\s●⏺❯] (.+?) · retrying\b(?:.*· attempt (\d{1,4}))?"


def running_jobs(under_way: UnderWay, session: SessionFile) -> tuple[Job, ...]:
    """The transcript names them. The session file says which kinds there can still be."""
    started_at, is_at_prompt = session.started_at or 0, session.state is AgentState.IDLE
    rested_at = max(session.state_since or 0, started_at) if is_at_prompt else started_at
    under_way.forget_jobs(
        subagents_before=rested_at, shells_before=started_at if session.has_shell else rested_at
    )
    jobs = tuple(job._replace(name=shown(job.name)) for job in under_way.jobs.values())
    if is_at_prompt:
        shells = tuple(job for job in jobs if not job.is_subagent)
        return shells or (Job(False, ""),) if session.has_shell else ()
    unnamed = under_way.subagents_left - sum(job.is_subagent for job in jobs)
    return jobs + (Job(True, ""),) * unnamed


def has_ended_turn(conversation: Conversation, session: SessionFile) -> bool:
    """The session file tells of a new prompt a moment before the transcript does."""
    last = conversation.last(EventKind.PROMPT, EventKind.WAKE, EventKind.TOOL, *ENDS_TURN)
    return last is not None and last.kind in ENDS_TURN and last.at >= (session.prompted_at or 0)


def subagents_heard_at(under_way: UnderWay, jobs: tuple[Job, ...], transcript: Path) -> float:
    if any(job.is_subagent for job in jobs) or any(
        it.name in SUBAGENT_TOOLS for it in under_way.tools.values()
    ):
        return next((at for at, _ in state.files_by_age(str(_subagents(transcript)))), 0)
    return 0


def model_calls(transcript: Path) -> Path:
    """The log of the client's requests outside a turn."""
    return _subagents(transcript) / "model-calls/calls.jsonl.record"


def _subagents(transcript: Path) -> Path:
    return transcript.parent / transcript.stem / "subagents"


class ActivityReader:
    """Gives the activity line. It looks at the pane only for a retry, whose error no file names."""

    def __init__(self, pane: str | None) -> None:
        self._pane = pane
        self._calls: Signature = None
        self._compacting_since: float | None = None
        self._looked_at = float("-inf")
        self._banner: tuple[float, str, int | None] | None = None
        """The wait for an answer in which a retry was on screen, its error and its attempt."""

    def read(
        self,
        session: SessionFile,
        digest: ClaudeDigest,
        transcript: Path | None,
        now: float,
        *,
        is_turn_over: bool,
    ) -> Activity | None:
        conversation, since = digest.conversation(), session.state_since
        tool = next(iter(digest.under_way.tools.values()), None)
        named = label(tool.name, tool.target, session.folder) if tool else ""
        if session.state is AgentState.WAITING:
            return Activity(ActivityKind.ASKING, "" if session.waiting_for == "dialog open" else named, since)
        if session.state is AgentState.IDLE:
            return idle_activity(conversation, since)
        if session.state is not AgentState.BUSY or transcript is None:
            return None
        began = self._compaction_began(transcript)
        if began and began >= max(
            since or 0, digest.under_way.requested_at or 0, conversation.replied_at or 0
        ):
            return Activity(ActivityKind.COMPACTING, since=began)
        if is_turn_over:
            return idle_activity(conversation)
        if tool:  # time spent at its dialog is not running time
            return Activity(ActivityKind.TOOL, named, max(tool.since, since or 0))
        if not digest.is_in_turn:
            return None  # a command of the client's own, of which it tells nothing
        return self._awaiting_answer(digest.under_way, max(digest.at, since or 0), now)

    def _awaiting_answer(self, under_way: UnderWay, heard_at: float, now: float) -> Activity:
        since = under_way.requested_at or heard_at
        # Only the screen names the error, and older clients tell of a retry nowhere else.
        if under_way.retries or now - since > SILENCE_BEFORE_A_LOOK:
            self._look_for_banner(since)
        if self._banner and self._banner[0] == since:
            _, error, attempt = self._banner
            return Activity(ActivityKind.RETRYING, error, since, max(attempt or 0, under_way.retries) or None)
        if under_way.retries:
            return Activity(ActivityKind.RETRYING, "", since, under_way.retries)
        return Activity(ActivityKind.THINKING, since=since)

    def _look_for_banner(self, since: float) -> None:
        if self._pane is None or time.monotonic() - self._looked_at < LOOK_EVERY:
            return
        self._looked_at = time.monotonic()
        try:
            screen = tmux.run("capture-pane", "-p", "-t", self._pane)
        except tmux.TmuxError:
            return
        if banner := retry_banner(screen):
            self._banner = since, *banner

    def _compaction_began(self, transcript: Path) -> float | None:
        """A compaction's request is logged when it is sent, and again when it has ended."""
        path = model_calls(transcript)
        if (current := signature(path)) != self._calls:
            self._calls, self._compacting_since = current, None
            try:
                with open_to_read(path) as file:
                    size = os.fstat(file.fileno()).st_size
                    found = [*lines_with(file, [b'"model_call"'], max(size - _CALLS_TAIL, 0), size)]
            except (OSError, ValueError):
                return None
            for line in (parse(text) for _, text in found):
                call = state.table(line.get("attachment"))
                if call.get("source") == "compact":
                    self._compacting_since = ClaudeDigest.stamp_of(line) if "sent" in call else None
        return self._compacting_since


def retry_banner(screen: str) -> tuple[str, int | None] | None:
    """The error and the attempt in the spinner's line, which is the last unindented one above the prompt."""
    above = screen.rpartition("\n❯")[0].split("\n")[:-1]
    spinner = next((line for line in reversed(above) if line[:1].strip()), "")
    found = re.match(_RETRY_BANNER, spinner)
    return (shown(found[1]), int(found[2]) if found[2] else None) if found else None


def label(tool: str, target: str, folder: str) -> str:
    return shown(f"{tool} {target.removeprefix(f'{folder}/')}")
