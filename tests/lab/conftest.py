import pytest

from tests.lab.lab import Lab


@pytest.fixture
def new_lab():
    labs = []

    def make(*arguments):
        labs.append(Lab(*arguments))
        return labs[-1]

    yield make
    for lab in labs:
        lab.stop()


@pytest.fixture
def claude(new_lab):
    return new_lab("claude")


@pytest.fixture
def codex(new_lab):
    return new_lab("codex")
