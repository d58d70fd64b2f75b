"""What a project's manifests say of its name and its stack."""

import json
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from sessionwatch.state import string, table
from sessionwatch.tasks.files.project import Project
from sessionwatch.tasks.files.source import Source

MOST_LIBRARIES = 6


class Manifest(NamedTuple):
    language: str
    name: str = ""
    libraries: Iterable[object] = ()

    @property
    def stack(self) -> str:
        """`Python (click, rich)`."""
        found = (re.match(r"[\w@][\w@./-]{0,50}", string(each), re.ASCII) for each in self.libraries)
        names = list(dict.fromkeys(name[0] for name in found if name))[:MOST_LIBRARIES]
        return f"{self.language} ({', '.join(names)})" if names else self.language


def read_manifests(project: Project) -> list[Manifest]:
    """One for each language. A manifest that is broken still tells which."""
    found: dict[str, Manifest] = {}
    for name, (language, read) in _MANIFESTS.items():
        if language not in found and (path := project.find(name)):
            found[language] = project.parse(path, _parse, language, read)
    return list(found.values())


def _parse(source: Source, language: str, read: Callable[[str, str], Manifest] | None) -> Manifest:
    try:
        return read(language, source.text) if read else Manifest(language)
    except (ValueError, RecursionError):
        return Manifest(language)


def _toml(text: str) -> dict[str, object]:
    import tomllib

    # tomllib's memory grows with the square of a dotted key's length.
    return tomllib.loads("\n".join(line for line in text[:65536].split("\n") if line.count(".") < 50))


def _node(language: str, text: str) -> Manifest:
    package = table(json.loads(text))
    used, tools = table(package.get("dependencies")), table(package.get("devDependencies"))
    language = "TypeScript" if "typescript" in {**used, **tools} else language
    return Manifest(language, string(package.get("name")), used or tools)


def _python(language: str, text: str) -> Manifest:
    whole = _toml(text)
    project = table(whole.get("project")) or table(table(whole.get("tool")).get("poetry"))
    needed = project.get("dependencies")
    libraries = [it for it in needed if it != "python"] if isinstance(needed, list | dict) else []
    return Manifest(language, string(project.get("name")), libraries)


def _requirements(language: str, text: str) -> Manifest:
    return Manifest(language, libraries=[line for line in text.split("\n") if "://" not in line])


def _rust(language: str, text: str) -> Manifest:
    whole = _toml(text)
    return Manifest(
        language, string(table(whole.get("package")).get("name")), table(whole.get("dependencies"))
    )


def _go(language: str, text: str) -> Manifest:
    module = re.search(r"(?m)^module (\S+)", text)
    direct = re.findall(r"(?m)^(?:require)? ++(\S++) v\S++$", text)
    return Manifest(language, module[1] if module else "", direct)


def _php(language: str, text: str) -> Manifest:
    package = table(json.loads(text))
    return Manifest(
        language, string(package.get("name")), [it for it in table(package.get("require")) if "/" in it]
    )


def _ruby(language: str, text: str) -> Manifest:
    return Manifest(language, libraries=re.findall(r"""(?m)^gem ["']([\w-]+)""", text))


_MANIFESTS: dict[str, tuple[str, Callable[[str, str], Manifest] | None]] = {
    "package.json": ("JavaScript", _node),
    "pyproject.toml": ("Python", _python),
    "requirements.txt": ("Python", _requirements),
    "Cargo.toml": ("Rust", _rust),
    "go.mod": ("Go", _go),
    "composer.json": ("PHP", _php),
    "Gemfile": ("Ruby", _ruby),
    "pom.xml": ("Java", None),
    "build.gradle": ("Java", None),
    "build.gradle.kts": ("Kotlin", None),
    "Package.swift": ("Swift", None),
    "pubspec.yaml": ("Dart", None),
    "CMakeLists.txt": ("C/C++", None),
}
