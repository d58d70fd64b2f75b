"""A fault in a file, as the readers pass it around."""

from typing import TypeAlias

from sessionwatch.core.message import Message

Finding: TypeAlias = tuple[int, Message]
"""A line and what is wrong there. `Source.problems` ties it to its file."""
