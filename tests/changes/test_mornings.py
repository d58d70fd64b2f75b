"""Undo, redo, commit and the user's own git commands, in the orders in which a morning mixes them."""

import pytest

from sessionwatch.changes.revising import take_out
from sessionwatch.changes.selection import select
from sessionwatch.changes.undoing.shelf import shelve
from sessionwatch.changes.verdicts import set_verdict
from sessionwatch.journal.history import history_of
from sessionwatch.journal.records import Verdict
from tests.support.committed import Repo
from tests.support.projects import cli, read_project
from tests.support.worked import APP, TODO, edit, undo


@pytest.fixture
def repo(project):
    return Repo(project)


def test_undo_unstages_the_tick_with_the_work_and_redo_stages_both(repo):
    repo.task("T1", "echo one >> app.py")
    repo.task("T2", "echo two >> app.py")
    repo.shell("git add -A")
    staged = repo.git("write-tree")
    undo(repo.project, "T1")
    assert repo.changed_lines("--cached") == ["-- [ ] T2 Feed", "+- [x] T2 Feed", "+two"]
    undo(repo.project, "--redo")
    assert repo.git("write-tree") == staged


@pytest.mark.parametrize("flags", [(), ("--drop",)])
def test_what_the_user_staged_of_the_list_stays(repo, flags):
    repo.shell("echo '- [ ] T5 Mine' >> TODO.md; git add TODO.md")
    repo.task("T1", "echo one >> app.py")
    assert "staged in git" not in undo(repo.project, "T1", *flags)
    assert repo.changed_lines("--cached") == ["+- [ ] T5 Mine"]


def test_an_undo_that_cannot_unstage_a_filtered_file_ends_by_saying_so(repo):
    repo.shell("git config filter.up.clean 'tr a-z A-Z'; echo '*.txt filter=up' > .git/info/attributes")
    repo.task("T1", "echo one > one.txt; git add one.txt")
    assert "Undone in the files, but still staged in git: one.txt" in undo(repo.project, "T1")


def test_lines_return_to_their_places_whichever_is_redone_first(repo):
    repo.task("T1", "echo one >> app.py")
    repo.task("T2", "echo two >> app.py")
    for arguments in (["T2"], ["T1"], ["--redo", "T2"], ["--redo", "T1"]):
        undo(repo.project, *arguments)
    assert repo.changed_lines("app.py") == ["+one", "+two"]


def test_a_redo_names_the_undo_that_must_come_back_first(repo):
    repo.task("T1", "sed -i.old 's/line 3$/three/' app.py; rm app.py.old")
    repo.task("T2", "sed -i.old 's/three/drei/' app.py; rm app.py.old")
    undo(repo.project, "T2"), undo(repo.project, "T1")
    assert "it builds on T1 Post model" in undo(repo.project, "--redo", "T2", status=1)


@pytest.mark.parametrize("undos", [[["--drop"]], [[], ["--drop"]]])
def test_a_dropped_tasks_mark_is_committed_with_the_saves(repo, undos):
    repo.task("T1", "echo one >> app.py")
    repo.task("T2", "echo two >> app.py")
    for flags in undos:
        undo(repo.project, "T1", *flags)
    repo.commit()
    assert (repo.subjects(), repo.status()) == (["Feed", "Save the progress notes"], [])
    assert repo.changed_lines("HEAD~", "HEAD") == ["-- [ ] T1 Post model", "+- [-] T1 Post model"]
    assert "Nothing is left" in repo.commit().output


def test_the_rest_of_a_task_is_committed_after_a_stray_file_was_undone(repo):
    repo.task("T1", "echo one >> app.py; echo x > stray.py")
    undo(repo.project, "T1", "--only", "stray.py")
    repo.shell("echo x > stray.py")
    repo.commit("T1")
    assert (repo.subjects(), repo.status()) == (["Post model"], ["?? stray.py"])


def test_a_task_that_is_open_again_is_not_committed_for_a_file_that_stayed(repo):
    repo.task("T1", "echo one >> app.py; echo x > kept.py")
    undo(repo.project, "T1", "--except", "kept.py")
    assert "T1 is undone" in repo.commit("T1").output


def test_work_that_was_thrown_away_stays_out_when_the_file_has_been_edited_since(repo):
    repo.task("T1", "echo 'import wrong' >> app.py; echo 1 > one.py")
    repo.shell("git checkout app.py; echo mine >> app.py")
    assert "no longer has that change: app.py" in repo.commit().output
    assert repo.changed_lines() == ["+mine"]


def test_work_that_the_user_has_touched_up_is_committed(repo):
    repo.task("T1", "echo 'import wrong' >> app.py")
    repo.shell("git checkout app.py; echo 'import right' >> app.py")
    repo.commit()
    assert repo.changed_lines() == ["-import wrong", "+import right"]


def test_commits_that_were_reset_are_offered_again_but_not_those_of_another_branch(repo):
    repo.task("T1", "echo 1 > one.py")
    repo.task("T2", "echo 2 > two.py")
    repo.commit()
    repo.shell("git branch other; git reset HEAD~2")
    assert "Nothing is left" in repo.commit().output
    repo.shell("git branch -D other")
    repo.commit()
    assert (repo.subjects(), repo.status()) == (["Post model", "Feed"], [])


def test_commit_names_what_it_cannot_hold(repo):
    repo.shell("git init lib; echo 1 > lib/f")
    repo.task("T1", "echo 2 >> lib/f; dd if=/dev/zero of=big.bin bs=1 count=1 seek=25000000")
    said = repo.commit().output
    assert "another repository: lib/f" in said and "use git add: big.bin" in said


@pytest.mark.parametrize("flag", ["--skip-worktree", "--assume-unchanged"])
def test_a_file_that_git_was_told_to_overlook_stays_overlooked(repo, flag):
    repo.shell(f"git update-index {flag} app.py; echo private >> app.py")
    repo.task("T1", "echo one >> app.py")
    repo.commit()
    assert (repo.git("show", "--format=", "--name-only").split(), repo.status()) == (["TODO.md"], [])


@pytest.mark.parametrize("name", ["api/.env", "./api/.env", "{project}/api/.env"])
def test_a_file_that_was_left_out_can_be_included_later_by_any_of_its_names(repo, name):
    repo.task("T1", "mkdir api; echo A=1 > api/.env")
    repo.commit()
    repo.commit("T1", "--include", name.format(project=repo.project))
    assert repo.status() == []


def test_an_empty_git_folder_above_the_project_is_no_repository(repo):
    repo.shell("rm -rf .git; mkdir ../.git")
    repo.task("T1", "echo one >> app.py")
    assert "is not in a git repository" in repo.commit().output
    assert "+++ b/app.py" in cli("diff", "T1", "-C", repo.project).stdout


@pytest.mark.parametrize("is_committed_between", [False, True])
@pytest.mark.parametrize(
    ("first", "reopened"),
    [
        ("[!] T2 Feed\n  Needs you: Which?", "[ ] T2 Feed\n  Answer: Atom"),
        ("[x] T2 Feed", "[ ] T2 Feed\n  Review: Shorter"),
    ],
)
def test_a_task_that_someone_opened_again_is_committed_ticked(repo, first, reopened, is_committed_between):
    todo = repo.project / "TODO.md"
    repo.begin()
    edit(todo, "[ ] T2 Feed", first)
    repo.run.turn("T2", ticked=[])
    if is_committed_between:
        repo.shell("git commit -am 'The list'")
    edit(todo, first, reopened)
    edit(todo, "- [ ] T3", "- [ ] T5 Mine\n- [ ] T3")
    repo.task("T2", "echo 2 > two.py")
    repo.commit()
    assert repo.changed_lines() == ["+- [ ] T5 Mine"]


def test_a_shelf_says_where_it_is_after_the_folder_was_renamed(repo):
    repo.task("T1", "echo 1 > one.py")
    shelve(repo.project, repo.run.run, [repo.run.about("T1")["key"]], None, unticks=True)
    moved = repo.project.rename(repo.project.with_name("moved"))
    assert f"shelved for {repo.project}, which is gone" in cli("diff", "T1", "-C", moved).stderr


def test_a_staged_file_that_is_renamed_back_stays_staged(repo):
    repo.task("T1", "git mv app.py main.py")
    repo.task("T2", "git mv main.py other.py")
    undo(repo.project, "T2")
    assert repo.git("ls-files").split() == ["TODO.md", "main.py"]


def test_what_a_refusing_hook_reformats_goes_with_the_task(repo):
    """Like pre-commit, the hook judges what is staged, mends the file and fails."""
    mend = "sed -i.old 's/a=1/a = 1/; s/mine=1/mine = 1/' app.py mine.py; rm *.old"
    repo.hook("pre-commit", f"git show :app.py | grep -q a=1 || exit 0; {mend}; exit 1")
    repo.shell("echo mine=1 > mine.py")
    repo.begin(ago=3600)
    repo.task("T1", "echo a=1 >> app.py")
    repo.task("T2", "echo two >> app.py")
    repo.run.end()
    assert "reformatted in app.py now goes" in cli("commit", "--yes", "-C", repo.project).output
    repo.commit()
    assert (repo.subjects(), repo.status()) == (["Post model", "Feed"], ["?? mine.py"])
    assert repo.changed_lines("HEAD~2", "HEAD~", "app.py") == ["+a = 1"]
    undo(repo.project, "T1")
    assert repo.changed_lines("app.py") == ["-a = 1"]


def test_what_a_refusing_hook_reformats_of_the_users_lines_does_not(repo):
    repo.hook(
        "pre-commit", "grep -q a=1 app.py || exit 0; sed -i.old 's/a=1/a = 1/' app.py; rm *.old; exit 1"
    )
    repo.shell("echo a=1 >> app.py")
    repo.begin(ago=3600)
    repo.task("T1", "echo one >> app.py")
    assert "now goes" not in cli("commit", "--yes", "-C", repo.project).output
    repo.commit()
    assert repo.changed_lines() == ["+a = 1"]


def test_functions_that_look_alike_stay_whole_through_undos_redos_and_commit(repo):
    def function(name):
        return f"\nfunction {name}() {{\n  log()\n  return 1\n}}\n"

    repo.begin(ago=3600)
    for name in ("T1", "T2", "T3", "T4"):
        repo.task(name, f"printf '{function(name)}' >> app.py")
    names = {"T1", "T2", "T3", "T4"}
    for name in ("T1", "T4", "T2", "T1", "T3", "T4", "T2"):
        undo(repo.project, name, *["--redo"] * (name not in names))
        names ^= {name}
        assert (repo.project / "app.py").read_text() == APP + "".join(map(function, sorted(names)))
    repo.commit()
    assert repo.status() == []


def test_an_undo_is_journaled_for_the_next_one_to_follow(repo):
    repo.begin(ago=3600)
    repo.task("T1", "echo one >> app.py")
    repo.shell("echo mine >> app.py")
    undo(repo.project, "T1")
    last = history_of(repo.project).changes()[-1]
    texts = [repo.run.points.read(tree, "app.py").decode() for tree in last.span]
    assert (last.owner.kind, texts) == ("other", [f"{APP}one\nmine\n", f"{APP}mine\n"])


@pytest.mark.parametrize("is_dropped", [True, False])
def test_a_task_that_the_agent_took_out_is_committed_with_its_removal(repo, is_dropped):
    repo.begin(ago=3600)
    repo.task("T1", "echo 'get(cache)' >> app.py")
    repo.run.by_the_user()
    edit(repo.project / "app.py", "get(cache)", "get(cache, two)")
    repo.run.tick("T2")
    repo.run.turn("T2").end()
    assert "sessionwatch commit T1 T2" in repo.commit("T2").output
    message = take_out(select(repo.project, "T1"), read_project(repo.project), "en", drop=is_dropped)
    if is_dropped:
        set_verdict(select(repo.project, "T1"), Verdict.DROPPED)
    edit(repo.project / "app.py", "cache, ", "")
    edit(repo.project / "TODO.md", "[x] T1", "[-] T1" if is_dropped else "[ ] T1")
    repo.run.typed(1, message.text[:120])
    assert repo.commit().stderr == ""
    assert (repo.subjects(), repo.status()) == (["Post model", "Feed", "Take out: T1 Post model"], [])


def test_a_line_of_the_list_that_a_parked_task_changed_first_goes_with_the_saves(project):
    repo = Repo(project, {"TODO.md": f"{TODO}\nStage: waiting\n"})
    repo.begin()
    edit(project / "TODO.md", "Stage: waiting", "Stage: begun")
    repo.run.turn("T1", ticked=[]).add("parked", why="question", **repo.run.about("T1"))
    edit(project / "TODO.md", "Stage: begun", "Stage: over")
    repo.run.tick("T2")
    repo.run.turn("T2").end()
    assert "stay uncommitted" not in repo.commit().output
    assert repo.status() == []
