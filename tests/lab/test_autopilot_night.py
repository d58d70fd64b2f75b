"""A whole night: the real Claude Code, and a scripted model whose habits NIGHT_SEED picks."""

import os
import time
from collections import Counter

import pytest

from tests.lab.model import mixed_habits
from tests.lab.night import CHANNELS, RESTART, Night, done, parked

pytestmark = pytest.mark.night

SEED, TASKS = int(os.environ.get("NIGHT_SEED", "1")), 100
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
    "T5": "dev_server",
    "T12": "question",
    "T20": "api_error",
    "T30": "invents",
    "T25": "deletes_tasks",
    "T35": "empty_tick",
    "T40": "endless_turn",
    "T45": "overflow",
    "T55": "limit",
    "T70": "question_zh",
    "T75": "deletes_test",
    "T85": "five_hour_red",
    "T90": "idle",
}
PARKED = {"T12", "T70", "T90"}
DIALOGS = {"T18": "dialog", "T62": "dialog"}
"""Only the mod can decline these, or keep the limit menu shut."""


@pytest.mark.parametrize("channel", CHANNELS)
def test_a_hundred_tasks(claude, channel, capsys):
    has_mod = channel == "mod"
    certain = CERTAIN | (DIALOGS if has_mod else {})
    habits = mixed_habits(SEED, TASKS, RATES) | {task: [habit] for task, habit in certain.items()}
    left = PARKED | (DIALOGS.keys() & certain.keys())
    night = Night(
        claude,
        TASKS,
        habits,
        model={"cost": 5},
        config=f"dialog_wait = 5\n{RESTART}",
        channel=channel,
        settings={"autoContinueAtUsageLimit": not has_mod},
    )
    began = time.monotonic()
    flags = ["--check", "test ! -e broken", *["--on-dialog", "decline"] * has_mod]
    # Beside the dev server, the first quiet turn would rightly wait for ten minutes.
    night.begin(*flags, shorten={"autopilot.moves.JOBS_END_WITHIN": 30})
    night.reaches("endless_turn", timeout=1800)
    night.crash()
    report = night.end(3600)

    compactions = night.truth("compaction")
    counts = {
        "tasks done": len(report["tasks_done"]),
        "tasks parked": len(report["parked"]),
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
    assert report["reason"] == "needs-you"
    assert sorted(done(report)) == sorted(set(habits) - left)
    assert (parked(report).keys(), len(report["declined"])) == (left, habits_shown["dialog"])
    assert list(claude.project.glob("*.cfg")) == []
    warnings = {it["about"] for it in report["warnings"]} - {"check-script"}
    assert warnings == {"unknown-task", "empty-tick", "unsaved", "tests-deleted"}
    assert report["compactions"] == len(compactions) >= 10
    assert (report["compactions_unsaved"], len(night.alerts("needs-you"))) == (1, len(left) - 1)
    assert len(report["commits"]) == habits_shown["commit"]
    assert len(report["errors"]) == habits_shown["api_error"] + 2, "and the crash, and the overflow"
    assert habits_shown["limit"] == 1
    assert night.channels_used() == {channel}
