import pytest

from sessionwatch.model.snapshot import Sample, five_hour_full_at, tasks_left
from tests.support.snapshots import NOW, snapshot


def climb(*points):
    return [Sample(NOW, ctx, done, compacted_at, None, None) for ctx, done, compacted_at in points]


@pytest.mark.parametrize(
    ("history", "left"),
    [
        (climb((5, 0, None), (30, 1, None), (40, 2, None)), None),
        (climb((5, 0, None), (30, 1, None), (35, 1, None), (40, 2, None), (50, 3, None)), 2),
        (climb((5, 0, None), (10, 1, None), (20, 2, None), (40, 3, 7), (50, 4, 7)), 2),
        (climb((5, 0, None), (20, 1, None), (30, 3, None), (50, 7, None)), 4),
    ],
)
def test_tasks_of_context_left(history, left):
    assert tasks_left(history, snapshot(50).ctx) == left


@pytest.mark.parametrize(
    ("points", "full_in"),
    [
        ([(-1200, 40), (-600, 50), (0, 60)], 2400),
        ([(-1200, 58), (-600, 59), (0, 60)], None),
        ([(-120, 40), (-60, 50), (0, 60)], None),
        ([(-1200, 40), (0, 60)], None),
    ],
    ids=["before the reset", "after the reset", "too short", "too few"],
)
def test_when_5h_is_full(points, full_in):
    gauge = snapshot(10, 60).five_hour
    history = [Sample(NOW + at, 10, 0, None, used, gauge.reading.resets_at) for at, used in points]
    assert five_hour_full_at(history, gauge, NOW) == (full_in and NOW + full_in)
