"""`init`, `check`, `config`."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path

import click

from sessionwatch.cli.options import folder_option, with_scope, with_settings
from sessionwatch.config.settings import config_file, load_settings
from sessionwatch.config.themes import load_themes
from sessionwatch.config.values import ANY_PROTOCOL, LANGUAGES, RULE_FILES, Settings, say
from sessionwatch.model.actions import FileChoice
from sessionwatch.model.gauges import GaugeName, Threshold
from sessionwatch.model.text import Message, Problem, Refusal, clean, msg
from sessionwatch.monitor.monitor import branch_problems
from sessionwatch.monitor.project import ProjectReader
from sessionwatch.system.git import read_worktree
from sessionwatch.tasks.files.project import Project, ReadingContext
from sessionwatch.tasks.locate import Scope, find_project
from sessionwatch.tasks.protocols import generic, session_protocol, track_session
from sessionwatch.tasks.protocols.base import ProgressProtocol
from sessionwatch.tasks.reader import PROTOCOLS, choose_protocol
from sessionwatch.tasks.scaffold import FIRST_MILESTONE, Answers, archive, finished_session, write_files

# SEAM `sessionwatch init`.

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
def init_command(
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


def _usual(root: Path) -> ProgressProtocol:
    project = Project(root)
    project.context = ReadingContext(every_agents_rules=_AGENTS)
    found = choose_protocol(project, FileChoice())
    return session_protocol.PROTOCOL if found is generic.PROTOCOL else found


# SEAM `sessionwatch check`.


@click.command("check")
@with_scope(pane=False)
@with_settings()
def check_command(scope: Scope, settings: Settings) -> None:
    """Report problems in the progress files; exit 1 if there are any."""
    project = ProjectReader(scope.project(), scope.files, settings)
    progress = project.read(time.time())
    worktree = read_worktree(project.root) if progress.plan and progress.plan.branch else None
    for notice in (notice for document in progress.documents for notice in document.notices):
        click.echo(_line(notice, settings))
    report(
        [*project.own_settings.problems, *progress.problems, *branch_problems(progress, worktree)], settings
    )


def report(problems: list[Problem], settings: Settings, *, err: bool = False) -> None:
    for problem in problems:
        click.echo(_line(problem, settings), err=err)
    if problems:
        raise Refusal(msg("{count} problems", count=len(problems)) if problems[1:] else msg("1 problem"))


def _line(problem: Problem, settings: Settings) -> str:
    return f"{clean(problem.file)}:{problem.line}: {say(problem.message, settings.language)}"


# SEAM `sessionwatch config`.

_REMARKS = {"max_steps": "  # once it is in your config, it also ends a run that is making progress"}


@click.command("config")
@with_scope(pane=False)
@with_settings()
def config_command(scope: Scope, settings: Settings) -> None:
    """Print the config file's path and the settings in force, as TOML."""
    themes, project = load_themes(settings), ProjectReader(scope.project(), scope.files, settings)
    thresholds = project.thresholds(project.read(time.time()))
    click.echo(f"# {clean(str(config_file()))}{'' if config_file().exists() else ' (not there yet)'}")
    if project.settings_file.exists():
        click.echo(f"# {clean(str(project.settings_file))}")
    for title, values in _tables(settings._replace(theme=themes.chosen), thresholds):
        if title:
            click.echo(f"\n[{title}]")
        for key, value in values.items():
            click.echo(f"{key} = {_toml(value)}{_REMARKS.get(key, '')}")
    report([*settings.problems, *themes.problems, *project.own_settings.problems], settings, err=True)


def _toml(value: object) -> str:
    return json.dumps("" if value is None else value, ensure_ascii=False)


def _tables(
    settings: Settings, thresholds: Mapping[GaugeName, Threshold]
) -> Iterator[tuple[str, dict[str, object]]]:
    look = {"theme": settings.theme, "language": settings.language, "ascii": settings.ascii}
    yield "", {**look, "channel": "keys" if settings.keys_only else "auto"}
    for name, threshold in thresholds.items():
        yield f"thresholds.{name}", {"yellow": threshold.yellow, "red": threshold.red}
    yield "alerts", {**settings.alerts._asdict(), "events": sorted(settings.alerts.events)}
    autopilot = settings.autopilot._asdict()
    checks = autopilot.pop("project_checks")
    yield "autopilot", {"max_steps": settings.max_steps, **autopilot}
    for folder, check in checks.items():
        yield f"projects.{_toml(folder)}", {"check": check}
    yield "keys", {action.value: key for action, key in settings.keys.items()}
    for protocol in dict.fromkeys(protocol for protocol, _ in settings.wording):
        words: dict[str, object] = {
            action: it for (scope, action), it in settings.wording.items() if scope == protocol
        }
        yield "wording" if protocol == ANY_PROTOCOL else f"wording.{protocol}", words
