"""What the agent is told about one task: which it is, and how its list marks it.

A cloned repository chooses its tasks' titles, ids and file names, and the agent takes what we type for the
user's words. So a title is never typed, and an id or a name only when it is plain.
"""

from collections.abc import Iterable, Mapping
from functools import lru_cache, reduce
from pathlib import Path

from sessionwatch.model.progress import Document, Marking
from sessionwatch.model.tasks import Task, TaskState, walk, walk_units
from sessionwatch.model.text import Message, Words, msg
from sessionwatch.tasks.checklist.labels import STATUS_NAMES, read_label, read_legends
from sessionwatch.tasks.checklist.marks import (
    BLOCKED,
    CHECKBOX,
    DONE,
    Evidence,
    Marks,
    checkbox_name,
    marks_with,
)
from sessionwatch.tasks.markdown.blocks import ROW, split_blocks
from sessionwatch.tasks.markdown.inline import attributes, plain, split_field
from sessionwatch.tasks.workflows.table import MARKDOWN, Workflow, list_at
from sessionwatch.tasks.workflows.wording import typed_glob, typed_hash, typed_id

ASK = msg("put `Needs you: <one question>` under it")
_ASK_AT_HEADING = msg("put `Needs you: <one question>` right under its heading")
_WAIT_AT_HEADING = msg("put `Waits for: <that task's heading>` right under its heading")
_TICK = msg("change its {old} to {new}", old="`[ ]`", new="`[x]`")

_BY_ITS_TOOL = Marking(msg("record that through your workflow's own commands, never by editing the list"))


def job_for(document: Document, task: Task) -> Message:
    """The sentences that hand over one unit of work, and say how to mark it and any parent that it ends."""
    done, file = marking_for(document, task).done, _typed_file(document, task.path or document.path)
    job = msg("Do task {task}, only that one, then end your turn.", task=task_reference(document, task))
    if task.is_heading and not typed_id(task.id):
        job = msg(
            "Do the task under the heading on line {line} of {file}, with all its steps and no other task, "
            "then end your turn.",
            line=task.line,
            file=file,
        )
    elif task.has_steps:
        job = msg(
            "Do task {task}, with all its steps and no other task, then end your turn.",
            task=task_reference(document, task),
        )
    sentences = [job, msg("When it is finished and works, {done}.", done=done)]
    if task.has_steps and done == _TICK:
        sentences[1] = msg("Change each step's `[ ]` to `[x]` when it is done.")
    elif task.has_steps:
        sentences[1] = msg("When a step is done, {done}.", done=done)
    if parents := _parents_ended_by(document.tasks, task):
        sentences.append(
            msg(
                "It is the last part of task {task}, so mark that too.",
                task=task_reference(document, parents[0]),
            )
            if len(parents) == 1
            else msg("It is the last part of the tasks above it, so mark those too.")
        )
    return reduce(lambda first, second: msg("{first} {second}", first=first, second=second), sentences)


def _parents_ended_by(tasks: Iterable[Task], unit: Task) -> list[Task]:
    """The unticked tasks under which nothing but `unit` is left. They get no prompt of their own."""
    return [
        parent
        for parent in walk(tasks)
        if parent.children
        and not (parent.is_group or parent.state.finished)
        and [it for it in walk_units(parent.children) if not (it.state.finished or it.is_spare)] == [unit]
    ]


def request_for(document: Document, task: Task, state: TaskState) -> Message:
    """The sentence that asks the agent to make a task `OPEN` again or `CANCELLED`. It suits any list."""
    marking, name = marking_for(document, task), task_reference(document, task)
    if state is TaskState.CANCELLED:
        how = marking.cancelled or msg("mark it as cancelled in the list's own style")
        return msg("Cancel task {task}: {how}.", task=name, how=how)
    usual = msg("untick its steps") if task.has_steps else msg("mark it as not done in the list's own style")
    return msg("Open task {task} again: {how}.", task=name, how=marking.reopened or usual)


def task_reference(document: Document, task: Task) -> Message:
    """The words after "Do task ", such as "T1.2 (line 4 of TODO.md)" or "on line 4 of TODO.md"."""
    name = typed_id(task.id)
    if document.is_agents_own:
        if name:
            return msg("#{id} of your own task list", id=name)
        return msg("number {position} of your own task list", position=task.line)
    file = _typed_file(document, task.path or document.path)
    ids, workflow = [other.id for other in walk(document.tasks)], _workflow_of(document)
    if workflow and workflow.programs:
        if name and ids.count(task.id) == 1:
            return msg("{id} in {workflow}", id=name, workflow=workflow.name)
        if (ending := typed_hash(task.id)) and list(map(typed_hash, ids)).count(ending) == 1:
            return msg("with the id `{id}` in {workflow}", id=ending, workflow=workflow.name)
    if name:
        return msg("{id} (line {line} of {file})", id=name, line=task.line, file=file)
    return msg("on line {line} of {file}", line=task.line, file=file)


def is_kept_by_a_tool(document: Document) -> bool:
    """Whether the list lives in the agent's client or in a database, where only the agent can change it."""
    workflow = _workflow_of(document)
    return document.is_agents_own or bool(workflow and workflow.records)


def marking_for(document: Document, task: Task) -> Marking:
    """How to mark `task`, which is one of `document`'s. It reads no file and never raises."""
    if document.is_agents_own:
        return _in_own_list(task)
    if document.marking and not task.has_steps:
        return document.marking
    workflow = _workflow_of(document)
    if workflow and not workflow.is_edited_by_hand:
        return _BY_ITS_TOOL
    if task.has_steps:
        step = next((it for it in walk(task.children) if not (it.is_group or it.state.finished)), None)
        done = marking_for(document, step).done if step else _TICK
        return Marking(done, _ASK_AT_HEADING, _WAIT_AT_HEADING)
    if task.has_hidden_id and str(task.id).startswith("t_"):
        # track-session knows only `[ ]` and `[x]`, and keeps what a task waits for in its comment.
        usual = _in_markdown(document, task, (), keeps_boxes=True)
        return usual._replace(waiting=msg("put that task's id in its `dep:`"))
    is_plain = workflow is None or workflow.name == MARKDOWN
    return _in_markdown(document, task, workflow.marks if workflow else (), keeps_boxes=not is_plain)


def _in_own_list(task: Task) -> Marking:
    """Neither client has a status for blocked. Only Claude Code's numbered tasks have dependencies."""
    done = msg("mark it `completed` with your task tool")
    waiting = msg("add that task to its `blockedBy`") if task.id else None
    return Marking(
        done,
        None,
        waiting,
        msg("mark it `pending` with your task tool"),
        msg("remove it with your task tool"),
    )


def _in_markdown(
    document: Document, task: Task, own_marks: Iterable[tuple[str, TaskState]], *, keeps_boxes: bool
) -> Marking:
    """In the style of the task's own line, with the file's own legend.

    `keeps_boxes` is for a list whose own tools would not count a task marked `[!]`.
    A `Needs you:` or `Waits for:` line says enough by itself, so there the mark stays as it is.
    """
    legend = legend_of(document.text)
    marks = marks_with(tuple({**dict(own_marks), **legend}.items()))
    lines = document.text.split("\n", task.line)
    blocks, _ = split_blocks(lines[task.line - 1 : task.line])
    text, comment = (blocks[0].text, blocks[0].comment) if blocks else ("", "")
    evidence = read_label(text, marks).evidence
    other = msg("<its id>") if task.id and not task.has_hidden_id else msg("<its title>")
    wait = msg("put `Waits for: {task}` under it", task=other)

    ask = ASK
    if task.is_heading:
        ask, wait = _ASK_AT_HEADING, _WAIT_AT_HEADING
    if blocks and blocks[0].kind is ROW and (text.startswith("|") or evidence < Evidence.LEADING_EMOJI):
        return _in_table(text, legend, marks, other)
    if evidence < Evidence.CHECKBOX and "id" in attributes(comment):
        return Marking(msg("put `status:done` in its comment"), ASK, wait)
    if evidence < Evidence.EMOJI and _has_status_line(task):
        return Marking(msg("set its status line to `{word}`", word="complete"), ask, wait)
    if evidence < Evidence.EMOJI:
        done = _mark_for(DONE, "✅", legend, marks)
        if evidence is Evidence.WORD:
            return Marking(msg("change its status word to {mark}", mark=_word_for_done(text)), ask, wait)
        if task.is_heading:
            return Marking(msg("add {mark} at the end of its heading", mark=done), ask, wait)
        return Marking(msg("add {mark} at the end of its line", mark=done), ask, wait)

    is_box = evidence is Evidence.CHECKBOX
    done = _mark_for(DONE, "[x]" if is_box else "✅", legend, marks)
    blocked = _mark_for(BLOCKED, "[!]" if is_box else "⛔", legend, marks)
    present = _present_mark(plain(text), marks, is_box)
    tick = msg("change its {old} to {new}", old=present or msg("status mark"), new=done)
    if keeps_boxes:
        return Marking(tick, ask, wait)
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
def legend_of(text: str) -> dict[str, TaskState]:
    """What the marks mean, where the file says so."""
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


def _root_of(document: Document) -> Path | None:
    """The project's folder, or None for a list outside it, which only the user can have named."""
    shown = Path(document.file)
    parents = document.path.parents
    return (
        None
        if shown.is_absolute() or not 0 < len(shown.parts) <= len(parents)
        else parents[len(shown.parts) - 1]
    )


def _workflow_of(document: Document) -> Workflow | None:
    root = _root_of(document)
    known = list_at(document.path, root) if root else None
    return known.workflow if known else None


def _typed_file(document: Document, path: Path) -> Words:
    return typed_glob(path, _root_of(document)) or msg("your task list")
