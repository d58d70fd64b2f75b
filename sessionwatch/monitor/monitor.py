"""Joins an agent and its project into a `Snapshot`, and says what each action would do in one.

Every reader keeps what it read, so asking again costs only what has changed.
"""

import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from sessionwatch.agents.driver import ChannelFacts
from sessionwatch.agents.registry import DRIVERS, needs_setup
from sessionwatch.config.values import ANY_PROTOCOL, Settings, say
from sessionwatch.model.actions import ACTIONS, Action
from sessionwatch.model.agent import AgentState
from sessionwatch.model.gauges import Gap, GaugeName, Reading
from sessionwatch.model.orders import Phrase
from sessionwatch.model.progress import ListPin, Progress, Wording
from sessionwatch.model.run import Worktree
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import Message, msg
from sessionwatch.monitor.following import Following
from sessionwatch.monitor.project import ProjectReader, branch_problems
from sessionwatch.state import is_full, state_root
from sessionwatch.system import tmux
from sessionwatch.tasks.locate import Scope
from sessionwatch.tasks.pinning import PinnedList


class Monitor:
    """Joins one agent's session and its project's files. It only reads, and has no thread of its own."""

    def __init__(self, scope: Scope, settings: Settings) -> None:
        self._files, self._settings = scope.files, settings
        self.following = Following(scope)
        self._project = ProjectReader(self.following.project, scope.files, settings)
        self._pinned: PinnedList | None = None
        self.sources: frozenset[Path] = frozenset()

    def keep_to(self, pin: ListPin | None) -> None:
        """Makes one list the `work` of every later snapshot, wherever it is moved. None lets it go.

        It costs nothing to give the same pin again, or any that the list has had since.
        """
        if not (pin and self._pinned and pin in self._pinned.pins):
            self._pinned = PinnedList(pin) if pin else None

    @property
    def look_again_in(self) -> float | None:
        observation = self.following.observation
        is_unfinished = self._project.steady.is_settling or observation.is_incomplete
        return 0.05 if is_unfinished else observation.look_again_in

    def progress(self, now: float) -> Progress:
        """The project's files afresh, beside the agent as it was last seen."""
        agent = self.following.agent
        return self._project.read(
            now, self.following.observation.session, agent.kind if agent else None, self._pinned
        )

    def snapshot(self, now: float) -> Snapshot:
        following = self.following
        following.refresh(now)
        following.add_details(now)
        if following.project != self._project.root:
            self._project = ProjectReader(following.project, self._files, self._settings)
        project, agent, selection = self._project, following.agent, following.selection
        session, channel = following.observation.session, following.channel
        progress = self.progress(now)
        has_skills = not agent or DRIVERS[agent.kind].HAS_SKILLS
        self.sources = progress.sources | following.observation.sources | {project.settings_file}
        words = phrases(progress, self._settings, has_skills=has_skills, is_installed=following.has_skill)
        gauges = following.gauges(project.thresholds(progress), now)
        channel = None if self._settings.keys_only else channel
        ctx = gauges[GaugeName.CTX]
        if unrecorded := unrecorded_warning(ctx.reading) if agent else None:
            # It is not for want of `setup`, so nothing may offer that.
            gauges = {**gauges, ctx.name: ctx._replace(reading=ctx.reading._replace(gap=Gap.NO_READING))}
        unlisted = unlisted_command_warning(channel, words.values())
        warnings = selection.warning, selection.elsewhere, unrecorded, unlisted
        return Snapshot(
            now=now,
            project=project.root,
            progress=progress,
            gauges=gauges,
            phrases=words,
            agent=agent,
            session=session,
            choices=selection.choices,
            in_tmux=tmux.is_inside() or bool(agent and agent.pane),
            agent_elsewhere=selection.elsewhere,
            problems=(*self._settings.problems, *project.own_settings.problems, *progress.problems),
            warnings=tuple(filter(None, warnings)),
            monotonic=time.monotonic(),
            direct_channel=channel.name if channel else None,
        )

    def settled_snapshot(self, now: float) -> Snapshot:
        """For a command that looks once: finishes the reading that the monitor spreads over time."""
        snapshot = self.snapshot(now)
        while self.following.observation.is_incomplete:
            snapshot = self.snapshot(now)
        return snapshot


def with_worktree(snapshot: Snapshot, worktree: Worktree | None) -> Snapshot:
    """git is slow, so it is asked apart from the rest."""
    problems = (*snapshot.problems, *branch_problems(snapshot.progress, worktree))
    return snapshot._replace(worktree=worktree, problems=problems)


def phrases(
    progress: Progress,
    settings: Settings,
    *,
    has_skills: bool,
    is_installed: Callable[[str], bool] = lambda name: True,
) -> dict[Action, Phrase]:
    """The exact words of each action that is offered here. A missing skill gives way to a sentence."""

    def own_words(action: Action) -> str | None:
        return settings.wording.get((progress.protocol, action)) or settings.wording.get(
            (ANY_PROTOCOL, action)
        )

    def phrase(action: Action, wording: Wording) -> Phrase:
        text = say(wording.text, settings.language)
        sentence = say(wording.sentence, settings.language) if wording.sentence else text
        if own := own_words(action):
            return Phrase(own, sentence if own.startswith("/") else own)
        if action is Action.CYCLE and (save := own_words(Action.SAVE)):
            return Phrase(save, sentence)
        skill = text.split()[0][1:] if text.startswith("/") and wording.sentence else None
        is_missing = skill is not None and not (has_skills and is_installed(skill))
        return Phrase(sentence if is_missing else text, sentence, wording.pauses)

    offered = {**progress.wording, Action.COMPACT: Wording("/compact"), Action.CLEAR: Wording("/clear")}
    return {action: phrase(action, wording) for action, wording in offered.items()}


def unrecorded_warning(context: Reading) -> Message | None:
    """A full disk looks just like a status line that is not connected, but `setup` would not mend it."""
    if context.gap is not Gap.NOT_CONNECTED:
        return None
    if is_full() or (os.path.isdir(state_root()) and not os.access(state_root(), os.W_OK)):
        return msg("ctx is unknown because {folder} is full or read-only.", folder=state_root())
    return None


def unlisted_command_warning(channel: ChannelFacts | None, phrases: Iterable[Phrase]) -> Message | None:
    """For a slash command that came into the user's config after `setup` wrote the mod's list."""
    if channel is None or channel.commands is None:
        return None
    commands = (phrase.idle.split()[0] for phrase in phrases if phrase.idle.startswith("/"))
    unlisted = next((it for it in commands if it[1:] not in channel.commands), None)
    if unlisted is None:
        return None
    return msg("Run sessionwatch setup to let its mod for Claude Code run {command}.", command=unlisted)


def resolve(action: Action, snapshot: Snapshot) -> Action:
    """While the switch is unknown, `auto` turns it off: that is the safe guess."""
    if action is not Action.AUTO:
        return action
    return Action.AUTO_ON if snapshot.conversation.auto is False else Action.AUTO_OFF


def words_for(action: Action, snapshot: Snapshot) -> str | None:
    """Exactly what the key would type."""
    if action is Action.CYCLE and action in snapshot.phrases:
        steps = (Action.CYCLE, Action.COMPACT, Action.RESUME)
        return ", ".join(snapshot.phrases[step].idle for step in steps)
    phrase = snapshot.phrases.get(resolve(action, snapshot))
    if phrase is None:
        return None
    goes_mid_turn = snapshot.state is AgentState.BUSY and not ACTIONS[action].waits_for_idle
    return phrase.mid_turn if goes_mid_turn else phrase.idle


def unreachable(snapshot: Snapshot) -> Message | None:
    """Why no words can reach an agent."""
    if snapshot.channel:
        return None
    if snapshot.choices:
        return msg("no agent is chosen")
    if snapshot.agent_elsewhere:
        return snapshot.agent_elsewhere
    if not snapshot.in_tmux:
        return msg("not inside tmux")
    return msg("the agent is not in a pane of this tmux") if snapshot.agent else msg("no agent was found")


def disabled(action: Action, snapshot: Snapshot, *, read_only: bool) -> Message | None:
    spec = ACTIONS[action]
    if read_only and (spec.sends or action in (Action.AUTOPILOT, Action.CONNECT)):
        return msg("this monitor is read-only")
    has_words = action in (Action.NOTE, Action.INTERRUPT) or resolve(action, snapshot) in snapshot.phrases
    if spec.sends and not has_words:
        return msg("{protocol} has no such command", protocol=snapshot.progress.protocol)
    if action in (Action.CYCLE, Action.INTERRUPT, Action.AUTOPILOT) or (spec.sends and snapshot.choices):
        return unreachable(snapshot)
    if action is Action.CONNECT and snapshot.agent:
        if not needs_setup(snapshot.agent.kind):
            return msg("this agent needs no set-up")
        if snapshot.ctx.reading.gap is not Gap.NOT_CONNECTED and snapshot.direct_channel:
            return msg("the status line is already connected")
    return None
