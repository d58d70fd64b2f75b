import json
import subprocess
import sys

import pytest

from sessionwatch.config.settings import config_file
from tests.support.claude import Conversation
from tests.support.mod import PlayedMod
from tests.support.projects import cli, commit_all, write

THEIRS = {"statusLine": {"type": "command", "command": "theirs"}}
NO_HOOKS = {"disableAllHooks": True}


@pytest.fixture
def connected(blog):
    cli("setup", "--yes")
    return Conversation(blog).report(20, 10, 5)


def doctor(project):
    return cli("doctor", "-C", project)


def test_where_the_mod_answers_tmux_is_not_needed(connected, blog):
    connected.run()
    silent = doctor(blog)
    assert (silent.exit_code, "/reload-plugins" in silent.stdout) == (1, True)
    with PlayedMod() as mod:
        result = doctor(blog)
        assert (result.exit_code, "ok    the mod answers" in result.stdout) == (0, True), result.stdout
        mod.beat(loadedAt=1)
        assert "still runs an earlier mod" in doctor(blog).stdout
        mod.folder.chmod(0o777)
        assert "FAIL  other users can reach" in doctor(blog).stdout
        write(config_file(), 'channel = "keys"')
        assert "the mod is turned off" in doctor(blog).stdout


@pytest.mark.parametrize(("version", "is_old"), [("2.1.240", True), ("2.1.1000", False), ("next", False)])
def test_a_client_can_be_too_old_for_the_mod(connected, blog, version, is_old):
    connected.run(version=version)
    assert ("too old for the mod" in doctor(blog).stdout) == is_old


@pytest.mark.parametrize(
    ("place", "settings", "said"),
    [
        ("blog/.claude/settings.local.json", THEIRS, "has its own statusLine"),
        ("blog/src/.claude/settings.json", THEIRS, "has its own statusLine"),
        ("blog/src/.claude/settings.local.json", NO_HOOKS, "disableAllHooks"),
        ("managed/managed-settings.json", THEIRS, "has its own statusLine"),
        ("managed/managed-settings.d/10-it.json", {"allowManagedHooksOnly": True}, "allowManagedHooksOnly"),
        ("managed/managed-settings.json", {"allowManagedModsOnly": True}, "turns off the mod"),
        (
            "blog/src/.claude/settings.json",
            {"enabledPlugins": {"sessionwatch@skills-dir": False}},
            "off the mod",
        ),
    ],
)
def test_doctor_and_setup_name_the_setting_in_the_way(connected, blog, monkeypatch, place, settings, said):
    monkeypatch.setenv("CLAUDE_CODE_MANAGED_SETTINGS_PATH", str(blog.parent / "managed"))
    commit_all(blog)
    file = write(blog.parent / place, "\ufeff" + json.dumps(settings))
    (blog / "src").mkdir(exist_ok=True)
    monkeypatch.chdir(blog / "src")
    warning = cli("setup").stderr
    Conversation(blog / "src").run()
    for output in (warning, cli("doctor").stdout):
        assert any(said in line and str(file) in line for line in output.split("\n")), output


def test_a_setting_that_does_not_apply_is_not_blamed(connected, blog):
    write(blog / ".claude/settings.json", json.dumps(NO_HOOKS | {"allowManagedHooksOnly": True}))
    write(blog / ".claude/settings.local.json", json.dumps({"disableAllHooks": False}))
    assert cli("setup", "-C", blog).stderr == ""


@pytest.mark.parametrize(
    ("arguments", "variables", "said"),
    [
        (["--safe-mode"], {}, "started with --safe-mode"),
        ([], {"CLAUDE_CODE_SAFE_MODE": "1"}, "started with CLAUDE_CODE_SAFE_MODE"),
        (["--setting-sources=project,local"], {}, "started with --setting-sources project,local"),
        (["--settings", json.dumps(THEIRS)], {}, "--settings has its own statusLine"),
    ],
)
def test_it_names_the_client_s_flag_that_is_in_the_way(connected, blog, arguments, variables, said):
    command = [sys.executable, "-c", "import sys; sys.stdin.read()", *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=variables) as client:
        connected.run(pid=client.pid)
        assert (said in doctor(blog).stdout, said in cli("setup", "-C", blog).stderr) == (True, True)


def test_it_lists_the_task_lists_and_why_one_is_shown(connected, blog):
    write(blog / "TODO.md", "- [ ] another list\n")
    lines = doctor(blog).stdout.split("\n")
    assert any("docs/todolist.md" in line and "is shown: " in line for line in lines), lines
    assert any("TODO.md" in line and "not shown" in line for line in lines), lines
