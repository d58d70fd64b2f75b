import pytest
from textual.events import Key

from sessionwatch.core.actions import Action
from sessionwatch.core.message import msg
from sessionwatch.journal.file import JournalReader
from sessionwatch.journal.report import latest_run
from tests.support.journals import a_night
from tests.ui.driving import run, screen_text, text_of, until
from tests.ui.everyone import RUN

FLYING = {"run": RUN, "on_autopilot": True}


@pytest.fixture
def morning(monitor, tmp_path):
    a_night(project := tmp_path / "blog", at=1_799_964_000.0)
    view = {"report": latest_run(project), "journal": tuple(JournalReader(project).read())}
    return lambda **fields: monitor(view=view, project=project, **fields)


@pytest.mark.parametrize("size", [(44, 40), (100, 34)], ids=["narrow", "wide"])
def test_report_picture(snap_compare, morning, size):
    async def open_report(pilot):
        await pilot.press("R")
        await until(lambda: len(pilot.app.screen_stack) > 1 and pilot.app.screen.body.lines)

    assert snap_compare(morning(), terminal_size=size, run_before=open_report)


def test_an_ended_run_holds_a_line_until_its_report_is_opened(morning, tmp_path):
    async def story(pilot, screen):
        assert "Autopilot ended: only blocked tasks are left R report" in text_of(screen)
        await pilot.press("R")
        await until(lambda: latest_run(tmp_path / "blog").is_seen)
        app.show(screen.view._replace(report=latest_run(tmp_path / "blog")))
        await pilot.press("x")
        await until(lambda: app.requests)
        assert app.screen is screen and "Autopilot ended" not in text_of(screen)

    run(app := morning(), story)
    assert [it.action for it in app.requests] == [Action.STOP]


def test_the_details_show_the_journal(morning):
    assert "only blocked tasks are left" in screen_text(morning(), (70, 120), ["enter"]).partition("Log")[2]


def test_a_warns_and_offers_the_bounds(monitor):
    async def story(pilot, screen):
        await pilot.press("A")
        await until(lambda: "permission mode (default)" in text_of(screen))
        for key, typed in (("2", "8h"), ("3", "800")):
            await pilot.press(key)
            await until(lambda: screen.field)
            await pilot.press(*typed, "enter")
        await until(lambda: "800 is not a whole" in text_of(screen))
        await pilot.press(*"80", "enter", "5")
        await until(lambda: "for 8h 3 max 7d 80" in text_of(screen) and "clear, not" in text_of(screen))
        assert app.requests == []
        await pilot.press("y")
        await until(lambda: app.requests)

    run(app := monitor(doing={"asks_permission": "default"}), story)
    assert app.requests[0].bounds == (None, 8 * 3600, 80, None, True)


def test_q_can_leave_the_run_running_and_stays_if_that_fails(monitor):
    outcomes = [None, msg("it did not start")]

    async def story(pilot, screen):
        for is_over in (lambda: "it did not start" in text_of(screen), lambda: app.return_code == 0):
            await pilot.press("q")
            await until(lambda: "leave it running" in text_of(screen))
            app.post_message(Key("l", "l"))
            await until(is_over)

    app = monitor(view=FLYING | {"is_run_here": True})
    app.engine.leave_autopilot_running = outcomes.pop
    run(app, story)
    assert outcomes == []


def test_any_monitor_shows_the_run(monitor):
    text = screen_text(monitor(view=FLYING))
    assert "AUTOPILOT" in text and "3 done since 05:30 · until 10:00" in text and "A autopilot off" in text
