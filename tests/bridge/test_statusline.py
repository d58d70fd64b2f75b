import json
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from sessionwatch import state as store
from sessionwatch.bridge.record import record_path
from sessionwatch.bridge.statusline import default_line
from tests.support.claude import Conversation, look
from tests.support.projects import write
from tests.support.terminal import BIN, wait

PROGRAM = str(BIN / "sessionwatch-statusline")


def run(stdin, *arguments, **options):
    raw = stdin if isinstance(stdin, bytes) else json.dumps(stdin).encode()
    return subprocess.run([PROGRAM, *arguments], input=raw, capture_output=True, timeout=20, **options)


def test_the_default_line(blog):
    payload = Conversation(blog).payload(12, 22, 9)
    usage = {"input_tokens": 2158, "cache_read_input_tokens": 6142, "output_tokens": 1200}
    payload["context_window"]["current_usage"] = usage
    assert run(payload).stdout == b"[Claude Sonnet 4.6 ctx:12% tok:8.3k+1.2k cache:74% 5h:22% 7d:9%]\n"


def test_the_default_line_shows_no_ended_or_impossible_number(blog):
    payload = Conversation(blog).payload(0, 97, 1776950400, resets_in=-600)
    assert default_line(payload, time.time()) == "[Claude Sonnet 4.6 ctx:-- 5h:-- 7d:--]"


ODD = [
    b"",
    b"{",
    b"[]",
    b"\xff\xfe",
    b"[" * 200_000,
    b'{"session_id": 5}',
    b'{"session_id": "a\\u0000/../b"}',
]


@pytest.mark.parametrize(
    "stdin", [*ODD, b'{"session_id": "a", "x": "%s"}' % (b"y" * 300_000)], ids=lambda raw: str(raw[:12])
)
def test_the_users_line_gets_the_same_bytes_whatever_they_are(stdin):
    wrapped, plain = run(stdin, "--wrap", "cat; exit 3"), run(stdin)
    assert (wrapped.stdout, wrapped.stderr, wrapped.returncode) == (stdin, b"", 3)
    assert (plain.stdout, plain.stderr, plain.returncode) == (b"[Claude ctx:--]\n", b"", 0)


def test_a_line_that_ignores_its_input_or_closes_a_pipe_is_unharmed():
    result = run(b"x" * 300_000, "--wrap", "yes | head -n 1")
    assert (result.stdout, result.stderr) == (b"y\n", b"")


def test_the_record_is_private_and_written_before_the_users_line_runs(blog):
    result = run(Conversation(blog).payload(40), "--wrap", f"cat '{record_path('one')}'")
    assert json.loads(result.stdout)["ctx"]["percent"] == 40
    assert os.stat(record_path("one")).st_mode & 0o077 == os.stat(store.state_root()).st_mode & 0o077 == 0


def test_a_state_folder_that_cannot_be_made_breaks_nothing(blog, home):
    write(home / ".local/state", "a file in the way")
    assert run(Conversation(blog).payload(), "--wrap", "echo mine").stdout == b"mine\n"
    assert look(blog).ctx.band == "unknown"


def test_a_full_disk_keeps_the_last_record(blog):
    conversation = Conversation(blog).report(40)
    command = ["sh", "-c", f"trap '' XFSZ; ulimit -f 0; exec '{PROGRAM}' --wrap 'echo mine'"]
    result = subprocess.run(
        command, input=json.dumps(conversation.payload(60)), text=True, capture_output=True
    )
    assert (result.stdout, result.stderr) == ("mine\n", "")
    assert look(blog).ctx.reading.percent == 40
    assert os.listdir(store.state_folder("readings")) == ["one.json"]


def test_killed_at_any_moment_it_leaves_a_whole_record(blog):
    conversation, chance = Conversation(blog).report(1), random.Random(0)
    payloads = [conversation.payload(percent) for percent in (2, 3)]
    script = f"""
from sessionwatch.bridge.record import record_payload
print()
while True:
    for payload in {payloads}:
        record_payload(payload, 1.8e9)
"""
    for _ in range(15):
        with subprocess.Popen([sys.executable, "-uc", script], stdout=subprocess.PIPE) as writer:
            writer.stdout.readline()
            for _ in range(chance.randrange(50)):
                assert store.load(record_path("one"))["ctx"]["percent"] in (1, 2, 3)
            writer.send_signal(signal.SIGKILL)
        assert look(blog).ctx.reading.percent in (1, 2, 3)


def test_twenty_conversations_write_at_once(blog):
    writers = [
        subprocess.Popen([PROGRAM], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) for _ in range(20)
    ]
    for number, writer in enumerate(writers, 1):
        writer.stdin.write(json.dumps(Conversation(blog, f"c{number}").payload(number, 50)).encode())
    for writer in writers:
        writer.stdin.close()
    wait(lambda: all(writer.poll() == 0 for writer in writers))
    assert [store.load(record_path(f"c{n}"))["ctx"]["percent"] for n in range(1, 21)] == list(range(1, 21))


@pytest.mark.parametrize(
    "content", ['{"format": 1, "ctx": {"perc', '{"format": 2, "ctx": 5}', '{"format": 1, "ctx": []}']
)
def test_a_torn_or_foreign_record_is_unknown_until_the_next_reading(blog, content):
    write(Path(record_path("one")), content)
    conversation = Conversation(blog).run()
    assert look(blog).ctx.band == "unknown"
    conversation.report(30)
    assert look(blog).ctx.reading.percent == 30


def test_a_newer_releases_folder_is_left_alone(blog):
    newer = write(Path(store.state_root(), "v2/readings/one.json"), "theirs")
    Conversation(blog).report(30)
    assert newer.read_text() == "theirs"


def test_old_records_are_pruned(blog, monkeypatch):
    monkeypatch.setattr(store, "MAX_FILES", 3)
    for number in range(8):
        Conversation(blog, f"c{number}").report()
        os.utime(record_path(f"c{number}"), (time.time() - 100 + number,) * 2)
    assert sorted(os.listdir(store.state_folder("readings"))) == ["c4.json", "c5.json", "c6.json", "c7.json"]
