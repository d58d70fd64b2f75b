"""What each commit holds, and what `commit` asks about or refuses."""

import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.committed import Repo
from tests.support.projects import cli
from tests.support.worked import files_in

TOKEN = "ghp_" + "a1" * 15


@pytest.fixture
def repo(project):
    return Repo(project, {"CHANGES.md": "# Changes\n"})


def three_tasks(repo):
    repo.task("T1", "echo one >> app.py; echo '- one' >> CHANGES.md", said="Added one.")
    repo.task("T2", "echo two >> app.py; echo '- two' >> CHANGES.md")
    repo.task("T3", "echo 3 > three.py; chmod +x three.py; echo '- three' >> CHANGES.md")


def verdicts(repo):
    report = json.loads(cli("report", "--json", "-C", repo.project).stdout)
    return [task["verdict"] for task in report["tasks_done"]]


def test_a_night_that_began_clean_ends_clean_with_its_saves_last(repo):
    repo.task("T1", "echo one >> app.py; ln -s app.py link; rm CHANGES.md", said="Added one.")
    repo.stretch("echo saved > NOTES.md", owner="save")
    repo.task("T2", "mkdir CHANGES.md; echo 2 > 'CHANGES.md/:(odd) \"名\".md'")
    assert repo.commit().exit_code == 0
    assert repo.subjects() == ["Post model", "Feed", "Save the progress notes"]
    assert repo.git("log", "-1", "--format=%b", "HEAD~2").strip() == "Added one."
    assert (repo.status(), verdicts(repo)) == ([], ["committed"] * 2)
    assert "Nothing is left" in repo.commit().output


def test_any_order_gives_the_lines_their_true_places_and_leaves_the_users(repo):
    repo.shell("sed -i 1imine app.py; echo mine > draft.md")
    three_tasks(repo)
    assert repo.commit("T3", "T1", "--branch", "night").exit_code == 0
    assert (repo.git("branch", "--show-current"), repo.subjects()) == ("night\n", ["Post model", "Search"])
    assert repo.changed_lines("HEAD~", "HEAD") == ["+- three", "-- [ ] T3 Search", "+- [x] T3 Search", "+3"]
    assert repo.commit().exit_code == 0
    assert (repo.status(), repo.changed_lines("HEAD")) == ([" M app.py", "?? draft.md"], ["+mine"])


def test_it_shows_what_it_will_do_and_a_no_commits_nothing(repo):
    three_tasks(repo)
    result = repo.commit("--branch", "night", input="n\n")
    assert all(
        it in result.output for it in (repo.project.name, "new branch night", "Post model", "three.py")
    )
    assert (result.exit_code, repo.subjects(), repo.git("branch")) == (1, [], "* main\n")


def test_what_the_user_staged_stays_staged_and_nothing_else_is(repo):
    repo.shell("sed -i 1istaged app.py; echo new > new.py; git add -A; sed -i 5iunstaged app.py")
    three_tasks(repo)
    repo.shell("git add -N three.py")
    assert repo.commit().exit_code == 0
    assert (repo.changed_lines("--cached"), repo.changed_lines()) == (["+staged", "+new"], ["+unstaged"])


def test_work_that_the_agent_staged_is_not_staged_twice(repo):
    repo.task("T1", "echo one >> app.py")
    repo.task("T2", "sed -i s/^one/two/ app.py; git add -A")
    assert repo.commit("T1").exit_code == 0
    assert repo.changed_lines("--", "app.py") == []
    assert repo.commit().exit_code == 0
    assert repo.status() == []


@pytest.mark.parametrize("name", ["app.py", "new.py"])
@pytest.mark.parametrize("further", ["s/^draft/final/", "/^draft/d"])
def test_what_the_agent_staged_and_then_edited_further_gives_way(repo, name, further):
    repo.task("T1", f"printf 'one\\ndraft\\n' >> {name}; git add -A; sed -i {further} {name}")
    repo.task("T2", f"echo two >> {name}")
    assert repo.commit("T1").exit_code == 0
    assert repo.changed_lines("--cached") == []


def test_a_line_that_only_the_index_has_stays_staged(repo):
    repo.shell(
        "sed -i 1istaged app.py; git add app.py; sed -i 1d app.py; find .git/objects | xargs touch -d -1hour"
    )
    repo.task("T1", "echo one >> app.py")
    assert repo.commit().exit_code == 0
    assert repo.changed_lines("--cached") == ["+staged"]


def test_a_parked_tasks_question_goes_with_the_saves_and_its_work_does_not(repo):
    repo.task("T1", "echo one >> app.py")
    repo.shell("echo half > half.py; sed -i 's/. . T2 Feed/[!] T2 Feed\\n  Needs you: Which?/' TODO.md")
    repo.run.turn("T2", ticked=[]).add("parked", why="question", **repo.run.about("T2"))
    assert repo.commit().exit_code == 0
    assert (repo.subjects(), repo.status()) == (["Post model", "Save the progress notes"], ["?? half.py"])


@pytest.mark.parametrize(
    "first, second",
    [
        ("echo one >> app.py", "sed -i s/^one/two/ app.py"),
        ("echo one >> app.py", "sed -i /^one/d app.py"),
        ("echo one > new.py", "echo two >> new.py"),
        ("echo one > new.py", "mv new.py moved.py"),
        ("rm app.py", "mkdir app.py; echo x > app.py/x"),
    ],
)
def test_a_task_that_needs_another_is_refused_and_names_it(repo, first, second):
    repo.task("T1", first)
    repo.task("T2", second)
    result = repo.commit("T2", "--branch", "night")
    assert (result.exit_code, repo.subjects(), repo.git("branch")) == (1, [], "* main\n")
    assert "T2 needs T1" in result.output
    assert repo.commit("T1").exit_code == repo.commit("T2").exit_code == 0
    assert repo.status() == []


def test_a_task_that_changed_the_users_own_lines_asks_before_it_takes_them(repo):
    repo.shell("echo mine >> app.py")
    repo.task("T1", "sed -i s/^mine/ours/ app.py")
    assert "your own uncommitted edits of app.py" in repo.commit().output
    assert repo.subjects() == []
    assert repo.commit(input="y\ny\n").exit_code == 0
    assert repo.status() == []


def test_a_list_that_git_does_not_have_holds_up_no_task(repo):
    repo.shell("git rm -q --cached TODO.md; git commit -qm untrack")
    repo.task("T1", "echo one >> app.py")
    assert "TODO.md stay uncommitted" in repo.commit().output
    assert repo.status() == ["?? TODO.md"]


def test_a_save_that_a_task_builds_on_comes_with_it(repo):
    repo.task("T1", "echo one >> app.py")
    repo.stretch("echo 'next: T2' >> CHANGES.md", owner="save")
    repo.task("T2", "sed -i s/T2/T3/ CHANGES.md")
    assert repo.commit().exit_code == 0
    assert repo.status() == []


@pytest.mark.parametrize("certainty", ["mixed", "doubtful"])
def test_a_file_that_may_be_someone_elses_is_asked_about(repo, certainty):
    repo.task("T1", "echo one >> app.py")
    key = repo.run.about("T1")["key"]
    repo.stretch("echo both > both.py", owner="task", keys=[key], certainty=certainty)
    assert "may not be the agent's alone: both.py" in repo.commit().output
    assert repo.status() == ["?? both.py"]
    assert "both.py" in repo.commit("T1", input="y\ny\n").output
    assert repo.status() == []


@pytest.mark.parametrize(
    "name, text", [(".env", "A=1"), ("deploy/id_rsa", "x"), ("app.py", f"key = '{TOKEN}'")]
)
def test_a_secret_goes_in_only_after_a_yes_to_its_name(repo, name, text):
    repo.task("T1", f'mkdir deploy; echo "{text}" >> {name}; echo A= > .env.example')
    repo.task("T2", f"echo more >> {name}")
    assert f"looks like a secret: {name}" in repo.commit().output
    assert repo.git("diff", "--name-only", "HEAD~2", "HEAD").split() == [".env.example", "TODO.md"]
    assert repo.commit("T1", "T2", "--include", name).exit_code == 0
    assert repo.status() == []


def test_ignored_files_and_other_repositories_stay_out(repo):
    repo.task("T1", "echo log > out.log; mkdir lib; echo x > lib/x; echo one >> app.py")
    repo.shell("echo '*.log' > .git/info/exclude; git init -q lib")
    assert repo.commit().exit_code == 0
    assert repo.git("diff", "--name-only", "HEAD~", "HEAD").split() == ["TODO.md", "app.py"]


def test_what_the_user_has_thrown_away_is_not_brought_back(repo):
    repo.task("T1", "echo junk > junk.py; echo one >> app.py")
    repo.shell("rm junk.py")
    assert "no longer has that change: junk.py" in repo.commit().output
    assert repo.status() == []


@pytest.mark.parametrize("script", ["git commit -qam agent", "git add -p <<< $'n\\ny'; git commit -qm agent"])
def test_what_the_agent_committed_shows_as_committed_and_is_not_committed_again(repo, script):
    repo.shell("sed -i 1imine app.py")
    repo.task("T1", f"echo one >> app.py; {script}")
    repo.run.add("commit", hash=repo.git("rev-parse", "HEAD").strip(), subject="agent")
    repo.task("T2", f"sed -i /^one/d app.py; {script.replace('-p', 'TODO.md; git add -p app.py')}")
    repo.task("T3", "echo 3 > three.py")
    assert verdicts(repo) == ["committed", "committed", None]
    head = repo.git("rev-parse", "HEAD").strip()
    assert repo.commit().exit_code == 0
    assert [it for it in repo.changed_lines(head, "HEAD") if "T" not in it] == ["+3"]


def test_a_commit_that_was_reset_can_be_made_again_and_one_that_was_amended_is_not(repo):
    repo.shell("sed -i 1imine app.py")
    repo.task("T1", "echo one >> app.py")
    repo.task("T2", "sed -i /^one/d app.py")
    repo.commit("T1")
    repo.shell("git reset -q HEAD~")
    repo.commit("T1")
    repo.shell("git commit -q --amend -m Reworded")
    repo.commit("T2")
    assert "Nothing is left" in repo.commit("T1").output
    assert repo.subjects() == ["Reworded", "Feed"]


@pytest.mark.parametrize(
    "script, arguments, reason",
    [
        ("git rev-parse HEAD > .git/MERGE_HEAD", (), "a git merge is under way"),
        ("mkdir .git/rebase-merge", (), "a git rebase is under way"),
        ("git branch night", ("--branch", "night"), "already a branch night"),
        ("true", ("--branch", "a..b"), "does not allow a..b"),
        ("true", ("--branch=-f",), "does not allow -f"),
        ("true", ("T9",), "T9"),
    ],
)
def test_what_stands_in_the_way_is_named(repo, script, arguments, reason):
    three_tasks(repo)
    repo.shell(script)
    result = repo.commit(*arguments)
    assert (result.exit_code, repo.subjects()) == (1, [])
    assert reason in result.output


def test_an_undone_task_is_not_committed(repo):
    three_tasks(repo)
    repo.run.end()
    assert cli("undo", "T2", "--yes", "-C", repo.project).exit_code == 0
    assert "T2 is undone" in repo.commit("T2").output
    repo.commit()
    assert (repo.subjects(), repo.status()) == (["Post model", "Search"], [])


@pytest.mark.parametrize("is_redone", [True, False])
def test_a_task_that_came_back_after_an_undo_is_committed_as_it_stands(repo, is_redone):
    three_tasks(repo)
    repo.run.end()
    assert cli("undo", "T2", "--yes", "-C", repo.project).exit_code == 0
    if is_redone:
        assert cli("undo", "--redo", "--yes", "-C", repo.project).exit_code == 0
    else:
        repo.begin("run-2")
        repo.task("T2", "echo better >> app.py")
    assert repo.commit().exit_code == 0
    assert (sorted(repo.subjects()), repo.status()) == (["Feed", "Post model", "Search"], [])


def test_outside_text_gives_git_no_orders(project):
    repo = Repo(project, {"TODO.md": "- [ ] T1 fixup! [skip ci] $(touch x) \x1b[31mred\n"})
    said = f"# Done\nUsed {TOKEN}\n---\ndiff --git a/x b/x\n\nSigned-off-by: Boss <b@example.com>"
    repo.task("T1", "echo one >> app.py", said=said)
    repo.commit()
    assert repo.git("log", "-1", "--format=%B%(trailers)").strip().splitlines() == [
        "fixup (skip ci) $(touch x) red",
        *(
            "",
            "# Done",
            "Used •••",
            "> ---",
            "> diff --git a/x b/x",
            "",
            "> Signed-off-by: Boss <b@example.com>",
        ),
    ]


_EDITS = st.lists(
    st.tuples(st.sampled_from("aaacd"), st.sampled_from(["app.py", "new.py"]), st.integers(0, 12)),
    min_size=1,
    max_size=2,
)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(_EDITS, _EDITS, st.booleans()), min_size=2, max_size=4), st.permutations(range(4)))
def test_any_allowed_subset_changes_no_working_file_and_holds_nothing_of_the_users(rounds, order):
    """Before each task the user edits too, and may stage it. Every line says who wrote it."""
    with tempfile.TemporaryDirectory() as folder:
        repo = Repo(Path(folder).resolve(), {"app.py": "".join(f"first {it}\n" for it in range(12))})
        deleted_by_user = set()

        def make(edits, writer):
            for place, (kind, name, at) in enumerate(edits):
                file = repo.project / name
                lines = file.read_text().splitlines(True) if file.exists() else []
                span = slice(at := at % (len(lines) + 1), at + (kind != "a"))
                deleted_by_user.update(lines[span] if writer.startswith("mine") else ())
                lines[span] = [f"{writer} {place}\n"] * (kind != "d")
                file.write_text("".join(lines))

        repo.begin()
        for number, (users, agents, is_staged) in enumerate(rounds, 1):
            make(users, f"mine{number}")
            repo.shell("git add app.py" if is_staged else "true")
            repo.run.by_the_user()
            make(agents, f"T{number}")
            repo.run.tick(f"T{number}")
            repo.run.turn(f"T{number}")
        working, staged = (
            files_in(repo.project),
            [it for it in repo.changed_lines("--cached") if "mine" in it],
        )
        for name in (f"T{it + 1}" for it in order if it < len(rounds)):
            head = repo.git("rev-parse", "HEAD").strip()
            result, lines = repo.commit(name), repo.changed_lines(head, "HEAD")
            assert (result.exit_code == 0) == (f"+- [x] {name}" in "\n".join(lines)), result.output
            assert all(name in it for it in lines if it.startswith("+"))
            assert deleted_by_user.isdisjoint(f"{it[1:]}\n" for it in lines if it.startswith("-"))
        assert files_in(repo.project) == working
        assert set(staged) <= set(repo.changed_lines("--cached"))
