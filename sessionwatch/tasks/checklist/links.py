"""What ties tasks to each other and to questions, where it is not written under the task itself.

`read_links` reads a session plan's `dep:` comments, and `with_prose_links` dependencies given in words.
`hand_to_tasks` finds the task that a question elsewhere is about.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from sessionwatch.model.progress import Document
from sessionwatch.model.tasks import Task, TaskState, walk
from sessionwatch.model.text import Problem, msg, pattern, shorten
from sessionwatch.model.waits import Waits
from sessionwatch.tasks.checklist.holds import TaskIndex
from sessionwatch.tasks.checklist.marks import DONE
from sessionwatch.tasks.checklist.nodes import Node, group_state
from sessionwatch.tasks.checklist.plan import MOST_DEPENDENCIES, Parsed, title_head
from sessionwatch.tasks.files.source import Finding
from sessionwatch.tasks.markdown.blocks import per_line
from sessionwatch.tasks.markdown.inline import attributes

_VALID_ID = pattern(r"[tf]_[a-z0-9_-]{1,20}")
_OLDER_SUFFIX = pattern(r" ?\[(?:dependency|depends on): ?([^\[\]]{1,100})\]", re.IGNORECASE)

MOST_PROSE_LINKS = 50

_NAME = r"(?:T[0-9]{2,5}|Phase [0-9]{1,3}(?:\.[0-9]{1,3})?)\b"
_NAMES = pattern(_NAME)
_IN_TITLE = pattern(r"\([Dd]epends on:? ([^()]{1,300})")
_BELOW = pattern(r"(?m)^\**Depends on[*:]+ (.{1,300})")


class Links(NamedTuple):
    """All that no tick can change."""

    needs: dict[Node, list[Node]]
    first_lines: dict[str, int]
    findings: list[Finding]
    needs_ids: bool


def check_id(value: str, line: int, first_lines: dict[str, int]) -> Iterator[Finding]:
    """Also records the id in `first_lines`."""
    if not _VALID_ID.fullmatch(value):
        yield line, msg("The id {id} must be t_ or f_ and 1 to 20 of a-z, 0-9, _ and -", id=shorten(value))
    if (first := first_lines.setdefault(value, line)) != line:
        yield line, msg("Duplicate id {id}, first used on line {line}", id=shorten(value), line=first)


def read_links(tasks: list[Node], first_lines: dict[str, int], *, needs_ids: bool) -> Links:
    """The older form has no ids, and names a dependency in a suffix."""
    findings: list[Finding] = []
    by_id = {task.id: task for task in reversed(tasks) if task.id}
    needs = _older_dependencies(tasks)
    for task in tasks:
        task_id, is_valid, names = _read_comment(task.comment)
        if task_id is None:
            if needs_ids:
                findings.append((task.line, msg("No id: or dep: on the task {title}", title=_name(task))))
        elif not is_valid or first_lines.setdefault(task_id, task.line) != task.line:
            findings += check_id(task_id, task.line, first_lines)
        if task_id and not names:
            findings.append((task.line, msg("{id} has no dep:; write dep:none or dep:t_…", id=_name(task))))
        for name in names:
            if name in by_id:
                needs.setdefault(task, []).append(by_id[name])
            elif name.lower() != "none":
                dangling = msg(
                    "{id} depends on {dep}, which is not in the plan", id=_name(task), dep=shorten(name)
                )
                findings.append((task.line, dangling))
    return Links(needs, first_lines, findings, needs_ids)


@per_line
def _read_comment(comment: str) -> tuple[str | None, bool, tuple[str, ...]]:
    """A task's id, whether that is valid, and what its `dep:` names."""
    found = attributes(comment)
    names = tuple(islice(dict.fromkeys(found.get("dep", "").replace(",", " ").split()), MOST_DEPENDENCIES))
    return found.get("id"), _VALID_ID.fullmatch(found.get("id", "")) is not None, names


def apply_links(links: Links) -> list[Finding]:
    """Fills in `waits_for` from the tasks' present states."""
    waits = Waits(links.needs.items())
    findings = [(task.line, circle) for task, circle in waits.circles()]
    for task, needed in links.needs.items():
        task.waits_for = waits.titles(task)
        for other in [it for it in needed if not it.is_over] if task.state is DONE else ():
            early = msg("{id} is ticked, but its dependency {dep} is open", id=_name(task), dep=_name(other))
            findings.append((task.line, early))
    return findings


def _name(task: Node) -> str:
    return shorten(task.id or task.title)


def _older_dependencies(tasks: list[Node]) -> dict[Node, list[Node]]:
    named = {}
    for task in tasks:
        if "]" in task.title and (suffix := _OLDER_SUFFIX.search(task.title)):
            task.title = (task.title[: suffix.start()] + task.title[suffix.end() :]).strip()
            named[task] = suffix[1].split(",")
    by_head = {title_head(task.title): task for task in reversed(tasks)} if named else {}
    return {
        task: [other for name in names if (other := by_head.get(title_head(name))) and other is not task]
        for task, names in named.items()
    }


def with_prose_links(parsed: Parsed) -> Parsed:
    """Adds what is said in words: spec-kit's `(depends on T012)` and GSD's `Depends on: Phase 1`."""
    document = parsed.document
    if document is None or "epends on" not in document.text:
        return parsed
    # A phase may be there twice: as a checkbox, and as the heading over its plans and its dependencies.
    bearers: dict[str, Task] = {}
    needs: dict[str, list[str]] = {}
    for task in walk(document.tasks):
        if name := _name_of(task):
            bearers.setdefault(name, task)
            if said := _IN_TITLE.search(task.title) or _BELOW.search(task.detail):
                needs.setdefault(name, _NAMES.findall(said[1])[:MOST_PROSE_LINKS])

    named = [(task, _name_of(task)) for task in walk(document.tasks)]
    waits = Waits(
        (task, [bearers[other] for other in needs[name] if other != name and other in bearers])
        for task, name in named
        if name in needs
    )

    def linked(task: Task) -> Task:
        if not (waits.awaited_by(task) or task.children):
            return task
        waits_for = task.waits_for or waits.titles(task)
        return replace(task, waits_for=waits_for, children=tuple(map(linked, task.children)))

    circles = (Problem(document.file, task.line, circle) for task, circle in waits.circles())
    document = replace(document, tasks=tuple(map(linked, document.tasks)))
    return parsed._replace(problems=(*parsed.problems, *circles), document=document)


def _name_of(task: Task) -> str:
    found = _NAMES.match(task.label)
    return found[0] if found else ""


def hand_to_tasks(documents: tuple[Document | None, ...], work: Document) -> tuple[Document | None, ...]:
    """Hands each question that is written apart from the list to the task that it names.

    The protocols have the agent ask in a status file, a bench note or a list of blockers. A question there
    about one task should hold up that task, and not the whole plan. `work` is the one among `documents` that
    is worked through. Those that do not change stay the same.
    """
    left = [task for task in walk(work.tasks) if not (task.is_group or task.state.finished)]
    index, asked = TaskIndex(left), {task.question for task in left}
    given: dict[int, str] = {}

    def is_general(question: str) -> bool:
        if question in asked:
            return False
        # In a sentence, `1.2` is as likely a version as a task.
        named = [
            it for it in index.by_id(question) if str(it.id)[0].isalpha() or question.startswith(str(it.id))
        ]
        task = next((it for it in named if it.state is TaskState.BLOCKED), named[0] if named else None)
        if task and not task.question:
            given[id(task)] = f"{given.get(id(task), '')} {question}".strip()
        return task is None

    general = [tuple(filter(is_general, it.general_questions)) if it else () for it in documents]
    handed = []
    for document, questions in zip(documents, general, strict=True):
        is_work = document is work
        if document and questions != document.general_questions:
            document = replace(document, general_questions=questions)
        if document and is_work and given:
            document = replace(document, tasks=_blocked(document.tasks, given))
        handed.append(document)
    return tuple(handed)


def _blocked(tasks: tuple[Task, ...], questions: dict[int, str]) -> tuple[Task, ...]:
    """`questions` goes by the tasks' identities, since two tasks may be alike."""

    def changed(task: Task) -> Task:
        question, children = questions.get(id(task)), _blocked(task.children, questions)
        if question:
            return replace(task, state=TaskState.BLOCKED, question=question, children=children)
        if children == task.children:
            return task
        state = group_state(children, task.stated, task.has_steps) if task.is_group else task.state
        return replace(task, state=state, children=children)

    return tuple(map(changed, tasks))
