"""Renames that change only the case, on a file system that ignores it.

That is the temporary folder on macOS. On Linux it takes root, and exfat-fuse with exfatprogs. Only the
project lies on that mount, as with a project under WSL's /mnt/c.
"""

import os
import shutil
import subprocess

import pytest

from tests.support.committed import Repo
from tests.support.terminal import wait
from tests.support.trees import contents, held, write


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "project").mkdir()
    if (tmp_path / "PROJECT").exists():
        yield folder
        return
    if os.geteuid() or not (shutil.which("mkfs.exfat") and shutil.which("mount.exfat-fuse")):
        pytest.skip("needs a file system that ignores case")
    write(tmp_path, {"image": ""})
    os.truncate(tmp_path / "image", 16 << 20)
    subprocess.run(["mkfs.exfat", tmp_path / "image"], check=True, capture_output=True)
    mount = ["mount", "-t", "exfat-fuse", "-o", "loop", tmp_path / "image", folder]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("cannot mount an image")
    yield folder
    subprocess.run(["umount", folder], check=True)


@pytest.mark.parametrize(
    ("old", "new", "names"),
    [
        ("readme", "README", {"README", "src/a", "src/b"}),
        ("src", "Src", {"readme", "Src/a", "Src/b"}),
        ("src/a", "src/A", {"readme", "src/A", "src/b"}),
    ],
)
def test_a_rename_is_recorded_undone_and_redone(project, points, reversal, task, old, new, names):
    write(project, {"readme": "1", "src/a": "2", "src/b": "3"})
    first = contents(project)
    span = task(lambda: (project / old).rename(project / new))
    renamed = contents(project)
    assert held(points) == renamed.keys() == names
    reversal.apply(reversal.plan([span]))
    assert (contents(project), points.record().tree) == (first, span[0])
    reversal.apply(reversal.plan_redo())
    assert contents(project) == renamed


def test_a_later_file_that_differs_only_in_case_is_not_overwritten(project, reversal, task):
    write(project, {"notes": "old", "other": ""})
    span = task({"notes": None})
    wait(lambda: not (project / "NOTES").exists())  # the mount's cache
    write(project, {"NOTES": "mine"})
    assert reversal.plan([span]).conflicts == ("notes",)


@pytest.mark.parametrize(("old", "new"), [("app.py", "App.py"), ("src", "Src")])
def test_a_rename_is_committed_under_the_new_name_alone(project, old, new):
    repo = Repo(project.resolve(), {"src/a": "1"})
    repo.task("T1", f"mv {old} between; mv between {new}")
    repo.commit()
    names = repo.git("ls-tree", "--name-only", "HEAD").split()
    assert (new in names, old in names, repo.status()) == (True, False, [])
