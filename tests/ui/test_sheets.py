import pytest

from sessionwatch.model.actions import Action
from sessionwatch.ui import sheet_host
from tests.ui.driving import run, until


@pytest.mark.parametrize("key", ["f", "A", "t", "/", "n"])
def test_what_a_stray_key_opened_does_not_catch_a_later_one(monitor, monkeypatch, key):
    async def story(pilot, screen):
        await pilot.press(key)
        await until(lambda: screen.sheet)
        monkeypatch.setattr(sheet_host, "UNTOUCHED_FOR", 0.01)
        screen.touch_sheet()
        await until(lambda: screen.sheet is None)
        await pilot.press("s")
        await until(lambda: app.requests)

    run(app := monitor(), story)
    assert [request.action for request in app.requests] == [Action.SAVE]


@pytest.mark.parametrize(("key", "typed"), [("enter", ""), ("?", ""), ("n", "hi")])
def test_a_page_and_a_half_written_note_stay(monitor, key, typed):
    async def story(pilot, screen):
        await pilot.press(key)
        await until(lambda: screen.sheet)
        await pilot.press(*typed)
        await until(lambda: not screen.sheet.may_expire())
        assert (screen.field.value if screen.field else "") == typed

    run(monitor(), story)


def test_hiding_every_task_says_how_to_get_them_back(monitor):
    async def story(pilot, screen):
        await pilot.press("h")
        await until(lambda: screen.panes.hides_done)
        assert "All finished. h shows them." in screen.panels["todo"].lines[1].plain

    run(monitor(case=None, todo="- [x] a"), story)
