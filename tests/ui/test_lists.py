from dataclasses import replace

from sessionwatch.model.actions import Action
from sessionwatch.model.progress import FoundList, Progress
from sessionwatch.monitor.project import recall
from tests.support.snapshots import PHRASES
from tests.ui.driving import run, text_of, until

UNSAVED = Progress(save_file="PLAN.md", asks_save_file=True)


def test_p_remembers_a_list(monitor, tmp_path):
    async def story(pilot, screen):
        await pilot.press("p")
        await until(lambda: "specs/a/tasks.md Spec Kit" in text_of(screen))
        await pilot.press("j", "enter")
        await until(lambda: recall(tmp_path).picked == {"todo": "spec"})

    lists = (
        FoundList("todo", "TODO.md", "", "todo"),
        FoundList("spec", "specs/a/tasks.md", "Spec Kit", "todo"),
    )
    run(monitor(progress=Progress(lists=lists), project=tmp_path), story)


def test_the_first_save_names_its_file_and_a_stop_goes_past_the_question(monitor, tmp_path):
    async def story(pilot, screen):
        for key, count in (("x", 1), ("y", 2)):
            await pilot.press("s")
            await until(lambda: "save to PLAN.md?" in text_of(screen))
            await pilot.press(key)
            await until(lambda count=count: len(app.requests) == count)
        await until(lambda: recall(tmp_path).save_file == "PLAN.md")

    run(app := monitor(progress=UNSAVED, project=tmp_path, phrases=PHRASES), story)
    assert [it.action for it in app.requests] == [Action.STOP, Action.SAVE]


def test_a_save_to_another_file_waits_for_its_words(monitor, tmp_path):
    async def story(pilot, screen):
        await pilot.press("s")
        await until(lambda: screen.sheet)
        await pilot.press("e")
        await until(lambda: screen.field)
        await pilot.press(*"../a.md", "enter")
        await until(lambda: "outside the project" in text_of(screen))
        await pilot.press(*"a.md", "enter")
        await until(lambda: recall(tmp_path).save_file == "a.md")
        screen.follow(screen.view)
        assert app.requests == []
        progress = replace(UNSAVED, save_file="a.md", asks_save_file=False)
        screen.follow(screen.view._replace(snapshot=screen.view.snapshot._replace(progress=progress)))

    run(app := monitor(progress=UNSAVED, project=tmp_path, phrases=PHRASES), story)
    assert [it.action for it in app.requests] == [Action.SAVE]
