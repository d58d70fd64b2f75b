"""Released import paths whose code now lives elsewhere. Paths are relative to `sessionwatch`."""

from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType

MOVED = {
    # Modules, and packages with all that is in them.
    "cli.status_json": "control.status_json",
    "control.automation": "control.automating.automation",
    "control.autopilot": "_released.autopilot",
    "control.availability": "control.sending.availability",
    "control.courier": "_released.courier",
    "control.cycle": "_released.cycle",
    "control.delivery": "_released.delivery",
    "control.guard": "control.sending.guard",
    "control.notes": "control.sending.notes",
    "control.orders": "core.orders",
    "control.outbox": "control.sending.outbox",
    "protocols.active": "protocols.parsing.active",
    "protocols.checklist": "protocols.parsing.checklist",
    "protocols.decoding": "protocols.files.decoding",
    "protocols.generic": "protocols.formats.generic",
    "protocols.line_cache": "protocols.parsing.line_cache",
    "protocols.markdown": "protocols.parsing.markdown",
    "protocols.masking": "core.masking",
    "protocols.newest": "protocols.files.newest",
    "protocols.page": "protocols.parsing.page",
    "protocols.patterns": "core.patterns",
    "protocols.plan_file": "protocols.workflows.plan_file",
    "protocols.project": "protocols.files.project",
    "protocols.protocol": "protocols.formats.protocol",
    "protocols.roadmap": "protocols.parsing.roadmap",
    "protocols.sentences": "protocols.formats.sentences",
    "protocols.session_memory": "protocols.formats.session_memory",
    "protocols.session_protocol": "protocols.formats.session_protocol",
    "protocols.source": "protocols.files.source",
    "protocols.stamps": "protocols.parsing.stamps",
    "protocols.table": "protocols.formats.table",
    "protocols.task_file": "protocols.workflows.task_file",
    "protocols.thresholds": "protocols.formats.thresholds",
    "protocols.track_session": "protocols.formats.track_session",
    # Single names in those modules.
    "control.guard:Look": "core.orders:Clearance",
    "protocols.checklist.tables:Row": "protocols.parsing.checklist.tables:TableRow",
    "protocols.markdown.blocks:Kind": "protocols.parsing.markdown.blocks:BlockKind",
    "protocols.markdown.inline:shorten": "core.text:shorten",
    "protocols.page:Page": "protocols.parsing.page:ParsedFile",
    "protocols.protocol:Parsed": "protocols.workflows.parsed:Parsed",
    "protocols.session_memory:Notes": "protocols.formats.session_memory:MemoryNotes",
    "protocols.source:MAX_LINES": "protocols.files.decoding:MAX_LINES",
    "protocols.task_file:find_todo": "protocols.workflows.choosing:find_todo",
    "protocols.track_session.session:Session": "protocols.formats.track_session.session:TrackedSession",
}


def spec_for(name: str) -> ModuleSpec | None:
    old = name.removeprefix("sessionwatch.")
    moved = max((it for it in MOVED if f"{old}.".startswith(f"{it}.")), key=len, default=None)
    found = moved and find_spec(f"sessionwatch.{MOVED[moved]}{old.removeprefix(moved)}")
    if not found:
        return None
    return ModuleSpec(name, _StandIn(old, found.name), is_package=bool(found.submodule_search_locations))


class _StandIn(Loader):
    """Fills a module at an old path with the names of its new one."""

    def __init__(self, old: str, new: str) -> None:
        self._old, self._new = old, new

    def exec_module(self, module: ModuleType) -> None:
        for name, value in vars(import_module(self._new)).items():
            # A package's own modules need stand-ins too, or their renamed classes would be missing.
            is_child = isinstance(value, ModuleType) and value.__name__ == f"{self._new}.{name}"
            if not name.startswith("__") and not is_child:
                setattr(module, name, value)
        for old, new in MOVED.items():
            if old.startswith(f"{self._old}:"):
                home, name = new.split(":")
                setattr(module, old.partition(":")[2], getattr(import_module(f"sessionwatch.{home}"), name))
