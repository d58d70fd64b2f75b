"""Seeded: any text is read without a fault, and any tree reads back in every form."""

from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sessionwatch.model.text import clean_block

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)

CASES = sorted((Path(__file__).parents[1] / "cases").rglob("*.md"))
REAL_LINES = sorted({line for path in CASES for line in path.read_text("utf-8").split("\n")})
FRAGMENTS = [
    *"\n\n\n|#:：*`[]()✅⏳ \t-",
    "- [ ] ",
    "---\n",
    "```",
    "<!--",
    "-->",
    "T1.2",
    "2h",
    "dep:",
    "完成",
    "Status:",
]
FILES = {
    "generic": ["PLAN.md", "TODO.md"],
    "session-protocol": ["CLAUDE.md", "docs/process/session-protocol.md"],
    "track-session": ["SESSION_PROGRESS.md"],
    "session-memory": [f"session/1/{name}.md" for name in ("session_state", "handoff", "timeline", "files")],
}
noise = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=8).map("".join)
texts = st.lists(st.sampled_from(REAL_LINES) | noise, min_size=5, max_size=30).map("\n".join)


@seeded
@given(content=texts.map(str.encode) | st.binary(max_size=200))
def test_any_content_is_read_without_a_fault(project, content):
    for protocol, names in FILES.items():
        for name in names:
            project.write(name, content)
        progress = project.read(protocol=protocol)
        # The reader's last resort would report a fault against the project itself.
        assert progress.protocol == protocol
        assert all(problem.file != "." and str(problem.message) for problem in progress.problems)
        for document in progress.documents:
            assert 0 <= document.tally.done <= document.tally.total
            assert clean_block(document.text) == document.text


BOXES = {"open": "[ ]", "active": "[~]", "done": "[x]", "blocked": "[!]", "cancelled": "[-]"}
EMOJI = {"open": "⏳", "active": "🔄", "done": "✅", "blocked": "⛔", "cancelled": "🗑"}
WORDS = {
    "open": "待开始",
    "active": "in progress",
    "done": "已完成",
    "blocked": "阻塞",
    "cancelled": "cancelled",
}
LEGEND = "Legend: ✅ done / 🗑 cancelled\n\n"

titles = st.lists(
    st.sampled_from(["parse", "the", "登录", "API", "a/[id].ts", "页面", "v2"]), min_size=1, max_size=4
)
facts = st.tuples(titles.map(" ".join), st.sampled_from(list(BOXES)), st.sampled_from([None, 0.5, 2.0, 12.0]))
trees = st.recursive(st.just([]), lambda below: st.lists(st.tuples(facts, below), max_size=3), max_leaves=12)


def rows(tree, prefix="T"):
    for number, ((title, state, hours), children) in enumerate(tree, 1):
        yield prefix.count("."), f"{prefix}{number}", title, state, f"{hours:g}h" if hours else ""
        yield from rows(children, f"{prefix}{number}.")


def read_back(tasks):
    return [((task.title, task.state, task.hours), read_back(task.children)) for task in tasks]


def bracketed(hours, name=""):
    return f" ({name}{hours})" if hours else ""


FORMS = {
    "checkboxes": (
        "",
        lambda n, _, title, state, hours: f"{'  ' * n}- {BOXES[state]} {title}{bracketed(hours)}",
    ),
    "emoji": (
        LEGEND,
        lambda n, id, title, state, hours: (
            f"{'    ' * n}* {EMOJI[state]} **{id}** {title}{bracketed(hours, '预计 ')}"
        ),
    ),
    "dotted ids": (
        "",
        lambda _, id, title, state, hours: f"1. {BOXES[state]} {id} {title}{bracketed(hours)}",
    ),
    "words": ("", lambda _, id, title, state, hours: f"- {id} {title}{bracketed(hours)} - {WORDS[state]}"),
    "table": (
        "| ID | Task | Estimate | Status |\n|---|---|---|---|\n",
        lambda _, id, title, state, hours: f"| {id} | {title} | {hours} | {WORDS[state]} |",
    ),
    "headings": (
        "",
        lambda _, id, title, state, hours: f"### {id} {title}\n- 状态：{WORDS[state]}\n- 估时：{hours}\n",
    ),
}


@seeded
@given(tree=trees.filter(lambda tree: all(row[0] < 6 for row in rows(tree))))
def test_a_tree_reads_back_the_same_in_every_form(project, tree):
    for name, (opening, write) in FORMS.items():
        text = opening + "\n".join(write(*row) for row in rows(tree))
        assert read_back(project.tree(text)) == tree, f"{name}\n{text}"
