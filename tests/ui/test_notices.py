from dataclasses import replace

import pytest

from sessionwatch.journal.entries import EntryKind, JournalEntry
from sessionwatch.model.agent import Conversation, Failure, Goal
from sessionwatch.model.gauges import Gap, Reading
from sessionwatch.model.orders import Outcome, Status
from sessionwatch.model.progress import Progress, Section
from sessionwatch.model.tasks import Task, TaskState
from sessionwatch.model.text import Problem, msg
from sessionwatch.reports.report import fold_run
from sessionwatch.ui import screens
from sessionwatch.ui.details import LONGEST_SECTION
from sessionwatch.ui.look import LONGEST_TEXT
from tests.support.snapshots import AGENT, NOW, TALKED, checklist, gauges
from tests.ui.driving import draw_details, run, screen_text, text_of, until
from tests.ui.test_pictures import HISTORY, JOBS, doing

SPARE = Task("Extra", TaskState.OPEN, 1, is_optional=True)
MONTHLY = {"other_windows": (("30d", Reading(75, resets_at=NOW + 900_000, as_of=NOW)),)}
UNMETERED = gauges(10, Gap.NOT_REPORTED, Gap.NOT_REPORTED)


@pytest.mark.parametrize("size", [(44, 24), (16, 3)])
def test_a_stalled_engine_shows_no_number_as_fresh_until_it_goes_on(monitor, monkeypatch, size):
    async def story(pilot, screen):
        assert "25%" in text_of(screen) and "--" not in text_of(screen)
        app.engine.stall = 9
        await until(lambda: "ctx --" in text_of(screen))
        assert "idle" not in text_of(screen).lower()
        app.engine.stall = 0
        await until(lambda: "--" not in text_of(screen))

    monkeypatch.setattr(screens, "CHECK_STALL_EVERY", 0.01)
    run(app := monitor(25), story, size)


def test_only_the_start_of_a_huge_text_is_ever_measured(monitor):
    huge = "问题 word " * 40_000
    task = Task(huge, TaskState.ACTIVE, 1, detail=f"{huge}\n" * 50, waits_for=(huge,) * 9000)
    plan = replace(checklist(0, 1, needs_you=huge), tasks=(task,))

    async def story(pilot, screen):
        assert "Needs you: 问题" in text_of(screen)
        assert max(len(notice.text) for notice in screen._notices) < 2 * LONGEST_TEXT
        assert len(draw_details(screen.look, screen.view, (plan, task), 40)) < 2 * LONGEST_SECTION

    run(monitor(progress=Progress(plan=plan), doing=doing("tool", huge)["doing"]), story)


@pytest.mark.parametrize(
    ("fields", "shown", "not_shown"),
    [
        ({"history": HISTORY}, "task of context left", "auto o"),
        ({"history": HISTORY, "agent": None}, "No agent", "context left"),
        ({"history": HISTORY, "case": None, "todo": "- [x] a"}, "Every task", "context left"),
        ({"history": HISTORY, "case": None, "todo": "- [!] a"}, "Only blocked", "context left"),
        ({"state": "busy", "doing": {"heard_at": NOW - 1200}}, "silent for 20m", "All is well"),
        ({"state": "busy", "doing": {"heard_at": NOW - 800}}, "filling up", "silent"),
        ({"conversation": TALKED._replace(auto=True)}, "auto on · ● idle", "stage"),
        ({"in_tmux": False}, "keys copy their prompt", "outside"),
        ({"in_tmux": False, "direct_channel": "mod"}, "m continue", "copy"),
        ({"agent": AGENT._replace(pane=None), "direct_channel": "mod"}, "m continue", "copy"),
        ({"doing": {"goal": Goal("Pass [b]all", True)}}, "Goal: Pass [b]all", "paused"),
        ({"gauges": gauges(10, 75, 90), "state": "busy", "view": {"on_autopilot": True}}, "7d is", "5h is"),
        ({"doing": {"goal": Goal("Pass", False)}}, "Goal, paused: Pass", "Goal:"),
        ({"doing": MONTHLY}, "30d ! 75% · resets in 10d", "API key"),
        ({"doing": MONTHLY, "gauges": UNMETERED}, "not reported 30d ▆", "API key"),
        ({"progress": Progress(todo=replace(checklist(0, 0), tasks=(SPARE,)))}, "Extra optional", "1/1"),
        ({"gauges": UNMETERED}, "API key", "30d"),
        ({"doing": {"jobs": JOBS[2:]}}, "· 1 shell", "subagent"),
        ({"doing": doing("thinking")["doing"], "agent": None}, "No agent", "Thinking"),
    ],
)
def test_a_line_shows_only_where_it_holds(monitor, fields, shown, not_shown):
    text = screen_text(monitor(59, **fields))
    assert shown in text and not_shown not in text, text


OVERLOADED = "API Error: 529 Overloaded. This is a server-side issue, usually temporary (127.0.0.1)."
FAILED = {
    "conversation": TALKED._replace(failure=Failure(OVERLOADED)),
    "doing": doing("idle", OVERLOADED)["doing"],
}
RETRY = msg("{seconds} s before a retry ({error})", seconds=15, error=Failure(OVERLOADED).gist)
BLOCKED = msg("Only blocked tasks are left.")
OFF = msg("autopilot off: {reason}", reason=BLOCKED)
ENDED = fold_run([JournalEntry(NOW, EntryKind.RUN_ENDED, BLOCKED)], is_alive=False)


@pytest.mark.parametrize(
    ("ctx", "fields", "words"),
    [
        (20, FAILED, "529 Overloaded"),
        (80, FAILED, "529 Overloaded"),
        (20, {**FAILED, "view": {"on_autopilot": True, "pause": RETRY}}, "529 Overloaded"),
        (20, {"state": "waiting", "view": {"pause": msg("a dialog is open")}}, "aiting for"),
        (20, {"case": None, "todo": "- [!] a", "view": {"report": ENDED}}, "Only blocked"),
        (20, {"view": {"report": ENDED, "log": (Outcome(Status.NOTICE, OFF, NOW),)}}, "Only blocked"),
    ],
)
def test_nothing_is_said_twice(monitor, ctx, fields, words):
    text = screen_text(monitor(ctx, **fields), (80, 30))
    assert (text.count(words), "127.0.0.1" in text, "a dialog is open" in text) == (1, False, False), text


def test_the_details_add_what_the_client_tells(monitor):
    facts = {"model": "Sonnet 4.6", "compactions": 2, "cache_cold_at": NOW + 600, "jobs": JOBS}
    text = screen_text(monitor(doing=facts, conversation=Conversation()), (70, 90), ["enter", "space"])
    wanted = ("Model Sonnet 4.6", "Compactions 2", "Cache expires at 08:10", "subagent: Review 1m")
    assert all(it in text for it in (*wanted, "it waits for you after each task")), text


def test_the_agents_own_list_has_no_file_to_edit(monitor):
    async def story(pilot, screen):
        await pilot.press("e")
        await until(lambda: "The agent keeps this list itself" in text_of(screen))

    run(monitor(progress=Progress(todo=checklist(1, 3, is_agents_own=True))), story)


def test_the_details_name_an_odd_encoding_once_and_unfolded(monitor):
    notice = Problem("TODO.md", 1, msg("read as GB18030"))
    todo = checklist(1, 3, notices=(notice,), sections=(Section(msg("Encoding"), (notice.located,)),))
    text = screen_text(monitor(progress=Progress(todo=todo)), (80, 30), ["enter"])
    assert "Needs attention TODO.md:1: read as GB18030" in text and "Encoding" not in text
