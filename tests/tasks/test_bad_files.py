"""Each bad file is one named problem, and the rest is still read."""

import os

import pytest

from sessionwatch.model.tasks import walk
from sessionwatch.tasks.files.source import MAX_BYTES, MAX_LINES, MAX_PROBLEMS
from tests.support.projects import cli

SPOILERS = {
    "pipe": os.mkfifo,
    "folder": os.mkdir,
    "device": lambda path: path.symlink_to(os.devnull),
    "does not exist": lambda path: path.symlink_to("gone"),
    "symbolic links": lambda path: path.symlink_to(path.name),
    "binary": lambda path: path.write_bytes(b"\x89PNG\0\0"),
    "5 MB": lambda path: path.write_bytes(b"x" * (MAX_BYTES + 1)),
    "300,000 lines": lambda path: path.write_bytes(b"\n" * (MAX_LINES + 1)),
}
TOKEN = "a1B2c3D4" * 5


@pytest.mark.parametrize("cause", SPOILERS)
@pytest.mark.parametrize("plan", ["PLAN.md", "SESSION_PROGRESS.md", "session/1/session_state.md"])
def test_a_file_that_cannot_be_read(project, plan, cause):
    project.write("TODO.md", "- [ ] a")
    (project.root / plan).parent.mkdir(parents=True, exist_ok=True)
    SPOILERS[cause](project.root / plan)
    [problem] = project.problems()
    assert problem.startswith(f"{plan}:1: ") and cause in problem
    assert project.read().todo.tally.total == 1


def test_a_file_without_permission(project, monkeypatch):
    project.write("TODO.md", "- [ ] a")

    def refuse(path, flags):
        raise PermissionError(13, "Permission denied")

    # Modes do not stop root, who runs the tests in most containers.
    with monkeypatch.context() as patch:
        patch.setattr(os, "open", refuse)
        assert project.problems() == ["TODO.md:1: Cannot be read: Permission denied"]


def test_a_named_file_that_is_missing(project):
    assert project.problems(todo=project.root / "gone.md") == ["gone.md:1: No such file"]


def test_a_damaged_byte_spoils_only_its_character(project):
    project.write("TODO.md", "- [x] 登录页面\n- [ ] 注销页面".encode()[:-1])
    assert [task.title for task in project.read().todo.tasks] == ["登录页面", "注销页\ufffd"]
    assert project.problems() == ["TODO.md:2: Some bytes are not valid UTF-8 text"]


def test_a_stray_nul_does_not_make_a_file_binary(project):
    assert len(project.tasks("- [ ] A task\n" * 20 + "- [ ] From a log\0")) == 21


UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-32"]
TITLES = {
    "Größe prüfen": "cp1252",
    "Réservation prête": "cp1252",
    "It’s “quoted” – twice": "cp1252",
    "写测试": "gbk",
    "修复 API 的 bug": "gbk",
}


@pytest.mark.parametrize("others", [0, 50])
@pytest.mark.parametrize("title", TITLES)
def test_every_documented_encoding_reads_alike(project, title, others):
    text = f"- [ ] {title}\r\n" + f"- [x] Some {title} too\r\n" * others
    for content in (*map(text.encode, [*UNICODE, TITLES[title]]), f"\ufeff{text}".encode("utf-16-be")):
        project.write("TODO.md", content)
        progress = project.read()
        assert (progress.todo.tasks[0].title, progress.problems) == (title, ())


@pytest.mark.parametrize(
    ("title", "encoding"),
    [("Tests für Login", "cp1252"), ("測試", "big5"), ("テスト", "shift_jis"), ("Тест", "cp1251")],
)
def test_a_wrong_guess_is_never_silent(project, title, encoding):
    project.write("TODO.md", f"- [x] {title}\n- [ ] Roof\n".encode(encoding))
    progress = project.read()
    assert progress.todo.tally[:2] == (2, 1)
    assert progress.todo.notices or progress.problems


def test_emoji_are_not_taken_for_western_letters(project):
    assert [task.state for task in project.tasks("- ✅ a\n- ⏳ b\n- 🔄 c")] == ["done", "open", "active"]


def test_tasks_past_the_deepest_level_are_still_shown(project):
    tree = project.tree("".join(f"{'  ' * level}- [ ] a\n" for level in range(1200)))
    assert len(list(walk(tree))) == tree[0].tally.total == 1200
    [problem] = project.problems()
    assert problem.startswith("TODO.md:65: Nested more than 64 levels")


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ("project: a: b\n---", "2: The header is not valid YAML: project: a: b"),
        ("a: 1\nb: " + "[" * 600 + "\n---", "3: The YAML is nested more than 64 levels"),
        ("project: " + "x" * 66_000 + "\n---", "1: The YAML header is larger than 64 kB"),
        ("project: a", "1: The YAML header has no closing ---"),
    ],
    ids=["broken", "deep", "large", "open"],
)
def test_a_bad_header(project, header, cause):
    project.write("SESSION_PROGRESS.md", f"---\n{header}\n\n## Plan\n- [ ] <!-- id:t_a dep:none --> a")
    [problem] = project.problems()
    assert cause in problem
    assert project.read().plan.tally.total == 1


def test_header_values_stay_small_clean_text(project):
    aliases = "".join(f"k{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))
    project.write("SESSION_PROGRESS.md", f'---\nproject: "\\e[31mno"\nk0: &a0 1.10\n{aliases}---\n')
    shown = project.sections()["Session"]
    assert shown[:2] == ["project: no", "k0: 1.10"]
    assert len("".join(shown)) < 500


def test_very_long_lines_are_read(project):
    pieces = ("*a", "[", "`", "<!--", "_ ", "1.", "✅", "-eyJ", "(2h", "|")
    assert len(project.tasks("".join(f"- [ ] a {piece * 50_000}\n" for piece in pieces))) == len(pieces)


def test_endless_problems_are_summed_up(project):
    project.write("TODO.md", "- [ ] T1 a\n" * 1001)
    assert project.problems()[MAX_PROBLEMS:] == ["TODO.md:202: 800 more problems from here on"]


@pytest.mark.parametrize(
    "secret",
    [
        f"sk-ant-api03-{TOKEN}",
        f"ghp_{TOKEN}",
        f"Bearer {TOKEN}",
        f"API_KEY={TOKEN}",
        f"**密码**：{TOKEN}",
        f"postgres://app:{TOKEN}@db/shop",
        f"-----BEGIN RSA {'PRIVATE'} KEY-----\n{TOKEN}\n{TOKEN}\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_a_secret_is_reported_and_masked(project, secret):
    project.write("TODO.md", f"- [ ] a\n- [ ] Use {secret}\n- [ ] last")
    progress = project.read()
    assert [problem.line for problem in progress.problems] == [2]
    assert TOKEN[:8] not in repr(progress)
    assert progress.todo.tasks[-1].line == 3 + secret.count("\n")


@pytest.mark.parametrize(
    "text",
    ["task-runner-with-a-long-name-v2", "token: read_from_the_environment", f"commit: {'3fa9' * 10}"],
)
def test_ordinary_text_is_no_secret(project, text):
    assert project.tasks(f"- [ ] {text}")[0].title == text


LONG = "word " * 72_000
MANY = "r_a," * 9000
HEADER = "---\nproject: x\n---\n"
SWOLLEN = {
    "one dep, repeated": f"## Plan\n- [ ] <!-- id:t_a --> {LONG}\n- [ ] <!-- id:t_b dep:{'t_a,' * 900} --> b",
    "many that wait": f"## Plan\n- [ ] <!-- id:t_a --> {LONG}\n" + "- [ ] <!-- id:t_b dep:t_a --> b\n" * 300,
    "a roadmap": f"- <!-- id:r_a status:idea --> {LONG}\n- <!-- id:r_b status:idea depends:{MANY} --> b",
    "one question": f"## Bench note\nNeeds you: {LONG}\n## Blockers\n- {LONG}",
    "many questions": "## Bench note\n" + "".join(f"- Needs you: thing {n}\n" for n in range(3000)),
    "receipts": "## Bench note\n" + "".join(f"- Acted on: n_{n:05}, it\n" for n in range(3000)),
    "next": f"## Next\n- {LONG}\n## Current Status\nNext: {LONG}\n" + "## Notes\n- a\n" * 3000,
    "details": f"## Plan\n- [ ] <!-- id:T1{'1' * 9000} --> a\n" + "  more\n" * 3000,
    "failures": "## Plan\n- [ ] <!-- id:t_a --> a\n## Failed Attempts\n"
    + "".join(f"- <!-- task:t_a --> try {n}\n" for n in range(3000)),
}


@pytest.mark.parametrize("kind", SWOLLEN)
@pytest.mark.parametrize("file", ["PLAN.md", "SESSION_PROGRESS.md", "session/1/session_state.md"])
def test_nothing_that_is_shown_grows_without_bound(project, file, kind):
    project.write(file, HEADER + SWOLLEN[kind])
    progress = project.read()
    plan, tasks = progress.plan, list(walk(progress.plan.tasks))
    lines = [line for section in plan.sections for line in section.lines]
    related = [texts for task in tasks for texts in (task.waits_for, task.failed_attempts)]
    texts = [plan.needs_you, plan.next_step, *lines, *(problem.message for problem in progress.problems)]
    texts += [*(task.label for task in tasks), *(text for each in related for text in each)]
    assert max(len(str(text)) for text in texts) < 2100
    assert len(lines) < 1100 and len(plan.acted_on) <= 200 and len(progress.problems) < 210
    assert all(len(each) <= 20 for each in related) and all(len(task.detail) <= 10_000 for task in tasks)


@pytest.mark.parametrize(
    "file", ["TODO.md", "PLAN.md", "SESSION_PROGRESS.md", "openspec/changes/a/b/tasks.md"]
)
def test_boxes_between_two_stray_fences_are_named(project, file):
    text = "## Plan\n- [x] a\n```\n- [ ] b\n\n- [ ] c\n```\n- [x] d\n```markdown\n- [ ] example\n```\n"
    project.write(file, text)
    [hidden] = project.read().work.hidden
    assert "fences on lines 3 and 7 are not counted (2)" in str(hidden.message)
    assert cli("check", "-C", project.root).output == f"{file}:4: {hidden.message}\n"


@pytest.mark.parametrize(
    "text",
    [
        "- [ ] T01 a\n  Waits for: T02\n- [ ] T02 b\n  Waits for: T01\n",
        "- [ ] T01 a (depends on T02)\n- [ ] T02 b (depends on T01)\n",
    ],
)
def test_tasks_that_wait_for_each_other_are_named(project, text):
    project.write("TODO.md", text)
    assert project.problems() == ["TODO.md:1: Circular dependency: T01 → T02 → T01"]
