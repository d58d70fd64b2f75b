"""What the user can ask for about one task. The agent edits the list; we only ask it to."""

from enum import StrEnum


class Steer(StrEnum):
    ANSWER = "answer"
    """Give the agent the answer to a task's question, to record and unblock."""
    NEXT = "next"
    """Do this task next."""
    SKIP = "skip"
    """Have the run pass this task over."""
    ADD = "add"
    """Have the agent add a new task to the list."""
