"""Whether Beads' `issues.jsonl` can be trusted.

Current Beads keeps its issues in a Dolt database, and writes that file only if it is asked to.
"""

from contextlib import suppress

from sessionwatch.bridge.store import table
from sessionwatch.core.message import Problem, msg
from sessionwatch.protocols.files.project import Project
from sessionwatch.protocols.files.source import Source
from sessionwatch.protocols.workflows.data import BadData, load_json, load_yaml, words

EXPORT = ".beads/issues.jsonl"
EXPORT_NOW = f"bd export -o {EXPORT}"
_TURN_ON = f"bd config set export.auto true && {EXPORT_NOW}"


def uses_dolt(project: Project) -> bool:
    metadata = project.find(".beads/metadata.json")
    is_named = metadata is not None and project.parse(metadata, _names_dolt)
    return is_named or project.first(".beads/embeddeddolt", ".beads/dolt") is not None


def export_problems(project: Project) -> tuple[Problem, ...]:
    """One problem if the file is missing or may be out of date, with the commands that mend it."""
    if not uses_dolt(project):
        return ()
    if not project.find(EXPORT):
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


def _names_dolt(source: Source) -> bool:
    with suppress(BadData):
        return "dolt" in map(table(load_json(source.text)).get, ("backend", "database"))
    return False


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
