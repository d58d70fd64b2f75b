"""A night that release 0.3.0 ran with Claude Code, and its two undos. Never edit these files.

T2 was parked half done, T3 broke the check and mended it, and the last task has no id. In the morning the
user undid T1 and then T4. `files.tar.gz` has the restore store, the project before and after those undos,
and what `diff` printed. `index` is the archive's, as that release made it from this journal.
"""

import json
import os
import shutil
import tarfile
from pathlib import Path

import pytest

from sessionwatch.config.values import say
from sessionwatch.journal.archive import OF_A_RUN, index_file, lines_in, run_file
from sessionwatch.journal.entries import EntryKind, JournalEntry, entry_json
from sessionwatch.journal.file import JournalReader, journal_file, project_key
from sessionwatch.reports.report import latest_run
from sessionwatch.restore.repository import folder_for
from sessionwatch.state import state_file
from tests.formats.test_second_release import holds
from tests.support.projects import cli, write
from tests.support.worked import files_in, states_in

STORED = Path(__file__).parent / "v1-release-0.3/night"
THEN = json.loads((STORED / "report.json").read_text())


@pytest.fixture
def unpacked(tmp_path):
    with tarfile.open(STORED / "files.tar.gz") as tar:
        tar.extraction_filter = getattr(tarfile, "tar_filter", None)
        tar.extractall(tmp_path / "then")
    return tmp_path / "then"


@pytest.fixture
def project(home, unpacked, tmp_path):
    """As that release left it, but in a folder of today's."""
    project = shutil.copytree(unpacked / "after-undo", tmp_path / "blog").resolve()
    store = shutil.copytree(unpacked / "store", folder_for(project), copy_function=shutil.copy)
    (store / "project").write_bytes(os.fsencode(project))
    journal = (STORED / "journal.jsonl").read_text().replace("/home/user/blog", str(project))
    write(Path(journal_file(project)), journal)
    write(Path(state_file("untold", project_key(project))), (STORED / "untold.json").read_text())
    return project


def report_of(project):
    return json.loads(cli("report", "--json", "-C", project).stdout)


def run(*arguments, project):
    result = cli(*arguments, "-C", project)
    assert result.exit_code == 0, result.output
    return result


def test_the_report_has_all_that_it_had(project):
    now = report_of(project)
    assert {name: now[name] for name in THEN if not holds(now[name], THEN[name])} == {}
    assert [it["id"] for it in now["tasks_done"] if it["repair"]] == ["T3"]


def test_the_report_is_the_same_from_that_releases_archive(project):
    journal, before = journal_file(project), report_of(project)
    write(run_file(journal, THEN["run"]), b"".join(lines_in(journal, OF_A_RUN)).decode())
    write(index_file(journal), (STORED / "index").read_text().replace("/home/user/blog", str(project)))
    write(Path(journal), "")
    assert report_of(project) == before


def test_each_entry_is_written_today_as_it_was_then(project):
    """Searches for bytes find the runs, so even the spaces and the order of the keys count."""
    lines = Path(journal_file(project)).read_text().splitlines()
    entries = JournalReader(project).read()
    assert len(entries) == len(lines)
    for line, entry in zip(lines, entries, strict=True):
        if entry.kind not in (EntryKind.CHANGE, EntryKind.RUN_STARTED):  # these two have gained fields
            values = JournalEntry.of(entry.at, entry.text, entry.record, entry.run).values
            assert json.dumps(entry_json(entry._replace(values=values))) == line


def test_its_messages_can_still_be_taken_apart_and_translated(project):
    report = latest_run(project)
    assert say(report.text, "zh") != say(report.text, "en") == THEN["text"]
    assert "完成：T1 Add one" in run("log", "--lang", "zh", project=project).stdout


@pytest.mark.parametrize("name", ["T1", "T2", "T3", "T4", "5", "run"])
def test_diff_shows_the_same_lines(project, unpacked, name):
    def lines(patch):
        return sorted(it for it in patch.splitlines() if it[:1] in b"+-" and it[1:3] not in (b"++", b"--"))

    patch = run("diff", *[name] * (name != "run"), project=project).stdout_bytes
    assert lines(patch) == lines((unpacked / f"patches/{name}.patch").read_bytes()) != []


def test_its_undos_are_redone_in_turn(project, unpacked):
    run("undo", "--redo", "--yes", project=project)
    assert ((project / "four.py").exists(), (project / "one.py").exists()) == (True, False)
    run("undo", "--redo", "--yes", project=project)
    assert files_in(project) == files_in(unpacked / "morning")
    assert os.access(project / "one.py", os.X_OK)
    assert not any(it["undone"] for it in report_of(project)["tasks_done"])


def test_its_tasks_are_undone_and_brought_back(project, unpacked):
    for name in ("T3", "5"):
        run("undo", name, "--yes", project=project)
    assert (project / "app.py").read_text().split() == [str(it) for it in range(1, 31)]
    assert set(files_in(project)) == {"TODO.md", "app.py", "check.sh", "half.py", "old.txt"}
    assert set(states_in(project).values()) == {"open", "blocked"}
    for _ in range(4):
        run("undo", "--redo", "--yes", project=project)
    assert files_in(project) == files_in(unpacked / "morning")
