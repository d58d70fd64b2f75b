import pytest
from textual.events import Key

from sessionwatch.config.values import Settings
from sessionwatch.model.actions import DEFAULT_KEYS, Action
from sessionwatch.model.agent import Conversation
from sessionwatch.ui.footer import TIME_TO_NOTICE, AdviceInSight, Offer
from tests.support.snapshots import AGENT, gauges
from tests.ui.driving import press, run, screen_text, text_of, until
from tests.ui.test_pictures import UNSAVED


@pytest.mark.parametrize(
    ("ctx", "fields", "action"),
    [
        (20, {}, Action.CONTINUE),
        (20, {"conversation": Conversation()}, Action.START),
        (None, {"conversation": UNSAVED}, Action.RESUME),
        (80, {}, Action.CYCLE),
    ],
)
def test_it_does_what_the_advice_and_the_footer_show(monitor, ctx, fields, action):
    async def story(pilot, screen):
        assert any(f"m {action}" in line.plain for line in screen.panels["footer"].lines)
        assert any("  m " in line.plain for line in screen.panels["notices"].lines)
        await press(pilot, "m", lambda: app.requests)

    run(app := monitor(ctx, **fields), story)
    assert [it.action for it in app.requests] == [action]


def test_it_asks_first_where_the_action_does(monitor):
    async def story(pilot, screen):
        await press(pilot, "my", lambda: "Typing ignored" in text_of(screen))
        await press(pilot, "m", lambda: "Wrap up the session?" in text_of(screen))
        assert app.requests == []
        await press(pilot, "y", lambda: app.requests)

    run(app := monitor(20, 95), story)
    assert [it.action for it in app.requests] == [Action.FINISH]


@pytest.mark.parametrize("change", [{"gauges": gauges(80)}, {"agent": AGENT._replace(pid=2)}])
def test_advice_that_changes_while_the_key_is_judged_is_not_taken(monitor, change):
    async def story(pilot, screen):
        key = Key("m", "m")
        screen.follow(screen.view._replace(snapshot=screen.view.snapshot._replace(**change)))
        app.post_message(key)
        await until(lambda: "has just changed" in text_of(screen))

    run(app := monitor(20), story)
    assert app.requests == []


def test_one_offer_that_replaces_another_needs_time_to_be_noticed():
    advice = AdviceInSight()
    go_on, cycle = (Offer(it, it, AGENT) for it in (Action.CONTINUE, Action.CYCLE))
    advice.show(go_on, 10)
    assert (advice.was_seen_at(9.9), advice.was_seen_at(10)) == (False, True)
    advice.show(None, 20)
    advice.show(cycle, 20.1)
    assert (advice.was_seen_at(20.2), advice.was_seen_at(20 + TIME_TO_NOTICE)) == (False, True)


@pytest.mark.parametrize(
    ("fields", "size"),
    [({"state": "busy"}, (44, 24)), ({}, (16, 3)), ({"settings": Settings(read_only=True)}, (44, 24))],
    ids=["no advice", "no room for it", "read-only"],
)
def test_it_sends_nothing_that_is_not_in_sight(monitor, fields, size):
    async def story(pilot, screen):
        await press(pilot, "m", lambda: "no advice" in str(screen.flashed and screen.flashed.text))

    run(app := monitor(20, **fields), story, size)
    assert app.requests == []


def test_over_a_page_it_only_uncovers_the_advice(monitor):
    async def story(pilot, screen):
        await press(pilot, "?", lambda: screen.sheet)
        await press(pilot, "m", lambda: screen.sheet is None)

    run(app := monitor(20), story)
    assert app.requests == []


def test_where_its_key_is_taken_the_advice_names_the_action_s_own(monitor):
    keys = {action: key for action, key in DEFAULT_KEYS.items() if action is not Action.ADVICE}
    text = screen_text(monitor(20, settings=Settings(keys=keys | {Action.SAVE: "m"})))
    assert "open tasks. c continue" in text and "m save" in text


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_first_page_of_help_has_a_normal_day_and_the_next_the_exact_words(monitor, language):
    async def story(pilot, screen):
        await press(pilot, "?", lambda: screen.sheet)
        keys = {line.plain[2:].split()[0] for line in screen.panels["sheet"].lines}
        assert keys >= {*"msxfCARoq", "Space"} and "“" not in text_of(screen)
        await pilot.press("space")
        assert "“save”" in text_of(screen)

    run(monitor(20, settings=Settings(language=language)), story, (44, 36))
