from dataclasses import replace
from datetime import datetime

import pytest

from sessionwatch.model.agent import Conversation, EventKind, Failure, ToolCall
from sessionwatch.model.decoding import MASK, decode, mask_command
from sessionwatch.model.run import parse_percent, parse_span, parse_time_of_day
from sessionwatch.model.saving import changes_something, is_bookkeeping
from sessionwatch.model.task_keys import SeenTasks, compare
from sessionwatch.model.tasks import Task, TaskState
from sessionwatch.model.text import Refusal
from sessionwatch.monitor.advice import advise, band_advice
from tests.support.snapshots import TALKED, TODO, checklist, events, snapshot

OPEN, DONE, BLOCKED = TaskState.OPEN, TaskState.DONE, TaskState.BLOCKED


def listing(*tasks, **fields):
    return replace(checklist(0, 0), tasks=tasks, **fields)


def with_list(document, *percents):
    seen = snapshot(*percents)
    return seen._replace(progress=replace(seen.progress, todo=document))


@pytest.mark.parametrize(
    ("command", "is_books", "changes"),
    [
        ("git add -A && git commit -m 'x; rm > y' 2>&1", True, False),
        ('git commit -m "$(cat <<\'EOF\'\nFix "it"; make\nEOF\n)"', True, False),
        ("sed -i s/a/b/ docs/todolist.md", True, False),
        ("grep -r token src | head", False, False),
        ("git commit -am x && make", False, True),
        ("python gen.py > src/api.py && git add src docs/todolist.md", False, True),
        ("python - <<EOF\nopen('docs/todolist.md', 'a')\nEOF", True, False),
        ("git checkout .", False, True),
        ("echo x > src/a.py", False, True),
    ],
)
def test_which_commands_are_work(command, is_books, changes):
    call = ToolCall(0, 0, command=command)
    assert (is_bookkeeping(call, [TODO]), changes_something(call, [TODO])) == (is_books, changes)


@pytest.mark.parametrize(
    ("before", "after", "ticked"),
    [
        ("a b", "b a", ""),
        ("a b", "c A b", "a"),
        ("A b", "B c", "b"),
        ("A b", "a b", ""),
        ("A b", "Z b", ""),
        ("a b", "Z b", "z"),
        ("a b", "b c", ""),
    ],
)
def test_tasks_go_by_who_they_are(before, after, ticked):
    def read(text):
        return listing(*(Task(it.lower(), DONE if it.isupper() else OPEN, 1) for it in text.split()))

    changes = compare(compare(SeenTasks(), read(before))[0], read(after))[1]
    assert "".join(it.title for it in changes.ticked) == ticked


@pytest.mark.parametrize(
    ("document", "reason", "action"),
    [
        (listing(Task("a", DONE, 1), Task("b", BLOCKED, 2)), "blocked", None),
        (listing(Task("a", OPEN, 1, children=(Task("b", DONE, 2),))), "unticked", "done"),
        (listing(Task("a", DONE, 1), is_partial=True), "uncounted", None),
    ],
)
def test_continue_is_not_advised_with_no_task_to_take(document, reason, action):
    assert advise(with_list(document))[::2][:2] == (reason, action)


def test_a_short_week_names_a_task():
    tasks = listing(
        Task("Schema", OPEN, 1, hours=5),
        Task("Typo", OPEN, 2, hours=0.5),
        Task("API", OPEN, 3, hours=0.1, waits_for=("Schema",)),
        Task("Screen", OPEN, 4, waits_for=("API",)),
        Task("Changelog", OPEN, 5, waits_for=("Typo",)),
    )
    said = [str(band_advice(with_list(tasks, 10, 10, used))[0].text) for used in (75, 90)]
    assert said == [
        "7d is running low: small tasks only. For example: Typo",
        "7d is nearly used up: urgent tasks only. For example: Schema",
    ]


def test_a_failed_turn_is_named_and_an_outdated_ctx_is_not():
    assert "529" in str(advise(snapshot(conversation=TALKED._replace(failure=Failure("529")))).text)
    assert band_advice(snapshot(90, conversation=Conversation(events(EventKind.COMPACTION)))) == []


def test_bounds_as_people_type_them():
    now = datetime(2027, 1, 1, 23, 0).timestamp()
    assert [parse_time_of_day(it, now) - now for it in ("23:30", "7：00", "23:00")] == [
        1800,
        8 * 3600,
        86_400,
    ]
    assert [parse_span(it) for it in ("8h", "1h 30m", "1.5H", "45min")] == [28_800, 5400, 5400, 2700]
    assert parse_percent("60%") == 60


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        (parse_span, "8"),
        (parse_span, "0h"),
        (parse_percent, "101"),
        (lambda it: parse_time_of_day(it, 0), "24:00"),
    ],
)
def test_a_bound_that_cannot_be_read_is_named(parse, text):
    with pytest.raises(Refusal, match=f"^{text} is not"):
        parse(text)


@pytest.mark.parametrize(
    "command",
    [
        "PGPASSWORD=hunter2 psql",
        "deploy --token hunter2",
        "curl -u admin:hunter2 x",
        "docker login -u me -p hunter2",
        "DB_PASS=hunter2 MYSQL_PWD=hunter2 make test",
        "DATABASE_URL=postgres://app:hunter2@db/test pytest",
        "REDIS=redis://:hunter2@cache pytest",
        "curl -H 'X-Api-Key: hunter2' x",
        "mysql -u root -phunter2 test",
        "sshpass -p hunter2 ssh ci",
        "check --db-password hunter2",
        "PASSWORD='hunter2 hunter2' make",
    ],
)
def test_a_password_in_a_command_is_masked(command):
    assert mask_command(command) == command.replace("hunter2 hunter2", MASK).replace("hunter2", MASK)


@pytest.mark.parametrize(
    "command",
    [
        'TOKEN="$TOKEN" pytest -p no:cacheprovider -k bypass=1',
        "curl http://localhost:8080/a@b",
        "mysql --port 3306 -p",
        "psql postgres://app:$PASSWORD@db",
    ],
)
def test_a_command_with_no_secret_is_left_as_it_is(command):
    assert mask_command(command) == command


@pytest.mark.parametrize("lines_before", [0, 40, 800])
@pytest.mark.parametrize(
    ("title", "encoding"), [("添加搜索功能", "gbk"), ("发布", "gbk"), ("It’s “done” – twice", "cp1252")]
)
def test_one_foreign_title_in_an_english_list(lines_before, title, encoding):
    text = "- [ ] Build a part of the thing\n" * lines_before + f"- [ ] {title}\n"
    assert decode(text.encode(encoding)) == (text, None)
