"""A repository in which a night has left uncommitted work, and ways to look at what `commit` makes of it."""

import subprocess
import time

from tests.support.projects import cli, commit_all, write
from tests.support.worked import APP, TODO, WorkedRun, files_in


class Repo:
    def __init__(self, project, files=()):
        self.project, self.run = project, None
        for name, text in {"TODO.md": TODO, "app.py": APP, **dict(files)}.items():
            write(project / name, text)
        commit_all(project)
        self.git("commit", "--amend", "--no-edit", environment={"GIT_COMMITTER_DATE": "2020-01-01T00:00:00Z"})

    def git(self, *arguments, environment=None):
        command = ["env", *(f"{name}={it}" for name, it in (environment or {}).items()), "git", *arguments]
        done = subprocess.run(command, cwd=self.project, check=True, capture_output=True)
        return done.stdout.decode()

    def shell(self, script):
        subprocess.run(["bash", "-ec", script], cwd=self.project, check=True, capture_output=True)

    def begin(self, run="run-1", ago=0):
        self.run = WorkedRun(self.project, run=run, at=self.run.at + 60 if self.run else time.time() - ago)

    def task(self, name, script, said="Done."):
        """One finished task, whose work is a shell script."""
        if self.run is None:
            self.begin()
        self.run.by_the_user()
        self.shell(script)
        self.run.tick(name)
        self.run.turn(name, said=said)

    def stretch(self, script, **values):
        """A Change that is not surely a task's: a save, or a mixed or doubtful one."""
        self.run.by_the_user()
        before = self.run.tree
        self.shell(script)
        self.run.by_the_user()
        self.run.add("change", before=before, after=self.run.tree, **self.run._files(before), **values)

    def hook(self, name, script):
        write(self.project / ".git/hooks" / name, f"#!/bin/sh\n{script}\n").chmod(0o755)

    def commit(self, *arguments, input=None):
        """Runs the command, and sees to it that no working file has changed."""
        before = files_in(self.project)
        result = cli("commit", "-C", self.project, *arguments, *["--yes"] * (input is None), input=input)
        assert files_in(self.project) == before
        return result

    def subjects(self):
        return self.git("log", "--reverse", "--format=%s").splitlines()[1:]

    def changed_lines(self, *compared):
        patch = self.git("diff", "-U0", *compared).splitlines()
        return [it for it in patch if it[:1] in "+-" and it[:3] not in ("+++", "---")]

    def status(self):
        return self.git("status", "--short").splitlines()
