import json
import subprocess
from pathlib import Path

from sessionwatch.journal.file import log_file
from sessionwatch.journal.turns import UserTurn
from tests.support.journals import Night, RecordedRun
from tests.support.projects import cli, write
from tests.support.terminal import SESSIONWATCH


def test_the_released_log_comes_before_the_journal(blog):
    write(Path(log_file(blog) + ".1"), "2026-01-01 09:00:00 save {delivered}\ntorn\n")
    write(Path(log_file(blog)), "2026-01-02 09:00:00 保存\x1b[2J\n")
    RecordedRun(blog).add("check", "check passed", status=0)
    assert cli("log", "-C", blog).stdout.splitlines() == [
        "2026-01-01 09:00:00  save {delivered}",
        "2026-01-02 09:00:00  保存",
        "2027-01-15 22:00:00 claude:1  check passed",
    ]
    *_, last = map(json.loads, cli("log", "--json", "--lang", "zh", "-C", blog).stdout.splitlines())
    assert (last["kind"], last["text"], last["values"]) == (
        "check",
        "检查通过",
        {"status": 0, "run": "run-1"},
    )


def test_an_empty_journal_says_so_but_not_to_a_script(blog):
    assert "Nothing has been recorded" in cli("log", "-C", blog).stderr
    assert cli("log", "--json", "-C", blog).output == ""


def test_following_misses_nothing_when_the_file_is_renewed(blog, monkeypatch):
    run = RecordedRun(blog).add("notice", "zero")
    with subprocess.Popen([SESSIONWATCH, "log", "--follow", "-C", blog], stdout=subprocess.PIPE) as log:
        try:
            assert log.stdout.readline().endswith(b"zero\n")
            run.add("notice", "one")
            monkeypatch.setattr("sessionwatch.journal.file.MAX_BYTES", 1)
            run.add("notice", "two")
            assert [log.stdout.readline().split()[-1] for _ in range(2)] == [b"one", b"two"]
        finally:
            log.terminate()


def test_inside_tmux_it_is_the_journal_of_the_agent_in_this_window(blog, tmux):
    RecordedRun(blog).add("run-started").add("run-ended", "every task is done", reason="complete")
    agent = tmux.agent(blog)  # the commands run in the home folder
    assert "autopilot off: every task is done" in agent.call("log").stdout
    assert "every task is done" in agent.call("report").stdout


def test_bookkeeping_is_only_in_the_json(blog):
    Night(blog).change(None, "mine.py").write(
        UserTurn(1, 0, "Fix it", is_under_way=True), text="a turn began"
    )
    lines, objects = (cli("log", *flags, "-C", blog).stdout.splitlines() for flags in ((), ("--json",)))
    assert len(objects) - len(lines) == 2
