"""Turns on the main screen."""

from dataclasses import replace

import pytest

from sessionwatch.config.values import Settings
from sessionwatch.journal.changes import Change, ChangedFile, Owner, OwnerKind
from sessionwatch.journal.turns import Turn
from sessionwatch.model.progress import Progress
from sessionwatch.restore.store import RestorePoints
from tests.support.projects import write
from tests.support.snapshots import checklist
from tests.ui.driving import run, screen_text, see, text_of, until

PROMPTS = ("Add a feed", "What does [b]feed.py do?", "Rename post to article everywhere, with sed")


@pytest.fixture
def turns(project):
    """The first and the third change a file."""
    write(project / "app.py", "post = 1\n")
    points = RestorePoints(project)

    def turn(number, file=None, text=""):
        before, changes = points.record().tree, ()
        if file:
            write(project / file, text)
            owner, files = Owner(OwnerKind.TURN, turn=number), (ChangedFile(file, 1, int(number > 1)),)
            changes = (Change(project, before, points.record().tree, owner, files=files, file_count=1),)
        return Turn(number, 0, PROMPTS[number - 1], tokens=4000 * number, ctx=2 * number, changes=changes)

    recorded = turn(1, "feed.py", "FEED = []\n"), turn(2), turn(3, "app.py", "article = 1\n")
    return {"view": {"turns": recorded, "records_turns": True}, "project": project}


@pytest.mark.parametrize("case", [None, "blog"], ids=["no-list", "with-lists"])
def test_picture(snap_compare, monitor, turns, case):
    assert snap_compare(monitor(case=case, **turns), terminal_size=(44, 24))


def test_the_keys_act_on_the_turn_under_the_cursor(monitor, turns, project):
    async def story(pilot, _):
        await see(pilot, "j j D", "Turn 1: Add a feed", "+ FEED = []")
        await see(pilot, "q", "Turns")
        await see(pilot, "u", "delete feed.py")
        await see(pilot, "y", "Undone")

    run(monitor(case=None, **turns), story)
    assert sorted(it.name for it in project.iterdir()) == ["app.py"]
    assert (project / "app.py").read_text() == "article = 1\n"


def test_with_lists_they_act_on_the_last_turn(monitor, turns):
    async def story(pilot, _):
        await see(pilot, "j D", "Turn 3:", "+ article = 1")

    run(monitor(**turns), story)


@pytest.mark.parametrize(("case", "key", "answer"), [(None, "y", True), ("blog", "n", False)])
def test_recording_is_offered_and_asks_first(monitor, case, key, answer):
    async def story(pilot, screen):
        assert "D record" in text_of(screen)
        await see(pilot, "D", "Record turns?")
        assert app.requests == []
        await pilot.press(key)
        await until(lambda: app.requests)

    run(app := monitor(case=case, view={"records_turns": None}), story)
    assert app.requests == [answer]


@pytest.mark.parametrize("fields", [{"settings": Settings(read_only=True)}, {"agent": None}])
def test_it_is_not_offered_where_it_could_not_work(monitor, fields):
    assert "D record" not in screen_text(monitor(view={"records_turns": None}, **fields))


def test_the_footer_names_the_key_that_hops_between_panes(monitor, monkeypatch):
    monkeypatch.setattr("sessionwatch.ui.footer.hop_key", lambda: "Ctrl+\\")
    assert "Ctrl+\\ switch pane" in screen_text(monitor(), (30, 12))


def test_a_plan_with_no_tasks_gets_no_box_beside_a_list_that_has_some(monitor):
    plan = replace(checklist(0, 0), tasks=())
    text = screen_text(monitor(progress=Progress(plan=plan, todo=checklist(1, 3))))
    assert "Todo" in text and "Plan" not in text


@pytest.mark.parametrize("size", [(16, 3), (30, 12), (120, 9), (200, 60)])
@pytest.mark.parametrize("settings", [Settings(ascii=True), Settings(language="zh")], ids=["ascii", "zh"])
def test_the_pane_fits_at_any_size(monitor, turns, settings, size):
    async def story(pilot, screen):
        panel = screen.panels["turns"]
        assert len(panel.lines) == panel.area.height
        assert {it.cell_len for it in panel.lines} <= {panel.area.width}
        assert not settings.ascii or text_of(screen).isascii()

    run(monitor(case=None, settings=settings, **turns), story, size)
