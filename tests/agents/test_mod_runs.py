"""When a run orders the mod to decline. The test plays the mod; tests/lab has the real one."""

import json
import time

import pytest

from sessionwatch.agents.claude.mod import runs
from sessionwatch.agents.claude.mod.runs import describe_call
from sessionwatch.agents.extras import DeclinePolicy
from sessionwatch.agents.registry import DRIVERS
from sessionwatch.system import tmux
from tests.support.claude import Conversation, look
from tests.support.mod import PlayedMod

driver = DRIVERS["claude"]
AT_ONCE = DeclinePolicy(0, "Nobody is here.")


@pytest.fixture
def mod(blog, monkeypatch):
    monkeypatch.setattr(runs, "RECEIPT_WAIT", 0)
    Conversation(blog).run("waiting", waitingFor="permission prompt")
    with PlayedMod() as played:
        played.beat(dialog={"id": "first"})
        yield played


@pytest.fixture
def snapshot(blog, mod):
    return look(blog)


@pytest.fixture
def support(snapshot):
    return driver.open_run_support(snapshot.agent._replace(pane="%1"))


def test_an_order_names_its_dialog_and_its_receipt_is_reported_once(support, snapshot, mod):
    assert (support.why_cannot_decline(snapshot), (mod.folder / "run").exists()) == (None, False)
    assert support.step(snapshot, AT_ONCE) == []
    sent = mod.answer({"result": "done", "declined": [{"tool": "Bash", "input": {"command": "make"}}]})
    assert (sent["do"], sent["dialog"], sent["message"]) == ("decline", "first", "Nobody is here.")
    assert sent["expires"] / 1000 <= time.time() + 1
    mod.beat()
    assert [support.step(snapshot, AT_ONCE) for _ in "12"] == [[("Bash", "make", "Bash(make)")], []]


def test_each_dialog_gets_the_whole_wait(support, snapshot, mod, monkeypatch):
    def orders_at(moment, dialog):
        mod.beat(dialog={"id": dialog})
        monkeypatch.setattr(time, "monotonic", lambda: moment)
        support.step(snapshot, AT_ONCE._replace(after=120))
        return len(mod.orders())

    steps = (0, "first"), (119, "first"), (120, "second"), (239, "second"), (240, "second")
    assert [orders_at(*step) for step in steps] == [0, 0, 0, 0, 1]


@pytest.mark.parametrize("cause", ["no policy", "typing", "keys only", "first mod", "no terminal"])
def test_what_keeps_a_dialog_open(support, snapshot, mod, monkeypatch, cause):
    policy = None if cause == "no policy" else AT_ONCE
    match cause:
        case "typing":
            monkeypatch.setattr(tmux, "last_key_at", lambda _: time.time() - 1)
        case "keys only":
            snapshot = snapshot._replace(direct_channel=None)
        case "first mod":
            mod.beat(dialog={"id": "first"}, revision=None)
        case "no terminal":
            monkeypatch.setattr(runs, "last_input_at", lambda _: None)
            support = driver.open_run_support(snapshot.agent)
    assert (support.step(snapshot, policy), mod.orders()) == ([], [])
    assert (support.why_cannot_decline(snapshot) is None) == (cause in ("no policy", "typing"))


def test_with_no_mod_it_says_so(support, snapshot, mod):
    mod.close()
    assert "not running" in str(support.why_cannot_decline(snapshot))
    assert support.step(snapshot, AT_ONCE) == []


def test_the_lease_is_short_and_ends_with_the_run(support, snapshot, mod):
    support.step(snapshot, None)
    assert time.time() - 60 < json.loads((mod.folder / "run").read_text())["until"] / 1000 < time.time() + 10
    support.close()
    assert not (mod.folder / "run").exists()


@pytest.mark.parametrize("is_typing", [False, True])
def test_an_open_limit_menu_is_closed_unless_someone_is_at_it(support, snapshot, mod, monkeypatch, is_typing):
    monkeypatch.setattr(tmux, "last_key_at", lambda _: time.time() * is_typing)
    mod.beat(isMenuOpen=True)
    support.step(snapshot, None)
    assert [json.loads(it.read_text())["do"] for it in mod.orders()] == ["close-menu"] * (not is_typing)


def suggestion(*contents):
    rules = [{"toolName": "Bash", "ruleContent": it} for it in contents]
    return {"suggestions": [{"type": "addRules", "behavior": "allow", "rules": rules}]}


@pytest.mark.parametrize(
    ("command", "more", "target", "rule"),
    [
        ("npm test && rm x", suggestion("npm test *", "rm x"), None, "Bash(npm test *), Bash(rm x)"),
        ("touch a && touch b", {}, None, None),
        ("rm *.log", {}, None, None),
        ("git push", {"isForced": True}, None, None),
        ("login ghp_" + "a1" * 15, {}, "login •••", None),
        ("echo \x1b[31mred", {}, "echo red", None),
    ],
)
def test_a_rule_is_shown_only_if_it_would_work(command, more, target, rule):
    call = {"tool": "Bash", "input": {"command": command}, **more}
    assert describe_call(call, "/blog") == ("Bash", target or command, rule)
