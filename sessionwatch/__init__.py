"""A monitor for the tmux pane beside a coding agent."""

TYPE_CHECKING = False  # the status line imports this package, and importing typing would slow it
if TYPE_CHECKING:
    from sessionwatch.api import send, status
    from sessionwatch.model.actions import Action
    from sessionwatch.model.text import Refusal

__version__ = "0.4.0"
__all__ = ["Action", "Refusal", "send", "status"]

_HOMES = {"Action": "model.actions", "Refusal": "model.text", "send": "api", "status": "api"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
