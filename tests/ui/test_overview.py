import pytest
from textual.events import Key

from sessionwatch.config.themes import Theme
from sessionwatch.config.values import Settings
from sessionwatch.model.actions import Action
from sessionwatch.model.agent import Failure
from sessionwatch.model.orders import Request
from sessionwatch.model.run import Bounds
from sessionwatch.monitor.attention import Urgency, need_of
from sessionwatch.monitor.roster import Crashes, accounts_of, in_order, listed
from sessionwatch.reports.report import latest_run, mark_seen
from sessionwatch.ui import screens
from sessionwatch.ui.look import Look
from sessionwatch.ui.overview_table import grid_of, heading_lines
from tests.support.journals import RecordedRun, a_night
from tests.support.snapshots import NOW, TALKED, checklist, gauges, snapshot
from tests.ui.driving import press, run, shown, until
from tests.ui.everyone import EVERYONE, RUN, member


def foot_of(screen):
    return " ".join(" ".join(line.plain for line in screen.foot.lines).split())


@pytest.mark.parametrize("size", [(44, 24), (110, 14)], ids=["narrow", "wide"])
def test_picture(snap_compare, overview, size):
    assert snap_compare(overview(), terminal_size=size)


def test_those_that_need_you_come_first():
    assert [it.snapshot.project.name for it in in_order(EVERYONE)] == [
        "shop",
        "api",
        "docs",
        "blog-rss",
        "blog",
    ]


@pytest.mark.parametrize(
    ("fields", "on_autopilot", "urgency"),
    [
        (
            {"conversation": TALKED._replace(last_message="Done. Let me know if you want more.")},
            False,
            Urgency.IDLE,
        ),
        ({"conversation": TALKED._replace(last_message="要删除用户表吗？")}, False, Urgency.ANSWER),
        ({"conversation": TALKED._replace(last_message="Drop it?")}, True, Urgency.WORKING),
        ({"conversation": TALKED._replace(failure=Failure("401"))}, False, Urgency.ANSWER),
        ({"plan": checklist(0, 1, needs_you="Which host?"), "state": "busy"}, True, Urgency.ANSWER),
        ({"state": "limited"}, False, Urgency.TROUBLE),
        ({"state": "waiting"}, True, Urgency.DIALOG),
    ],
)
def test_what_counts_as_needing_you(fields, on_autopilot, urgency):
    assert need_of(snapshot(**fields), on_autopilot=on_autopilot).urgency is urgency


def test_an_account_stands_once_with_its_newest_reading():
    agents = [
        member(1, "a main", "idle", gauges=gauges(10, 30, 5, as_of=NOW - 900)),
        member(2, "b main", "idle", gauges=gauges(10, 44, 6)),
        member(3, "c main", "idle", gauges=gauges(10, None, None)),
    ]
    assert [it.five_hour.reading.percent for it in accounts_of(agents)] == [44]


def test_a_key_follows_its_agent_when_the_rows_reorder_and_reaches_no_other_when_it_exits(overview):
    async def story(pilot, screen):
        await until(lambda: screen.table.selected == 3)
        await pilot.press("j")
        app.roster.show(list(reversed(in_order(EVERYONE))))
        await pilot.press("x")
        await until(lambda: app.requests)
        assert screen.table.cursor_row == 3
        app.roster.show([it for it in EVERYONE if it.agent.pid != 4])
        await pilot.press("x")
        await until(lambda: "No agent is selected" in foot_of(screen))
        await pilot.click(screen.table, (5, 2))
        await pilot.press("enter")

    run(app := overview(), story)
    assert app.requests == [(4, Action.STOP), "%2"]


def test_finish_asks_first_and_typing_does_nothing(overview):
    async def story(pilot, screen):
        await until(lambda: screen.table.selected)
        for key in (Key(it, it) for it in [*"yes", "enter"]):
            app.post_message(key)
        await until(lambda: "Typing ignored" in foot_of(screen))
        await pilot.press("f")
        await until(lambda: "shop: Wrap up the session?" in shown(pilot.app))
        await pilot.press("enter")
        assert app.requests == []
        await pilot.press("y")
        await until(lambda: app.requests)

    run(app := overview(), story)
    assert app.requests == [(3, Action.FINISH)]


def test_read_only_sends_nothing(overview):
    async def story(pilot, screen):
        await until(lambda: screen.table.selected)
        await pilot.press("s")
        await until(lambda: "read-only" in foot_of(screen))

    run(app := overview(settings=Settings(read_only=True)), story)
    assert app.requests == []


def test_a_run_that_stopped_early_needs_you_until_its_report_is_seen(tmp_path):
    a_night(tmp_path, agent="claude-1")
    report, seen = latest_run(tmp_path).unread, snapshot()
    assert listed(seen.agent, seen, None, report).need.waits_for_user
    assert not listed(seen.agent, seen, None, report._replace(is_seen=True)).need.waits_for_user
    assert not listed(seen.agent._replace(pid=2), seen, None, report).need.waits_for_user


@pytest.mark.parametrize("settings", [Settings(ascii=True), Settings(language="zh")], ids=["ascii", "zh"])
def test_every_line_fits_at_any_width(settings):
    look = Look(settings, Theme())
    for width in (30, 44, 87, 88, 200):
        grid, head = grid_of(look, EVERYONE, width, NOW), heading_lines(look, EVERYONE, width, NOW)
        cells = [pair for row in grid.rows.values() for pair in zip(row, grid.widths, strict=True)]
        lines = [(line, room) for cell, room in cells for line in cell.split()] + [(it, width) for it in head]
        assert sum(grid.widths) + 1 == width
        assert all(line.cell_len <= room for line, room in lines)
        assert not settings.ascii or all(line.plain.isascii() for line, _ in lines)


def test_a_stalled_roster_says_so_and_shows_no_numbers(overview, monkeypatch):
    async def story(pilot, screen):
        await until(lambda: screen.table.selected)
        app.roster.stall = 30
        await until(lambda: "Stalled for 30s" in screen.head.lines[0].plain)
        assert not screen.table.visible
        app.roster.stall = 0
        await until(lambda: screen.table.visible)

    monkeypatch.setattr(screens, "CHECK_STALL_EVERY", 0.01)
    run(app := overview(), story)


def test_a_starts_a_run_after_asking_and_stops_one_at_once(overview):
    async def story(pilot, screen):
        await until(lambda: screen.table.selected)
        await pilot.press("j", "A")
        await until(lambda: screen.sheet)
        assert app.requests == []
        await pilot.press("y")
        await until(lambda: app.requests)
        await pilot.press("end", "A")
        await until(lambda: len(app.requests) == 2)

    run(app := overview(), story)
    assert app.requests == [(4, Bounds()), (1, "halt")]


@pytest.mark.parametrize(
    ("run_is", "keys", "sent"),
    [
        ({"is_paused_by_user": True}, "A", [Request(Action.AUTOPILOT, resumes=True)]),
        ({"task": "T1"}, "Al", [Request(Action.AUTOPILOT, stops_after_task=True)]),
        ({"task": "T1"}, "An", [Request(Action.AUTOPILOT, stops_after_task=True), "halt"]),
    ],
)
def test_a_lets_a_paused_run_go_on_and_offers_to_finish_the_task(overview, run_is, keys, sent):
    async def story(pilot, screen):
        await until(lambda: screen.table.selected)
        await press(pilot, keys[0], lambda: app.requests)
        await press(pilot, keys[1:], lambda: screen.sheet is None)

    run(app := overview([member(1, "blog main", "idle", run=RUN._replace(**run_is))]), story)
    assert [it for _, it in app.requests] == sent


def test_r_opens_the_selected_agents_report_and_stop_reaches_that_agent(overview):
    a_night(EVERYONE[3].snapshot.project)

    async def story(pilot, screen):
        await until(lambda: screen.table.selected)
        await pilot.press("R")
        await until(lambda: "shop: Autopilot has not run" in foot_of(screen))
        await pilot.press("j", "R")
        await until(lambda: app.screen is not screen and app.screen.body.rows)
        await pilot.press("x")
        await until(lambda: app.requests)

    run(app := overview(), story)
    assert app.requests == [(4, Action.STOP)]


def test_an_agent_that_died_in_the_night_has_a_row_until_its_report_is_read(blog):
    RecordedRun(blog, agent="claude-9").add("run-started").add(
        "run-ended", "it exited", reason="agent-exited"
    )
    crashes = Crashes(Settings())
    crashes.recall()
    [row] = crashes.rows([], [])
    assert (row.snapshot.project, row.need.waits_for_user, accounts_of([row])) == (blog, True, [])
    mark_seen(blog, "run-1")
    assert crashes.rows([], []) == []
