import os

import pytest

from sessionwatch.restore.store import RestorePoints


@pytest.fixture
def project(tmp_path):
    before = os.umask(0o022)
    (tmp_path / "project").mkdir()
    yield tmp_path / "project"
    os.umask(before)


@pytest.fixture
def points(project):
    return RestorePoints(project)
