"""Making and reading whole folders, for the tests of restore points."""

import os
import stat
import subprocess


def write(folder, files):
    """None deletes a file."""
    for name, content in files.items():
        path = folder / name
        if content is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)


def contents(folder):
    """Each file's bytes and mode, and each link's target."""
    found = {}
    for parent, folders, files in os.walk(folder):
        for path in (os.path.join(parent, name) for name in folders + files):
            mode = os.lstat(path).st_mode
            if stat.S_ISLNK(mode):
                found[os.path.relpath(path, folder)] = os.readlink(path)
            elif stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    found[os.path.relpath(path, folder)] = file.read(), stat.S_IMODE(mode)
    return found


def git(folder, *arguments, given=None):
    command = ["git", "-c", "protocol.file.allow=always", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, input=given, check=True, capture_output=True).stdout


def commit_all(folder):
    git(folder, "init")
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "work")


def held(points, point=None):
    """The names in a point, by default a new one."""
    tree = (point or points.record()).tree
    names = git(points.folder, "--git-dir=.", "ls-tree", "-rz", "--name-only", f"{tree}:files")
    return set(os.fsdecode(names).split("\0")[:-1])
