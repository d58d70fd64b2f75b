"""The guards around a decline, with a real tmux and a stand-in for Codex's server."""

import os
import time
from pathlib import Path

import psutil
import pytest

from sessionwatch.agents.codex import declining
from sessionwatch.agents.codex.app_server import AppServer
from sessionwatch.agents.codex.declining import read_dialog
from sessionwatch.agents.codex.rollouts import codex_home
from sessionwatch.agents.extras import DeclinePolicy
from sessionwatch.agents.registry import DRIVERS
from sessionwatch.model.agent import Agent, AgentState, Conversation, Session, ToolCall
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.system.tmux import hold_keys, press, release_keys
from tests.support.codex import load, thread_id
from tests.support.codex_server import CodexServer
from tests.support.projects import write
from tests.support.terminal import wait

ID = thread_id(1)
AT_ONCE = DeclinePolicy(0, "Nobody is here.")
COMMAND, EDIT = "item/commandExecution/requestApproval", "item/fileChange/requestApproval"
QUESTION = "item/tool/requestUserInput"
SECRET = "ghp_" + "a1" * 15


def request(method=COMMAND, number=0, **params):
    return {"id": number, "method": method, "params": {"threadId": ID, "turnId": "t", **params}}


def snapshot_of(agent, **session):
    session = Session(**{"state": AgentState.WAITING, "id": ID, **session})
    return Snapshot(time.time(), agent.folder, None, {}, {}, agent, session, in_tmux=True)


class Night:
    def __init__(self, tmux, folder):
        load(ID)
        self.pane = tmux.window("cat", folder=folder)
        self.server = CodexServer(Path(os.environ["TMUX_TMPDIR"]) / "codex.sock", ID)
        self.server.open_requests = [request(command="ls")]
        self.agent = Agent("codex", os.getpid(), folder, codex_home(), self.pane.id)
        self.support = DRIVERS["codex"].open_run_support(self.agent)

    def step(self, policy=AT_ONCE, **session):
        return self.support.step(snapshot_of(self.agent, **session), policy)

    def replies(self):
        """The server takes one client at a time, so a new one finds all that the last one sent."""
        self.support.close()
        AppServer(self.agent.home).close()
        return {it["id"]: it.get("result") for it in self.server.heard if "method" not in it}

    def takes_keys(self):
        return self.pane.show("#{pane_input_off}") == "0"


@pytest.fixture
def night(tmux, blog, monkeypatch):
    monkeypatch.setattr(declining, "KEYS_HELD", 60)
    night = Night(tmux, blog)
    for name, value in night.pane.environment().items():
        monkeypatch.setenv(name, value)
    yield night
    night.support.close()
    night.server.close()


def test_only_known_requests_of_our_thread_get_a_reply_and_the_words_go_first(night):
    night.server.open_requests += [
        request(EDIT, 1),
        request(QUESTION, 2),
        request(QUESTION, 3, isBlocking=False),
        request("item/permissions/requestApproval", 4),
        request("mcpServer/elicitation/request", 5, serverName="forms"),
        request("mcpServer/elicitation/request", 8, turnId=None),
        request("item/tool/call", 9),
        request(COMMAND, 6, kind="humanCommand"),
        request(COMMAND, 7, threadId=thread_id(2)),
    ]
    assert [it.tool for it in night.step()] == ["Shell", "Edit", "Question", "Permissions", "MCP forms"]
    assert night.replies() == {
        0: {"decision": "decline"},
        1: {"decision": "decline"},
        2: {"answers": {}},
        4: {"permissions": {}},
        5: {"action": "decline"},
    }
    assert night.server.methods()[3:10] == ["thread/resume", "turn/steer", *["reply"] * 5]
    assert not night.takes_keys()


@pytest.mark.parametrize(
    ("policy", "session"),
    [
        (None, {}),
        (DeclinePolicy(600, ""), {}),
        (AT_ONCE, {"state": AgentState.BUSY}),
        (AT_ONCE, {"id": None}),
    ],
    ids=["not asked to", "not yet", "not in our pane", "no thread"],
)
def test_a_dialog_waits(night, policy, session):
    assert (night.step(policy, **session), night.replies(), night.takes_keys()) == ([], {}, True)


def test_nothing_is_declined_while_someone_types(night, tmux, monkeypatch):
    tmux.attach(night.pane).type("x")
    night.pane.sees("x")
    monkeypatch.setattr(declining, "TYPING_PAUSE", 600)
    monkeypatch.setattr(
        "sessionwatch.system.tmux.hold_keys", lambda *_: pytest.fail("their keys would be lost")
    )
    assert (night.step(), night.replies()) == ([], {})


def test_a_key_just_before_the_hold_calls_the_decline_off(night, monkeypatch):
    monkeypatch.setattr(
        "sessionwatch.system.tmux.last_key_at", lambda _: 0 if night.takes_keys() else time.time()
    )
    assert (night.step(), night.replies(), night.takes_keys()) == ([], {}, True)


def test_an_answer_that_came_first_wins(night):
    def answer():
        night.server.send(method="serverRequest/resolved", params={"threadId": ID, "requestId": 0})
        return {}

    night.server.results["turn/steer"] = answer
    assert (night.step(), night.replies()) == ([], {})


def test_nothing_is_declined_that_the_model_could_not_be_told_of(night):
    night.server.results["turn/steer"] = lambda: None
    assert (night.step(), night.replies()) == ([], {})


def test_nothing_is_declined_as_the_hold_runs_out(night, monkeypatch):
    monkeypatch.setattr(declining, "LATE_ENTER", 60)
    assert (night.step(), night.replies()) == ([], {})


def test_tmux_itself_ends_a_hold_and_leaves_the_users_own_alone(night):
    assert hold_keys(night.pane.id, 0.1)
    wait(night.takes_keys)
    night.pane.server.run("select-pane", "-d", "-t", night.pane.id)
    assert not hold_keys(night.pane.id, 0)
    assert not press(night.pane.id, "Enter")


@pytest.mark.parametrize("is_released", [True, False])
def test_the_end_of_an_earlier_hold_leaves_a_later_one(night, is_released):
    server = psutil.Process(int(night.pane.show("#{pid}")))

    def timers():
        return [it for it in server.children() if any("sleep 1.25;" in word for word in it.cmdline())]

    hold_keys(night.pane.id, 1.25)
    earlier = wait(timers)
    if is_released:
        release_keys(night.pane.id)
    assert hold_keys(night.pane.id, 20)
    wait(lambda: not any(it.is_running() for it in earlier))
    assert not night.takes_keys()


def test_a_thread_that_is_not_certain_is_never_touched(night):
    def reasons():
        snapshot = snapshot_of(night.agent)
        return str(night.support.why_cannot_decline(snapshot)), str(
            DRIVERS["codex"].pause_goal(night.agent, snapshot.session)
        )

    night.server.results["thread/loaded/list"] = lambda: {"data": []}
    assert "--no-daemon" in reasons()[1]
    write(codex_home() / "config.toml", "tui.terminal_title = []\ntui.status_line = []")
    load(thread_id(2))
    assert all("not certain" in it for it in reasons())
    assert night.step() == []
    assert set(night.server.methods()) == {"initialize", "initialized", "thread/loaded/list"}


def test_the_server_does_not_learn_our_name_until_there_is_a_dialog_to_decline(night):
    """Codex would add it to the user agent of every thread."""
    assert night.support.why_cannot_decline(snapshot_of(night.agent)) is None
    assert (night.step(state=AgentState.BUSY), night.step(None), night.server.heard) == ([], [], [])
    night.step()
    assert night.server.heard[0]["params"]["clientInfo"]["name"] == "sessionwatch"


def test_a_server_that_has_gone_is_named_and_raises_nothing(night):
    night.server.close()
    assert "does not answer" in str(night.support.why_cannot_decline(snapshot_of(night.agent)))
    assert night.step() == []


@pytest.mark.parametrize(("status", "is_set"), [("active", True), ("complete", False)])
def test_only_an_active_goal_is_paused(night, status, is_set):
    night.server.results["thread/goal/get"] = lambda: {"goal": {"status": status}}
    assert DRIVERS["codex"].pause_goal(night.agent, snapshot_of(night.agent).session) is None
    assert ("thread/goal/set" in night.server.methods()) == is_set


@pytest.mark.parametrize(
    ("asked", "named"),
    [
        (
            request(command="/bin/zsh -lc 'npm i'", proposedExecpolicyAmendment=["npm", "i"]),
            ("Shell", "npm i", 'prefix_rule(pattern=["npm", "i"], decision="allow")'),
        ),
        (request(command=f"use {SECRET}", proposedExecpolicyAmendment=[SECRET]), ("Shell", "use •••", None)),
        (request(networkApprovalContext={"host": "example.com"}), ("Network", "example.com", None)),
        (request(EDIT), ("Edit", "a.md, /etc/b", 'sandbox_workspace_write.writable_roots = ["/etc"]')),
    ],
)
def test_what_was_declined_is_named(asked, named):
    writes = [(1, "/blog/older.md"), (2, "/blog/a.md"), (2, "/etc/b")]
    tools = tuple(ToolCall(position, 0, path, writes=True) for position, path in writes)
    agent = Agent("codex", 1, Path("/blog"), codex_home())
    assert read_dialog(asked, snapshot_of(agent, conversation=Conversation(tools=tools))).declined == named
