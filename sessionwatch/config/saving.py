"""Saves a setting to the user's own config.toml, and leaves the rest of that file as it was."""

import contextlib
import errno
import os
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from sessionwatch.config.schema import project_folder
from sessionwatch.config.settings import config_file
from sessionwatch.config.toml_file import MAX_BYTES, TomlFile
from sessionwatch.config.values import main_checkout
from sessionwatch.model.decoding import encoding_of
from sessionwatch.model.text import Refusal, Words, cannot_write, msg
from sessionwatch.system.files import replace_file

_BYTE_ORDER_MARK = "\ufeff"
Place = Callable[[dict[str, Any]], tuple[str, ...]]
"""Given what the config says now: the tables that lead to a setting, and then its key."""


def save_project_check(project: Path, check: str) -> None:
    """Sets `check` for the project and its worktrees. An empty one means that the project has no check."""
    own, shared = os.path.realpath(project), os.path.realpath(main_checkout(project))

    def place(config: dict[str, Any]) -> tuple[str, ...]:
        projects = config.get("projects")
        names = {project_folder(it): it for it in projects} if isinstance(projects, dict) else {}
        return "projects", names.get(own) or names.get(shared, shared), "check"

    _save(place, check)


def save_record_turns(is_wanted: bool) -> None:
    """Keeps the user's answer to the offer of recording turns."""
    _save(lambda _: ("record_turns",), is_wanted)


def _save(place: Place, value: str | bool) -> None:
    """The file keeps its comments, encoding, line endings, mode and symlink. Raises Refusal, having changed
    nothing, if the file cannot be read as TOML or cannot be written.
    """
    path = config_file()
    try:
        content = _with_value(_present_content(path), place, value)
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
    file = TomlFile(path)  # no key is read, so its problems concern the whole file
    if problems := [it for it in file.problems if it != file.guess]:
        raise Refusal(problems[0].located)
    if not os.access(path, os.W_OK):  # replacing the file would get around its mode
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    return path.read_bytes()


def _with_value(content: bytes, place: Place, value: str | bool) -> bytes:
    encoding = encoding_of(content) or "utf-8"
    text = content.decode(encoding)
    mark = _BYTE_ORDER_MARK * text.startswith(_BYTE_ORDER_MARK)
    newline = "\r\n" if 0 < text.count("\r\n") == text.count("\n") else "\n"
    edited = _edit(text.removeprefix(mark).replace(newline, "\n"), place, value)
    return (mark + edited.replace("\n", newline)).encode(encoding)


def _edit(text: str, place: Place, value: str | bool) -> str:
    """The new text is read back, and used only if it says what the old one said, and the new value."""
    wanted, document = tomllib.loads(text), tomlkit.parse(text)
    *tables, key = place(wanted)
    plain: Any = wanted
    styled: Any = document
    with contextlib.suppress(AttributeError, TypeError, tomllib.TOMLDecodeError):  # one of them is no table
        for name in tables:
            is_inline = isinstance(styled, InlineTable)
            empty = tomlkit.inline_table() if is_inline else tomlkit.table(is_super_table=styled is document)
            plain, styled = plain.setdefault(name, {}), styled.setdefault(name, empty)
        plain[key] = styled[key] = value
        if tomllib.loads(edited := document.as_string()) == wanted:
            return edited
    raise ValueError(msg("its [projects] is not a plain table, so add the line by hand"))
