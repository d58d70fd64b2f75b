"""Follows Claude Code: joins its session file, its transcript and its recorded readings into a Session."""

import glob
import os
import re
import time
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from sessionwatch import state
from sessionwatch.agents.claude.activity import (
    ActivityReader,
    has_ended_turn,
    label,
    running_jobs,
    subagents_heard_at,
)
from sessionwatch.agents.claude.digest import ClaudeDigest
from sessionwatch.agents.claude.mod.mailbox import Mailbox
from sessionwatch.agents.claude.readings import (
    WINDOWS,
    Record,
    Records,
    all_readings,
    context_reading,
    is_outrun,
    is_window_outrun,
)
from sessionwatch.agents.claude.sessions import (
    ASKING_MODES,
    SessionFile,
    conversation_session,
    is_at_limit_menu,
    mode_warning,
    session_path,
)
from sessionwatch.agents.driver import Follower, Observation
from sessionwatch.agents.terminal import option_values
from sessionwatch.agents.transcript import Transcript, idle_activity, shown, with_limit
from sessionwatch.bridge.record import claude_home, has_quota, load_record
from sessionwatch.model.agent import ActivityKind, Agent, AgentState, Conversation, Session
from sessionwatch.model.gauges import Gap, GaugeName, Reading, plausible_time
from sessionwatch.state import path_string, read_json, table, tables
from sessionwatch.system.processes import Process
from sessionwatch.system.tmux import Pane

if TYPE_CHECKING:
    from sessionwatch.agents.claude.lists import OwnLists


LOOK_AGAIN_AFTER = 2.0
SETTINGS_LAST = 10.0
"""Seconds for which what the client's settings allow is taken to hold."""


class Skills:
    """Which slash commands the client has: its own skills and commands, and those of its plugins."""

    def __init__(self, home: Path, arguments: Sequence[str] = (), started_in: Path | None = None) -> None:
        """`arguments` are the client's own, whose folders are relative to `started_in`."""
        self._home = home
        start = started_in or Path()
        values_of = partial(option_values, arguments, takes_several=True)
        self._given = [start / it for it in values_of("--plugin-dir")]
        self._given += [start / it / ".claude" for it in values_of("--add-dir")]
        self._answers: dict[tuple[str, Path], tuple[float, bool]] = {}

    def has(self, name: str, folder: Path) -> bool:
        """`folder` is where the client works."""
        asked_at, answer = self._answers.get((name, folder), (float("-inf"), False))
        if time.monotonic() - asked_at >= LOOK_AGAIN_AFTER:
            files = (f"skills/{name}/SKILL.md", f"commands/{name}.md")
            answer = any(os.path.isfile(root / file) for root in self._roots(folder) for file in files)
            self._answers[name, folder] = time.monotonic(), answer
        return answer

    def _roots(self, folder: Path) -> Iterator[Path]:
        own = [self._home, *_project_folders(folder)]
        yield from own
        yield from self._given
        for root in own:
            yield from (root / it for it in _plugins_among_skills(root))
        yield from self._installed_plugins(own, folder)

    def _installed_plugins(self, own: list[Path], folder: Path) -> Iterator[Path]:
        enabled: dict[str, object] = {}
        for root in (own[0], *reversed(own[1:])):
            for file in ("settings.json", "settings.local.json"):
                enabled |= table(read_json(root / file).get("enabledPlugins"))
        plugins = table(read_json(self._home / "plugins/installed_plugins.json").get("plugins"))
        for name, copies in plugins.items():
            for copy in tables(copies) or [table(copies)]:
                path, project = path_string(copy.get("installPath")), path_string(copy.get("projectPath"))
                if path and enabled.get(name) is not False and folder.is_relative_to(project or folder):
                    yield Path(path)


def _project_folders(folder: Path) -> Iterator[Path]:
    """`.claude` in each folder up to the repository's root. The client's worktrees add their parent's."""
    for level in (folder, *folder.parents):
        yield level / ".claude"
        if os.path.lexists(level / ".git") and level.parent.parts[-2:] != (".claude", "worktrees"):
            return


def _plugins_among_skills(root: Path) -> list[str]:
    return [os.path.dirname(it) for it in glob.glob("skills/*/.claude-plugin", root_dir=root)]


class _Reader(Follower):
    """What both followers share: the open transcript, and the details that are read from it."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._records = Records()
        self._record: Record = {}
        self._transcript: Transcript[ClaudeDigest] | None = None
        self._lists: OwnLists | None = None

    @property
    def _digest(self) -> ClaudeDigest:
        return self._transcript.digest if self._transcript else ClaudeDigest()

    def with_details(self, observation: Observation, now: float) -> Observation:
        session, record, digest = observation.session, self._record, self._digest
        session = session._replace(
            model=shown(state.string(record.get("model")) or digest.model) or None,
            compactions=self._transcript.compactions if self._transcript else None,
            cache_cold_at=plausible_time(record.get("cache_cold_at")),
        )
        lists = self._own_lists(session.id) if session.id else None
        if lists is None:
            return observation._replace(session=session)
        session = session._replace(own_list=lists.read(digest.lists))
        return observation._replace(session=session, sources=observation.sources | lists.sources)

    def _own_lists(self, session_id: str) -> "OwnLists | None":
        name = state.string(self._record.get("task_list")) or session_id
        folder, notes = self._home / "tasks" / re.sub(r"[^A-Za-z0-9_-]", "-", name), self._digest.lists
        if self._lists and self._lists.task_folder != folder:
            self._lists = None
        if self._lists is None and (notes.todos or notes.plan or os.path.isdir(folder)):
            from sessionwatch.agents.claude.lists import OwnLists

            self._lists = OwnLists(folder)
        return self._lists

    def _conversation(self, path: Path | None) -> Conversation:
        if path is None:
            self._transcript = None
        elif self._transcript is None or self._transcript.path.name != path.name:
            self._transcript = Transcript(path, ClaudeDigest)
        else:
            self._transcript.path = path  # it moves with the agent
        return self._transcript.refresh() if self._transcript else Conversation()

    def _observation(self, session: Session, sources: frozenset[Path]) -> Observation:
        if self._transcript is None:
            return Observation(session, sources)
        path, is_searching = self._transcript.path, self._transcript.is_searching
        return Observation(session._replace(transcript=path), sources, path, is_incomplete=is_searching)


class LiveFollower(_Reader):
    """The `Follower` of a running client. It keeps up with /clear, /resume and a parked conversation."""

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent.home)
        self._agent = agent
        self._process = Process(agent.pid)
        self._session: SessionFile | None = None
        self._session_id = ""
        self._folder = agent.folder
        self._activity = ActivityReader(agent.pane)
        self._skills: Skills | None = None
        self._allowed = float("-inf"), (False, False)

    def state_now(self, pane: Pane) -> AgentState:
        session = conversation_session(self._home, self._agent.pid)
        return session.state if session else AgentState.UNKNOWN

    def has_skill(self, name: str, project: Path) -> bool:
        self._skills = self._skills or Skills(self._home, self._process.arguments(), self._agent.folder)
        return self._skills.has(name, self._folder)

    def observe(self, now: float) -> Observation:
        home, own_file = self._home, session_path(self._home, self._agent.pid)
        self._session = session = conversation_session(home, self._agent.pid)
        self._session_id = (session and session.session_id) or self._session_id
        self._folder = Path(session.folder) if session and session.folder else self._folder
        self._records.refresh()
        record = load_record(self._session_id)
        conversation = self._conversation(self._transcript_path(record))
        if not record and self._record and conversation.replied_at is None:  # just after /clear
            record = {"session_id": self._session_id, "has_quota": has_quota(self._record)}
        self._record, digest = record, self._digest
        seen = Session(
            _state(session, conversation, now),
            self._session_id or None,
            conversation,
            self._readings(conversation, now),
            record.get("vim") == "INSERT",
            window_tokens=int(state.number(record.get("window")) or 0) or None,
            # A client that was restarted has forgotten that it meant to.
            continues_after_limit=(digest.continue_armed_at or 0) > ((session and session.started_at) or 0),
            goal=digest.goal,
            state_since=session.state_since if session else None,
            # The client removes its file whenever it ends in order, also when its terminal closes.
            has_crashed=not self._process.is_alive() and os.path.exists(own_file),
        )
        sources = {home / "sessions", own_file, self._records.folder}
        if session:
            sources.add(session_path(home, session.pid))
        return self._observation(seen, frozenset(sources))._replace(folder=self._folder)

    def with_details(self, observation: Observation, now: float) -> Observation:
        observation = super().with_details(observation, now)
        seen, session, digest = observation.session, self._session, self._digest
        if session is None or seen.has_crashed:
            return observation
        transcript, is_busy = observation.transcript, session.state is AgentState.BUSY
        jobs = running_jobs(digest.under_way, session)
        has_subagent = any(job.is_subagent for job in jobs)
        is_turn_over = is_busy and has_subagent and has_ended_turn(seen.conversation, session)
        doing = self._activity.read(session, digest, transcript, now, is_turn_over=is_turn_over)
        if doing and session.state is AgentState.WAITING and (call := self._asking_call(session)):
            doing = doing._replace(text=label(*call, session.folder))
        if seen.state is AgentState.LIMITED:  # its menu is no question to the user
            doing = idle_activity(seen.conversation, session.state_since)
        elsewhere = subagents_heard_at(digest.under_way, jobs, transcript) if transcript else 0
        mode = digest.permission_mode or (self._starting_mode if seen.conversation.is_new else "")
        warning = mode_warning(mode, *(self._allowed_work() if mode in ASKING_MODES else (False, False)))
        seen = seen._replace(
            asks_permission=mode if mode in ASKING_MODES and warning else None,
            mode_warning=warning,
            activity=doing,
            jobs=jobs,
            is_turn_over=is_turn_over and doing is not None and doing.kind is ActivityKind.IDLE,
            heard_at=max(digest.at, session.state_since or 0, elsewhere) or None,
        )
        return observation._replace(session=seen)

    def _asking_call(self, session: SessionFile) -> tuple[str, str] | None:
        """The mod also knows of a subagent's call, which the main transcript does not show."""
        heartbeat = None if session.waiting_for == "dialog open" else Mailbox(session.pid).heartbeat()
        return heartbeat.asking if heartbeat else None

    def _allowed_work(self) -> tuple[bool, bool]:
        from sessionwatch.agents.claude.settings import allowed_work

        if time.monotonic() - self._allowed[0] >= SETTINGS_LAST:
            self._allowed = time.monotonic(), allowed_work(self._home, self._agent.folder, self._process)
        return self._allowed[1]

    @cached_property
    def _starting_mode(self) -> str:
        """The transcript names the permission mode only with a prompt."""
        from sessionwatch.agents.claude.settings import starting_mode

        return starting_mode(self._home, self._agent.folder, self._process)

    def _readings(self, conversation: Conversation, now: float) -> dict[GaugeName, Reading]:
        readings = all_readings(self._records, self._record, self._home, conversation, now)
        replies = self._digest.replies
        if is_outrun(readings[GaugeName.CTX], replies, self._session, now):
            readings[GaugeName.CTX] = context_reading({}, conversation)
            # Another conversation of the account may still be recording the windows.
            for name in WINDOWS:
                if is_window_outrun(readings[name], replies, now):
                    readings[name] = Reading(gap=Gap.NOT_CONNECTED)
        return readings

    def _transcript_path(self, record: Record) -> Path | None:
        recorded, name = state.path_string(record.get("transcript")), f"{self._session_id}.jsonl"
        if recorded and (not state.table(record.get("ctx")).get("tokens") or os.path.isfile(recorded)):
            return Path(recorded)
        if self._transcript and self._transcript.path.name == name and os.path.isfile(self._transcript.path):
            return self._transcript.path
        # It was never recorded, or has moved. Folder slugs are lossy, but a session id is unique.
        projects = self._home / "projects"
        try:
            paths = [f"{projects}/{slug}/{name}" for slug in os.listdir(projects)]
        except OSError:
            paths = []
        found = next(filter(os.path.isfile, paths), recorded)
        return Path(found) if found else None


class PastFollower(_Reader):
    """The newest recorded conversation of a project in which no agent is alive."""

    def __init__(self, project: Path) -> None:
        super().__init__(Path(claude_home()))
        self._project = project
        self._skills = Skills(self._home)

    def state_now(self, pane: Pane) -> AgentState:
        return AgentState.UNKNOWN

    def has_skill(self, name: str, project: Path) -> bool:
        return self._skills.has(name, project)

    def observe(self, now: float) -> Observation:
        self._records.refresh()
        self._record = record = self._records.newest_in(self._project)
        self._home = home = Path(state.path_string(record.get("account")) or claude_home())
        transcript = state.path_string(record.get("transcript"))
        conversation = self._conversation(Path(transcript) if transcript else None)
        if record:
            readings = all_readings(self._records, record, home, conversation, now)
        else:
            readings = {name: it for name in WINDOWS if (it := self._records.window(home, name, now))}
        session = Session(
            AgentState.UNKNOWN, state.string(record.get("session_id")) or None, conversation, readings
        )
        sources = frozenset({Path(claude_home(), "sessions"), self._records.folder})
        return self._observation(session, sources)


def _state(session: SessionFile | None, conversation: Conversation, now: float) -> AgentState:
    if session is None:
        return AgentState.UNKNOWN
    # After the reset, a limit menu that is still open is a dialog like any other: prompts wait behind it.
    is_limited = with_limit(AgentState.IDLE, conversation, now) is AgentState.LIMITED
    if is_limited and (session.state is AgentState.IDLE or is_at_limit_menu(session, conversation)):
        return AgentState.LIMITED
    return session.state
