"""A private tmux server with the simulated agent and the real monitor in it."""

import contextlib
import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

import psutil

from tests.support.attached import Terminal

BIN = Path(sys.executable).parent
SESSIONWATCH = str(BIN / "sessionwatch")


def wait(condition, timeout=20, describe=lambda: ""):
    """The condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out\n{describe()}"
        time.sleep(0.03)
    return result


class Pane:
    def __init__(self, server, pane_id):
        self.server, self.id = server, pane_id

    def screen(self, *flags):
        return self.server.run("capture-pane", "-p", "-t", self.id, *flags)

    def words(self):
        """The screen as one line, so that a wrapped sentence can be found."""
        return " ".join(self.screen().replace("│", " ").split())

    def sees(self, *texts, timeout=20):
        wait(
            lambda: all(text in self.words() for text in texts), timeout, lambda: f"{texts}\n{self.screen()}"
        )

    def loses(self, text):
        wait(lambda: text not in self.words(), describe=self.screen)

    def keys(self, *keys):
        self.server.run("send-keys", "-t", self.id, *keys)

    def type(self, text):
        self.keys("-l", "--", text)

    def paste(self, text):
        self.server.run(
            "set-buffer", "-b", "test", "--", text, ";", "paste-buffer", "-p", "-b", "test", "-t", self.id
        )

    def show(self, format):
        return self.server.run("display", "-p", "-t", self.id, format).rstrip("\n")

    def focus(self):
        """What an attached terminal types now comes here."""
        self.server.run("select-window", "-t", self.id, ";", "select-pane", "-t", self.id)

    def process(self):
        return psutil.Process(int(self.show("#{pane_pid}")))

    def split(self, *command, columns=44, folder=None):
        where = ("-c", str(folder or self.show("#{pane_current_path}")))
        return self.server.pane(
            "split-window", "-d", "-h", "-l", str(columns), "-t", self.id, *where, *command
        )

    def environment(self):
        """What a program in this pane knows of tmux."""
        return {"TMUX": self.show("#{socket_path},#{pid},0"), "TMUX_PANE": self.id}

    def call(self, *arguments, timeout=60):
        return self.server.call(*arguments, variables=self.environment(), timeout=timeout)

    def status(self):
        return json.loads(self.call("status", "--json").stdout)


class Server:
    def __init__(self, name, environment=None):
        self.name = name
        self.environment = dict(os.environ if environment is None else environment)
        assert "TMUX" not in self.environment
        self._terminals = []

    def run(self, *arguments):
        command = ["tmux", "-u", "-f", os.devnull, "-L", self.name, *map(str, arguments)]
        result = subprocess.run(command, env=self.environment, capture_output=True, text=True, timeout=20)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def call(self, *arguments, variables=None, folder=None, timeout=60):
        """`sessionwatch`, outside tmux unless `variables` say otherwise."""
        return subprocess.run(
            [SESSIONWATCH, *arguments],
            env={**self.environment, **(variables or {})},
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
        )

    def pane(self, verb, *arguments):
        return Pane(self, self.run(verb, "-P", "-F", "#{pane_id}", *arguments).strip())

    def window(self, *command, folder, size=(120, 36)):
        shape = ("-x", size[0], "-y", size[1])
        # tmux 3.2 ignores the size of a new session.
        resize = (";", "resize-window", *shape, ";", "set", "-wu", "window-size")
        return self.pane("new-session", "-d", *shape, "-c", folder, *command, *resize)

    def attach(self, pane):
        """A terminal that shows this pane's window, at the size that it has."""
        size = tuple(map(int, pane.show("#{window_width} #{window_height}").split()))
        self._terminals.append(terminal := Terminal(self, pane.id, size))
        wait(lambda: terminal.name in self.run("list-clients", "-F", "#{client_name}").split())
        return terminal

    def agent(self, project, *prompts, pace=0.05, size=(120, 36)):
        """Under a shell, which is what is left to receive keys when an agent dies."""
        pane = self.window("env", "PS1=$ ", "bash", "--norc", "--noprofile", folder=project, size=size)
        start_agent(pane, *prompts, pace=pace)
        return pane

    def stop(self):
        with contextlib.suppress(AssertionError, psutil.Error):
            started = psutil.Process(int(self.run("display", "-p", "#{pid}"))).children(recursive=True)
            self.run("kill-server")
            for process in started:
                with contextlib.suppress(psutil.Error):
                    process.kill()
        while self._terminals:
            self._terminals.pop().close()


def start_agent(pane, *prompts, pace=0.05):
    pane.type(shlex.join([sys.executable, "-m", "sessionwatch.demo.agent", "--pace", str(pace), *prompts]))
    pane.keys("Enter")
    pane.sees("SIMULATED AGENT")
