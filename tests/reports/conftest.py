import pytest


@pytest.fixture
def project(tmp_path):
    (tmp_path / "my 博客").mkdir()
    return (tmp_path / "my 博客").resolve()
