import pytest

from tests.support.night import Night


@pytest.fixture
def night(monkeypatch, tmp_path):
    night = Night(monkeypatch, folder=tmp_path)
    yield night
    night.close()
