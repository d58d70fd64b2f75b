"""The simulated agent's hand on its task list, whose marks are emoji or checkboxes."""

import re
from pathlib import Path
from typing import NamedTuple

from sessionwatch.demo import sample

_TASK = re.compile(r"- (🔄|⏳|✅|⛔|\[[ x!]\]) ((T[\d.]+).*?)(?: \([\d.]+h\))?")
_OPEN = ("🔄", "⏳", "[ ]")


class Item(NamedTuple):
    line: int
    mark: str
    label: str
    id: str


class TodoList:
    """Reads the file afresh at each call, as the user and `undo` edit it too."""

    def __init__(self, project: Path) -> None:
        self._project, self.path = project, project / sample.TODO

    def items(self) -> list[Item]:
        lines = enumerate(self._lines(), 1)
        return [Item(number, *found.groups()) for number, line in lines if (found := _TASK.fullmatch(line))]

    def current(self) -> Item | None:
        return next((item for item in self.items() if item.mark in _OPEN), None)

    def named_in(self, prompt: str) -> Item | None:
        """The task whose id comes first in the prompt, else the one on the line that it names."""
        items = {item.id: item for item in self.items()}
        named = (items[word] for word in re.findall(r"T\d+(?:\.\d+)*", prompt) if word in items)
        line = re.search(r"(?:\bline |第 ?)(\d+)", prompt)
        return next(named, None) or next(
            (it for it in items.values() if line and it.line == int(line[1])), None
        )

    def finish(self, task_id: str) -> None:
        self._mark(task_id, "✅", "[x]")

    def block(self, task_id: str, question: str, emoji: str = "⛔") -> None:
        self._mark(task_id, emoji, "[!]", f"Needs you: {question}")

    def unblock(self, task_id: str) -> None:
        self._mark(task_id, "⏳", "[ ]", "Answered.")

    def _mark(self, task_id: str, emoji: str, box: str, note: str = "") -> None:
        """The note takes the place of an earlier question."""
        lines, item = self._lines(), next((it for it in self.items() if it.id == task_id), None)
        if item is None:
            return
        has_boxes = any(it.mark in ("[ ]", "[x]") for it in self.items())
        lines[item.line - 1] = lines[item.line - 1].replace(item.mark, box if has_boxes else emoji, 1)
        has_question = "".join(lines[item.line : item.line + 1]).startswith("  - Needs you:")
        lines[item.line : item.line + has_question] = [f"  - {note}"] if note else []
        text = "\n".join(lines)
        self.path.write_text(text if "- 🔄 T" in text else text.replace("- ⏳ T", "- 🔄 T", 1), "utf-8")
        sample.mark_milestones(self._project)

    def _lines(self) -> list[str]:
        return sample.read(self.path).split("\n")
