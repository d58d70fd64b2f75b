"""Claude Code with no screen, as an editor's panel, the SDK or `claude -p` starts it."""

import json
import os
import shlex

from tests.support.terminal import wait

STREAMS = ("--input-format", "stream-json", "--output-format", "stream-json", "--verbose")


class Headless:
    """A client that reads prompts from a pipe. `entrypoint` is what its host would set for it."""

    def __init__(self, lab, entrypoint=None):
        self._lab = lab
        pipe, self._output = (lab.run / f"{entrypoint}.{it}" for it in ("in", "out"))
        os.mkfifo(pipe)
        self._output.touch()
        self._input = open(pipe, "r+b", buffering=0)  # noqa: SIM115
        variables = [f"CLAUDE_CODE_ENTRYPOINT={entrypoint}"] if entrypoint else []
        self.pane = lab.shell()
        self.pane.type(f"{shlex.join([*variables, 'claude', '-p', *STREAMS])} < {pipe} > {self._output}\n")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._input.close()

    def say(self, text):
        line = {"type": "user", "message": {"role": "user", "content": text}}
        self._input.write(json.dumps(line).encode() + b"\n")

    def turn(self, text):
        before = self._results()
        self.say(text)
        wait(lambda: self._results() > before, 90, lambda: self.pane.screen() + self._output.read_text())

    def _results(self):
        lines = self._output.read_text().split("\n")[:-1]
        return sum(json.loads(line)["type"] == "result" for line in lines)
