import pytest

from sessionwatch.agents.terminal import option_values


@pytest.mark.parametrize(
    ("line", "values"),
    [
        ("codex -c a=1 --config b=2 --config=c=3 -cd=4 -c=e=5 prompt", ["a=1", "b=2", "c=3", "d=4", "e=5"]),
        ("codex --config-file x --cd y -C z", []),
        ("codex -c --yolo -c", []),
    ],
)
def test_every_spelling_of_an_option(line, values):
    assert option_values(line.split(), "-c", "--config") == values


def test_an_option_that_takes_several_ends_at_the_next():
    arguments = ["claude", "--add-dir", "a", "b", "--model", "c", "--add-dir=d", "e"]
    assert option_values(arguments, "--add-dir", takes_several=True) == ["a", "b", "d"]
