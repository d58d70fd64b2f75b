"""After a change that is meant: `make snapshots`, and look at the result."""

import pytest

from sessionwatch.config.values import Settings
from sessionwatch.model.actions import Action
from sessionwatch.model.agent import Activity, ActivityKind, Conversation, EventKind, Goal, Job, Limit
from sessionwatch.model.gauges import Gap, GaugeName, Reading
from sessionwatch.model.orders import CycleStep, Obstacle, Outcome, Status
from sessionwatch.model.progress import Progress
from sessionwatch.model.snapshot import Sample
from sessionwatch.model.text import msg
from sessionwatch.sending.notes import Note, NoteState
from tests.support.snapshots import AGENT, NOW, TALKED, checklist, events, gauges

HISTORY = tuple(
    Sample(NOW - 7200 + step * 280, ctx, step // 3, 1.0 if step > 12 else None, None, None)
    for step, ctx in enumerate([*range(12, 77, 5), *range(15, 63, 4)])
)
DELIVERED = (Outcome(Status.DELIVERED, msg("{action} delivered", action="save"), NOW - 60),)
NOTES = (Note("n_ab12c", "Keep the old form", NOW, NoteState.ACTED_ON, "left it in place"),)
MIXED = (59, 90, 35)
NOTHING = (Gap.NO_READING,) * 3
UNSAVED = Conversation(events("go", EventKind.TURN_END, EventKind.COMPACTION))
JOBS = (Job(True, "Explore the tests", NOW - 200), Job(True, "Review", NOW - 90), Job(False, "npm run dev"))
WINDOWS = tuple((it, Reading(75, resets_at=NOW + 900_000, as_of=NOW)) for it in ("30d", "90d"))
OPUS = Limit(NOW + 200_000, True, msg("the weekly {model} limit", model="Opus"))
LONG_TASK = """- [x] Schema
- [~] Page through the article list by cursor, and keep the old links working (2h)
- [ ] Tags"""


def doing(kind, text="", attempt=None, *, state="busy", size=(44, 24), **session):
    activity = Activity(ActivityKind(kind), text, NOW - 150, attempt)
    return {"state": state, "size": size, "doing": {"activity": activity, **session}}


def compacting_at(percent):
    found = gauges(40, 35, 10)
    ctx = found[GaugeName.CTX]
    return found | {GaugeName.CTX: ctx._replace(reading=ctx.reading._replace(compacts_at=percent))}


PICTURES = {
    "green": ((20, 35, 10), {"state": "busy"}),
    "yellow": ((60, 75, 80), {"view": {"log": DELIVERED}}),
    "red": ((72, 35, 90), {}),
    "smallest": ((72, 35, 75), {"size": (30, 12)}),
    "tiny": ((72, 35, 75), {"size": (16, 3)}),
    "strip": ((59, 35, 75), {"size": (120, 9)}),
    "wide": ((59, 35, 75), {"size": (110, 26), "history": HISTORY}),
    **{
        name: (MIXED, {"settings": Settings(theme=name)})
        for name in ("light", "terminal", "high-contrast", "colour-blind")
    },
    "chinese": (MIXED, {"settings": Settings(language="zh")}),
    "ascii": (MIXED, {"settings": Settings(ascii=True), "case": "slips"}),
    "cycle": ((72,), {"view": {"cycle": CycleStep.COMPACTING, "on_autopilot": True}, "state": "busy"}),
    "waiting": ((), {"view": {"waiting": (Action.SAVE, Obstacle.DIALOG)}, "state": "waiting"}),
    "compacted-unsaved": ((None,), {"conversation": UNSAVED}),
    "needs-you": ((), {"case": "track"}),
    "details": ((), {"case": "track", "view": {"notes": NOTES}, "press": ["enter"], "size": (60, 70)}),
    "literal-text": ((), {"case": "literal-text"}),
    "no-agent": (NOTHING, {"agent": None}),
    "several-agents": (NOTHING, {"agent": None, "choices": (AGENT, AGENT._replace(pane="%4"))}),
    "no-tmux": ((), {"in_tmux": False}),
    "not-connected": ((Gap.NOT_CONNECTED,) * 3, {}),
    "api-key": ((30, Gap.NOT_REPORTED, Gap.NOT_REPORTED), {}),
    "no-files": ((), {"case": None}),
    "no-tasks": ((), {"case": None, "todo": "# Ideas\n\nSome day, a [bold]search[/] box.\n"}),
    "activity-tool": ((), doing("tool", "Bash npm test -- --coverage src/articles", jobs=JOBS)),
    "activity-wide": ((), doing("tool", "Bash npm test -- --coverage", jobs=JOBS, size=(110, 20))),
    "activity-retrying": ((), doing("retrying", "529 Overloaded", 6, size=(30, 12))),
    "activity-asking": ((), doing("asking", "Bash rm -rf build", state="waiting", size=(120, 9))),
    "activity-idle": (
        (48,),
        doing("idle", "The tests pass. Shall I go on with the tags?", state="idle", cache_cold_at=NOW + 70),
    ),
    "wrapped-task": ((), {"case": None, "todo": LONG_TASK, "gauges": compacting_at(83)}),
    "own-list": ((), {"progress": Progress(todo=checklist(1, 3, is_agents_own=True, is_partial=True))}),
    "goal-and-30d": (
        (30, Gap.NOT_REPORTED, 40),
        doing(
            "tool",
            "npm test",
            goal=Goal("Make every test pass, and keep the old links", True),
            other_windows=WINDOWS,
        ),
    ),
    "named-limit": ((), {"state": "limited", "conversation": TALKED._replace(limit=OPUS)}),
    "stalled": ((25,), {"stall": 130}),
    "old-reading": ((), {"gauges": gauges(40, Gap.RESET, 20, as_of=NOW - 7500)}),
}


@pytest.mark.parametrize("name", PICTURES)
def test_picture(snap_compare, monitor, name):
    percents, options = PICTURES[name]
    options = dict(options)
    size, press = options.pop("size", (44, 24)), options.pop("press", [])
    app = monitor(*percents, **options)
    assert snap_compare(app, terminal_size=size, press=press)
