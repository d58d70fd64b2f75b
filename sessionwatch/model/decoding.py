"""A file's bytes as text, whichever editor saved it, and text with its secrets masked."""

import contextlib
import re

from sessionwatch.model.text import pattern

_ENCODINGS = ["utf_16", "utf_32", "gb18030", "cp1252"]

MASK = "•••"

# Each pattern is compiled only if its prefix occurs, which in most files is never.
_TOKENS = {
    "sk-": r"(?=[\w-]{0,80}[0-9])(?=[\w-]{0,40}[A-Za-z0-9]{16})[\w-]{20,}+",
    "sk_live_": r"\w{16,}+",
    **dict.fromkeys(("ghp_", "gho_", "ghs_", "ghu_", "github_pat_"), r"\w{20,}+"),
    **dict.fromkeys(("hf_", "npm_"), r"[A-Za-z0-9]{30,}+"),
    **dict.fromkeys(("glpat-", "nvapi-", "xoxb-", "xoxp-", "AIza", "pypi-Ag"), r"[\w-]{20,}+"),
    **dict.fromkeys(("AKIA", "ASIA"), r"[A-Z0-9]{16}\b"),
    "eyJ": r"[\w-]{10,}+\.[\w-]{10,}+\.[\w-]{10,}+",
    "Bearer ": r"(?=[\w.~+/-]{0,80}[0-9])[\w.~+/=-]{20,}+",
}
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:\s|\\n|>)*+(?:[A-Za-z0-9+/=]{16,}+|[A-Za-z0-9+/=]++(?=\s*+-----END)|[\w-]{1,12}: [\w,-]++))*+"
    r"(?:(?:\s|\\n|>)*+-----END [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----)?"
)
_URL_PASSWORD = r"(?<=://)[^\s:/@]{1,64}+:([^\s/@$<{*]{8,200}+)(?=@)"
_ASSIGNED = pattern(r"[=:：][ *\"'`]{0,4}+([A-Za-z0-9_+/=-]{16,}+)")
_SECRET_NAME = (
    r"(?i)(?:(?:api|access|secret|private)[ _-]?key|token|secret|password|passwd|密码|密钥|令牌)\W{0,3}$"
)
_BEFORE_A_SECRET = (
    r"(?:password|passwd|passphrase|secret|token|credential|[_-]key|apikey)\w{0,20}=",
    r"(?:\b|_)(?:pass|pw|auth)=|_pwd=",
    r"--[\w-]{0,20}(?:password|passphrase|token|secret|api-key|auth)[= ]",
    r"authorization: *(?:basic|token|bearer) ",
    r"-(?:api-key|token): *",
    r"\s(?:-u|--user) [^\s:]{1,64}:",
    r"\b(?:login|sshpass)\s[^|;&]{0,80}?(?<!\S)-p ",
    r"\b(?:mysql|mariadb)\w{0,8}\s[^|;&]{0,80}?(?<!\S)-p",
)
_VALUE = r"""(?<=")[^"$\n][^"\n]{0,200}+(?=")|(?<=')[^'\n]{1,200}+(?=')|[^\s"'$][^\s"']*+"""
_NAMED_IN_A_COMMAND = pattern(rf"""(?i)((?:{"|".join(_BEFORE_A_SECRET)})["']?)(?:{_VALUE})""")
_IN_A_URL = pattern(r"(://[^\s:/@]{0,64}+:)[^\s/@$][^\s/]{0,200}(?=@)")


def encoding_of(content: bytes) -> str | None:
    """The file's encoding, or None if none fits. Any but UTF-8 is a guess, which the user must be told of."""
    with contextlib.suppress(UnicodeDecodeError):
        content.decode()
        return "utf-8"  # nearly every file, which spares start-up the import
    from charset_normalizer import from_bytes

    # A list is marks and fragments, which the library's usual thresholds take for noise or for English.
    best = from_bytes(
        content, cp_isolation=_ENCODINGS, threshold=1.0, language_threshold=1.0, preemptive_behaviour=False
    ).best()
    return best.encoding.replace("_", "-") if best else None


def decode(content: bytes) -> tuple[str, int | None]:
    """The text without its byte order mark, and the line of the first damaged byte if there is one."""
    encoding = encoding_of(content)
    text = content.decode(encoding or "utf-8", "replace").removeprefix("\ufeff")
    damage = -1 if encoding else text.find("\ufffd")
    return text, text.count("\n", 0, damage) + 1 if damage >= 0 else None


def mask_secrets(text: str) -> tuple[str, list[int]]:
    """The text with as many lines as before, and the lines on which a secret began."""
    spans = sorted(_secret_spans(text))
    pieces: list[str] = []
    lines: list[int] = []
    position, line = 0, 1
    for start, end in spans:
        if start >= position:
            line += text.count("\n", position, start)
            breaks = text.count("\n", start, end)
            pieces += text[position:start], MASK + "\n" * breaks
            lines.append(line)
            line += breaks
        position = max(position, end)
    return "".join(pieces) + text[position:], list(dict.fromkeys(lines))


def mask_command(text: str) -> str:
    """Masks whatever is named like a secret, random or not. In a command a false alarm costs nothing."""
    masked = _NAMED_IN_A_COMMAND.sub(rf"\1{MASK}", mask_secrets(text)[0])
    return _IN_A_URL.sub(rf"\1{MASK}", masked) if "://" in masked else masked


def _secret_spans(text: str) -> list[tuple[int, int]]:
    shapes = [rf"{start}(?<![\w-]{start}){rest}" for start, rest in _TOKENS.items() if start in text]
    if "PRIVATE KEY" in text:
        shapes.append(_PRIVATE_KEY)
    spans = [found.span() for shape in shapes for found in re.finditer(shape, text, re.ASCII)]
    if "://" in text and "@" in text:
        passwords = re.finditer(_URL_PASSWORD, text)
        spans += (found.span(1) for found in passwords if _looks_random(found[1]))
    for found in _ASSIGNED.finditer(text):
        name = text[max(0, found.start() - 16) : found.start()]
        if _looks_random(found[1]) and re.search(_SECRET_NAME, name):
            spans.append(found.span(1))
    return spans


def _looks_random(value: str) -> bool:
    """Not a word, a variable's name or a path: letters and digits in one long run."""
    runs = re.findall("[A-Za-z0-9]{8,}", value[:200])
    return any(not run.isalpha() and not run.isdigit() for run in runs)
