import re
from pathlib import Path

import click

from sessionwatch.cli.root import command as root
from sessionwatch.config.settings import config_file, load_project_settings, load_settings
from sessionwatch.model.actions import ACTIONS, Kind
from tests.support.projects import write

CHECKOUT = Path(__file__).parent.parent
WHILE_BUSY = {Kind.SENDS_NOW: "goes at once", Kind.SENDS_WHEN_IDLE: "waits"}


def key_table():
    rows = [
        f"| `{spec.key}` | {action} | {spec.description}{'; asks first' * spec.asks_first} "
        f"| {WHILE_BUSY.get(spec.kind, '')} |"
        for action, spec in ACTIONS.items()
        if spec.key
    ]
    return "\n".join(["| Key | Action | Does | While the agent is busy |", "|---|---|---|---|", *rows])


def test_the_key_list_is_the_action_table():
    assert key_table() in (CHECKOUT / "docs/usage.md").read_text(), f"paste this:\n{key_table()}"


def test_the_config_examples_are_valid(tmp_path):
    user, project, _ = re.findall(
        r"```toml\n(.*?)```", (CHECKOUT / "docs/configuration.md").read_text(), re.DOTALL
    )
    write(config_file(), user)
    write(tmp_path / ".sessionwatch.toml", project)
    assert load_settings().problems == load_project_settings(tmp_path).problems == ()


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_anchor_is_a_heading():
    pages = [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")]
    links = [(page, *it) for page in pages for it in re.findall(r"\]\(([\w./-]*)#([^)]+)", page.read_text())]
    assert [it for it in links if it[2] not in anchors(it[0].parent / it[1] if it[1] else it[0])] == []


def test_every_link_leads_somewhere():
    pages = [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")]
    links = [page.parent / link for page in pages for link in re.findall(r"\]\(([^)#]+)", page.read_text())]
    assert [link for link in links if not link.exists() and "https:" not in link.parts] == []


def options_of(command):
    yield from (option for it in command.params for option in it.opts if option.startswith("--"))
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield name
            yield from options_of(command.get_command(context, name))


def test_every_command_and_flag_is_documented():
    manual = "\n".join(page.read_text() for page in CHECKOUT.glob("docs/*.md"))
    code = " ".join(re.findall(r"```.*?```|`[^`]*`", manual, re.DOTALL))
    assert set(options_of(root)) - set(re.findall(r"[\w-]+", code)) == set()


def test_every_module_that_the_architecture_names_exists():
    names = re.findall(r"`([\w/]+\.py)`", (CHECKOUT / "docs/architecture.md").read_text())
    places = (CHECKOUT, CHECKOUT / "sessionwatch")
    assert [name for name in names if not any((it / name).exists() for it in places)] == []
