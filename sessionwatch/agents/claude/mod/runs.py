"""What the mod does for an autopilot run: it declines dialogs, keeps the limit menu shut, and ends a goal.

The mod has no clock for dialogs. Each refusal is an order from a living run, made just after a look at the
keyboard, and names the one dialog that was seen. The rest hangs on a lease that the run keeps renewing.
"""

import contextlib
import re
import time
from typing import Any

from sessionwatch.agents.claude.mod.channel import Lease
from sessionwatch.agents.claude.mod.mailbox import NO_MOD, OLD_MOD, Contact, Pulse
from sessionwatch.agents.claude.under_way import target_of
from sessionwatch.agents.extras import Declined, DeclinePolicy
from sessionwatch.agents.transcript import shown
from sessionwatch.model.agent import Agent
from sessionwatch.model.snapshot import Snapshot
from sessionwatch.model.text import Message, msg
from sessionwatch.state import string, table, tables
from sessionwatch.system import tmux
from sessionwatch.system.processes import last_input_at

LEASE_LASTS = 8.0
TYPING_PAUSE = 5.0
"""However short the policy's wait, someone who pressed a key this recently is still typing."""
ORDER_LASTS = 1.0
"""After this long, the look at the keyboard that came before an order is too old."""
RECEIPT_WAIT = 0.3
_ALWAYS_ASK = ("AskUserQuestion", "ExitPlanMode", "EnterPlanMode")
_EDITS = ("Write", "Edit", "MultiEdit", "NotebookEdit")


class ModRunSupport:
    """Claude Code's `RunSupport`."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._pulse = Pulse(agent)
        self._lease = Lease("run", LEASE_LASTS)
        self._dialog: str | None = None
        self._dialog_seen_at = 0.0
        self._unanswered: list[tuple[Contact, str]] = []
        """The orders to decline whose receipts have not come yet."""

    def why_cannot_decline(self, snapshot: Snapshot) -> Message | None:
        contact = self._pulse.contact()
        if contact is None:
            return NO_MOD
        if not contact.heartbeat.is_current:
            return OLD_MOD
        if snapshot.direct_channel is None:
            return msg('the mod is turned off by channel = "keys" in your config')
        if self._last_key_at() is None:
            return msg("the agent has no terminal, so sessionwatch cannot tell whether you are typing")
        return None

    def step(self, snapshot: Snapshot, policy: DeclinePolicy | None) -> list[Declined]:
        contact = self._pulse.contact()
        if contact and contact.heartbeat.is_current and snapshot.direct_channel:
            with contextlib.suppress(OSError):  # with a full disk, every dialog waits
                self._steer(contact, policy)
        return self._collect()

    def close(self) -> None:
        self._lease.end()

    def _steer(self, contact: Contact, policy: DeclinePolicy | None) -> None:
        mailbox, heartbeat = contact.mailbox, contact.heartbeat
        if self._agent.pane is None and self._last_key_at() is None:
            policy = None
        self._lease.keep(mailbox, {"declinesAfter": policy and policy.after})
        if heartbeat.is_menu_open and self._is_away(TYPING_PAUSE):
            mailbox.post(heartbeat, {"do": "close-menu"}, ORDER_LASTS)
        dialog = heartbeat.dialog if policy else None
        if dialog != self._dialog:
            self._dialog, self._dialog_seen_at = dialog, time.monotonic()
        is_due = policy and dialog and time.monotonic() - self._dialog_seen_at >= policy.after
        if policy and is_due and self._is_away(max(policy.after, TYPING_PAUSE)):
            order = {"do": "decline", "dialog": dialog, "message": policy.message}
            name = mailbox.post(heartbeat, order, ORDER_LASTS)
            self._unanswered.append((contact, name))
            mailbox.await_receipt(name, RECEIPT_WAIT)

    def _collect(self) -> list[Declined]:
        declined: list[Declined] = []
        for contact, name in list(self._unanswered):
            receipt = contact.mailbox.take_receipt(name)
            if receipt or not contact.mailbox.has_order(name):
                self._unanswered.remove((contact, name))
            calls = tables(receipt.get("declined"))
            declined += (describe_call(call, contact.session.folder) for call in calls)
        return declined

    def _is_away(self, seconds: float) -> bool:
        last_key_at = self._last_key_at()
        return last_key_at is not None and time.time() - last_key_at >= seconds

    def _last_key_at(self) -> float | None:
        """None where typing cannot be seen, as in an editor's panel."""
        return tmux.last_key_at(self._agent.pane) if self._agent.pane else last_input_at(self._agent.pid)


def clear_goal(agent: Agent) -> Message | None:
    """Returns None if the mod will let the running turn end and then clear the goal, or else why not.

    Claude Code cannot pause a goal: `/goal pause` sets a new one, whose condition is "pause". The client
    prints a cleared goal's words in the conversation, from where the user can set it again.
    """
    contact = Pulse(agent).contact()
    if contact is None or not contact.heartbeat.is_current:
        return OLD_MOD if contact else NO_MOD
    with contextlib.suppress(OSError):
        name = contact.mailbox.post(contact.heartbeat, {"do": "clear-goal"})
        if contact.mailbox.await_answer(name).result == "done":
            return None
    return msg("Claude Code did not clear it; type /goal clear there")


def describe_call(call: dict[str, Any], folder: str) -> Declined:
    """Names a call that the mod refused, and the rule that would allow it. The agent works in `folder`."""
    tool, given = string(call.get("tool")), table(call.get("input"))
    target = target_of(given)
    rule = "" if tool in _ALWAYS_ASK or call.get("isForced") else _suggested(call) or _exact(tool, target)
    # A rule that had to be cut short or masked would not work as it is shown.
    usable = rule if rule and shown(rule) == rule else None
    return Declined(shown(tool), shown(target.removeprefix(f"{folder}/")), usable)


def _suggested(call: dict[str, Any]) -> str:
    """What the dialog's own "don't ask again" would have added."""
    updates = (it for it in tables(call.get("suggestions")) if it.get("type") == "addRules")
    rules = (rule for it in updates if it.get("behavior") == "allow" for rule in tables(it.get("rules")))
    return ", ".join(_spell(string(it.get("toolName")), string(it.get("ruleContent"))) for it in rules)


def _exact(tool: str, target: str) -> str:
    """For where the dialog offers a whole mode or folder instead of a rule."""
    if tool == "Bash":
        # The client judges each part of a compound command by itself, and `*` would allow more than this.
        return "" if re.search(r"[;&|<>*`$\n]", target) else _spell(tool, target)
    if tool in _EDITS:
        return _spell("Edit", f"/{target}") if target.startswith("/") else ""
    return tool if tool.startswith("mcp__") else ""


def _spell(tool: str, content: str) -> str:
    escaped = re.sub(r"[\\()]", r"\\\g<0>", content)
    return f"{tool}({escaped})" if content else tool
