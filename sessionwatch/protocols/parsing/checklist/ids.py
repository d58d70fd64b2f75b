"""Task ids, such as `T1.2.3`, and the plain numbers that can stand in for them."""

import re

from sessionwatch.core.patterns import pattern

_DOTTED = r"(?:\.[0-9]{1,3}){1,5}"
# `P0` is a priority, `V1.0` a version and `UTF-8` a name.
_LETTERED = (
    rf"[TMH]-?[0-9]{{1,5}}(?:{_DOTTED}|(?:-[0-9]{{1,3}}){{1,3}})?[a-z]?"
    rf"|(?![PV])[A-Z][0-9]{{1,3}}{_DOTTED}"
    r"|(?!(?:UTF|SHA|ISO|AES|RSA|RFC|GPT|CVE|PEP)-)[A-Z]{2,8}-[0-9]{1,5}"
)
_QUANTITY = r" ?(?:%|(?:h|hours?|days?|min|ms|s|x|[kKMG]B)\b|小时|小時|天|秒|倍)"
_NUMERIC = rf"[0-9]{{1,3}}{_DOTTED}(?!\w|{_QUANTITY})|[0-9]{{1,3}}(?=\. )"
_ID = pattern(
    rf"(?:[\[【(（]({_LETTERED}|(?![PV])[A-Z][0-9]{{1,3}})[\]】)）]|({_LETTERED}|{_NUMERIC}))"
    r"(?![A-Za-z0-9_/]|[.-][A-Za-z0-9])(?: ?[:：、.]| [-–—·|](?= ))? ?"
)
_NUMBER = pattern(
    r"[0-9]{1,3}[)、）]|(?:phase|step|stage|task|milestone|sprint|阶段|階段|步骤|步驟|任务|任務|里程碑)"
    r" ?[TMH]?[0-9一二三四五六七八九十]|第 ?[0-9一二三四五六七八九十]{1,3} ?[阶階步]",
    re.IGNORECASE,
)


def split_id(text: str) -> tuple[str | None, str]:
    """The id that the text begins with, and the rest."""
    found = _ID.match(text)
    return (found[1] or found[2], text[found.end() :]) if found else (None, text)


def is_lettered(task_id: str | None) -> bool:
    """`T1.2` can only be an id; `1.2` may be the number of a chapter."""
    return task_id is not None and task_id[0].isalpha()


def is_numbered(text: str) -> bool:
    """`Phase 2: …`, `第二阶段` and the like."""
    return _NUMBER.match(text) is not None


def parent_id(task_id: str | None) -> str:
    """`T1.2` for `T1.2.3`; empty when there are no dots."""
    return task_id.rpartition(".")[0] if task_id else ""
