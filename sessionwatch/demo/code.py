"""The code of the demo's blog, so that each task leaves a change that is worth reading."""

from pathlib import Path
from typing import NamedTuple

VIEWS = "src/blog.py"


class Feature(NamedTuple):
    """A view that starts as a stub in VIEWS, and the module that its task adds."""

    view: str
    call: str
    module: str
    source: str
    flaw: str = ""
    """What the agent admits about its first try, which gives the user a reason to send it back."""
    revised: str = ""
    """The source after that."""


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
        'def matches(words):\n    terms = words.lower().split()\n    posts = db.all("posts")\n'
        "    hits = [p for p in posts if p.has(terms)]\n    return sorted(hits, key=score)\n",
        "It loads every post for each search.",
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


def feature_in(prompt: str) -> str | None:
    """The id of the feature whose module the prompt names."""
    return next((task_id for task_id, it in FEATURES.items() if it.module in prompt.lower()), None)


def write_stubs(project: Path) -> None:
    (project / VIEWS).parent.mkdir(exist_ok=True)
    (project / VIEWS).write_text("\n\n".join(map(_stub, FEATURES.values())), "utf-8")


def module_of(project: Path, task_id: str) -> Path:
    return project / "src" / f"{FEATURES[task_id].module if task_id in FEATURES else task_id}.py"


def write_module(project: Path, task_id: str, *, is_revised: bool = False) -> None:
    """The first half of a task's work."""
    source = f"# {task_id}\n"
    if feature := FEATURES.get(task_id):
        source = (is_revised and feature.revised) or feature.source
    (project / "src").mkdir(exist_ok=True)
    module_of(project, task_id).write_text(source, "utf-8")


def fill_stub(project: Path, task_id: str) -> None:
    views = project / VIEWS
    if (feature := FEATURES.get(task_id)) and views.is_file():
        done = f"@route\ndef {feature.view}:\n    return {feature.call}\n"
        views.write_text(views.read_text("utf-8").replace(_stub(feature), done), "utf-8")


def _stub(feature: Feature) -> str:
    return f"@route\ndef {feature.view}:\n    raise NotImplementedError\n"
