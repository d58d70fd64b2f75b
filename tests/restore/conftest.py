import os

import pytest

from sessionwatch.restore.reversal import Reversal
from sessionwatch.restore.store import RestorePoints
from tests.support.trees import write


@pytest.fixture
def project(tmp_path):
    before = os.umask(0o022)
    (tmp_path / "project").mkdir()
    yield tmp_path / "project"
    os.umask(before)


@pytest.fixture
def points(project):
    return RestorePoints(project)


@pytest.fixture
def reversal(project):
    return Reversal(project)


@pytest.fixture
def task(project, points):
    """Makes a change, given as files or as a function, and returns its span."""

    def task(files):
        before = points.record().tree
        files() if callable(files) else write(project, files)
        return before, points.record().tree

    return task
