import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessionwatch.agents.codex.terminal import read_screen
from sessionwatch.agents.registry import DRIVERS
from sessionwatch.agents.terminal import UNSEEN
from tests.support.codex import EMPTY, FOOTER, LOOKS, MARKER, approval, dim, screen

read_prompt = DRIVERS["codex"].read_prompt
SPARKLE = "\x1b[38;2;90;90;101m⠂\x1b[39m"
every_look = pytest.mark.parametrize("look", LOOKS)


@every_look
@pytest.mark.parametrize(
    ("rows", "draft"),
    [
        ([EMPTY], ""),
        ([dim("Ask Codex to d")], ""),
        (["save"], "save"),
        (["Ask Codex to do anything"], "Ask Codex to do anything"),
        (["one", "", "two"], "one\n\ntwo" + UNSEEN),
        (["", "", "late"], "late" + UNSEEN),
        (["汉字汉字", "汉字"], "汉字汉字\n汉字"),
        (["⠂ braille"], "⠂ braille"),
        (["1. first"], "1. first"),
        (["", "", ""], UNSEEN),
        ([f"the end   {dim('↑')}", "of a note"], "the end   \nof a note"),
    ],
)
def test_the_draft(look, rows, draft):
    assert read_prompt(screen(*rows, look=look)) == draft


def test_sparkles_are_not_a_draft():
    sparkling = f"{SPARKLE}  {SPARKLE}\n{MARKER}{EMPTY}{SPARKLE}\n{SPARKLE}   {SPARKLE}\n  {FOOTER}\n"
    assert read_prompt(sparkling) == ""


@every_look
@pytest.mark.parametrize("rows", [["", "", f"      {dim('↓')}"], [f"      {dim('↑')}", "", "save"]])
@pytest.mark.parametrize("footer", [[FOOTER], []])
def test_a_draft_out_of_sight_is_neither_empty_nor_our_words(look, rows, footer):
    assert read_prompt(screen(*rows, look=look, footer=footer)) not in (None, "", "save")


@every_look
@pytest.mark.parametrize(
    ("row", "footer"),
    [
        (EMPTY, [FOOTER, dim("reverse-i-search: ")]),
        ("save", [FOOTER, dim("reverse-i-search: ") + "sa"]),
        (dim("Ask a follow-up question"), [FOOTER]),
        ("save", [FOOTER, "Side from main thread · ^/ to switch"]),
        ("save", ["Waiting for startup · esc cancel"]),
        (dim("Viewing sub-agent"), [FOOTER]),
        (EMPTY, [f"{FOOTER} · `/root/scout`"]),
        (EMPTY, [f"{FOOTER} · Curie [explorer]"]),
    ],
)
def test_a_box_that_leads_elsewhere_is_no_prompt(look, row, footer):
    assert read_prompt(screen(row, look=look, footer=footer)) is None


@pytest.mark.parametrize(("left", "right", "draft"), [(MARKER + EMPTY, "›", ""), ("›", MARKER + EMPTY, None)])
def test_beside_a_side_chat_only_the_main_half_takes_keys(left, right, draft):
    halves = [
        ("", " Side chat"),
        ("", ""),
        (left, right),
        ("", ""),
        (f"  {FOOTER} · Main [default]", "  gpt"),
    ]
    assert read_prompt("".join(f"{one}   {dim('│')}{other}\n" for one, other in halves)) == draft


@pytest.mark.parametrize(
    "shown",
    [
        "",
        approval("rm -r build"),
        screen(EMPTY).replace("›", "!"),
        screen(EMPTY) + "$ \n",
        f"\x1b[1;2m› \x1b[0msave\n\n  {FOOTER}\n",
        f"› save\n\n  {FOOTER}\n",
        screen(EMPTY).replace(MARKER, "\x1b[1;2m› \x1b[0m"),
    ],
)
def test_other_screens_are_no_prompt(shown):
    assert read_prompt(shown) is None


@pytest.mark.parametrize(
    ("shown", "activity"),
    [
        (screen(EMPTY, above=["• The build (2s) passed"]), None),
        (screen(EMPTY, above=["◦ Working (1m 02s • esc to interrupt)"]), ("thinking", "", None, None)),
        (
            screen(EMPTY, above=["• Compacting context (1s • esc to interrupt)"]),
            ("compacting", "", None, None),
        ),
        (
            screen(
                EMPTY, above=["• Reconnecting... 3/5 (9s • esc to interrupt)", "  └ Too much", "    demand"]
            ),
            ("retrying", "Too much demand", None, 3),
        ),
        (approval("rm -r build"), ("asking", "rm -r build", None, None)),
        (
            "• Queued\n\n  Drop it?\n\n    1. yes\n  › 2. no\n\n  enter submit\n",
            ("asking", "Drop it?", None, None),
        ),
    ],
)
def test_what_the_screen_says_of_the_turn(shown, activity):
    assert read_screen(shown).activity == activity


@given(st.lists(st.sampled_from(["\n", " ", MARKER, "──", dim("│"), dim("↓"), "1. ", "enter", "\x1b[", "x"])))
def test_any_screen_is_read_as_text(pieces):
    assert "\x1b[1m" not in (read_prompt("".join(pieces)) or "")
