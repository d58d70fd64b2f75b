"""Looks in the transcript for proof that sent words reached the model. Nothing else counts as proof."""

from collections.abc import Iterable

from sessionwatch.control.sending.send import Send, SendState
from sessionwatch.core.actions import Action
from sessionwatch.core.agent import AgentState
from sessionwatch.core.conversation import Event, EventKind, Place, same_words
from sessionwatch.core.message import Message, msg
from sessionwatch.core.orders import Receipt
from sessionwatch.core.snapshot import Snapshot

LOST_AFTER = 8.0
"""Words that an idle agent has not shown for this long will not come."""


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
    return same_words(event.text, text) or any(same_words(line, text) for line in event.text.split("\n"))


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
    return any(all(any(same_words(part, text) for text in texts) for part in parts) for parts in readings)
