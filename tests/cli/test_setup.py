import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import sessionwatch
from sessionwatch.agents.claude.mod.installation import FILES, SOURCE
from sessionwatch.agents.claude.mod.mailbox import allowed_commands
from sessionwatch.config.settings import config_file, load_settings
from sessionwatch.monitor.monitor import Monitor
from sessionwatch.tasks.locate import Scope
from tests.support.claude import Conversation
from tests.support.mod import PlayedMod
from tests.support.projects import cli, write
from tests.support.terminal import BIN

WRAPPED = f"{{ {BIN}/sessionwatch-statusline --pass-on 2>/dev/null || cat; }} | sh -c 'mine'"
THEIRS = {"hooks": [{"type": "command", "command": "say done"}]}


@pytest.fixture
def file(home):
    return home / ".claude/settings.json"


def with_line(command):
    settings = {"model": "中文", "statusLine": {"type": "command", "command": command, "padding": 2}}
    return json.dumps(settings | {"hooks": {"PostToolUse": [THEIRS]}}, indent=4, ensure_ascii=False) + "\n"


@pytest.mark.parametrize(
    "command",
    [
        "cat",
        "cut -c 1-5 | tr '\"' x",
        "sed 's/a/b/'",
        'echo "$HOME" ~ `echo a`; cat # note',
        "echo a\necho 中",
    ],
)
def test_a_wrapped_line_prints_the_same_and_comes_back_byte_for_byte(file, command):
    write(file, with_line(command))
    assert cli("setup", "--yes", "--hooks").exit_code == 0
    wrapped = json.loads(file.read_text())["statusLine"]["command"]
    before, after = (
        subprocess.run(it, shell=True, input=b'{"a": 1}', capture_output=True) for it in (command, wrapped)
    )
    assert (after.stdout, after.stderr) == (before.stdout, b"")
    assert command in wrapped or "'" in command
    assert cli("setup", "--undo", "--yes").exit_code == 0
    assert file.read_text() == with_line(command)


def test_it_shows_asks_backs_up_and_is_idempotent(file):
    write(file, with_line("mine"))
    for refused in (cli("setup", input="n\n"), cli("setup", input="")):
        assert (refused.exit_code, "sh -c 'mine'" in refused.stdout) == (1, True)
    assert cli("setup", "--dry-run").exit_code == 0
    assert (os.listdir(file.parent), file.read_text()) == (["settings.json"], with_line("mine"))
    cli("setup", "--hooks", input="y\n")
    connected = file.read_text()
    assert json.loads(connected)["hooks"]["PostToolUse"][0] == THEIRS
    assert "nothing to change" in cli("setup", "--hooks").stdout
    (backup,) = file.parent.glob("*.bak")
    assert (file.read_text(), backup.read_text()) == (connected, with_line("mine"))


def test_mode_symlink_bom_and_line_ends_are_kept(file, tmp_path):
    real = tmp_path / "dotfiles.json"
    real.write_bytes(b'\xef\xbb\xbf{\r\n\t"a": 1\r\n}')
    real.chmod(0o640)
    file.parent.mkdir()
    file.symlink_to(real)
    cli("setup", "--yes")
    assert (file.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    assert real.read_bytes().startswith(b'\xef\xbb\xbf{\r\n\t"a": 1,\r\n\t"statusLine"')


def test_with_no_settings_and_back(file):
    cli("setup", "--yes", "--hooks")
    cli("setup", "--yes", "--undo", "--hooks")
    assert json.loads(file.read_text()) == {
        "statusLine": {"type": "command", "command": f"{BIN}/sessionwatch-statusline"}
    }
    cli("setup", "--yes", "--undo")
    assert json.loads(file.read_text()) == {}


@pytest.mark.parametrize(
    "left", [None, "#!/gone/python", f"#!{sys.executable}\nimport a_package_that_is_gone"]
)
def test_once_the_package_is_gone_their_line_still_shows_and_the_hook_is_silent(file, tmp_path, left):
    write(file, with_line("cat; exit 4"))
    cli("setup", "--yes", "--hooks")
    for name in ("statusline", "hook") if left else ():
        write(tmp_path / f"sessionwatch-{name}", left).chmod(0o755)
    settings = json.loads(file.read_text().replace(str(BIN), str(tmp_path)))
    entries = (settings["statusLine"], settings["hooks"]["PostToolUse"][1]["hooks"][0])
    runs = (subprocess.run(it["command"], shell=True, input=b"{}", capture_output=True) for it in entries)
    assert [(it.returncode, it.stdout, it.stderr) for it in runs] == [(4, b"{}", b""), (0, b"", b"")]


def test_a_moved_installation_is_mended_and_not_wrapped_twice(file):
    write(file, with_line("/gone/sessionwatch-statusline --wrap 'mine'"))
    assert "which is gone" in cli("doctor").stdout
    cli("setup", "--yes")
    assert file.read_text() == with_line(WRAPPED)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"a": 1,}', "line 1"),
        ("[]", "not a JSON object"),
        ('{"a": 1, "a": 2}', "twice"),
        ('{"statusLine": "text"}', "statusLine"),
        ('{"hooks": {"PostToolUse": 1}}', "hooks.PostToolUse"),
    ],
)
def test_what_it_cannot_understand_is_left_alone(file, content, cause):
    result = cli("setup", "--yes", "--hooks", "-C", write(file, content).parent)
    assert (result.exit_code, file.read_text(), result.stderr.count("\n")) == (1, content, 1)
    assert cause in result.stderr


def test_it_warns_when_the_project_hides_the_line(blog):
    write(blog / ".claude/settings.local.json", with_line("theirs"))
    assert "settings.local.json has its own statusLine" in cli("setup", "--yes", "-C", blog).stderr


@pytest.mark.parametrize("moment", ["open", "fchmod", "fsync", "replace"])
def test_killed_at_any_step_it_leaves_the_settings_whole(file, moment):
    write(file, with_line("mine"))
    script = f"""
import os
from sessionwatch.agents.claude.setup import *
change, step = plan_change(Path({str(file.parent)!r})), os.{moment}
os.{moment} = lambda *arguments: (step(*arguments), os.kill(os.getpid(), 9))
apply_change(change)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    assert file.read_text() in (with_line("mine"), with_line(WRAPPED))


@pytest.mark.parametrize("numeral", ["1e999", "-0", "1.50", "1E3", "9" * 5000, "0.1234567890123456789012"])
def test_a_number_is_written_back_as_it_was(file, numeral):
    before = f'{{\n  "a": [\n    {numeral}\n  ],\n  "b": "{numeral}"\n}}\n'
    write(file, before)
    assert cli("setup", "--yes").exit_code == 0
    assert f"    {numeral}\n" in file.read_text()
    cli("setup", "--yes", "--undo")
    assert file.read_text() == before


def test_undo_keeps_options_added_since(file):
    cli("setup", "--yes")
    options = {"padding": 2, "refreshInterval": 5}
    connected = json.loads(file.read_text())["statusLine"] | options
    write(file, json.dumps({"statusLine": connected}))
    cli("setup", "--yes", "--undo")
    assert json.loads(file.read_text())["statusLine"] == {"type": "command", "command": "", **options}
    cli("setup", "--yes")
    assert json.loads(file.read_text())["statusLine"] == connected


@pytest.mark.parametrize(
    "loop",
    [
        "project/.claude",
        "project/.claude/settings.json",
        ".claude",
        ".claude/settings.json",
        ".claude/skills",
        ".claude/skills/sessionwatch",
    ],
)
def test_a_symlink_loop_gives_no_traceback(home, loop):
    (home / loop).parent.mkdir(parents=True, exist_ok=True)
    (home / "project").mkdir(exist_ok=True)
    (home / loop).symlink_to(home / loop)
    for arguments in (["setup", "--yes"], ["doctor"], ["setup", "--undo", "--yes"]):
        result = cli(*arguments, "-C", home / "project")
        assert isinstance(result.exception, SystemExit | None), arguments
    assert (home / loop).is_symlink()


@pytest.fixture
def mod(home):
    return home / ".claude/skills/sessionwatch"


def test_the_mod_is_shown_installed_and_removed(file, mod):
    shown = cli("setup", "--dry-run").stdout
    assert (str(mod) in shown, "register.js" in shown, mod.exists()) == (True, False, False)
    assert "/reload-plugins" not in cli("setup", "--yes", "--no-mod").stdout
    assert (file.exists(), mod.exists()) == (True, False)
    assert "/reload-plugins" in cli("setup", "--yes", "--hooks").stdout
    shipped = {
        str(path.relative_to(SOURCE)): path.read_text() for path in SOURCE.rglob("*") if path.is_file()
    }
    shipped["commands.json"] = (mod / "commands.json").read_text()  # it also names the hook
    for keeps_it in (["--hooks"], ["--no-mod"]):
        cli("setup", "--yes", "--undo", *keeps_it)
        assert {name: (mod / name).read_text() for name in FILES} == shipped
    undone = cli("setup", "--yes", "--undo").stdout
    assert ("Remove the mod" in undone, "sessionwatch forget" in undone) == (True, True)
    assert not mod.parent.exists()
    assert "Nothing to undo" in cli("setup", "--undo").stdout


@pytest.mark.parametrize("theirs", ["SKILL.md", "hooks/register.js", ".claude-plugin/plugin.json", ""])
def test_a_folder_that_is_not_ours_is_left_alone(file, mod, theirs):
    write(mod / theirs, '{"name": "sessionwatch"}')
    before = list(mod.parent.rglob("*"))
    result = cli("setup", "--yes")
    assert (result.exit_code, "was not made by sessionwatch" in result.stderr, file.exists()) == (
        0,
        True,
        True,
    )
    cli("setup", "--yes", "--undo")
    assert (list(mod.parent.rglob("*")), (mod / theirs).read_text()) == (before, '{"name": "sessionwatch"}')


@pytest.mark.parametrize("flags", [[], ["--undo"]])
def test_what_the_user_did_to_the_mod_is_kept(file, mod, flags):
    cli("setup", "--yes")
    write(mod / "hooks/register.js", "// mine")
    write(mod / "notes.txt", "mine too")
    assert "Backup" in cli("setup", "--yes", *flags).stdout
    (backup,) = file.parent.glob("register.js.*.bak")
    assert (backup.read_text(), (mod / "notes.txt").read_text()) == ("// mine", "mine too")


def test_an_earlier_release_s_mod_is_spotted_and_replaced(file, mod, tmp_path, monkeypatch):
    earlier = shutil.copytree(SOURCE, tmp_path / "earlier")
    write(earlier / "hooks/register.js", "// earlier")
    with monkeypatch.context() as patch:
        patch.setattr("sessionwatch.agents.claude.mod.installation.SOURCE", earlier)
        cli("setup", "--yes")
    assert "is outdated" in cli("doctor").stdout
    assert "Update the mod" in cli("setup", "--yes").stdout
    assert ("the mod is installed" in cli("doctor").stdout, list(file.parent.glob("*.bak"))) == (True, [])


def test_the_mod_s_list_has_every_protocol_s_commands_and_takes_the_user_s_at_setup(file, mod, blog):
    sources = Path(sessionwatch.__file__).with_name("tasks").rglob("*.py")
    in_protocols = {name for it in sources for name in re.findall(r'Wording\(\s*"/([\w-]+)', it.read_text())}
    cli("setup", "--yes")
    assert allowed_commands(file.parent) == {"clear", "compact", *in_protocols}

    def warnings():
        return Monitor(Scope(blog), load_settings()).settled_snapshot(time.time()).warnings

    write(config_file(), '[wording]\nsave = "/keep now"\n')
    Conversation(blog).run()
    with PlayedMod():
        assert "Claude Code run /keep" in str(*warnings())
        assert "Update the mod" in cli("setup", "--yes").stdout
        assert ("keep" in allowed_commands(file.parent), warnings()) == (True, ())


def test_codex_gets_its_hook_only_when_asked_and_keeps_its_own(home):
    before = json.dumps({"hooks": {"UserPromptSubmit": [THEIRS]}}, indent=2) + "\n"
    file = write(home / ".codex/hooks.json", before)
    cli("setup", "--yes")
    assert file.read_text() == before
    assert "whether to trust" in cli("setup", "--yes", "--hooks").stdout
    theirs, ours = json.loads(file.read_text())["hooks"]["UserPromptSubmit"]
    assert (theirs, "sessionwatch-hook" in ours["hooks"][0]["command"]) == (THEIRS, True)
    cli("setup", "--yes", "--undo")
    assert file.read_text() == before


def test_a_set_up_made_through_a_link_to_the_same_programs_is_up_to_date(file, tmp_path):
    for name in ("sessionwatch", "sessionwatch-statusline", "sessionwatch-hook"):
        (tmp_path / name).symlink_to(BIN / name)
    subprocess.run([tmp_path / "sessionwatch", "setup", "--yes", "--hooks"], check=True)
    assert f"{tmp_path}/sessionwatch-hook" in file.read_text()
    assert "nothing to change" in cli("setup").stdout
