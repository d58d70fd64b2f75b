"""What a point holds, and what two points say of each other."""

import os
import shutil
import sys

import pytest

from sessionwatch.restore.process import MAX_FILE_BYTES, StoreError
from sessionwatch.restore.store import RestorePoints
from tests.support.trees import commit_all, contents, git, held, write

ODD_NAMES = ["-rf", "a b", "new\nline", 'q"uote', "back\\slash", ":(top)x", "*", "任务.md", "t\tab"]
if sys.platform == "linux":
    ODD_NAMES.append(os.fsdecode(b"latin\xe9"))


def test_the_same_content_has_the_same_id_even_in_a_new_store(project, points):
    assert held(points) == set()
    write(project, {"a": "1", "b/c": "2", ".gitignore": "*.log"})
    first = points.record().tree
    write(project, {"a": "2"})
    assert points.record().tree != first
    write(project, {"a": "1", "build.log": "ignored"})
    assert points.record().tree == first
    shutil.rmtree(points.folder)
    assert (points.has(first), points.record().tree, points.has(first)) == (False, first, True)


def test_changes_are_counted(project, points):
    write(project, {"edited": "1\n2\n", "gone": "1\n", "key": "k", "same": "s"})
    before = points.record().tree
    write(project, {"edited": "1\n3\n4\n", "gone": None, "new/picture": b"\0\1"})
    (project / "key").chmod(0o600)
    after = points.record().tree
    assert points.changes(before, after) == [
        ("edited", "modified", 2, 1),
        ("gone", "deleted", 0, 1),
        ("key", "modified", 0, 0),
        ("new/picture", "added", None, None),
    ]
    assert points.changed_paths(before, after) == ["edited", "gone", "key", "new/picture"]
    names = ["gone", project / "edited", "new", "../x", "new/picture"]
    assert [points.read(before, name) for name in names] == [b"1\n", b"1\n2\n", None, None, None]
    assert points.read(after, "new") is None


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(project, points):
    seen = set()
    for number in range(4):
        write(project, {"a": str(number)})
        os.utime(project / "a", (1000, 1000))
        seen.add(points.read(points.record().tree, "a"))
    assert seen == {b"0", b"1", b"2", b"3"}


@pytest.mark.parametrize("inside", ["", "packages/web"])
def test_git_applies_the_patch(project, tmp_path, inside):
    folder = project / inside
    write(folder, {"crlf": "a\r\nb\r\n", "bin": b"\0a", "link": "file", "x": "1", "quoted": "diff --git a\n"})
    git(project, "init")
    shutil.copytree(project, tmp_path / "copy")
    points = RestorePoints(folder)
    before = points.record().tree
    write(folder, {"crlf": "a\r\nc", "bin": b"\0b", "link": None, "x": None, "x/y": "2", "quoted": ""})
    write(folder, dict.fromkeys(ODD_NAMES, "odd\n"))
    (folder / "link").symlink_to("crlf")
    (folder / "bin").chmod(0o755)
    after = points.record().tree
    git(tmp_path / "copy" / inside, "apply", given=points.patch(before, after))
    assert contents(tmp_path / "copy" / inside) == contents(folder)
    assert [points.patch(before, after, it).count(b"diff --git") for it in (["x"], ["*"], [])] == [1, 1, 0]


def test_it_writes_and_runs_nothing_in_the_project(project, points, tmp_path, home):
    write(project, {"a": "$Id: x $\r\n", ".gitattributes": "* text ident filter=x diff=x\n", "in/b": "b"})
    spy = f"touch {tmp_path}/ran; cat"
    for checkout in (project / "in", project):
        commit_all(checkout)
    for checkout, scope in ((project / "in", "--local"), (project, "--local"), (home, "--global")):
        for setting in ("core.fsmonitor", "filter.x.clean", "diff.x.textconv", "diff.external"):
            git(checkout, "config", scope, setting, spy)
    first = points.record().tree
    write(project, {"a": "$Id: y $\r\n"})
    untouched = contents(project)
    second = points.record().tree
    assert b"+$Id: y $\r\n" in points.patch(first, second)
    assert (contents(project), (tmp_path / "ran").exists()) == (untouched, False)
    assert points.folder.stat().st_mode & 0o777 == 0o700


def test_it_sees_into_submodules_and_nested_repositories(project, points, tmp_path):
    write(tmp_path / "library", {"code": "1", "pinned.lock": "1"})
    commit_all(tmp_path / "library")
    write(project, {".gitignore": "*.lock", "fresh/deep/a": "1", "fresh/mine": "1", "was-a-file": "1"})
    git(project, "init")
    git(project, "submodule", "add", tmp_path / "library", "sub")
    (project / "empty").mkdir()
    for name in ("fresh", "fresh/deep", "empty"):
        git(project / name, "init")
    write(project, {"fresh/.git/info/exclude": "mine"})
    before = points.record()
    inner = {"sub/code", "sub/pinned.lock", "fresh/deep/a"}
    assert held(points, before) == {".gitignore", ".gitmodules", "was-a-file", *inner}
    write(project, {"sub/code": "2", "empty/first": "1", "was-a-file": None, "was-a-file/b": "1"})
    git(project / "was-a-file", "init")
    changed = points.changed_paths(before.tree, points.record().tree)
    assert changed == ["empty/first", "sub/code", "was-a-file", "was-a-file/b"]


def test_it_ignores_what_git_does(project, home):
    rules = "*.log\n!keep.log\n/top\n/apps/*/dist/\napps/web/one  \n**/web/two\nother/three\n/apps/**/four\n"
    write(project, {".gitignore": rules, "apps/.gitignore": "\ufeff/web/five\r\n# six\r\n"})
    write(home, {".config/git/ignore": "*.swp"})
    names = (
        "a.log keep.log top dist/a x/dist/a one x/one two other/three x/four five six a.swp mine forced.log"
    )
    folder = project / "apps/web"
    write(folder, dict.fromkeys(names.split(), ""))
    git(project, "init")
    write(project, {".git/info/exclude": "/apps/web/mine"})
    git(folder, "add", "-f", "forced.log")
    by_git = set(git(folder, "ls-files", "-co", "--exclude-standard").decode().split())
    assert held(RestorePoints(folder)) == by_git
    assert by_git == {"keep.log", "top", "x/dist/a", "x/one", "other/three", "six", "forced.log"}


def test_a_repository_that_ignores_the_whole_project_has_no_say(project, points, tmp_path):
    write(tmp_path, {".gitignore": "*", "project/a": ""})
    git(tmp_path, "init")
    assert held(points) == {"a"}


def test_it_follows_the_rules_as_they_change(project, points, home):
    write(project, {"a": "", "out/b": "", "cache/c": ""})
    git(project, "init")
    first = points.record().tree
    write(project, {".gitignore": "out/"})
    assert held(points) == {".gitignore", "a", "cache/c"}
    write(project, {"cache/.gitignore": "*"})
    assert held(points) == {".gitignore", "a"}
    assert points.changed_paths(first, points.record().tree) == [".gitignore"]
    git(project, "add", "-f", "out/b")
    assert held(points) == {".gitignore", "a", "out/b"}
    git(project, "rm", "--cached", "out/b")
    write(home, {"mine": "a"})
    git(home, "config", "--global", "core.excludesFile", "~/mine")
    assert held(points) == {".gitignore"}


def test_a_named_file_is_recorded_though_ignored(project, points, tmp_path):
    write(project, {".gitignore": "plan/", "plan/TODO.md": "1", "plan/other": "", "../outside": ""})
    (project / "TODO.md").symlink_to("plan/TODO.md")
    first = points.record(also=[project / "TODO.md", project / "missing", tmp_path / "outside"])
    assert held(points, first) == {".gitignore", "TODO.md", "plan/TODO.md"}
    assert points.record() == first


def test_a_folder_of_ignored_files_is_not_itself_ignored(project, points):
    write(project, {".gitignore": "*.log", "logs/old/a.log": ""})
    before = points.record().tree
    write(project, {"logs/old/README": ""})
    assert points.changed_paths(before, points.record().tree) == ["logs/old/README"]


def test_what_cannot_be_copied_is_named(project, points):
    write(project, {"grows": "", "pipe": "", "folder/a": "", "elsewhere/a": ""})
    before = points.record().tree
    os.truncate(project / "grows", MAX_FILE_BYTES + 1)
    write(project, {"pipe": None})
    os.mkfifo(project / "pipe")
    shutil.rmtree(project / "folder")
    (project / "folder").symlink_to("elsewhere")
    (project / ".gitmodules").symlink_to("x")
    point = points.record()
    assert point.left_out == ((".gitmodules", "special"), ("grows", "large"), ("pipe", "special"))
    assert points.changed_paths(before, point.tree) == ["folder", "folder/a"]


def test_a_point_that_is_gone_is_refused(points):
    tree = points.record().tree
    for other in ("0" * 40, "--help", "../../HEAD", ""):
        with pytest.raises(StoreError, match="no longer kept"):
            points.changes(tree, other)
