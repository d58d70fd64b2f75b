import pytest
from textual.events import Key

from sessionwatch.changes.patches import PatchLine
from sessionwatch.config.themes import Theme
from sessionwatch.config.values import Settings
from sessionwatch.journal.history import unread_run
from sessionwatch.model.actions import Action, Steer
from sessionwatch.reports.report import latest_run, record_answer
from sessionwatch.tasks.reader import ProgressReader
from sessionwatch.ui.diff import DiffScreen, lay_out
from sessionwatch.ui.look import Look
from sessionwatch.ui.report_rows import report_rows
from tests.support.projects import write
from tests.support.worked import WorkedRun, a_worked_night, begin, files_in, states_in
from tests.ui.driving import run, until

EVENING = 1_799_964_000.0


@pytest.fixture
def project(tmp_path):
    return tmp_path.resolve() / "blog"


@pytest.fixture
def morning(monitor, project):
    def make(**fields):
        if not latest_run(project):
            a_worked_night(project, at=EVENING)
        progress = ProgressReader(project).read(EVENING)
        return monitor(view={"report": latest_run(project)}, project=project, progress=progress, **fields)

    return make


def shown(app):
    widgets = (it for it in app.screen.query("Lines, Rows, Panel") if it.display)
    rows = [widget.render_line(y).text for widget in widgets for y in range(widget.size.height)]
    return " ".join(" ".join(rows).replace("│", " ").split())


async def press(pilot, keys, *texts):
    """One key at a time, as the guard wants them."""
    for key in keys.split():
        await pilot.press(key)
    try:
        await until(lambda: all(text in shown(pilot.app) for text in texts))
    except TimeoutError:
        raise AssertionError(shown(pilot.app)) from None


async def open_report(pilot):
    await press(pilot, "R", "Why it ended")
    await until(lambda: pilot.app.screen.report.is_seen)


@pytest.mark.parametrize("size", [(44, 40), (120, 34)], ids=["narrow", "wide"])
def test_report_picture(snap_compare, morning, size):
    async def story(pilot):
        await open_report(pilot)
        await until(lambda: "tags.py" in pilot.app.screen.body.rows[-1][0])  # the last row is laid out late
        await until(lambda: size[0] < 100 or any(it.count for it in pilot.app.screen.query("DiffView")))

    assert snap_compare(morning(), terminal_size=size, run_before=story)


def test_diff_picture(snap_compare, morning):
    async def story(pilot):
        await open_report(pilot)
        await press(pilot, "j enter enter", "+ from model import Post")

    assert snap_compare(morning(), terminal_size=(44, 30), run_before=story)


def test_undo_asks_takes_only_a_y_and_can_be_taken_back(morning, project):
    async def story(pilot, _):
        before = files_in(project)
        await open_report(pilot)
        await press(pilot, "j u", "Undo this?", "delete model.py", "T1 as open again")
        for key in (Key(it, it) for it in "yes"):
            app.post_message(key)
        await press(pilot, "", "Typing ignored")
        await pilot.press("enter")
        assert files_in(project) == before
        await press(pilot, "y", "Undone.", "u redo")
        assert (states_in(project)["T1"], (project / "model.py").exists()) == ("open", False)
        await press(pilot, "u", "Bring this back?")
        await press(pilot, "y", "Brought back.")
        assert files_in(project) == before

    run(app := morning(), story, (44, 40))


def test_a_read_only_monitor_undoes_nothing(morning):
    async def story(pilot, _):
        await open_report(pilot)
        await press(pilot, "u", "read-only")
        await press(pilot, "enter", "Show its changes")
        assert "Undo it" not in shown(pilot.app)

    run(morning(settings=Settings(read_only=True)), story)


def test_a_question_is_answered_from_its_task(morning, project):
    async def story(pilot, _):
        await open_report(pilot)
        await press(pilot, "enter", "Answer it")
        await pilot.press("enter")
        await until(lambda: app.screen.field)
        await pilot.press(*"no", "enter")
        await until(lambda: app.requests)

    run(app := morning(), story)
    [request] = app.requests
    assert (request.steer, request.text, request.task) == (
        Steer.ANSWER,
        "no",
        latest_run(project).task_named("T4").key,
    )


def test_an_answer_moves_its_task_out_of_needs_you(morning, project):
    async def story(pilot, _):
        await open_report(pilot)
        record_answer(project, pilot.app.screen.body.selected.key, "Keep it")
        app.show(app.engine.view._replace(report=latest_run(project)))
        await until(lambda: "Needs you" not in shown(app))
        assert app.screen.body.selected.id == "T1"
        await press(pilot, "end", "You answered: Keep it")

    run(app := morning(), story, (44, 30))


@pytest.mark.parametrize("word", ["Rx", "Remove", "Rjx"])
def test_it_opens_at_once_but_a_word_in_the_wrong_pane_neither_reads_it_nor_acts(morning, project, word):
    async def story(pilot, dashboard):
        first, *rest = (Key(it, it) for it in word)
        await app.on_event(first)
        assert app.screen is not dashboard
        for key in rest:
            await app.on_event(key)
        await press(pilot, "", "Typing ignored")
        assert (app.screen, app.requests, latest_run(project).is_seen) == (dashboard, [], False)

    run(app := morning(), story)


@pytest.mark.parametrize("key", [("j", "j"), ("down", None), ("enter", "\r")], ids=lambda it: it[0])
def test_a_quick_move_after_its_key_leaves_it_open(morning, project, key):
    async def story(pilot, dashboard):
        for event in (Key("R", "R"), Key(*key)):
            await app.on_event(event)
        assert app.screen is not dashboard
        await until(lambda: latest_run(project).is_seen)
        assert (len(app.screen_stack), app.requests) == (2, [])

    run(app := morning(), story)


def test_stop_still_stops_from_the_diff(morning):
    async def story(pilot, dashboard):
        await open_report(pilot)
        await press(pilot, "D", "The whole run", "file 1/6")
        await press(pilot, "right", "file 2/6")
        await pilot.press("x")
        await until(lambda: app.requests)
        assert app.screen is dashboard

    run(app := morning(), story)
    assert [it.action for it in app.requests] == [Action.STOP]


def test_an_earlier_report_that_is_unread_is_a_key_away(morning, project):
    a_worked_night(project, at=EVENING)
    WorkedRun(project, run="run-2", at=EVENING + 9000).end("you switched it off", "user")

    async def story(pilot, _):
        await press(pilot, "R", "you switched it off", "1 unread ← 2/2")
        await until(lambda: pilot.app.screen.report.is_seen)
        await press(pilot, "left", "the time is up", "1/2")
        await until(lambda: unread_run(project) is None)

    run(morning(), story)


@pytest.mark.parametrize("size", [(30, 12), (44, 24)])
def test_j_comes_to_every_task_and_every_row_and_k_goes_back(morning, project, size):
    write(project / "TODO.md", "".join(f"- [ ] T{number} Part\n" for number in range(1, 41)))
    night = WorkedRun(project, at=EVENING)
    for number in range(1, 41):
        night.add("tick", minutes=1, **night.about(f"T{number}")).add("turn", last_message="Done. " * number)
    night.end()

    async def story(pilot, _):
        await open_report(pilot)
        body, tasks, rows = pilot.app.screen.body, set(), set()
        for step in (1, -1):
            for _ in range(300):
                tasks.add(body.selected and (step, body.selected.number))
                rows.update(range(body.top, body.top + body.page))
                body.move(step)
        assert (len(tasks - {None}), len(rows), body.top) == (80, body.count, 0)

    run(morning(), story, size)


@pytest.mark.parametrize("settings", [Settings(ascii=True), Settings(language="zh")], ids=["ascii", "zh"])
def test_every_row_fits_at_any_width(project, settings):
    a_worked_night(project)
    for width in (27, 41, 88):
        rows = [row for row, _ in report_rows(Look(settings, Theme()), latest_run(project), width, EVENING)]
        assert [it for it in rows if it.cell_len > width or (settings.ascii and not it.plain.isascii())] == []


def test_a_diff_is_never_markup_and_its_long_lines_lose_nothing(morning, project):
    night = begin(project, at=EVENING)
    write(project / "[b].txt", "[/][@click=app.quit]\x1b[2J\n")
    night.turn("T1").end()

    async def story(pilot, _):
        await open_report(pilot)
        await press(pilot, "D", "[b].txt", r"[/][@click=app.quit]\x1b[2J")
        assert isinstance(pilot.app.screen, DiffScreen)

    run(morning(), story)
    line = "长 line " * 40
    rows = lay_out([PatchLine("file", "diff --git a/x b/x"), PatchLine("added", f"+{line}")], 44).rows
    assert "".join(text for _, _, text in rows) == line
