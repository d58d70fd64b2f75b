import copy

from hypothesis import strategies as st

JUNK = st.sampled_from(
    [None, True, -1, 1e300, 10**40, float("nan"), "", "x\0", "\ud800", [], [1], {}, {"a": 1}]
)


def _places(value):
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        yield value, key
        yield from _places(value[key])


@st.composite
def damaged(draw, original):
    """The same JSON with fields missing, null, mistyped or unknown."""
    value = copy.deepcopy(original)
    for _ in range(draw(st.integers(1, 3))):
        places = list(_places(value))
        parent, key = places[draw(st.integers(0, len(places) - 1))]
        if draw(st.booleans()):
            parent[key] = copy.deepcopy(draw(JUNK))
        elif isinstance(parent, dict):
            parent[f"new_{key}"] = parent.pop(key)
    return value
