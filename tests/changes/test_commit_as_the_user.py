"""A commit goes through the user's own git: their identity, filters, signing and hooks, and a kill."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from sessionwatch.changes.committing.commit import (
    commit_unattended,
    left_to_commit,
    make_commits,
    propose_commit,
)
from sessionwatch.changes.committing.git_writer import commit_hooks
from sessionwatch.model.text import Refusal
from tests.support.committed import Repo
from tests.support.projects import cli, fake_program, write
from tests.support.terminal import SESSIONWATCH, wait
from tests.support.worked import APP, TODO, files_in


@pytest.fixture
def repo(project):
    return Repo(project)


def two_tasks(repo):
    repo.task("T1", "echo \"one  =  'x'\" >> app.py")
    repo.task("T2", "echo two > two.py")


def commit(repo, *arguments):
    """For hooks that write working files."""
    return cli("commit", "--yes", "-C", repo.project, *arguments)


def test_it_has_the_users_identity_signature_and_message_hook(repo, home, monkeypatch):
    for name in ("AUTHOR_NAME", "AUTHOR_EMAIL"):
        monkeypatch.delenv(f"GIT_{name}")
    fake_program(home, "signer", r"cat >/dev/null; printf '\n[GNUPG:] SIG_CREATED \n' >&2; echo SIGNED")
    config = f"[user]\nname=Ann\nemail=a@b.c\n[commit]\ngpgSign=true\n[gpg]\nprogram={home}/signer\n"
    write(home / ".gitconfig", config)
    repo.hook("commit-msg", 'echo "Ticket: 7" >> "$1"')
    two_tasks(repo)
    assert "hooks will run: commit-msg" in repo.commit().output
    made = repo.git("cat-file", "commit", "HEAD")
    assert all(it in made for it in ("author Ann <a@b.c>", "gpgsig SIGNED", "Ticket: 7"))


@pytest.mark.parametrize(
    "setup, end",
    [
        ("git config core.autocrlf true; sed -i 's/$/\\r/' app.py", "\\r"),
        ("git config core.autocrlf input; sed -i 's/$/\\r/' app.py", "\\r"),
        ("sed -i 's/$/\\r/' app.py; git commit -qam crlf; git config core.autocrlf true", "\\r"),
        (
            "git config filter.x.clean 'base64 -w0'; git config filter.x.smudge 'base64 -d';"
            "echo 'app.py filter=x' > .gitattributes; git add --renormalize .; git add .; git commit -qm x",
            "",
        ),
    ],
)
def test_files_go_through_the_users_filters_and_line_endings(repo, setup, end):
    repo.shell(f"{setup}; sed -i '1s/^/mine{end}\\n/' app.py")
    repo.task("T1", f"printf 'one{end}\\n' >> app.py")
    assert repo.commit().exit_code == 0
    repo.shell("sed -i 1d app.py; git add app.py")
    assert repo.status() == []


def test_a_refusing_hook_stops_it_and_the_rest_can_follow(repo):
    two_tasks(repo)
    repo.hook("pre-commit", "! git diff --cached --name-only | grep two.py")
    result = repo.commit()
    assert (result.exit_code, repo.subjects(), repo.changed_lines("--cached")) == (1, ["Post model"], [])
    assert "stopped at “Feed”" in result.output
    repo.hook("pre-commit", "true")
    assert (repo.commit().exit_code, repo.status()) == (0, [])


def test_a_hook_may_reformat_and_the_file_as_it_was_can_be_seen(repo):
    two_tasks(repo)
    repo.hook("pre-commit", "sed -i 's/  */ /g' app.py; git add app.py")
    result = commit(repo)
    assert (result.exit_code, repo.status()) == (0, [])
    command = result.output.partition("as it was: ")[2].splitlines()[0]
    assert "one  =  'x'" in subprocess.run(command, shell=True, capture_output=True, text=True).stdout
    assert "Nothing is left" in commit(repo, "T1").output


def test_a_hook_may_reformat_only_what_is_staged_beside_the_users_lines(repo):
    repo.shell("sed -i 1imine app.py")
    two_tasks(repo)
    tidy = "git show :app.py | sed 's/  */ /g' | git hash-object -w --stdin"
    repo.hook("pre-commit", f"git update-index --cacheinfo 100644,$({tidy}),app.py")
    assert repo.commit().exit_code == 0
    assert repo.git("show", "HEAD:app.py") == APP + "one = 'x'\n"


@pytest.mark.parametrize(
    "own, hook",
    [
        ("sed -i 1imine app.py", "git add app.py"),
        ("sed -i '1imine  =  1' app.py", "sed -i 's/  */ /g' app.py; git add app.py"),
        ("sed -i 1d app.py", "sed -i 's/  */ /g' app.py; git add app.py"),
        ("echo mine > draft.md", "git add draft.md"),
        ("echo mine > big.log; echo big.log > .git/info/exclude", "git add -f big.log"),
        ("true", "git add -A"),
    ],
)
def test_a_commit_that_a_hook_filled_with_other_lines_is_taken_back(repo, own, hook):
    repo.shell(own)
    two_tasks(repo)
    repo.hook("pre-commit", hook)
    result = commit(repo)
    assert (result.exit_code, repo.subjects(), repo.changed_lines("--cached")) == (1, [], [])
    assert "taken back, since a hook added" in result.output


@pytest.mark.parametrize("hook", ["pre-commit", "post-commit"])
@pytest.mark.parametrize(
    "number, is_group", [(signal.SIGKILL, True), (signal.SIGKILL, False), (signal.SIGTERM, False)]
)
def test_a_kill_loses_nothing_and_the_next_command_finishes(repo, home, hook, number, is_group):
    repo.shell("sed -i 1istaged app.py; git add app.py")
    two_tasks(repo)
    before, began, go = files_in(repo.project), home / "began", home / "go"
    repo.hook(hook, f"touch {began}; until test -e {go}; do sleep 0.02; done")
    command = [SESSIONWATCH, "commit", "--yes"]
    with subprocess.Popen(command, cwd=repo.project, start_new_session=True) as process:
        try:
            wait(began.exists, 60)
            (os.killpg if is_group else os.kill)(process.pid, number)
            process.wait()
        finally:
            go.touch()
    wait(lambda: repo.commit().exit_code == 0, 30)
    assert (repo.subjects(), files_in(repo.project)) == (["Post model", "Feed"], before)
    assert (repo.changed_lines("--cached"), repo.changed_lines()) == (["+staged"], [])


def test_a_commit_by_someone_else_meanwhile_stops_it(repo):
    two_tasks(repo)
    proposal = propose_commit(repo.project, left_to_commit(repo.project))
    repo.git("commit", "--allow-empty", "-m", "Theirs")
    with pytest.raises(Refusal, match="HEAD has moved"):
        make_commits(proposal)
    make_commits(propose_commit(repo.project, left_to_commit(repo.project)), ["My\nwords", " "])
    assert repo.subjects() == ["Theirs", "My words", "Feed"]


def test_a_repository_with_no_commit_yet_gets_its_first(project):
    repo = Repo(project)
    repo.shell("rm -rf .git app.py; git init -q")
    repo.task("T1", "echo one > one.py")
    assert repo.commit("--branch", "night").exit_code == 0
    assert (repo.git("ls-tree", "--name-only", "night"), repo.status()) == ("one.py\n", ["?? TODO.md"])


def test_a_project_inside_a_repository_commits_under_its_folder(project):
    repo = Repo(project, {"web/TODO.md": TODO})
    repo.project = project / "web"
    repo.task("T1", "echo one > one.py")
    assert repo.commit().exit_code == 0
    assert (repo.git("show", "--format=", "--name-only").split(), repo.status()) == (
        ["web/TODO.md", "web/one.py"],
        [],
    )


def unattended(repo, name, hooks=None):
    keys = [repo.run.about(name)["key"]]
    return commit_unattended(repo.project, "run-1", keys, "night", hooks or commit_hooks(repo.project))


def test_a_run_commits_each_task_and_leaves_a_question_for_the_morning(repo):
    repo.task("T1", "echo A=1 > .env")
    assert unattended(repo, "T1")[1:] == (False,)
    repo.task("T2", "echo two > two.py")
    assert unattended(repo, "T2") is None
    assert (repo.subjects(), repo.git("branch", "--show-current")) == (["Feed"], "night\n")


@pytest.mark.parametrize(
    "change",
    [
        "echo 'touch ran' >> .git/hooks/pre-commit",
        "mkdir .husky; echo 'touch ran' > .husky/pre-commit",
        "git config filter.x.clean 'touch ran; cat'; echo '* filter=x' > .git/info/attributes",
    ],
)
def test_a_run_stops_committing_once_what_would_run_has_changed(repo, change):
    repo.hook("pre-commit", "test ! -e .husky || sh .husky/pre-commit")
    hooks = commit_hooks(repo.project)
    repo.task("T1", change)
    reason, is_final = unattended(repo, "T1", hooks)
    assert (hooks.names, is_final, repo.subjects()) == (("pre-commit",), True, [])
    assert "hooks have changed" in str(reason) and not (repo.project / "ran").exists()


def test_a_run_gives_signing_no_way_to_ask(repo, home, monkeypatch):
    monkeypatch.setenv("DISPLAY", ":9")
    fake_program(
        home,
        "gpg",
        f'echo "$* [$DISPLAY]" > {home}/asked; (: < /dev/tty) && echo tty >> {home}/asked; exit 2',
    )
    repo.shell(f"git config commit.gpgSign true; git config gpg.program {home}/gpg")
    two_tasks(repo)
    reason, is_final = unattended(repo, "T1")
    asked = (home / "asked").read_text()
    assert asked.startswith("--pinentry-mode error") and asked.endswith("[]\n")
    assert is_final and "sign" in str(reason) and repo.subjects() == []


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
@pytest.mark.parametrize("passphrase", ["", "secret words"])
def test_a_run_signs_with_a_key_that_is_open_and_stops_at_one_that_is_locked(
    repo, home, monkeypatch, passphrase
):
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    repo.shell(f"ssh-keygen -q -t ed25519 -N '{passphrase}' -f {home}/key")
    write(home / ".gitconfig", f"[commit]\ngpgSign=true\n[gpg]\nformat=ssh\n[user]\nsigningKey={home}/key\n")
    two_tasks(repo)
    stopped = unattended(repo, "T1")
    assert (stopped and stopped.is_final) is (True if passphrase else None)
    assert ("SSH SIGNATURE" in repo.git("cat-file", "commit", "HEAD")) is not bool(passphrase)


@pytest.mark.skipif(not shutil.which("gpg-agent"), reason="needs GnuPG")
@pytest.mark.parametrize("passphrase", ["", "secret words"])
def test_gnupg_never_opens_its_pinentry_for_a_run(repo, home, monkeypatch, passphrase):
    with tempfile.TemporaryDirectory(dir="/tmp") as keys:  # the path of its socket must be short
        monkeypatch.setenv("GNUPGHOME", keys)
        fake_program(home, "pinentry", f"touch {home}/asked")
        write(Path(keys, "gpg-agent.conf"), f"pinentry-program {home}/pinentry\ns2k-count 65536\n")
        try:
            repo.shell(
                f"gpg --batch --passphrase '{passphrase}' --quick-gen-key 'Test <test@example.com>' ed25519"
            )
            repo.shell("gpgconf --reload gpg-agent; git config commit.gpgSign true")
            two_tasks(repo)
            stopped = unattended(repo, "T1")
        finally:
            repo.shell("gpgconf --kill gpg-agent")
    assert (bool(stopped), (home / "asked").exists()) == (bool(passphrase), False)
    assert ("PGP SIGNATURE" in repo.git("cat-file", "commit", "HEAD")) is not bool(passphrase)


def test_a_commit_that_would_undo_someone_elses_of_that_moment_is_taken_back(repo):
    two_tasks(repo)
    repo.hook("pre-commit", "case $GIT_INDEX_FILE in *sessionwatch*) touch made; git add made;; esac")
    proposal = propose_commit(repo.project, left_to_commit(repo.project))

    def meanwhile(told):
        if "Post model" in str(told):
            repo.shell("rm made; git commit -qm Theirs made")

    with pytest.raises(Refusal, match="someone else committed"):
        make_commits(proposal, tell=meanwhile)
    assert repo.subjects() == ["Post model", "Theirs"]


def test_a_hook_may_add_a_commit_of_its_own(repo):
    two_tasks(repo)
    repo.hook("post-commit", "test -e stamp || { date > stamp; git add stamp; git commit -qm Stamp; }")
    assert commit(repo).exit_code == 0
    assert (repo.subjects(), repo.status()) == (["Post model", "Stamp", "Feed"], [])
