import pytest
from textual.events import Key

from sessionwatch.journal.file import JournalReader
from sessionwatch.model.actions import Action
from sessionwatch.model.orders import Request
from sessionwatch.model.text import msg
from sessionwatch.reports.report import latest_run, mark_seen
from sessionwatch.ui import autopilot
from tests.support.journals import RecordedRun, a_night
from tests.ui.driving import press, run, screen_text, text_of, until
from tests.ui.everyone import RUN

FLYING = {"run": RUN, "on_autopilot": True}


@pytest.fixture
def morning(monitor, tmp_path):
    a_night(project := tmp_path / "blog", at=1_799_964_000.0)
    view = {"report": latest_run(project), "journal": tuple(JournalReader(project).read())}
    return lambda **fields: monitor(view=view, project=project, **fields)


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


def test_an_earlier_unread_run_does_not_pass_for_the_latest(morning, monitor, tmp_path):
    RecordedRun(project := tmp_path / "blog", run="run-2").add("run-started").add("run-ended", reason="user")
    mark_seen(project, "run-2")
    text = screen_text(monitor(view={"report": latest_run(project)}))
    assert "An earlier run's report is unread. R report" in text and "Autopilot ended" not in text


def test_the_details_show_the_journal(morning):
    assert (
        "only blocked tasks are left"
        in screen_text(morning(), (70, 120), ["enter", "space"]).partition("Log")[2]
    )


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


HALT, AFTER_TASK = (
    Request(Action.AUTOPILOT, only_halts=True),
    Request(Action.AUTOPILOT, stops_after_task=True),
)


def flying(**fields):
    return FLYING | {"run": RUN._replace(task="T1.2 Paging", **fields)}


@pytest.mark.parametrize("key", ["y", "A", "q", "escape", "m", None])
def test_a_stops_the_run_whatever_follows_it(monitor, monkeypatch, key):
    async def story(pilot, screen):
        await press(pilot, "A", lambda: app.requests)
        await pilot.press(*[key] if key else [])
        await until(lambda: screen.sheet is None)

    monkeypatch.setattr(autopilot, "STOPS_AFTER", 60 if key else 0.01)
    run(app := monitor(view=flying()), story)
    assert app.requests == [AFTER_TASK, HALT]


def test_the_run_can_be_left_to_finish_its_task(monitor):
    async def story(pilot, screen):
        await press(pilot, "A", lambda: "l after this task" in text_of(screen))
        await press(pilot, "l", lambda: screen.sheet is None)

    run(app := monitor(view=flying()), story)
    assert app.requests == [AFTER_TASK]


def test_a_later_run_is_not_stopped_by_an_earlier_key(monitor):
    async def story(pilot, screen):
        await press(pilot, "A", lambda: screen.sheet)
        screen.follow(screen.view._replace(**flying(id="another")))
        screen.close()

    run(app := monitor(view=flying()), story)
    assert app.requests == [AFTER_TASK]


@pytest.mark.parametrize(
    ("view", "keys", "shown", "sent"),
    [
        (flying(), "Ay", "on T1.2 Paging", HALT),
        (FLYING, "A", "A autopilot off", HALT),
        (flying(is_last_task=True), "A", "stops after this task", HALT),
        (
            flying(is_paused_by_user=True),
            "A",
            "paused: you typed to the agent. A go on",
            Request(Action.AUTOPILOT, resumes=True),
        ),
    ],
)
def test_where_a_has_nothing_to_ask(monitor, view, keys, shown, sent):
    async def story(pilot, screen):
        assert shown in text_of(screen)
        await press(pilot, keys, lambda: app.requests)
        assert screen.sheet is None

    run(app := monitor(view=view), story)
    assert app.requests == [sent]


def test_a_run_shows_all_that_it_was_started_with_and_what_it_waits_for(monitor):
    bounds = RUN.bounds._replace(tasks=5, on_dialog="decline", check="make test")
    text = screen_text(monitor(view=flying(bounds=bounds) | {"pause": msg("copying 4000 files")}), (44, 36))
    wanted = (
        "3/5 done",
        "until 10:00",
        "stops at 7d 80%",
        "declines dialogs",
        "check: make test",
        "4000 files",
    )
    assert [it for it in wanted if it not in text] == []
