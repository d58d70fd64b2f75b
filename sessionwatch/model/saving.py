"""Whether the agent's work is saved: recorded in a progress file, so that a compaction loses none of it.

The agent's word is not asked. It goes by the files' times, and by which tool calls were work and which were
part of saving.
"""

import os
import re
from collections.abc import Collection
from pathlib import Path

from sessionwatch.model.actions import Action
from sessionwatch.model.agent import Event, EventKind, ToolCall
from sessionwatch.model.snapshot import Snapshot

_GIT = r"git(?: -[cC] \S+| --no-pager)* (?:add|commit|status|log|diff|show|push|rev-parse|branch|tag)\b"
_IDLE = rf"{_GIT}|(?:cd|pwd|date|echo|sleep|true)\b"
_READS = r"(?:ls|cat|head|tail|wc|grep|rg|stat|nl|sed -n)\b"
_HERE_DOCUMENT = r"<<-?\s*['\"]?(\w+)['\"]?\n.*?(?:\n\1\b|$)"
_QUOTED = r"'[^']*(?:'|$)|\"[^\"]*(?:\"|$)"
_FILE_NAME = r"[^\s<>=]+\.[A-Za-z]\w*(?!\S)"
_TO_NOWHERE = r"\d?>&\d|[\d&]?> ?/dev/null"

CHECKPOINT_DUE = 30 * 60
WORK_WORTH_A_WARNING = 5 * 60
FILE_CLOCK_LAG = 0.02
LOOKS_AFTER_A_SAVE = 5
"""More than these are research, which a compaction would lose."""
_ASK_FOR_A_SAVE = (Action.SAVE, Action.CYCLE, Action.FINISH, Action.DONE)
_SAY_NOTHING_NEW = (
    *_ASK_FOR_A_SAVE,
    Action.START,
    Action.CONTINUE,
    Action.RESUME,
    Action.STATUS,
    Action.STOP,
)


def is_saved(snapshot: Snapshot) -> bool:
    """This agent wrote a progress file, and nothing has been changed or said since."""
    save, files = saving_call(snapshot), snapshot.progress.checkpoint_files
    if save is None or has_worked_since_save(snapshot):
        return False
    if snapshot.worked_at is None and any(
        it.writes and not is_bookkeeping(it, files) for it in calls_since_save(snapshot)
    ):
        return False
    prompts = (it for it in snapshot.conversation.after(save.position) if it.kind is EventKind.PROMPT)
    return all(snapshot.is_action(it, *_SAY_NOTHING_NEW) for it in prompts)


def has_worked_since_save(snapshot: Snapshot) -> bool:
    """In a run the restore points say whether a file has changed. Else the tool calls have to."""
    save, later, files = saving_call(snapshot), calls_since_save(snapshot), snapshot.progress.checkpoint_files
    # One shell command can both save and work.
    both = [save] if save and writes_progress(save, files) and save.command else []
    if snapshot.worked_at is not None:
        able = (it for it in (*both, *later) if it.command or (it.writes or not (it.path or it.only_reads)))
        return any(
            snapshot.worked_at >= it.at - FILE_CLOCK_LAG
            for it in able
            if it.command or not is_bookkeeping(it, files)
        )
    others = [it for it in (*both, *later) if not is_bookkeeping(it, files)]
    return len(others) > LOOKS_AFTER_A_SAVE or any(changes_something(call, files) for call in others)


def saving_call(snapshot: Snapshot) -> ToolCall | None:
    """This agent's latest call that wrote a progress file. A write by anyone else is no save of its work."""
    conversation, files = snapshot.conversation, snapshot.progress.checkpoint_files
    written_at = snapshot.progress.checkpoint_at or 0
    calls = [it for it in conversation.tools if it.at <= written_at + FILE_CLOCK_LAG]
    named = next((it for it in reversed(calls) if writes_progress(it, files)), None)
    prompts = (it for it in reversed(conversation.events) if it.kind is EventKind.PROMPT)
    prompt = next((it for it in prompts if calls and it.position < calls[-1].position), None)
    if (
        prompt
        and snapshot.is_action(prompt, *_ASK_FOR_A_SAVE)
        and not (named and named.position > prompt.position)
    ):
        # A workflow's own command or a subagent names no file. It counts when it follows a request to save.
        since = (it for it in reversed(calls) if it.position > prompt.position and not it.path)
        return next((it for it in since if changes_something(it, files)), named)
    return named


def calls_since_save(snapshot: Snapshot) -> list[ToolCall]:
    save, written_at = saving_call(snapshot), snapshot.progress.checkpoint_at or 0
    calls = snapshot.conversation.tools
    return [
        it for it in calls if (it.position > save.position if save else it.at > written_at + FILE_CLOCK_LAG)
    ]


def is_overdue(snapshot: Snapshot) -> bool:
    """Counts the agent's working time, so a night's pause leaves nothing unsaved."""
    written_at = snapshot.progress.checkpoint_at
    return written_at is not None and snapshot.conversation.worked(written_at, snapshot.now) >= CHECKPOINT_DUE


def compacted_unsaved(snapshot: Snapshot) -> bool:
    """The latest compaction came with no save before it, and nothing has been saved since."""
    conversation, written_at = snapshot.conversation, snapshot.progress.checkpoint_at
    compaction = conversation.last(EventKind.COMPACTION)
    if compaction is None or written_at is None or written_at >= compaction.at:
        return False
    if conversation.worked(written_at, compaction.at) > WORK_WORTH_A_WARNING:
        return True
    prompt = conversation.last(EventKind.PROMPT, before=compaction)
    if prompt is None or written_since(snapshot, prompt):
        return False
    if not snapshot.is_action(prompt, Action.SAVE, Action.CYCLE):
        return True
    events = tuple(event for event in conversation.events if event.position < compaction.position)
    tools = tuple(call for call in conversation.tools if call.position < compaction.position)
    session = snapshot.session._replace(conversation=conversation._replace(events=events, tools=tools))
    return not (written_just_before(snapshot, prompt) or is_saved(snapshot._replace(session=session)))


def written_since(snapshot: Snapshot, prompt: Event) -> bool:
    written_at = snapshot.progress.checkpoint_at
    return written_at is not None and written_at >= prompt.at - FILE_CLOCK_LAG


def written_just_before(snapshot: Snapshot, prompt: Event) -> bool:
    """An agent that has just saved by itself finds nothing to write when asked to."""
    progress = snapshot.progress
    return progress.checkpoint_at is not None and snapshot.conversation.saved_just_before(
        prompt, progress.checkpoint_files, progress.checkpoint_at
    )


def is_bookkeeping(call: ToolCall, progress_files: Collection[Path]) -> bool:
    """It reads or writes a progress file, or commits."""
    if not call.command:
        return any(os.path.basename(call.path) == file.name for file in progress_files)
    return _only_runs(f"{_IDLE}|{_READS}" if re.search(_GIT, call.command) else _IDLE, call, progress_files)


def writes_progress(call: ToolCall, progress_files: Collection[Path]) -> bool:
    if not call.command:
        return call.writes and is_bookkeeping(call, progress_files)
    is_named = any(file.name in call.command for file in progress_files)
    return is_named and not _only_runs(f"{_IDLE}|{_READS}", call, ())


def changes_something(call: ToolCall, progress_files: Collection[Path]) -> bool:
    """A save may look around and write further notes. Anything else is new work."""
    if call.command:
        return not _only_runs(f"{_IDLE}|{_READS}", call, progress_files)
    # A call that names no file may be a subagent's or a server's, and do anything.
    is_code = call.writes and not call.path.lower().endswith(".md")
    return not (call.path or call.only_reads) or (is_code and not is_bookkeeping(call, progress_files))


def _only_runs(programs: str, call: ToolCall, files: Collection[Path]) -> bool:
    """Whether each part of a shell command is one of these programs, or works on these files alone."""

    def names_in(text: str) -> str:
        return " ".join(file.name for file in files if file.name in text)

    bare = re.sub(_HERE_DOCUMENT, lambda found: names_in(found[0]), call.command, flags=re.DOTALL)
    bare = re.sub(f"{_QUOTED}|{_TO_NOWHERE}", lambda found: names_in(found[0]), bare)
    parts = [part.strip() for part in re.split(r"[;&|\n]+", bare) if part.strip()]

    def names_only_these(part: str) -> bool:
        named = [os.path.basename(it) for it in re.findall(_FILE_NAME, part)]
        return bool(names_in(part)) and all(names_in(name) for name in named)

    return all(names_only_these(part) or (">" not in part and re.match(programs, part)) for part in parts)
