"""Verdicts, comments and marks; the message that sends work back; and what the agent is told of an undo."""

import time

import pytest

from sessionwatch import state
from sessionwatch.changes import revising, untold
from sessionwatch.changes.kept import KeptRequests
from sessionwatch.changes.selection import select
from sessionwatch.changes.verdicts import (
    Comment,
    Review,
    load_review,
    set_comments,
    set_reviewed,
    set_verdict,
)
from sessionwatch.journal.records import Verdict
from sessionwatch.model.actions import Action, Steer
from sessionwatch.model.orders import Request
from sessionwatch.model.text import Refusal
from sessionwatch.tasks.reader import ProgressReader
from tests.support.committed import Repo
from tests.support.projects import cli, write
from tests.support.worked import states_in


@pytest.fixture
def repo(project):
    repo = Repo(project)
    repo.task("T1", "echo one >> app.py")
    repo.task("T2", "echo two > two.py")
    repo.run.end()
    return repo


def message(repo, *comments):
    shown = ProgressReader(repo.project).read(time.time())
    return revising.revision(select(repo.project, "T1"), comments, shown, "en")


def test_each_is_stored_as_it_is_made_and_only_for_its_own_task(repo):
    first, comment = select(repo.project, "T1"), Comment("why?", "app.py", 31, 31, code="one")
    set_comments(first, [comment])
    set_reviewed(first, "app.py", "abc")
    set_reviewed(first, "TODO.md", "def")
    set_reviewed(first, "TODO.md", None)
    set_verdict(first, Verdict.KEPT)
    assert load_review(first) == Review(Verdict.KEPT, (comment,), {"app.py": "abc"})
    assert load_review(select(repo.project, "T2")) == Review()
    set_verdict(first, None)
    assert load_review(first).verdict is None


def test_the_message_numbers_its_points_and_quotes_the_code_as_code(repo):
    token = "ghp_" + "a1" * 15
    text, request = message(
        repo,
        Comment("Use the pager.", "app.py", 3, 4, code="for post in `all`:\n    \x1b[2Jshow(post)"),
        Comment("Keep\nthis.", "old.py", 7, 7, is_removed_side=True, code=f"key = '{token}'"),
        Comment("Add a test."),
    )
    opening, *points = text.split("\n")
    assert points == [
        "1. `app.py:3-4`, at `` for post in `all`: ⏎ show(post) ``: Use the pager.",
        "2. `old.py:7`, where you removed `key = '•••'`: Keep this.",
        "3. Add a test.",
    ]
    assert ("T1 (line 3 of TODO.md)" in opening, "Post model" in text) == (True, False)
    assert request.text == " ".join(points)


def test_quotes_give_way_before_the_users_words_do(repo):
    comments = [Comment("Mend this.", "app.py", line, line, code="x" * 500) for line in range(1, 31)]
    assert message(repo, *comments).text.count("Mend this.") == 30
    with pytest.raises(Refusal, match="one message holds 3500"):
        message(repo, Comment("word " * 800))
    with pytest.raises(Refusal, match="write a comment first"):
        message(repo, Comment(" \n"))


def test_with_no_agent_the_task_is_open_again_and_the_comment_waits(repo):
    set_comments(select(repo.project, "T1"), [Comment("sent with it")])
    result = cli("revise", "t1", "needs a resume", "-C", repo.project)
    assert (result.exit_code, "T1 Post model" in result.output, "will get it" in result.output) == (
        0,
        True,
        True,
    )
    assert (states_in(repo.project)["T1"], states_in(repo.project)["T2"]) == ("open", "done")
    assert (repo.project / "app.py").read_text().endswith("one\n")
    kept = KeptRequests(repo.project).take(has_run=False)
    assert (kept.text, revising.sent_back(repo.project)) == ("1. needs a resume", {kept.task})
    assert load_review(select(repo.project, "T1")).verdict is Verdict.SENT_BACK
    assert repo.commit().exit_code == 0
    assert repo.subjects() == ["Feed"]


@pytest.mark.parametrize(
    "second_task, second_round, subjects",
    [
        ("echo two > two.py", "sed -i s/^one/uno/ app.py", ["Post model", "Feed"]),
        ("echo two > two.py", "sed -i s/two/dos/ two.py", ["Feed", "Post model"]),
        ("sed -i /^one/d app.py", "echo one >> app.py", ["Post model", "Feed", "Post model"]),
        ("sed -i s/^one/two/ app.py", "sed -i s/^two/dos/ app.py", ["Post model", "Feed", "Post model"]),
    ],
)
def test_a_task_is_the_sum_of_its_rounds(project, second_task, second_round, subjects):
    repo = Repo(project)
    repo.task("T1", "echo one >> app.py")
    repo.task("T2", second_task)
    repo.run.end()
    assert cli("revise", "T1", "again", "-C", project).exit_code == 0
    repo.shell("sed -i '/T1/a\\  Review: again' TODO.md")
    repo.begin("run-2")
    repo.task("T1", f"{second_round}; sed -i /Review/d TODO.md")
    selection = select(project, "T1")
    assert (len(selection.changes), revising.new_since_sent_back(selection)) == (2, selection.changes[1:])
    assert revising.sent_back(project) == set()
    assert repo.commit().exit_code == 0
    assert (repo.subjects(), repo.status()) == (subjects, [])


@pytest.mark.parametrize("drop, mark", [(False, "Open task T1"), (True, "Cancel task T1")])
def test_the_agent_is_shown_the_patch_that_it_is_to_take_out(repo, drop, mark):
    shown = ProgressReader(repo.project).read(time.time())
    text = revising.take_out(select(repo.project, "T1"), shown, "en", drop=drop).text
    with open(text.partition("The patch ")[2].partition(" shows")[0]) as patch:
        assert "+one" in patch.read()
    assert mark in text


def test_with_no_agent_nothing_is_kept_that_would_take_work_out_later(repo):
    result = cli("undo", "T1", "--by-agent", "--yes", "-C", repo.project)
    assert (result.exit_code, KeptRequests(repo.project).take(has_run=True)) == (1, None)


def test_worktrees_share_the_notes_that_are_not_about_one_folders_files(repo, tmp_path):
    repo.git("worktree", "add", "-q", str(tree := tmp_path.resolve() / "tree"))
    first, other = KeptRequests(repo.project), KeptRequests(tree)
    first.keep(Request(Action.NOTE, "comment", steer=Steer.REVISE, task=1))
    first.keep(Request(Action.NOTE, "for any", steer=Steer.ANSWER, task=1))
    other.keep(Request(Action.NOTE, "for the tree", steer=Steer.ANSWER, task=1))
    assert other.take(has_run=False).text == "for any"
    assert (first.take(has_run=False).text, first.take(has_run=False)) == ("comment", None)
    repo.git("worktree", "remove", str(tree))
    assert first.take(has_run=False).text == "for the tree"


@pytest.mark.parametrize("arguments", [("task", "skip", "1"), ("task", "next", "1"), ("answer", "1", "yes")])
def test_a_lists_id_wins_over_a_number_in_the_report(project, arguments):
    repo = Repo(project, {"TODO.md": "- [ ] T1 Post model\n"})
    repo.task("T1", "true")
    repo.run.end()
    write(project / "TODO.md", "- [ ] 1. Roof\n- [ ] 2. Walls\n- [ ] T1 Post model\n")
    assert "Roof" in cli(*arguments, "-C", project).output
    write(project / "TODO.md", "- [ ] Roof\n- [ ] T1 Post model\n")
    assert "Task: T1 Post model" in cli(*arguments, "-C", project).output


def test_the_news_of_an_undone_turn_lies_ready_for_the_next_prompt_until_it_is_redone(project):
    untold.add_untold_turn(project, 3, "tidy the logging", is_undone=True)
    untold.add_untold(project, [(3, "T3")], is_undone=True)
    words = untold.words_for(untold.untold(project), "en")
    assert state.load(untold.untold_file(project))["project"] == str(project)
    assert all(it in words for it in ("From sessionwatch", "“tidy the logging”", "T3"))
    untold.add_untold_turn(project, 3, "tidy the logging", is_undone=False)
    assert "tidy" not in untold.take_news(project, untold.ANY_AGENT)


def test_a_redo_withdraws_what_the_agent_was_still_to_be_asked_or_told(project):
    kept = KeptRequests(project)
    for steer, key in ((Steer.DROP, 1), (Steer.DROP, 2), (Steer.ANSWER, 1)):
        kept.keep(Request(Action.NOTE, steer=steer, task=key))
    kept.withdraw([1])
    assert (kept.waiting(Steer.DROP), kept.waiting(Steer.ANSWER)) == ({2}, {1})
    untold.add_untold(project, [(1, "T1")], is_undone=True, is_shelf=True)
    assert "kept for later: T1" in str(*untold.untold(project))
    untold.add_untold(project, [(1, "T1"), (2, "T2")], is_undone=False, is_shelf=True)
    assert untold.untold(project) == ()
