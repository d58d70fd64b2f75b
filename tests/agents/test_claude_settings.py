"""What Claude Code's settings and flags allow."""

import json
from types import SimpleNamespace

import pytest

from sessionwatch.agents.claude.settings import allows_shell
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
    assert allows_shell(home / ".claude", blog, SimpleNamespace(arguments=lambda: arguments)) is is_allowed
