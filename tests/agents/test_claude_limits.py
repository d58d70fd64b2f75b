"""Claude Code's usage limits: their names, their menu, and whether the client goes on by itself."""

import time

import pytest

from sessionwatch.model.agent import AgentState
from tests.support.claude import Conversation, limit, line, look, prompt

NOW = time.time()


@pytest.fixture
def talk(blog):
    return Conversation(blog).add(prompt("go")).run(startedAt=(NOW - 3600) * 1000)


@pytest.mark.parametrize(
    ("kind", "name", "is_weekly"),
    [
        ("five_hour", "the 5-hour limit", False),
        ("seven_day", "the weekly limit", True),
        ("seven_day_opus", "the weekly Opus limit", True),
        ("seven_day_oauth_apps", "the weekly limit", True),
        ("overage", "the spend limit", False),
        ("something new", "None", False),
    ],
)
def test_a_limit_has_its_name_and_its_reset(talk, kind, name, is_weekly):
    talk.add(limit(NOW + 9000, kind=kind))
    seen = look(talk.project).conversation.limit
    assert (str(seen.name), seen.resets_at, seen.is_weekly) == (name, NOW + 9000, is_weekly)


@pytest.mark.parametrize(
    ("waiting_for", "opened_after", "resets_in", "state"),
    [
        ("dialog open", 0.2, 9000, AgentState.LIMITED),
        ("dialog open", 30, 9000, AgentState.WAITING),  # the user's own /model
        ("dialog open", 0.2, -1, AgentState.WAITING),  # it has outlived the reset
        ("permission prompt", 0.2, 9000, AgentState.WAITING),  # a subagent's
    ],
)
def test_the_menu_that_a_limit_opens_is_that_limit(talk, waiting_for, opened_after, resets_in, state):
    talk.add(limit(NOW + resets_in, at=NOW - 60))
    talk.run("waiting", waitingFor=waiting_for, statusUpdatedAt=(NOW - 60 + opened_after) * 1000)
    session = look(talk.project).session
    assert (session.state, session.activity.kind == "asking") == (state, state is AgentState.WAITING)


@pytest.mark.parametrize(
    "words", ["set to continue automatically at 7:36am", "continuing automatically at 7am"]
)
def test_the_client_goes_on_only_if_it_has_said_so(talk, words):
    def continues(*lines):
        return look(talk.add(*lines).project).session.continues_after_limit

    def said():
        return line("system", content=f"Usage limit reached · {words}")

    assert not continues(limit(NOW + 60))
    assert continues(said())
    assert continues(prompt("again"), limit(NOW + 60))
    assert not continues(
        line("system", content="Automatic continue cancelled · /rate-limit-options to re-arm")
    )
    assert not continues(said(), limit(NOW + 400_000, kind="seven_day"))
    assert continues(said())
    talk.run(startedAt=(time.time() + 1) * 1000)  # restarted
    assert not continues()
