"""Screens and rollouts in the shapes that Codex makes."""

import json
import os
import time

from sessionwatch.agents.codex.rollouts import LOCKS, TERMINAL_MARKS, codex_home
from sessionwatch.agents.registry import DRIVERS
from sessionwatch.model.agent import Agent
from tests.support.claude import append, line
from tests.support.projects import write

LOOKS = {"ruled": "─" * 40, "shaded": "\x1b[48;5;237m", "true-colour": "\x1b[48;2;1;2;2m", "bare": ""}
MARKER = "\x1b[1m›\x1b[0m "
FOOTER = "gpt default · /no/such/blog"


def dim(text):
    return f"\x1b[2m{text}\x1b[0m"


EMPTY = dim("Ask Codex to do anything")


def screen(first, *further, look="shaded", above=(), footer=(FOOTER, "? for shortcuts")):
    box = [LOOKS[look], MARKER + first, *(f"  {row}" for row in further), LOOKS[look]]
    sent = ["\x1b[1;2m› \x1b[0mhello", "", "• ok", ""]
    return "\n".join([*sent, *above, "", *box, *(f"\x1b[49m  {row}" for row in footer), ""])


def approval(command):
    return (
        f"• Working\n\n  Would you like to run the following command?\n\n  $ {command}\n\n"
        "\x1b[1m› 1. Yes, proceed\x1b[0m\n  2. No\n\n  Press enter to confirm or esc to cancel\n"
    )


def command(text, **options):
    """For the mock's `tools`."""
    return [{"name": "exec_command", "input": {"cmd": text, **options}}]


def script(source, call_id="script"):
    """A call of the tool that runs JavaScript, for a rollout or the mock's `items`."""
    return {"type": "custom_tool_call", "name": "exec", "call_id": call_id, "input": source}


def function(name, call_id="call", **given):
    return {"type": "function_call", "name": name, "call_id": call_id, "arguments": json.dumps(given)}


def event(kind, at=None, **fields):
    return line("event_msg", at, payload={"type": kind, **fields})


def item(kind, /, at=None, **fields):
    return event("item_completed", at, item={"type": kind, **fields})


def response(payload, at=None):
    return line("response_item", at, payload=payload)


def output(call_id, text=""):
    return response({"type": "function_call_output", "call_id": call_id, "output": text})


def says(text, **fields):
    return item("AgentMessage", content=[{"type": "Text", "text": text}], **fields)


def ends(message=None, info=None, at=None):
    return event("task_complete", at, error=info and {"message": message, "codex_error_info": info})


def window(minutes, used, resets_in=3600):
    return {"window_minutes": minutes, "used_percent": used, "resets_at": int(time.time()) + resets_in}


def count(tokens, spent, primary=None, secondary=None, at=None):
    info = {
        "last_token_usage": {"input_tokens": tokens, "total_tokens": tokens},
        "total_token_usage": {"total_tokens": spent},
        "model_context_window": 258_400,
    }
    return event("token_count", at, info=info, rate_limits={"primary": primary, "secondary": secondary})


def thread_id(number):
    """Born on the day in whose folder `rollout` writes."""
    return f"01a2aded-9a29-7662-979e-{number:012}"


def rollout(folder, name, *lines, **meta):
    path = codex_home() / f"sessions/2026/12/25/rollout-{name}.jsonl"
    append(path, line("session_meta", payload={"id": name, "cwd": str(folder), **meta}), *lines)
    return path


def load(thread, at=None, *, by_terminal=True):
    """What opening a thread leaves in Codex's folder."""
    for name in (f"{LOCKS}/{thread}.lock", f"{TERMINAL_MARKS}/{thread}")[: 1 + by_terminal]:
        write(codex_home() / name, "")
        os.utime(codex_home() / name, (at or time.time(),) * 2)


class Followed:
    """This process stands in for a client with no pane."""

    def __init__(self, folder):
        load(thread_id(1))
        self.path = rollout(folder, thread_id(1), event("task_started"))
        self.follower = DRIVERS["codex"].follow(Agent("codex", os.getpid(), folder, codex_home()))

    def after(self, *lines, now=None):
        append(self.path, *lines)
        now = now or time.time()
        while (seen := self.follower.observe(now)).is_incomplete:
            pass
        self.folder = seen.folder
        return self.follower.with_details(seen, now).session
