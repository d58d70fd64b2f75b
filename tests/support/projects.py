"""Projects on disk."""

import shutil
import subprocess
import time
from pathlib import Path

from click.testing import CliRunner

from sessionwatch.cli.root import command
from sessionwatch.config.values import Settings
from sessionwatch.model.actions import FileChoice
from sessionwatch.model.agent import Conversation, Session, ToolCall
from sessionwatch.monitor.project import ProjectReader

CASES = Path(__file__).parent.parent / "cases"


def copy_case(name, parent):
    return Path(shutil.copytree(CASES / name, parent / name, copy_function=shutil.copyfile)).resolve()


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return path


def git(project, *arguments):
    subprocess.run(["git", "-C", project, *arguments], check=True, capture_output=True)


def commit_all(project, branch="main"):
    git(project, "init", "-b", branch)
    git(project, "add", ".")
    git(project, "commit", "-m", "First commit")


def fake_program(folder, name, script):
    """Returns the folder, to be put first on PATH."""
    write(folder / name, f"#!/bin/sh\n{script}\n").chmod(0o755)
    return folder


def cli(*arguments, input=None):
    return CliRunner().invoke(command, list(map(str, arguments)), input=input, catch_exceptions=False)


def project_reader(root, **flags):
    return ProjectReader(root, FileChoice(**flags), Settings())


def read_project(root, session=None, kind=None, **flags):
    """Once, as `status` does."""
    return project_reader(root, **flags).read(time.time(), session or Session(), kind)


def session_with(*calls, **fields):
    return Session(conversation=Conversation(tools=calls), **fields)


def edit_of(path, ago=0):
    return ToolCall(0, time.time() - ago, str(path), writes=True)


def shell(command, ago=0):
    return ToolCall(0, time.time() - ago, command=command)
