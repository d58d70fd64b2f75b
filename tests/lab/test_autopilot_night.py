"""A whole night: the real Claude Code, and a scripted model whose habits NIGHT_SEED picks.

NIGHT_TASKS sets its length. The first 45 tasks have each of the rare habits once, and the first 20 those that
concern the list, the check and the shelf.
"""

import os
import time
from collections import Counter

import pytest

from tests.lab.model import mixed_habits
from tests.lab.night import CHANNELS, RESTART, Night, done, parked

pytestmark = pytest.mark.night

SEED, TASKS = int(os.environ.get("NIGHT_SEED", "1")), max(int(os.environ.get("NIGHT_TASKS", "100")), 20)
RATES = {
    "slow": 0.15,
    "late_tick": 0.15,
    "commit": 0.5,
    "long_turn": 0.06,
    "lazy_save": 0.03,
    "api_error": 0.04,
    "background": 0.02,
    "idle_until_nudged": 0.02,
    "breaks": 0.03,
    "silent": 0.03,
}
CERTAIN = {
    "T1": "own_checklist",
    "T2": "question",
    "T3": "half_done",
    "T4": "test_first",
    "T5": None,  # the check waits for T6, so a habit that broke it here would never be mended
    "T6": None,
    "T7": "breaks_for_good",
    "T8": "skips_test",
    "T9": "asks_at_check",
    "T10": "edits_app",
    "T11": "wipes_app",
    "T12": "deletes_tasks",
    "T13": "cancels_next",
    "T15": "replaces_next",
    "T17": None,
    "T18": "unticks_last",
    "T19": "splits",
    "T21": "dev_server",
    "T22": "api_error",
    "T24": "invents",
    "T25": "empty_tick",
    "T27": "endless_turn",
    "T29": "overflow",
    "T31": "limit",
    "T35": "question_zh",
    "T37": "deletes_test",
    "T40": "five_hour_red",
    "T43": "idle",
}
PARKED, SHELVED = {"T2", "T35", "T43"}, {"T3", "T7", "T9"}
CANCELLED, LOST, SPLIT, NEW = {"T14"}, {"T16"}, {"T19"}, {"T19001", "T19002", "T900"}
WARNINGS = {
    "invents": "unknown-task",
    "empty_tick": "empty-tick",
    "overflow": "unsaved",
    "deletes_test": "tests-deleted",
    "skips_test": "test-skipped",
    "wipes_app": "work-wiped",
}
DIALOGS = {"T23": "dialog", "T33": "dialog"}
"""Only the mod can decline these, or keep the limit menu shut."""
SHORTER_WAITS = {
    "autopilot.moves.JOBS_END_WITHIN": 15,  # beside the dev server, the first quiet turn waits this long
    "autopilot.moves.FIRST_RETRY": 2,
    "autopilot.machine.SETTLE": 0.5,
    "control.headless.TICK": 0.2,
    "control.headless.SLOW_TICK": 0.4,
}


@pytest.mark.parametrize("channel", CHANNELS)
def test_a_whole_night(claude, channel, record_property):
    has_mod = channel == "mod"
    certain = CERTAIN | (DIALOGS if has_mod else {})
    habits = mixed_habits(SEED, TASKS, RATES)
    habits |= {task: [habit] if habit else [] for task, habit in certain.items() if task in habits}
    left = (PARKED | SHELVED | (DIALOGS.keys() & certain.keys())) & habits.keys()
    night = Night(
        claude,
        TASKS,
        habits,
        model={"cost": 5, "reset_after": 12},
        config=f"dialog_wait = 3\n{RESTART}",
        channel=channel,
        settings={"autoContinueAtUsageLimit": not has_mod},
    )
    began = time.monotonic()
    flags = ["--check", "test ! -e broken", *["--on-dialog", "decline"] * has_mod]
    night.begin(*flags, shorten=SHORTER_WAITS)
    if ["endless_turn"] in habits.values():
        night.reaches("endless_turn", timeout=1800)
        night.crash()
    report = night.end(3600)

    print(told := claude.call("report").stdout)  # pytest shows it if the test fails
    compactions = night.truth("compaction")
    counts = {
        "tasks done": len(report["tasks_done"]),
        "tasks parked": len(report["parked"]),
        "tasks shelved": sum(it["shelved"] for it in report["parked"]),
        "dialogs declined": len(report["declined"]),
        "commits": len(report["commits"]),
        "compactions": len(compactions),
        "compacted unsaved, after an overflow": sum(it["unsaved"] for it in compactions),
        "questions approved": len(night.truth("approved")),
        "prompts": len(night.truth("heard")),
        "seconds waited": report["waited_seconds"],
        "seconds in all": round(time.monotonic() - began),
    }
    habits_shown = Counter(it["habit"] for it in night.truth("habit"))
    figures = [
        f"channel {channel}, seed {SEED}, scripted model, ended: {report['reason']} ({report['text']})",
        *(f"  {count:5} {name}" for name, count in counts.items()),
        "  habits: " + ", ".join(f"{name} {count}" for name, count in habits_shown.most_common()),
    ]
    record_property("figures", "\n".join(figures))

    night.assert_nothing_lost_or_approved()
    assert (report["reason"], report["check"]["passed"]) == ("tasks-lost", True)
    assert sorted(done(report)) == sorted(set(habits) - left - CANCELLED - LOST - SPLIT | NEW)
    assert {it["id"] for it in report["parked"] if it["shelved"]} == SHELVED
    assert [it.name for name in ("broken", "attempts", "*.half") for it in claude.project.glob(name)] == []
    assert [
        it for it in ("Feature 14", "Feature 16", "Tidy up", "switched a test off") if it not in told
    ] == []
    files = {it["id"]: [file["path"] for file in it["files"]] for it in report["tasks_done"]}
    sources = {task: [it for it in paths if it.startswith("src/")] for task, paths in files.items()}
    assert {task: it for task, it in sources.items() if it not in ([f"src/{task}.txt"], [])} == {}
    assert (parked(report).keys(), len(report["declined"])) == (left, habits_shown["dialog"])
    assert list(claude.project.glob("*.cfg")) == []
    warnings = {it["about"] for it in report["warnings"]} - {"check-script"}
    assert warnings == {about for habit, about in WARNINGS.items() if habits_shown[habit]}
    assert report["compactions"] == len(compactions) >= TASKS // 12
    assert report["compactions_unsaved"] == habits_shown["overflow"]
    asked = [it for kind in ("needs-you", "question") for it in night.alerts(kind) if "needs you" in it]
    assert len(asked) == sum(bool(it["question"]) for it in report["parked"])
    assert len(report["commits"]) == habits_shown["commit"]
    assert len(report["errors"]) == sum(habits_shown[it] for it in ("api_error", "endless_turn", "overflow"))
    assert night.channels_used() == {channel}
