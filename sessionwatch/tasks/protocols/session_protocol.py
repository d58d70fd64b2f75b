"""session-protocol: four files, eight keywords, three thresholds and two switches.

One switch is the rules section, which counts only in a file that the agent reads. The other is `auto on`.
"""

import os
from dataclasses import replace
from pathlib import Path

from sessionwatch.model.actions import Action, FileChoice, RuleFiles
from sessionwatch.model.progress import Document, Progress, ProtocolTraits, Wording
from sessionwatch.model.tasks import walk
from sessionwatch.model.text import Problem, msg, pattern
from sessionwatch.tasks.checklist.holds import TaskIndex
from sessionwatch.tasks.checklist.plan import Parsed
from sessionwatch.tasks.files.project import DEFINITION, Project, is_inside, modified
from sessionwatch.tasks.files.source import Source
from sessionwatch.tasks.markdown.blocks import CODE, HEADING
from sessionwatch.tasks.markdown.outline import page_of, with_uncounted
from sessionwatch.tasks.protocols.base import ProgressProtocol, files_of
from sessionwatch.tasks.workflows.reading import read_list
from sessionwatch.tasks.workflows.table import TODOLIST
from sessionwatch.tasks.workflows.wording import sentences

INSTRUCTIONS = "CLAUDE.md"
RULES_HEADINGS = ("自主会话管理规则", "Autonomous session rules")
"""The protocol as published has only the first, also in English files."""
AS_PUBLISHED = RuleFiles((INSTRUCTIONS,))
"""Where the protocol itself puts them."""
MAX_FILES = 12

_IMPORT = pattern(r"(?<!\S)@([\w./-]{1,200}\.md)\b")

STATUS = "docs/project-status.md"

_KEYWORDS = ("save", "stop", "finish", "status", "start", "done", "continue", "resume")
_WORDING = {Action(keyword): Wording(keyword) for keyword in _KEYWORDS} | {
    Action.VERIFY: sentences(TODOLIST)[Action.VERIFY],
    Action.AUTO_ON: Wording("auto on"),
    Action.AUTO_OFF: Wording("auto off"),
    Action.CYCLE: Wording("save", msg("Run the protocol's save now, then pause and wait.")),
}


def _claim(project: Project, named_plan: Path | None) -> float | None:
    if not _is_followed(project):
        return None
    # The keywords hold whichever file the user chose to look at, unless it is another protocol's.
    return 0.0 if named_plan else modified(project.find(STATUS))


def _is_followed(project: Project) -> bool:
    has_both = project.find(STATUS) and project.find(TODOLIST)
    return bool(has_both or project.find(DEFINITION) or _rule_file(project, _any_agent(project)))


def _plan(project: Project) -> Path | None:
    return project.find(STATUS) if _is_followed(project) else None


def _read(project: Project, choice: FileChoice) -> Progress:
    plan = read_list(project, choice.plan or project.find(STATUS), "plan")
    todo = read_list(project, choice.todo)
    this_agent = project.context.this_agents_rules
    agents = (this_agent,) if this_agent else _any_agent(project)
    rule_file = _rule_file(project, agents)
    # A save writes the protocol's two files, whichever lists are shown.
    usual = (path for path in map(project.find, (STATUS, TODOLIST)) if path and path not in choice)
    return Progress(
        plan=_beside_its_tasks(project, plan, todo.document),
        todo=todo.document,
        problems=plan.problems + todo.problems + _unreadable_rules(project, agents),
        wording=_WORDING,
        has_rules_section=rule_file is not None,
        rule_file=rule_file,
        checkpoint_files=tuple(dict.fromkeys((*files_of(plan.document, todo.document), *usual))),
    )


def _beside_its_tasks(project: Project, plan: Parsed, todo: Document | None) -> Document | None:
    """The status file's next items name tasks of the list. Those are counted there, so none is missing."""
    document, uncounted = plan.document, plan.dialect.uncounted if plan.dialect else ()
    if not (document and todo and uncounted):
        return document
    lines, index = document.text.split("\n"), TaskIndex(list(walk(todo.tasks)))
    left = [
        line
        for line in uncounted
        if not any(str(task.id)[0].isalpha() and not task.is_group for task in index.by_id(lines[line - 1]))
    ]

    def build() -> Document:
        is_damaged = project.load(document.path).is_damaged
        counted = replace(document, is_partial=is_damaged, sections=document.sections[1:])
        return with_uncounted(counted, left, lines)

    return project.remember("next items", (document, left), build)


def _any_agent(project: Project) -> tuple[RuleFiles, ...]:
    return project.context.every_agents_rules or (AS_PUBLISHED,)


def _rule_file(project: Project, agents: tuple[RuleFiles, ...]) -> Path | None:
    return next(filter(None, (file_with_rules(project, agent) for agent in agents)), None)


def _unreadable_rules(project: Project, agents: tuple[RuleFiles, ...]) -> tuple[Problem, ...]:
    sources = (project.load(path) for agent in agents for path in own_files(project, agent))
    return tuple(problem for it in sources if not it.is_readable for problem in it.problems(it.findings))


def has_rules(source: Source, max_bytes: int | None = None) -> bool:
    """The heading quoted in a sentence or a code block does not count."""
    if max_bytes:
        source = source._replace(text=source.text.encode()[:max_bytes].decode(errors="ignore"))
    present = [heading for heading in RULES_HEADINGS if heading in source.text]
    blocks = page_of(source).body.blocks if present else ()
    return any(block.kind is HEADING and heading in block.text for block in blocks for heading in present)


def own_files(project: Project, agent: RuleFiles, *, imports: bool = False) -> list[Path]:
    """Those that exist, and with `imports` also those that they bring in."""
    override = project.find(agent.override) if agent.override else None
    if override and project.load(override).text.strip():
        return [override]
    files = [path for name in agent.names if (path := project.find(name))]
    for path in files if imports and agent.follows_imports else ():
        imported = project.parse(path, _imports, project.root)
        files += [each for each in imported if each not in files][: MAX_FILES - len(files)]
    return files


def file_with_rules(project: Project, agent: RuleFiles) -> Path | None:
    files = own_files(project, agent, imports=True)
    return next((path for path in files if project.parse(path, has_rules, agent.max_bytes)), None)


def _imports(source: Source, root: Path) -> list[Path]:
    blocks = page_of(source).body.blocks if "@" in source.text and _IMPORT.search(source.text) else ()
    names = dict.fromkeys(name for it in blocks if it.kind is not CODE for name in _IMPORT.findall(it.text))
    paths = (Path(os.path.abspath(source.path.parent / name)) for name in list(names)[:MAX_FILES])
    return [path for path in paths if is_inside(path, root)]


PROTOCOL = ProgressProtocol(
    "session-protocol",
    _claim,
    _read,
    templates=(INSTRUCTIONS, STATUS, TODOLIST, DEFINITION),
    traits=ProtocolTraits(resumes_only_after_compaction=True),
    plan=_plan,
)
