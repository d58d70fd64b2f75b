import ast
import string
from pathlib import Path

import sessionwatch
from sessionwatch.config.values import translations
from sessionwatch.model.text import to_ascii


def templates():
    trees = [ast.parse(file.read_text()) for file in Path(sessionwatch.__file__).parent.rglob("*.py")]
    calls = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call)]
    return {call.args[0].value for call in calls if getattr(call.func, "id", "") == "msg"}


def fields(template):
    return {name for _, name, _, _ in string.Formatter().parse(template) if name}


def test_every_message_has_its_chinese_and_none_is_left_over():
    assert templates() == set(translations("zh"))


def test_a_translation_has_the_same_fields():
    assert [key for key, text in translations("zh").items() if fields(key) != fields(text)] == []


def test_every_english_message_has_an_ascii_form():
    assert [template for template in templates() if not to_ascii(template).isascii()] == []
