"""Switch A: whether the rules section is in a file that an agent reads."""

import os
from pathlib import Path

from sessionwatch.core.choice import RuleFiles
from sessionwatch.core.patterns import pattern
from sessionwatch.protocols.files.project import Project, is_inside
from sessionwatch.protocols.files.source import Source
from sessionwatch.protocols.parsing.markdown.blocks import CODE, HEADING
from sessionwatch.protocols.parsing.page import page_of

INSTRUCTIONS = "CLAUDE.md"
RULES_HEADING = "自主会话管理规则"
AS_PUBLISHED = RuleFiles((INSTRUCTIONS,))
"""Where the protocol itself puts them."""
MAX_FILES = 12

_IMPORT = pattern(r"(?<!\S)@([\w./-]{1,200}\.md)\b")


def has_rules(source: Source, max_bytes: int | None = None) -> bool:
    """The heading quoted in a sentence or a code block does not count."""
    if max_bytes:
        source = source._replace(text=source.text.encode()[:max_bytes].decode(errors="ignore"))
    if RULES_HEADING not in source.text:
        return False
    return any(block.kind is HEADING and RULES_HEADING in block.text for block in page_of(source).body.blocks)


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
