"""Decides when a waiting send may go, and when it has waited too long.

A key that was just pressed goes at once. Anything that has had to wait, or that nobody pressed a key for,
also needs the way to have been clear for a moment and the user to have stopped typing.
"""

from collections.abc import Callable, Iterable

from sessionwatch.agents.channel import Channel
from sessionwatch.control.sending.send import NEVER, Send, receipt_for
from sessionwatch.core.actions import Action
from sessionwatch.core.advice import limit_text
from sessionwatch.core.agent import AgentState
from sessionwatch.core.message import Message, msg
from sessionwatch.core.orders import Obstacle
from sessionwatch.core.snapshot import Snapshot

CLEAR_FOR = 1.0
NOT_TYPED_FOR = 5.0
EXPIRES_AFTER = 300.0
LOOK_EVERY = 0.2
INPUT_RETURNS_WITHIN = 5.0
"""A run switches a pane's input off for a moment when it declines a dialog."""
_PAUSES = (Obstacle.SETTLING, Obstacle.TYPING)
"""The way is clear, and the send only lets a moment pass."""


def attempt(
    send: Send,
    channel: Channel,
    snapshot: Snapshot,
    may_send: Callable[[Send], bool] = lambda _: True,
    ahead: Iterable[Send] = (),
) -> None:
    """One try. The send is then SENT, FAILED, or still WAITING with its obstacle.

    `may_send` has the last word, just before anything reaches the client. `ahead` are the older sends
    that still wait.
    """
    order, times = send.order, send.times
    if send.obstacle and 0 <= snapshot.clock - times.looked_at < LOOK_EVERY:
        return
    if times.looked_at == NEVER and order.is_automatic and not order.needs_idle:
        times.clear_since = NEVER  # what must join a running turn cannot wait for an open way to settle
    times.looked_at = snapshot.clock
    obstacle = _obstacle(send, channel, snapshot)
    if not obstacle and any(it.obstacle in _PAUSES for it in ahead):
        obstacle = Obstacle.SETTLING  # each send times its own pause, so a newer one's can end first
    result = obstacle or (channel.submit(order) if may_send(send) else Obstacle.LOCKED)
    if isinstance(result, str):
        send.mark_sent(receipt_for(order, snapshot, result), snapshot.clock)
    elif result is Obstacle.NO_RECEIPT and order.is_automatic:
        # Nobody is there to look at the agent, so the transcript has to tell.
        send.mark_sent(receipt_for(order, snapshot), snapshot.clock)
    else:
        _remember(send, result, snapshot.clock)
        if reason := _reason_to_give_up(send, result, snapshot):
            send.fail(reason)


def _obstacle(send: Send, channel: Channel, snapshot: Snapshot) -> Obstacle | None:
    order, times, clock, state = send.order, send.times, snapshot.clock, snapshot.state
    if state is AgentState.LIMITED:
        return Obstacle.LIMITED
    # Whether work is saved is judged by the snapshot, so a compaction waits until that shows the turn's end.
    is_early_compaction = order.action is Action.COMPACT and state is not AgentState.IDLE
    if not (send.obstacle or order.is_automatic or is_early_compaction):
        return None
    if state is AgentState.WAITING:
        return Obstacle.DIALOG
    if state is AgentState.BUSY and order.needs_idle:
        return Obstacle.BUSY
    clearance = channel.inspect(order)
    if clearance.draft is not None:
        if times.draft not in (None, clearance.draft):
            times.draft_changed_at = clock
        times.draft = clearance.draft
    if clearance.obstacle:
        return clearance.obstacle
    if times.clear_since is None or times.clear_since > clock:
        times.clear_since = clock
    quiet_for = (clock - times.draft_changed_at, snapshot.now - channel.last_key_at())
    if any(-2 <= seconds < NOT_TYPED_FOR for seconds in quiet_for):
        return Obstacle.TYPING
    return Obstacle.SETTLING if clock - times.clear_since < CLEAR_FOR else None


def _remember(send: Send, obstacle: Obstacle, clock: float) -> None:
    send.obstacle, times = obstacle, send.times
    if obstacle not in _PAUSES:
        times.clear_since = None
    never_expires = obstacle is Obstacle.BUSY or (obstacle is Obstacle.DIALOG and send.order.is_automatic)
    if never_expires:
        times.blocked_since = None
    elif times.blocked_since is None:
        times.blocked_since = clock


def _reason_to_give_up(send: Send, obstacle: Obstacle, snapshot: Snapshot) -> Message | None:
    blocked_since = send.times.blocked_since
    if obstacle is Obstacle.LIMITED:
        return limit_text(snapshot)
    if obstacle is Obstacle.WITHHELD and not send.order.is_automatic:
        return msg("{reason}; press the same key again to submit it", reason=obstacle.value)
    is_passing = (
        obstacle is Obstacle.INPUT_OFF and snapshot.clock - (blocked_since or 0) < INPUT_RETURNS_WITHIN
    )
    reason: Message = obstacle.value
    if obstacle.is_final and not is_passing:
        return reason
    if blocked_since is not None and snapshot.clock - blocked_since > EXPIRES_AFTER:
        return msg("it expired after five minutes: {reason}", reason=obstacle.value)
    is_late = send.deadline is not None and snapshot.clock >= send.deadline
    # An automatic send's own pauses are no reason to refuse the command that asked for it.
    is_own_pause = send.order.is_automatic and obstacle in _PAUSES
    return reason if is_late and not is_own_pause else None
