"""What `init` writes: a protocol's templates, filled in from the user's answers and from the project.

Nothing is overwritten. A rules file is only appended to, and a finished session is moved aside on request.
"""

import json
import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path
from string import Template
from typing import NamedTuple

from sessionwatch.config.values import RULE_FILES, say
from sessionwatch.model.actions import FileChoice, RuleFiles
from sessionwatch.model.decoding import encoding_of
from sessionwatch.model.text import Message, Refusal, cannot_write, msg, typeable
from sessionwatch.system.files import create_file
from sessionwatch.system.git import is_ignored, read_worktree
from sessionwatch.tasks.files.manifests import read_manifests
from sessionwatch.tasks.files.project import Project, ReadingContext, is_inside
from sessionwatch.tasks.files.source import Source, load_source, read_bytes, shown_name, text_of
from sessionwatch.tasks.markdown.outline import page_of
from sessionwatch.tasks.protocols import generic
from sessionwatch.tasks.protocols.base import ProgressProtocol
from sessionwatch.tasks.protocols.session_memory import current_folder
from sessionwatch.tasks.protocols.session_protocol import (
    AS_PUBLISHED,
    INSTRUCTIONS,
    file_with_rules,
    has_rules,
    own_files,
)
from sessionwatch.tasks.protocols.track_file import parse_session
from sessionwatch.tasks.protocols.track_session import PROGRESS, other_name
from sessionwatch.tasks.reader import choose_protocol

TEMPLATES = Path(__file__).parent / "templates"
FIRST_MILESTONE = {"M": 0, "H": 1}
"""Stages are counted from M0, features from H1."""


@dataclass(frozen=True, slots=True)
class Answers:
    name: str
    description: str = ""
    milestones: str = "M"
    constraints: tuple[str, ...] = ()
    language: str = "en"
    with_rules: bool = True


class PlannedWrite(NamedTuple):
    path: Path
    content: bytes = b""
    """Empty for a file that is kept as it is."""
    appends: bool = False
    warning: Message | None = None


def usual_protocol(root: Path) -> str:
    """The one that the project follows already, else session-protocol."""
    project = Project(root)
    project.context = ReadingContext(every_agents_rules=tuple(RULE_FILES.values()))
    found = choose_protocol(project, FileChoice())
    return "session-protocol" if found is generic.PROTOCOL else found.name


def agents_in_use(root: Path) -> tuple[str, ...]:
    """Those that get the rules unless the user says otherwise. AGENTS.md is created only for Codex alone."""
    project = Project(root)
    has_claude, has_codex = (bool(own_files(project, RULE_FILES[name])) for name in ("claude", "codex"))
    is_codex_alone = not has_claude and shutil.which("codex") is not None and not shutil.which("claude")
    return ("codex",) if is_codex_alone else ("claude", "codex") if has_codex else ("claude",)


def write_files(
    root: Path,
    protocol: ProgressProtocol,
    answers: Answers,
    now: datetime,
    agents: Sequence[RuleFiles] = (AS_PUBLISHED,),
) -> Iterator[Message]:
    """Refuses what it can foresee before it writes anything, and then says what became of each file."""
    project = Project(root)
    values, writes = template_values(project, protocol, answers, now), list[PlannedWrite]()
    for pattern in protocol.templates:
        text = render(Path(pattern).name, answers, values)
        if pattern == INSTRUCTIONS:
            rules = render("rules.md", answers, values) if answers.with_rules else ""
            writes += _instructions(project, agents, text, rules)
        else:
            path, exists = _place(project, pattern.replace("*", values["session"]))
            writes.append(PlannedWrite(path) if exists else PlannedWrite(_safe(path, root), text.encode()))
    for path, content, appends, warning in writes:
        file = shown_name(path, root)
        with _naming(file):
            if appends:
                with open(path, "ab") as opened:
                    opened.write(content)
                yield msg("Added the rules section to {file}", file=file)
            elif content:
                create_file(Path(os.path.realpath(path)), content)
                yield msg("Created {file}", file=file)
            else:
                yield msg("Kept {file}, which already exists", file=file)
        yield from filter(None, [warning])


def template_values(
    project: Project, protocol: ProgressProtocol, answers: Answers, now: datetime
) -> dict[str, str]:
    name, description, letter = typeable(answers.name), typeable(answers.description), answers.milestones
    number = FIRST_MILESTONE[letter]
    has_folders = any("*" in pattern for pattern in protocol.templates)
    # A new folder would become the current one, and hide the notes that are there.
    folder = current_folder(project) if has_folders else None
    worktree = read_worktree(project.root) if has_folders else None
    constraints = [typeable(each) for each in answers.constraints] or [say(msg("None yet"), answers.language)]
    stack = "; ".join(manifest.stack for manifest in read_manifests(project))
    # A session's `project:` must be the repository's own name.
    own_name = typeable(other_name(project, name) or name)
    is_plain = re.fullmatch(r"[A-Za-z][\w.-]*", own_name)
    return {
        "name": name,
        "yaml_name": own_name if is_plain else json.dumps(own_name, ensure_ascii=False),
        "description": description,
        "introduction": description if own_name == name else f"{name}\n\n{description}",
        "stack": say(msg("Stack: {stack}", stack=stack), answers.language) if stack else "",
        "constraints": "\n".join(f"- {each}" for each in constraints),
        "milestone": f"{letter}{number}",
        "milestone_style": f"{letter}{number}, {letter}{number + 1}, {letter}{number + 2}…",
        "task": f"T{number}.1.1",
        "second_task": f"T{number}.1.2",
        "date": now.date().isoformat(),
        "stamp": now.isoformat(timespec="seconds"),
        "session": folder.name if folder else now.strftime("%Y%m%d_%H%M%S"),
        "root": typeable(str(project.root)),
        "branch": worktree.branch if worktree else "",
    }


def render(name: str, answers: Answers, values: dict[str, str]) -> str:
    template = (TEMPLATES / answers.language / f"{name}.in").read_text("utf-8")
    lines = [line.rstrip() for line in Template(template).substitute(values).split("\n")]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines))


def _instructions(project: Project, agents: Sequence[RuleFiles], text: str, rules: str) -> list[PlannedWrite]:
    """One file for each agent, unless a link or an import gives it another's."""
    writes: dict[str, PlannedWrite] = {}
    for agent in sorted(agents, key=lambda agent: agent.follows_imports):
        if any(os.path.realpath(path) in writes for path in own_files(project, agent, imports=True)):
            continue
        own = [path for path in own_files(project, agent) if path.name != agent.private]
        path = file_with_rules(project, agent) or (own[0] if own else _place(project, agent.names[0])[0])
        writes.setdefault(os.path.realpath(path), _with_rules(project, path, agent, text, rules))
    return list(writes.values())


def _with_rules(project: Project, path: Path, agent: RuleFiles, text: str, rules: str) -> PlannedWrite:
    file = shown_name(path, project.root)
    if not os.path.exists(path):
        return PlannedWrite(_safe(path, project.root), (f"{text}\n{rules}" if rules else text).encode())
    if not rules or has_rules(project.load(path)):
        return PlannedWrite(path)
    _safe(path, project.root)
    with _naming(file):
        content, _ = read_bytes(path)
        addition = _continuation(content, rules)
    unheard = msg("Warning: the agent reads only the start of {file}; move the rules section up", file=file)
    is_too_long = agent.max_bytes is not None and len(content + addition) > agent.max_bytes
    return PlannedWrite(path, addition, True, unheard if is_too_long else None)


def _place(project: Project, relative: str) -> tuple[Path, bool]:
    """Where the file goes, and whether it is there. Existing names are matched in any letter case."""
    path = project.root
    for name in relative.split("/"):
        found = project.find(name, path)
        path = found or path / name
    return path, found is not None


def _safe(path: Path, root: Path) -> Path:
    """A cloned repository can link any of its names to a shell's start-up file, or to a git hook."""
    real = Path(os.path.realpath(path))
    with _naming(shown_name(path, root)):
        if not is_inside(path, root) or ".git" in map(
            str.lower, real.relative_to(os.path.realpath(root)).parts
        ):
            raise Refusal(msg("a link leads outside the project's files, to {target}", target=real))
    return path


def _continuation(content: bytes, section: str) -> bytes:
    """In the file's own encoding and line endings."""
    text_of(content)  # refuses a binary file
    unfit = Refusal(msg("its encoding cannot hold the rules; save it as UTF-8"))
    encoding = encoding_of(content)
    if encoding is None:
        raise unfit
    # Almost any bytes pass for GB18030, damaged UTF-8 among them. Only its everyday core is sure enough.
    encoding = encoding.replace("gb18030", "gb2312")
    try:
        text = content.decode(encoding)
        newline = "\r\n" if "\r\n" in text else "\n"
        gap = "" if not text or text.endswith(newline * 2) else "\n" if text.endswith("\n") else "\n\n"
        whole = (text + (gap + section).replace("\n", newline)).encode(encoding)
    except UnicodeError:
        raise unfit from None
    if not whole.startswith(content):
        raise unfit
    return whole[len(content) :]


@contextmanager
def _naming(file: str) -> Iterator[None]:
    try:
        yield
    except (OSError, Refusal) as error:
        cause = error.reason if isinstance(error, Refusal) else error.strerror
        raise Refusal(cannot_write(file, cause)) from None


def finished_session(root: Path, may_take_paused: Callable[[Message], bool] | None = None) -> Source:
    """Refuses unless the project has a session that has ended, or a paused one that the user gives up."""
    path = Project(root).find(PROGRESS)
    if path is None:
        raise Refusal(msg("There is no {file} to archive", file=PROGRESS))
    source = load_source(path, root)
    plan = parse_session(source).document
    if plan is None:
        raise Refusal(msg("Cannot archive {file}: {cause}", file=source.file, cause=source.findings[0][1]))
    total, done, _ = plan.tally
    if plan.status == "completed" or plan.is_complete:
        return source
    facts = {"file": source.file, "done": done, "total": total}
    if plan.status != "paused" or may_take_paused is None:
        raise Refusal(
            msg(
                "{file} is not finished ({done} of {total} tasks); set it to completed or paused first",
                **facts,
            )
        )
    if not may_take_paused(msg("{file} is paused, with {done} of {total} tasks done. Archive it?", **facts)):
        raise Refusal(msg("Kept {file}, and wrote nothing", file=source.file))
    return source


def archive(root: Path, source: Source) -> Iterator[Message]:
    project, topic = Project(root), _topic(source)
    names = (f"SESSION_ARCHIVE_{topic}{f'-{number}' if number > 1 else ''}.md" for number in count(1))
    name = next(name for name in names if project.find(name) is None)
    try:
        # Creating it first fails if the name was taken meanwhile; a bare rename would overwrite.
        create_file(root / name, b"")
        os.replace(source.path, root / name)
    except OSError as error:
        raise Refusal(msg("Cannot archive {file}: {cause}", file=source.file, cause=error.strerror)) from None
    yield msg("Moved {file} to {archive}", file=source.file, archive=name)
    hides_session, hides_archive = is_ignored(root, source.path.name), is_ignored(root, name)
    if hides_session and not hides_archive:
        yield msg(
            "Warning: git ignores {file} but not {archive}; add SESSION_ARCHIVE_*.md to .gitignore",
            file=source.file,
            archive=name,
        )
    elif hides_archive and not hides_session:
        yield msg(
            "Warning: git ignores {archive} but not {file}, so the archive will not be committed",
            file=source.file,
            archive=name,
        )


def _topic(source: Source) -> str:
    """`checkout` for the session `s_2026-09-22_checkout`."""
    header = page_of(source).header.values
    named = re.sub(r"^s_(?:[0-9-]{10}_)?", "", header.get("session_id", "")) or header.get("project", "")
    return re.sub(r"[^\w]+", "-", named)[:40].strip("-") or "session"
