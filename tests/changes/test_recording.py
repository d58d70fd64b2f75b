"""When a run takes its restore points, and which owner each stretch gets."""

import pickle
import shutil
import threading
import time

import pytest

from sessionwatch.changes.recording.recorder import ChangeRecorder, PointsSoFar
from sessionwatch.journal.changes import Owner, OwnerKind
from sessionwatch.journal.records import FirstPoint, Warned
from sessionwatch.restore.process import Cancelled
from sessionwatch.restore.store import RestorePoints
from tests.support import claude, recording
from tests.support.recording import RUN, task
from tests.support.terminal import wait

recorded = recording.recorded
GIT = "git init -qb main; git add -A; git commit -qm start; "
LIST = r"printf -- '- [ ] T1 a\n- [ ] T2 b\n' > TODO.md"


def tick(name):
    return rf"sed -i 's/\[ \] {name}/[x] {name}/' TODO.md"


@pytest.mark.parametrize("repositories", ["", "(cd vendor; git init -q); git init -q"])
def test_work_is_progress_with_no_repository_and_in_a_nested_one(recorded, repositories):
    agent = recorded(f"mkdir vendor; echo '*.log' > .gitignore; {LIST}; {repositories}")
    counts = []
    for script in ("echo 1 > vendor/a.c", "echo 1 > server.log", tick("T1")):
        agent.works_on(1)
        agent.runs(script)
        agent.rests()
        counts.append(agent.recorder.trail.tree.work_count)
    assert counts == [1, 1, 1]


@pytest.mark.parametrize("is_seen_late", [False, True])
def test_two_tasks_in_one_turn_each_get_their_own_change(recorded, is_seen_late):
    agent = recorded(LIST)
    agent.works_on(1)
    agent.runs(f"echo 1 > one.py; {tick('T1')}")
    agent.runs("echo 2 > two.py" if is_seen_late else "true")
    agent.recorder.tick(1)
    agent.catch_up()
    assert [file.path for it in agent.changes() for file in it.files] == ["TODO.md", "one.py"]
    agent.runs(f"echo 2 > two.py; {tick('T2')}")
    agent.recorder.tick(2)
    agent.rests()
    assert agent.shares() == {
        "1": ["TODO.md +- [x] T1 a", "TODO.md -- [ ] T1 a", "one.py +1"],
        "2": ["TODO.md +- [x] T2 b", "TODO.md -- [ ] T2 b", "two.py +2"],
    }


def test_a_tick_that_is_seen_together_with_its_prompt_ends_that_tasks_stretch(recorded):
    agent = recorded(LIST)
    step, agent.step = agent.step, lambda: None
    agent.recorder.own(task(1))
    agent.prompt()
    agent.runs(f"echo 1 > one.py; {tick('T1')}")
    agent.step = step
    agent.recorder.tick(1)
    agent.runs("echo 2 > two.py")
    agent.runs(tick("T2"))
    agent.recorder.tick(2)
    agent.rests()
    assert [lines[-1] for lines in agent.shares().values()] == ["one.py +1", "two.py +2"]


def test_work_goes_to_the_tasks_that_were_ticked_and_not_the_one_asked_for(recorded):
    agent = recorded(LIST)
    agent.works_on(3)
    agent.runs(f"echo 1 > one.py; {tick('T1')}; {tick('T2')}")
    agent.recorder.tick(1)
    agent.recorder.tick(2)
    agent.rests()
    agent.works_on(3)
    agent.runs("echo 3 > three.py")
    agent.rests()
    assert [(it.owner.keys, it.files[-1].path) for it in agent.changes()] == [
        ((1, 2), "one.py"),
        ((3,), "three.py"),
    ]


def test_what_the_user_asks_for_is_theirs_from_the_prompt_on_however_late_we_see_it(recorded):
    agent = recorded()
    agent.works_on(1)
    agent.runs("echo 1 > one.py")
    step, agent.step = agent.step, lambda: None
    agent.prompt("write the hotfix")
    agent.runs("echo fix > hotfix.py")
    agent.step = step
    agent.recorder.own(Owner(OwnerKind.OTHER, RUN))
    agent.rests()
    assert agent.shares() == {"other": ["hotfix.py +fix"], "1": ["one.py +1"]}


def test_what_the_check_rewrites_goes_with_its_task_and_a_wait_with_nobody(recorded):
    agent = recorded()
    agent.works_on(1)
    agent.runs("echo ugly > one.py")
    agent.rests()
    agent.user("echo early > early.md")
    agent.recorder.own(task(1), command="fmt")
    agent.user("echo tidy > one.py")
    agent.recorder.own(task(1))
    assert agent.recorder.tree(agent.look()) is None
    agent.settle()
    agent.user("echo mine > notes.md")
    agent.recorder.look_again()
    agent.settle()
    assert agent.shares() == {
        "1": ["one.py +tidy", "one.py +ugly", "one.py -ugly"],
        "other": ["early.md +early", "notes.md +mine"],
    }


def test_the_whole_repository_is_recorded_for_a_folder_inside_it(recorded, tmp_path):
    agent = recorded(f"echo a > app.js; cd ..; echo a > api.py; {GIT}", folder="mono/web")
    agent.works_on(1)
    agent.runs("echo b > ../api.py")
    agent.rests()
    assert (agent.shares(), agent.changes()[0].root) == ({"1": ["api.py +b", "api.py -a"]}, tmp_path / "mono")


def test_it_follows_the_agent_into_a_worktree_with_what_it_wrote_there_at_once(recorded):
    agent = recorded(f"echo a > app.py; {GIT}")
    first, moved = agent.project, agent.project / ".claude/worktrees/w"
    agent.works_on(1)
    agent.runs(f"echo 1 > one.py; git worktree add -q {moved}; echo b > {moved}/app.py")
    agent.project = moved
    agent.become("busy")
    agent.catch_up()
    agent.runs("echo 2 > two.py")
    agent.rests()
    found = [(it.root, [file.path for file in it.files]) for it in agent.changes() if it.owner == task(1)]
    assert found == [(first, ["one.py"]), (moved, ["app.py"]), (moved, ["two.py"])]


def test_a_slow_point_does_not_judge_the_writes_of_a_conversation_that_began_after_it(recorded, monkeypatch):
    agent, may_go_on, record = recorded(), threading.Event(), RestorePoints.record
    monkeypatch.setattr(RestorePoints, "record", lambda *given: may_go_on.wait() and record(*given))
    agent.recorder.own(task(1), since=time.time())
    agent.recorder.look_again()
    agent.step()
    agent.conversation = claude.Conversation(agent.project, "new")
    agent.prompt()
    agent.runs("echo 1 > one.py")
    may_go_on.set()
    agent.rests()
    assert agent.shares() == {"1": ["one.py +1"]}


def test_another_process_goes_on_with_the_open_stretch(recorded):
    agent = recorded()
    agent.works_on(1)
    agent.runs("echo 1 > one.py")
    agent.recorder.close()
    trail = pickle.loads(pickle.dumps(agent.recorder.trail))
    agent.recorder = ChangeRecorder(agent.journal, trail, None, is_enabled=True)
    agent.runs("echo 2 > two.py")
    agent.rests()
    assert agent.shares() == {"1": ["one.py +1", "two.py +2"]}


def test_a_slow_first_point_shows_its_progress_and_can_be_stopped(recorded, monkeypatch):
    agent, stopped = recorded(), threading.Event()

    def slowly(_, on_progress, is_cancelled, *__):
        on_progress(450, 1000)
        wait(is_cancelled)
        stopped.set()
        raise Cancelled

    monkeypatch.setattr(RestorePoints, "record", slowly)
    recorder = ChangeRecorder(agent.journal, PointsSoFar(agent.project), None, is_enabled=True)
    wait(lambda: recorder.step(agent.look()) or recorder.copied == (450, 1000))
    assert recorder.tree(agent.look()) is None
    recorder.close()
    assert stopped.is_set()


def test_a_store_that_cannot_work_is_named_once_and_the_run_goes_on(recorded, monkeypatch):
    agent = recorded()
    monkeypatch.setenv("HOME", str(agent.project))
    recorder = ChangeRecorder(agent.journal, PointsSoFar(agent.project), None, is_enabled=True)
    for _ in range(2):
        recorder.look_again()
        assert wait(lambda: recorder.step(agent.look()) or recorder.tree(agent.look())).id is None
    warnings = [str(it.text) for it in agent.journal.recent if it.read(Warned)]
    assert len(warnings) == 1 and "home folder" in warnings[0]


def test_it_starts_afresh_when_its_points_are_deleted(recorded):
    agent = recorded()
    shutil.rmtree(RestorePoints(agent.project).folder)
    for key in (1, 2):
        agent.works_on(key)
        agent.runs(f"echo {key} > {key}.py")
        agent.rests()
    assert agent.shares()["2"] == ["2.py +2"]


def test_a_run_journals_its_first_point(recorded):
    agent = recorded("echo a > a.py")
    (first,) = filter(None, (it.read(FirstPoint) for it in agent.journal.recent))
    assert RestorePoints(agent.project).read(first.tree, "a.py") == b"a\n"
