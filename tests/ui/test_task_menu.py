from dataclasses import replace

import pytest
from textual.events import Paste

from sessionwatch.config.values import Settings
from sessionwatch.model.actions import DEFAULT_KEYS, Action, Steer
from sessionwatch.model.orders import Request
from sessionwatch.model.progress import Progress
from sessionwatch.model.task_keys import identities
from sessionwatch.model.tasks import Task, TaskState
from sessionwatch.model.text import Problem, msg
from sessionwatch.reports.tasks import RunTask
from sessionwatch.ui.menu import Choice
from sessionwatch.ui.screens import WidgetScreen
from sessionwatch.ui.task_menu import open_task_menu
from tests.support.snapshots import checklist
from tests.ui.driving import press, run, screen_text, text_of, until
from tests.ui.everyone import RUN

QUESTION = "May I drop [b]users_old?"
TASKS = (
    Task("Schema", TaskState.DONE, 1, "T1"),
    Task("Paging", TaskState.OPEN, 2, "T2"),
    Task("Clean up", TaskState.BLOCKED, 3, "T3", question=QUESTION),
)
KEYS = {task.id: key for key, task in identities(TASKS).items()}
PROGRESS = Progress(todo=replace(checklist(0, 0, needs_you=QUESTION), tasks=TASKS))
FLYING = {"run": RUN, "on_autopilot": True}


def note(steer, task=None, text=""):
    return Request(Action.NOTE, text, steer=steer, task=KEYS.get(task))


@pytest.mark.parametrize(
    ("moves", "fields", "offered"),
    [
        ("k", {}, "1 Add a task"),
        ("", {}, "1 Do it next 2 Skip it 3 Add a task"),
        ("j", {"view": FLYING}, "1 Answer it 2 Do it next 3 Skip it 4 Add a task"),
        ("j", {"agent": None}, "1 Answer it 2 Do it next 3 Skip it 4 Add a task"),
        ("", {"settings": Settings(keys=DEFAULT_KEYS | {Action.STOP: "1"})}, "2 Do it next 3 Skip it"),
    ],
)
def test_enter_offers_what_applies(monitor, moves, fields, offered):
    assert offered in screen_text(monitor(progress=PROGRESS, **fields), press=[*moves, "enter"])


def test_a_read_only_monitor_offers_nothing(monitor):
    text = screen_text(monitor(progress=PROGRESS, settings=Settings(read_only=True)), press=["j", "enter"])
    assert QUESTION in text and not any(it in text for it in ("Answer it", "m answer", "Add a task"))


@pytest.mark.parametrize(("rows", "steer"), [(1, Steer.NEXT), (2, Steer.SKIP)])
def test_next_and_skip_go_only_after_a_yes(monitor, rows, steer):
    async def story(pilot, screen):
        await pilot.press("enter", *["down"] * rows, "enter", "enter")
        assert "y yes" in text_of(screen) and app.requests == []
        await press(pilot, "y", lambda: app.requests)

    run(app := monitor(progress=PROGRESS, view=FLYING), story)
    assert app.requests == [note(steer, "T2")]


def test_a_task_is_added(monitor):
    async def story(pilot, screen):
        await pilot.press("enter")
        await press(pilot, "3", lambda: screen.field)
        await pilot.press(*"Tags", "enter")

    run(app := monitor(progress=PROGRESS), story)
    assert app.requests == [note(Steer.ADD, text="Tags")]


def test_an_answer_that_was_cancelled_or_refused_is_offered_again(monitor):
    async def story(pilot, screen):
        for keys in (("Y", "e", "escape"), ("s", "enter"), ("!", "enter")):
            await press(pilot, "m", lambda: screen.field)
            assert QUESTION in " ".join(line.plain for line in screen.panels["sheet"].lines)
            await pilot.press(*keys)

    run(app := monitor(progress=PROGRESS), story)
    assert app.requests == [note(Steer.ANSWER, "T3", "Yes"), note(Steer.ANSWER, "T3", "Yes!")]


def test_typing_over_the_details_chooses_nothing_and_stop_still_stops(monitor):
    async def story(pilot, screen):
        await pilot.press("enter")
        details = screen.sheet
        await press(pilot, "1y", lambda: "Typing ignored" in text_of(screen))
        await press(pilot, "x", lambda: app.requests)
        assert screen.sheet is details
        await pilot.press("enter")
        assert screen.sheet is None

    run(app := monitor(progress=PROGRESS), story)
    assert [it.action for it in app.requests] == [Action.STOP]


def test_the_details_open_on_the_task_and_what_is_wrong_with_the_rest_folded(monitor):
    async def story(pilot, screen):
        await pilot.press("j", "enter")
        text = " ".join(line.plain for line in screen.panels["sheet"].lines)
        assert (text.count(QUESTION), "TODO.md:7: odd" in text, "3cf23e0" in text) == (1, True, False)
        await pilot.press(*"jjjjj", "enter")
        assert "3cf23e0" in text_of(screen) and "notes.txt" not in text_of(screen)
        y = next(y for y, line in enumerate(screen.panels["sheet"].lines) if "Changed files" in line.plain)
        await pilot.click("#sheet", (5, y))
        assert "notes.txt" in text_of(screen)

    run(monitor(progress=PROGRESS, problems=(Problem("TODO.md", 7, msg("odd")),)), story, (60, 40))


def test_every_line_of_the_details_can_be_reached_on_the_smallest_screen(monitor):
    async def story(pilot, screen):
        await pilot.press("enter", "space")
        for key in "jk":
            for _ in range(200):
                screen.steer_sheet(key, Action.DOWN if key == "j" else Action.UP)
            assert ("↓" if key == "j" else "↑") not in screen.panels["sheet"].lines[-1].plain

    run(monitor(), story, (30, 12))


class Other(WidgetScreen):
    def compose(self):
        yield self.foot

    def hints(self):
        return [("q", "close")]

    def act(self, press):
        self.app.requests.append(press.key)


def test_another_screen_has_the_same_menu_behind_the_same_guard(monitor):
    async def story(pilot, dashboard):
        def offer():
            first = [Choice(msg("Look"), lambda: app.requests.append("look"))]
            open_task_menu(screen, app.engine.request, RunTask(KEYS["T3"], label="T3 Clean up"), first)

        screen = Other(dashboard.look)
        screen.view = dashboard.view
        await app.push_screen(screen)
        offer()
        assert f"{QUESTION} 1 Answer it 2 Look" in text_of(screen)
        await pilot.press("j", "enter")
        offer()
        await press(pilot, "1", lambda: screen.field)
        app.post_message(Paste("No,\nkeep it"))
        await until(lambda: "keep&#160;it" in app.export_screenshot())
        await pilot.press("enter")
        offer()
        await press(pilot, "x", lambda: screen.sheet is None)

    run(app := monitor(progress=PROGRESS), story)
    assert app.requests == ["look", note(Steer.ANSWER, "T3", "No, keep it"), "x"]
