"""`sessionwatch init`."""

import re
from datetime import datetime
from pathlib import Path

import click

from sessionwatch.agents.rule_files import RULE_FILES
from sessionwatch.cli.options import folder_option
from sessionwatch.config.language import LANGUAGES, say
from sessionwatch.config.settings import load_settings
from sessionwatch.core.choice import FileChoice
from sessionwatch.core.message import Message, Refusal, msg
from sessionwatch.protocols.context import ReadingContext
from sessionwatch.protocols.files.project import Project
from sessionwatch.protocols.formats import generic, session_protocol, track_session
from sessionwatch.protocols.formats.protocol import Protocol
from sessionwatch.protocols.formats.table import PROTOCOLS
from sessionwatch.protocols.formats.track_session.archive import archive, finished_session
from sessionwatch.protocols.locate import find_project
from sessionwatch.protocols.reader import choose_protocol
from sessionwatch.protocols.scaffold import FIRST_MILESTONE, Answers, write_files

_STYLES = click.Choice(list(FIRST_MILESTONE), case_sensitive=False)
_YES_OR_NO = click.Choice(["y", "n"], case_sensitive=False)
_AGENTS = tuple(RULE_FILES.values())


@click.command("init")
@folder_option
@click.option(
    "--protocol",
    "protocol_name",
    type=click.Choice(list(PROTOCOLS)),
    help="Default: the one that the project uses, else session-protocol.",
)
@click.option("--lang", type=click.Choice(LANGUAGES), help="The files' language. Default: the config's.")
@click.option("--name", help="The project's name. Default: its folder's.")
@click.option("--description", help="The project in one sentence.")
@click.option("--milestones", type=_STYLES, metavar="M|H", help="Stages (M0, M1) or features (H1, H2).")
@click.option(
    "--constraint", "constraints", multiple=True, help="A rule that the agent must keep. Repeatable."
)
@click.option(
    "--no-rules", is_flag=True, help="Leave out the rules by which the agent saves and resumes unasked."
)
@click.option(
    "--archive", "archives", is_flag=True, help="First put a finished or paused SESSION_PROGRESS.md aside."
)
@click.option("-y", "--yes", is_flag=True, help="Ask nothing; take the defaults.")
def command(
    folder: Path | None,
    protocol_name: str | None,
    lang: str | None,
    name: str | None,
    description: str | None,
    milestones: str | None,
    constraints: tuple[str, ...],
    no_rules: bool,
    archives: bool,
    yes: bool,
) -> None:
    """Write a protocol's progress files. Overwrites nothing."""
    root = folder.absolute() if folder else find_project(Path.cwd())
    language = lang or load_settings().language
    protocol = (
        PROTOCOLS[protocol_name] if protocol_name else track_session.PROTOCOL if archives else _usual(root)
    )

    def ask(question: Message, default: str = "", choices: click.Choice[str] | None = None) -> str:
        if yes:
            return default
        try:
            return str(
                click.prompt(say(question, language), default, type=choices, show_default=bool(default))
            )
        except click.Abort:
            click.echo()
            raise Refusal(msg("No answer, so nothing was written; --yes takes the defaults")) from None

    def agrees(question: Message) -> bool:
        return yes or ask(question, "n", _YES_OR_NO) == "y"

    finished = finished_session(root, agrees) if archives else None
    click.echo(say(msg("Setting up {protocol} in {folder}", protocol=protocol.name, folder=root), language))
    name = name or ask(msg("Project name"), root.resolve().name)
    description = description or ask(msg("Description in one sentence"))
    if protocol is session_protocol.PROTOCOL and not milestones:
        milestones = ask(msg("Milestones: M for stages, H for features"), "M", _STYLES)
    if not constraints:
        listed = re.split("[;；]", ask(msg("Constraints, separated by semicolons")))
        constraints = tuple(each for each in listed if each.strip())
    answers = Answers(name, description, milestones or "M", constraints, language, with_rules=not no_rules)

    for said in archive(root, finished) if finished else ():
        click.echo(say(said, language))
    for said in write_files(root, protocol, answers, datetime.now().astimezone(), _AGENTS):
        click.echo(say(said, language))
    click.echo(say(msg("Next: start your agent here, and run `sessionwatch split` in tmux."), language))


def _usual(root: Path) -> Protocol:
    project = Project(root)
    project.context = ReadingContext(every_agents_rules=_AGENTS)
    found = choose_protocol(project, FileChoice())
    return session_protocol.PROTOCOL if found is generic.PROTOCOL else found
