"""The guarded send: look at the agent's pane, paste, look again, and only then press Enter, once."""

import contextlib
import math
import time
import unicodedata
from collections.abc import Callable, Collection
from typing import NamedTuple

from sessionwatch.agents.driver import Channel, Follower
from sessionwatch.agents.registry import DRIVERS
from sessionwatch.agents.terminal import UNSEEN
from sessionwatch.model.agent import Agent, AgentState
from sessionwatch.model.orders import Clearance, Obstacle, Order
from sessionwatch.model.text import MAX_TYPED, MODE_PREFIXES, typeable
from sessionwatch.state import load, save, state_file, string
from sessionwatch.system import tmux
from sessionwatch.system.locks import Lock
from sessionwatch.system.processes import Process

# Older clients hold a dialog back for a moment after typing. Enter must fall inside that moment.
PASTE_TIMEOUT = 1.0
ENTER_TIMEOUT = 3.0
ERASE_TIMEOUT = 5.0
STATE_LAG = 0.3
LOCK_TIMEOUT = 3.0
MAX_PROMPT = 8 * MAX_TYPED
"""Words that are too long for one paste go in several, since a client folds a long paste out of sight."""
_CELLS = 2
"""The most cells that one character takes."""
_BUILT_IN_COMMANDS = ("/compact", "/clear")
_NO_BAR_TO_ESCAPE = (Obstacle.ENTER_REBOUND, Obstacle.NO_TRANSCRIPT)


class _Sight(NamedTuple):
    """One look at the agent's pane."""

    clearance: Clearance
    cursor: tuple[int, int] = (0, 0)
    is_doubtful: bool = False
    """The box reads as empty, but what looks like a hint in it could be a draft."""


class Guard(Channel):
    """The `Channel` that types into the agent's tmux pane.

    It presses Enter only when the agent's own prompt box shows our words and nothing else, so Enter never
    lands on a dialog, a draft or a shell. `Router` calls it when the agent has no channel of its own.
    """

    def __init__(self, agent: Agent, pane: str, follower: Follower) -> None:
        self.agent, self._pane, self._follower = agent, pane, follower
        self._process = Process(agent.pid)
        self._lock = Lock(f"send-{agent.pid}", agent.home)
        self._pasted_file = state_file("pasted", str(agent.pid))
        self._pasted = ""
        self._proven_draft: str | None = None

    def look(self) -> Clearance:
        """Whether words would reach the prompt box, and nothing else."""
        return self._see().clearance

    def _see(self, ignoring: Collection[Obstacle] = ()) -> _Sight:
        try:
            pane, screen = tmux.look(self._pane)
        except tmux.TmuxError:
            return _Sight(Clearance(self._why_no_pane()))
        driver = DRIVERS[self.agent.kind]
        draft = driver.read_prompt(screen)
        if draft != self._proven_draft:
            self._proven_draft = None
        is_doubtful = bool(draft and not self._proven_draft) and driver.may_be_hint(screen, pane.cursor)
        own = driver.key_obstacles(self.agent, screen)
        has_keyboard = self._process.has_keyboard(pane)
        state = self._follower.state_now(pane)
        checks = (
            (Obstacle.GONE, not has_keyboard),
            (Obstacle.SYNCHRONIZED, pane.is_synchronized),
            (Obstacle.INPUT_OFF, pane.is_input_off),
            *((obstacle, obstacle.is_final) for obstacle in own),
            (Obstacle.DIALOG, state is AgentState.WAITING),
            (Obstacle.COPY_MODE, pane.in_mode),
            *((obstacle, True) for obstacle in own),
            (Obstacle.UNKNOWN_STATE, state is AgentState.UNKNOWN),
            (Obstacle.NO_PROMPT, draft is None),
        )
        obstacle = next((obstacle for obstacle, holds in checks if holds and obstacle not in ignoring), None)
        clearance = Clearance(obstacle, "" if is_doubtful else draft, state is AgentState.BUSY)
        return _Sight(clearance, pane.cursor, is_doubtful)

    def _why_no_pane(self) -> Obstacle:
        return Obstacle.NO_TMUX if self._process.is_alive() else Obstacle.GONE

    def inspect(self, order: Order) -> Clearance:
        """Whether this order could go now."""
        return self._judge(order, self.look())

    def _judge(self, order: Order, look: Clearance) -> Clearance:
        if look.obstacle:
            return look
        if order.needs_idle and look.is_busy:
            return look._replace(obstacle=Obstacle.BUSY)
        if look.draft and not shows_all(look.draft, self._last_pasted()):
            return look._replace(obstacle=Obstacle.DRAFT)
        return look

    def submit(self, order: Order) -> str | Obstacle:
        """The text that was submitted, or why none was."""
        if not _within(LOCK_TIMEOUT, self._lock.acquire):
            return Obstacle.LOCKED
        try:
            return self._submit(order)
        except tmux.TmuxError:
            return self._why_no_pane()
        finally:
            self._lock.release()

    def _submit(self, order: Order) -> str | Obstacle:
        sight = self._see()
        look = self._judge(order, sight.clearance)
        if look.obstacle:
            return look.obstacle
        idle, mid_turn = typeable(order.phrase.idle), typeable(order.phrase.mid_turn)
        text = mid_turn if look.is_busy else idle
        if not text or len(text) > MAX_PROMPT or text.startswith(MODE_PREFIXES):
            return Obstacle.UNSAFE_TEXT
        leftover = self._last_pasted() if look.draft else None
        if leftover in (idle, mid_turn):
            return self._enter(order, leftover, look)
        if leftover or sight.is_doubtful:
            obstacle = self._take_back() if leftover else self._rule_out_draft(sight.cursor)
            if obstacle := obstacle or self.inspect(order).obstacle:
                return obstacle
        self._remember(text)
        pasted_at = time.time()
        for piece in _pieces(text + (" " if _would_open_a_menu(text) else "")):
            tmux.paste(self._pane, piece)
        look = self._await_paste(text)
        if not (look.obstacle or shows_all(look.draft or "", text)) and self._is_garbled(text, pasted_at):
            return Obstacle.WITHHELD if self._take_back() else Obstacle.GARBLED
        return self._enter(order, text, look)

    def _rule_out_draft(self, start: tuple[int, int]) -> Obstacle | None:
        """A pasted space replaces a hint, but only shifts a draft. Ctrl+U then erases just that space."""
        tmux.paste(self._pane, " ")
        after = (start[0] + 1, start[1])
        _within(ENTER_TIMEOUT, lambda: self._see().cursor == after)
        look, cursor, _ = self._see()
        if look.obstacle or cursor != after or not tmux.press(self._pane, "C-u"):
            return look.obstacle or Obstacle.DRAFT
        _within(ENTER_TIMEOUT, lambda: self._see().cursor == start)
        if not look.draft:
            return None
        self._proven_draft = DRIVERS[self.agent.kind].read_prompt(tmux.look(self._pane)[1])
        return Obstacle.DRAFT

    def _is_garbled(self, text: str, pasted_at: float) -> bool:
        """The box shows something other than our words, though nobody has added to them."""
        _within(ENTER_TIMEOUT, lambda: self.look().draft != "")  # a slow client shows them late
        if not (draft := self.look().draft):
            return False
        return not (shows_all(draft, text) or shows_more(draft, text) or self.last_key_at() >= pasted_at)

    def _take_back(self) -> Obstacle | None:
        """Erases a draft that is known to be ours, unless the user starts typing."""
        key_at, deadline = self.last_key_at(), time.monotonic() + ERASE_TIMEOUT
        while (look := self.look()).draft and not look.obstacle and time.monotonic() < deadline:
            # In Claude Code each Ctrl+U takes one row.
            if self.last_key_at() > key_at or not tmux.press(self._pane, "C-u", times=8):
                break
            _within(0.3, lambda: not self.look().draft)
        if not look.obstacle:
            self._remember("")  # anything that remains is the user's
        return look.obstacle or (Obstacle.DRAFT if look.draft else None)

    def _await_paste(self, text: str) -> Clearance:
        deadline = time.monotonic() + PASTE_TIMEOUT
        while True:
            look = self.look()
            is_ready = look.obstacle is None and shows_all(look.draft or "", text)
            # A half-drawn screen or a half-written session file is worth another look.
            is_blocked = look.obstacle not in (None, Obstacle.NO_PROMPT, Obstacle.UNKNOWN_STATE)
            if is_ready or is_blocked or time.monotonic() > deadline:
                return look
            time.sleep(0.01)

    def _enter(self, order: Order, text: str, look: Clearance) -> str | Obstacle:
        if look.obstacle in (Obstacle.GONE, Obstacle.NO_TMUX):
            return look.obstacle
        is_clear = look.obstacle is None and not (order.needs_idle and look.is_busy)
        if not (is_clear and shows_all(look.draft or "", text) and tmux.press(self._pane, "Enter")):
            return Obstacle.WITHHELD
        if not _within(ENTER_TIMEOUT, lambda: not shows_all(self.look().draft or "", text)):
            return Obstacle.NOT_TAKEN
        self._remember("")
        # The agent still reads as idle for a moment, and the next sender must not believe that.
        _within(STATE_LAG, lambda: self.look().is_busy)
        return text

    def interrupt(self) -> Obstacle | None:
        """One Escape. Anywhere but in a running turn it would deny, cancel or rewind something."""
        if not _within(LOCK_TIMEOUT, self._lock.acquire):
            return Obstacle.LOCKED
        try:
            look = self._see(ignoring=_NO_BAR_TO_ESCAPE).clearance
            if look.obstacle or not look.is_busy:
                return look.obstacle or Obstacle.NOT_BUSY
            if not tmux.press(self._pane, "Escape"):
                return Obstacle.COPY_MODE
            _within(1.0, lambda: not self.look().is_busy)  # a quick second Escape opens rewind
        except tmux.TmuxError:
            return Obstacle.NO_TMUX
        finally:
            self._lock.release()
        return None

    def last_key_at(self) -> float:
        return tmux.last_key_at(self._pane)

    def _last_pasted(self) -> str:
        """Our own text, which may still be in the box. The user's draft never is ours, whatever it says."""
        return string(load(self._pasted_file).get("text", self._pasted))

    def _remember(self, text: str) -> None:
        self._pasted = text
        with contextlib.suppress(OSError):  # then only this process knows
            save(self._pasted_file, {"text": text})


def shows_all(draft: str, text: str) -> bool:
    """All of `text` and nothing else, or its end in a box that has scrolled.

    tmux leaves out what it cannot measure, such as a new emoji, and then whatever was in those cells before
    shows through.
    """
    if text.startswith("/") and " " not in text:
        draft = draft.partition("  ")[0]  # after the cursor comes a hint of the command's arguments
    shown = _squeezed(draft)
    if not shown or UNSEEN in shown:
        return False
    has_scrolled = "\n" in draft
    reached = {0}
    for character in reversed(_squeezed(text)):
        reached = _step(reached, character, shown)
        if has_scrolled and len(shown) in reached:
            return True
    return len(shown) in reached


def shows_more(draft: str, text: str) -> bool:
    """All of `text`, and something else."""
    shown, ours = _squeezed(draft), _squeezed(text)
    return ours in shown and ours != shown


def _step(reached: set[int], character: str, shown: str) -> set[int]:
    """`reached` holds how many of the last characters of `shown` may be accounted for so far."""
    if _is_measurable(character):
        return {count + 1 for count in reached if count < len(shown) and shown[-1 - count] == character}
    return {count + cells for count in reached for cells in range(_CELLS + 1) if count + cells <= len(shown)}


def _is_measurable(character: str) -> bool:
    """Every terminal knows the letters, digits and punctuation of an old Unicode."""
    return character.isascii() or unicodedata.ucd_3_2_0.category(character)[0] in "LNP"


def _squeezed(text: str) -> str:
    return "".join(unicodedata.normalize("NFC", text).split())


def _pieces(text: str) -> list[str]:
    """Of equal length, so that none is a scrap that a client could take for a file's name."""
    size = math.ceil(len(text) / math.ceil(len(text) / (MAX_TYPED + 1)))
    return [text[start : start + size] for start in range(0, len(text), size)]


def _would_open_a_menu(text: str) -> bool:
    """Enter would then pick a completion, or after a backslash add a line. A space prevents both."""
    last_word = text.rpartition(" ")[2]
    return text not in _BUILT_IN_COMMANDS and (last_word[0] in "/@$:" or last_word.endswith("\\"))


def _within(seconds: float, condition: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True
