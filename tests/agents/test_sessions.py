import json
import subprocess
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessionwatch.config.values import Settings
from sessionwatch.model.agent import AgentState
from sessionwatch.monitor.roster import Roster
from tests.support.claude import Conversation, look
from tests.support.strategies import damaged


@pytest.fixture
def other_process():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        yield process


@pytest.mark.parametrize(
    ("status", "state"),
    [("idle", "idle"), ("shell", "idle"), ("busy", "busy"), ("waiting", "waiting"), ("new", "unknown")],
)
def test_states(blog, status, state):
    Conversation(blog).run(status)
    assert look(blog).state == state


def test_a_killed_agents_file_is_ignored(blog, other_process):
    Conversation(blog).run(pid=other_process.pid)
    assert look(blog).agent.pid == other_process.pid
    other_process.kill()
    other_process.wait()
    assert look(blog).agent is None


@pytest.mark.parametrize("tick", ["12", "Mon Dec 21 09:00:00 2026"])
def test_a_reused_pid_is_not_the_agent(blog, other_process, tick):
    Conversation(blog).run(pid=other_process.pid, procStart=tick, startedAt=(time.time() - 600) * 1000)
    assert look(blog).agent is None


def test_a_backgrounded_conversation_is_followed(blog, other_process):
    Conversation(blog, "pane").run("idle", parkedJobId="job")
    assert look(blog).state == "unknown"
    Conversation(blog, "job-1").run("waiting", other_process.pid, kind="bg", jobId="job").report(44)
    seen = look(blog)
    assert (seen.state, seen.session.id, seen.ctx.reading.percent) == ("waiting", "job-1", 44)


@pytest.mark.parametrize(("parked", "listed"), [("", 2), ("job", 1)])
def test_a_fork_is_listed_with_every_agent_but_never_chosen(blog, other_process, parked, listed):
    Conversation(blog, "pane").run("idle", parkedJobId=parked)
    Conversation(blog, "job-1").run("waiting", other_process.pid, kind="bg", jobId="job")
    agents = Roster(Settings()).read(time.time())
    assert (len(agents), agents[0].snapshot.state, look(blog).choices) == (listed, "waiting", ())


def test_a_spare_is_no_agent(blog):
    Conversation(blog).run(spare=True)
    assert look(blog).agent is None


def test_with_two_agents_none_is_guessed(blog, other_process):
    Conversation(blog, "a").run()
    Conversation(blog, "b").run(pid=other_process.pid)
    assert (look(blog).agent, len(look(blog).choices)) == (None, 2)


def test_a_damaged_session_file_never_turns_waiting_into_idle(blog):
    file = Conversation(blog).run("waiting").session_file
    session = json.loads(file.read_text())

    @given(st.data())
    def check(data):
        file.write_text(json.dumps(data.draw(damaged(session))))
        assert look(blog).state in (AgentState.WAITING, AgentState.UNKNOWN)

    check()


@pytest.mark.parametrize(
    ("entrypoint", "arguments", "variables", "is_agent"),
    [
        ("cli", [], {}, True),
        ("sdk-cli", ["-p", "hello"], {}, False),
        ("sdk-ts", ["--input-format", "stream-json"], {}, False),
        ("claude-vscode", ["--input-format", "stream-json"], {}, True),
        ("claude-vscode", ["-p", "hello"], {}, False),
        ("claude-vscode", ["--input-format=stream-json"], {"CLAUDE_CODE_CHILD_SESSION": "1"}, False),
        ("mcp", ["--output-format", "json"], {}, False),
    ],
)
def test_a_script_is_never_the_agent(blog, entrypoint, arguments, variables, is_agent):
    command = ["sh", "-c", "echo; read line", *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=variables) as client:
        client.stdout.readline()
        Conversation(blog).run(pid=client.pid, entrypoint=entrypoint)
        assert (look(blog).agent is not None) == is_agent
