"""session-protocol: four files, eight keywords, three thresholds and two switches."""

from pathlib import Path

from sessionwatch.core.actions import Action
from sessionwatch.core.choice import FileChoice
from sessionwatch.core.message import Problem, msg
from sessionwatch.core.progress import Customs, Progress, Wording
from sessionwatch.protocols.files.project import Project, modified
from sessionwatch.protocols.files.source import Source
from sessionwatch.protocols.formats.plan_file import read_plan
from sessionwatch.protocols.formats.protocol import Protocol
from sessionwatch.protocols.formats.sentences import sentences
from sessionwatch.protocols.formats.task_file import TODOLIST, find_todo, read_todo
from sessionwatch.protocols.formats.thresholds import DEFINITION
from sessionwatch.protocols.parsing.markdown.blocks import HEADING
from sessionwatch.protocols.parsing.page import page_of

INSTRUCTIONS = "CLAUDE.md"
STATUS = "docs/project-status.md"
RULES_HEADING = "自主会话管理规则"

_KEYWORDS = ("save", "stop", "finish", "status", "start", "done", "continue", "resume")
_WORDING = {Action(keyword): Wording(keyword) for keyword in _KEYWORDS} | {
    Action.VERIFY: sentences(TODOLIST)[Action.VERIFY],
    Action.AUTO_ON: Wording("auto on"),
    Action.AUTO_OFF: Wording("auto off"),
    Action.CYCLE: Wording("save", msg("Run the protocol's save now, then pause and wait.")),
}


def has_rules(source: Source) -> bool:
    """Switch A. The heading quoted in a sentence or a code block does not count."""
    if RULES_HEADING not in source.text:
        return False
    return any(block.kind is HEADING and RULES_HEADING in block.text for block in page_of(source).body.blocks)


def _switch_a(project: Project) -> bool:
    path = project.find(INSTRUCTIONS)
    return path is not None and project.parse(path, has_rules)


def _claim(project: Project, named_plan: Path | None) -> float | None:
    status = project.find(STATUS)
    if (status and project.find(TODOLIST)) or project.find(DEFINITION) or _switch_a(project):
        # The keywords hold whichever file the user chose to look at, unless it is another protocol's.
        return 0.0 if named_plan else modified(status)
    return None


def _read(project: Project, choice: FileChoice) -> Progress:
    path = choice.plan or project.find(STATUS)
    plan, todo = read_plan(project, path), read_todo(project, find_todo(project, choice, path))
    return Progress(
        plan=plan.document,
        todo=todo.document,
        problems=plan.problems + todo.problems + _unreadable_instructions(project),
        wording=_WORDING,
        switch_a=_switch_a(project),
        checkpoint_files=tuple(document.path for document in (plan.document, todo.document) if document),
    )


def _unreadable_instructions(project: Project) -> tuple[Problem, ...]:
    path = project.find(INSTRUCTIONS)
    source = project.load(path) if path else None
    return source.problems(source.findings) if source and not source.is_readable else ()


PROTOCOL = Protocol(
    "session-protocol",
    _claim,
    _read,
    templates=(INSTRUCTIONS, STATUS, TODOLIST, DEFINITION),
    customs=Customs(resumes_only_after_compaction=True),
)
