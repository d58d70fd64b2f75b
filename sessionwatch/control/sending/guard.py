"""The guarded send: look, paste, look again, and only then press Enter, once."""

import contextlib
import time
from collections.abc import Callable

from sessionwatch.agents.driver import Follower
from sessionwatch.agents.registry import DRIVERS
from sessionwatch.bridge import store
from sessionwatch.core.agent import Agent, AgentState
from sessionwatch.core.conversation import same_words
from sessionwatch.core.orders import Clearance, Obstacle, Order
from sessionwatch.core.text import MAX_TYPED, MODE_PREFIXES, typeable
from sessionwatch.system import tmux
from sessionwatch.system.locks import Lock
from sessionwatch.system.processes import Process

# Older clients hold a dialog back for a moment after typing. Enter must fall inside that moment.
PASTE_TIMEOUT = 1.0
ENTER_TIMEOUT = 3.0
STATE_LAG = 0.3
LOCK_TIMEOUT = 3.0


class Guard:
    def __init__(self, agent: Agent, pane: str, follower: Follower) -> None:
        self.agent, self._pane, self._follower = agent, pane, follower
        self._process = Process(agent.pid)
        self._lock = Lock(f"send-{agent.pid}", agent.home)
        self._pasted_file = store.state_file("pasted", str(agent.pid))
        self._pasted = ""

    def look(self) -> Clearance:
        """Whether a key would reach the prompt box, and nothing else."""
        try:
            pane, screen = tmux.look(self._pane)
        except tmux.TmuxError:
            return Clearance(Obstacle.NO_TMUX if self._process.is_alive() else Obstacle.GONE)
        draft = DRIVERS[self.agent.kind].read_prompt(screen)
        has_keyboard = self._process.has_keyboard(pane)
        state = self._follower.state_now(pane)
        checks = (
            (Obstacle.GONE, not has_keyboard),
            (Obstacle.SYNCHRONIZED, pane.is_synchronized),
            (Obstacle.INPUT_OFF, pane.is_input_off),
            (Obstacle.DIALOG, state is AgentState.WAITING),
            (Obstacle.COPY_MODE, pane.in_mode),
            (Obstacle.UNKNOWN_STATE, state is AgentState.UNKNOWN),
            (Obstacle.NO_PROMPT, draft is None),
        )
        return Clearance(
            next((obstacle for obstacle, holds in checks if holds), None), draft, state is AgentState.BUSY
        )

    def inspect(self, order: Order) -> Clearance:
        """Whether this order could go now."""
        look = self.look()
        if look.obstacle:
            return look
        if order.needs_idle and look.is_busy:
            return look._replace(obstacle=Obstacle.BUSY)
        if look.draft and not self._leftover(order, look.draft):
            return look._replace(obstacle=Obstacle.DRAFT)
        return look

    def submit(self, order: Order) -> str | Obstacle:
        """The text that was submitted, or why none was."""
        if not _within(LOCK_TIMEOUT, self._lock.acquire):
            return Obstacle.LOCKED
        try:
            return self._submit(order)
        except tmux.TmuxError:
            return Obstacle.NO_TMUX if self._process.is_alive() else Obstacle.GONE
        finally:
            self._lock.release()

    def _submit(self, order: Order) -> str | Obstacle:
        look = self.inspect(order)
        if look.obstacle:
            return look.obstacle
        text = self._leftover(order, look.draft) if look.draft else None
        if text is None:
            text = typeable(order.phrase.mid_turn if look.is_busy else order.phrase.idle)
            if not text or len(text) > MAX_TYPED or text.startswith(MODE_PREFIXES):
                return Obstacle.UNSAFE_TEXT
            self._remember(text)
            tmux.paste(self._pane, text + (" " if _would_open_a_menu(text) else ""))
            look = self._await_paste(text)
        if look.obstacle in (Obstacle.GONE, Obstacle.NO_TMUX):
            return look.obstacle
        is_clear = look.obstacle is None and not (order.needs_idle and look.is_busy)
        if not (is_clear and same_words(look.draft or "", text) and tmux.press(self._pane, "Enter")):
            return Obstacle.WITHHELD
        return self._await_enter(text)

    def _await_paste(self, text: str) -> Clearance:
        deadline = time.monotonic() + PASTE_TIMEOUT
        while True:
            look = self.look()
            is_ready = look.obstacle is None and same_words(look.draft or "", text)
            # A half-drawn screen or a half-written session file is worth another look.
            is_blocked = look.obstacle not in (None, Obstacle.NO_PROMPT, Obstacle.UNKNOWN_STATE)
            if is_ready or is_blocked or time.monotonic() > deadline:
                return look
            time.sleep(0.01)

    def _await_enter(self, text: str) -> str | Obstacle:
        if not _within(ENTER_TIMEOUT, lambda: not same_words(self.look().draft or "", text)):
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
            look = self.look()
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
        """When someone who is in the agent's pane last pressed a key. tmux keeps whole seconds."""
        try:
            return max((it.last_key_at + 1 for it in tmux.list_clients() if it.pane == self._pane), default=0)
        except tmux.TmuxError:
            return 0

    def _leftover(self, order: Order, draft: str) -> str | None:
        """Our own text from an earlier try of this order. The user's draft never is, whatever it says."""
        pasted = store.string(store.load(self._pasted_file).get("text", self._pasted))
        is_this_order = any(same_words(pasted, words) for words in (order.phrase.idle, order.phrase.mid_turn))
        return pasted if is_this_order and same_words(pasted, draft) else None

    def _remember(self, text: str) -> None:
        self._pasted = text
        with contextlib.suppress(OSError):  # then only this process knows
            store.save(self._pasted_file, {"text": text})


def _would_open_a_menu(text: str) -> bool:
    """Enter would then pick a completion, or after a backslash add a line. A space prevents both."""
    last_word = text.rpartition(" ")[2]
    return text != "/compact" and (last_word[0] in "/@$:" or last_word.endswith("\\"))


def _within(seconds: float, condition: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True
