"""A small project for each workflow. The counts are model-labelled."""

import csv
import os

import pytest

from sessionwatch.tasks.workflows.table import WORKFLOWS
from tests.support.projects import CASES

ROWS = list(csv.DictReader((CASES / "workflows/EXPECTED.tsv").read_text().splitlines(), delimiter="\t"))
CURRENT = {
    "headings-as-tasks": "Roof",
    "phase-status-in-progress": "Oil the hinges",
    "taskmaster-json": "Felt",
    "ralph-stories-status": "Walls",
    "ralph-agents-tasks": "Walls",
    "kiro-optional-not-next": "2.1",
    "backlog-last-status": "Roof",
    "beads-defer-until": "Roof",
    "beads-gate": "Roof",
    "beads-pinned-flag": "Roof",
    "bmad-awaiting-operator": "1.3",
    "bmad-ready-first": "1.3",
    "openspec-dash": "1.2",
}
FAULTS = {"fence-left-open": [5], "fence-stray": [5]}
"""The lines that are reported."""


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["case"])
def test_counts_however_the_files_were_saved(project, row):
    project.copy_case(f"workflows/{row['case']}")
    texts = {path: path.read_text() for path in sorted(project.root.rglob("*")) if path.is_file()}
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        for age, (path, text) in enumerate(texts.items()):
            path.write_text(text, encoding, newline="\n" if encoding == "utf-8" else "\r\n")
            os.utime(path, (1e9 + age,) * 2)
        progress = project.read()
        document = getattr(progress, row["pane"])
        assert document.tally[:2] == (int(row["total"]), int(row["done"]))
        assert progress.work is document
        assert [problem.line for problem in progress.problems] == FAULTS.get(row["case"], [])
        assert document.is_complete is (row["total"] == row["done"])
        assert row["case"] not in CURRENT or CURRENT[row["case"]] in document.current.label


def test_the_manual_lists_every_place():
    manual = (CASES.parents[1] / "docs/protocols.md").read_text()
    assert [place for workflow in WORKFLOWS for place in workflow.places if f"`{place}`" not in manual] == []
