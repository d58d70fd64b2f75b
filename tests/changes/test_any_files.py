"""`diff` and `undo`, from the command down to the bytes, over random trees and awkward names."""

import os
import random
import shutil
import subprocess

import pytest

from sessionwatch.changes.patches import patch_lines, path_in
from tests.restore.test_random_trees import SEEDS, edit
from tests.support.projects import cli, commit_all, write
from tests.support.trees import contents
from tests.support.worked import begin, files_in, states_in

TASKS = ("T1", "T2", "T3", "T4")
NAMES = [
    *(
        "a b",
        " lead",
        "trail ",
        "-rf",
        "--",
        "*",
        "[ab]",
        ":(top)x",
        "$(id)",
        'q"q',
        "back\\slash",
        "b/a b/c",
    ),
    *(
        "tab\there",
        "new\nline",
        "esc\x1b]2;x\x07",
        "\u202egnp.exe",
        "文章",
        "e\u0301",
        "\xe9",
        "{x}",
        "n" * 250,
    ),
    os.fsdecode(b"latin\xe9"),
]


def undo(project, *arguments):
    result = cli("undo", *arguments, "--yes", "-C", project)
    assert result.exit_code == 0 or isinstance(result.exception, SystemExit), result.exception
    return result


@pytest.mark.parametrize("seed", range(SEEDS // 6))
def test_tasks_undone_in_any_order_all_come_back(project, seed):
    chance = random.Random(seed)
    (code := project / "code").mkdir()
    edit(chance, code, 15)
    run, evening = begin(project), contents(project)
    for name in TASKS:
        edit(chance, code, 4)
        run.tick(name)
        run.turn(name)
    run.end()

    states, done = [contents(project)], set(TASKS)
    for name in chance.sample(TASKS, 3):
        if (result := undo(project, name)).exit_code:
            assert contents(project) == states[-1]
            assert "first undo" in result.output or len(states) > 1, "only a later task can be in the way"
        else:
            done.remove(name)
            states.append(contents(project))
        assert {it for it, state in states_in(project).items() if state == "done"} == done
    for state in reversed(states[:-1]):
        assert (undo(project, "--redo").exit_code, contents(project)) == (0, state)
    assert [undo(project, name).exit_code for name in reversed(TASKS)] == [0] * len(TASKS)
    assert contents(project) == evening


def test_awkward_names_are_shown_as_text_patched_and_undone(project, tmp_path):
    for name in NAMES:
        write(project / "old" / name, "one\n")
    run, evening = begin(project), files_in(project)
    shutil.copytree(project, copy := tmp_path / "copy")
    for name in NAMES:
        write(project / "old" / name, "two")
        write(project / name, "new\r\n")
    run.turn("T1").end()
    morning, patch = files_in(project), cli("diff", "T1", "-C", project).stdout_bytes

    subprocess.run(["git", "apply"], cwd=copy, input=patch, check=True, capture_output=True)
    assert files_in(copy) == morning
    shown = [path_in(it.text) for it in patch_lines(patch) if it.role == "file"]
    assert len(shown) == 2 * len(NAMES) and {"a b", 'q"q', "文章", "b/a b/c", "back\\slash"} < set(shown)
    printed = [
        cli(*it, "-C", project).stdout for it in (["report"], ["diff", "--stat"], ["report", "--json"])
    ]
    printed.append(undo(project, "T1").stdout)
    assert not set("\x1b\x07\u202e") & set("".join(printed + shown))
    assert files_in(project) == evening
    undo(project, "--redo")
    assert files_in(project) == morning


def test_a_project_inside_a_repository(tmp_path):
    write(tmp_path / "repository/README", "x\n")
    run = begin(project := tmp_path.resolve() / "repository/my app")
    commit_all(project.parent)
    evening = files_in(project)
    write(project / "one.py", "1\n")
    run.tick("T1")
    run.turn("T1").end()
    patch = cli("diff", "T1", "-C", project).stdout_bytes
    subprocess.run(["git", "apply", "-R"], cwd=project, input=patch, check=True)
    assert files_in(project) == evening
