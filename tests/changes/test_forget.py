"""`forget` deletes all that is stored about a project, and nothing else."""

from pathlib import Path

from sessionwatch.restore.store import RestorePoints
from sessionwatch.state import state_root
from sessionwatch.system.locks import RunLock
from tests.support.projects import cli, commit_all
from tests.support.worked import a_worked_night, files_in, undo


def stored():
    return {path for path in Path(state_root()).rglob("*") if path.is_file() and path.stat().st_size}


def test_one_project_goes_and_another_stays(project, tmp_path):
    a_worked_night(other := tmp_path.resolve() / "other", run="other")
    others = stored()
    a_worked_night(project)
    undo(project, "T1")
    assert cli("answer", "T4", "yes", "-C", project).exit_code == 0
    morning = files_in(project)
    assert cli("forget", "-C", project, input="\n").exit_code == 1 and stored() > others
    assert str(project) in cli("forget", "--yes", "-C", project).stdout
    assert (stored(), files_in(project)) == (others, morning)
    assert "Nothing is stored" in cli("forget", "-C", project).stdout
    assert cli("diff", "-C", other).exit_code == 0


def test_all_takes_even_a_project_that_is_gone(project, tmp_path):
    a_worked_night(project)
    RestorePoints(project).record()
    project.rename(tmp_path / "elsewhere")
    assert cli("forget", "--all", "--yes", "-C", tmp_path).exit_code == 0
    assert stored() == set()


def test_it_refuses_during_a_run(project):
    lock = RunLock(a_worked_night(project).run)
    for flags in ((), ("--all",)):
        assert "autopilot is running" in cli("forget", "--yes", *flags, "-C", project).stderr
    lock.release()


def test_it_refuses_while_a_run_next_door_needs_the_same_restore_points(project):
    a_worked_night(project / "web", run="web")
    lock = RunLock(a_worked_night(project / "api", run="api").run)
    commit_all(project)
    assert f"running in {project / 'api'}" in cli("forget", "--yes", "-C", project / "web").stderr
    lock.release()
