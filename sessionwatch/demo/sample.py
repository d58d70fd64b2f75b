"""The demo's project: a session-protocol blog, and the edits that an agent would make to it."""

import contextlib
import re
import subprocess
import time
from pathlib import Path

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
    files = {
        TODO: "\n".join(todo) + "\n",
        PLAN: "\n".join(plan) + "\n",
        "docs/process/session-protocol.md": _PROTOCOL,
        "CLAUDE.md": "# blog\n\n## 自主会话管理规则\n\nFollow docs/process/session-protocol.md.\n",
    }
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text, "utf-8")
    mark_milestones(project)


def current_task(project: Path) -> str | None:
    """This and `finish_task` are released names. The simulated agent itself uses `TodoList`."""
    found = re.search(r"(?m)^- (?:🔄|⏳) (T.*?)(?: \([\d.]+h\))?$", read(project / TODO))
    return found[1] if found else None


def finish_task(project: Path) -> None:
    text = re.sub(r"(?m)^- (?:🔄|⏳) T", "- ✅ T", read(project / TODO), count=1)
    (project / TODO).write_text(text.replace("- ⏳ T", "- 🔄 T", 1), "utf-8")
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
