"""Beads' `issues.jsonl`, which has an issue on each line, and whether that file can be trusted.

The issues live in a database. `br` writes the file after each change. Current `bd` uses Dolt, and writes it
only if it is asked to.
"""

import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sessionwatch.model.progress import Marking
from sessionwatch.model.tasks import TaskState
from sessionwatch.model.text import Message, Problem, msg, pattern
from sessionwatch.state import number, table, tables
from sessionwatch.tasks.checklist.holds import Hold
from sessionwatch.tasks.checklist.plan import Parsed
from sessionwatch.tasks.files.project import Project
from sessionwatch.tasks.files.source import Source
from sessionwatch.tasks.markdown.data import MAX_NAMES, BadData, load_json, load_yaml, paragraphs, words
from sessionwatch.tasks.markdown.inline import read_stamp
from sessionwatch.tasks.workflows.records import Records, TaskRecord, hold_in, parse_records, state_of

EXPORT = ".beads/issues.jsonl"
EXPORT_NOW = f"bd export -o {EXPORT}"
_TURN_ON = f"bd config set export.auto true && {EXPORT_NOW}"

_BLOCKING = ("blocks", "conditional-blocks", "waits-for")
_USUAL_PRIORITY = 2
_NO_ISSUE = msg("An entry here is not a task")
_GIVEN_UP = pattern(r"(?i)\W*(?:cancell?ed|won'?t ?(?:do|fix))\b")
_DEFERRAL = pattern(r'"defer_until" *: *"([^"]{1,40})"')


class Issue(NamedTuple):
    record: TaskRecord
    priority: float
    is_work: bool
    """Not deleted, a standing note, a template or a passing message."""
    deferred_until: float


Rows = dict[str, Issue | Message | None]
"""What each line of the file was read as: an issue, a fault, or nothing that concerns us."""


def read_beads(project: Project, path: Path) -> Parsed | None:
    # The file holds every issue that there ever was, and a change touches one line of it.
    known: Rows = project.remember(("issues", path), None, dict)
    # Unlike the time itself, the last deferral that has run out seldom changes, and spares a new parse.
    passed = max((at for at in project.parse(path, _deferrals) if at <= project.now), default=0.0)
    is_export = path == project.find(EXPORT)
    marking = _marking(_program(project), exports=is_export and uses_dolt(project))
    doubts = export_problems(project) if is_export else ()
    return project.parse(path, _parse, known, passed, marking, doubts, _is_server(project))


def _deferrals(source: Source) -> list[float]:
    return [_time(text) for text in _DEFERRAL.findall(source.text)]


def _time(text: str) -> float:
    stamp = read_stamp(text)
    return stamp.seconds if stamp else 0.0


def _parse(
    source: Source, known: Rows, passed: float, marking: Marking, doubts: tuple[Problem, ...], is_server: bool
) -> Parsed | None:
    parsed = parse_records(source, marking, _issues, known, passed)
    if not (doubts and parsed and parsed.document):
        return parsed
    if is_server:  # no setting mends that, so it must not fail `check` for ever
        notices = doubts + parsed.document.notices
        return parsed._replace(document=replace(parsed.document, is_partial=True, notices=notices))
    return Parsed(replace(parsed.document, is_partial=True), doubts + parsed.problems)


def _issues(source: Source, known: Rows, passed: float) -> Records | None:
    rows, earlier = source.text.split("\n"), known.copy()
    known.clear()
    issues: dict[str, Issue] = {}
    unread = []
    for line, row in enumerate(rows, 1):
        found = known[row] = earlier[row] if row in earlier else _read_row(row)
        if isinstance(found, Issue):
            is_deferred = found.deferred_until > passed and not found.record.state.finished
            state = TaskState.BLOCKED if is_deferred else found.record.state
            # After a merge, an issue may be there twice.
            issues[found.record.key] = found._replace(record=replace(found.record, line=line, state=state))
        elif found:
            unread.append(BadData(line, found))
    if not issues and _NO_ISSUE in known.values():
        return None
    ordered = sorted(issues.values(), key=lambda issue: issue.priority)
    return [*unread, *(issue.record for issue in ordered if issue.is_work)]


def _read_row(row: str) -> Issue | Message | None:
    if not row.strip():
        return None
    try:
        issue = table(load_json(row))
    except BadData:
        return msg("This line is not valid JSON")
    key = words(issue.get("id"))
    if not (key and "title" in issue):
        return _NO_ISSUE if issue.get("_type", "issue") == "issue" else None
    dependencies = tables(issue.get("dependencies"))[:MAX_NAMES]
    links = [(it.get("type"), words(it.get("depends_on_id"))) for it in dependencies]
    state = state_of(issue.get("status"))
    # Notes are only appended to, so a question in them holds for as long as the status says so.
    remarks = [issue.get("notes"), *(it.get("text") for it in tables(issue.get("comments"))[-MAX_NAMES:])]
    hold = Hold(hold_in(remarks).question if state is TaskState.BLOCKED else None)
    if state is TaskState.DONE and _GIVEN_UP.match(words(issue.get("close_reason"))):
        state = TaskState.CANCELLED
    if issue.get("issue_type") == "gate" and not state.finished:
        state = TaskState.BLOCKED  # a gate is waited for, never worked on
    record = TaskRecord(
        key,
        words(issue["title"]),
        state,
        1,
        key,
        paragraphs(*map(issue.get, ("description", "acceptance_criteria", "notes"))),
        next((other for kind, other in links if kind == "parent-child"), ""),
        tuple(other for kind, other in links if kind in _BLOCKING),
        hold=hold,
    )
    priority = number(issue.get("priority"))
    is_aside = any(map(issue.get, ("deleted_at", "is_template", "ephemeral", "pinned")))
    is_work = not is_aside and issue.get("status") not in ("tombstone", "pinned")
    return Issue(
        record,
        _USUAL_PRIORITY if priority is None else priority,
        is_work,
        _time(words(issue.get("defer_until"))),
    )


def _program(project: Project) -> str:
    """`br` is a rewrite that keeps the same files, and its users have no `bd`."""
    if uses_dolt(project):
        return "bd"
    ignored = project.find(".beads/.gitignore")
    has_traces = project.find(".beads/.br_history") or (
        ignored and ".br_history" in project.load(ignored).text
    )
    is_alone = project.remember("only br", None, lambda: shutil.which("br") and not shutil.which("bd"))
    return "br" if has_traces or is_alone else "bd"


def _marking(program: str, *, exports: bool) -> Marking:
    def run(command: str, *, is_first: bool = True) -> Message:
        """Even when it is on, the export skips a change that comes within a minute of the last."""
        if exports and is_first:
            return msg(
                "run `{command}` (after any bd change, also `{export}`)", command=command, export=EXPORT_NOW
            )
        return msg("run `{command}`", command=command)

    ask = 'bd update <id> -s blocked --append-notes "Needs you: <question>"'
    if program == "br":  # its `--notes` would replace the notes
        ask = 'br update <id> -s blocked && br comments add <id> "Needs you: <question>"'
    return Marking(
        run(f"{program} close <id>"),
        run(ask, is_first=False),
        run(f"{program} dep add <id> <other>", is_first=False),
        run(f"{program} reopen <id>"),
        run(f"{program} reopen <id>; {program} close <id> -r cancelled"),
    )


def uses_dolt(project: Project) -> bool:
    is_named = "dolt" in map(_metadata(project).get, ("backend", "database"))
    return is_named or project.first(".beads/embeddeddolt", ".beads/dolt") is not None


def export_problems(project: Project) -> tuple[Problem, ...]:
    """One problem if the file is missing or may be out of date, with the commands that mend it."""
    if not uses_dolt(project):
        return ()
    if _is_server(project):
        text = msg(
            "In server mode, Beads may never update this file by itself. Run: {command}", command=EXPORT_NOW
        )
    elif not project.find(EXPORT):
        text = msg(
            "Beads has not exported its issues, so they cannot be shown. Run: {command}", command=_TURN_ON
        )
    elif (config := project.find(".beads/config.yaml")) and project.parse(config, _exports_by_itself):
        return ()
    else:
        text = msg(
            "It may be out of date, because Beads' export is not turned on. Run: {command}", command=_TURN_ON
        )
    return (Problem(EXPORT, 1, text),)


def _is_server(project: Project) -> bool:
    return _metadata(project).get("dolt_mode") == "server"


def _metadata(project: Project) -> dict[str, object]:
    path = project.find(".beads/metadata.json")
    return project.parse(path, _json_object) if path else {}


def _json_object(source: Source) -> dict[str, object]:
    with suppress(BadData):
        return table(load_json(source.text))
    return {}


def _exports_by_itself(source: Source) -> bool:
    """Beads writes a setting either as `export.auto` or nested under `export`."""
    with suppress(BadData):
        config = table(load_yaml(source.text))
        auto, path = (
            words(config.get(f"export.{key}", table(config.get("export")).get(key)))
            for key in ("auto", "path")
        )
        return auto.lower() == "true" and path in ("", "issues.jsonl")
    return False
