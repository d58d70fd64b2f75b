"""The parts of a Claude Code transcript's digest that track what is running, and the client's own lists."""

import re
from typing import Any, NamedTuple

from sessionwatch.model.agent import Job
from sessionwatch.state import number, path_string, string, table, tables

MAX_RUNNING = 100
_TARGETS = ("command", "file_path", "notebook_path", "pattern", "url", "query", "skill", "description")
MAX_CHANGES = 5000


class RunningTool(NamedTuple):
    name: str
    target: str
    """What it runs, touches or asks, as the client wrote it."""
    since: float


class UnderWay:
    """The request, the tool calls and the background jobs that have begun and not yet ended."""

    LANDMARKS = (b'"backgroundTaskId"', b'"async_launched"', b"<task-id>", b'"task_type"')

    def __init__(self) -> None:
        self.tools: dict[str, RunningTool] = {}
        self.jobs: dict[str, Job] = {}
        """Their names are as the client wrote them."""
        self.subagents_left = 0
        """How many the client counted when the last turn ended."""
        self.requested_at: float | None = None
        """When the request that has no answer yet was first made."""
        self.retries = 0
        self._answering: object = None
        self._counted_at = 0.0

    def forget_jobs(self, *, subagents_before: float, shells_before: float) -> None:
        """Those that began before these times have ended, though no line may say so."""
        self.jobs = {
            key: job
            for key, job in self.jobs.items()
            if (job.since or 0) >= (subagents_before if job.is_subagent else shells_before)
        }
        if self._counted_at < subagents_before:
            self.subagents_left = 0

    def end_turn(self) -> None:
        self.tools.clear()
        self.requested_at, self.retries = None, 0

    def interpret(self, line: dict[str, Any], at: float) -> None:
        match line:
            case {"type": "api-request", "querySource": str(source)} if source.startswith("repl_main_thread"):
                # No line says that a request failed, but its repeat adds no message to the one before.
                if self.requested_at is not None and line.get("tail") == []:
                    self.retries += 1
                else:
                    self.requested_at, self.retries = at, 0
            case {"type": "assistant", "message": dict(message)}:
                self._answer(message, at)
            case {"type": "user", "message": {"content": list(blocks)}}:
                for block in tables(blocks):
                    tool = self.tools.pop(string(block.get("tool_use_id")), None)
                    self._result(table(line.get("toolUseResult")), tool or RunningTool("", "", at))
            case {"type": "system", "subtype": "turn_duration"}:
                count = int(number(line.get("pendingBackgroundAgentCount")) or 0)
                self.subagents_left, self._counted_at = min(count, MAX_RUNNING), at
            case {"type": "queue-operation", "content": str(text)} | {"message": {"content": str(text)}}:
                self._notification(text)

    def _answer(self, message: dict[str, Any], at: float) -> None:
        if message.get("id") != self._answering:
            self.tools.clear()  # a result may have been too long to read
        self._answering, self.requested_at, self.retries = message.get("id"), None, 0
        for block in tables(message.get("content")):
            if block.get("type") == "tool_use" and len(self.tools) < MAX_RUNNING:
                tool = RunningTool(string(block.get("name")), target_of(table(block.get("input"))), at)
                self.tools[string(block.get("id"))] = tool

    def _result(self, result: dict[str, Any], tool: RunningTool) -> None:
        match result:
            case {"backgroundTaskId": str(job)} | {"taskId": str(job), "persistent": _}:
                self.jobs[job] = Job(False, tool.target, tool.since)
            case {"status": "async_launched", "agentId": str(job)}:
                self.jobs[job] = Job(True, string(result.get("description")), tool.since)
            case {"task_id": str(job), "task_type": _}:  # stopped by the agent
                self._end(job)

    def _notification(self, text: str) -> None:
        # A watch also notifies of each event, with no status.
        if text.startswith("<task-notification>") and "<status>" in text:
            for job in re.findall("<task-id>([^<]*)", text):
                self._end(job)

    def _end(self, job: str) -> None:
        if (ended := self.jobs.pop(job, None)) and ended.is_subagent:
            self.subagents_left = max(self.subagents_left - 1, 0)


def target_of(given: dict[str, Any]) -> str:
    """What a tool call with this input runs, touches or asks."""
    if questions := tables(given.get("questions")):
        return string(questions[0].get("question"))
    return next(filter(None, (string(given.get(key)) for key in _TARGETS)), "")


class TaskChange(NamedTuple):
    id: str
    status: str
    subject: str | None = None
    """Only a new task has one."""


class ListNotes:
    """What the transcript says of the client's own task list and plan."""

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
