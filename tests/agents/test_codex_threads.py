"""Which thread is on the screen, and how the client was started."""

import os
import time
from pathlib import Path

import pytest

from sessionwatch.agents.codex.rollouts import Rollout, codex_home
from sessionwatch.agents.codex.terminal import read_settings
from sessionwatch.agents.codex.threads import (
    CodexThread,
    Labels,
    Terminal,
    candidates,
    loaded_threads,
    read_labels,
)
from sessionwatch.agents.registry import DRIVERS
from sessionwatch.model.agent import Agent
from sessionwatch.model.orders import Obstacle
from tests.support.codex import EMPTY, dim, load, rollout, screen, thread_id
from tests.support.projects import write

BLOG, SHOP = Path("/blog"), Path("/shop")
ID = thread_id(1)


def thread(label, at, name="", folder=BLOG, parent=None):
    file = folder and Rollout(Path(label), label, str(folder), True, forked_from=parent and (parent, 1))
    return CodexThread(label, at, at, at, name, file)


def terminal(*words, at=100, folder=BLOG, names=True, held=()):
    return Terminal(at, folder, Labels(words, None, names), held)


OLD, FRESH = thread("old", 101, "alpha"), thread("fresh", 200, folder=None)
THEIRS = thread("theirs", 200, "beta")
BLIND = terminal(names=False)


@pytest.mark.parametrize(
    ("threads", "ours", "others", "found"),
    [
        pytest.param([FRESH, OLD], terminal(), [], ["fresh"], id="after /new"),
        pytest.param([FRESH, OLD], BLIND, [], ["fresh"], id="after /new, no names"),
        pytest.param([FRESH, OLD], terminal("alpha"), [], ["old"], id="back by name"),
        pytest.param([FRESH, OLD], terminal("alp…"), [], ["old"], id="name cut short"),
        pytest.param(
            [THEIRS, thread("ours", 101, folder=None)], terminal(), [], ["ours"], id="rival has left"
        ),
        pytest.param([thread("before", 50, "alpha")], terminal(), [], [], id="before our start"),
        pytest.param([THEIRS, thread(ID, 101)], terminal(ID[:29] + "..."), [], [ID], id="by id"),
        pytest.param([THEIRS, OLD], terminal(names=False, held={"old"}), [BLIND], ["old"], id="no daemon"),
        pytest.param(
            [THEIRS, OLD], BLIND, [terminal(at=50, held={"theirs"})], ["old"], id="rival has no daemon"
        ),
        pytest.param([THEIRS, OLD], BLIND, [terminal(at=199, names=False)], ["old"], id="rival's first"),
        pytest.param(
            [THEIRS, OLD], BLIND, [terminal(at=50, names=False)], ["theirs", "old"], id="whose /new?"
        ),
        pytest.param(
            [FRESH, OLD], BLIND, [terminal(at=50, folder=SHOP)], ["fresh", "old"], id="fresh has no folder"
        ),
        pytest.param(
            [thread("theirs", 200, folder=SHOP), OLD],
            BLIND,
            [terminal(at=50, folder=SHOP)],
            ["old"],
            id="elsewhere",
        ),
        pytest.param(
            [thread("twin", 200, "alpha"), OLD],
            terminal("alpha"),
            [terminal("alpha", at=50)],
            ["twin", "old"],
            id="twins",
        ),
        pytest.param(
            [thread("again", 200, "alpha"), OLD],
            terminal("alpha"),
            [terminal("beta", at=50)],
            ["again"],
            id="a name used again",
        ),
        pytest.param(
            [thread("fork", 200, "alpha", parent="old"), OLD], terminal("alpha"), [BLIND], ["fork"], id="fork"
        ),
    ],
)
def test_the_thread_on_show(threads, ours, others, found):
    assert [it.id for it in candidates(threads, ours, lambda: others)] == found


def test_a_thread_is_kept_while_its_name_is_on_its_way_to_the_screen():
    threads = [thread("named", 200, "alpha"), thread("left", 101, folder=None)]
    assert candidates(threads, terminal(), list, followed="named") == threads[:1]


def test_a_new_thread_is_not_left_for_an_old_namesake():
    threads = [thread("new", 200), thread("old", 101, "start")]
    assert candidates(threads, terminal("start"), list, followed="new") == threads[:1]


def test_only_a_terminals_own_conversations_count(blog):
    editors, side, subagent, titler, resumed, fresh = map(thread_id, range(6))
    rollout(blog, editors, originator="editor")
    rollout(blog, resumed, originator="editor")
    rollout(blog, side, thread_source="tui_side_chat")
    rollout(blog, subagent, source={"subagent": {}})
    for name in (editors, subagent, titler):
        load(name, by_terminal=False)
    for age, name in enumerate((fresh, resumed, side)):
        load(name, time.time() - age)
    assert [(it.id, bool(it.rollout)) for it in loaded_threads(codex_home())] == [
        (fresh, False),
        (resumed, True),
    ]


def test_a_footer_that_wraps_and_a_project_named_like_a_thread(tmp_path):
    folder = tmp_path / "my blog"
    (folder / "docs").mkdir(parents=True)
    footer = [f"gpt · {folder}/", "docs · Fix the", "parser", "? for shortcuts"]
    labels = read_labels("⠙ my blog", footer, tmp_path, shows_names=True)
    assert labels.folder == folder / "docs"
    assert [labels.has_name_of(thread("a", 0, it)) for it in ("Fix the parser", "my blog", "")] == [
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(
    ("config", "arguments", "field", "value"),
    [
        ("[tui]\nterminal_title = []", [], "shows_names", True),
        ("[tui]\nterminal_title = []", ["-c", 'tui.status_line=["model"]'], "shows_names", False),
        (
            "model_auto_compact_token_limit = 9",
            ["--config=model_auto_compact_token_limit=7"],
            "compaction_limit",
            7,
        ),
        ("", ["-p", "night"], "asks_permission", None),
        ("", ["-c", "approval_policy=untrusted"], "asks_permission", "untrusted"),
        ("", ["-anever"], "asks_permission", None),
        ("", ["--yolo"], "asks_permission", None),
        ("approval_policy = {granular = {rules = true}}", [], "asks_permission", "granular"),
        ("broken = [", ["-c"], "asks_permission", "on-request"),
        ('tui.keymap.composer.submit = ["ctrl-j", "enter"]', [], "enter_submits", True),
    ],
)
def test_settings(config, arguments, field, value):
    write(codex_home() / "config.toml", config)
    write(codex_home() / "night.config.toml", 'approval_policy = "never"')
    assert getattr(read_settings(codex_home(), arguments), field) == value


def test_what_stands_in_the_way_of_keys(blog):
    agent = Agent("codex", os.getpid(), blog, codex_home())
    assert DRIVERS["codex"].key_obstacles(agent, screen(EMPTY)) == []
    assert DRIVERS["codex"].key_obstacles(agent, screen(dim("Ask a follow-up"))) == [
        Obstacle.OTHER_CONVERSATION
    ]
    write(codex_home() / "config.toml", 'tui.keymap.composer.submit = "alt-enter"')
    assert DRIVERS["codex"].key_obstacles(agent, screen(EMPTY)) == [Obstacle.ENTER_REBOUND]
