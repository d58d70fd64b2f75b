import subprocess
import time

import pytest

from sessionwatch.model.actions import Action

DAY = 24 * 3600
FILE = "SESSION_PROGRESS.md"
TASK = "- [ ] <!-- id:t_a dep:none --> First"


def session(plan=TASK, header="status: in-progress", rest=""):
    return f"---\nschema: cc-dash/session@1\n{header}\n---\n## Plan\n{plan}\n{rest}"


def test_a_whole_session(project):
    project.copy_case("track")
    progress = project.read()
    plan = progress.plan
    assert (plan.status, plan.needs_you) == ("in-progress", "Allow partial refunds?")
    assert plan.next_step == "add refund() in src/pay/[id]/route.ts"
    assert plan.acted_on == {"n_ab12c": "left the old form in place."}
    assert [task.state for task in plan.tasks] == ["done", "done", "active", "open"]
    assert plan.tasks[3].waits_for == ("Handle refunds",)
    assert plan.tasks[1].failed_attempts == ("Polled for the result: hit the provider's rate limit.",)
    assert [task.title for task in progress.todo.tasks if task.is_linked] == ["Checkout"]
    assert progress.checkpoint_files == (project.root / FILE,)
    assert progress.wording[Action.SAVE].pauses
    shown = project.sections()
    assert list(shown) == [
        "Bench note",
        "Current status",
        "Decisions",
        "Failed attempts",
        "Session",
        "Roadmap item",
    ]
    assert shown["Roadmap item"] == ["Checkout (r_pay01)", "Pay by card"]


def test_slips_are_each_reported_on_their_line(project):
    project.copy_case("track-slips")
    named = {
        3: "notes: the app",
        4: "yesterday",
        12: "t_One",
        13: "No comment",
        14: "t_gone",
        20: "t_two",
        26: "second session",
    }
    progress = project.read()
    assert [problem.line for problem in progress.problems] == list(named)
    assert all(named[problem.line] in str(problem.message) for problem in progress.problems)
    assert (progress.plan.status, progress.plan.current.title) == ("in-progress", "Dangling dependency")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (session("- [ ] <!-- id:t_a --> a"), "6: t_a has no dep:"),
        (session("- [ ] <!-- id:t_a b dep:none --> a"), "6: The id t_a b must be"),
        (session("- [ ] <!-- id:t_a dep:t_a --> a"), "6: Circular dependency: t_a → t_a"),
        (session("- [ ] <!-- id:t_a dep:t_b --> a\n- [ ] <!-- id:t_b dep:t_a --> b"), "t_a → t_b → t_a"),
        (session(f"{TASK}\n- [x] <!-- id:t_b dep:t_a --> b"), "7: t_b is ticked, but its dependency t_a"),
        (session(TASK.replace("[ ]", "[x]")), "3: Every task is ticked"),
        (session(header="status: nearly"), "3: Unknown status nearly"),
        (session(header="roadmap_ref: r_a, r_b"), "3: roadmap_ref takes one id, not a list: r_a, r_b"),
        (session(header="roadmap_ref:\n  - r_a\n  - r_b"), "3: roadmap_ref takes one id"),
        (session(header="last_updated: 2999-01-01T00:00:00Z"), "3: last_updated is in the future: 2999"),
        (session(header="last_updated: 2026-13-45"), "3: last_updated is not a date and time: 2026-13-45"),
        (
            session(rest="## Completed Work\n- <!-- ref:t_a,t_b at:2026-01-01T10:00 --> x"),
            "8: ref: takes one",
        ),
        (session(rest="## Failed Attempts\n- <!-- id:f_a task:t_a, t_b --> x"), "8: task: takes one id"),
        (session(rest="## Failed Attempts\n- <!-- id:F1 task:t_a --> x"), "8: The id F1 must be"),
        (session(rest="## Bench note\n- **Mood:** fine"), "8: A bench line must be"),
        (session(rest="## Bench note\n- **Acted on:** n_toolong, x"), "8: Acted on must begin with an id"),
        (session(rest="## Bench note\n## Bench note\n- Needs you: x"), "8: A second bench note"),
    ],
)
def test_problems(project, text, expected):
    project.write(FILE, text)
    [problem] = project.problems()
    assert expected in problem


def test_a_second_copy_in_a_subfolder(project):
    project.write(FILE, session())
    (project.root / "web").mkdir()
    assert project.root / "web" / FILE in project.read().sources
    project.write(f"web/{FILE}", session())
    [problem] = project.problems()
    assert problem.startswith(f"web/{FILE}:1: A second")


@pytest.mark.parametrize(
    ("working_on", "active"),
    [
        ("t_c, halfway", "t_c"),
        ("Phase 12 - nearly there", "t_c"),
        ("the tests for phase 12: ship it", "t_c"),
        ("ship it", "t_c"),
        ("(paused)", "t_b"),
    ],
)
def test_the_active_task(project, working_on, active):
    plan = (
        "- [ ] <!-- id:t_a dep:t_b --> Phase 1: Build\n"
        "- [ ] <!-- id:t_b dep:none --> Phase 2: Design\n"
        "- [ ] <!-- id:t_c dep:none --> Phase 12: Ship it"
    )
    project.write(FILE, session(plan, rest=f"## Current Status\n**Working on:** {working_on}\nNext: x"))
    assert [task.id for task in project.read().plan.tasks if task.state == "active"] == [active]


def test_the_older_form(project):
    project.write(
        FILE, "## Plan\n- [ ] Phase 1: Build [dependency: none]\n- [ ] Phase 2: Ship [dependency: Phase 1]"
    )
    progress = project.read()
    assert [(task.title, task.waits_for) for task in progress.plan.tasks] == [
        ("Phase 1: Build", ()),
        ("Phase 2: Ship", ("Phase 1: Build",)),
    ]
    assert progress.problems == ()


def test_a_free_form_file_goes_through_the_general_reader(project):
    project.write(FILE, "# Today\n## Planning notes\n- ✅ a\n## Next steps\n- ⏳ b")
    plan = project.read().plan
    assert (plan.tally.total, plan.next_step) == (2, "b")


def test_none_means_empty(project):
    results = "## Verification Results\n### Verified\n- Login\n### Blocking Issues\n- None"
    project.write(FILE, session(rest=f"## Bench note\n- **Needs you:** Nothing.\n{results}"))
    assert project.read().plan.needs_you is None
    assert project.sections()["Verification"] == ["Verified", "  Login"]


def test_a_roadmap_item_waits_for_others(project):
    project.write(
        "ROADMAP.md", "- <!-- id:r_a status:soon --> A – why\n- <!-- id:r_b status:idea depends:r_a --> B"
    )
    assert project.read().todo.tasks[1].waits_for == ("A",)
    assert "Unknown status soon" in project.problems()[0]


def test_seven_days_without_a_change_is_stale(project):
    project.write(FILE, session())
    assert "Stale" not in project.sections(time.time() + 6 * DAY)
    assert project.sections(time.time() + 8.5 * DAY)["Stale"] == ["No change for 8 days"]


def test_an_old_stamp_is_a_problem_after_an_edit_but_not_after_a_checkout(project):
    old = session(header="last_updated: 2020-01-01T09:00:00-0600")
    project.write("README.md", "", age=DAY)
    project.write(FILE, old)
    assert "far behind" in project.problems()[0]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        subprocess.run(["git", *arguments], cwd=project.root, check=True, capture_output=True)
    assert project.problems() == []
    project.write(FILE, f"{old}\nMore")
    assert "far behind" in project.problems()[0]
