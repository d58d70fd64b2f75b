"""What the simulated agent does with a prompt. A turn is a generator that yields to take time."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from sessionwatch.demo import sample
from sessionwatch.demo.footprint import Footprint

Turn = Iterator[float]
RED_CTX, RED_FIVE_HOUR = 70, 85
UNTIL_ANSWERED = float("inf")
SHORT_REST = 15
OVERLOADED = "API Error: 529 Overloaded"
_ERROR_AT, _QUESTION_AT = "T2.1", "T2.3"
_WORK = ("start", "continue", "done")
_SAVE = re.compile(r"(?i)^save\b|\bsave now\b|保存|执行.{0,6}save")
_BLOCK_IT = re.compile("blocked|阻塞|受阻")


class Behaviour:
    def __init__(
        self, project: Path, footprint: Footprint, say: Callable[[str], None], is_lifelike: bool = False
    ) -> None:
        """A lifelike agent also writes code, commits, meets an API error and asks a question."""
        self._project, self._footprint, self._show = project, footprint, say
        self._is_lifelike = is_lifelike
        self.is_auto = False
        self.queued: list[str] = []
        self.dialog: str | None = None
        self._is_halted = self._has_failed = self._is_asking = False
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
        # Autopilot's sentences follow a keyword, or stand in for `continue`.
        keyword, has_sentences = prompt.partition(". ")[0], bool(_BLOCK_IT.search(prompt))
        if has_sentences and self._is_asking:
            footprint.reply(0.5, project / sample.TODO)
            sample.block_task(project)
            self._say(f"Marked {_QUESTION_AT} as blocked.")
            self._is_asking = False
        if keyword == "finish" or _SAVE.search(prompt):
            yield 1.0
            footprint.reply(0.5, project / sample.PLAN)
            sample.save(project)
            self._is_halted |= prompt != "save"
            self._say("Saved, and wrapped up." if prompt == "finish" else f"Saved to {sample.PLAN}.")
        elif keyword in _WORK or (has_sentences and keyword != "resume"):
            yield from self._work()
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
            upcoming = f"Next: {sample.current_task(project) or 'nothing'}."
            replies = {"stop": "Stopped.", "status": upcoming, "resume": f"Files reread. {upcoming}"}
            self._say(replies.get(keyword, "Noted."))

    def _work(self) -> Turn:
        project, footprint = self._project, self._footprint
        self._is_asking = False
        while task := sample.current_task(project):
            self._say(f"Working on {task}")
            if self._meets_a_mishap(task.split()[0]):
                return
            for _ in range(3):
                footprint.reply(3.5, project / "src/blog.py")
                if self._is_lifelike and footprint.five_hour > RED_FIVE_HOUR - 2:
                    footprint.reset_within(SHORT_REST)
                yield 0.9
                yield from self._absorb()
                if self._is_halted:
                    return
            footprint.reply(0.5, project / sample.TODO)
            sample.finish_task(project)
            if self._is_lifelike:
                sample.write_code(project, task)
                sample.commit(project, task)
            if (footprint.ctx or 0) > RED_CTX:
                self._say("Done. My context is high, and I cannot compact it myself.")
                return
            if not self.is_auto:
                self._say(f"Finished {task}.")
                return
        footprint.reply(0.5)
        self._say("No open task is left.")

    def _meets_a_mishap(self, task_id: str) -> bool:
        if task_id not in self._mishaps_to_come:
            return False
        self._mishaps_to_come.remove(task_id)
        self._footprint.reply(0.5)
        if task_id == _ERROR_AT:
            self._has_failed = True
            self._footprint.fail(OVERLOADED)
            self._show(OVERLOADED)
        else:
            self._is_asking = True
            self._say(f"{task_id} would delete 212 unreviewed comments; should I go ahead?")
        return True

    def _absorb(self) -> Turn:
        """Like the real client, it takes queued prompts between tool calls, but no slash command."""
        while self.queued and not self.queued[0].startswith("/"):
            prompt = self.queued.pop(0)
            queued = {"type": "queued_command", "prompt": prompt, "origin": {"kind": "human"}}
            self._footprint.write("attachment", attachment=queued)
            if prompt not in _WORK:
                yield from self._answer(prompt)
