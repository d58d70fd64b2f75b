import pytest
from textual.events import Key, Paste

from sessionwatch.config.values import Settings
from sessionwatch.model.actions import DEFAULT_KEYS, Action
from tests.ui.driving import run, text_of, until

LONG_LIST = "".join(f"- [ ] task {number}\n" for number in range(200))


@pytest.mark.parametrize("chord", [("alt+d", "d"), ("alt+shift+x", "X"), ("super+s", "s")])
def test_a_chord_is_not_its_letter(monitor, chord):
    async def story(pilot, screen):
        early = Key(*chord)
        early.time -= 5  # it has stood alone
        app.post_message(early)
        await pilot.press("i")
        await until(lambda: app.requests)

    run(app := monitor(), story)
    assert [request.action for request in app.requests] == [Action.STATUS]


def test_a_note_keeps_its_joiners_typed_or_pasted_and_takes_no_chord(monitor):
    family, persian = "👨\u200d👩\u200d👧", "می\u200cخواهم"

    async def story(pilot, screen):
        await pilot.press("n")
        await until(lambda: screen.field)
        for event in (*(Key(it, it) for it in family), Key("alt+d", "d"), Paste(f" {persian}\x1b[31m\n!")):
            app.post_message(event)
        await pilot.press("enter")
        await until(lambda: app.requests)

    run(app := monitor(), story)
    assert app.requests[0].text == f"{family} {persian} !"


@pytest.mark.parametrize("height", [16, 26])
def test_page_down_moves_by_what_is_in_sight(monitor, height):
    async def story(pilot, screen):
        rows = screen.panels["todo"].area.height - 2
        await pilot.press("pagedown", "pagedown", "pageup")
        assert screen.panes.focused.cursor.row == rows
        await pilot.press("?")
        await until(lambda: screen.sheet)
        await pilot.press("pagedown")
        assert f"↑{screen.panels['sheet'].area.height - 2} " in text_of(screen)

    run(monitor(case=None, todo=LONG_LIST), story, (44, height))


def test_a_click_below_a_wrapped_task_finds_its_own_row(monitor):
    async def story(pilot, screen):
        y = next(y for y, line in enumerate(screen.panels["todo"].lines) if "second" in line.plain)
        await pilot.click("#todo", (9, y))
        assert (y, screen.panes.focused.selected.title) == (4, "second")

    run(monitor(case=None, todo=f"- [~] {'word ' * 50}\n- [ ] second\n- [ ] third\n- [ ] fourth"), story)


def test_an_action_whose_key_gave_way_is_still_in_the_palette(monitor):
    keys = {action: key for action, key in DEFAULT_KEYS.items() if action is not Action.OVERVIEW}

    async def story(pilot, screen):
        assert "o save" in text_of(screen) and "overview" not in text_of(screen)
        await pilot.press("ctrl+p", *"every")
        await until(lambda: "overview" in text_of(screen))

    run(monitor(settings=Settings(keys=keys | {Action.SAVE: "o"})), story, (120, 30))
