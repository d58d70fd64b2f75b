"""The sample projects, as they are and as other editors would save them."""

import csv
from pathlib import Path

import pytest

ROWS = list(
    csv.DictReader(
        (Path(__file__).parents[1] / "cases/EXPECTED.tsv").read_text().splitlines(), delimiter="\t"
    )
)
SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "trailing-spaces": lambda text: text.replace("\n", "  \t\n").encode(),
    "no-last-newline": lambda text: text.rstrip("\n").encode(),
    "utf-16-le": lambda text: ("\ufeff" + text).encode("utf-16-le"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "gbk": lambda text: text.encode("gb18030"),
}


def meaning(progress):
    """Apart from the section that names the encoding."""
    documents = [
        (each.tasks, each.sections[bool(each.notices) :], each.needs_you, each.next_step)
        for each in progress.documents
    ]
    return (
        progress.protocol,
        documents,
        progress.thresholds,
        progress.has_rules_section,
        len(progress.problems),
    )


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['case']}-{row['pane']}")
def test_counts(project, row):
    project.copy_case(row["case"])
    progress = project.read()
    hours = float(row["hours_left"]) if row["hours_left"] else None
    assert progress.protocol == row["protocol"]
    assert getattr(progress, row["pane"]).tally == (int(row["total"]), int(row["done"]), hours)


@pytest.mark.parametrize("case", sorted({row["case"] for row in ROWS}))
def test_encodings_line_endings_and_letter_case_change_nothing(project, case):
    project.copy_case(case)
    expected = meaning(project.read())
    texts = {path: path.read_text("utf-8-sig") for path in project.root.rglob("*.md")}
    for name, save in SAVED_AS.items():
        if (case, name) == ("literal-text", "gbk"):
            continue  # so short a text with control characters has no likely encoding
        for path, text in texts.items():
            path.write_bytes(save(text))
        assert meaning(project.read()) == expected, name
    for path in sorted(project.root.rglob("*"), reverse=True):
        path.rename(path.with_name(path.name.swapcase()))
    assert meaning(project.read()) == expected


@pytest.mark.parametrize("case", ["blog", "track", "memory", "table", "headings", "slips"])
def test_a_healthy_project_has_no_problems(project, case):
    project.copy_case(case)
    assert project.problems() == []


def test_markup_stays_and_escapes_go(project):
    project.copy_case("literal-text")
    todo = project.read().todo
    assert [task.title for task in todo.tasks[:4]] == [
        "Close with [/] and [bold]this[/bold]",
        "Edit app/[id]/page.tsx",
        "[@click=app.quit]Not a link[/]",
        "Pasted from a log: red",
    ]
    assert "\x1b" not in todo.text
