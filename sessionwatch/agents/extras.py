"""What a follower may offer beyond `observe`."""

from pathlib import Path
from typing import Protocol, runtime_checkable

from sessionwatch.agents.driver import Observation


@runtime_checkable
class AddsDetails(Protocol):
    def with_details(self, observation: Observation, now: float) -> Observation:
        """The latest observation with what costs more to read. tmux's status bar never asks for it."""


@runtime_checkable
class KnowsSkills(Protocol):
    def has_skill(self, name: str, project: Path) -> bool:
        """Whether the client knows the command `/name` in this project."""
