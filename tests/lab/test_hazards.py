"""What could send a key astray or hold it up in either client, in a small pane."""

import pytest

from sessionwatch.model.actions import Action
from sessionwatch.model.orders import Obstacle, Order, Phrase
from sessionwatch.system import tmux
from tests.support.terminal import wait

pytestmark = [pytest.mark.agents, pytest.mark.keys]

CHINESE = "".join(chr(0x4E00 + number) for number in range(590))
NOTES = {
    CHINESE[:300]: CHINESE[:300],
    CHINESE: CHINESE,
    "cafe\u0301 \U0001fae9 \U0001fae8": "café \U0001fae9 \U0001fae8",
    "می\u200cخواهم 👨\u200d👩\u200d👧 ❤\ufe0f 👍🏽": "می\u200cخواهم 👨\u200d👩\u200d👧 ❤\ufe0f 👍🏽",
    "ends with \\": "ends with \\",
    "see @docs/todolist.md": "see @docs/todolist.md",
    "先做 RSS; Enter C-c " * 20 + "x": "先做 RSS; Enter C-c " * 20 + "x",
}


def order(action, words):
    return Order(action, Phrase(words, words))


def said(lab):
    return "\n".join(text for request in lab.requests() for text in request["texts"])


def send(lab, *words):
    result = lab.call("send", *words, "--wait", "20")
    assert result.returncode == 0, result.stderr + lab.pane.screen()


@pytest.mark.parametrize("kind", ["claude", "codex"])
def test_notes_a_hidden_draft_and_a_second_terminal(new_lab, monkeypatch, kind):
    lab = new_lab(kind).start(size=(80, 24), launch=False)
    lab.launch(command=f"script -qc {kind} /dev/null")
    guard = lab.guard(monkeypatch)
    for note, arrives in NOTES.items():
        send(lab, "note", note)
        wait(lambda arrives=arrives: arrives in said(lab), describe=lab.pane.screen)
        lab.await_state("idle")

    with monkeypatch.context() as patch:
        patch.setattr(tmux, "press", lambda *_, **__: False)
        assert guard.submit(order(Action.NOTE, "哈" * 590)) is Obstacle.WITHHELD
    send(lab, "stop")
    lab.hears("stop")
    lab.await_state("idle")

    assert guard.submit(order(Action.CLEAR, "/clear")) == "/clear"
    lab.pane.loses("stop")
    wait(lab.is_at_empty_prompt, describe=lab.pane.screen)
    lab.await_state("idle")

    lab.pane.paste("my secret draft")
    lab.pane.sees("my secret draft")
    lab.pane.keys("Home")
    for key, sign in (("C-j", "↑"), ("Up", "↓")):
        lab.pane.keys(*[key] * 20)
        lab.pane.sees(sign)
    lab.pane.loses("my secret draft")
    refused = lab.call("send", "save")
    assert (refused.returncode, "there is a draft" in refused.stderr) == (1, True), refused.stderr
    assert "save" not in lab.pane.screen()
    assert "my secret draft" not in said(lab)
