"""A patch as numbered lines, with its changed words and its colours."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from sessionwatch.changes.patches import patch_lines
from sessionwatch.changes.verdicts import Comment
from sessionwatch.config.themes import load_themes
from sessionwatch.config.values import Settings
from sessionwatch.ui.look import Look
from sessionwatch.ui.review.diff import pieces_of
from sessionwatch.ui.review.diff_lines import Diff
from sessionwatch.ui.review.items import comment_on, place_of, remark
from sessionwatch.ui.review.syntax import STRETCH, Colouring, lexer_for


def diff_of(*lines, at=10, name="a.py"):
    head = f"diff --git a/{name} b/{name}\nindex 1..2 100644\n@@ -{at},9 +{at},9 @@\n"
    return Diff(list(patch_lines((head + "\n".join(lines) + "\n").encode())))


def words(diff):
    changed = ((at, it.text) for at, it in enumerate(diff.lines) if it.kind in ("added", "removed"))
    return [[text[start:stop] for start, stop in diff.changed_words(at)] for at, text in changed]


def colouring_of(diff):
    colouring = Colouring(Look(Settings(), load_themes(Settings()).by_name["dark"]), diff)
    colouring.prepare(range(len(diff.files)))
    return colouring


def coloured(diff, index, colouring=None):
    found = (colouring or colouring_of(diff)).of(index)
    return [diff.lines[index].text[start:stop] for start, stop, _ in found]


def test_each_side_has_its_own_numbers():
    diff = diff_of(" a", "-b", "-c", "+d", " e")
    assert [it.number for it in diff.lines[2:]] == [10, 11, 12, 11, 12]
    assert diff.files[0][1:4] == ("a.py", 1, 2)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["-x = total(a, b)", "+x = total(a, c)"], [["b"], ["c"]]),
        (["-x = total(a, b)", "+# Adds up.", "+x = total(a, c)"], [["b"], [], ["c"]]),
        (["-return None", "+raise LookupError(name)"], [[], []]),
        (["-limit = 10", "\\ No newline at end of file", "+limit = 20"], [["10"], ["20"]]),
        (["-标题是旧的文字", "+标题是新的文字"], [["旧"], ["新"]]),
        (["+only = 1", " same", "-only = 2"], [[], []]),
    ],
)
def test_changed_words_are_marked_only_in_lines_that_are_alike(lines, expected):
    assert words(diff_of(*lines)) == expected


@given(st.text("ab ,(长", max_size=200), st.integers(4, 50))
def test_a_wrapped_line_loses_nothing(text, room):
    pieces = pieces_of(text, room)
    assert "".join(pieces) == text
    assert max(map(cell_len, pieces)) <= room


def test_a_string_that_only_the_old_side_opens_does_not_colour_the_new():
    diff = diff_of('-text = """', "+text = 1", "+return text")
    assert coloured(diff, 4) == ["return"]


def test_a_hunk_that_begins_inside_a_docstring_colours_the_code_after_it():
    diff = diff_of("     Drafts are left out.", '     """', "+    return posts")
    assert (coloured(diff, 2), coloured(diff, 4)) == (["    Drafts are left out."], ["return"])


def test_every_line_of_a_long_hunk_gets_its_own_colours_in_any_order():
    diff = diff_of(*(f"+x = {number}" for number in range(3 * STRETCH)))
    for order in (range(3 * STRETCH), reversed(range(3 * STRETCH))):
        colouring = colouring_of(diff)
        assert all(coloured(diff, number + 2, colouring) == [str(number)] for number in order)


@pytest.mark.parametrize(
    ("path", "language"),
    [
        ("a/b.py", "Python"),
        ("x.ts", "TypeScript"),
        ("x.h", "C"),
        ("x.html", "HTML"),
        ("Makefile", "Makefile"),
    ],
)
def test_a_file_gets_its_plain_language(path, language):
    assert lexer_for(path).name == language


def test_a_comment_follows_its_code_and_says_when_that_has_gone():
    comment = comment_on(diff_of("+one", "-old", "+two"), range(2, 5))._replace(text="No")
    assert comment == Comment("No", "a.py", 10, 11, False, "one\ntwo")
    moved, gone = diff_of("+new", "+one", "+two", at=40), diff_of("+other")
    assert moved.lines[place_of(moved, comment)].text == "two"
    assert "a.py:10, which is not shown" in str(remark(gone, comment, place_of(gone, comment)))


def test_a_file_that_only_moved_gets_a_note_instead_of_its_lines():
    def whole(name, change, index, sign):
        return (
            f"diff --git a/{name} b/{name}\n{change} file mode 100644\nindex {index}\n@@ -1 +1 @@\n{sign}x\n"
        )

    patch = whole("a", "deleted", "12..00", "-") + whole("b", "new", "00..12", "+")
    diff = Diff(list(patch_lines((patch + whole("c", "new", "00..34", "+")).encode())))
    assert [(str(*it.notes), it.added + it.removed) for it in diff.files] == [
        ("moved to b", 0),
        ("moved from a", 0),
        ("new file", 1),
    ]


@pytest.mark.parametrize(
    ("lines", "is_said"),
    [(("-a\r", "+a"), True), (("-\ta", "+    a"), True), (("-a", "+b"), False), (("-a", " b", "+a"), False)],
)
def test_a_change_that_cannot_be_seen_is_named(lines, is_said):
    assert [*map(str, diff_of(*lines).files[0].notes)] == ["only invisible changes"] * is_said
