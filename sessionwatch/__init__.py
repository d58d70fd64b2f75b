"""A monitor for the tmux pane beside a coding agent."""

import sys

TYPE_CHECKING = False  # the status line imports this package, and importing typing would slow it
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec

__version__ = "0.1.0"


class _MovedModules:
    """Asked last, so only about a module that has no file."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        if not name.startswith("sessionwatch.") or name == "sessionwatch._moved":
            return None
        from sessionwatch._moved import spec_for

        return spec_for(name)


sys.meta_path.append(_MovedModules())
