"""Whether submitted text has reached the model. Only the transcript can say."""

from typing import NamedTuple

from sessionwatch.core.actions import Action
from sessionwatch.core.agent import AgentState
from sessionwatch.core.conversation import Event, EventKind, same_words
from sessionwatch.core.message import Message, msg
from sessionwatch.core.orders import Receipt, Status
from sessionwatch.core.snapshot import Snapshot

LOST_AFTER = 8.0


def events_since(receipt: Receipt, snapshot: Snapshot) -> list[Event]:
    # A conversation can get its id only with its first prompt.
    is_same = receipt.session_id == snapshot.session.id
    return snapshot.conversation.after(receipt.position if is_same else -1)


def find_prompt(receipt: Receipt, snapshot: Snapshot) -> Event | None:
    prompts = (event for event in events_since(receipt, snapshot) if event.kind is EventKind.PROMPT)
    return next((event for event in prompts if holds_text(event, receipt.text)), None)


def holds_text(event: Event, text: str) -> bool:
    """Prompts that were queued together can arrive as the lines of one."""
    return same_words(event.text, text) or any(same_words(line, text) for line in event.text.split("\n"))


def missing_skill(receipt: Receipt, snapshot: Snapshot) -> Message | None:
    if any(event.kind is EventKind.UNKNOWN_COMMAND for event in events_since(receipt, snapshot)):
        return msg("the agent has no {command} skill in this project", command=receipt.text.split()[0])
    return None


class Delivery(NamedTuple):
    receipt: Receipt
    active_at: float
    """When the agent was last seen doing something that could hold the text up, by the monotonic clock."""
    status: Status = Status.SENT
    failure: Message | None = None
    request: str = ""


def track(delivery: Delivery, snapshot: Snapshot) -> Delivery:
    receipt = delivery.receipt
    events = events_since(receipt, snapshot)
    is_compacted = receipt.action is Action.COMPACT and any(it.kind is EventKind.COMPACTION for it in events)
    if is_compacted or find_prompt(receipt, snapshot):
        return delivery._replace(status=Status.DELIVERED)
    failure = missing_skill(receipt, snapshot)
    if snapshot.agent is None:
        failure = msg("the agent has exited")
    elif snapshot.state in (AgentState.BUSY, AgentState.WAITING):
        delivery = delivery._replace(active_at=snapshot.clock)
    elif failure is None and snapshot.clock - delivery.active_at > LOST_AFTER:
        failure = _why_lost(receipt)
    return delivery._replace(status=Status.FAILED, failure=failure) if failure else delivery


def _why_lost(receipt: Receipt) -> Message:
    if receipt.action is Action.COMPACT:
        return msg("the compaction was cancelled or refused")
    if receipt.text.startswith("/"):
        return msg("nothing came of {command}; is that skill installed?", command=receipt.text.split()[0])
    return msg("it did not appear in the transcript")
