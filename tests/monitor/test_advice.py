from dataclasses import replace

import pytest

from sessionwatch.model.actions import Action
from sessionwatch.model.agent import Conversation, Event, Limit
from sessionwatch.model.agent import EventKind as Kind
from sessionwatch.model.gauges import Gap
from sessionwatch.model.orders import Phrase
from sessionwatch.model.progress import ProtocolTraits
from sessionwatch.model.saving import compacted_unsaved
from sessionwatch.monitor.advice import advise, band_advice, mixup
from sessionwatch.monitor.attention import Urgency, alerts_between, need_of
from tests.support.snapshots import NOW, PHRASES, TALKED, checklist, events, snapshot

COMPACTED = Conversation(events("save", Kind.TURN_END, Kind.COMPACTION))
OVERDUE = {"conversation": TALKED._replace(work=((NOW - 1800, NOW),)), "saved_at": NOW - 2000}
ASKING = checklist(0, 1, needs_you="Dusk or noon?")
PAUSING = PHRASES | {Action.SAVE: Phrase("/track-session save", "", pauses=True)}


@pytest.mark.parametrize(
    ("seen", "reason", "action"),
    [
        (snapshot(90, 90, state="waiting", conversation=COMPACTED), "dialog", None),
        (snapshot(90, 90, state="limited", conversation=COMPACTED), "limited", None),
        (snapshot(None, 90, conversation=COMPACTED), "compacted", "resume"),
        (snapshot(90, 90, plan=ASKING), "5h-red", "finish"),
        (snapshot(90, plan=ASKING), "ctx-red", "cycle"),
        (snapshot(plan=ASKING, **OVERDUE), "needs-you", None),
        (snapshot(plan=checklist(0, 1, status="blocked")), "needs-you", None),
        (snapshot(done=3, **OVERDUE), "unsaved", "save"),
        (snapshot(phrases=PAUSING, **OVERDUE), "unsaved", "done"),
        (snapshot(done=3, conversation=Conversation()), "complete", "finish"),
        (snapshot(conversation=Conversation()), "fresh", "start"),
        (snapshot(conversation=Conversation(events("finish", Kind.TURN_END))), "fresh", "start"),
        (snapshot(60, 80, 90, saved_at=NOW - 86_400), "idle", "continue"),
        (snapshot(60, 80, 90, state="busy"), "7d-red", None),
        (snapshot(60, 80, 80, state="busy"), "ctx-yellow", None),
        (snapshot(10, 80, 80, state="busy"), "5h-yellow", None),
        (snapshot(10, 10, 80, state="busy"), "7d-yellow", None),
        (snapshot(state="busy"), "ok", None),
        (snapshot(agent=None), "ok", None),
        (snapshot(agent=None, conversation=TALKED._replace(limit=Limit(NOW + 60))), "limited", None),
        (snapshot(None, agent=None, conversation=COMPACTED), "compacted", "resume"),
    ],
)
def test_the_first_rule_that_holds(seen, reason, action):
    assert (advise(seen).reason, advise(seen).action) == (reason, action)


def test_autopilot_wraps_up_at_7d_red():
    assert advise(snapshot(10, 10, 90), on_autopilot=True).action is Action.FINISH


def test_every_raised_band_has_its_words():
    assert [it.reason for it in band_advice(snapshot(90, 80, 90))] == ["ctx-red", "7d-red", "5h-yellow"]


def test_resume_or_continue():
    assert mixup(Action.CONTINUE, snapshot(conversation=COMPACTED)).instead is Action.RESUME
    assert mixup(Action.RESUME, snapshot()).instead is Action.CONTINUE
    assert mixup(Action.RESUME, snapshot(conversation=Conversation())).instead is Action.START
    assert (
        mixup(Action.RESUME, snapshot(conversation=COMPACTED)) is mixup(Action.CONTINUE, snapshot()) is None
    )
    tracked = snapshot(progress=replace(snapshot().progress, traits=ProtocolTraits()))
    assert mixup(Action.RESUME, tracked) is None


@pytest.mark.parametrize(("saved_at", "warns"), [(NOW - 500, True), (NOW - 99.5, False), (NOW, False)])
def test_a_compaction_with_no_save_before_it(saved_at, warns):
    assert compacted_unsaved(snapshot(conversation=COMPACTED, saved_at=saved_at)) is warns


def test_a_save_that_found_nothing_to_write_raises_no_warning():
    wrote = Event(Kind.TOOL, -1, NOW - 200, "docs/todolist.md")
    conversation = Conversation((wrote, *COMPACTED.events))
    assert not compacted_unsaved(snapshot(conversation=conversation, saved_at=NOW - 199))


@pytest.mark.parametrize(
    ("before", "after", "kinds"),
    [
        (snapshot(), snapshot(state="waiting"), ["dialog"]),
        (snapshot(), snapshot(state="limited"), ["limit"]),
        (snapshot(), snapshot(plan=ASKING), ["needs-you"]),
        (snapshot(70), snapshot(71), ["red"]),
        (snapshot(71), snapshot(80), []),
        (snapshot(10, 90), snapshot(10, Gap.RESET), ["reset"]),
        (snapshot(10, 10), snapshot(10, Gap.RESET), []),
    ],
)
def test_an_alert_comes_once(before, after, kinds):
    assert [alert.kind for alert in alerts_between(before, after)] == kinds
    assert list(alerts_between(after, after)) == []


def test_a_silent_agent_is_not_said_to_be_well_and_comes_up_in_the_overview():
    busy = snapshot(state="busy")
    silent = busy._replace(session=busy.session._replace(heard_at=NOW - 900))
    assert (advise(silent).reason, need_of(silent, on_autopilot=True).urgency) == ("silent", Urgency.TROUBLE)


@pytest.mark.parametrize("state", ["idle", "busy"])
def test_after_a_finish_a_full_context_is_no_reason_to_cycle(state):
    seen = snapshot(90, state=state, conversation=Conversation(events("finish", Kind.TURN_END)))
    assert (advise(seen).action, band_advice(seen)) == (None, [])
    assert advise(seen, on_autopilot=True).action is Action.CYCLE
