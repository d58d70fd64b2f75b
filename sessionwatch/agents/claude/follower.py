"""Joins a Claude Code session file, its transcript and its recorded readings."""

import os
from pathlib import Path

from sessionwatch.agents.claude.digest import ClaudeDigest
from sessionwatch.agents.claude.readings import WINDOWS, Record, Records, all_readings
from sessionwatch.agents.claude.sessions import conversation_session, session_path
from sessionwatch.agents.driver import Observation
from sessionwatch.agents.transcript import Transcript
from sessionwatch.agents.usage import with_limit
from sessionwatch.bridge import store
from sessionwatch.bridge.record import claude_home, record_path
from sessionwatch.core.agent import Agent, AgentState, Session
from sessionwatch.core.conversation import Conversation, EventKind
from sessionwatch.core.gauges import Gap, GaugeName, Reading
from sessionwatch.system.tmux import Pane

STATUS_LINE_DELAY = 10
_ASKING_MODES = ("default", "acceptEdits", "plan")


class _Reader:
    def __init__(self) -> None:
        self._records = Records()
        self._transcript: Transcript[ClaudeDigest] | None = None

    def _conversation(self, path: Path | None) -> Conversation:
        if path is None:
            self._transcript = None
        elif self._transcript is None or self._transcript.path != path:
            self._transcript = Transcript(path, ClaudeDigest)
        return self._transcript.refresh() if self._transcript else Conversation()

    def _observation(self, session: Session, sources: frozenset[Path]) -> Observation:
        if self._transcript is None:
            return Observation(session, sources)
        return Observation(
            session, sources, self._transcript.path, is_incomplete=self._transcript.is_searching
        )


class LiveFollower(_Reader):
    def __init__(self, agent: Agent) -> None:
        super().__init__()
        self._agent = agent
        self._session_id = ""
        self._was_connected = False

    def state_now(self, pane: Pane) -> AgentState:
        session = conversation_session(self._agent.home, self._agent.pid)
        return session.state if session else AgentState.UNKNOWN

    def observe(self, now: float) -> Observation:
        home = self._agent.home
        session = conversation_session(home, self._agent.pid)
        self._session_id = (session and session.session_id) or self._session_id
        self._records.refresh()
        record = store.load(record_path(self._session_id))
        conversation = self._conversation(self._transcript_path(record))
        if not record and self._was_connected and conversation.replied_at is None:
            record = {"session_id": self._session_id}  # just after /clear
        self._was_connected = bool(record)
        readings = all_readings(self._records, record, home, conversation, now)
        if _has_fallen_silent(readings[GaugeName.CTX], conversation, now):
            readings[GaugeName.CTX] = all_readings(self._records, {}, home, conversation, now)[GaugeName.CTX]
        state = with_limit(session.state if session else AgentState.UNKNOWN, conversation, now)
        sources = {home / "sessions", session_path(home, self._agent.pid), self._records.folder}
        if session:
            sources.add(session_path(home, session.pid))
        is_in_insert = record.get("vim") == "INSERT"
        digest = self._transcript.digest if self._transcript else ClaudeDigest()
        seen = Session(
            state,
            self._session_id or None,
            conversation,
            readings,
            is_in_insert,
            jobs=tuple(digest.doings.jobs.values()) if session and session.may_have_jobs else (),
            heard_at=digest.at or None,
            window_tokens=int(store.number(record.get("window")) or 0) or None,
            asks_permission=digest.permission_mode if digest.permission_mode in _ASKING_MODES else None,
            continues_after_limit=True,
        )
        return self._observation(seen, frozenset(sources))

    def _transcript_path(self, record: Record) -> Path | None:
        if recorded := store.path_string(record.get("transcript")):
            return Path(recorded)
        name = f"{self._session_id}.jsonl"
        if self._transcript and self._transcript.path.name == name:
            return self._transcript.path
        # Folder slugs are lossy and can be overridden, but a session id is unique.
        projects = self._agent.home / "projects"
        try:
            paths = (f"{projects}/{slug}/{name}" for slug in os.listdir(projects))
            return next((Path(path) for path in paths if os.path.isfile(path)), None)
        except OSError:
            return None


class PastFollower(_Reader):
    """The newest recorded conversation of a project in which no agent is alive."""

    def __init__(self, project: Path) -> None:
        super().__init__()
        self._project = project

    def state_now(self, pane: Pane) -> AgentState:
        return AgentState.UNKNOWN

    def observe(self, now: float) -> Observation:
        self._records.refresh()
        record = self._records.newest_in(self._project)
        home = Path(store.path_string(record.get("account")) or claude_home())
        transcript = store.path_string(record.get("transcript"))
        conversation = self._conversation(Path(transcript) if transcript else None)
        if record:
            readings = all_readings(self._records, record, home, conversation, now)
        else:
            readings = {name: it for name in WINDOWS if (it := self._records.window(home, name, now))}
        session = Session(
            AgentState.UNKNOWN, store.string(record.get("session_id")) or None, conversation, readings
        )
        sources = frozenset({Path(claude_home(), "sessions"), self._records.folder})
        return self._observation(session, sources)


def _has_fallen_silent(context: Reading, conversation: Conversation, now: float) -> bool:
    """Replies that the status line never reported: it has been removed or hidden since."""
    if context.as_of is None or context.gap is Gap.NOT_CONNECTED or conversation.replied_at is None:
        return False
    if conversation.events and conversation.events[-1].kind is not EventKind.TURN_END:
        return False  # it does not run while a dialog is open
    is_outdated = conversation.tokens not in (None, context.tokens)
    return is_outdated and context.as_of < conversation.replied_at < now - STATUS_LINE_DELAY
