"""The other three files of a session's folder."""

from typing import NamedTuple

from sessionwatch.core.message import msg
from sessionwatch.core.progress import Section
from sessionwatch.protocols.files.source import Source
from sessionwatch.protocols.formats.session_memory.state import NEXT_ACTIONS
from sessionwatch.protocols.parsing.markdown.blocks import ITEM, TEXT
from sessionwatch.protocols.parsing.markdown.outline import sections
from sessionwatch.protocols.parsing.page import page_of
from sessionwatch.protocols.workflows.plan_file import first_unfinished

TIMELINE_ENTRIES = 20


class MemoryNotes(NamedTuple):
    """What one of the other three files adds to the session's state."""

    sections: tuple[Section, ...]
    next_step: str | None = None


def _parse_handoff(source: Source) -> MemoryNotes:
    body = page_of(source).body
    upcoming = body.part(*NEXT_ACTIONS)
    shown = sections(
        (msg("Resume from here"), body.part("resume from here", "从这里继续", "從這裡繼續").lines),
        (msg("Next actions"), upcoming.lines),
        (msg("Watch out"), body.part("watch outs", "watch out", "watch-outs", "注意事项", "注意事項").lines),
    )
    return MemoryNotes(shown or sections((msg("Handoff"), body.lines)), first_unfinished(upcoming))


def _parse_timeline(source: Source) -> MemoryNotes:
    """The latest entries, newest first."""
    body = page_of(source).body
    entries = [entry for part in body.parts() for entry in (part.parts() if part.level == 1 else [part])]
    lines = [
        line
        for entry in reversed(entries[-TIMELINE_ENTRIES:])
        for line in (entry.title, *(f"  {line}" for line in entry.lines))
    ]
    untimed = [] if entries else [entry.text for entry in body.entries if entry.kind in (ITEM, TEXT)]
    return MemoryNotes(sections((msg("Timeline"), lines or untimed[-TIMELINE_ENTRIES:])))


def _parse_files(source: Source) -> MemoryNotes:
    body = page_of(source).body
    return MemoryNotes(
        sections(
            (msg("Files changed"), body.part("changed", "已更改", "已修改").lines),
            (msg("Files generated"), body.part("generated", "已生成").lines),
            (msg("Files inspected"), body.part("inspected", "已检查", "已檢查").lines),
        )
    )


NOTE_READERS = {"handoff.md": _parse_handoff, "timeline.md": _parse_timeline, "files.md": _parse_files}
