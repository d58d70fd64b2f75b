import pytest

from sessionwatch.tasks.reader import ProgressReader
from sessionwatch.ui.outline import BROWSING_FOR, MARKED_FOR, Outline
from tests.support.projects import write

TEXT = "## Old\n- [x] a\n## Now\n- [x] b\n- [ ] c\n- [ ] d\n## Later\n- [ ] e\n"


@pytest.fixture
def read(tmp_path):
    return lambda text: ProgressReader(write(tmp_path / "TODO.md", text).parent).read(0).todo


@pytest.fixture
def outline(read):
    made = Outline()
    made.update(read(TEXT), 0)
    return made


def titles(outline):
    return " ".join(row.task.title for row in outline.rows)


def test_finished_branches_start_folded_and_the_cursor_on_the_current_task(outline):
    assert (titles(outline), outline.selected.title) == ("Old Now b c d Later e", "c")


@pytest.mark.parametrize("heading", ["", "## Now\n"])
def test_with_nothing_to_work_on_the_cursor_goes_to_the_blocked_task(read, heading):
    outline = Outline()
    for mark in " x":
        outline.update(read(f"{heading}- [{mark}] a\n- [x] b\n- [!] c\n"), 0)
    assert outline.selected.title == "c"


def test_a_refresh_keeps_the_cursor_and_the_folds(outline, read):
    outline.move_to(0, 0)
    outline.fold(0)
    outline.move_to(6, 0)
    outline.fold(0)
    outline.move_to(5, 0)
    outline.update(read("## New\n- [ ] z\n" + TEXT.replace("[ ] c", "[x] c")), 1)
    assert (titles(outline), outline.selected.title) == ("New z Old a Now b c d Later", "d")


def test_the_cursor_follows_the_work_again_once_the_user_has_left(outline, read):
    outline.move_to(0, 0)
    outline.update(read(TEXT.replace("[ ] c", "[x] c")), BROWSING_FOR + 1)
    assert outline.selected.title == "d"


def test_a_change_is_marked_briefly(outline, read):
    outline.update(changed := read(TEXT.replace("[ ] d", "[x] d")), 0)
    assert [row.task.title for row in outline.rows if row.key in outline.marked] == ["d"]
    outline.update(changed, MARKED_FOR)
    assert outline.marked == {}


def test_filtering_opens_folds_and_hiding_drops_finished_tasks(outline):
    outline.narrow("A", hides_done=False)
    assert titles(outline) == "Old a Later"
    outline.narrow("", hides_done=True)
    assert titles(outline) == "Now c d Later e"


def test_a_ticked_parent_hides_no_open_task(read):
    outline = Outline()
    outline.update(read("- [x] parent\n  - [ ] child\n"), 0)
    outline.narrow("", hides_done=True)
    assert titles(outline) == "parent child"


def test_scrolling_stays_until_the_user_jumps_back(read):
    outline, text = Outline(), "".join(f"- [{'x' if n < 50 else ' '}] t{n}\n" for n in range(100))
    outline.update(read(text), 0)
    assert 50 in outline.window(5, 100)
    outline.scroll(-1000, 0)
    outline.update(read(text + "- [ ] more\n"), 1)
    assert outline.window(5, 101) == range(5)
    outline.go_to_current()
    assert 50 in outline.window(5, 101)


@pytest.mark.parametrize(
    "edit", [("[ ] b", "[x] b"), ("[ ] b", "[x] z"), ("- [ ] c", "  - [ ] c"), ("[ ]", "[x]")]
)
def test_an_edit_to_a_flat_list_gives_the_rows_of_a_fresh_reading(read, edit):
    text, outline, fresh = "- [x] a\n- [ ] b\n- [ ] c\n", Outline(), Outline()
    outline.update(read(text), 0)
    for it in (outline, fresh):
        it.update(read(text.replace(*edit)), 1)
    assert (outline.rows, outline.current, outline.current_row) == (
        fresh.rows,
        fresh.current,
        fresh.current_row,
    )
    assert outline.marked and (outline.cursor.row == fresh.cursor.row or not fresh.current)
