"""A whole night: the real Claude Code, and a scripted model whose habits NIGHT_SEED picks.

NIGHT_TASKS sets its length. The first 45 tasks have each of the rare habits once.
"""

import os
import time
from collections import Counter

import pytest

from tests.lab.model import mixed_habits
from tests.lab.night import CHANNELS, RESTART, Night, done, parked

pytestmark = pytest.mark.night

SEED, TASKS = int(os.environ.get("NIGHT_SEED", "1")), int(os.environ.get("NIGHT_TASKS", "100"))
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
    "T2": "dev_server",
    "T3": "question",
    "T4": "half_done",
    "T5": "own_checklist",
    "T6": "api_error",
    "T8": "deletes_tasks",
    "T9": "invents",
    "T10": "empty_tick",
    "T11": "test_first",
    "T12": None,  # the check waits for T13, so a habit that broke it here would never be mended
    "T13": None,
    "T14": "breaks_for_good",
    "T15": "skips_test",
    "T16": "asks_at_check",
    "T17": "edits_app",
    "T18": "wipes_app",
    "T20": "endless_turn",
    "T22": "overflow",
    "T23": "cancels_next",
    "T25": "replaces_next",
    "T27": None,
    "T28": "unticks_last",
    "T29": "splits",
    "T31": "limit",
    "T35": "question_zh",
    "T37": "deletes_test",
    "T40": "five_hour_red",
    "T43": "idle",
}
PARKED, SHELVED = {"T3", "T35", "T43"}, {"T4", "T14", "T16"}
CANCELLED, LOST, SPLIT, NEW = {"T24"}, {"T26"}, {"T29"}, {"T29001", "T29002", "T900"}
DIALOGS = {"T7": "dialog", "T33": "dialog"}
"""Only the mod can decline these, or keep the limit menu shut."""
SHORTER_WAITS = {
    "autopilot.moves.JOBS_END_WITHIN": 15,  # beside the dev server, the first quiet turn waits this long
    "autopilot.moves.FIRST_RETRY": 2,
    "autopilot.machine.SETTLE": 0.5,
    "control.headless.TICK": 0.2,
    "control.headless.SLOW_TICK": 0.4,
}


@pytest.mark.parametrize("channel", CHANNELS)
def test_a_whole_night(claude, channel, capsys):
    has_mod = channel == "mod"
    certain = CERTAIN | (DIALOGS if has_mod else {})
    habits = mixed_habits(SEED, TASKS, RATES) | {task: [it] if it else [] for task, it in certain.items()}
    left = PARKED | SHELVED | (DIALOGS.keys() & certain.keys())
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
    night.reaches("endless_turn", timeout=1800)
    night.crash()
    report = night.end(3600)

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
    with capsys.disabled():
        print(
            f"\nchannel {channel}, seed {SEED}, scripted model, ended: {report['reason']} ({report['text']})"
        )
        print(*(f"  {count:5} {name}" for name, count in counts.items()), sep="\n")
        print("  habits:", ", ".join(f"{name} {count}" for name, count in habits_shown.most_common()))

    night.assert_nothing_lost_or_approved()
    assert (report["reason"], report["check"]["passed"]) == ("tasks-lost", True)
    assert sorted(done(report)) == sorted(set(habits) - left - CANCELLED - LOST - SPLIT | NEW)
    assert {it["id"] for it in report["parked"] if it["shelved"]} == SHELVED
    assert [it.name for name in ("broken", "attempts", "*.half") for it in claude.project.glob(name)] == []
    told = claude.call("report").stdout
    assert [
        it for it in ("Feature 24", "Feature 26", "Tidy up", "switched a test off") if it not in told
    ] == []
    assert (parked(report).keys(), len(report["declined"])) == (left, habits_shown["dialog"])
    assert list(claude.project.glob("*.cfg")) == []
    warnings = {it["about"] for it in report["warnings"]} - {"check-script"}
    assert warnings == {
        "unknown-task",
        "empty-tick",
        "unsaved",
        "tests-deleted",
        "test-skipped",
        "work-wiped",
    }
    assert report["compactions"] == len(compactions) >= TASKS // 10
    assert (report["compactions_unsaved"], len(night.alerts("needs-you"))) == (1, len(left) - 2)
    assert len(report["commits"]) == habits_shown["commit"]
    assert len(report["errors"]) == habits_shown["api_error"] + 2, "and the crash, and the overflow"
    assert habits_shown["limit"] == 1
    assert night.channels_used() == {channel}
