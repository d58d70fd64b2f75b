"""What Claude Code's screen and settings mean for keys."""

import re
from pathlib import Path

from sessionwatch.agents.prompt_box import Pen, lowest_box, plain_rows, read_box, styled_rows
from sessionwatch.bridge.record import means_on
from sessionwatch.bridge.store import read_json, table
from sessionwatch.core.agent import Agent
from sessionwatch.core.orders import Obstacle
from sessionwatch.system.processes import Process

# History, menus and the agents view put an ordinary space after the same sign.
_MARKER = "❯\N{NO-BREAK SPACE}"
_DIALOG_SIGNS = ("Send or clear your message to answer",)
# Subagents are listed under the box. The one on show has a filled dot, and the list can take the focus.
_MAIN_NOT_SHOWN = r"[❯ ] ◯ main\b"
_LIST_HAS_FOCUS = r"❯ [◯●⏺] "


def read_prompt(screen: str) -> str | None:
    return read_box(screen, _MARKER, _DIALOG_SIGNS)


def may_be_hint(screen: str, cursor: tuple[int, int]) -> bool:
    """Without colours, a suggestion looks just like a draft with the cursor at its start."""
    box = lowest_box(plain_rows(screen))
    if box is None or cursor != (len(_MARKER), box.top + 1):
        return False
    rule, first = styled_rows(screen, box.top, box.top + 2)
    return rule[0].pen == Pen() and "".join(cell.character for cell in first).startswith(_MARKER)


def key_obstacles(agent: Agent, screen: str) -> list[Obstacle]:
    plain = plain_rows(screen)
    box = lowest_box(plain)
    first, footer = (plain[box.top + 1], plain[box.bottom :]) if box else ("", [])

    def in_footer(pattern: str) -> bool:
        return any(re.match(pattern, line) for line in footer)

    is_unrecorded = in_footer(r"\W*Transcript saving") or _is_on(agent, "CLAUDE_CODE_SKIP_PROMPT_HISTORY")
    checks = (
        (Obstacle.SCREEN_READER, box is None and _is_for_screen_reader(agent)),
        (Obstacle.ENTER_REBOUND, _is_enter_rebound(agent.home)),
        (Obstacle.NO_TRANSCRIPT, is_unrecorded),
        (Obstacle.OTHER_CONVERSATION, first.startswith(f"{_MARKER}Message @") or in_footer(_MAIN_NOT_SHOWN)),
        (Obstacle.NO_PROMPT, in_footer(_LIST_HAS_FOCUS)),
    )
    return [obstacle for obstacle, holds in checks if holds]


def _is_enter_rebound(home: Path) -> bool:
    blocks = read_json(home / "keybindings.json").get("bindings")
    actions = [
        action
        for block in map(table, blocks if isinstance(blocks, list) else [])
        if block.get("context") == "Chat"
        for key, action in table(block.get("bindings")).items()
        if key.strip().lower() in ("enter", "return")
    ]
    return actions[-1:] not in ([], ["chat:submit"])


def _is_for_screen_reader(agent: Agent) -> bool:
    from sessionwatch.agents.claude.overrides import settings_in_force

    client = Process(agent.pid)
    stated = (it for it in settings_in_force(agent.home, agent.folder, client) if "axScreenReader" in it)
    return (
        "--ax-screen-reader" in client.arguments()
        or _is_on(agent, "CLAUDE_AX_SCREEN_READER")
        or next(stated, {}).get("axScreenReader") is True
    )


def _is_on(agent: Agent, variable: str) -> bool:
    """The user's settings can set a variable too, over the one that the process started with."""
    stated = table(read_json(agent.home / "settings.json").get("env"))
    return means_on(stated.get(variable, Process(agent.pid).variable(variable)))
