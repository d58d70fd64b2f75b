"""The demo's project, a session-protocol blog, and the edits that an agent would make to its lists."""

import contextlib
import re
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

TODO = "docs/todolist.md"
PLAN = "docs/project-status.md"
_DONE_AT_FIRST = 3
_MILESTONES: tuple[tuple[tuple[str, str], list[tuple[str, str, float]]], ...] = (
    (
        ("Skeleton", "项目骨架"),
        [("Set up the repository", "初始化仓库", 0.5), ("Run the tests in CI", "配置持续集成", 1)],
    ),
    (
        ("Articles", "文章"),
        [
            ("Article list API", "文章列表接口", 2),
            ("Article page", "文章详情页", 3),
            ("Cursor pagination", "游标分页", 2),
            ("Markdown editor", "Markdown 编辑器", 3),
            ("Tags and archives", "标签与归档", 1.5),
            ("RSS feed", "RSS 订阅", 1),
        ],
    ),
    (
        ("Comments", "评论"),
        [
            ("Comment table", "评论表结构", 0.5),
            ("Reply threads", "楼中楼回复", 2),
            ("Moderation queue", "评论审核", 4),
        ],
    ),
    (("Launch", "上线"), [("Full-text search", "全文搜索", 3), ("Deploy script", "部署脚本", 1)]),
)
_PROTOCOL = """# Session protocol

| Gauge | Green | Yellow | Red |
|---|---|---|---|
| ctx% | < 50% | 50-70% | > 70% |
| 5h% | < 70% | 70-85% | > 85% |
| 7d% | < 70% | 70-85% | > 85% |
"""
_TASK = re.compile(r"- (🔄|⏳|✅|⛔|\[[ x!]\]) ((T[\d.]+).*?)(?: \([\d.]+h\))?")
_OPEN = ("🔄", "⏳", "[ ]")


def create(project: Path, language: str = "en") -> None:
    side = int(language == "zh")
    todo, plan, count = ["# Todo"], ["# Project status", "", "## Milestones", ""], 0
    for major, (title, tasks) in enumerate(_MILESTONES):
        todo += ["", f"## M{major} {title[side]}", ""]
        plan.append(f"- ⏳ M{major} {title[side]}")
        for minor, task in enumerate(tasks, 1):
            mark = "✅" if count < _DONE_AT_FIRST else "🔄" if count == _DONE_AT_FIRST else "⏳"
            todo.append(f"- {mark} T{major}.{minor} {task[side]} ({task[2]}h)")
            count += 1
    note = ("Pages use cursors: offsets were slow on large tables.", "分页改用游标，偏移量在大表上太慢。")[
        side
    ]
    plan += ["", ("## Session notes", "## 会话备注")[side], "", f"- {note}"]
    rules = ("Autonomous session rules", "自主会话管理规则")[side]
    files = {
        TODO: "\n".join(todo) + "\n",
        PLAN: "\n".join(plan) + "\n",
        "docs/process/session-protocol.md": _PROTOCOL,
        "CLAUDE.md": f"# blog\n\n## {rules}\n\nFollow docs/process/session-protocol.md.\n",
    }
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text, "utf-8")
    mark_milestones(project)


def commit(project: Path, subject: str, environment: dict[str, str] | None = None) -> None:
    author = ("-c", "user.name=demo", "-c", "user.email=demo@example.com")
    for git in (("init", "-b", "main"), ("add", "."), (*author, "commit", "-m", subject)):
        with contextlib.suppress(OSError):  # the demo can do without git
            subprocess.run(["git", *git], cwd=project, env=environment, capture_output=True, check=False)


def save(project: Path) -> None:
    kept = re.sub(r"(?m)^- Saved at .*\n", "", read(project / PLAN))
    (project / PLAN).parent.mkdir(exist_ok=True)
    (project / PLAN).write_text(f"{kept}- Saved at {time.strftime('%H:%M:%S')}.\n", "utf-8")


def mark_milestones(project: Path) -> None:
    todo = read(project / TODO)

    def marked(milestone: re.Match[str]) -> str:
        marks = set(re.findall(rf"(?m)^- (\S+) T{milestone[1]}\.", todo))
        return f"- {'✅' if marks == {'✅'} else '⏳' if marks == {'⏳'} else '🔄'} M{milestone[1]} "

    (project / PLAN).write_text(re.sub(r"(?m)^- . M(\d) ", marked, read(project / PLAN)), "utf-8")


def read(path: Path) -> str:
    return path.read_text("utf-8") if path.is_file() else ""


class Item(NamedTuple):
    line: int
    mark: str
    label: str
    id: str


class TodoList:
    """Reads the file afresh at each call, as the user and `undo` edit it too."""

    def __init__(self, project: Path) -> None:
        self._project, self.path = project, project / TODO
        self.files = (self.path, project / PLAN)
        """What marking a task writes."""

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

    def reopen(self, task_id: str, note: str) -> None:
        self._mark(task_id, "⏳", "[ ]", note)

    def _mark(self, task_id: str, emoji: str, box: str, note: str = "") -> None:
        """The note takes the place of an earlier question or review."""
        lines, item = self._lines(), next((it for it in self.items() if it.id == task_id), None)
        if item is None:
            return
        has_boxes = any(it.mark in ("[ ]", "[x]") for it in self.items())
        lines[item.line - 1] = lines[item.line - 1].replace(item.mark, box if has_boxes else emoji, 1)
        has_note = "".join(lines[item.line : item.line + 1]).startswith(("  - Needs you:", "  - Review:"))
        lines[item.line : item.line + has_note] = [f"  - {note}"] if note else []
        text = "\n".join(lines)
        self.path.write_text(text if "- 🔄 T" in text else text.replace("- ⏳ T", "- 🔄 T", 1), "utf-8")
        mark_milestones(self._project)

    def _lines(self) -> list[str]:
        return read(self.path).split("\n")
