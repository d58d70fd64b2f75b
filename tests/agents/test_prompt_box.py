import pytest

from sessionwatch.agents.claude import driver as claude
from sessionwatch.agents.codex import driver as codex

RULE = "\x1b[38;5;244m" + "─" * 40
MARK = "\x1b[39m❯\xa0"
CURSOR = "\x1b[7m \x1b[0m"
DIALOG = [RULE, " Do you want to proceed?", " ❯ 1. Yes", "   2. No"]


def box(*lines, top=RULE):
    return [top, *lines, RULE, "  the footer"]


@pytest.mark.parametrize(
    ("screen", "draft"),
    [
        (box(MARK + CURSOR), ""),
        (box(MARK + CURSOR, top="──── my-task ─"), ""),
        (box(MARK + "\x1b[7mr\x1b[0;2mun the tests\x1b[0m"), ""),
        (box(MARK + "\x1b[2mrun the tests\x1b[0m"), ""),
        (box(MARK + "half typed" + CURSOR), "half typed"),
        (box(MARK + "\x1b[7mh\x1b[0malf typed"), "half typed"),
        (box(MARK + "\x1b[7mx\x1b[0m"), "x"),
        (box(MARK, "  second line" + CURSOR), "second line"),
        (box(MARK + "\x1b[38;2;2;2;2mcoloured\x1b[38;5;2m, not dim"), "coloured, not dim"),
        (box(MARK + "\x1b]8;;http://a\x1b\\link\x1b]8;;\x1b\\"), "link"),
        (box("!\xa0" + CURSOR), None),
        (box("❯ describe a task"), None),
        (["You have hit a rate limit; type continue to go on", *DIALOG], None),
        ([*box(MARK + CURSOR), *DIALOG], None),
        ([*box(MARK + CURSOR), " ❯ 1. Yes"], None),
        ([*DIALOG, "  Send or clear your", "  message to answer", *box(MARK + "save")], None),
        (["$ "], None),
        ([], None),
    ],
)
def test_claude(screen, draft):
    assert claude.read_prompt("\n".join(screen)) == draft


@pytest.mark.parametrize(
    ("screen", "draft"),
    [
        (box("\x1b[1m\x1b[39m›\x1b[0m \x1b[2mAsk anything\x1b[0m"), ""),
        (box("\x1b[39m›"), ""),
        (box("\x1b[39m› save"), "save"),
        (box("\x1b[1m!\x1b[0m"), None),
        (["› 1. Yes, proceed (y)", "  Press enter to confirm"], None),
    ],
)
def test_codex(screen, draft):
    assert codex.read_prompt("\n".join(screen)) == draft
