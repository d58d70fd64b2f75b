import os
import subprocess
import sys

import psutil
import pytest

from sessionwatch.system.commands import KEPT_BYTES, UserCommand
from sessionwatch.system.desktop import Awake
from tests.support.terminal import wait


@pytest.mark.parametrize(("command", "status"), [("true", 0), ("exit 3", 3), ("kill -9 $$", 137)])
def test_the_status_is_the_shell_s(tmp_path, command, status):
    running = UserCommand(command, tmp_path, 60)
    wait(running.poll)
    assert running.status == status


def test_it_gets_its_input_in_its_folder_and_prints_nothing(tmp_path, capfd):
    assert UserCommand("tee got; echo oops >&2", tmp_path, 60, b"x" * 1_000_000).wait() == 0
    assert ((tmp_path / "got").stat().st_size, *capfd.readouterr()) == (1_000_000, "", "")


def test_a_missing_folder_is_a_failure(tmp_path):
    assert UserCommand("true", tmp_path / "gone", 60).wait() == 127


def test_a_timeout_also_ends_a_child_that_ignores_the_request(tmp_path):
    running = UserCommand("trap '' TERM; sleep 600 & echo $! > new; mv new pid; wait", tmp_path, 0)
    wait((tmp_path / "pid").exists)
    child = psutil.Process(int((tmp_path / "pid").read_text()))
    assert (running.poll(), running.status) == (True, None)
    wait(lambda: has_ended(child))


def test_it_does_not_outlive_a_process_that_is_killed(tmp_path):
    command = "trap '' TERM; sleep 600 & echo $$ $! > new; mv new pids; wait"
    program = f"from {UserCommand.__module__} import *; UserCommand({command!r}, '.', 600).wait()"
    with subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path) as run:
        wait((tmp_path / "pids").exists)
        started = [psutil.Process(int(pid)) for pid in (tmp_path / "pids").read_text().split()]
        run.kill()
    wait(lambda: all(map(has_ended, started)))


def test_what_a_finished_command_left_running_stays(tmp_path):
    assert UserCommand("sleep 600 & echo $$ $! > pids", tmp_path, 60).wait() == 0
    group, left = map(int, (tmp_path / "pids").read_text().split())
    wait(lambda: [it.pid for it in psutil.process_iter() if is_alive_in(group, it)] == [left])
    psutil.Process(left).kill()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def is_alive_in(group, process):
    try:
        return os.getpgid(process.pid) == group and not has_ended(process)
    except OSError:
        return False


@pytest.mark.parametrize("can", [True, False])
def test_staying_awake_says_whether_it_worked_and_prints_nothing(monkeypatch, capfd, can):
    monkeypatch.setenv("WAKEPY_FAKE_SUCCESS" if can else "WAKEPY_FORCE_FAILURE", "1")
    monkeypatch.delenv("DBUS_SESSION_BUS_ADDRESS", raising=False)
    monkeypatch.setattr("sessionwatch.system.desktop.ANSWERS_WITHIN", 60)
    awake = Awake()
    assert awake.begin() is can
    awake.end()
    assert capfd.readouterr() == ("", "")


def test_the_end_of_its_output_is_kept_however_much_there_is(tmp_path):
    command = UserCommand("seq 500000; echo oops >&2; exit 2", tmp_path, 60, keeps_output=True)
    assert command.wait() == 2
    first, *_, before_last, last = command.output().splitlines()
    assert (len(first), before_last, last, len(command.output()) <= KEPT_BYTES) == (6, "500000", "oops", True)
