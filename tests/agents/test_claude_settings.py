"""What Claude Code's settings and flags allow."""

import json
from types import SimpleNamespace

import pytest

from sessionwatch.agents.claude.sessions import mode_warning
from sessionwatch.agents.claude.settings import allowed_work
from tests.support.projects import write


@pytest.mark.parametrize(
    ("own", "local", "arguments", "is_allowed"),
    [
        ({"allow": ["Bash"]}, {}, [], True),
        ({}, {"allow": ["Edit", "Bash(*)"]}, [], True),
        ({}, {}, ["--allowedTools", "Edit,Bash"], True),
        ({}, {}, ["--allowedTools", "Bash(echo Bash now)"], False),
        ({"allow": ["Bash(git:*)", {}]}, {"allow": "Bash"}, [], False),
        ({"allow": ["Bash"]}, {"ask": ["Bash(git push:*)"]}, [], False),
    ],
)
def test_whether_every_command_is_allowed(home, blog, own, local, arguments, is_allowed):
    write(home / ".claude/settings.json", json.dumps({"permissions": own}))
    write(blog / ".claude/settings.local.json", json.dumps({"permissions": local}))
    assert allowed_work(home / ".claude", blog, SimpleNamespace(arguments=lambda: arguments))[0] is is_allowed


@pytest.mark.parametrize(
    ("mode", "allow", "warning"),
    [
        ("default", ["Bash", "Edit"], None),
        ("acceptEdits", ["Bash"], None),
        ("default", ["Bash"], "each edit will wait"),
        ("default", ["Edit"], "asks before"),
        ("plan", ["Bash", "Edit"], "plan mode"),
    ],
)
def test_it_warns_only_of_dialogs_that_ordinary_work_would_open(home, blog, mode, allow, warning):
    write(home / ".claude/settings.json", json.dumps({"permissions": {"allow": allow}}))
    found = mode_warning(mode, *allowed_work(home / ".claude", blog, SimpleNamespace(arguments=list)))
    assert warning in str(found) if warning else found is None
