"""The mod's JavaScript, as the client's validator and a linter see it."""

import json
import os
import subprocess

import pytest

from sessionwatch.agents.claude.mod.installation import SOURCE
from tests.lab.lab import CLIENTS, VERSIONS

pytestmark = pytest.mark.agents


def test_the_client_validates_it():
    client = CLIENTS / f"claude-{VERSIONS['claude']}/node_modules/.bin/claude"
    offline = ["unshare", "-n" if os.geteuid() == 0 else "-rn"]
    result = subprocess.run([*offline, client, "plugin", "validate", SOURCE], capture_output=True, text=True)
    assert (result.returncode, "register.js hooks: session.start" in result.stdout) == (0, True), result


def test_the_linter_finds_nothing(tmp_path):
    rules = {
        "categories": {"correctness": "error", "suspicious": "error"},
        "env": {"es2024": True},
        "globals": {"crypto": "readonly"},
        "rules": {"no-undef": "error", "eqeqeq": "error", "prefer-const": "error"},
    }
    (tmp_path / "rules.json").write_text(json.dumps(rules))
    linter = CLIENTS / "oxlint-1.99.0/node_modules/.bin/oxlint"
    command = [linter, "--config", tmp_path / "rules.json", "--format", "json", SOURCE / "hooks"]
    report = json.loads(subprocess.run(command, capture_output=True, text=True).stdout)
    assert (report["diagnostics"], report["number_of_files"]) == ([], len(list(SOURCE.rglob("*.js"))))
