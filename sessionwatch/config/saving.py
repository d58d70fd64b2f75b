"""Saves a setting to the user's own config.toml, and leaves the rest of that file as it was."""

import contextlib
import errno
import os
import tomllib
from pathlib import Path

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from sessionwatch.config.schema import project_folder
from sessionwatch.config.settings import config_file
from sessionwatch.config.toml_file import MAX_BYTES, TomlFile
from sessionwatch.model.decoding import encoding_of
from sessionwatch.model.text import Refusal, Words, cannot_write, msg
from sessionwatch.system.files import replace_file

_BYTE_ORDER_MARK = "\ufeff"


def save_project_check(project: Path, check: str) -> None:
    """Sets `check` in the project's own table. An empty one means that the project has no check.

    The file keeps its comments, encoding, line endings, mode and symlink. Raises Refusal, having changed
    nothing, if the file cannot be read as TOML or cannot be written.
    """
    path = config_file()
    try:
        content = _with_check(_present_content(path), project, check)
        if len(content) > MAX_BYTES:
            raise ValueError(msg("it would grow beyond 64 kB"))
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, content)
    except UnicodeError:
        raise Refusal(cannot_write(path, msg("its encoding cannot hold this text"))) from None
    except (OSError, ValueError, TOMLKitError) as error:
        reason: Words = getattr(error, "strerror", None) or error.args[0]
        raise Refusal(cannot_write(path, reason)) from None


def _present_content(path: Path) -> bytes:
    if not path.exists():
        return b""
    if problems := TomlFile(path).problems:  # no key has been read, so these concern the whole file
        raise Refusal(problems[0].located)
    if not os.access(path, os.W_OK):  # replacing the file would get around its mode
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    return path.read_bytes()


def _with_check(content: bytes, project: Path, check: str) -> bytes:
    encoding = encoding_of(content) or "utf-8"
    text = content.decode(encoding)
    mark = _BYTE_ORDER_MARK * text.startswith(_BYTE_ORDER_MARK)
    newline = "\r\n" if 0 < text.count("\r\n") == text.count("\n") else "\n"
    edited = _edit(text.removeprefix(mark).replace(newline, "\n"), os.path.realpath(project), check)
    return (mark + edited.replace("\n", newline)).encode(encoding)


def _edit(text: str, folder: str, check: str) -> str:
    """The new text is read back, and used only if it says what the old one said, and the check."""
    wanted = tomllib.loads(text)
    projects = wanted.setdefault("projects", {})
    if isinstance(projects, dict):
        name = next((it for it in reversed(projects) if project_folder(it) == folder), folder)
        if isinstance(projects.setdefault(name, {}), dict):
            projects[name]["check"] = check
            document = tomlkit.parse(text)
            tables = document.setdefault("projects", tomlkit.table(is_super_table=True))
            empty = tomlkit.inline_table() if isinstance(tables, InlineTable) else tomlkit.table()
            tables.setdefault(name, empty)["check"] = check
            with contextlib.suppress(tomllib.TOMLDecodeError):
                if tomllib.loads(edited := document.as_string()) == wanted:
                    return edited
    raise ValueError(msg("its [projects] is not a plain table, so add the line by hand"))
