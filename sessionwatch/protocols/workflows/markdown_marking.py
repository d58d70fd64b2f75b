"""How a task is marked in a Markdown list: in the style of its own line, with the file's own legend."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from sessionwatch.core.marking import Marking
from sessionwatch.core.message import Message, msg
from sessionwatch.core.progress import Document
from sessionwatch.core.tasks import Task, TaskState
from sessionwatch.protocols.parsing.checklist.labels import STATUS_NAMES, read_label
from sessionwatch.protocols.parsing.checklist.legend import read_legends
from sessionwatch.protocols.parsing.checklist.marks import (
    BLOCKED,
    CHECKBOX,
    DONE,
    Evidence,
    Marks,
    checkbox_name,
    marks_with,
)
from sessionwatch.protocols.parsing.markdown.blocks import ROW, split_blocks
from sessionwatch.protocols.parsing.markdown.inline import attributes, plain, split_field

ASK = msg("put `Needs you: <one question>` under it")


def marking(
    document: Document, task: Task, own_marks: Iterable[tuple[str, TaskState]], *, keeps_boxes: bool
) -> Marking:
    """`keeps_boxes` is for a list whose own tools would not count a task marked `[!]`.

    A `Needs you:` or `Waits for:` line says enough by itself, so there the mark stays as it is.
    """
    legend = _legend(document.text)
    marks = marks_with(tuple({**dict(own_marks), **legend}.items()))
    lines = document.text.split("\n", task.line)
    blocks, _ = split_blocks(lines[task.line - 1 : task.line])
    text, comment = (blocks[0].text, blocks[0].comment) if blocks else ("", "")
    evidence = read_label(text, marks).evidence
    other = msg("<its id>") if task.id and not task.has_hidden_id else msg("<its title>")
    wait = msg("put `Waits for: {task}` under it", task=other)

    if blocks and blocks[0].kind is ROW and (text.startswith("|") or evidence < Evidence.LEADING_EMOJI):
        return _in_table(text, legend, marks, other)
    if evidence < Evidence.CHECKBOX and "id" in attributes(comment):
        return Marking(msg("put `status:done` in its comment"), ASK, wait)
    if evidence < Evidence.EMOJI and _has_status_line(task):
        return Marking(msg("set its status line to `{word}`", word="complete"), ASK, wait)
    if evidence < Evidence.EMOJI:
        done = _mark_for(DONE, "✅", legend, marks)
        if evidence is Evidence.WORD:
            return Marking(msg("change its status word to {mark}", mark=_word_for_done(text)), ASK, wait)
        return Marking(msg("add {mark} at the end of its line", mark=done), ASK, wait)

    is_box = evidence is Evidence.CHECKBOX
    done = _mark_for(DONE, "[x]" if is_box else "✅", legend, marks)
    blocked = _mark_for(BLOCKED, "[!]" if is_box else "⛔", legend, marks)
    present = _present_mark(plain(text), marks, is_box)
    tick = msg("change its {old} to {new}", old=present or msg("status mark"), new=done)
    if keeps_boxes:
        return Marking(tick, ASK, wait)
    return Marking(
        tick,
        msg("change its mark to {mark} and put `Needs you: <one question>` under it", mark=blocked),
        msg("mark it {mark} with `Waits for: {task}` under it", mark=blocked, task=other),
    )


def _in_table(row: str, legend: Mapping[str, TaskState], marks: Marks, other: Message) -> Marking:
    """A row has no line under it, so the question goes into its status cell."""
    has_symbol = not marks.states.keys().isdisjoint(row)
    if "[ ]" in row or has_symbol:
        done = _mark_for(DONE, "✅" if has_symbol else "[x]", legend, marks)
    else:
        done = _word_for_done(row)
    return Marking(
        msg("set its status in the table to {mark}", mark=done),
        msg("set its status in the table to `blocked. Needs you: <one question>`"),
        msg("set its status in the table to `blocked. Waits for: {task}`", task=other),
    )


@lru_cache(maxsize=1)
def _legend(text: str) -> dict[str, TaskState]:
    return read_legends(split_blocks(text.split("\n"))[0])[0]


def _mark_for(state: TaskState, usual: str, legend: Mapping[str, TaskState], marks: Marks) -> str:
    """The legend's mark of the same kind as `usual`, else one that the legend has not given away."""
    alike = (mark for mark in (*legend, usual, *marks.states) if len(mark) == len(usual) and _is_plain(mark))
    return _quoted(next((mark for mark in alike if marks.states[mark] is state), usual))


def _present_mark(text: str, marks: Marks, is_box: bool) -> str | None:
    if is_box:
        found = [name for box in CHECKBOX.finditer(text) if (name := checkbox_name(box)) in marks.states][:1]
    else:
        found = [character for character in text if character in marks.states]
    return _quoted(found[0]) if len(found) == 1 and _is_plain(found[0]) else None


def _is_plain(mark: str) -> bool:
    """One symbol, or one character in brackets, cannot spell anything."""
    return mark.isprintable() and not set(mark) & set("`@$\\")


def _quoted(mark: str) -> str:
    return f"`{mark}`" if len(mark) > 1 else mark


def _word_for_done(line: str) -> str:
    return "`已完成`" if any("\u4e00" <= character <= "\u9fff" for character in line) else "`DONE`"


def _has_status_line(task: Task) -> bool:
    fields = (split_field(plain(line).lstrip("-*+ ")) for line in task.detail.split("\n"))
    return any(field and field[0] in STATUS_NAMES for field in fields)
