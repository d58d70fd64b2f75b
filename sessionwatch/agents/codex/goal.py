"""What a rollout says about the thread's `/goal`."""

from typing import Any, NamedTuple

from sessionwatch.agents.digest import shown
from sessionwatch.bridge.store import string, table
from sessionwatch.core.agent import Goal

GOAL_LANDMARKS = (b'"thread_goal_updated"', b"User cleared the goal.")
_CLEARED = '<codex_internal_context source="user_goal">\nUser cleared the goal.'


class GoalRecord(NamedTuple):
    """A field is None until a line has spoken of it, and so older lines may fill it."""

    objective: str | None = None
    """Empty once the goal is cleared or complete."""
    is_active: bool | None = None

    def after(self, payload: dict[str, Any]) -> "GoalRecord":
        match payload:
            case {"type": "thread_goal_updated", "goal": {"objective": objective, "status": status}}:
                return GoalRecord(
                    "" if status == "complete" else shown(string(objective)), status == "active"
                )
            case {"type": "message", "role": "user", "content": [{"text": str(text)}]}:
                return GoalRecord("", False) if text.startswith(_CLEARED) else self
            case {"type": "task_started"} if is_goal_turn(payload):
                return self._replace(is_active=True)
            case {"type": "task_complete", "error": dict()}:
                return self._replace(is_active=False)  # a limit or an error halts it, with no line of its own
        return self

    def over(self, older: "GoalRecord") -> "GoalRecord":
        return GoalRecord(
            older.objective if self.objective is None else self.objective,
            older.is_active if self.is_active is None else self.is_active,
        )

    @property
    def goal(self) -> Goal | None:
        return Goal(self.objective or "", bool(self.is_active)) if self.objective or self.is_active else None


def is_goal_turn(task_started: dict[str, Any]) -> bool:
    return table(task_started.get("turn_attribution")).get("turn_trigger") == "goal"
