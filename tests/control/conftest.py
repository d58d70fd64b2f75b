import pytest

from tests.support.desk import Desk
from tests.support.night import Night


@pytest.fixture
def night(monkeypatch, tmp_path):
    night = Night(monkeypatch, folder=tmp_path)
    yield night
    night.close()


@pytest.fixture
def desk(monkeypatch, tmp_path):
    desk = Desk(monkeypatch, tmp_path)
    yield desk
    desk.close()
