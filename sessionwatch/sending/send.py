"""One send, from the moment it is asked for until it is proven or has failed.

`attempt` decides when it may go. A key that was just pressed goes at once. Anything that has had to wait, or
that nobody pressed a key for, also needs the way to have been clear for a moment and the user to have stopped
typing. `look_for_proof` then finds it in the transcript. Nothing else counts as proof.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import Enum, auto

from sessionwatch.agents.driver import Channel
from sessionwatch.model.actions import Action
from sessionwatch.model.agent import AgentState, Event, EventKind, Place, same_words
from sessionwatch.model.orders import Obstacle, Order, Receipt, Request
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import Message, msg
from sessionwatch.monitor.advice import limit_text
from sessionwatch.sending.notes import note_id

NEVER = float("-inf")
CLEAR_FOR = 1.0
NOT_TYPED_FOR = 5.0
EXPIRES_AFTER = 300.0
LOOK_EVERY = 0.2
INPUT_RETURNS_WITHIN = 5.0
"""A run switches a pane's input off for a moment when it declines a dialog."""
_PAUSES = (Obstacle.SETTLING, Obstacle.TYPING)
"""The way is clear, and the send only lets a moment pass."""
LOST_AFTER = 8.0
"""Words that an idle agent has not shown for this long will not come."""


class SendState(Enum):
    """A send only moves down this list, and can fail from either of the first two states."""

    WAITING = auto()
    """Nothing has reached the client."""
    SENT = auto()
    """The client has taken the words. They are never sent again."""
    PROVEN = auto()
    """The transcript shows that the model got them."""
    FAILED = auto()


@dataclass
class WaitTimes:
    """What `attempt` remembers about a send that is waiting, by the monotonic clock."""

    looked_at: float = NEVER
    clear_since: float | None = None
    blocked_since: float | None = None
    draft: str | None = None
    draft_changed_at: float = NEVER
    was_held: bool = False


@dataclass(eq=False)
class Send:
    """Some words on their way to the agent.

    Keys, commands, the cycle and autopilot each put one in the outbox, and read its outcome from `state`.
    Only the `sending` package changes it.
    """

    order: Order
    request: Request
    asked_at: Place = field(default_factory=Place)
    deadline: float | None = None
    """When it gives up waiting, by the monotonic clock."""
    state: SendState = SendState.WAITING
    obstacle: Obstacle | None = None
    """What was in its way at the last try."""
    failure: Message | None = None
    receipt: Receipt | None = None
    proof: Event | None = None
    """The event that proves it. A `/clear` has none: the new conversation is its proof."""
    agent_active_at: float = 0.0
    """Once sent: when the agent last did something that could hold the words up."""
    times: WaitTimes = field(default_factory=WaitTimes)

    def mark_sent(self, receipt: Receipt, clock: float) -> None:
        self.state, self.receipt, self.obstacle, self.agent_active_at = SendState.SENT, receipt, None, clock

    def fail(self, reason: Message) -> None:
        self.state, self.failure = SendState.FAILED, reason


def receipt_for(order: Order, snapshot: Snapshot, text: str | None = None) -> Receipt:
    """With no `text`, it holds the words that a channel would choose now."""
    likely = order.phrase.mid_turn if snapshot.state is AgentState.BUSY else order.phrase.idle
    return Receipt(order.action, text or likely, snapshot.now, *snapshot.place)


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


def hold(send: Send, snapshot: Snapshot) -> None:
    """In place of a try, while a run is not ready for it. It expires like any send that waits."""
    send.times.was_held = True
    _remember(send, Obstacle.RUN_BUSY, snapshot.clock)
    if reason := _reason_to_give_up(send, Obstacle.RUN_BUSY, snapshot):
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
    # Pauses of our own making are no reason to refuse the command that asked for it.
    is_own_pause = (send.order.is_automatic or send.times.was_held) and obstacle in (
        *_PAUSES,
        Obstacle.RUN_BUSY,
    )
    return reason if is_late and not is_own_pause else None


def look_for_proof(send: Send, snapshot: Snapshot) -> None:
    """Moves a SENT send to PROVEN or FAILED, once the transcript allows either."""
    receipt = send.receipt
    assert receipt
    compactions = (it for it in events_since(receipt, snapshot) if it.kind is EventKind.COMPACTION)
    is_compaction = receipt.action is Action.COMPACT
    proof = next(compactions, None) if is_compaction else find_prompt(receipt, snapshot)
    is_cleared = receipt.action is Action.CLEAR and snapshot.session.id != receipt.session_id
    # A subagent in the background keeps the client busy, but holds no prompt up.
    takes_prompts = snapshot.session.is_turn_over and send.order.is_automatic and not is_compaction
    if snapshot.agent is None and proof is None:
        send.fail(msg("the agent has exited"))
    elif proof or is_cleared:
        send.state, send.proof = SendState.PROVEN, proof
    elif missing := missing_skill(receipt, snapshot):
        send.fail(missing)
    elif snapshot.state in (AgentState.BUSY, AgentState.WAITING) and not takes_prompts:
        send.agent_active_at = snapshot.clock
    elif snapshot.clock - send.agent_active_at > LOST_AFTER:
        send.fail(_why_lost(receipt))


def _why_lost(receipt: Receipt) -> Message:
    if receipt.action in (Action.COMPACT, Action.CLEAR):
        return msg("the compaction was cancelled or refused")
    if receipt.text.startswith("/"):
        return msg("nothing came of {command}; is that skill installed?", command=receipt.text.split()[0])
    return msg("it never showed up in the conversation")


def events_since(receipt: Receipt, snapshot: Snapshot) -> list[Event]:
    return snapshot.events_after(Place(receipt.session_id, receipt.position))


def find_prompt(receipt: Receipt, snapshot: Snapshot) -> Event | None:
    prompts = (event for event in events_since(receipt, snapshot) if event.kind is EventKind.PROMPT)
    return next((event for event in prompts if holds_text(event, receipt.text)), None)


def holds_text(event: Event, text: str) -> bool:
    """Prompts that were queued together can arrive as the lines of one."""
    return any(_is_same(part, text) for part in (event.text, *event.text.split("\n")))


def to_store(receipt: Receipt) -> Receipt:
    """A note can hold a secret, and its id is enough to find it by."""
    return receipt._replace(text=f"{found}:") if (found := note_id(receipt.text)) else receipt


def _is_same(prompt: str, text: str) -> bool:
    is_only_an_id = text == f"{note_id(text)}:"
    return prompt.lstrip().startswith(text) if is_only_an_id else same_words(prompt, text)


def missing_skill(receipt: Receipt, snapshot: Snapshot) -> Message | None:
    if any(event.kind is EventKind.UNKNOWN_COMMAND for event in events_since(receipt, snapshot)):
        return msg("the agent has no {command} skill in this project", command=receipt.text.split()[0])
    return None


def is_ours(prompt: Event, sends: Iterable[Send], snapshot: Snapshot) -> bool:
    """Whether all of a prompt came from these sends. The same words, said again later, are the user's."""
    texts = [
        it.receipt.text
        for it in sends
        if it.receipt
        and prompt in events_since(it.receipt, snapshot)
        and (
            it.proof is None
            or (it.proof in snapshot.conversation.events and prompt.position <= it.proof.position)
        )
    ]
    readings = ([prompt.text], [line for line in prompt.text.split("\n") if line.strip()] or [""])
    return any(all(any(_is_same(part, text) for text in texts) for part in parts) for parts in readings)
