"""Processes that open, ask, step, close and are killed in any order."""

import random

import pytest

from sessionwatch.model.actions import Action


@pytest.mark.parametrize("seed", range(52, 60))
def test_no_note_goes_twice_or_after_a_stop_and_a_living_asker_hears_what_became_of_each(desk, seed):
    dice, askers, stopped = random.Random(seed), {}, {}
    for count in range(80):
        process = dice.choice(desk.processes) if len(desk.processes) > 2 else desk.open()
        match dice.choices(
            ["note", "step", "draft", "agent", "kill", "close", "stop"], [4, 12, 1, 3, 1, 1, 0.5]
        )[0]:
            case "note":
                process.ask(Action.NOTE, f"<{count}>")
                askers[desk.values("asked", "request")[-1]] = process, f"<{count}>"
            case "step":
                process.step(seconds=0.3)
            case "draft":
                desk.draft = "" if desk.draft else "half typed"
            case "agent":
                desk.cooperate()
            case "stop":
                process.ask(Action.STOP)
                while any(it.controller.ownership.is_waiting for it in desk.processes):
                    desk.step(0)
                stopped |= {text: text in "".join(desk.sent) for _, text in askers.values()}
            case going:
                getattr(process, going)()
        assert sum(it.is_owner for it in desk.processes) <= 1
    desk.draft = ""
    desk.cooperate_for(40)
    sent, told = "".join(desk.sent), [it for it in desk.entries if it.kind != "asked"]
    for request, (process, text) in askers.items():
        assert sent.count(text) <= stopped.get(text, 1), desk.log
        ends = [it for it in told if str(it.values.get("request")).rstrip("+") == request]
        if process in desk.processes:
            assert ends and (text in sent) is ("not sent" not in str(ends[-1].text)), desk.log
