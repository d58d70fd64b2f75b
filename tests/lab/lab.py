"""The real Claude Code or Codex against the mock API: scratch home, dummy token, loopback only."""

import contextlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from sessionwatch.agents.registry import DRIVERS, find_agents
from sessionwatch.demo import sample
from sessionwatch.sending.guard import Guard
from sessionwatch.system import tmux
from tests.support.terminal import SESSIONWATCH, Server, wait

HERE = Path(__file__).parent
CLIENTS = HERE.parent.parent / ".cache/clients"
VERSIONS = {"claude": os.environ.get("LAB_CLAUDE", "2.1.358"), "codex": "0.177.3"}
TOKEN = "dummy-not-a-real-key-0000000000"
WINDOW = 200_000
CODEX_CONFIG = """model_provider = "mock"
check_for_update_on_startup = false
{own}
[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
wire_api = "responses"
[projects."{project}"]
trust_level = "trusted"
"""


def usage(percent):
    """A reply that Claude Code shows as this percentage."""
    cached = WINDOW * percent // 100 - 1000
    return {
        "input_tokens": 10,
        "cache_creation_input_tokens": 990,
        "cache_read_input_tokens": cached,
        "output_tokens": 50,
    }


def bash(command):
    return [{"name": "Bash", "input": {"command": command, "description": "lab"}}]


class Lab:
    def __init__(self, kind="claude", version=None):
        self.kind = kind
        self.programs = programs = CLIENTS / f"{kind}-{version or VERSIONS[kind]}/node_modules/.bin"
        assert (programs / kind).exists(), "run tests/lab/install.sh first"
        # The clients put sockets in their folders, and a socket's path must be short.
        self.run = Path(tempfile.mkdtemp(prefix="lab-", dir="/tmp")).resolve()
        self.home, self.project = self.run / "home", self.run / "blog"
        self.config = self.home / ".claude"
        self.own_config = self.home / ".config/sessionwatch/config.toml"
        for folder in (self.config, self.home / ".codex", self.run / "tmp"):
            folder.mkdir(parents=True)
        sample.create(self.project)
        self.set()
        for name in ("queue.jsonl", "api.jsonl"):
            (self.run / name).touch()
        tools = ":".join(os.path.dirname(shutil.which(name)) for name in ("tmux", "node"))
        self.server = Server(
            "lab",
            {
                "PATH": f"{programs}:{tools}:/usr/bin:/bin:/usr/sbin:/sbin",
                "LANG": "C.UTF-8",
                "SHELL": "/bin/bash",
                "PS1": "$ ",
                "HOME": str(self.home),
                "CLAUDE_CONFIG_DIR": str(self.config),
                "CLAUDE_CODE_MANAGED_SETTINGS_PATH": str(self.run / "managed"),
                "CODEX_HOME": str(self.home / ".codex"),
                "XDG_CONFIG_HOME": str(self.home / ".config"),
                "XDG_STATE_HOME": str(self.home / ".local/state"),
                "TMPDIR": str(self.run / "tmp"),
                "TMUX_TMPDIR": str(self.run),
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
                "CLAUDE_CODE_AUTO_COMPACT_WINDOW": str(WINDOW),
                "DISABLE_AUTOUPDATER": "1",
            },
        )
        self._network = None

    def start(
        self,
        *,
        allow=(),
        connect=True,
        api_key=False,
        vim=False,
        settings=None,
        channel="keys",
        config="",
        codex_config="",
        environment=None,
        arguments=(),
        size=(140, 40),
        in_tmux=True,
        launch=True,
    ):
        """Starts the client in a pane, with a terminal attached.

        `settings` are Claude Code's, `config` is sessionwatch's TOML and `codex_config` is Codex's. The
        client gets `environment` and `arguments`. Without `in_tmux`, neither it nor `call` and `monitor`
        know of tmux; `pane` still shows its screen and takes keys.
        """
        assert channel in ("keys", "mod")
        self.in_tmux, self._arguments = in_tmux, arguments
        url = self._start_mock()
        trusted = {str(self.project): {"hasTrustDialogAccepted": True}}
        state = {"hasCompletedOnboarding": True, "theme": "dark", "projects": trusted}
        state["customApiKeyResponses"] = {"approved": [TOKEN[-20:]]}
        (self.config / ".claude.json").write_text(json.dumps(state))
        own = {
            "permissions": {"allow": list(allow)},
            **({"editorMode": "vim"} if vim else {}),
            **(settings or {}),
        }
        (self.config / "settings.json").write_text(json.dumps(own, indent=2))
        (self.home / ".codex/config.toml").write_text(
            CODEX_CONFIG.format(url=url, project=self.project, own=codex_config)
        )
        self.own_config.parent.mkdir(parents=True, exist_ok=True)
        self.own_config.write_text(('channel = "keys"\n' if channel == "keys" else "") + config)
        login = {"ANTHROPIC_API_KEY" if api_key else "CLAUDE_CODE_OAUTH_TOKEN": TOKEN}
        self._variables = {**login, "ANTHROPIC_BASE_URL": url, **(environment or {})}
        self.pane = self.shell(size)
        self.terminal = self.server.attach(self.pane)
        if connect and self.kind == "claude":
            result = self.call("setup", "--yes")
            assert result.returncode == 0, result.stdout + result.stderr
        if launch:
            self.launch()
        return self

    def shell(self, size=(140, 40)):
        """A new window in which a client can be launched."""
        variables = [f"{name}={value}" for name, value in self._variables.items()]
        command = ("env", *self._hide_tmux(), *variables, "bash", "--norc", "--noprofile")
        return self.server.window(*command, folder=self.project, size=size)

    def _hide_tmux(self):
        return () if self.in_tmux else ("-u", "TMUX", "-u", "TMUX_PANE", "-u", "TERM_PROGRAM")

    def call(self, *arguments, timeout=60):
        """`sessionwatch`, as from a shell beside the client."""
        if self.in_tmux:
            return self.pane.call(*arguments, timeout=timeout)
        return self.server.call(*arguments, folder=self.project, timeout=timeout)

    def status(self):
        return json.loads(self.call("status", "--json").stdout)

    def _start_mock(self):
        mock = shlex.join([sys.executable, str(HERE / "mock_api.py"), str(self.run)])
        script = f"ip link set lo up && tmux -u -f /dev/null -L lab new -d {shlex.quote(mock)}"
        unshare = ["unshare", "-n" if os.geteuid() == 0 else "-rn"]
        subprocess.run([*unshare, "sh", "-c", script], env=self.server.environment, check=True)
        server = self.server.run("display", "-p", "#{pid}").strip()
        devices = Path(f"/proc/{server}/net/dev").read_text().splitlines()[2:]
        assert [line.split(":")[0].strip() for line in devices] == ["lo"], "the lab is not loopback-only"
        self._network = os.readlink(f"/proc/{server}/ns/net")
        assert self._network != os.readlink("/proc/self/ns/net")
        port = self.run / "port"
        return f"http://127.0.0.1:{wait(lambda: port.exists() and port.read_text())}"

    def launch(self, *arguments, command=None):
        """Runs the client in `pane`, or a shell `command` that runs it, and waits for its prompt."""
        arguments = [*self._arguments, *arguments]
        if self.kind == "claude" and "--permission-mode" not in arguments:
            arguments += ["--permission-mode", "default"]
        self.pane.type(command or shlex.join([self.kind, *map(str, arguments)]))
        self.pane.keys("Enter")
        wait(self.is_at_empty_prompt, 90, self.pane.screen)
        if self.kind == "codex":
            self.pane.sees("default ·", timeout=90)
        self.await_state("idle")

    def await_mod(self):
        """The mod announces itself a moment after the prompt appears."""
        wait(lambda: self.status()["agent"]["channel"] == "mod", 60, self.pane.screen)

    def monitor(self, *flags):
        pane = self.pane.split("env", *self._hide_tmux(), SESSIONWATCH, *flags, columns=50)
        pane.sees("Usage", "●")
        return pane

    def guard(self, monkeypatch):
        """The guarded send, in the test's own process."""
        for name, value in self.pane.environment().items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("XDG_STATE_HOME", self.server.environment["XDG_STATE_HOME"])
        (agent,) = find_agents(tmux.list_panes())
        return Guard(agent, agent.pane, DRIVERS[self.kind].follow(agent))

    def set(self, **settings):
        """Replace the mock's standing settings."""
        (self.run / "mock.tmp").write_text(json.dumps(settings))
        (self.run / "mock.tmp").replace(self.run / "mock.json")

    def queue(self, **step):
        with (self.run / "queue.jsonl").open("a") as file:
            print(json.dumps(step), file=file)

    def draft(self):
        return DRIVERS[self.kind].read_prompt(self.pane.screen("-e"))

    def is_at_empty_prompt(self):
        driver, cursor = (
            DRIVERS[self.kind],
            tuple(map(int, self.pane.show("#{cursor_x} #{cursor_y}").split())),
        )
        may_be_hint = driver.may_be_hint(self.pane.screen("-e"), cursor)
        return self.draft() == "" or (may_be_hint and self.draft() is not None)

    def say(self, text):
        """As the user, in the agent's own pane."""
        self.pane.paste(text)
        wait(lambda: self.draft() == text, describe=self.pane.screen)
        self.pane.keys("Enter")

    def turn(self, text):
        before = len(self.requests())
        self.say(text)
        wait(lambda: len(self.requests()) > before, describe=self.pane.screen)
        self.await_state("idle")

    def await_state(self, state):
        wait(lambda: (self.status()["agent"] or {}).get("state") == state, 60, self.pane.screen)

    def requests(self):
        lines = (self.run / "api.jsonl").read_text().split("\n")[:-1]
        return [request for request in map(json.loads, lines) if request["kind"] in ("main", "compact")]

    def heard(self, *words):
        """Which of these reached the model, in order. A compaction counts as `/compact`."""
        found = []
        for request in self.requests():
            lines = [line.strip() for text in request["texts"] for line in text.split("\n")]
            is_compaction = request["kind"] == "compact" or any("CHECKPOINT COMPACTION" in it for it in lines)
            found += ["/compact"] if is_compaction else [word for word in words if word in lines]
        return found

    def hears(self, word, times=1):
        wait(lambda: self.heard(word).count(word) >= times, 30, self.pane.screen)

    def stop(self):
        """Both clients leave daemons, which are found by the network that only this lab has."""
        self.server.stop()
        for process in psutil.process_iter() if self._network else ():
            with contextlib.suppress(OSError, psutil.Error):
                is_ours = os.readlink(f"/proc/{process.pid}/ns/net") == self._network
                if is_ours and process.environ().get("HOME") == str(self.home):
                    process.kill()
        shutil.rmtree(self.run, ignore_errors=True)
