"""A run whose turns really change a project, with restore points and a journal as autopilot writes them."""

import time

from sessionwatch.model.task_keys import identities
from sessionwatch.restore.store import RestorePoints
from sessionwatch.tasks.reader import ProgressReader
from tests.support.journals import RecordedRun
from tests.support.projects import cli, write

TODO = "# Todo\n\n- [ ] T1 Post model\n- [ ] T2 Feed\n- [ ] T3 Search\n- [ ] T4 Tags\n"
APP = "".join(f"line {number}\n" for number in range(1, 31))


def undo(project, *arguments, status=0):
    result = cli("undo", *arguments, "--yes", "-C", project)
    assert result.exit_code == status, result.output
    return result.output


def tasks_in(project):
    return identities(ProgressReader(project).read(time.time()).work.tasks)


def states_in(project):
    return {task.id or task.title: task.state.value for task in tasks_in(project).values()}


def files_in(project):
    paths = (it for it in project.rglob("*") if it.is_file() and ".git" not in it.parts)
    return {str(path.relative_to(project)): path.read_bytes() for path in paths}


def edit(path, old, new):
    content = path.read_bytes()
    assert old.encode() in content
    path.write_bytes(content.replace(old.encode(), new.encode(), 1))


class WorkedRun(RecordedRun):
    def __init__(self, project, **keywords):
        super().__init__(project, **keywords)
        self.points, self.tasks = RestorePoints(project), tasks_in(project)
        self.first = self.tree = self.points.record().tree
        self.add("run-started", gauges=(20, 10, 30)).add("restore-point", tree=self.tree, root=str(project))
        self.add("terms", file=ProgressReader(project).read(time.time()).work.file)

    def about(self, name):
        key, task = next(it for it in self.tasks.items() if name in (it[1].id, it[1].title))
        return {"key": key, "task": task.label, "id": task.id}

    def tick(self, name):
        edit(self.project / "TODO.md", f"[ ] {name}", f"[x] {name}")

    def turn(self, *names, ticked=None, said="Done."):
        """Ends a turn whose work was for these tasks. By default the list now shows them done."""
        before, self.tree = self.tree, self.points.record().tree
        for name in names if ticked is None else ticked:
            self.add(
                "tick", minutes=4 * (self.tree != before and name == (ticked or names)[0]), **self.about(name)
            )
        self._add_change(before, keys=[self.about(name)["key"] for name in names])
        return self.add("turn", last_message=said, **self.about(names[0]))

    def change(self, name, certainty="sure", **values):
        """What has changed since the last point is this task's, or may be."""
        before, self.tree = self.tree, self.points.record().tree
        return self._add_change(
            before, owner="task", certainty=certainty, keys=[self.about(name)["key"]], **values
        )

    def typed(self, number, prompt):
        """What has changed since the last point is the work of a turn outside any run."""
        before, self.tree, self.run = self.tree, self.points.record().tree, None
        self._add_change(before, owner="turn", turn=number)
        return self.add("user-turn", turn=number, prompt=prompt, began=self.at)

    def _add_change(self, before, **values):
        self.at += 0.002  # as in a real journal, no two Changes have the same time
        root = str(self.points.project)
        return self.add("change", root=root, before=before, after=self.tree, **self._files(before), **values)

    def by_the_user(self):
        """What has changed since the last turn belongs to no span."""
        self.tree = self.points.record().tree

    def end(self, text="every task is done", reason="complete", **values):
        self.by_the_user()
        return self.add("run-ended", text, reason=reason, tree=self.tree, **self._files(self.first), **values)

    def _files(self, before):
        changes = self.points.changes(before, self.tree)
        return {
            "files": [[it.path, it.added, it.removed] for it in changes[:300]],
            "file_count": len(changes),
        }


def begin(project, **keywords):
    write(project / "TODO.md", TODO)
    write(project / "app.py", APP)
    return WorkedRun(project, **keywords)


def a_worked_night(project, **keywords):
    """T1 takes two turns, T2 one, and T4 is parked half done. T3 is left unfinished."""
    run = begin(project, **keywords)
    write(project / "model.py", "class Post:\n    title: str\n")
    write(project / "scratch.txt", "notes\n")
    run.turn("T1", ticked=[], said="Half done.")
    (project / "scratch.txt").unlink()
    edit(project / "app.py", "line 2\n", "from model import Post\n")
    run.tick("T1")
    run.turn("T1", said="Posts are stored now.").add("check", command="make test", status=0)
    write(project / "feed.py", "def feed():\n    return []\n")
    edit(project / "app.py", "line 20\n", "from feed import feed\n")
    run.tick("T2")
    run.turn("T2", said="The feed works.").add("check", command="make test", status=0)
    run.add("warning", "tests/test_old.py was deleted", about="tests-deleted", file="tests/test_old.py")
    write(project / "tags.py", "TAGS = []\n")
    edit(project / "TODO.md", "[ ] T4 Tags\n", "[!] T4 Tags\n  Needs you: Drop the users table?\n")
    run.add("declined", tool="Bash", target="dropdb blog", rule="Bash(dropdb:*)", task="T4 Tags")
    run.turn("T4", ticked=[], said="I need a decision.")
    run.add("parked", why="question", question="Drop the users table?", **run.about("T4"))
    write(project / "search.py", "# begun\n")
    run.turn("T3", ticked=[], said="Next I will build the index.")
    return run.end("the time is up", "deadline", needs_you=["T4 Tags"])
