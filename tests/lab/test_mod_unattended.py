"""What the real Claude Code does for an unattended run: limits, a full context, goals and modes."""

import json
import subprocess
import time

import pytest

from sessionwatch.agents.claude.mod import runs
from sessionwatch.agents.claude.mod.installation import RECORD, _digest
from sessionwatch.model.actions import Action
from sessionwatch.model.agent import AgentState
from tests.lab.lab import HERE, bash, usage
from tests.lab.test_mod import COMPACT, settle
from tests.support.claude import look
from tests.support.mod import SteppedRun, connect_in_tmux, order
from tests.support.projects import write
from tests.support.terminal import wait

pytestmark = pytest.mark.agents

DAY = 86_400
MENU = "What do you want to do?"
USUAL = {"5h": [0.2, 7200], "7d": [0.1, 400_000]}
FIRST_MOD = "c0d3d3f:sessionwatch/agents/claude/mod/plugin"


def session(lab, fact):
    return wait(lambda: fact(it := look(lab.project).session) and it, 60, lab.pane.screen)


def hit(lab, window, resets_in):
    """Ends a turn at that limit, and returns its reset."""
    resets_at = int(time.time()) + resets_in
    lab.set(status=429, limits=USUAL | {window: [1, resets_at]})
    lab.say(f"hit {window}")
    session(lab, lambda it: it.conversation.limit and it.conversation.limit.resets_at == resets_at)
    return resets_at


def test_each_limit_is_named_and_during_a_run_its_menu_stays_shut(claude, monkeypatch):
    lab = claude.start(channel="mod")
    agent, channel = connect_in_tmux(lab, monkeypatch)
    lab.turn("hello")
    names = {
        "7d": "the weekly limit",
        "seven_day_opus": "the weekly Opus limit",
        "overage": "the spend limit",
    }

    def is_menu_kept_shut():
        return "This menu stays shut" in lab.pane.screen().rpartition("❯ hit ")[2]

    with SteppedRun(agent):
        for days, (window, name) in enumerate(names.items(), 2):
            hit(lab, window, days * DAY)
            seen = session(lab, lambda it: it.state is AgentState.LIMITED)
            assert str(seen.conversation.limit.name) == name
            assert name in lab.call("status").stdout
            # The client opens the menu a moment later, and not at all if a prompt comes first.
            wait(is_menu_kept_shut, describe=lab.pane.screen)
            settle(lab, channel)
            assert MENU not in lab.pane.screen()
            lab.set()
            assert channel.submit(order(f"after {window}")) == f"after {window}"
            lab.hears(f"after {window}")
            session(lab, lambda it: it.state is AgentState.IDLE)


def test_with_no_run_the_menu_opens_and_is_a_limit_until_a_run_closes_it(claude, monkeypatch):
    monkeypatch.setattr(runs, "LEASE_LASTS", 1)
    lab = claude.start(channel="mod", settings={"autoContinueAtUsageLimit": False})
    agent, channel = connect_in_tmux(lab, monkeypatch)
    lab.turn("hello")
    SteppedRun(agent).die()
    time.sleep(runs.LEASE_LASTS)
    hit(lab, "5h", 3600)
    lab.pane.sees(MENU)
    assert session(lab, lambda it: it.state is AgentState.LIMITED).activity.kind == "idle"
    with SteppedRun(agent):
        lab.pane.loses(MENU)
        lab.set()
        settle(lab, channel)
        assert channel.submit(order("go on")) == "go on"
        lab.hears("go on")


def test_a_prompt_that_is_too_long_is_a_full_context_which_a_compaction_mends(claude, monkeypatch):
    lab = claude.start(channel="mod")
    _, channel = connect_in_tmux(lab, monkeypatch)
    lab.turn("hello")
    lab.turn("again")
    lab.queue(when="more", overflow=True)
    lab.say("more")
    assert session(lab, lambda it: it.conversation.failure).conversation.failure.is_context_full
    settle(lab, channel)
    assert channel.submit(COMPACT) == "/compact"
    session(lab, lambda it: it.compactions == 1 and it.state is AgentState.IDLE)
    lab.turn("go on")
    assert look(lab.project).conversation.failure is None


@pytest.mark.parametrize("is_watched", [True, False])
def test_every_compaction_is_told_what_to_keep_and_to_reread(claude, monkeypatch, is_watched):
    lab = claude.start(channel="mod", allow=["Bash"])
    agent, channel = connect_in_tmux(lab, monkeypatch)
    reread = "reread them before going on"
    if is_watched:
        lab.monitor()
        wait((lab.home / f".local/state/sessionwatch/v1/mail/{agent.pid}/guidance").exists)
        reread = "Reread docs/project-status.md, docs/todolist.md, CLAUDE.md"
    too_long = {"status": 400, "error": "prompt is too long: 1000001 tokens > 1000000 maximum"}
    lab.queue(when="fill", tools=bash("true"), usage=usage(90))
    ways = {
        "the user's": lambda: lab.say("/compact mind the cat"),
        "ours": lambda: channel.submit(COMPACT),
        "after an overflow": lambda: (lab.queue(when="spill", **too_long), lab.say("spill")),
        "the client's own": lambda: lab.say("fill"),
    }
    for count, (way, compact) in enumerate(ways.items(), 1):
        lab.turn("one")
        lab.turn("two")
        before = len(lab.requests())
        compact()
        session(lab, lambda it: it.compactions >= count and it.state is AgentState.IDLE)  # noqa: B023
        lab.turn("next")
        requests = lab.requests()[before:]
        at = [it["kind"] for it in requests].index("compact")
        summary, after = ("\n".join(it["texts"]) for it in requests[at : at + 2])
        assert ("every open question" in summary, reread in after) == (True, True), way
        assert ("mind the cat" in summary) == (way == "the user's")


def test_a_goal_is_shown_keeps_autopilot_away_and_is_ended_by_stop(claude, monkeypatch):
    lab = claude.start(channel="mod")
    connect_in_tmux(lab, monkeypatch)
    lab.turn("hello")
    lab.set(text=json.dumps({"ok": False, "reason": "there is no shed"}), stall=2)
    lab.say("/goal Build the shed")
    session(lab, lambda it: it.goal == ("Build the shed", True))
    refused = lab.call("autopilot")
    assert (refused.returncode, "/goal" in refused.stderr) == (1, True), refused
    lab.pane.sees("Goal not yet met")
    stopped = lab.call("send", "stop")
    assert stopped.returncode == 0, stopped
    rounds = len(lab.requests())
    session(lab, lambda it: it.goal is None and it.state is AgentState.IDLE)
    # The client gives up by itself after eight rounds with no tool call.
    assert len(lab.requests()) - rounds <= 1
    assert look(lab.project).phrases[Action.STOP].mid_turn in str(lab.requests()[-1]["texts"]), (
        lab.pane.screen()
    )
    assert "cleared when this turn ends" in lab.call("log").stdout


@pytest.mark.parametrize(
    ("mode", "words"),
    [("manual", "Manual mode"), ("auto", "Auto mode"), ("acceptEdits", "Accept-edits mode")],
)
def test_a_mode_that_can_ask_is_warned_of_before_and_after_the_first_prompt(claude, monkeypatch, mode, words):
    lab = claude.start(channel="mod", arguments=["--permission-mode", mode])
    connect_in_tmux(lab, monkeypatch)
    before = str(look(lab.project).session.mode_warning)
    lab.turn("hello")
    assert before == str(look(lab.project).session.mode_warning)
    assert (words in before, "/permissions" in before) == (True, True), before


def install_the_first_mod(lab):
    folder, names = (
        lab.config / "skills/sessionwatch",
        git("ls-tree", "-r", "--full-tree", "--name-only", FIRST_MOD),
    )
    files = {name: git("show", f"{FIRST_MOD}/{name}") for name in names.split()}
    for name, text in files.items():
        write(folder / name, text)
    write(folder / RECORD, json.dumps({name: _digest(text.encode()) for name, text in files.items()}))


def git(*arguments):
    return subprocess.run(["git", "-C", HERE, *arguments], capture_output=True, text=True, check=True).stdout


def test_the_first_release_s_mod_still_sends_and_is_told_how_to_upgrade(claude, monkeypatch):
    lab = claude.start(channel="mod", connect=False, launch=False)
    assert lab.call("setup", "--yes", "--no-mod").returncode == 0
    install_the_first_mod(lab)
    lab.launch()
    agent, _ = connect_in_tmux(lab, monkeypatch)
    lab.turn("hello")
    for action, word in (("save", "save"), ("compact", "/compact")):
        assert lab.call("send", action, "--force").returncode == 0
        lab.hears(word)
        lab.await_state("idle")
    lab.pane.sees("Prompt from the sessionwatch plugin")
    with SteppedRun(agent) as run:
        assert "run `sessionwatch setup`" in str(run.support.why_cannot_decline(run.snapshot))
        assert "Run sessionwatch setup." in lab.call("doctor").stdout
        setup = lab.call("setup", "--yes").stdout
        assert ("/reload-plugins" in setup, "Backup" in setup) == (True, False), setup
        lab.say("/reload-plugins")
        wait(lambda: run.support.why_cannot_decline(run.snapshot) is None, 60, lab.pane.screen)
    assert lab.call("doctor").returncode == 0
