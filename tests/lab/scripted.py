"""The model's side of a scenario: each prompt gets the first unused turn whose pattern it matches."""

import json
import re
import shlex

SHELL_FUNCTIONS = r"""
begin() { git init -q -b main; git add -A; git commit -qm start; }
tasks() { n=0; for title in "$@"; do echo "- [ ] T$((n += 1)) $title"; done > TODO.md; }
tick() { sed -i "s/\[ \] $1/[x] $1/" "${2:-TODO.md}"; }
park() { sed -i "s/\[ \] \($1 .*\)/[!] \1\n  - Needs you: $2/" TODO.md; }
report() { sessionwatch report --json | jq -e "$1"; }
await() { for _ in $(seq 600); do [ -e "$1" ] && return; sleep 0.1; done; return 1; }
"""
USUAL_THINKING = 0.3


class ScriptedModel:
    """The mock API asks it for each reply. The turns are in `turns.json`, which grows during a scenario."""

    def __init__(self, run):
        self._run, self._used, self._lines, self._calls = run, set(), [], 0

    def reply(self, texts):
        given = json.loads((self._run / "turns.json").read_text())
        if texts and not any(text.startswith("[tool_result]") for text in texts):
            self._begin_turn(texts, given["turns"])
        is_thinking = self._lines and self._lines[0].startswith("think ")
        stall = float(self._lines.pop(0).split()[1]) if is_thinking else USUAL_THINKING
        line = self._lines.pop(0) if self._lines else "say That is all."
        if line.startswith("say "):
            return {"text": line.removeprefix("say ").replace("\\n", "\n"), "stall": stall}
        return {"text": "", "stall": stall, "tools": [self._call(line, given["project"], given["client"])]}

    def _begin_turn(self, texts, turns):
        # The client puts notes of its own before and after the prompt, each in a tag.
        prompt = next((it for it in reversed(texts) if not it.lstrip().startswith("<")), texts[-1])
        with (self._run / "prompts").open("a") as file:
            print(prompt.replace("\n", " "), file=file)
        self._lines = []
        for number, (pattern, lines) in enumerate(turns):
            if number not in self._used and re.search(pattern, prompt):
                self._used.add(number)
                self._lines = lines
                return

    def _call(self, line, project, client):
        if line.startswith("write "):
            _, name, text = line.split(" ", 2)
            text = text.replace("\\n", "\n")
            if client == "claude":
                return {"name": "Write", "input": {"file_path": f"{project}/{name}", "content": text}}
            line = f"printf %s {shlex.quote(text)} > {shlex.quote(name)}"
        self._calls += 1
        script = self._run / f"call-{self._calls}.sh"
        script.write_text(SHELL_FUNCTIONS + line)
        if client == "claude":
            return {"name": "Bash", "input": {"command": f"bash {script}", "description": "work"}}
        return {"name": "exec_command", "input": {"cmd": f"bash {script}", "yield_time_ms": 30_000}}
