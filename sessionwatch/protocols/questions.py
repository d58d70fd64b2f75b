"""Hands a question that is written apart from the list to the task that it is about.

The protocols have the agent ask in a status file, a bench note or a list of blockers. A question there
about one task should hold up that task, and not the whole plan.
"""

from dataclasses import replace

from sessionwatch.core.progress import Document
from sessionwatch.core.tasks import Task, TaskState, walk
from sessionwatch.protocols.parsing.checklist.nodes import group_state
from sessionwatch.protocols.parsing.holds import TaskIndex


def hand_to_tasks(documents: tuple[Document | None, ...], work: Document) -> tuple[Document | None, ...]:
    """`work` is the one among `documents` that is worked through. Those that do not change stay the same."""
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
        state = group_state(children, task.stated) if task.is_group else task.state
        return replace(task, state=state, children=children)

    return tuple(map(changed, tasks))
