"""A seeded property: agent and user write in one tree, and no undo or redo loses a byte of the user's.

Every line is unique and says who wrote it. The agent also moves and packs files across ignore rules.
"""

import gzip
import random
import time

import pytest

from tests.restore.test_random_trees import SEEDS
from tests.support.projects import cli, write
from tests.support.worked import begin, files_in

TASKS = ("T1", "T2", "T3", "T4")
RULES = "a/*.env\nprivate/\n"
FOLDERS = ("a", "b", "private")
NAMES = ("x.py", "y.py", "k.env")


class Tree:
    def __init__(self, project, chance):
        self.project, self.chance, self.count = project, chance, 0

    def any_path(self):
        return self.project / self.chance.choice(FOLDERS) / self.chance.choice(NAMES)

    def add_line(self, who):
        path, self.count = self.any_path(), self.count + 1
        lines = path.read_text().splitlines(True) if path.exists() else []
        lines.insert(self.chance.randint(0, len(lines)), f"{who} {self.count}\n")
        write(path, "".join(lines))

    def work(self, task):
        source, target, kind = self.any_path(), self.any_path(), self.chance.choice("lllmmfzr")
        packed = target.with_suffix(".gz")
        if kind == "m" and source.exists() and not target.exists():
            target.parent.mkdir(exist_ok=True)
            source.rename(target)
        elif (
            kind == "f" and source.parent.exists() and not (moved := self.project / f"moved-{task}").exists()
        ):
            source.parent.rename(moved)
        elif kind == "z" and source.exists() and not packed.exists():
            packed.parent.mkdir(exist_ok=True)
            packed.write_bytes(gzip.compress(source.read_bytes()))
            source.unlink()
        elif kind == "r":
            write(self.project / ".gitignore", self.chance.choice([RULES, "", "*.env\n", "b/\n"]))
        else:
            self.add_line(task)

    def lines_by(self, who):
        contents = (
            gzip.decompress(it) if name[-3:] == ".gz" else it for name, it in files_in(self.project).items()
        )
        return {
            line for content in contents for line in content.splitlines() if line.startswith(who.encode())
        }


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_byte_of_the_users_is_lost(project, seed):
    chance = random.Random(seed)
    tree = Tree(project, chance)
    write(project / ".gitignore", RULES)
    for _ in range(10):
        tree.add_line("user")
    run = begin(project, at=time.time())
    for name in TASKS:
        for _ in range(3):
            tree.work(name)
        run.tick(name)
        run.change(name)
        tree.add_line(name), tree.add_line("user")
        run.change(name, certainty="mixed").turn(name)
        tree.add_line("user")
        run.by_the_user()
    run.end()

    mine = tree.lines_by("user")
    undone = 0
    for _ in range(8):
        name, before = chance.choice(TASKS), files_in(project)
        asked = chance.choice([(name,), (name,), (name,), ("--redo", name), ("--redo",)])
        result = cli("undo", *asked, "--yes", "-C", project)
        assert result.exit_code == 0 or files_in(project) == before, result.output
        assert tree.lines_by("user") >= mine, result.output
        undone += result.exit_code == 0
        if chance.random() < 0.5:
            tree.add_line("user")
            mine = tree.lines_by("user")
    assert undone or seed > 0, "refusing everything would pass too"
