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

    @property
    def essentials(self) -> object:
        """Without the parts of the session that no reading uses, and that change with every reply."""
        session = self.session
        return session.conversation.tools, session.jobs, session.own_list, self[1:]


NO_CONTEXT = ReadingContext()
