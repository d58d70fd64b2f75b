"""What each of Claude Code's permission modes means for a run with nobody there."""

from sessionwatch.core.message import Message, msg

ASKING_MODES = ("default", "manual", "acceptEdits", "plan")
"""Those in which ordinary work opens a dialog."""

_MANUAL = msg(
    "Manual mode asks before edits and commands. "
    "Allow what the work needs with /permissions, or change the mode with Shift+Tab."
)
_WARNINGS = {
    "default": _MANUAL,
    "manual": _MANUAL,
    "acceptEdits": msg(
        "Accept-edits mode asks before commands. Allow those that the work needs with /permissions."
    ),
    "plan": msg(
        "In plan mode the agent changes nothing until you approve its plan. Leave it with Shift+Tab."
    ),
    "auto": msg(
        "Auto mode starts asking once it has denied too many calls. "
        "Allow what the work needs with /permissions."
    ),
    "bypassPermissions": msg(
        "With permissions bypassed, the agent can still open a question or a plan to approve. "
        "A run goes on past those only if you have autopilot decline dialogs."
    ),
    "dontAsk": None,
}
_UNKNOWN = msg("The permission mode is not known, and most modes can ask. Check it under the agent's prompt.")


def mode_warning(mode: str) -> Message | None:
    """None only for the mode that refuses instead of asking."""
    return _WARNINGS.get(mode, _UNKNOWN)
