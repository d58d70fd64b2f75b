"""The merge that follows lines: any one edit goes out of, or onto, any version."""

import itertools
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessionwatch.restore.lines import merge_lines


def without(number, *versions):
    """The last version, with the edit that led to `versions[number]` taken out. None for a conflict."""
    texts = [it.encode() for it in versions]
    merged = merge_lines(texts[-1], [(texts[number], texts[number - 1])], texts[:-1])
    return merged and merged.content.decode()


def function(name):
    return f"\nfunction {name}() {{\n  log()\n  return 1\n}}\n"


@pytest.mark.parametrize("order", itertools.permutations("abc"))
@pytest.mark.parametrize("number", [1, 2, 3])
def test_functions_that_share_most_of_their_lines_come_out_whole(order, number):
    def text(names):
        return "'use strict'\n" + "".join(map(function, sorted(names)))

    versions = [text(order[:count]) for count in range(4)]
    assert without(number, *versions) == text({*order} - {order[number - 1]})


@pytest.mark.parametrize(
    ("versions", "expected"),
    [
        (("a\nb\n", "A\nb\n", "A\nB\n"), "a\nB\n"),
        (("a\nb\n", "A\nB\n", "A\nx\nB\n"), "a\nx\nb\n"),
        (("a\nb\n", "a\nB\n", "a\nx\nB\n"), "a\nx\nb\n"),
        (("a\nb\nc\n", "a\nc\n", "A\nc\n"), "A\nb\nc\n"),
        (("a", "a\nb", "a\nb\nc"), "a\nc"),
        (("a\r\n", "a\r\nb\r\n", "a\r\nb\r\nc"), "a\r\nc"),
        (("a\n", "a\nb\n", "a\nB\n", "a\nb\nc\n"), "a\nc\n"),
        (("def f():\n  a\n", "def g():\n  a\n", "def g():\n  a\n  b\n"), "def f():\n  a\n  b\n"),
    ],
)
def test_later_edits_beside_it_stay(versions, expected):
    assert without(1, *versions) == expected


@pytest.mark.parametrize(
    "versions",
    [
        ("a\n", "a\nb\n", "a\nB\n"),
        ("a\n", "a\nb\nc\nd\n", "a\nshorter\n"),
        ("a\nb\n", "a\nB\n", "a\n"),
        ("a\n", "a\ndef f():\n  one\n", "a\ndef f():\n  one\n  two\n"),
        ("def f():\n  a\n  b\nz\n", "def f():\n  a\nz\n", "z\n"),
        ("\0a\n", "\0a\nb\n", "\0a\nb\nc\n"),
    ],
    ids=["reworded", "rewritten", "deleted", "built on", "its place is gone", "binary"],
)
def test_lines_that_were_really_altered_conflict(versions):
    assert without(1, *versions) is None


@given(st.lists(st.integers(0, 20), min_size=1, max_size=8), st.data())
def test_added_lines_go_out_and_come_back_in_any_order(places, data):
    lines, versions = ["top\n"], [b"top\n"]
    for number, place in enumerate(places, 1):
        lines.insert(place % (len(lines) + 1), f"{number}\n")
        versions.append("".join(lines).encode())
    now, absent = versions[-1], set()
    for number in data.draw(st.lists(st.integers(1, len(places)), max_size=12)):
        edit = versions[number - 1 : number + 1]
        now = merge_lines(now, [edit if number in absent else edit[::-1]], versions).content
        absent ^= {number}
        assert now.decode() == "".join(it for it in lines if it == "top\n" or int(it) not in absent)


@given(st.lists(st.sampled_from(["open", "earlier", "undone", "later", "noted"]), min_size=1), st.booleans())
def test_ticks_in_any_pattern_merge(fates, is_crlf):
    def text(*ticked):
        lines = [
            f"- [{'x' if fate in ticked else ' '}] task {number}" + "\n  a note" * (fate == "noted" in ticked)
            for number, fate in enumerate(fates)
        ]
        return "\n".join(lines).replace("\n", "\r\n" if is_crlf else "\n")

    stages = [("earlier", "undone", "later", "noted")[:count] for count in range(1, 5)]
    assert without(1, *(text(*it) for it in stages)) == text("earlier", "later", "noted")


def test_an_edit_goes_onto_another_base_unless_it_needs_an_earlier_one():
    versions = [b"mine\n#\n", b"mine\n#\n1\n", b"mine\n#\n1\n2\n", b"mine\n#\none\n2\n"]
    assert merge_lines(b"#\n", [versions[1:3]], versions).content == b"#\n2\n"
    assert merge_lines(b"#\n2\n", [versions[2:]], versions) is None


@pytest.mark.parametrize("seed", range(4))
def test_functions_stay_whole_however_they_are_added_taken_out_and_brought_back(seed):
    for trial in range(50):
        chance, now = random.Random(f"{seed} {trial}"), b"head\n"
        history, starts, edits, shelves = [now], {}, {task: [] for task in "abcd"}, {}
        for step in range(12):
            task, before = chance.choice("abcd"), now
            if task in shelves:
                now = merge_lines(now, [shelves.pop(task)], history).content
            elif edits[task] and chance.random() < 0.5:
                back = [(new, old) for old, new in reversed(edits[task])]
                now = merge_lines(now, back, history[starts[task] :]).content
                shelves[task] = now, before
            else:
                starts.setdefault(task, len(history))
                now += function(f"{task}{step}").encode()
                edits[task].append((before, now))
                history += before, now
            history.append(now)
            added = [new[len(old) :] for it in edits if it not in shelves for old, new in edits[it]]
            found = re.findall(rb"function.*\n  log\(\)\n  return 1\n}|.+", now)
            assert sorted(found) == sorted([b"head", *(it.strip() for it in added)]), (trial, step)


def texts(*versions):
    return [b"head\n" + "".join(map(function, names)).encode() for names in versions]


def test_a_version_with_no_known_past_follows_one_that_has_all_its_lines():
    a, ac, c, nothing = texts("a", "ac", "c", "")
    assert merge_lines(c, [(ac, a)], [a, ac]).content == nothing


def test_a_block_is_refused_rather_than_brought_back_in_part():
    nothing, c, b, ca, bc = texts("", "c", "b", "ca", "bc")
    assert merge_lines(ca, [(c, bc)], [nothing, c, nothing, b, c, ca]) is None


@pytest.mark.parametrize(
    "shape",
    ["@test\ndef {}():\n    ok()\n\n", "  {{\n    id: {},\n    on: true,\n  }},\n", "<li>\n  {}\n</li>\n"],
)
@pytest.mark.parametrize("names", ["x xa xba", "x ax abx", "x ax axb", "xy axy axby"])
def test_a_block_put_before_a_look_alike_has_its_own_first_line(shape, names):
    """Two are added, and then go in the same order."""
    first, second, third = (set(it) for it in names.split())
    order = names.split()[2]

    def text(some):
        return ("top\n" + "".join(shape.format(it) for it in order if it in some) + "bottom\n").encode()

    history = [text(it) for it in (first, second, third)]
    without_first = merge_lines(history[2], [(history[1], history[0])], history).content
    assert without_first == text(third - (second - first))
    later = [*history[1:], without_first]
    assert merge_lines(without_first, [(history[2], history[1])], later).content == history[0]
