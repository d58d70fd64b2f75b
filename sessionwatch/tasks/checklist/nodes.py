"""Tasks while they are being put together, and what the headings above them say."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from operator import is_not
from textwrap import dedent

from sessionwatch.model.tasks import Task, TaskState, walk
from sessionwatch.model.text import pattern
from sessionwatch.tasks.checklist.marks import (
    ACTIVE,
    BLOCKED,
    CANCELLED,
    DONE,
    FINISHED,
    OPEN,
    Evidence,
    is_lettered,
)
from sessionwatch.tasks.markdown.blocks import HEADING, BlockKind, per_line
from sessionwatch.tasks.markdown.inline import plain

# The words of the headings that take a stance.
_WORK = (
    "(?:work|tasks?|items?|steps?|features?|phases?|milestones?|todos?|list|implementation|fixes|issues"
    "|gaps|actions?|goals|priorities|stories|components|changes|summary"
    "|activities|stages?|requirements|deliverables|workstreams)"
)
_WORK_ZH = (
    "(?:工作|任[务務]|事[项項]|功能|[项項]目?|[内內]容|需求|清[单單]|列表|[问問][题題]|步[骤驟]|[阶階]段"
    "|模[块塊]|部分|[计計][划劃]|行[动動])"
)
_LEAD = (
    "(?:(?:what(?:['’]s| is| was| has been)?|still|recent(?:ly)?|current(?:ly)?|immediate|known|other|already"
    f"|{_WORK}) ){{0,2}}"
)
_LEAD_ZH = "(?:[当當]前|目前|最近|本[轮輪次]|尚|仍|[还還]|其他)?"
_END = r"(?:$| ?[^\w\s]| (?:for|in|before|this|so far|and|today)\b| [0-9])"
_ASIDE = pattern(
    r"\b(?:future|optional|nice.to.have|ideas|someday|long.term|out of scope|deferred|non.goals|stretch)\b"
    r"|^(?:notes?|references?|resources|risks|files|commands|how to)\b"
    r"|未[来來]|可[选選]|[远遠长長]期|展望|不做|[范範][围圍]外|^(?:[备備][注註]|[说說]明|[参參]考|注意|[风風][险險])"
)
_NUMBERING = pattern(r"[\W\d_]*(?:[一二三四五六七八九十]{1,3}[、.．)）] ?)?")

# How one entry names another.
_STEP = pattern(r"(phase|step|stage|task|milestone|sprint|阶段|階段|步骤|步驟|任务|任務) ?([0-9][0-9.]*)\W*")
_DESCRIPTION = pattern(r" [-–—] | ?[(（]")


class Stance(Enum):
    """What a heading such as `Remaining work` or `已完成` says of everything under it."""

    DONE = auto()
    OPEN = auto()
    ACTIVE = auto()
    BLOCKED = auto()
    NEXT = auto()
    """Open work, but often only a repeat of tasks that are listed elsewhere."""
    TASKS = auto()
    """Work in any state."""
    ASIDE = auto()
    """Notes, and wishes that are no part of this plan."""


UNFINISHED = (Stance.OPEN, Stance.ACTIVE, Stance.BLOCKED)


@dataclass(slots=True, eq=False)
class Node:
    """A heading, list item or table row while the tree is being built. `freeze` makes a `Task` of it."""

    kind: BlockKind
    line: int
    title: str
    id: str | None = None
    state: TaskState | None = None
    evidence: Evidence = Evidence.NONE
    hours: float | None = None
    numbered: bool = False
    comment: str = ""
    end: int = 0
    """The last line that belongs to it."""
    children: list["Node"] = field(default_factory=list)
    is_group: bool = False
    is_summary: bool = False
    detail: str = ""
    waits_for: tuple[str, ...] = ()
    failed_attempts: tuple[str, ...] = ()
    is_linked: bool = False
    stance: Stance | None = None
    is_step: bool = False
    """Numbered in words, as in `Phase 2`. It has nothing to do with `has_steps`."""
    is_title: bool = False
    is_label: bool = False
    """A line of text that serves as a heading."""
    is_struck: bool = False
    is_crossed: bool = False
    is_task: bool = False
    holds_tasks: bool = False
    folded: str = ""
    """Its title as it is compared, once that has been needed."""
    frozen: Task | None = None
    question: str | None = None
    awaited: tuple["Node | str", ...] = ()
    """The tasks, or other things, that its `Waits for:` lines name. `waits_for` comes from its comment."""
    is_optional: bool = False
    has_steps: bool = False
    """A heading such as `Task 3`, whose boxes are the steps of one task."""

    @property
    def is_identified(self) -> bool:
        return bool(self.id) or self.numbered

    @property
    def is_named(self) -> bool:
        """By more than a bare number, which any chapter or note may have."""
        return self.is_step or is_lettered(self.id)

    @property
    def finished(self) -> bool:
        return self.state in FINISHED

    @property
    def is_over(self) -> bool:
        """As `Task.is_over`. A group's own mark says nothing."""
        if not self.children:
            return self.state in FINISHED
        parts = [node for node in self.children if node.finished or not node.is_optional]
        is_ready = bool(parts) and (self.is_group or self.state is not BLOCKED)
        return (self.finished and not self.is_group) or (is_ready and all(node.is_over for node in parts))


def flatten(nodes: Iterable[Node]) -> list[Node]:
    """Every node, in the file's order."""
    found = []
    for node in nodes:
        found.append(node)
        if node.children:
            found += flatten(node.children)
    return found


def task_nodes(nodes: Iterable[Node]) -> list[Node]:
    return [node for node in flatten(nodes) if not node.is_group]


def fill_details(nodes: Iterable[Node], lines: Sequence[str]) -> None:
    """Gives each node the lines under it that belong to none of its children."""
    for node in nodes:
        if node.end <= node.line:
            continue
        own: list[str] = []
        position = node.line
        for child in node.children:
            own += lines[position : child.line - 1]
            position = max(child.line, child.end)
        own += lines[position : node.end]
        node.detail = dedent("\n".join(line.rstrip() for line in own if line.strip(" -|:"))).strip()
        fill_details(node.children, lines)


def freeze(nodes: Iterable[Node]) -> tuple[Task, ...]:
    return tuple(map(_task, nodes))


def _task(node: Node) -> Task:
    """The same task as last time, with its cached counts, unless a tick has changed it."""
    old, waits_for = node.frozen, node.waits_for
    if node.awaited:
        waits_for += tuple(it if isinstance(it, str) else it.title for it in node.awaited)
    children = freeze(node.children) if node.children else ()
    if (
        old
        and (node.is_group or old.state is node.state)
        and old.waits_for == waits_for
        and old.failed_attempts == node.failed_attempts
        and not (children and any(map(is_not, children, old.children)))
    ):
        return old
    stated = node.state if node.is_group and node.state in (ACTIVE, BLOCKED) else None
    node.frozen = Task(
        node.title,
        group_state(children, stated, node.has_steps) if node.is_group else node.state or OPEN,
        node.line,
        node.id,
        None if node.is_group else node.hours,
        children,
        node.is_group,
        node.detail,
        waits_for,
        node.failed_attempts,
        node.is_linked,
        stated,
        question=node.question or (_question_of_steps(children) if node.has_steps else None),
        is_optional=node.is_optional,
        is_heading=node.has_steps or (node.kind is HEADING and not node.is_group),
    )
    return node.frozen


def _question_of_steps(steps: tuple[Task, ...]) -> str | None:
    return next((step.question for step in walk(steps) if step.question), None)


def group_state(
    children: tuple[Task, ...], stated: TaskState | None = None, is_one_task: bool = False
) -> TaskState:
    """The state that sums up its tasks. Where they are the steps of one task, a blocked one blocks it all."""
    states = _states_within(children) - {CANCELLED}
    if is_one_task and (BLOCKED in states or (stated is BLOCKED and ACTIVE in states)):
        return BLOCKED
    if stated and OPEN in states:
        return stated
    if not states:
        return OPEN if any(task.is_spare for task in children) else CANCELLED
    if len(states) == 1:
        return states.pop()
    if ACTIVE in states or states == {DONE, OPEN}:
        return ACTIVE
    return BLOCKED


def _states_within(tasks: tuple[Task, ...]) -> set[TaskState]:
    states = {task.state for task in tasks if not task.is_spare}
    for task in tasks:
        if task.children and not task.is_group:
            states |= _states_within(task.children)
    return states


_NAMES = {
    Stance.DONE: (
        "completed?|done|finished|built|implemented|accomplished|accomplishments|shipped",
        "已完成|已[实實][现現]|完成",
    ),
    Stance.OPEN: (
        "remaining|remains|left(?: to do)?|outstanding|pending|unfinished|incomplete|to[ -]?dos?"
        "|not (?:yet )?(?:started|done|implemented|completed?)(?: yet)?|to be (?:done|implemented)"
        "|needs to be done|open(?= (?:work|tasks|items))",
        "[待未](?:完成|[开開][发發始]|[实實][现現]|[处處]理)|待[办辦做]|剩[余餘下]|[遗遺]留",
    ),
    Stance.ACTIVE: ("in[ -]progress|ongoing|doing|wip", "[进進]行中|正在[进進]行|[开開][发發]中"),
    Stance.BLOCKED: ("blocked", "[已被]阻塞|阻塞中|受阻"),
    Stance.NEXT: (
        "next(?: up| session)?|up next|upcoming|planned|backlog|follow[ -]?ups?",
        "下一步|下次[继繼][续續]|下一[阶階]段|接下[来來]|[后後][续續]|待[续續]|[计計][划劃]中",
    ),
    Stance.TASKS: ("plan|tasks|task list|steps|checklist", "[计計][划劃]|任[务務]"),
}
# Three patterns in all, since each costs a millisecond to compile.
_NAMED = pattern(
    f"{_LEAD}(?:"
    + "|".join(f"(?P<{stance.name}>{english})" for stance, (english, _) in _NAMES.items())
    + rf")(?: (?:[\w-]+ ){{0,2}}{_WORK})?{_END}"
)
_NAMED_ZH = pattern(
    f"{_LEAD_ZH}(?:"
    + "|".join(f"(?P<{stance.name}>{chinese})" for stance, (_, chinese) in _NAMES.items())
    + rf")的?(?:.{{0,4}}{_WORK_ZH})?{_END}"
)


@per_line
def stance_of(heading: str) -> Stance | None:
    words = plain(heading[:120]).casefold()
    numbering = _NUMBERING.match(words)
    words = words[numbering.end() if numbering else 0 :]
    named = (_NAMED if words[:1].isascii() else _NAMED_ZH).match(words)
    stance = Stance[named.lastgroup] if named and named.lastgroup else None
    return Stance.ASIDE if stance is not Stance.DONE and _ASIDE.search(words) else stance


class Repeats:
    """Tells whether an entry only names again what the file lists elsewhere."""

    def __init__(self, listed: list[Node]) -> None:
        self._listed = listed

    def has(self, node: Node) -> bool:
        return not self._names.isdisjoint(_names_of(node))

    @cached_property
    def _names(self) -> set[str]:
        return {name for node in self._listed for name in _names_of(node)}


def _names_of(node: Node) -> list[str]:
    """`Phase 2: Roof - keeps rain out` is known as `phase 2` and as `roof`."""
    title = node.title[:200].casefold()
    names = [str(node.id)] if is_lettered(node.id) else []
    if step := _STEP.match(title):
        names.append(f"{step[1]} {step[2].rstrip('.')}")
        title = title[step.end() :]
    title = _DESCRIPTION.split(title, 1)[0].strip(" .。")
    return [*names, title] if title else names
