"""The review screen, over real restore points, a real journal and real git."""

import subprocess

import pytest
from textual.events import Key

from sessionwatch.config.values import Settings
from sessionwatch.journal.changes import Certainty, Change, ChangedFile, Owner, OwnerKind, stored_change
from sessionwatch.journal.file import note
from sessionwatch.journal.records import Verdict
from sessionwatch.model.actions import Action, Steer
from sessionwatch.model.text import msg
from sessionwatch.reports.report import latest_run
from sessionwatch.ui.review.screen import ReviewScreen
from tests.support.projects import commit_all, fake_program, write
from tests.support.worked import WorkedRun, begin, edit, files_in, states_in
from tests.ui.driving import EVENING, open_report, run, see, shown, until
from tests.ui.nights import a_coded_night

NARROW, WIDE = (44, 30), (140, 32)


@pytest.fixture
def review(morning, project):
    """Plays a story that begins in the review, on the first task that is left."""

    def play(story, size=NARROW, **fields):
        if not latest_run(project):
            a_coded_night(project)

        async def whole(pilot, _):
            await open_review(pilot)
            await story(pilot)

        run(app := morning(**fields), whole, size)
        return app.requests

    return play


async def open_review(pilot):
    await open_report(pilot)
    await pilot.press("v")
    await until(lambda: isinstance(pilot.app.screen, ReviewScreen) and pilot.app.screen.shown)


async def type_in(pilot, text):
    await until(lambda: pilot.app.screen.field)
    await pilot.press(*text, "enter")


async def keep(pilot, *texts):
    """As a person does: the next key comes when the next thing has been seen."""
    await until(lambda: pilot.app.screen.shown)
    await pilot.app.on_event(long_ago("a"))
    await see(pilot, "", *texts)


def long_ago(key):
    event = Key(key, key)
    event.time -= 5
    return event


def verdicts(project):
    return {task.id: task.verdict for task in latest_run(project).tasks if task.verdict}


def subjects(project):
    return subprocess.check_output(["git", "log", "--format=%s"], cwd=project, text=True).splitlines()


@pytest.mark.parametrize(
    ("size", "settings"),
    [
        (NARROW, Settings()),
        (WIDE, Settings()),
        (NARROW, Settings(theme="light", language="zh")),
        (NARROW, Settings(theme="terminal", ascii=True)),
    ],
    ids=["narrow", "wide", "light-chinese", "terminal-ascii"],
)
def test_picture(snap_compare, morning, project, size, settings):
    async def story(pilot):
        await pilot.press("R")
        await until(lambda: getattr(pilot.app.screen, "report", None) and pilot.app.screen.report.is_seen)
        await see(pilot, "v", "def feed")
        await pilot.press("j", "c")
        await type_in(pilot, "Use the pager")
        await see(pilot, "", "Use the pager")

    a_coded_night(project)
    assert snap_compare(morning(settings=settings), terminal_size=size, run_before=story)


def test_a_night_is_kept_and_committed_on_a_branch_with_an_edited_subject(review, project):
    async def story(pilot):
        before = files_in(project)
        await see(pilot, "", "T1 Page the feed", "3 left")
        await keep(pilot, "T2 Add search", "2 left")
        await keep(pilot, "T3 Cache the posts", "1 left")
        await keep(pilot, "Commit what was kept?", "on main")
        assert subjects(project) == ["First commit"]
        await pilot.press("enter")
        await type_in(pilot, "!")
        await see(pilot, "", "Page the feed!")
        await pilot.press("b")
        await type_in(pilot, "night")
        await see(pilot, "", "new branch night", "Page the feed!")
        await see(pilot, "y", "commits on night", "Committed.")
        assert files_in(project) == before

    assert review(story) == []
    assert subjects(project)[-4:] == ["Cache the posts", "Add search", "Page the feed!", "First commit"]


def a_night_with_a_secret(project):
    night = begin(project, at=EVENING)
    commit_all(project)
    write(project / ".env", "TOKEN=1\n")
    write(project / "one.py", "1\n")
    night.tick("T1")
    night.turn("T1").end()


@pytest.mark.parametrize("is_included", [False, True])
def test_a_file_that_looks_like_a_secret_goes_in_only_if_it_is_switched_on(review, project, is_included):
    async def story(pilot):
        await keep(pilot, "Commit what was kept?", "[ ] .env")
        if is_included:
            await see(pilot, "j space", "[x] .env", ".env, ")
        await see(pilot, "y", "1 commit on main")

    a_night_with_a_secret(project)
    review(story)
    assert (".env" in subprocess.check_output(["git", "ls-files"], cwd=project, text=True)) is is_included


def test_a_hook_that_refuses_is_named_first_and_its_reason_is_shown(review, project):
    async def story(pilot):
        await keep(pilot, "Commit what was kept?", "pre-commit")
        await see(pilot, "y", "Committing stopped", "lint failed")

    a_night_with_a_secret(project)
    fake_program(project / ".git/hooks", "pre-commit", "echo lint failed; exit 1")
    review(story)
    assert (subjects(project), verdicts(project)) == (["First commit"], {"T1": Verdict.KEPT})


def test_a_branch_that_is_refused_loses_no_subject(review, project):
    async def story(pilot):
        await keep(pilot, "Commit what was kept?")
        await pilot.press("enter")
        await type_in(pilot, "!")
        await pilot.press("b")
        await type_in(pilot, "a..b")
        await see(pilot, "", "Not possible", "a..b")
        await see(pilot, "y", "on main", "Post model!")

    a_night_with_a_secret(project)
    review(story)


def test_a_mixed_file_is_shown_apart_and_undone_only_if_it_is_chosen(review, project):
    async def story(pilot):
        await see(pilot, "", "one.py", "app.py someone else changed it too")
        await see(pilot, "u", "Undo this?")
        await see(pilot, "c", "[ ] app.py someone else changed it too", "[x] one.py")
        await pilot.press(
            *["j"] * (shown(pilot.app).find("[x] one.py") < shown(pilot.app).find("[ ] app.py"))
        )
        await see(pilot, "space y", "change app.py")
        await see(pilot, "y", "Undone.")

    night = begin(project, at=EVENING)
    write(project / "one.py", "1\n")
    night.tick("T1")
    night.turn("T1")
    edit(project / "app.py", "line 2\n", "two\n")
    owner = Owner(OwnerKind.TASK, night.run, (night.about("T1")["key"],))
    files, after = (ChangedFile("app.py", 1, 1),), night.points.record().tree
    mixed = Change(project, night.tree, after, owner, Certainty.MIXED, files, 1)
    note(project, msg("mixed"), stored_change(mixed), run=night.run)
    night.end()
    review(story, WIDE)
    assert "line 2\n" in (project / "app.py").read_text()


def test_comments_go_as_one_message_that_is_read_first(review, project):
    async def story(pilot):
        await pilot.press("j", "v", "j", "c")
        await type_in(pilot, "Use the pager")
        await see(pilot, "] c")
        await type_in(pilot, "Why?")
        await see(pilot, "b", "Send this to the agent?", "1. `blog/feed.py:8-9`", "2. `blog/feed.py:26`")
        assert (pilot.app.requests, verdicts(project)) == ([], {})
        await see(pilot, "y", "T2 Add search", "2 left")

    [request] = review(story, WIDE)
    assert request.steer is Steer.REVISE
    assert "def feed(request, page=1):" in request.text and request.text.endswith("Why?")
    assert (verdicts(project), states_in(project)["T1"]) == ({"T1": Verdict.SENT_BACK}, "open")


def test_sending_back_with_no_comment_asks_for_one(review):
    async def story(pilot):
        await see(pilot, "b", "What should the agent change?")
        await type_in(pilot, "Ten a page")
        await see(pilot, "", "1. Ten a page")
        await see(pilot, "n", "3 left")
        await until(lambda: not pilot.app.screen.sheet)

    assert review(story) == []


def test_comments_and_marks_are_there_next_time_and_an_empty_comment_is_deleted(review):
    async def first(pilot):
        await pilot.press("c")
        await type_in(pilot, "No")
        await see(pilot, "right space", "✓ tests/test_feed.py")
        await pilot.app.workers.wait_for_complete()

    async def second(pilot):
        await see(pilot, "", "▌ No", "✓ tests/test_feed.py")
        assert "test_a_page" not in shown(pilot.app)
        await pilot.press("c")
        await type_in(pilot, ["backspace", "backspace"])
        await until(lambda: "▌ No" not in shown(pilot.app))

    review(first, WIDE)
    review(second, WIDE)


def test_a_second_round_shows_only_what_is_new_and_clears_the_mark_of_a_changed_file(review, project):
    async def first(pilot):
        await see(pilot, "space", "✓ blog/feed.py")
        await pilot.press("b")
        await type_in(pilot, "Ten")
        await see(pilot, "", "Send this")
        await see(pilot, "y", "2 left")

    async def second(pilot):
        await see(pilot, "", "Only what is new", '+ TITLE = "Ten"')
        assert "+ def feed" not in shown(pilot.app)
        await see(pilot, "w", "Every round", "+ def feed(request, page=1)")
        assert not pilot.app.screen.body.reviewed

    review(first, WIDE)
    night = WorkedRun(project, run="run-2", at=EVENING + 90_000_000)
    edit(project / "blog/feed.py", "My blog", "Ten")
    night.tick("T1")
    night.turn("T1").end()
    review(second, WIDE)


def test_a_round_that_was_never_sent_back_is_shown_with_the_next(review, project):
    async def story(pilot):
        await see(pilot, "", "T4 Tags", "+ TAGS = []", "+ MORE = 1")
        assert "sent it back" not in shown(pilot.app)

    a_coded_night(project).add("run-seen")
    night = WorkedRun(project, run="run-2", at=EVENING + 90_000_000)
    write(project / "blog/more.py", "MORE = 1\n")
    edit(project / "TODO.md", "[!] T4", "[x] T4")
    night.turn("T4").end()
    review(story, WIDE)


def test_drop_asks_and_moves_on(review, project):
    async def story(pilot):
        await see(pilot, "tab", "T2 Add search")
        await until(lambda: pilot.app.screen.shown)
        await see(pilot, "d", "delete blog/search.py")
        assert (project / "blog/search.py").exists()
        await see(pilot, "y", "T3 Cache the posts", "2 left")

    review(story)
    assert (states_in(project)["T2"], (project / "blog/search.py").exists()) == ("cancelled", False)


def test_files_can_be_left_out_of_an_undo(review, project):
    async def story(pilot):
        await see(pilot, "u", "delete tests/test_feed.py")
        await see(pilot, "c", "[x] tests/test_feed.py")
        await see(pilot, "j j j space", "[ ] tests/test_feed.py")
        await see(pilot, "y", "change blog/feed.py")
        await see(pilot, "y", "Partly undone")

    review(story)
    assert "page=1" not in (project / "blog/feed.py").read_text()
    assert (project / "tests/test_feed.py").exists()


def test_a_conflict_offers_the_agent_and_shows_its_words_first(review, project):
    async def story(pilot):
        await see(pilot, "d", "Later work is in the way", "blog/feed.py")
        await see(pilot, "a", "Send this to the agent?", "taken out")
        assert pilot.app.requests == []
        await pilot.press("y")
        await see(pilot, "", "2 left")

    a_coded_night(project)
    edit(project / "blog/feed.py", "page=1", "page=2")
    before = files_in(project)
    assert [it.steer for it in review(story)] == [Steer.TAKE_OUT]
    assert (files_in(project), verdicts(project)) == (before, {"T1": Verdict.DROPPED})


def test_a_y_that_came_before_the_question_does_not_answer_it(review, project):
    async def story(pilot):
        early = Key("y", "y")
        await see(pilot, "d", "delete tests/test_feed.py")
        await pilot.app.on_event(early)
        await until(lambda: not pilot.app.screen.keys.is_holding(early.time))
        assert pilot.app.screen.sheet

    review(story)
    assert states_in(project)["T1"] == "done"


@pytest.mark.parametrize("key", "srimA")
def test_the_monitors_letters_do_not_pass_through(review, key):
    async def story(pilot):
        await see(pilot, key, "does nothing in the review")
        assert isinstance(pilot.app.screen, ReviewScreen)

    assert review(story) == []


@pytest.mark.parametrize(("key", "action"), [("x", Action.STOP), ("X", Action.INTERRUPT)])
def test_stop_still_stops(review, key, action):
    async def story(pilot):
        await pilot.press(key)
        await until(lambda: pilot.app.requests)
        assert pilot.app.screen is pilot.app.dashboard

    assert [it.action for it in review(story)] == [action]


def test_a_word_typed_in_the_wrong_pane_keeps_nothing(review, project):
    async def story(pilot):
        for event in [Key(it, it) for it in "add"]:
            await pilot.app.on_event(event)
        await see(pilot, "", "Typing ignored", "T1 Page the feed", "3 left")
        await pilot.app.workers.wait_for_complete()

    review(story)
    assert verdicts(project) == {}


def test_its_keys_move_at_once(review):
    async def story(pilot):
        body, visited = pilot.app.screen.body, []
        for key in "]G[[":
            await pilot.app.on_event(Key(key, key))
            visited.append(body.diff.lines[body.cursor].text.strip())
        assert visited == [
            "# Old posts never change.",
            "assert len(blog) == 20",
            "def test_a_page_has_twenty_posts(blog):",
            "# Old posts never change.",
        ]

    review(story)


def test_search_goes_round_and_says_when_it_finds_nothing(review):
    async def story(pilot):
        body = pilot.app.screen.body
        await pilot.press("/")
        await type_in(pilot, "old posts")
        found = [body.diff.lines[body.cursor].kind]
        for key in "nnN":
            await pilot.press(key)
            found.append(body.diff.lines[body.cursor].kind)
        assert found == ["removed", "added", "removed", "added"]
        await pilot.press("/")
        await type_in(pilot, "OLD")
        await see(pilot, "", "“OLD” is not in this diff")

    review(story)


def test_the_editor_opens_where_the_line_is_now(review, project, monkeypatch):
    async def story(pilot):
        await pilot.press("e")
        await until(lambda: opened)

    opened = []
    a_coded_night(project)
    edit(project / "blog/feed.py", "TITLE = ", "\n\n\nTITLE = ")
    monkeypatch.setattr(ReviewScreen, "edit", lambda _, *place: opened.append(place))
    review(story)
    assert opened == [(project / "blog/feed.py", 11)]


def test_a_parked_task_cannot_be_kept_but_can_be_answered(review, project):
    async def story(pilot):
        await see(pilot, "shift+tab", "T4 Tags", "May tags have spaces?", "Enter answer")
        await keep(pilot, "Only finished work")
        await see(pilot, "enter", "Answer it")

    review(story)
    assert verdicts(project) == {}


@pytest.mark.parametrize("key", ["a", "b", "d", "u", "c", "space"])
def test_a_read_only_monitor_only_reads(review, project, key):
    async def story(pilot):
        await see(pilot, key, "read-only")

    assert (review(story, settings=Settings(read_only=True)), verdicts(project)) == ([], {})


def test_the_lists_tick_is_left_out_and_a_diff_is_never_markup(review, project):
    async def story(pilot):
        await see(pilot, "", "[b].txt", r"[/][@click=app.quit]\x1b[2J")
        assert "TODO.md" not in shown(pilot.app)

    night = begin(project, at=EVENING)
    write(project / "[b].txt", "[/][@click=app.quit]\x1b[2J\n")
    night.tick("T1")
    night.turn("T1").end()
    review(story)


@pytest.mark.parametrize(
    ("after", "is_shown"),
    [
        ("- ✅ T1 A\n- 🔄 T2 B\n- ✅ T3 C\n", False),
        ("- ✅ T1 A\n- ✅ T2 B\n- ✅ T3 C\n", True),
        ("- ✅ T1 A\n- ⏳ T2 B\n- ⏳ T3 C\n", True),
        ("- ✅ T1 A\n- ⏳ T2 Less\n- ✅ T3 C\n", True),
    ],
    ids=["next begun", "another ticked", "another reopened", "another reworded"],
)
def test_a_list_is_shown_only_if_more_was_done_to_it_than_the_tick(review, project, after, is_shown):
    async def story(pilot):
        await see(pilot, "", "a.py")
        assert ("TODO.md" in shown(pilot.app)) is is_shown

    write(project / "TODO.md", "- 🔄 T1 A\n- ⏳ T2 B\n- ✅ T3 C\n")
    night = WorkedRun(project, at=EVENING)
    write(project / "a.py", "A = 1\n")
    write(project / "TODO.md", after)
    night.turn("T1").end()
    review(story)


def test_a_parked_tasks_question_is_shown_once(review):
    async def story(pilot):
        await see(pilot, "shift+tab", "TAGS = []")
        assert shown(pilot.app).count("May tags have spaces?") == 1

    review(story)


def test_a_minified_line_is_cut_and_a_doubt_leaves_room_for_the_files_name(review, project):
    async def story(pilot):
        await see(pilot, "G", "98000 more char", "theirs.py ? +1")

    night = begin(project, at=EVENING)
    write(project / "min.js", "a=1;" * 25_000 + "\n")
    night.tick("T1")
    night.turn("T1")
    write(project / "theirs.py", "B = 2\n")
    night.change("T1", "mixed").end()
    review(story, size=(30, 12))


@pytest.mark.parametrize(("keys", "language"), [("j c", "en"), ("G", "en"), ("d", "zh")])
def test_it_survives_any_resizing(review, keys, language):
    async def story(pilot):
        await see(pilot, keys)
        for size in ((140, 32), (12, 12), (200, 60), (1, 1), (30, 12), (3, 40), (110, 3), NARROW):
            await pilot.resize_terminal(*size)
            await pilot.pause()
            shown(pilot.app)
        await see(pilot, "", "Page the feed")

    review(story, settings=Settings(language=language))


def test_the_whole_run_is_only_for_reading(morning):
    async def story(pilot, _):
        await open_report(pilot)
        await see(pilot, "D", "The whole run", "file 1/6")
        await see(pilot, "right", "file 2/6")
        await see(pilot, "a", "press v to review")

    run(morning(), story)


@pytest.mark.parametrize("size", [(30, 12), (44, 24), (200, 60)])
def test_j_comes_to_every_line_and_row_and_nothing_overflows(review, size):
    async def story(pilot):
        body, lines, rows = pilot.app.screen.body, set(), set()
        await pilot.press("g")
        for step in (1, -1):
            for _ in range(120):
                lines.add(body.cursor)
                rows.update(range(body.top, min(body.top + body.page, body.count)))
                body.move(step)
        assert lines == {at for at, it in enumerate(body.diff.lines) if it.kind not in ("gap", "hunk")}
        assert (len(rows), body.top) == (body.count, 0)
        assert {body.strip_at(row).cell_length for row in rows} == {body.size.width}

    review(story, size)
