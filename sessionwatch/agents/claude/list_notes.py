"""What a Claude Code transcript says of the client's own task list and plan."""

from typing import Any, NamedTuple

from sessionwatch.bridge.store import path_string, string, table, tables

MAX_CHANGES = 5000


class TaskChange(NamedTuple):
    id: str
    status: str
    subject: str | None = None
    """Only a new task has one."""


class ListNotes:
    LANDMARKS = (b'"newTodos"', b'"isAgent"', b'"task"', b'"statusChange"')

    def __init__(self) -> None:
        self.todos: tuple[float, list[dict[str, Any]]] | None = None
        """When TodoWrite last gave the whole list, and that list."""
        self.plan: tuple[float, str] | None = None
        """When a plan was last approved, and its file."""
        self.task_changes: tuple[TaskChange, ...] = ()
        self.tasks_changed_at = 0.0

    def interpret(self, result: dict[str, Any], at: float) -> None:
        """`result` is a tool's, so a call that failed or was refused changes nothing."""
        match result:
            case {"newTodos": []} if self.todos and all(
                it.get("status") == "completed" for it in self.todos[1]
            ):
                pass  # a finished list stays finished when it is cleared
            case {"newTodos": list(todos)}:
                self.todos = at, tables(todos)
            case {"plan": _, "isAgent": False, "filePath": str(file)} if path_string(file):
                self.plan = at, file
            case {"task": {"id": str(task), "subject": str(subject)} as new} if "status" not in new:
                self._change(TaskChange(task, "pending", subject), at)
            case {"taskId": str(task), "statusChange": change}:
                self._change(TaskChange(task, string(table(change).get("to"))), at)

    def inherit(self, older: "ListNotes") -> None:
        self.todos, self.plan = self.todos or older.todos, self.plan or older.plan
        self.task_changes = (*older.task_changes, *self.task_changes)[-MAX_CHANGES:]
        self.tasks_changed_at = self.tasks_changed_at or older.tasks_changed_at

    def last_tasks(self) -> list[TaskChange]:
        """The latest task list, for when the client has removed its files."""
        tasks: dict[str, TaskChange] = {}
        for change in self.task_changes:
            if change.subject is not None:
                if all(task.status == "completed" for task in tasks.values()):
                    tasks = {}
                tasks[change.id] = change
            elif change.status == "deleted":
                tasks.pop(change.id, None)
            elif change.id in tasks:
                tasks[change.id] = tasks[change.id]._replace(status=change.status)
        return list(tasks.values())

    def _change(self, change: TaskChange, at: float) -> None:
        self.task_changes, self.tasks_changed_at = (*self.task_changes[1 - MAX_CHANGES :], change), at
