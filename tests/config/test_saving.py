import os

import pytest

from sessionwatch.config.saving import save_project_check, save_record_turns
from sessionwatch.config.settings import config_file, load_settings
from sessionwatch.model.text import Refusal
from tests.support.projects import write

MINE = '# 我的设置\ntheme = "light"   # by day\n\n[autopilot]\ncheck = "make"\n# the end\n'


def check_for(project):
    settings = load_settings()
    assert [it for it in settings.problems if "is read as gb18030" not in str(it.message)] == []
    return settings.autopilot.check_for(project)


@pytest.mark.parametrize("check", ["make test", "sh -c \"a\\b 'c'\" # 测试"])
def test_the_first_check_makes_the_file(tmp_path, check):
    project = tmp_path / 'my "blog".v2'
    save_project_check(project, check)
    assert (check_for(project), check_for(tmp_path)) == (check, None)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_the_rest_of_the_file_keeps_its_bytes(tmp_path, encoding, newline):
    before = MINE.replace("\n", newline).encode(encoding)
    write(config_file(), "").write_bytes(before)
    save_project_check(tmp_path, "one")
    save_project_check(tmp_path, "two")
    added = f'\n[projects."{tmp_path}"]\ncheck = "two"\n'
    assert config_file().read_bytes() == (MINE + added).replace("\n", newline).encode(encoding)
    assert (check_for(tmp_path), check_for(tmp_path / "other")) == ("two", "make")


@pytest.mark.parametrize(
    "text",
    [
        'projects = { "/a" = { check = "a" } }',
        '[projects."/a"]\ncheck = "a"\n[alerts]\nbell = false\n[projects."/b"]\ncheck = "b"',
        '[projects]\n"/a".check = "a"',
    ],
)
def test_other_projects_stay_however_they_are_written(tmp_path, text):
    write(config_file(), text)
    before = load_settings()
    save_project_check(tmp_path, "mine")
    assert (check_for(tmp_path), load_settings()._replace(autopilot=before.autopilot)) == ("mine", before)
    assert load_settings().autopilot.project_checks["/a"] == "a"


def test_a_table_that_names_the_project_another_way_is_the_one_changed(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    write(config_file(), '[projects."~/blog/"]\ncheck = "old"  # slow\n')
    assert check_for(tmp_path / "blog") == "old"
    save_project_check(tmp_path / "blog", "new")
    assert config_file().read_text() == '[projects."~/blog/"]\ncheck = "new"  # slow\n'


def test_an_empty_check_turns_the_general_one_off_for_that_project(tmp_path):
    write(config_file(), MINE)
    save_project_check(tmp_path, "")
    assert check_for(tmp_path) is None


def test_a_symlink_and_the_mode_stay(tmp_path):
    target = write(tmp_path / "dotfiles/config.toml", MINE)
    target.chmod(0o640)
    config_file().parent.mkdir(parents=True, exist_ok=True)
    config_file().symlink_to(target)
    save_project_check(tmp_path, "one")
    assert (config_file().is_symlink(), target.stat().st_mode & 0o777) == (True, 0o640)
    assert 'check = "one"' in target.read_text()


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"ascii = true\ntheme = dark\n", "config.toml:2: cannot be read"),
        ("# 设置 ✓\n# ".encode() + b"\x81\xff\n", "not valid"),
        (b"projects = 3\n", "not a plain table"),
        (b'projects."/a".check = "a"\nascii = true', "not a plain table"),
        (b"#" * 65_530, "64 kB"),
        ("# café crème brûlée\n".encode("cp1252"), "encoding"),
    ],
    ids=["not TOML", "damaged", "no table", "would swallow a key", "full", "narrow encoding"],
)
def test_a_file_that_cannot_take_it_is_left_alone(tmp_path, content, reason):
    write(config_file(), "").write_bytes(content)
    with pytest.raises(Refusal, match=reason):
        save_project_check(tmp_path, "make 测试")
    assert config_file().read_bytes() == content


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write any file")
def test_a_read_only_file_is_left_alone(tmp_path):
    write(config_file(), MINE).chmod(0o444)
    with pytest.raises(Refusal, match="Permission denied"):
        save_project_check(tmp_path, "one")
    assert config_file().read_text() == MINE


@pytest.mark.parametrize("before", ["", "# mine\n[alerts]\nbell = false\n", "record_turns = false\n"])
def test_the_answer_about_turns_is_saved_above_any_table(before):
    write(config_file(), before)
    save_record_turns(True)
    settings = load_settings()
    assert (settings.record_turns, settings.problems, settings.alerts.bell) == (
        True,
        (),
        "bell" not in before,
    )
