"""Screens and rollouts in the shapes that Codex makes."""

import json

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
