import json

import pytest
from click.testing import CliRunner

from sessionwatch.cli import changes as recover_module
from sessionwatch.cli.root import command

TEXT = "## Plan\n- [ ] 登录\n"


@pytest.fixture
def record(home, tmp_path):
    transcript = home / ".claude/projects/shop/one.jsonl"
    transcript.parent.mkdir(parents=True)

    def record(tool, name="SESSION_PROGRESS.md", **given):
        call_id = f"toolu_{transcript.stat().st_size if transcript.exists() else 0}"
        call = {
            "type": "tool_use",
            "id": call_id,
            "name": tool,
            "input": {"file_path": str(tmp_path / name), **given},
        }
        with transcript.open("a") as file:
            for kind, block in (
                ("assistant", call),
                ("user", {"type": "tool_result", "tool_use_id": call_id}),
            ):
                line = {
                    "type": kind,
                    "timestamp": "2026-09-22T10:00:00.000Z",
                    "message": {"content": [block]},
                }
                print(json.dumps(line), file=file)

    return record


def recover(root, *arguments):
    return CliRunner().invoke(command, ["recover", "-C", str(root), *arguments], catch_exceptions=False)


def test_it_restores_the_file(record, tmp_path):
    record("Write", content=TEXT)
    record("Edit", old_string="[ ]", new_string="[x]")
    result = recover(tmp_path)
    assert (result.exit_code, result.stderr) == (0, "")
    assert result.stdout == "Restored SESSION_PROGRESS.md as it was at 2026-09-22 10:00:00\n"
    assert (tmp_path / "SESSION_PROGRESS.md").read_text() == "## Plan\n- [x] 登录\n"


def test_it_restores_a_named_file_and_its_folder(record, tmp_path):
    record("Write", "文档/my plan.md", content=TEXT)
    recover(tmp_path, "--plan", "文档/my plan.md")
    assert (tmp_path / "文档/my plan.md").read_text() == TEXT


def test_it_never_overwrites_but_can_print(record, tmp_path):
    record("Write", content=TEXT)
    (tmp_path / "SESSION_PROGRESS.md").write_text("mine")
    refused = recover(tmp_path)
    assert refused.exit_code == 1 and "never overwritten" in refused.stderr
    assert recover(tmp_path, "--stdout").stdout == TEXT
    assert (tmp_path / "SESSION_PROGRESS.md").read_text() == "mine"


def test_warnings_and_progress_stay_out_of_the_printed_text(record, tmp_path, monkeypatch):
    monkeypatch.setattr(recover_module, "PROGRESS_BAR_BYTES", 1)
    record("Write", content=TEXT)
    record("Edit", old_string="added by sed", new_string="x")
    result = recover(tmp_path, "--stdout")
    assert (result.exit_code, result.stdout) == (0, TEXT)
    assert "Reading transcripts" in result.stderr
    assert "partial: the edit at 2026-09-22 10:00:00 did not apply: added by sed" in result.stderr


def test_with_nothing_to_recover_it_writes_nothing(record, tmp_path):
    assert "no Claude Code transcripts" in recover(tmp_path).stderr
    record("Write", "other.md", content=TEXT)
    result = recover(tmp_path)
    assert result.exit_code == 1 and "No transcript shows" in result.stderr
    assert list(tmp_path.iterdir()) == []
