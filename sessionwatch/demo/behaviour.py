"""What the simulated agent does with a prompt. A turn is a generator that yields to take time."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from sessionwatch.demo import sample
from sessionwatch.demo.code import FEATURES, VIEWS, feature_in, fill_stub, module_of, write_module
from sessionwatch.demo.footprint import Footprint
from sessionwatch.demo.sample import Item, TodoList

Turn = Iterator[float]
RED_CTX, RED_FIVE_HOUR = 70, 85
UNTIL_ANSWERED = float("inf")
SHORT_REST = 15
OVERLOADED = "API Error: 529 Overloaded"
_ERROR_AT, _QUESTION_AT = "T2.1", "T2.3"
QUESTION = "May I delete the 212 unreviewed comments?"
_WORK = ("start", "continue", "done")
_SAVE = re.compile(r"(?i)^save\b|\bsave now\b|保存|执行.{0,6}save")
_BRIEF = re.compile("Unattended run|无人值守|Nobody is here|现在没有人在")
_JOB = re.compile("Do task|做任务")
_SENT_BACK = re.compile("sends it back|将其退回")
_ANSWER = re.compile(r"(?i)\banswer|回答|答复")
_DO_NEXT = re.compile(r"(?i)\bnext\b|接下来|下一个")


class Behaviour:
    """Answers prompts as an agent would. A lifelike one also meets an API error and asks a question."""

    def __init__(
        self, project: Path, footprint: Footprint, say: Callable[[str], None], is_lifelike: bool = False
    ) -> None:
        self._project, self._footprint, self._show = project, footprint, say
        self._is_lifelike, self._todo = is_lifelike, TodoList(project)
        self.is_auto = False
        self.queued: list[str] = []
        self.dialog: str | None = None
        self._is_halted = self._has_failed = False
        self._sent_back: set[str] = set()
        self._mishaps_to_come = {_ERROR_AT, _QUESTION_AT} if is_lifelike else set()

    def turn(self, prompt: str) -> Turn:
        footprint = self._footprint
        if prompt == "/compact":
            self._show("Compacting...")
            yield 2.5
            footprint.compact()
            self._show("Compacted.")
        elif prompt == "/clear":
            self.is_auto = False
            footprint.new_conversation()
        elif prompt.startswith("/"):
            footprint.write(
                "system", subtype="informational", content=f"Unknown command: {prompt.split()[0]}"
            )
            self._show(f"Unknown command: {prompt.split()[0]}")
        else:
            footprint.prompt(prompt)
            self._is_halted = self._has_failed = False
            yield 0.6
            yield from self._answer(prompt)
            if not self._has_failed:
                footprint.write("system", subtype="turn_duration")

    def _say(self, text: str) -> None:
        self._footprint.say(text)
        self._show(text)

    def _answer(self, prompt: str) -> Turn:
        project, footprint = self._project, self._footprint
        # Autopilot's brief follows the protocol's keyword or sentence, which alone says what is wanted.
        opening, *brief = _BRIEF.split(prompt, maxsplit=1)
        keyword = re.split("[.。]", opening, maxsplit=1)[0].strip()
        named = self._todo.named_in(_JOB.split(prompt)[-1] if brief else prompt)
        if brief:
            footprint.reply(4 if keyword == "resume" else 0.5)
            if task := named or self._todo.current():
                yield from self._do(task, "[!]" if "[!]" in prompt else "⛔")
            else:
                self._say("No open task is left.")
        elif named and _SENT_BACK.search(prompt):
            with footprint.editing(0.5, *self._todo.files):
                self._todo.reopen(named.id, f"Review: {prompt.partition(' 1. ')[2]}")
            self._sent_back.add(named.id)
            self._say(f"Noted your comments under {named.id}, which is open again.")
        elif named and _ANSWER.search(prompt):
            self._mishaps_to_come.discard(named.id)
            with footprint.editing(0.5, *self._todo.files):
                self._todo.reopen(named.id, "Answered.")
            self._say(f"Recorded your answer. {named.id} is open again.")
        elif keyword == "finish" or _SAVE.search(opening):
            yield 1.0
            with footprint.editing(0.5, project / sample.PLAN):
                sample.save(project)
            self._is_halted |= prompt != "save"
            self._say("Saved, and wrapped up." if prompt == "finish" else f"Saved to {sample.PLAN}.")
        elif keyword in _WORK:
            yield from self._work()
        elif named and _DO_NEXT.search(prompt):
            yield from self._do(named)
        elif not self._todo.items() and (wanted := feature_in(prompt)):
            yield from self._do(Item(0, "", prompt, wanted))
        elif prompt == "ask":
            self.dialog = "Run `rm -r build`?"
            footprint.set_status("waiting")
            yield UNTIL_ANSWERED
            footprint.set_status("busy")
            footprint.reply(0.5)
            self._say("You approved the tool.")
        else:
            self.is_auto = {"auto on": True, "auto off": False}.get(prompt, self.is_auto)
            self._is_halted |= prompt == "stop"
            footprint.reply(4 if keyword == "resume" else 0.5)
            task = self._todo.current()
            upcoming = f"Next: {task.label if task else 'nothing'}."
            replies = {"stop": "Stopped.", "status": upcoming, "resume": f"Files reread. {upcoming}"}
            self._say(replies.get(keyword, "Noted."))

    def _work(self) -> Turn:
        """One task, or with auto on as many as the context allows."""
        while task := self._todo.current():
            yield from self._do(task)
            if self._is_lifelike and self.is_auto and not (self._is_halted or self._has_failed):
                sample.commit(self._project, task.label)  # so that the demo's night begins on a clean tree
            is_full = (self._footprint.ctx or 0) > RED_CTX
            if self._is_halted or self._has_failed or is_full or not self.is_auto:
                return
        self._footprint.reply(0.5)
        self._say("No open task is left.")

    def _do(self, task: Item, blocked_mark: str = "⛔") -> Turn:
        project, footprint = self._project, self._footprint
        self._say(f"Working on {task.label}")
        if self._meets_a_mishap(task, blocked_mark):
            return
        for _ in range(3):
            with footprint.editing(3.5, project / VIEWS):
                if self._is_lifelike and footprint.five_hour > RED_FIVE_HOUR - 2:
                    footprint.reset_within(SHORT_REST)
                yield 0.9
            yield from self._absorb()
            if self._is_halted:
                return
        with footprint.editing(0, module_of(project, task.id), project / VIEWS):
            write_module(project, task.id, is_revised=task.id in self._sent_back)
            fill_stub(project, task.id)
        with footprint.editing(0.5, *self._todo.files):
            self._todo.finish(task.id)
        if (footprint.ctx or 0) > RED_CTX:
            self._say("Done. My context is high, and I cannot compact it myself.")
        elif self._is_lifelike and (feature := FEATURES.get(task.id)):
            flaw = feature.flaw if task.id not in self._sent_back else ""
            self._say(f"Done. The view now calls {feature.call}. {flaw}".strip())
        else:
            self._say(f"Finished {task.label}.")

    def _meets_a_mishap(self, task: Item, blocked_mark: str) -> bool:
        if task.id not in self._mishaps_to_come:
            return False
        self._mishaps_to_come.remove(task.id)
        if task.id == _ERROR_AT:
            self._footprint.reply(0.5)
            self._has_failed = True
            self._footprint.fail(OVERLOADED)
            self._show(OVERLOADED)
        else:
            with self._footprint.editing(0.5, module_of(self._project, task.id), *self._todo.files):
                write_module(self._project, task.id)
                self._todo.block(task.id, QUESTION, blocked_mark)
            self._say(
                f"The queue is written, but switching it on deletes old comments. {task.id} waits for you."
            )
        return True

    def _absorb(self) -> Turn:
        """Like the real client, it takes queued prompts between tool calls, but no slash command."""
        while self.queued and not self.queued[0].startswith("/"):
            prompt = self.queued.pop(0)
            queued = {"type": "queued_command", "prompt": prompt, "origin": {"kind": "human"}}
            self._footprint.write("attachment", attachment=queued)
            if prompt not in _WORK:
                yield from self._answer(prompt)
