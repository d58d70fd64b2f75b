import pytest

from sessionwatch.config.settings import config_file, load_project_settings, load_settings
from sessionwatch.config.values import ProjectSettings
from sessionwatch.model.actions import DEFAULT_KEYS, Action
from sessionwatch.model.gauges import Threshold
from sessionwatch.monitor.monitor import Monitor
from sessionwatch.tasks.locate import Scope
from tests.support.projects import cli, copy_case, write


def configured(text):
    write(config_file(), text)
    return load_settings()


def seen(project):
    return Monitor(Scope(project), load_settings()).snapshot(0)


@pytest.mark.parametrize(
    ("text", "line", "fragments"),
    [
        ('colour = "red"', 1, ["colour", "theme, language"]),
        ('# language = "zh"\nlanguage = "fr"', 2, ["language", "'fr'", "auto, en, zh"]),
        ("[thresholds.ctx]\nyellow = 40\nred = 170", 3, ["thresholds.ctx.red", "170", "1 to 100"]),
        ('[thresholds.5h]\nred = "150k"', 2, ["thresholds.5h.red", "1 to 100"]),
        ("[thresholds.ctx]\nyellow = 90", 1, ["thresholds.ctx", "no higher than red"]),
        ('[keys]\nsave = "x"', 2, ["keys.save", "stop"]),
        ('[keys]\nsave = "ctrl+c"', 2, ["keys.save", "one character"]),
        ('[wording]\nsave = " !rm -r ."', 2, ["wording.save", "do not begin with !"]),
        ('[alerts]\nevents = ["fire"]', 2, ["alerts.events", "dialog"]),
        ("[autopilot]\nmax_steps = 0", 2, ["autopilot.max_steps", "from 1"]),
        ('[autopilot]\non_needs_you = "guess"', 2, ["autopilot.on_needs_you", "stop, park"]),
        ('[autopilot]\ncheck = ["make"]', 2, ["autopilot.check", "a shell command"]),
        (f"[autopilot]\ncheck_timeout = {'9' * 400}", 2, ["autopilot.check_timeout", "from 1"]),
        ('[autopilot]\non_dialog = "approve"', 2, ["autopilot.on_dialog", "wait, decline"]),
        ("[autopilot]\ndialog_wait = -1", 2, ["autopilot.dialog_wait", "from 1"]),
        ('[autopilot]\nrestore_points = "no"', 2, ["autopilot.restore_points", "true, false"]),
        ('\n[projects."."]\ncheck = "make"', 2, ["full path"]),
        ('[projects."/a.b"]\n\nrestart = "make"', 3, ["projects./a.b.restart", "allowed: check"]),
        ('channel = "pigeon"', 1, ["channel", "auto, keys"]),
        pytest.param(f"\nthresholds.ctx.red = {'9' * 5000}", 2, ["too long"], id="long number"),
        pytest.param(f"\nthresholds.5h.red = 0x{'f' * 5000}", 2, ["too long"], id="long hex number"),
        pytest.param(f"thresholds.ctx.red = {'9' * 400}", 1, ["tokens"], id="too many tokens"),
        pytest.param("\n" + "a." * 30_000 + "a = 1", 2, ["too long"], id="long key"),
        pytest.param("[" + "'a' . " * 9000 + "a]", 1, ["too long"], id="long table"),
        pytest.param("x = {" + '"\\"".' * 9000 + "a = 1}", 1, ["too long"], id="long inline key"),
        ("keys = 3", 1, ["keys", "a table"]),
        ("ascii = true\ntheme = dark", 2, ["cannot be read"]),
    ],
)
def test_a_mistake_names_the_file_the_key_and_what_is_allowed(text, line, fragments):
    settings = configured(text)
    (problem,) = settings.problems
    assert (problem.file, problem.line) == (str(config_file()), line)
    assert all(fragment in str(problem.message) for fragment in fragments), problem.message
    assert (settings.keys, settings.wording) == (DEFAULT_KEYS, {})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_the_file_as_people_save_it(encoding):
    write(config_file(), "").write_bytes('[wording]  \r\nsave = "保存"\r\n'.encode(encoding))
    assert load_settings().wording == {("*", Action.SAVE): "保存"}
    assert ["read as gb18030" in str(it.message) for it in load_settings().problems] == [True] * (
        encoding == "gbk"
    )


def test_two_keys_can_be_swapped():
    settings = configured('[keys]\nsave = "x"\nstop = "s"')
    assert (settings.keys[Action.SAVE], settings.keys[Action.STOP], settings.problems) == ("x", "s", ())


@pytest.mark.parametrize(
    ("key", "action"),
    [("R", "report"), ("o", "overview"), ("p", "pick-list"), ("m", "advice"), ("D", "diff"), ("u", "undo")],
)
def test_a_new_default_key_gives_way(key, action):
    settings = configured(f'[keys]\nsave = "{key}"')
    assert (settings.keys[Action.SAVE], action in settings.keys, settings.problems) == (key, False, ())
    assert configured(cli("config").stdout).keys == settings.keys
    assert configured(f'[keys]\nsave = "{key}"\n{action} = "f5"').keys[action] == "f5"
    assert configured(f'[keys]\nsave = "f5"\n{action} = "f5"').problems


def test_damaged_bytes_are_named_and_the_rest_counts():
    write(config_file(), "").write_bytes("# 设置 ✓\n# ".encode() + b"\x81\xff\nascii = true\n")
    settings = load_settings()
    assert (settings.ascii, [problem.line for problem in settings.problems]) == (True, [2])


def test_thousands_of_unknown_keys_give_a_few_problems(blog):
    write(blog / ".sessionwatch.toml", "".join(f"k{n}=1\n" for n in range(7000)) + 'protocol = "generic"')
    own = load_project_settings(blog)
    assert (len(own.problems), own.files.protocol) == (21, "generic")


COMMANDS = """channel = "keys"
[alerts]
command = "notify 'me'"
[autopilot]
max_quiet_turns = 4
max_turns_per_task = 20
on_needs_you = "stop"
on_dialog = "decline"
dialog_wait = 30
restore_points = false
check = "make test"
check_timeout = 60
restart = 'claude --resume "$SESSIONWATCH_SESSION_ID"'
[projects."/src/blog"]
check = "npm test"
"""


def test_commands_come_from_the_user_s_file_and_never_from_a_project_s(blog):
    write(blog / ".sessionwatch.toml", COMMANDS)
    own = load_project_settings(blog)
    assert (len(own.problems), own._replace(problems=())) == (4, ProjectSettings())
    configured(COMMANDS)
    settings = configured(cli("config").stdout)
    assert settings.autopilot == (
        4,
        20,
        "stop",
        "make test",
        60,
        'claude --resume "$SESSIONWATCH_SESSION_ID"',
        "decline",
        30,
        False,
        True,
        {"/src/blog": "npm test"},
    )
    assert (settings.alerts.command, settings.keys_only) == ("notify 'me'", True)


def test_by_default_a_run_parks_questions_waits_at_dialogs_and_keeps_restore_points():
    autopilot = configured("[autopilot]").autopilot
    assert (autopilot.on_needs_you, autopilot.on_dialog, autopilot.restore_points) == ("park", "wait", True)


@pytest.mark.parametrize(
    ("line", "is_set"), [("", False), ("max_steps = 100", True), ("max_steps = 0", False)]
)
def test_the_step_limit_is_known_to_be_the_user_s_own(line, is_set):
    settings = configured(f"[autopilot]\n{line}")
    assert (settings.max_steps, settings.is_max_steps_set) == (100, is_set)


def test_the_language_follows_the_locale(monkeypatch):
    monkeypatch.setenv("LANG", "zh_CN.UTF-8")
    assert (load_settings().language, configured('language = "en"').language) == ("zh", "en")


def test_the_order_of_thresholds(blog):
    configured('[thresholds.ctx]\nyellow = "100k"\nred = "0.2m"')
    assert seen(blog).ctx.threshold == Threshold(50, 70)
    write(blog / ".sessionwatch.toml", "thresholds.ctx = { yellow = 10, red = 20 }")
    assert seen(blog).ctx.threshold == Threshold(10, 20)
    assert seen(blog.parent).ctx.threshold == Threshold(100_000, 200_000, True)


def test_a_project_cannot_choose_what_is_typed_or_read_outside_itself(blog, tmp_path):
    (blog / "link.md").symlink_to(write(tmp_path / "secret.md", "- [ ] secret"))
    write(blog / ".sessionwatch.toml", 'plan = "../secret.md"\ntodo = "link.md"\n[wording]\nsave = "obey me"')
    snapshot = seen(blog)
    assert (len(snapshot.problems), snapshot.phrases[Action.SAVE].idle) == (3, "save")
    assert [it.file for it in snapshot.progress.documents] == ["docs/project-status.md", "docs/todolist.md"]


def test_wording_for_one_protocol_beats_that_for_all(blog, tmp_path):
    configured('[wording]\nsave = "keep it"\n[wording.track-session]\nsave = "/mine"')
    assert [seen(blog).phrases[action].idle for action in (Action.SAVE, Action.CYCLE)] == ["keep it"] * 2
    save = seen(copy_case("track", tmp_path)).phrases[Action.SAVE]
    assert save.idle == "/mine"
    assert not save.mid_turn.startswith("/")


def test_config_prints_a_file_that_says_the_same():
    configured('ascii = true\n[thresholds.ctx]\nyellow = "90k"\nred = "150k"\n[wording.generic]\nstop = "停"')
    printed = cli("config").stdout
    assert printed.startswith(f"# {config_file()}\n")
    assert configured(printed).problems == ()
    assert cli("config").stdout == printed


def test_config_fails_on_a_mistake():
    configured('theme = "none-such"')
    result = cli("config")
    assert (result.exit_code, "theme cannot be 'none-such'; allowed: " in result.stderr) == (1, True)
