"""`make fuzz [TARGETS="checklist header records transcript payload prompt"]`: atheris on our own readers.

An input that raises, or takes over two seconds, is written to .cache/fuzz. Make it a small test.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["sessionwatch"]):
    from sessionwatch.agents.claude.digest import ClaudeDigest
    from sessionwatch.agents.claude.readings import context_reading, window_reading
    from sessionwatch.agents.codex.digest import CodexDigest
    from sessionwatch.agents.registry import DRIVERS
    from sessionwatch.bridge.record import updated
    from sessionwatch.bridge.statusline import default_line
    from sessionwatch.model.agent import Conversation
    from sessionwatch.model.decoding import mask_secrets
    from sessionwatch.model.tasks import walk
    from sessionwatch.model.text import clean_block
    from sessionwatch.state import table
    from sessionwatch.system.files import parse
    from sessionwatch.tasks.files.project import Project, parse_thresholds
    from sessionwatch.tasks.files.source import Source
    from sessionwatch.tasks.markdown.data import read_header
    from sessionwatch.tasks.protocols.track_file import parse_session
    from sessionwatch.tasks.workflows import beads, data_lists, folder_lists
    from sessionwatch.tasks.workflows.markdown import parse_plan, parse_todo

from benchmarks import loads

CHECKOUT = Path(__file__).resolve().parent.parent
SECONDS = os.environ.get("FUZZ_SECONDS", "180")
NOW = 1.8e9
RECORD_FILES = (
    ("prd.json", data_lists.read_ralph),
    ("tasks.json", data_lists.read_task_master),
    ("issues.jsonl", beads.read_beads),
    ("sprint-status.yaml", data_lists.read_bmad),
    ("a.plan.md", data_lists.read_cursor),
    ("task-1 - A.md", folder_lists.read_backlog),
)


def stretched(data: bytes) -> str:
    """Now and then a piece is repeated thousands of times, which is what finds a slow pattern."""
    text = data.decode(errors="replace")
    if len(data) < 4 or data[-1] != 0xFF:
        return text
    start = (data[-2] + 256 * data[-3]) % len(text)
    return text[:start] + text[start : start + 1 + data[-4] % 4].replace("\n", " ") * 10_000 + text[start:]


def checklist(data: bytes) -> None:
    source = Source(
        "TODO.md", Path("TODO.md"), 0, mask_secrets(clean_block(stretched(data).replace("\r", "\n")))[0]
    )
    total, done, _ = parse_todo(source, None).document.tally
    assert 0 <= done <= total
    for parser in (parse_plan, parse_session, parse_thresholds):
        parser(source)


def header(data: bytes) -> None:
    found = read_header(clean_block("---\nkey: " + stretched(data)).split("\n"))
    assert all(isinstance(value, str) and "\x1b" not in value for value in found.values.values())


def records(data: bytes) -> None:
    """The first byte chooses the format. A reading catches a reader's fault, so the readers are called."""
    place, reader = RECORD_FILES[data[0] % len(RECORD_FILES)] if data else RECORD_FILES[0]
    with tempfile.TemporaryDirectory() as root:
        path = Path(root, place)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(stretched(data[1:]))
        parsed = reader(Project(Path(root)), path.parent if reader is folder_lists.read_backlog else path)
    for task in walk(parsed.document.tasks if parsed and parsed.document else ()):
        assert task.label == clean_block(task.label)


def transcript(data: bytes) -> None:
    for digest in (ClaudeDigest(), CodexDigest()):
        for position, line in enumerate(data.split(b"\n")):
            digest.add(parse(line), position)
        assert digest.conversation().worked(0, NOW) >= 0


def payload(data: bytes) -> None:
    given = {**parse(data), "session_id": "one"}
    record = updated(updated({}, given, NOW), given, NOW + 1)
    assert default_line(given, NOW).isprintable()
    for reading in (context_reading(record, Conversation()), window_reading(table(record.get("5h")))):
        assert reading is None or reading.percent is None or 0 <= reading.percent <= 100


def prompt(data: bytes) -> None:
    screen = stretched(data)
    for driver in DRIVERS.values():
        assert driver.read_prompt(screen) is None or any(sign in screen for sign in ("──", "\x1b", "›", "»"))


def seeds() -> dict[object, list[bytes]]:
    cases = [file.read_bytes() for file in (CHECKOUT / "tests/cases").rglob("*.md")]
    usage = {"last_token_usage": {"total_tokens": 9}, "model_context_window": 258_400}
    limits = {"primary": {"window_minutes": 300, "used_percent": 5}}
    count = {"type": "event_msg", "payload": {"type": "token_count", "info": usage, "rate_limits": limits}}
    lines = [*(loads.transcript_line(number, NOW) for number in (0, 1, 19)), json.dumps(count)]
    return {
        checklist: cases,
        header: [b"a\nb: [1, {c: &x d}]\n<<: *x\n---\n", b'"\\e"\nwhen: 2026-13-45\n---\n'],
        records: [
            bytes([index]) + file.read_bytes()
            for index, name in enumerate(
                ("prd.json", "tasks.json", "*.jsonl", "*.yaml", "*.plan.md", "task-*.md")
            )
            for file in (CHECKOUT / "tests/cases").rglob(name)
        ],
        transcript: [line.encode() for line in lines],
        payload: [json.dumps(loads.payload("one", Path("p"), Path("t"), 40)).encode()],
        prompt: [
            f"──\n{mark}\x1b[7mr\x1b[0;2mun\n  more\n──\n ❯ 1. Yes".encode() for mark in ("❯\xa0", "› ")
        ],
    }


def main() -> None:
    targets = {target.__name__: (target, inputs) for target, inputs in seeds().items()}
    names = sys.argv[1:] or list(targets)
    if len(names) > 1:  # libFuzzer ends the process, so each target gets its own
        sys.exit(
            max(subprocess.run([sys.executable, "-m", "benchmarks.fuzz", it]).returncode for it in names)
        )
    target, inputs = targets[names[0]]
    corpus = CHECKOUT / ".cache/fuzz" / names[0]
    corpus.mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(inputs):
        (corpus / f"seed-{number}").write_bytes(content)
    options = [f"-max_total_time={SECONDS}", "-timeout=2", "-max_len=2000", f"-artifact_prefix={corpus}-"]
    atheris.Setup([sys.argv[0], str(corpus), *options, "-verbosity=0", "-print_final_stats=1"], target)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
