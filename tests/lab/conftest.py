import pytest

from tests.lab.lab import Lab


def pytest_collection_modifyitems(items):
    """The whole nights take longest, so they begin first."""
    items.sort(key=lambda it: not it.name.startswith("test_a_whole_night"))


def pytest_terminal_summary(terminalreporter):
    """Prints what a test gave to `record_property("figures", ...)`, also when a worker ran it."""
    for outcome in ("passed", "failed"):
        for report in terminalreporter.getreports(outcome):
            if figures := dict(report.user_properties).get("figures"):
                terminalreporter.write_line(figures)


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
