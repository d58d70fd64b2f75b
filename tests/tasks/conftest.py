import os
import shutil
import time
from pathlib import Path
from textwrap import dedent

import pytest

from sessionwatch.model.actions import FileChoice
from sessionwatch.model.tasks import walk
from sessionwatch.tasks.reader import ProgressReader

CASES = Path(__file__).parents[1] / "cases"


class ScratchProject:
    def __init__(self, root):
        self.root = root

    def write(self, name, content, age=None):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(dedent(content).lstrip("\n").encode() if isinstance(content, str) else content)
        if age is not None:
            os.utime(path, (time.time() - age,) * 2)
        return path

    def copy_case(self, name):
        shutil.copytree(CASES / name, self.root, dirs_exist_ok=True, copy_function=shutil.copyfile)

    def read(self, now=None, **choice):
        return ProgressReader(self.root, FileChoice(**choice)).read(now or time.time())

    def problems(self, **choice):
        return [f"{each.file}:{each.line}: {each.message}" for each in self.read(**choice).problems]

    def sections(self, now=None):
        return {str(each.title): list(map(str, each.lines)) for each in self.read(now).plan.sections}

    def tree(self, text):
        self.write("TODO.md", text)
        return self.read().todo.tasks

    def tasks(self, text):
        return [task for task in walk(self.tree(text)) if not task.is_group]


@pytest.fixture
def project(tmp_path):
    root = tmp_path / "my 项目"
    root.mkdir()
    return ScratchProject(root)
