"""A Session from a thread's rollout, those it was forked or rewound from, and the account's latest."""

import math
from collections.abc import Sequence
from functools import partial, reduce
from pathlib import Path
from typing import TYPE_CHECKING

from sessionwatch.agents.codex import rollouts
from sessionwatch.agents.codex.calls import PlanStep
from sessionwatch.agents.codex.digest import BASELINE_TOKENS, CodexDigest, percent_used
from sessionwatch.agents.codex.limits import GoalRecord
from sessionwatch.agents.codex.rollouts import Rollout
from sessionwatch.agents.codex.terminal import CodexSettings, asking_policy, mode_warning
from sessionwatch.agents.driver import Observation
from sessionwatch.agents.transcript import Transcript, recency, shown
from sessionwatch.model.agent import Conversation, Session
from sessionwatch.model.gauges import Gap, GaugeName, Reading
from sessionwatch.state import string

if TYPE_CHECKING:
    from sessionwatch.model.progress import Document

OTHER_CONVERSATIONS = 3
_MOST_FORKS = 8
_GAUGES = (GaugeName.FIVE_HOUR, GaugeName.SEVEN_DAY)
# Codex reports 95% of the model's window, and compacts at 90% of it.
_COMPACTS_AT = 90 / 95


class RolloutReader:
    def __init__(self, home: Path) -> None:
        self._home = home
        self.rollout: Rollout | None = None
        self._lineage: list[Transcript[CodexDigest]] = []
        """The thread's own, then its parent's up to the fork, and so on."""
        self._own_files = 0
        """How many of those are the thread's own: one, and more after a rewind."""
        self._is_lineage_whole = True
        self._others: dict[Path, Transcript[CodexDigest]] = {}
        self._plan: tuple[tuple[PlanStep, ...], Document] | None = None

    @property
    def is_searching(self) -> bool:
        return any(it.is_searching for it in self._lineage)

    def choose(self, rollout: Rollout | None, recent: Sequence[Rollout]) -> None:
        """The other recent conversations may know the account's windows better."""
        if rollout != self.rollout:
            self.rollout, self._lineage, self._plan = rollout, [], None
            end, start = math.inf, self._bytes_before(rollout)
            self._own_files = 0
            while rollout and len(self._lineage) < _MOST_FORKS:
                self._lineage.append(
                    Transcript(rollout.path, partial(CodexDigest, rollout.folder, end, start))
                )
                self._own_files += bool(self.rollout and rollout.id == self.rollout.id)
                base, end = rollout.forked_from or ("", math.inf)
                rollout = rollouts.find_base(self._home, base) if base else None
            self._is_lineage_whole = end == math.inf and not rollout
            self.refresh()
        paths = [it.path for it in recent[:OTHER_CONVERSATIONS] if it != self.rollout]
        self._others = {path: self._others.get(path) or Transcript(path, CodexDigest) for path in paths}

    def _bytes_before(self, rollout: Rollout | None) -> int:
        """What the thread wrote before its latest rewind."""
        files = rollouts.thread_files(self._home, rollout.id) if rollout else []
        return sum(map(rollouts.size_of, files[:-1]))

    def refresh(self) -> None:
        for transcript in self._lineage:
            transcript.refresh()

    @property
    def own(self) -> CodexDigest:
        return self._lineage[0].digest if self._lineage else CodexDigest()

    def session(self, now: float, settings: CodexSettings) -> Session:
        """All but what needs a living process: its state, activity and jobs."""
        own = self.own
        digests = [it.digest for it in self._lineage] or [own]
        # A fork has its parent's context until its own first reply.
        counted = next((it for it in digests if it.replied_at or it.compactions), own)
        conversation = self._lineage[0].conversation if self._lineage else Conversation()
        counts = [it.compactions for it in self._lineage]
        window = own.window_tokens or counted.window_tokens
        # After a rewind, the new file has no settings until its first turn.
        own_digests = digests[: self._own_files]
        latest = next((it for it in own_digests if it.settings), own)
        policy = asking_policy(latest.settings) if latest.settings else settings.asks_permission
        windows = self._windows(digests, now)
        return Session(
            id=self.rollout and self.rollout.id,
            conversation=conversation._replace(tokens=counted.tokens, replied_at=counted.replied_at),
            readings={
                GaugeName.CTX: counted.context._replace(compacts_at=_compacts_at(window, settings)),
                **{name: windows.pop(name) for name in _GAUGES},
            },
            transcript=self.rollout.path if self.rollout else None,
            heard_at=own.at or None,
            model=shown(string(latest.settings.get("model"))) or None,
            compactions=sum(filter(None, counts)) if self._is_lineage_whole and None not in counts else None,
            window_tokens=window,
            asks_permission=policy,
            continues_after_limit=False,
            goal=reduce(GoalRecord.over, (it.goal for it in own_digests), GoalRecord()).goal,
            other_windows=tuple((length, reading.at(now)) for length, reading in windows.items()),
            mode_warning=mode_warning(policy, is_planning=bool(latest.is_planning)),
        )

    def _windows(self, lineage: list[CodexDigest], now: float) -> dict[str, Reading]:
        """5h and 7d, and any other window that the latest report has."""
        for transcript in self._others.values():
            transcript.refresh()
        digests = lineage + [it.digest for it in self._others.values()]
        # A conversation on an API key has no windows, whatever a subscription in the same folder reports.
        has_none = bool(lineage[0].replied_at) and not lineage[0].windows
        missing = Reading(gap=Gap.NOT_REPORTED if lineage[0].replied_at else Gap.AWAITING_REPLY)
        newest = max(
            digests, key=lambda it: max((recency(w.as_of, now) for w in it.windows.values()), default=0)
        )
        return {
            name: max(
                (it.windows[name] for it in digests if name in it.windows and not has_none),
                key=lambda reading: recency(reading.as_of, now),
                default=missing,
            )
            for name in (*_GAUGES, *(() if has_none else newest.windows))
        }

    def with_plan(self, observation: Observation) -> Observation:
        """The same Document for as long as the plan is the same."""
        call = next(filter(None, (it.digest.plan for it in self._lineage)), None)
        if not (call and call.plan and self.rollout):
            return observation
        if not self._plan or self._plan[0] != call.plan:
            from sessionwatch.agents.own_list import STATES, OwnItem, own_document
            from sessionwatch.model.tasks import TaskState

            items = [OwnItem(step.title, STATES.get(step.status, TaskState.OPEN)) for step in call.plan]
            self._plan = call.plan, own_document("update_plan", self.rollout.path, call.at, items)
        return observation._replace(session=observation.session._replace(own_list=self._plan[1]))


def _compacts_at(window: int | None, settings: CodexSettings) -> float | None:
    if not window or window <= BASELINE_TOKENS:
        return None
    return percent_used(min(window * _COMPACTS_AT, settings.compaction_limit or math.inf), window)
