"""The blog and its list."""

import contextlib
import re
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

# SEAM The demo's project: a session-protocol blog, and the edits that an agent would make to it.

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


# SEAM The code of the demo's blog, so that each task leaves a change that is worth reading.

VIEWS = "src/blog.py"


class Feature(NamedTuple):
    """A view that starts as a stub in VIEWS, and the module that its task adds."""

    view: str
    call: str
    module: str
    source: str


FEATURES = {
    "T1.2": Feature(
        "article(request, slug)",
        "articles.find(slug)",
        "articles",
        'def find(slug):\n    row = db.one("posts", slug=slug)\n    if not row or row.is_draft:\n'
        "        raise NotFound(slug)\n    return row\n",
    ),
    "T1.3": Feature(
        "older(request, cursor)",
        "paging.after(cursor)",
        "paging",
        "PAGE = 20\n\n\ndef after(cursor):\n    rows = db.before(cursor, PAGE + 1)\n"
        "    more = len(rows) > PAGE\n    return rows[:PAGE], more\n",
    ),
    "T1.4": Feature(
        "preview(request)",
        "editor.html(request.body)",
        "editor",
        "def html(text):\n    # Readers' browsers run this.\n    return sanitize(markdown(text))\n",
    ),
    "T1.5": Feature(
        "tag(request, name)",
        "tags.posts(name)",
        "tags",
        'def posts(name):\n    return db.all("posts", tag=name)\n\n\ndef by_month(posts):\n'
        "    months = {}\n    for post in posts:\n        key = post.date[:7]\n"
        "        months.setdefault(key, [])\n        months[key].append(post)\n    return months\n",
    ),
    "T1.6": Feature(
        "rss(request)",
        "feed.latest()",
        "feed",
        'def latest(count=10):\n    posts = db.all("posts")[:count]\n    return render("rss.xml", posts)\n',
    ),
    "T2.1": Feature(
        "comment(request, post)",
        "comments.add(post, request)",
        "comments",
        "def add(post, request):\n    text = request.body.strip()\n    if not text:\n"
        '        raise Invalid("empty")\n    return db.add(post, text)\n',
    ),
    "T2.2": Feature(
        "thread(request, root)",
        "threads.under(root)",
        "threads",
        "def under(root, depth=0):\n    for reply in db.replies(root):\n        yield depth, reply\n"
        "        yield from under(reply, depth + 1)\n",
    ),
    "T2.3": Feature(
        "queue(request)",
        "moderation.waiting()",
        "moderation",
        'def waiting():\n    return db.all("comments", seen=False)\n',
    ),
    "T3.1": Feature(
        "find(request, words)",
        "search.matches(words)",
        "search",
        'def matches(words):\n    terms = words.lower().split()\n    hits = db.match("posts", terms)\n'
        "    return sorted(hits, key=score)\n",
    ),
    "T3.2": Feature(
        "health(request)",
        "deploy.status()",
        "deploy",
        'def status():\n    return {"ok": db.ping()}\n',
    ),
}


def write_stubs(project: Path) -> None:
    (project / VIEWS).parent.mkdir(exist_ok=True)
    (project / VIEWS).write_text("\n\n".join(map(_stub, FEATURES.values())), "utf-8")


def write_module(project: Path, task_id: str) -> None:
    """The first half of a task's work."""
    module, source = FEATURES[task_id][2:] if task_id in FEATURES else (task_id, f"# {task_id}\n")
    (project / "src").mkdir(exist_ok=True)
    (project / "src" / f"{module}.py").write_text(source, "utf-8")


def fill_stub(project: Path, task_id: str) -> None:
    views = project / VIEWS
    if (feature := FEATURES.get(task_id)) and views.is_file():
        done = f"@route\ndef {feature.view}:\n    return {feature.call}\n"
        views.write_text(views.read_text("utf-8").replace(_stub(feature), done), "utf-8")


def _stub(feature: Feature) -> str:
    return f"@route\ndef {feature.view}:\n    raise NotImplementedError\n"


# SEAM The simulated agent's hand on its task list, whose marks are emoji or checkboxes.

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
        self._project, self.path = project, project / TODO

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
        mark_milestones(self._project)

    def _lines(self) -> list[str]:
        return read(self.path).split("\n")
