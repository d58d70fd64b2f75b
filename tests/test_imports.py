"""What the agent and tmux run many times a minute must not load what only the screen needs."""

import ast
import json
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

import sessionwatch
from tests.support.claude import Conversation

HEAVY = {"click", "rich", "textual", "watchdog", "yaml"}
ACTING = ("control", "sending", "autopilot", "changes")
SLOW = HEAVY | {"psutil", "typing", "dataclasses", "pathlib", "subprocess", "argparse"}


def modules_loaded_by(entry_point, *arguments, stdin=""):
    script = (
        f"import sys; sys.path[:] = {sys.path}; sys.argv[1:] = {list(arguments)}\n"
        f"from {entry_point} import main\nmain(); print(*sys.modules, file=sys.stderr)"
    )
    result = subprocess.run([sys.executable, "-S", "-c", script], input=stdin, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return set(result.stderr.split())


@pytest.mark.parametrize("entry_point", ["sessionwatch.bridge.statusline", "sessionwatch.hook.main"])
def test_what_the_agent_runs(blog, entry_point):
    payload = json.dumps(Conversation(blog).report(20).payload(20) | {"hook_event_name": "PostToolUse"})
    modules_loaded_by(entry_point, stdin=payload)  # the hook's first call is its slow one
    assert not modules_loaded_by(entry_point, stdin=payload) & SLOW


def test_the_status_bar(blog):
    (blog / ".git").mkdir()
    assert not modules_loaded_by("sessionwatch.cli.main", "status", "--tmux", "-C", str(blog)) & {
        *HEAVY,
        "dataclasses",
    }


def test_help_loads_no_command():
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import sessionwatch.__main__"
    loaded = subprocess.check_output([sys.executable, "-c", script, "--help"], text=True).split()
    assert {it for it in loaded if it.startswith("sessionwatch.cli.")} == {
        f"sessionwatch.cli.{name}" for name in ("main", "root", "options")
    }


def test_autopilot_with_no_screen():
    script = "import sys, sessionwatch.cli.autopilot, sessionwatch.autopilot.run; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"textual", "rich", "watchdog"} & set(loaded.split())


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions count. Those for type checkers alone never run, and do not."""
    graph = grimp.build_graph("sessionwatch", exclude_type_checking_imports=True, cache_dir=None)
    modules = graph.modules - {"sessionwatch"}
    TopologicalSorter({it: graph.find_modules_directly_imported_by(it) & modules for it in modules}).prepare()
    assert not graph.chain_exists("sessionwatch.api", "sessionwatch.cli", as_packages=True)


def test_each_module_and_class_that_acts_and_each_seam_says_what_it_is():
    package, silent = Path(sessionwatch.__file__).parent, []
    for file in package.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            is_seam = isinstance(node, ast.ClassDef) and "Protocol" in map(ast.unparse, node.bases)
            acts = isinstance(node, ast.ClassDef) and file.relative_to(package).parts[0] in ACTING
            if (is_seam or acts or isinstance(node, ast.Module)) and not ast.get_docstring(node):
                silent.append(f"{file.relative_to(package)} {getattr(node, 'name', '')}")
    assert not silent, "\n".join(silent)
