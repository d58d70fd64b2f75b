"""English and Simplified Chinese."""

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from sessionwatch.core.message import Message, Words

LANGUAGES = ("en", "zh")
LOCALES = Path(__file__).parent / "locales"


def language_from_locale() -> str:
    names = ("LC_ALL", "LC_MESSAGES", "LANG")
    locale = next((os.environ[name] for name in names if os.environ.get(name)), "")
    return "zh" if locale.lower().startswith("zh") else "en"


@cache
def translations(language: str) -> Mapping[str, str]:
    """English template -> translation, from every file in the language's folder."""
    if language == "en":
        return {}
    import tomllib

    files = sorted((LOCALES / language).glob("*.toml"))
    return {key: text for file in files for key, text in tomllib.loads(file.read_text("utf-8")).items()}


def say(words: Words, language: str) -> str:
    return words.render(translations(language)) if isinstance(words, Message) else words
