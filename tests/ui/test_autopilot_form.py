import time
from pathlib import Path

import pytest

from sessionwatch import state
from sessionwatch.config.settings import config_file, load_settings
from sessionwatch.config.values import AutopilotSettings, Settings
from sessionwatch.model.run import Bounds, parse_time_of_day
from tests.support.projects import commit_all, fake_program, write
from tests.support.snapshots import AGENT
from tests.ui.driving import press, run, text_of, until

TALL = (60, 36)


def fill_in(app, answers, *shown):
    """Gives each digit its text, or only presses it, and then starts. Returns the bounds."""

    async def story(pilot, screen):
        await press(pilot, "A", lambda: screen.sheet)
        for digit, text in answers.items():
            await press(pilot, digit, lambda form=screen.sheet: screen.sheet is not form)
            if text is not None:
                await pilot.press("backspace")
                screen.paste(text)
                await pilot.press("enter")
        await app.workers.wait_for_complete()
        await until(lambda: all(it in text_of(screen) for it in shown))
        assert app.requests == []
        await press(pilot, "y", lambda: app.requests)

    run(app, story, TALL)
    return app.requests[0].bounds


def at_once(app):
    run(app, lambda pilot, _: press(pilot, "Ay", lambda: app.requests))
    return app.requests[0].bounds


def stored():
    return list(Path(state.state_root()).rglob("*.json"))


def test_the_answers_are_shown_used_and_remembered_for_that_project(monitor, monkeypatch):
    answers = {"1": "7:30", "2": "8h", "3": "80", "5": None, "6": "3", "7": None}
    shown = (
        "stop at 7:30 in",
        "stop after 8h",
        "7d 80%",
        "clear when full",
        "most tasks 3",
        "decline after 2m",
    )
    first = fill_in(monitor(), answers, *shown)
    assert first == Bounds(parse_time_of_day("7:30", time.time()), 8 * 3600, 80, None, True, 3, "decline")
    assert at_once(monitor(project=Path("/another"))) == Bounds()
    next_week = time.time() + 7 * 86400
    monkeypatch.setattr(time, "time", lambda: next_week)
    assert at_once(monitor()) == first._replace(until=parse_time_of_day("7:30", next_week))


def test_an_answer_can_be_taken_back(monitor):
    fill_in(monitor(), {"6": "3", "7": None})
    assert fill_in(monitor(), {"6": "", "7": None}, "most tasks no limit", "wait for you") == Bounds(
        on_dialog="wait"
    )
    assert at_once(monitor()) == Bounds(on_dialog="wait")


def test_it_warns_and_a_wrong_answer_stays_to_be_mended(monitor):
    async def story(pilot, screen):
        await press(pilot, "A", lambda: "without you? ! The agent is waiting" in text_of(screen))
        await press(pilot, "6", lambda: screen.field)
        await pilot.press("0", "enter")
        assert "0 is not a whole number" in text_of(screen) and screen.field.value == "0"

    run(monitor(state="waiting"), story, TALL)


def test_it_names_the_list_and_the_first_task_and_warns_of_sleep(monitor, monkeypatch):
    monkeypatch.setattr("sessionwatch.system.desktop.can_stay_awake", lambda: False)
    app = monitor(case=None, todo="- [x] One\n- [ ] Two\n- [ ] Three\n")
    fill_in(app, {}, "TODO.md", "2 ", "First: Two", "cannot be kept awake")


def test_a_run_that_commits_never_starts_before_its_hooks_are_named(monitor, tmp_path):
    async def story(pilot, screen):
        await press(pilot, "Ay", lambda: "pre-commit" in text_of(screen))
        assert app.requests == []
        await press(pilot, "y", lambda: app.requests)

    write(tmp_path / "repo/app.py", "")
    commit_all(project := tmp_path / "repo")
    fake_program(project / ".git/hooks", "pre-commit", "true")
    first = fill_in(
        monitor(project=project), {"9": "night"}, "commit each task", "branch night", "pre-commit"
    )
    run(app := monitor(project=project), story, TALL)
    assert (first, app.requests[0].bounds) == (Bounds(commits=True, branch="night"), Bounds(commits=True))


def test_the_check_goes_to_the_config_and_not_to_the_state_folder(monitor):
    write(config_file(), "# mine\n")
    assert fill_in(monitor(), {"4": "make test", "6": "1"}, "check make test").check == "make test"
    assert config_file().read_text().startswith("# mine\n")
    assert load_settings().autopilot.check_for(AGENT.folder) == "make test"
    assert ["make test" in file.read_text() for file in stored()] == [False]
    assert fill_in(monitor(settings=load_settings()), {}, "check make test").check is None
    assert fill_in(monitor(settings=load_settings()), {"4": ""}, "check none").check == ""


def test_a_check_that_cannot_be_saved_is_said_so_and_still_used(monitor):
    write(config_file(), "theme = dark")
    assert fill_in(monitor(), {"4": "make"}, "only until you quit", "check make").check == "make"
    assert config_file().read_text() == "theme = dark"


@pytest.mark.parametrize("planted", [{"check": "touch x"}, {"until": "soon", "tasks": 3, "other": "1"}])
def test_the_state_folder_cannot_name_a_command_or_break_the_form(monitor, planted):
    fill_in(monitor(), {"5": None})
    state.save(str(stored()[0]), planted)
    assert at_once(monitor()) == Bounds()


def test_the_config_s_choice_is_shown_and_can_be_overruled(monitor):
    settings = Settings(autopilot=AutopilotSettings(on_dialog="decline", dialog_wait=30))
    assert fill_in(monitor(settings=settings), {}, "decline after 30s").on_dialog is None
    assert fill_in(monitor(settings=settings), {"7": None}, "wait for you").on_dialog == "wait"
