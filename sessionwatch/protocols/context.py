"""What a reading depends on, apart from the project's files."""

from typing import NamedTuple

from sessionwatch.core.agent import Session
from sessionwatch.core.choice import FileChoice, Remembered, RuleFiles


class ReadingContext(NamedTuple):
    session: Session = Session()
    remembered: Remembered = Remembered()
    settings: FileChoice = FileChoice()
    """What the project's own settings file names."""
    every_agents_rules: tuple[RuleFiles, ...] = ()
    this_agents_rules: RuleFiles | None = None


NO_CONTEXT = ReadingContext()
