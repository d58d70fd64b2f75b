import pytest
from textual.events import Key

from sessionwatch.config.themes import Theme
from sessionwatch.config.values import Settings
from sessionwatch.journal.history import unread_run
from sessionwatch.model.actions import Action, Steer
from sessionwatch.model.orders import Obstacle
from sessionwatch.reports.report import latest_run, record_answer
from sessionwatch.ui.look import Look
from sessionwatch.ui.report_rows import report_rows
from tests.support.projects import write
from tests.support.worked import WorkedRun, a_worked_night, files_in, states_in
from tests.ui.driving import EVENING, open_report, run, see, shown, until


@pytest.mark.parametrize("size", [(44, 40), (120, 34)], ids=["narrow", "wide"])
def test_report_picture(snap_compare, morning, size):
    async def story(pilot):
        await open_report(pilot)
        await until(lambda: "tags.py" in pilot.app.screen.body.rows[-1][0])  # the last row is laid out late
        await until(lambda: size[0] < 100 or any(it.count for it in pilot.app.screen.query("DiffView")))

    assert snap_compare(morning(), terminal_size=size, run_before=story)


def test_undo_asks_takes_only_a_y_and_can_be_taken_back(morning, project):
    async def story(pilot, _):
        before = files_in(project)
        await open_report(pilot)
        await see(pilot, "j u", "Undo this?", "delete model.py", "T1 as open again")
        for key in (Key(it, it) for it in "yes"):
            app.post_message(key)
        await see(pilot, "", "Typing ignored")
        await pilot.press("enter")
        assert files_in(project) == before
        await see(pilot, "y", "Undone.", "u redo")
        assert (states_in(project)["T1"], (project / "model.py").exists()) == ("open", False)
        await see(pilot, "u", "Bring this back?")
        await see(pilot, "y", "Brought back.")
        assert files_in(project) == before

    run(app := morning(), story, (44, 40))


def test_a_read_only_monitor_undoes_nothing(morning):
    async def story(pilot, _):
        await open_report(pilot)
        await see(pilot, "u", "read-only")
        await see(pilot, "enter", "Review its changes")
        assert "Undo it" not in shown(pilot.app)

    run(morning(settings=Settings(read_only=True)), story)


def test_a_question_is_answered_from_its_task(morning, project):
    async def story(pilot, _):
        await open_report(pilot)
        await see(pilot, "enter", "Answer it")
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


def test_an_answer_that_has_to_wait_says_so(morning):
    async def story(pilot, _):
        await open_report(pilot)
        app.show(app.engine.view._replace(waiting=(Action.NOTE, next(iter(Obstacle)))))
        await see(pilot, "", "is waiting:")

    run(app := morning(), story)


def test_an_answer_moves_its_task_out_of_needs_you(morning, project):
    async def story(pilot, _):
        await open_report(pilot)
        record_answer(project, pilot.app.screen.body.selected.key, "Keep it")
        app.show(app.engine.view._replace(report=latest_run(project)))
        await until(lambda: "Needs you" not in shown(app))
        assert app.screen.body.selected.id == "T1"
        await see(pilot, "end", "You answered: Keep it")

    run(app := morning(), story, (44, 30))


@pytest.mark.parametrize("word", ["Rx", "Remove", "Rjx"])
def test_it_opens_at_once_but_a_word_in_the_wrong_pane_neither_reads_it_nor_acts(morning, project, word):
    async def story(pilot, dashboard):
        first, *rest = (Key(it, it) for it in word)
        await app.on_event(first)
        assert app.screen is not dashboard
        for key in rest:
            await app.on_event(key)
        await see(pilot, "", "Typing ignored")
        assert (app.screen, app.requests, latest_run(project).is_seen) == (dashboard, [], False)

    run(app := morning(), story)


@pytest.mark.parametrize(
    "key", [("j", "j"), ("down", None), ("enter", "\r"), ("v", "v")], ids=lambda it: it[0]
)
def test_a_quick_move_after_its_key_leaves_it_open(morning, project, key):
    async def story(pilot, dashboard):
        for event in (Key("R", "R"), Key(*key)):
            await app.on_event(event)
        assert app.screen is not dashboard
        await until(lambda: latest_run(project).is_seen)
        assert (len(app.screen_stack), app.requests) == (3 if key[0] == "v" else 2, [])

    run(app := morning(), story)


@pytest.mark.parametrize("keys", ["]", "G", "/x", "?", "zc"])
def test_a_quick_key_in_the_review_does_not_close_it(morning, keys):
    async def story(pilot, _):
        for event in [Key(it, it) for it in f"Rv{keys}"]:
            await app.on_event(event)
        assert len(app.screen_stack) == 3
        await until(lambda: app.screen.shown)

    run(app := morning(), story)


def test_an_earlier_report_that_is_unread_is_a_key_away(morning, project):
    a_worked_night(project, at=EVENING)
    WorkedRun(project, run="run-2", at=EVENING + 9000).end("you switched it off", "user")

    async def story(pilot, _):
        await see(pilot, "R", "you switched it off", "1 unread ← 2/2")
        await until(lambda: pilot.app.screen.report.is_seen)
        await see(pilot, "left", "the time is up", "1/2")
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
