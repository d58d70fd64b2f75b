"""The monitor records each of the user's turns."""

import json
import shutil
import subprocess
import threading
import time

import pytest
from click.testing import CliRunner

from sessionwatch.changes.kept import KeptRequests
from sessionwatch.changes.recording.turns import record_next_turn
from sessionwatch.changes.untold import NEWS_ID, Listener, add_untold_turn, take_news
from sessionwatch.cli.turns import turns_command
from sessionwatch.config.values import Settings
from sessionwatch.control.controller import Controller
from sessionwatch.journal import file
from sessionwatch.journal.turns import turns_of
from sessionwatch.restore.store import RestorePoints
from tests.support import claude
from tests.support.recording import Agent, shares
from tests.support.terminal import wait

GIT = "git init -qb main; git add -A; git commit -qm start"


class Watched(Agent):
    """An agent with any number of monitors."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.monitors = []
        self.step = lambda: [it.step(self.look(), None) for it in self.monitors]

    def open_monitor(self, record_turns=True):
        self.monitors.append(Controller(Settings(record_turns=record_turns)))
        self.settle()

    def close_monitor(self):
        self.monitors.pop(0).close("closed")

    def settle(self):
        wait(lambda: self.step() and not any(it.turns.is_busy for it in self.monitors))

    def turn(self, prompt, script):
        self.prompt(prompt)
        self.runs(script)
        self.rests()
        self.settle()

    def turns(self):
        return [(it.number, it.prompt, shares(it.changes)) for it in turns_of(self.project)]


@pytest.fixture
def agent(tmp_path):
    agent = Watched(tmp_path / "project")
    agent.user(f"seq 9 > app.py; {GIT}")
    yield agent
    while agent.monitors:
        agent.close_monitor()


def test_each_turn_holds_its_own_lines_and_none_that_an_editor_saved(agent):
    agent.open_monitor()
    agent.user("echo before >> app.py")
    agent.prompt("tidy")
    assert turns_of(agent.project)[-1].is_under_way
    agent.runs("sed -i s/^2/two/ app.py")
    agent.user("(cat app.py; echo during) > .swap; mv .swap app.py")
    agent.rests()
    agent.settle()
    agent.turn("greet", "echo hi > greet.py")
    assert agent.turns() == [
        (1, "tidy", {"1": ["app.py +two", "app.py -2"]}),
        (2, "greet", {"2": ["greet.py +hi"]}),
    ]
    assert not any(it.is_under_way or it.is_partial for it in turns_of(agent.project))


@pytest.mark.parametrize("answer", [None, False])
def test_nothing_is_copied_until_the_user_has_said_yes(agent, answer):
    agent.open_monitor(answer)
    agent.turn("greet", "echo hi > greet.py")
    assert (agent.turns(), RestorePoints(agent.project).folder.exists()) == ([], False)


def test_whole_turns_that_pass_between_two_looks_are_told_apart(agent):
    agent.open_monitor()
    step, agent.step = agent.step, lambda: None
    agent.user("echo mine >> app.py")
    for word in ("one", "two"):
        agent.prompt(word)
        agent.runs(f"echo {word} >> app.py")
        agent.rests()
    agent.step = step
    agent.settle()
    assert agent.turns() == [(1, "one", {"1": ["app.py +one"]}), (2, "two", {"2": ["app.py +two"]})]


def test_two_monitors_record_a_turn_once_and_one_takes_over_from_the_other(agent):
    agent.open_monitor()
    agent.open_monitor()
    agent.turn("one", "echo 1 > one.py")
    agent.prompt("two")
    agent.runs("echo 2 > early.py")
    agent.close_monitor()
    agent.settle()
    agent.runs("echo 2 > late.py")
    agent.rests()
    agent.settle()
    assert agent.turns() == [
        (1, "one", {"1": ["one.py +1"]}),
        (2, "two", {"2": ["early.py +2", "late.py +2"]}),
    ]


def test_a_monitor_opened_in_mid_turn_claims_nothing_from_before(agent):
    agent.user("echo mine >> app.py")
    agent.prompt("tidy")
    agent.runs("echo early >> app.py")
    agent.open_monitor()
    agent.runs("echo late > late.py")
    agent.rests()
    agent.settle()
    (turn,) = turns_of(agent.project)
    assert shares(turn.changes) == {"1 mixed": ["app.py +early", "app.py +mine"], "1": ["late.py +late"]}
    assert turn.is_partial


@pytest.mark.parametrize("status", ["waiting", "busy"])
def test_a_monitor_opened_at_a_menu_or_a_compaction_does_not_take_up_an_ended_turn(agent, status):
    agent.open_monitor()
    agent.turn("greet", "echo hi > greet.py")
    agent.close_monitor()
    before = turns_of(agent.project)
    agent.become(status)
    agent.open_monitor()
    agent.become("idle")
    agent.settle()
    assert turns_of(agent.project) == before


def test_a_step_never_waits_for_a_slow_point_and_a_call_that_beats_it_is_kept(agent, monkeypatch):
    agent.open_monitor()
    may_go_on, record = threading.Event(), RestorePoints.record
    monkeypatch.setattr(RestorePoints, "record", lambda *given: may_go_on.wait() and record(*given))
    agent.prompt("greet")
    agent.runs("echo hi > greet.py")
    agent.rests()
    may_go_on.set()
    agent.settle()
    assert agent.turns() == [(1, "greet", {"1": ["greet.py +hi"]})]


@pytest.mark.parametrize("command", ["compact", "clear"])
def test_a_turn_keeps_its_figures_after_a_command_that_is_no_turn(agent, command):
    agent.open_monitor()
    agent.prompt("greet")
    agent.conversation.add(claude.reply(23_000), claude.turn_end())
    agent.become("idle")
    agent.settle()
    (before,) = turns_of(agent.project)
    if command == "clear":
        agent.conversation = claude.Conversation(agent.project, "two")
    agent.conversation.add(claude.compaction(time.time() + 5))
    agent.become("idle")
    agent.settle()
    assert (before.tokens, turns_of(agent.project)) == (3000, [before])


def test_what_the_agent_does_when_a_background_job_wakes_it_is_part_of_the_turn(agent):
    agent.open_monitor()
    agent.turn("build", "echo 1 > one.py")
    agent.conversation.add(claude.line("user", message={"content": "<task-notification>"}))
    agent.become("busy")
    agent.runs("echo 2 > two.py")
    agent.conversation.add(claude.reply(23_000), claude.turn_end())
    agent.become("idle")
    agent.settle()
    assert [(it.tokens, it.file_count) for it in turns_of(agent.project)] == [(3000, 2)]


def test_a_slow_point_leaves_the_next_turns_writes_to_that_turn(agent, monkeypatch):
    agent.open_monitor()
    agent.prompt("one")
    agent.settle()
    agent.runs("echo 1 > one.py")
    may_go_on, record = threading.Event(), RestorePoints.record
    monkeypatch.setattr(RestorePoints, "record", lambda *given: may_go_on.wait() and record(*given))
    agent.rests()
    agent.prompt("two")
    agent.runs("echo 2 > two.py")
    may_go_on.set()
    agent.rests()
    agent.settle()
    assert agent.turns() == [(1, "one", {"1": ["one.py +1"]}), (2, "two", {"2": ["two.py +2"]})]


def test_two_agents_in_one_tree_share_the_numbers_and_not_the_files(agent):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        second = Watched(agent.project, "two", process.pid)
        agent.open_monitor()
        second.open_monitor()
        agent.prompt("first")
        second.turn("second", "echo 2 >> app.py")
        agent.runs("echo 1 >> app.py")
        agent.rests()
        agent.settle()
        second.close_monitor()
    assert agent.turns() == [(1, "first", {"1": ["app.py +1"]}), (2, "second", {"2": ["app.py +2"]})]


def test_the_news_of_an_undone_turn_waits_for_its_own_agent_while_that_runs(agent):
    agent.open_monitor()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        second = Watched(agent.project, "two", process.pid)
        second.open_monitor()
        second.turn("greet", "echo hi > greet.py")
        second.close_monitor()
        first = Listener.of(agent.look())
        for own in (Listener(conversation="two"), Listener(f"claude-{process.pid}", "cleared")):
            add_untold_turn(agent.project, 1, "greet", is_undone=True)
            assert take_news(agent.project, first) == ""
            assert KeptRequests(agent.project).take(has_run=False, has_news=False) is None
            assert ["greet" in take_news(agent.project, own) for _ in range(2)] == [True, False]
        add_untold_turn(agent.project, 1, "greet", is_undone=False)
    assert "greet" in take_news(agent.project, first)


def test_numbers_and_changes_outlast_the_journals_rotation(agent, monkeypatch):
    monkeypatch.setattr(file, "MAX_BYTES", 600)
    agent.open_monitor()
    for key in (1, 2, 3):
        agent.turn(f"say {key}", f"echo {key} > {key}.py")
    assert agent.turns() == [(key, f"say {key}", {f"{key}": [f"{key}.py +{key}"]}) for key in (1, 2, 3)]


def test_one_turn_can_be_asked_for_by_a_user_who_records_none(agent):
    agent.open_monitor(None)
    record_next_turn(agent.project)
    agent.turn("take it out", "echo 1 > one.py")
    agent.turn("more", "echo 2 > two.py")
    assert agent.turns() == [(1, "take it out", {"1": ["one.py +1"]})]


def test_a_turn_whose_points_are_deleted_under_it_says_that_it_is_partial(agent):
    agent.open_monitor()
    agent.prompt("one")
    agent.settle()
    shutil.rmtree(RestorePoints(agent.project).folder)
    agent.runs("echo 1 > one.py")
    agent.rests()
    agent.settle()
    agent.turn("two", "echo 2 > two.py")
    assert [(it.is_partial, it.file_count) for it in turns_of(agent.project)] == [(True, 0), (False, 1)]


def test_our_news_of_an_undo_is_no_turn(agent):
    agent.open_monitor()
    agent.turn("one", "echo 1 > one.py")
    agent.turn(f"{NEWS_ID} The user undid it.", "echo 2 > two.py")
    assert agent.turns() == [(1, "one", {"1": ["one.py +1"]})]


def test_a_note_is_listed_without_its_id(agent):
    agent.open_monitor()
    agent.turn("n_ab1cd: use tabs", "true")
    assert agent.turns() == [(1, "use tabs", {})]


def test_the_home_folder_is_not_recorded_and_the_reason_stays(agent, monkeypatch):
    monkeypatch.setenv("HOME", str(agent.project))
    agent.open_monitor()
    agent.turn("one", "echo 1 > one.py")
    agent.turn("two", "echo 2 > two.py")
    assert agent.turns() == [] and "home folder" in str(agent.monitors[0].turns.failure)


def test_the_command_lists_them_with_secrets_masked(agent):
    secret = "ghp_" + "a1B2" * 9
    agent.open_monitor()
    agent.prompt(f"use\x1b[31m {secret}\nto greet")
    agent.runs("echo hi > greet.py")
    agent.conversation.add(claude.reply(23_000), claude.turn_end())
    agent.become("idle")
    agent.settle()
    text, listed = (
        CliRunner().invoke(turns_command, ["-C", agent.project, *it]).stdout for it in ([], ["--json"])
    )
    (turn,) = json.loads(listed)["turns"]
    assert (turn["number"], turn["tokens"]) == (1, 3000)
    assert turn["files"] == [{"path": "greet.py", "added": 1, "removed": 0}]
    assert "to greet  greet.py  +1" in text
    assert not any(it in text + listed for it in (secret, "\x1b", "u001b"))
