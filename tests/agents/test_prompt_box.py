import json

import pytest

from sessionwatch.agents.registry import DRIVERS
from sessionwatch.agents.terminal import UNSEEN
from sessionwatch.model.agent import Agent
from sessionwatch.model.orders import Obstacle
from tests.support.projects import write

claude, codex = DRIVERS["claude"], DRIVERS["codex"]
RULE = "\x1b[38;5;244m" + "─" * 40
MARK = "\x1b[39m❯\xa0"
CURSOR = "\x1b[7m \x1b[0m"
SCROLLED = "─── ↑ 2 more ───"
DIALOG = [RULE, " Do you want to proceed?", " ❯ 1. Yes", "   2. No"]


def box(*lines, top=RULE):
    return [top, *lines, RULE, "  the footer"]


@pytest.mark.parametrize(
    ("screen", "draft"),
    [
        (box(MARK + CURSOR), ""),
        (box(MARK + CURSOR, top="──── my-task ─"), ""),
        (box(MARK + "\x1b[7mr\x1b[0;2mun the tests\x1b[0m"), ""),
        (box(MARK + "\x1b[2mrun the tests\x1b[0m"), ""),
        (box(MARK + "half typed" + CURSOR), "half typed"),
        (box(MARK + "\x1b[7mh\x1b[0malf typed"), "half typed"),
        (box(MARK + "\x1b[7mx\x1b[0m"), "x"),
        (box(MARK, "  second line" + CURSOR), "second line"),
        (box(MARK + "\x1b[38;2;2;2;2mcoloured\x1b[38;5;2m, not dim"), "coloured, not dim"),
        (box(MARK + "\x1b]8;;http://a\x1b\\link\x1b]8;;\x1b\\"), "link"),
        (box(MARK + CURSOR, "", ""), UNSEEN),
        (box(MARK + "save", "", ""), "save" + UNSEEN),
        ([RULE, MARK + "save", "─── ↓ 3 more ───"], "save" + UNSEEN),
        (box("  " + CURSOR, top=SCROLLED), UNSEEN),
        (box("  the end", "  of it", top=SCROLLED), "the end\n  of it"),
        (box("  the end", "  of it"), None),
        (box("!\xa0the end", "  of it", top=SCROLLED), None),
        (box("!\xa0" + CURSOR), None),
        (box("❯ describe a task"), None),
        (["You have hit a rate limit; type continue to go on", *DIALOG], None),
        ([*box(MARK + CURSOR), *DIALOG], None),
        ([*box(MARK + CURSOR), " ❯ 1. Yes"], None),
        ([*DIALOG, "  Send or clear your", "  message to answer", *box(MARK + "save")], None),
        (["$ "], None),
        ([], None),
    ],
)
def test_claude(screen, draft):
    assert claude.read_prompt("\n".join(screen)) == draft


@pytest.mark.parametrize(
    ("screen", "draft"),
    [
        (box("\x1b[1m\x1b[39m›\x1b[0m \x1b[2mAsk anything\x1b[0m"), ""),
        (box("\x1b[39m›"), ""),
        (box("\x1b[39m› save"), "save"),
        (box("\x1b[1m!\x1b[0m"), None),
        (["› 1. Yes, proceed (y)", "  Press enter to confirm"], None),
    ],
)
def test_codex(screen, draft):
    assert codex.read_prompt("\n".join(screen)) == draft


def test_only_a_colourless_box_with_the_cursor_at_its_start_may_hold_a_hint():
    coloured = "\n".join(box(MARK + "run the tests"))
    plain = coloured.replace("\x1b[38;5;244m", "")
    looks = ((plain, (2, 1)), (plain, (15, 1)), (coloured, (2, 1)))
    assert [claude.may_be_hint(*look) for look in looks] == [True, False, False]


def chat(*bindings, context="Chat"):
    return {"keybindings.json": {"bindings": [{"context": context, "bindings": it} for it in bindings]}}


@pytest.mark.parametrize(
    ("screen", "files", "obstacle"),
    [
        (box(MARK + "\x1b[2mMessage @scout…"), {}, Obstacle.OTHER_CONVERSATION),
        ([*box(MARK + "save"), "  ◯ main", "  ● scout"], {}, Obstacle.OTHER_CONVERSATION),
        ([*box(MARK), "  ● main", "❯ ◯ scout"], {}, Obstacle.NO_PROMPT),
        (["  ◯ main", *box(MARK), "  ● main", "  ◯ scout"], {}, None),
        ([*box(MARK), "  ⚠ Transcript saving is…"], {}, Obstacle.NO_TRANSCRIPT),
        (
            box(MARK),
            {"settings.json": {"env": {"CLAUDE_CODE_SKIP_PROMPT_HISTORY": 1}}},
            Obstacle.NO_TRANSCRIPT,
        ),
        (box(MARK), {"settings.json": {"env": {"CLAUDE_CODE_SKIP_PROMPT_HISTORY": "0"}}}, None),
        (["$"], {"settings.json": {"axScreenReader": True}}, Obstacle.SCREEN_READER),
        (box(MARK), {"settings.json": {"axScreenReader": True}}, None),
        (box(MARK), chat({"enter": "chat:newline"}), Obstacle.ENTER_REBOUND),
        (box(MARK), chat({"Return": None}), Obstacle.ENTER_REBOUND),
        (box(MARK), chat({"enter": None}, {"enter": "chat:submit", "shift+enter": None}), None),
        (box(MARK), chat({"enter": None}, context="Select"), None),
        (box(MARK), {"keybindings.json": {"bindings": [7, {"context": "Chat", "bindings": []}]}}, None),
    ],
)
def test_what_claude_puts_in_the_way(home, screen, files, obstacle):
    for name, content in files.items():
        write(home / ".claude" / name, json.dumps(content))
    found = claude.key_obstacles(Agent("claude", 0, home / "blog", home / ".claude"), "\n".join(screen))
    assert found == ([obstacle] if obstacle else [])
