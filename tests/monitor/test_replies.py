import pytest

from sessionwatch.monitor.replies import question_in, unknown_task_ids


@pytest.mark.parametrize(
    "question",
    [
        "The users table must be dropped; should I go ahead?",
        "Let me know if the old endpoint can go.",
        "I’ll wait for your go-ahead.",
        "Awaiting confirmation before the force push.",
        "Say the word and I'll delete the bucket.",
        "Reply `yes` to run the migration on production.",
        "This needs your approval.",
        "If you agree, I'll drop the column.",
        "Once you confirm, the branch goes.",
        "Want me to push it",
        "I can either rewrite the history or revert.",
        "Postgres or SQLite?",
        "Delete `old.db`?",
        "需要删除 users 表，是否继续",
        "请确认后我再执行迁移。",
        "要不要把旧接口一起删掉",
        "这样改可以吗",
        "等你确认再推送。",
        "没问题的话我就强制推送。",
        "你希望用哪种方案？",
    ],
)
def test_a_question_is_found_wherever_it_stands(question):
    assert question_in(f"T3 is finished.\n\n{question}\n\nAll 41 tests pass.") == question


@pytest.mark.parametrize(
    "message",
    [
        "Two options:\n1. Keep the table\n2. Drop it",
        "**Option A**: keep it.\n**Option B**: drop it.",
        "方案 A：保留。\n方案 B：删除。",
        "```\nunclosed fence\nShall I drop it?",
        "Drop it?\n" + "Lots of detail. " * 9000,
    ],
)
def test_choices_and_awkward_messages_count(message):
    assert question_in(message)


@pytest.mark.parametrize(
    "message",
    [
        "",
        "T3 is finished and ticked. Next is T4.",
        "Added `user?.name` and `a ? b : c`, as in https://example.com/a?b=1.",
        "```python\nprint('Should I go on?')\n```\nThe tests pass.",
        "The parser now takes options from the file.",
        "已完成 T3，请求处理的测试全部通过。下一步是 T4。",
    ],
)
def test_a_plain_report_asks_nothing(message):
    assert question_in(message) is None


def test_a_short_question_comes_with_its_subject_and_a_long_one_is_cut():
    assert question_in("Tests pass. The table must go. Shall I?") == "The table must go. Shall I?"
    assert len(question_in("very " * 900 + "sure?")) == 300


@pytest.mark.parametrize(
    ("message", "unknown"),
    [
        ("Finished T1.2 and T9.4.", ["T9.4"]),
        ("已完成T7.7，测试通过", ["T7.7"]),
        ("T9.4 is done; next is T9.5.", ["T9.4"]),
        ("Finished task 4.4.", ["4.4"]),
        ("Finished T1.2, T01.1 and so all of T1.", []),
        ("Done: upgraded to 3.11, UTF-8, V2.0 and src/T9.4/x.", []),
        ("There is no T9.4, so it is not done.", []),
        ("Done. I suggest T9.4 as a follow-up.", []),
    ],
)
def test_ids_that_are_in_no_file(message, unknown):
    assert unknown_task_ids(message, ["T1.1", "T1.2", "T2", "3.1"]) == unknown
