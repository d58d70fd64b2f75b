"""The commands about a project's own files: `init` writes them, and `check` and `config` look them over."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

import click

from sessionwatch.cli.options import SETTINGS_KEY, echo, folder_option, in_words, with_scope, with_settings
from sessionwatch.config.settings import config_file, load_settings
from sessionwatch.config.values import ANY_PROTOCOL, LANGUAGES, RULE_FILES, Settings
from sessionwatch.model.actions import PROTOCOL_NAMES
from sessionwatch.model.gauges import GaugeName, Threshold
from sessionwatch.model.text import Message, Problem, Refusal, clean, msg
from sessionwatch.tasks.locate import Scope, find_project

_STYLES = click.Choice(["M", "H"], case_sensitive=False)
_YES_OR_NO = click.Choice(["y", "n"], case_sensitive=False)
_GAUGE_ADVICE = {
    "claude": msg("Run `sessionwatch setup` once, so that Claude Code is told when ctx turns red."),
    "codex": msg(
        "Codex is not told its gauges, so save when the monitor advises it. Autopilot does so itself."
    ),
}
_REMARKS = {"max_steps": "  # once it is in your config, it also ends a run that is making progress"}


@click.command("init")
@folder_option
@click.option(
    "--protocol",
    "protocol_name",
    type=click.Choice(PROTOCOL_NAMES),
    help="Default: the one that the project uses, else session-protocol.",
)
@click.option(
    "--agent",
    "agents",
    type=click.Choice(list(RULE_FILES)),
    multiple=True,
    help="Whose rules file to write. Repeatable. Default: claude, and codex if there is an AGENTS.md.",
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
    agents: tuple[str, ...],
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
    from datetime import datetime

    from sessionwatch.tasks import scaffold
    from sessionwatch.tasks.protocols import session_protocol
    from sessionwatch.tasks.reader import PROTOCOLS

    root, settings = folder.absolute() if folder else find_project(Path.cwd()), load_settings()
    language = lang or settings.language
    click.get_current_context().meta[SETTINGS_KEY] = settings._replace(language=language)
    protocol = PROTOCOLS[protocol_name or ("track-session" if archives else scaffold.usual_protocol(root))]

    def ask(question: Message, default: str = "", choices: click.Choice[str] | None = None) -> str:
        if yes:
            return default
        try:
            return str(click.prompt(in_words(question), default, type=choices, show_default=bool(default)))
        except click.Abort:
            click.echo()
            raise Refusal(msg("No answer, so nothing was written; --yes takes the defaults")) from None

    def agrees(question: Message) -> bool:
        return yes or ask(question, "n", _YES_OR_NO) == "y"

    finished = scaffold.finished_session(root, agrees) if archives else None
    echo(msg("Setting up {protocol} in {folder}", protocol=protocol.name, folder=root))
    name = name or ask(msg("Project name"), root.resolve().name)
    description = description or ask(msg("Description in one sentence"))
    if protocol is session_protocol.PROTOCOL and not milestones:
        milestones = ask(msg("Milestones: M for stages, H for features"), "M", _STYLES)
    if not constraints:
        listed = re.split("[;；]", ask(msg("Constraints, separated by semicolons")))
        constraints = tuple(each for each in listed if each.strip())
    answers = scaffold.Answers(name, description, milestones or "M", constraints, language, not no_rules)
    agents = agents or scaffold.agents_in_use(root)

    for said in scaffold.archive(root, finished) if finished else ():
        echo(said)
    rule_files = [RULE_FILES[agent] for agent in agents]
    for said in scaffold.write_files(root, protocol, answers, datetime.now().astimezone(), rule_files):
        echo(said)
    if protocol is session_protocol.PROTOCOL:
        for agent in agents:
            echo(_GAUGE_ADVICE[agent])
        if "codex" not in agents:
            echo(msg("To use Codex here too, run `sessionwatch init --agent codex`."))
    echo(msg("Next: run `sessionwatch {agent}` here.", agent=agents[0]))


@click.command("check")
@with_scope(pane=False)
@with_settings()
def check_command(scope: Scope, settings: Settings) -> None:
    """Report problems in the progress files; exit 1 if there are any."""
    from sessionwatch.monitor.project import ProjectReader, branch_problems
    from sessionwatch.system.git import read_worktree

    project = ProjectReader(scope.project(), scope.files, settings)
    progress = project.read(time.time())
    worktree = read_worktree(project.root) if progress.plan and progress.plan.branch else None
    for notice in (it for document in progress.documents for it in (*document.notices, *document.hidden)):
        echo(_line(notice))
    _fail_for([*project.own_settings.problems, *progress.problems, *branch_problems(progress, worktree)])


def _fail_for(problems: list[Problem], *, err: bool = False) -> None:
    for problem in problems:
        echo(_line(problem), err=err)
    if problems:
        raise Refusal(msg("{count} problems", count=len(problems)) if problems[1:] else msg("1 problem"))


def _line(problem: Problem) -> str:
    return f"{clean(problem.file)}:{problem.line}: {in_words(problem.message)}"


@click.command("config")
@with_scope(pane=False)
@with_settings()
def config_command(scope: Scope, settings: Settings) -> None:
    """Print the config file's path and the settings in force, as TOML."""
    from sessionwatch.config.themes import load_themes
    from sessionwatch.monitor.project import ProjectReader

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
    _fail_for([*settings.problems, *themes.problems, *project.own_settings.problems], err=True)


def _toml(value: object) -> str:
    return json.dumps("" if value is None else value, ensure_ascii=False)


def _tables(
    settings: Settings, thresholds: Mapping[GaugeName, Threshold]
) -> Iterator[tuple[str, dict[str, object]]]:
    look = {"theme": settings.theme, "language": settings.language, "ascii": settings.ascii}
    channel = "keys" if settings.keys_only else "auto"
    yield "", {**look, "channel": channel, "record_turns": bool(settings.record_turns)}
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
