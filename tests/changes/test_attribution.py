"""Each line that changes during a task goes to whoever wrote it."""

import random
import subprocess
import time

import pytest

from sessionwatch.system.writes import WriteLog
from tests.support import claude, recording
from tests.support.recording import Agent, gap, shell

recorded = recording.recorded
GIT = "git init -qb main; git add -A; git commit -qm start; "
# Commits that were there before the run, whatever second it is.
EARLIER = "export GIT_COMMITTER_DATE='2020-01-01 00:00'; "
THEIRS = "git switch -qc theirs; echo up > up.py; sed -i 1iup app.py; "
THEIRS += "git add -A; git commit -qm up; git switch -q main; "


@pytest.fixture
def unwatched(monkeypatch):
    """As when the system has run out of watches."""
    monkeypatch.setattr(WriteLog, "watch", lambda *_: None)


def test_files_saved_while_it_thinks_are_the_users(recorded):
    agent = recorded("echo old > notes.md; echo x > gone.md")
    agent.works_on(1)
    agent.runs("echo 1 > one.py")
    agent.user("echo mine >> notes.md; echo mine > draft.md; rm gone.md")
    agent.runs("echo 2 > two.py")
    agent.rests()
    assert agent.shares() == {
        "other": ["draft.md +mine", "gone.md -x", "notes.md +mine"],
        "1": ["one.py +1", "two.py +2"],
    }
    assert agent.changes()[-1].calls == {"one.py": "echo 1 > one.py", "two.py": "echo 2 > two.py"}


def test_two_writers_of_one_file_each_get_their_own_lines(recorded):
    agent = recorded("seq 9 > app.py")
    agent.works_on(1)
    agent.user("sed -i 1ifirst app.py")
    agent.runs("echo agent >> app.py")
    agent.user("echo second >> app.py")
    agent.edits("app.py", "5", "five")
    agent.user("touch app.py; cp app.py copy; mv copy app.py")
    agent.rests()
    assert agent.shares() == {
        "other": ["app.py +first", "app.py +second"],
        "1": ["app.py +agent", "app.py +five", "app.py -5"],
    }
    changes = agent.changes()
    assert [it.before for it in changes[1:]] == [it.after for it in changes[:-1]]


@pytest.mark.parametrize("is_user_first", [True, False])
def test_with_no_file_events_a_file_tool_shows_that_a_file_is_mixed(recorded, unwatched, is_user_first):
    agent = recorded("seq 9 > app.py; echo a > own.py")
    agent.works_on(1)
    agent.user("echo mine >> app.py" if is_user_first else "")
    agent.edits("app.py", "5", "five")
    agent.edits("own.py", "a", "b")
    agent.edits("own.py", "b", "c")
    agent.user("" if is_user_first else "echo mine >> app.py")
    agent.rests()
    assert agent.shares() == {
        "1": ["own.py +c", "own.py -a"],
        "1 mixed": ["app.py +five", "app.py +mine", "app.py -5"],
    }


@pytest.mark.parametrize("has_events", [True, False])
def test_a_moved_or_deleted_folder_goes_to_whoever_did_it(recorded, request, has_events):
    if not has_events:
        request.getfixturevalue("unwatched")
    agent = recorded(
        "mkdir -p a/old/in a/junk b/old; echo 1 > a/old/in/f; echo 2 > b/old/f; echo 3 > a/junk/f"
    )
    agent.works_on(1)
    agent.runs("mv a/old a/new; rm -r a/junk")
    agent.user("mv b/old b/new")
    agent.rests()
    assert agent.shares() == {
        "other": ["b/new/f +2", "b/old/f -2"],
        "1": ["a/junk/f -3", "a/new/in/f +1", "a/old/in/f -1"],
    }


@pytest.mark.parametrize(
    ("tool", "given"),
    [("Edit", {"file_path": "/elsewhere.py"}), ("Grep", {}), ("Bash", {"command": "git status && sleep 9"})],
)
def test_a_call_that_cannot_have_written_a_file_does_not_get_it(recorded, tool, given):
    agent = recorded()
    agent.works_on(1)
    call = agent.begin(tool, **given)
    agent.user("echo mine > notes.md")
    agent.end(call)
    agent.rests()
    assert agent.shares() == {"other": ["notes.md +mine"]}


def test_the_users_line_in_a_folder_that_the_agent_has_just_made_or_moved_is_theirs(recorded):
    agent = recorded("mkdir old; echo 1 > old/b.py")
    agent.works_on(1)
    agent.runs("mkdir -p new/in; echo 1 > new/in/a.py; mv old moved")
    agent.user("echo mine | tee -a new/in/a.py moved/b.py")
    agent.runs("echo 2 | tee -a new/in/a.py moved/b.py")
    agent.rests()
    shares = agent.shares()
    assert [it for it in shares["1"] if "mine" in it] == []
    assert "new/in/a.py +mine" in shares["other"] and "new/in/a.py +1" in shares["1"]


def test_a_hidden_folder_that_is_new_is_followed_too(recorded):
    agent = recorded()
    agent.works_on(1)
    agent.user("mkdir .github; echo mine > .github/ci.yml")
    agent.runs("echo own >> .github/ci.yml")
    agent.rests()
    assert agent.shares() == {"other": [".github/ci.yml +mine"], "1": [".github/ci.yml +own"]}


@pytest.mark.parametrize(("writer", "mover"), [("1", "other"), ("other", "1")])
def test_a_folders_move_does_not_go_to_whoever_had_last_written_in_it(recorded, writer, mover):
    agent = recorded("mkdir old; echo 1 > old/a")
    agent.works_on(1)
    does = {"1": agent.runs, "other": agent.user}
    does[writer]("echo 2 >> old/a")
    does[mover]("mv old new")
    agent.rests()
    assert agent.shares() == {writer: ["old/a +2"], mover: ["new/a +1", "new/a +2", "old/a -1", "old/a -2"]}


def test_what_the_user_wrote_and_the_agent_wiped_between_two_points_is_kept(recorded):
    agent = recorded("seq 9 > app.py; echo secret > .gitignore; " + GIT)
    agent.works_on(1)
    agent.user("echo mine | tee -a app.py draft.md secret .app.py.swp")
    agent.runs("git reset -q --hard; git clean -qfx")
    agent.rests()
    assert agent.shares() == {
        "other": ["app.py +mine", "draft.md +mine"],
        "1": ["app.py -mine", "draft.md -mine"],
    }


@pytest.mark.parametrize("is_there_at_first", [True, False])
def test_so_is_their_line_in_a_folder_that_was_empty(recorded, is_there_at_first):
    agent = recorded("mkdir -p docs/new" if is_there_at_first else "true")
    agent.works_on(1)
    agent.runs("mkdir -p docs/new; echo 1 > a.py")
    agent.rests()
    agent.works_on(2)
    agent.user("echo mine > docs/new/notes.md")
    agent.runs("echo 2 >> docs/new/notes.md")
    agent.rests()
    shares = agent.shares()
    assert (shares["other"], shares["2"]) == (["docs/new/notes.md +mine"], ["docs/new/notes.md +2"])


@pytest.mark.parametrize("seed", range(3))
def test_however_two_writers_take_turns_each_line_goes_to_its_own(recorded, seed):
    agent, chance = recorded("mkdir src; echo start | tee a.py src/b.py"), random.Random(seed)
    expected = {"1": [], "2": [], "other": []}
    for key in (1, 2):
        agent.works_on(key)
        for number in range(8):
            file, line = chance.choice(["a.py", "src/b.py", "c.py", "new/d.py"]), f"line{key}{number}"
            in_place, atomic = f"echo {line} >> {file}", f"(cat {file} || :; echo {line}) > t; mv t {file}"
            writer, name = chance.choice([(agent.runs, str(key)), (agent.user, "other")])
            writer(f"mkdir -p new; {chance.choice([in_place, atomic])}")
            expected[name].append(f"{file} +{line}")
        agent.rests()
    assert agent.shares() == {name: sorted(lines) for name, lines in expected.items() if lines}


@pytest.mark.parametrize("line", [claude.request, lambda at: claude.prompt("go", at)])
def test_a_line_that_is_written_late_does_not_end_a_call_that_began_after_it(recorded, line):
    agent = recorded()
    agent.works_on(1)
    earlier, call = time.time(), agent.begin("Bash", command="make")
    agent.conversation.add(line(at=earlier))
    agent.user("echo 1 > one.py")
    agent.end(call)
    agent.rests()
    assert agent.shares() == {"1": ["one.py +1"]}


def test_time_at_a_dialog_is_outside_the_call(recorded):
    agent = recorded()
    agent.works_on(1)
    call = agent.begin("Bash", command="make")
    agent.become("waiting")
    agent.user("echo mine > notes.md")
    agent.conversation.run("busy", statusUpdatedAt=time.time() * 1000)  # it goes on before we look again
    shell(agent.project, "echo 1 > one.py")
    agent.end(call)
    agent.rests()
    assert agent.shares() == {"other": ["notes.md +mine"], "1": ["one.py +1"]}


def test_a_subagent_gets_only_what_its_own_calls_wrote(recorded):
    agent = recorded()
    agent.works_on(1)
    call, own = (
        agent.begin("Agent"),
        agent.conversation.transcript.with_suffix("") / "subagents/agent-a.jsonl",
    )
    claude.append(own, claude.prompt("look"))
    agent.user("echo mine > notes.md")
    claude.append(own, claude.calls("Bash", command="make"))
    shell(agent.project, "echo 1 > one.py")
    claude.append(own, claude.result())
    agent.end(call)
    agent.rests()
    assert agent.shares() == {"other": ["notes.md +mine"], "1": ["one.py +1"]}


def test_a_background_job_casts_doubt_only_while_its_task_lasts(recorded):
    agent = recorded()
    agent.conversation.run = lambda status, pid, **fields: claude.Conversation.run(
        agent.conversation, status.replace("idle", "shell"), pid, **fields, startedAt=1000
    )
    agent.works_on(1)
    agent.end(agent.begin("Bash", command="npm run dev"), backgroundTaskId="b1")
    agent.user("echo 1 > built.js")
    agent.rests()
    agent.works_on(2)
    agent.user("echo mine > notes.md")
    agent.rests()
    assert agent.shares() == {"1 doubtful": ["built.js +1"], "other": ["notes.md +mine"]}


def test_a_call_that_the_agent_crashed_in_ends_with_the_agent(recorded):
    agent = recorded()
    agent.works_on(1)
    agent.begin("Bash", command="make")
    agent.user("echo 1 > one.py")
    agent.recorder.step(agent.look()._replace(agent=None))
    agent.user("echo mine > notes.md")
    agent.recorder.finish(agent.look()._replace(agent=None))
    assert agent.shares() == {"other": ["notes.md +mine"], "1": ["one.py +1"]}


def test_what_a_stop_hook_writes_is_the_tasks(recorded):
    agent = recorded()
    agent.works_on(1)
    agent.conversation.add(claude.reply())
    agent.user("echo tidy > app.py")
    agent.conversation.add(claude.line("system", subtype="stop_hook_summary"))
    agent.rests()
    assert agent.shares() == {"1": ["app.py +tidy"]}


def test_a_second_agent_in_the_tree_keeps_its_files(recorded):
    agent = recorded("echo a > theirs.py")
    agent.works_on(1)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        rival = Agent(agent.project, "two", process.pid)
        agent.runs("echo 1 > one.py")
        call = agent.begin("Bash", command="make")
        rival.edits("theirs.py", "a", "b")
        rival.runs("echo 2 > either.py")
        agent.end(call)
        agent.rests()
    assert agent.shares() == {
        "other": ["theirs.py +b", "theirs.py -a"],
        "1": ["one.py +1"],
        "1 doubtful": ["either.py +2"],
    }


@pytest.mark.parametrize(
    "script",
    [
        "git merge -q theirs; echo own >> app.py",
        "git switch -q theirs; echo own >> app.py",
        "git pull -q --no-rebase . theirs; echo own >> app.py; git commit -qam own",
        "echo own >> app.py; git commit -qam own; git merge -q --no-edit theirs",
        "echo own >> app.py; git commit -qam own; git rebase -q theirs",
        "git merge -q --no-ff --no-commit theirs; echo own >> app.py",
        "git merge -q --squash theirs; echo own >> app.py",
        "git merge -q --no-ff --no-commit theirs; echo own >> app.py; git commit -qam merged",
    ],
)
def test_what_git_brings_in_from_existing_commits_is_not_the_tasks(recorded, script):
    agent = recorded("seq 9 > app.py; " + EARLIER + GIT + THEIRS)
    agent.works_on(1)
    agent.runs(script)
    agent.rests()
    assert agent.shares() == {"other": ["app.py +up", "up.py +up"], "1": ["app.py +own"]}


def test_a_merge_is_told_apart_in_a_checkout_with_crlf(recorded):
    checkout = "git config core.autocrlf true; rm app.py; git checkout -q app.py"
    agent = recorded("seq 9 > app.py; " + EARLIER + GIT + THEIRS + checkout)
    agent.works_on(1)
    agent.runs(r"git merge -q theirs; printf 'own\r\n' >> app.py")
    agent.rests()
    assert agent.shares() == {"other": ["app.py +up", "up.py +up"], "1": ["app.py +own"]}


def test_a_branch_that_the_task_makes_and_merges_is_its_own(recorded):
    agent = recorded("seq 9 > app.py; " + EARLIER + GIT)
    agent.works_on(1)
    time.sleep(1 - time.time() % 1)  # git's clock counts whole seconds
    gap()
    agent.runs("git worktree add -qb own ../own; cd ../own; echo own >> app.py; git commit -qam own")
    agent.runs("git merge -q own")
    agent.rests()
    assert agent.shares() == {"1": ["app.py +own"]}
