"""What a project's progress files say: each list as a `Document`, and one reading of all as `Progress`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from sessionwatch.model.actions import Action
from sessionwatch.model.gauges import GaugeName, Threshold
from sessionwatch.model.tasks import Tally, Task, current_task, tally, walk
from sessionwatch.model.text import Message, Problem, Words

ListPane: TypeAlias = Literal["plan", "todo"]


class Section(NamedTuple):
    """A titled part of the details view."""

    title: Words
    lines: tuple[Words, ...]


class Marking(NamedTuple):
    """The clauses that tell an agent how to mark a task. `tasks.workflows.marking.marking_for` makes them.

    Each is in our own words, and holds nothing that a project's files chose. Where `blocked` or
    `waiting` is None, the list has no way to say it, and autopilot has to remember the parked task itself.
    """

    done: Message
    """Completes "When it is finished and works, ...", as in "change its `[ ]` to `[x]`"."""
    blocked: Message | None = None
    """Completes "If it needs a decision or a secret, leave it undone: ..."."""
    waiting: Message | None = None
    """Completes "If it only waits for another task, ..."."""
    reopened: Message | None = None
    """Completes "Open task T1 again: ...". With None, the agent is left to see how."""
    cancelled: Message | None = None
    """Completes "Cancel task T1: ...". With None, the agent is left to see how."""
    open_status: str | None = None
    """In JSON or YAML: the status that we write ourselves to open a task again. It is never typed."""


@dataclass(frozen=True)
class Document:
    """The file behind the Plan pane or the Todo pane."""

    file: str
    """As shown: relative to the project where it lies inside it."""
    path: Path
    modified: float
    text: str = ""
    """The whole file, cleaned. Shown when no task is recognised."""
    tasks: tuple[Task, ...] = ()
    status: str | None = None
    needs_you: str | None = None
    """Every question in the file on one line, whether or not it belongs to a task."""
    next_step: str | None = None
    branch: str | None = None
    """The git branch that the file records."""
    acted_on: Mapping[str, str] = field(default_factory=dict)
    """Note id -> what was done about it."""
    sections: tuple[Section, ...] = ()
    is_partial: bool = False
    """It was cut short, or holds open work that could not be counted. It is never called complete."""
    is_agents_own: bool = False
    """The client's own list, which is no file of the project's."""
    parts: tuple[Path, ...] = ()
    """Where `path` is a folder: the files in it that make up the list."""
    general_questions: tuple[str, ...] = ()
    """The questions that belong to no task, each on its own. The others are in `Task.question`."""
    marking: Marking | None = None
    """How each of its tasks is marked. None for Markdown, where that depends on the task's own line."""
    notices: tuple[Problem, ...] = ()
    """What is worth knowing about its files but is no fault, such as an encoding other than UTF-8."""
    hidden: tuple[Problem, ...] = ()
    """The code blocks that hold open boxes, which may be tasks behind stray fences."""

    @property
    def is_complete(self) -> bool:
        return not self.is_partial and 0 < self.tally.done == self.tally.total

    @cached_property
    def tally(self) -> Tally:
        return tally(self.tasks)

    @cached_property
    def current(self) -> Task | None:
        return current_task(self.tasks)

    @cached_property
    def task_states(self) -> int:
        """Changes when a task changes state, and not when one is only reworded or moved down the file."""
        return hash(tuple(task.state for task in walk(self.tasks) if not task.is_group))


class FoundList(NamedTuple):
    """A list that could fill a pane."""

    key: str
    """What is stored when the user picks it."""
    file: str
    workflow: Words
    pane: ListPane
    why: Message | None = None
    """Why it fills its pane, if it does."""
    is_picked: bool = False

    @property
    def is_shown(self) -> bool:
        return self.why is not None


class ListPin(NamedTuple):
    """The one list that a run keeps to. See `Monitor.keep_to`."""

    pane: ListPane
    key: str
    """As `FoundList.key`."""


class Wording(NamedTuple):
    """What an action types."""

    text: Words
    sentence: Words | None = None
    """Stands in for a slash command in mid-turn, where the client would hold it, or with no skills."""
    pauses: bool = False
    """The agent also stops working."""


class ProtocolTraits(NamedTuple):
    """How a protocol's way of working differs from the usual one."""

    works_through_plan: bool = False
    """The plan holds the session's tasks, and a todo list beside it is only a roadmap."""
    resumes_only_after_compaction: bool = False
    times_checkpoints: bool = False
    after_completion: str | None = None
    """The command that chooses the next piece of work."""


@dataclass(frozen=True)
class Progress:
    protocol: str = "generic"
    plan: Document | None = None
    todo: Document | None = None
    problems: tuple[Problem, ...] = ()
    wording: Mapping[Action, Wording] = field(default_factory=dict)
    """An action that is missing is not offered. CYCLE's is its save; its sentence also asks for a pause."""
    thresholds: Mapping[GaugeName, Threshold] = field(default_factory=dict)
    """Those that the project's protocol file states."""
    has_rules_section: bool | None = None
    """Whether a file that the agent reads has the rules section. None outside session-protocol."""
    checkpoint_files: tuple[Path, ...] = ()
    """The existing files that a save writes and a resume rereads."""
    checkpoint_at: float | None = None
    """The newest change to one of them."""
    sources: frozenset[Path] = frozenset()
    """Every file and folder, present or not, whose change could change this reading."""
    traits: ProtocolTraits = field(default_factory=ProtocolTraits)
    lists: tuple[FoundList, ...] = ()
    """Every list that was found, with those that are shown first."""
    save_file: str | None = None
    """The file that a save will ask the agent to create. None once there is a progress file."""
    asks_save_file: bool = False
    """The user has yet to agree to `save_file`."""
    rule_file: Path | None = None
    """The file that has the rules section."""
    plan_leads: bool = False
    """The agent's own list has ended, and the plan has more to do."""
    pinned: ListPin | None = None
    """While a run keeps to one list: that list, where it lies now."""

    @property
    def documents(self) -> tuple[Document, ...]:
        return tuple(document for document in (self.plan, self.todo) if document)

    @property
    def work(self) -> Document | None:
        """The list that the agent works through. None if it was pinned and is gone."""
        if self.pinned:
            return self.plan if self.pinned.pane == "plan" else self.todo
        is_plan_first = self.traits.works_through_plan or self.plan_leads
        order = (self.plan, self.todo) if is_plan_first else (self.todo, self.plan)
        return next((document for document in order if document and document.tally.total), None)

    @property
    def pin(self) -> ListPin | None:
        """What keeps later readings to `work`. It changes when a pinned list is moved."""
        if self.pinned or not self.work:
            return self.pinned
        pane = "plan" if self.work is self.plan else "todo"
        return next((ListPin(it.pane, it.key) for it in self.lists if it.is_shown and it.pane == pane), None)

    @property
    def next_step(self) -> str | None:
        if self.plan and self.plan.next_step:
            return self.plan.next_step
        return self.work.current.label if self.work and self.work.current else None
