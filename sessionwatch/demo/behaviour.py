"""What the simulated agent does with a prompt. A turn is a generator that yields to take time."""

from collections.abc import Callable, Iterator
from pathlib import Path

from sessionwatch.demo import sample
from sessionwatch.demo.footprint import Footprint

Turn = Iterator[float]
RED_CTX = 70
UNTIL_ANSWERED = float("inf")


class Behaviour:
    def __init__(self, project: Path, footprint: Footprint, say: Callable[[str], None]) -> None:
        self._project, self._footprint, self._say = project, footprint, say
        self.is_auto = False
        self.queued: list[str] = []
        self.dialog: str | None = None
        self._is_halted = False

    def turn(self, prompt: str) -> Turn:
        footprint = self._footprint
        if prompt == "/compact":
            self._say("Compacting...")
            yield 2.5
            footprint.compact()
            self._say("Compacted.")
        elif prompt == "/clear":
            self.is_auto = False
            footprint.new_conversation()
        elif prompt.startswith("/"):
            footprint.write(
                "system", subtype="informational", content=f"Unknown command: {prompt.split()[0]}"
            )
            self._say(f"Unknown command: {prompt.split()[0]}")
        else:
            footprint.prompt(prompt)
            self._is_halted = False
            yield 0.6
            yield from self._answer(prompt)
            footprint.write("system", subtype="turn_duration")

    def _answer(self, prompt: str) -> Turn:
        project, footprint = self._project, self._footprint
        if prompt in ("start", "continue", "done"):
            yield from self._work()
        elif prompt in ("save", "finish") or "save" in prompt.lower().split()[:1] or "保存" in prompt:
            yield 1.0
            footprint.reply(0.5, project / sample.PLAN)
            sample.save(project)
            self._is_halted |= prompt != "save"
            self._say("Saved, and wrapped up." if prompt == "finish" else f"Saved to {sample.PLAN}.")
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
            footprint.reply(4 if prompt == "resume" else 0.5)
            upcoming = f"Next: {sample.current_task(project) or 'nothing'}."
            replies = {"stop": "Stopped.", "status": upcoming, "resume": f"Files reread. {upcoming}"}
            self._say(replies.get(prompt, "Noted."))

    def _work(self) -> Turn:
        project, footprint = self._project, self._footprint
        while task := sample.current_task(project):
            self._say(f"Working on {task}")
            for _ in range(3):
                footprint.reply(3.5, project / "src/blog.py")
                yield 0.9
                yield from self._absorb()
                if self._is_halted:
                    return
            footprint.reply(0.5, project / sample.TODO)
            sample.finish_task(project)
            if (footprint.ctx or 0) > RED_CTX:
                self._say("Done. My context is high, and I cannot compact it myself.")
            if not self.is_auto or (footprint.ctx or 0) > RED_CTX:
                return
        footprint.reply(0.5)
        self._say("Every task is done.")

    def _absorb(self) -> Turn:
        """Like the real client, it takes queued prompts between tool calls, but no slash command."""
        while self.queued and not self.queued[0].startswith("/"):
            prompt = self.queued.pop(0)
            queued = {"type": "queued_command", "prompt": prompt, "origin": {"kind": "human"}}
            self._footprint.write("attachment", attachment=queued)
            if prompt not in ("start", "continue", "done"):
                yield from self._answer(prompt)
